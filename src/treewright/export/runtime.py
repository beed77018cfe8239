"""The part of every exported Python module that is the same. It is copied, not imported."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

MARK = "# The module's own tables and tests go here.\n"

BLANK_WORDS: set[str] = set()
TRUTHS: dict[Any, bool] = {}
CLASSES: list[Any] = []
COLUMNS: dict[str, tuple[str, Any]] = {}
MARKERS: dict[str, list[Any]] = {}
LEAVES: dict[int, dict[str, Any]] = {}
TERMS: list[tuple[str, list[str], float]] = []
root: Any = None

# The module's own tables and tests go here.


def predict(row: Mapping[str, Any]) -> Any:
    """Return a row's class or number."""
    x = read(row)
    parts = pieces(x)
    if not CLASSES:
        amounts = [1.0, *(term(x, *own) for own in TERMS)]
        return sum(a * b for a, b in zip(blend(parts, "values"), amounts, strict=True))
    if len(parts) == 1:
        return LEAVES[next(iter(parts))]["prediction"]
    merits = blend(parts, "merits")
    return CLASSES[merits.index(max(merits))]


def predict_proba(row: Mapping[str, Any]) -> dict[Any, float]:
    """Return a row's probability of each class."""
    return dict(zip(CLASSES, blend(pieces(read(row)), "values"), strict=False))


def leaf(row: Mapping[str, Any]) -> int:
    """Return the number of a row's leaf, or of the leaf with its largest piece."""
    parts = pieces(read(row))
    return max(parts, key=parts.__getitem__)


def action(row: Mapping[str, Any]) -> str | None:
    """Return the action of a row's leaf, if it has one."""
    return LEAVES[leaf(row)].get("action")


def pieces(x: dict[str, Any]) -> dict[int, float]:
    """Return the part of a row that reaches each leaf."""
    parts, waiting = {}, [(root, 1.0)]
    while waiting:
        place, part = waiting.pop()
        if callable(place):
            waiting.append((place(x), part))
        elif isinstance(place, dict):
            waiting += [(child, part * share) for child, share in reversed(place.items())]
        else:
            parts[place] = part
    return parts


def blend(parts: dict[int, float], name: str) -> list[float]:
    """Add up some numbers of the leaves that a row reaches."""
    rows = [[part * value for value in LEAVES[number][name]] for number, part in parts.items()]
    return [sum(column) for column in zip(*rows, strict=True)]


def term(x: dict[str, Any], name: str, levels: list[str], otherwise: float) -> float:
    """Return a term of the leaves' equations."""
    if levels:
        return float(x[name] in levels) if x[name] in COLUMNS[name][1] else otherwise
    return x[name] if math.isfinite(x[name]) else otherwise


def blank(*values: Any) -> bool:
    """Return whether any of some values is a blank."""
    try:
        return any(value is None or value != value for value in values)
    except TypeError:  # pandas' NA refuses to be true or false
        return True


def inside(x: float, y: float, corners: list[tuple[float, float]]) -> bool:
    """Return whether a point is inside a polygon or on its edge."""
    odd = False
    for (x0, y0), (x1, y1) in zip([corners[-1], *corners], corners, strict=False):
        turn = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
        if turn == 0 and min(x0, x1) <= x <= max(x0, x1) and min(y0, y1) <= y <= max(y0, y1):
            return True
        odd ^= (y0 <= y < y1 and turn > 0) or (y1 <= y < y0 and turn < 0)
    return odd


def count_of(kind: str, value: Any, zone: str | None = None) -> float:
    """Return a date as days since 1970, and any other time as microseconds."""
    if isinstance(value, str):
        value = (dt.time if kind == "time" else dt.datetime).fromisoformat(value.strip())
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date(1970, 1, 1), value)
    elif type(value) is dt.date:
        value = dt.datetime.combine(value, dt.time())
    if isinstance(value, dt.datetime):
        if zone is not None:
            value = value.replace(tzinfo=value.tzinfo or ZoneInfo(zone)).astimezone(dt.UTC)
        value = value.replace(tzinfo=None) - dt.datetime(1970, 1, 1)
    return float(value // dt.timedelta(**{"days" if kind == "date" else "microseconds": 1}))


def spelling(value: Any) -> Any:
    """Return a value without its case and outer spaces, or as a number if it is one."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    text = text.removesuffix(".") or text
    return (
        float(text) if re.fullmatch(r"[+-]?(0|[1-9]\d*)(\.\d*)?", text) and len(text) < 16 else text
    )


def level(value: Any, kind: str, levels: list[str]) -> str | None:
    """Return the one level that a value can mean, or else the value as text."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if text in levels:
        return text
    if kind == "boolean" and spelling(text) in (0, 1):
        return levels[int(spelling(text))]
    alike = [own for own in levels if spelling(own) == spelling(text)]
    truths = [TRUTHS.get(spelling(own)) for own in levels]
    if not alike and set(truths) == {False, True} and len(levels) == 2 and spelling(text) in TRUTHS:
        alike = [levels[truths.index(TRUTHS[spelling(text)])]]
    coded = kind == "boolean" or all(isinstance(spelling(own), float) for own in levels)
    if len(alike) != 1 and (not text.strip() or (coded and text.strip() in BLANK_WORDS)):
        return None
    return alike[0] if len(alike) == 1 else text


def read(row: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that the tree tests: levels as text or None, all else as floats."""
    x: dict[str, Any] = {}
    for name, (kind, detail) in COLUMNS.items():
        value, markers = row[name], MARKERS.get(name, ())
        if markers and str(value).strip() in markers:
            value = math.nan
        if isinstance(detail, list):
            x[name] = None if blank(value) else level(value, kind, detail)
        elif blank(value) or (isinstance(value, str) and value.strip() in BLANK_WORDS):
            x[name] = math.nan
        else:
            x[name] = float(value) if kind == "numeric" else count_of(kind, value, detail)
            x[name] = math.nan if x[name] in markers else x[name]
    return x
