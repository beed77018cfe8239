"""Typing text: what a column of cells holds, and its values."""

import polars as pl

from treewright.errors import DataError
from treewright.schema import Kind

BLANK_WORDS = ("", "NA", "N/A", "n/a", "na", "?", "NaN", "nan", "null", "NULL", "None", "#N/A")
"""These are blanks among numbers and dates. Among text, they are levels like any other."""

_SAMPLE = 200
_MANY = 20
_DATE = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_ZONE = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
_GUESSES: tuple[Kind, ...] = ("numeric", "boolean", "date", "datetime", "time")
_EXAMPLES: dict[Kind, str] = {
    "numeric": "a number",
    "date": "a date such as 2024-12-31",
    "datetime": "a date and time such as 2024-12-31 23:59:00",
    "time": "a time such as 23:59:00",
}


def _with_seconds(cells: pl.Series) -> pl.Series:
    return cells.str.replace(r"^([^:]*:\d\d)($|[^:\d])", "${1}:00${2}")


def _datetimes(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace(f"^({_DATE})$", "${1} 00:00").str.replace(f"^({_DATE})T", "${1} ")
    cells = _with_seconds(cells)
    if cells.str.contains(f"{_CLOCK}{_ZONE}$").any():
        cells = cells.str.replace(" ?(Z|UTC)$", "+00:00")
        return cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False)
    return cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)


def _attempt(cells: pl.Series, kind: Kind) -> pl.Series:
    """Parse cells as a kind; those that do not fit become null."""
    if kind == "numeric":
        return cells.cast(pl.Float64, strict=False)
    if kind == "boolean":
        words = {"false": False, "true": True}
        return cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)
    if kind == "date":
        dates = cells.str.to_date("%Y-%m-%d", strict=False)
        return dates.set(~cells.str.contains(f"^{_DATE}$").fill_null(False), None)
    if kind == "datetime":
        return _datetimes(cells).set(~cells.str.contains(f"^{_DATE}").fill_null(False), None)
    return _with_seconds(cells).str.to_time("%H:%M:%S%.f", strict=False)


def _parsed(cells: pl.Series, kind: Kind) -> tuple[pl.Series, pl.Series]:
    """Return the values of cells as a kind, and which cells are neither that nor blank."""
    values = _attempt(cells, kind)
    if values.null_count() > cells.null_count():
        cells = cells.str.strip_chars()
        values = _attempt(cells, kind)
        return values, values.is_null() & ~cells.is_in(BLANK_WORDS).fill_null(True)
    return values, pl.Series([False])


def parse(cells: pl.Series, kind: Kind) -> pl.Series:
    """Read text as numbers, dates or times, or name the first cell that is not one."""
    if kind not in _EXAMPLES:
        raise DataError(f"Column {cells.name!r} holds text. Give it as a {kind}, as in training.")
    values, misfits = _parsed(cells, "datetime" if kind == "date" else kind)
    if misfits.any():
        raise DataError(
            f"Column {cells.name!r} holds {cells.filter(misfits)[0]!r}, which is not "
            f"{_EXAMPLES[kind]}. Correct it or leave the cell empty."
        )
    return values


def typed(cells: pl.Series) -> pl.Series:
    """Return a column of text as the first kind that all its cells fit, or else as it is."""
    sample = cells.drop_nulls().head(_SAMPLE)
    for kind in _GUESSES:
        if _parsed(sample, kind)[1].any():
            continue
        values, misfits = _parsed(cells, kind)
        if misfits.any() or values.null_count() == len(values):
            continue
        if kind != "numeric":
            return values
        if not ((values == values.floor()) | values.is_nan()).all():
            return values.fill_nan(None)
        if cells.str.contains(r"^\s*0\d").any():
            return cells  # 007 and 07 are codes
        whole = cells.str.strip_chars().cast(pl.Int64, strict=False)
        values = values.fill_nan(None)
        return whole if whole.null_count() == values.null_count() else values
    return cells


def stray_cell(cells: pl.Series) -> int | None:
    """Return the first cell that is not a number, in a column of text that mostly holds numbers."""
    if _attempt(cells.head(_SAMPLE), "numeric").n_unique() <= _MANY:
        return None
    values, misfits = _parsed(cells, "numeric")
    return misfits.arg_max() if 0 < misfits.sum() < values.count() else None
