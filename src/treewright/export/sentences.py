"""A path as a sentence that stands alone, without the branches beside it."""

from functools import lru_cache

from treewright.export.words import level_words, words
from treewright.model.condition import InSet, IsBlank, Or
from treewright.model.paths import Path, as_met, gathered
from treewright.schema import Column

_SLACK = 3
"""Listing a group's own levels reads better than listing the others, even if a little longer."""


@lru_cache(8192)
def _clause(condition: Or, exact: bool) -> tuple[str, bool]:
    """Word one condition, and say whether it offers a choice."""
    parts, texts = (gathered(condition) if exact else as_met(condition)).parts, list[str]()
    negated = False
    for part in parts:
        subject, levels = part.subject, getattr(part, "levels", ())
        if isinstance(part, IsBlank) and texts:
            texts.append("is blank" if negated else "blank")
        elif not levels or not isinstance(subject, Column):
            texts.append(words(part))
        elif not exact and 0 < len(subject.levels) - len(levels) < len(levels) - _SLACK:
            own, negated = set(levels), True
            texts.append(level_words(subject, [v for v in subject.levels if v not in own], True))
        else:
            negated = not isinstance(part, InSet)
            texts.append(level_words(subject, levels, negated))
    return " or ".join(texts) or "never", len(texts) > 1


def sentence(path: Path, exact: bool = False) -> str:
    """Word a path for the values that training met or, if `exact`, for every value."""
    clauses = [_clause(condition, exact) for condition in path]
    texts = (f"({text})" if choice and len(path) > 1 else text for text, choice in clauses)
    return " and ".join(texts) or "all rows"
