"""Dates and times as people write them."""

import re
import time
from collections.abc import Iterable

import polars as pl

from treewright.errors import DataError, warn
from treewright.reading.options import option
from treewright.schema import Kind

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
    "(?<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?<d>\d\d?)(?:st|nd|rd|th)?", r"(?<y>\d{4}|\d\d)"
_CLOCK = r"(?<h>\d\d?):(?<n>\d\d)(?<s>:\d\d(?:[.,]\d+)?)?\s?(?<half>[ap]\.?m\.?)?"
_ZONE = r" ?(?<zone>z|utc|[+-]\d\d(?::?\d\d)?)"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_PIVOT = 69
"""A year of two digits below this is in the 2000s, as POSIX has it."""

_FAR = 10
_ISO = r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d[.\d]*)?$"
DOTTED = r"^\d\d?\.\d\d?\.\d"
_LOOKS_TIMED = re.compile(
    rf"\d(?::\d\d|[-/.]\d\d?[-/.]\d)|(?:{'|'.join(_MONTHS)})[a-z ,./-]{{0,12}}\d"
)


def may_be_times(cells: Iterable[str]) -> bool:
    """Return whether any cell has something of a date or a time."""
    return bool(_LOOKS_TIMED.search("\n".join(cells).lower()))


def _layouts(order: str) -> list[str]:
    first, second = ("d", "m") if order == "dmy" else ("m", "d")
    return [
        r"(?<y>\d{4})[-/.](?<m>\d\d?)[-/.](?<d>\d\d?)",
        rf"(?<{first}>\d\d?)[-/](?<{second}>\d\d?)[-/]{_YEAR}",
        # With points, 1.2.10 is more likely a version.
        rf"(?<{first}>\d\d?)\. ?(?<{second}>\d\d?)\. ?(?<y>\d{{4}})",
        rf"(?<{first}>\d\d)\.(?<{second}>\d\d)\.(?<y>\d\d)",
        rf"{_DAY}\.?[ /-]?{_NAME}[ ,/-]*{_YEAR}",
        rf"{_NAME} {_DAY},? (?<y>\d{{4}})",
    ]


def _clock(parts: pl.Expr) -> pl.Expr:
    hour, half = parts.struct["h"].cast(pl.Int32, strict=False), parts.struct["half"].str.head(1)
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))
    seconds = parts.struct["s"].fill_null(":00").str.replace(",", ".", literal=True)
    hour = pl.when(parts.struct["h"].is_null()).then(0).otherwise(hour)
    return pl.format("{}:{}{}", hour, parts.struct["n"].fill_null("00"), seconds)


def _as_iso(cells: pl.Series, layout: str) -> pl.Series:
    pattern = rf"^{_WEEKDAY}{layout}(?:(?:,? |t|:){_CLOCK}(?:{_ZONE})?)?$"
    parts = pl.col("parts")
    year, month = parts.struct["y"].cast(pl.Int32, strict=False), parts.struct["m"].str.head(3)
    century = (
        pl.when(parts.struct["y"].str.len_bytes() > 2)
        .then(0)
        .when(year < _PIVOT)
        .then(2000)
        .otherwise(1900)
    )
    number = month.replace(_MONTHS, [str(place) for place in range(1, 13)])
    zone = parts.struct["zone"].replace(["z", "utc"], "+00:00").fill_null("")
    text = pl.format(
        "{}-{}-{} {}{}", year + century, number, parts.struct["d"], _clock(parts), zone
    )
    return cells.str.extract_groups(pattern).to_frame("parts").select(text).to_series()


def iso(cells: pl.Series) -> pl.Series | None:
    """Read dates, with or without times, if all are written in one of the standard's ways."""
    head = cells.head(200).drop_nulls()
    if not (len(head) and head.str.contains(_ISO).all()):
        return None
    if len(head[0]) == 10:
        values = cells.str.to_date("%Y-%m-%d", strict=False)
    else:
        form = f"%Y-%m-%d{head[0][10]}%H:%M:%S%.f"
        values = cells.str.to_datetime(form, time_unit="us", strict=False)
    # The parser would take 01-02-03 for the year 1.
    early = str(values.min()) < "1"
    return values if values.null_count() == cells.null_count() and not early else None


