"""A path as a sentence that stands alone, without the branches beside it."""

from treewright.export.words import level_words, words
from treewright.model.condition import InSet, IsBlank, NotInSet, Or
from treewright.model.paths import Path
from treewright.schema import Column

_SLACK = 3
"""Listing a group's own levels reads better than listing the others, even if a little longer."""


def _about_levels(column: Column, condition: Or) -> str:
    own = {level for part in condition.parts if isinstance(part, InSet) for level in part.levels}
    for part in condition.parts:
        if isinstance(part, NotInSet):
            own |= set(column.levels) - set(part.levels)
    others = [level for level in column.levels if level not in own]
    if not others:
        return words(NotInSet(column, ()))
    if len(own) > len(others) + _SLACK:
        return level_words(column, others, negated=True)
    return level_words(column, [level for level in column.levels if level in own]) if own else ""


def clause(condition: Or) -> str:
    """Word one condition, for the values that training met."""
    if not condition.parts:
        return "no value"
    subject = condition.parts[0].subject
    known = tuple(part for part in condition.parts if not isinstance(part, IsBlank))
    if isinstance(subject, Column) and subject.levels and known:
        text = _about_levels(subject, condition)
    else:
        text = words(Or(known))
    if len(known) == len(condition.parts):
        return text or "no value"
    if not text:
        return words(IsBlank(subject))
    return f"{text} or blank" if subject.has_blanks else text


def sentence(path: Path) -> str:
    """Word a path, for the values that training met."""
    clauses = [clause(condition) for condition in path]
    if len(clauses) > 1:
        clauses = [f"({text})" if _has_choice(text) else text for text in clauses]
    return " and ".join(clauses) or "all rows"


def _has_choice(text: str) -> bool:
    outside_quotes = text.replace("\\\\", "").replace('\\"', "").split('"')[::2]
    return any(" or " in part for part in outside_quotes)
