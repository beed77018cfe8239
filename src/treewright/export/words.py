"""Conditions, names and numbers in words."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache

from treewright.model.condition import (
    Condition,
    InPolygon,
    InSet,
    Interval,
    IsBlank,
    NotInSet,
    Or,
    Point,
    Subject,
    Sum,
    Test,
)
from treewright.model.nodes import Term
from treewright.schema import TIMES, Column, Schema, level_of

_EPOCH = datetime(1970, 1, 1)
_PLAIN = re.compile(r"[\w$€£+-]([\w ./+%&'-]*[\w.%+-])?")
KEYWORDS = frozenset(
    {"if", "then", "else", "otherwise", "never", "and", "or", "not", "in", "is", "+", "-"}
    | {"inside", "outside", "blank"}
)


@lru_cache(4096)
def quoted(text: str) -> str:
    """Return a name or level as it is, or in quotes if it could be misread."""
    if _PLAIN.fullmatch(text) and not (KEYWORDS | {"unlisted"}) & {*text.lower().split()}:
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in escaped) + '"'


def label(value: object) -> str:
    """Return a class or level in words."""
    return quoted(level_of(value))


def amount(weight: float) -> str:
    """Return a count of rows, which has decimals only if rows were weighted or spread."""
    return f"{weight:,.2f}".rstrip("0").rstrip(".") if not 0 < weight < 0.005 else f"{weight:.2g}"


def figure(value: float, digits: int = 4, sign: str = "") -> str:
    """Return a score to some digits, and without an exponent unless it is very large or small."""
    return f"{float(f'{value:.{digits}g}'):{sign},.10g}"


def weighted_sum(terms: Iterable[tuple[float, str]]) -> str:
    """Return terms added up, with their exact weights. An empty name is a constant."""
    text = ""
    for weight, name in terms:
        size = level_of(abs(weight))
        part = size if not name else name if size == "1" else f"{size} × {name}"
        sign = (" - " if weight < 0 else " + ") if text else "-" * (weight < 0)
        text += sign + part
    return text


def name_of(subject: Subject) -> str:
    """Return what a condition is about."""
    if isinstance(subject, Sum):
        return weighted_sum((weight, quoted(column.name)) for weight, column in subject.terms)
    if isinstance(subject, Point):
        return f"({quoted(subject.x.name)}, {quoted(subject.y.name)})"
    return quoted(subject.name)


def equation(values: list[float], terms: Sequence[Term], schema: Schema) -> str:
    """Return a leaf's equation. The terms of a column of levels become one list of amounts."""
    numbers, listed = [(values[0], "")], dict[int, list[tuple[Decimal, Term]]]()
    for weight, term in zip(values[1:], terms, strict=True):
        if weight and term.levels:
            listed.setdefault(term.column, []).append((Decimal(repr(weight)), term))
        elif weight:
            numbers.append((weight, quoted(schema.columns[term.column].name)))
    lists = [(1.0, _amounts(schema.columns[column], own)) for column, own in listed.items()]
    return weighted_sum(numbers + lists)


def _amounts(column: Column, terms: list[tuple[Decimal, Term]]) -> str:
    """Say what each level adds. Sums are taken in decimal, so they gain no stray digits."""
    amounts, groups = [Decimal()] * len(column.levels), dict[Decimal, list[str]]()
    for weight, term in terms:
        for code in term.levels:
            amounts[code] += weight
    for level, added in zip(column.levels, amounts, strict=True):
        groups.setdefault(added, []).append(quoted(level))
    blank = sum(weight * Decimal(repr(term.blank)) for weight, term in terms)
    parts = [(", ".join(groups[added]), float(added)) for added in sorted(groups)]
    parts.append(("blank or unlisted", float(blank)))
    return f"{quoted(column.name)}[{'; '.join(f'{who}: {level_of(n)}' for who, n in parts)}]"


def bound(column: Subject, value: float) -> str:
    """Return a bound exactly, in the column's own terms."""
    if not isinstance(column, Column) or column.kind not in TIMES:
        return level_of(value)
    try:
        return f"{moment_of(column, value // 1)}{' UTC' if column.timezone else ''}"
    except OverflowError:  # beyond the calendar, the count itself is all that can be shown
        return level_of(value)


def _interval(test: Interval, name: str) -> str:
    low = None if test.low is None else bound(test.subject, test.low)
    high = None if test.high is None else bound(test.subject, test.high)
    if high is None:
        return f"{name} {'≥' if test.includes_low else '>'} {low}"
    if test.low == test.high and test.includes_low and test.includes_high:
        return f"{name} = {high}"
    upper = f"{name} {'≤' if test.includes_high else '<'} {high}"
    return upper if low is None else f"{low} {'≤' if test.includes_low else '<'} {upper}"


def level_words(column: Subject, levels: Sequence[str], negated: bool = False) -> str:
    """Say that a value is one of some levels, or none of them."""
    if len(levels) == 1:
        return f"{name_of(column)} {'≠' if negated else '='} {quoted(levels[0])}"
    return f"{name_of(column)} {'not in' if negated else 'in'} {{{', '.join(map(quoted, levels))}}}"


def _shape(test: InPolygon) -> str:
    """Word a polygon by its corners, or a rectangle by its two ranges."""
    if test.ranges is not None:
        return " × ".join(f"[{level_of(low)}, {level_of(high)}]" for low, high in test.ranges)
    return f"[{', '.join(f'({level_of(x)}, {level_of(y)})' for x, y in test.corners)}]"


def _test(test: Test, follows: bool) -> str:
    """Word one test. One that follows another on the same column need not name it again."""
    subject = "" if follows else f"{name_of(test.subject)} is "
    match test:
        case Interval():
            return _interval(test, name_of(test.subject))
        case InSet(column, levels):
            return level_words(column, levels)
        case NotInSet(_, levels):
            return subject + ("unlisted" if levels else "not blank")
        case InPolygon(point, _, inside):
            return f"{name_of(point)} {'inside' if inside else 'outside'} {_shape(test)}"
        case IsBlank():
            return subject + "blank"
    raise AssertionError(test)


def _brief(test: Test) -> str:
    match test:
        case Interval():
            return _interval(test, "…").removeprefix("… ")
        case InSet(_, levels):
            return ", ".join(levels)
        case InPolygon():
            return "inside" if test.inside else "outside"
    return _test(test, follows=True)


def brief(condition: Or) -> str:
    """Word a condition without its subject, for a picture that names the subject beside it."""
    return " or ".join(map(_brief, condition.parts)) or "no value"


def words(condition: Condition) -> str:
    """Word a branch's condition. "Unlisted" is any value that no branch beside it names."""
    parts = condition.parts if isinstance(condition, Or) else (condition,)
    return " or ".join(_test(part, index > 0) for index, part in enumerate(parts))


def moment_of(column: Column, count: float) -> date | datetime | time | timedelta:
    """Return a whole count of days or microseconds as what it stands for, in UTC."""
    if column.kind == "date":
        return _EPOCH.date() + timedelta(days=count)
    span = timedelta(microseconds=count)
    if column.kind == "duration":
        return span
    return (_EPOCH + span).time() if column.kind == "time" else _EPOCH + span