def _check_centuries(table: pl.DataFrame, name: str) -> None:
    """Refuse years of two digits that run across the pivot, which would put them out of order."""
    year = pl.col("iso").str.head(4)
    short = table.filter(~pl.col("cell").str.contains(year, literal=True)).sort("cell")
    late, early = short.filter(year >= "2050"), short.filter(year < "2000")
    if late.height and early.height:
        raise DataError(
            f"Column {name!r} holds {late['cell'][0]!r} and {early['cell'][0]!r}, whose "
            "centuries are unclear. Save the years with four digits, or keep the column as text "
            f"with {option('text', repr(name))}."
        )


def doubt_century(cells: pl.Series, values: pl.Series) -> None:
    """Warn if a year of two digits was put far in the future, as a date of birth may be."""
    if values.dtype not in (pl.Date, pl.Datetime) or (place := values.arg_max()) is None:
        return
    year = values.slice(place, 1).dt.year()[0]
    if time.gmtime().tm_year + _FAR < year < 2000 + _PIVOT and str(year) not in cells[place]:
        warn(
            f"Column {cells.name!r} has years of two digits, of which some are read as over "
            f"{_FAR} years from now. If they are in the 1900s, save them with four digits."
        )


def moments(cells: pl.Series, order: str) -> pl.Series:
    """Read dates with or without times. Cells that do not fit become null."""
    if (values := iso(cells)) is not None:
        return values
    distinct = cells.drop_nulls().unique()
    left, found = distinct, []
    for layout in _layouts(order):
        text = _as_iso(left.str.to_lowercase(), layout)
        found.append(pl.DataFrame({"cell": left, "iso": text}).drop_nulls())
        if not text.has_nulls():
            break
        left = left.filter(text.is_null())
    table = pl.concat(found)
    zone = "%#z" if table["iso"].str.contains(r":\d\d(?:\.\d+)?[+-]\d").any() else ""
    values = table["iso"].str.to_datetime(
        f"%Y-%m-%d %H:%M:%S%.f{zone}", time_unit="us", strict=False
    )
    if values.count() == len(distinct):
        _check_centuries(table, cells.name)
    places = cells.replace_strict(
        table["cell"], pl.int_range(table.height, eager=True), default=None, return_dtype=pl.Int64
    )
    return values.gather(places).alias(cells.name)


def clock_times(cells: pl.Series) -> pl.Series:
    """Read times of day."""
    parts = cells.str.to_lowercase().str.extract_groups(f"^{_CLOCK}$").to_frame("parts")
    text = parts.select(
        pl.when(pl.col("parts").struct["h"].is_not_null()).then(_clock(pl.col("parts")))
    )
    return text.to_series().str.to_time("%H:%M:%S%.f", strict=False).alias(cells.name)


def durations(cells: pl.Series) -> pl.Series:
    """Read spans of time, such as 1 day, 2:00:00 or 26:00:00."""
    parts = cells.str.extract_groups(
        r"^(?:(-?\d+) days?,? \+?)?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$"
    )
    days, hours, minutes, seconds = (
        own.cast(pl.Float64, strict=False) for own in parts.struct.unnest()
    )
    total = ((days.fill_null(0) * 24 + hours) * 60 + minutes) * 60 + seconds.fill_null(0)
    return (
        (total * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us")).alias(cells.name)
    )


def read_as(cells: pl.Series, kind: Kind, order: str) -> pl.Series:
    """Read cells as one kind of time. Dates may come as midnights."""
    if kind in ("date", "datetime"):
        return moments(cells, order)
    return clock_times(cells) if kind == "time" else durations(cells)
