"""Conditions, names and numbers in words."""

import re
from datetime import date, datetime, timedelta

from treewright.model.condition import Condition, InSet, Interval, IsBlank, NotInSet, Or, Test
from treewright.schema import Column, level_of

_EPOCH = datetime(1970, 1, 1)
_PLAIN = re.compile(r"[\w$€£#+-]([\w ./+%&'-]*[\w.%+-])?")
_KEYWORD = re.compile(r"(^| )(or|and|in|is|not|if|then|blank|unlisted)( |$)")


def quoted(text: str) -> str:
    """Return a name or level as it is, or in quotes if it could be misread."""
    if _PLAIN.fullmatch(text) and not _KEYWORD.search(text):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in escaped) + '"'


def label(value: object) -> str:
    """Return a class or level in words."""
    return quoted(level_of(value))


def amount(weight: float) -> str:
    """Return a count of rows, which has decimals only if rows were weighted or spread."""
    return f"{weight:,.2f}".rstrip("0").rstrip(".") if weight >= 0.005 else f"{weight:.2g}"


def bound(column: Column, value: float) -> str:
    """Return a bound exactly, in the column's own terms."""
    try:
        if column.kind == "date":
            return (date(1970, 1, 1) + timedelta(days=value // 1)).isoformat()
        if column.kind == "duration":
            return str(timedelta(microseconds=value // 1))
        if column.kind in ("datetime", "time"):
            moment = _EPOCH + timedelta(microseconds=value // 1)
            if column.kind == "time":
                return moment.time().isoformat()
            return moment.isoformat(" ") + (" UTC" if column.timezone else "")
    except OverflowError:
        pass  # beyond the calendar, the count itself is all that can be shown
    return level_of(value)


def _interval(test: Interval) -> str:
    name = quoted(test.column.name)
    low = None if test.low is None else bound(test.column, test.low)
    high = None if test.high is None else bound(test.column, test.high)
    if high is None:
        return f"{name} {'≥' if test.includes_low else '>'} {low}"
    if test.low == test.high:
        return f"{name} = {high}"
    upper = f"{name} {'≤' if test.includes_high else '<'} {high}"
    return upper if low is None else f"{low} {'≤' if test.includes_low else '<'} {upper}"


def _test(test: Test, follows: bool) -> str:
    """Word one test. One that follows another on the same column need not name it again."""
    subject = "" if follows else f"{quoted(test.column.name)} is "
    match test:
        case Interval():
            return _interval(test)
        case InSet(column, (level,)):
            return f"{quoted(column.name)} = {quoted(level)}"
        case InSet(column, levels):
            return f"{quoted(column.name)} in {{{', '.join(map(quoted, levels))}}}"
        case NotInSet(_, levels):
            return subject + ("unlisted" if levels else "not blank")
        case IsBlank():
            return subject + "blank"
    raise AssertionError(test)


def words(condition: Condition) -> str:
    """Word a branch's condition. "Unlisted" is any value that no branch beside it names."""
    parts = condition.parts if isinstance(condition, Or) else (condition,)
    return " or ".join(_test(part, index > 0) for index, part in enumerate(parts))
