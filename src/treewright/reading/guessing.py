"""Reading a table to learn from, guessing the kind of each column."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import polars as pl

from treewright.errors import DataError, SettingError, closest, counted, listing, not_among
from treewright.files import PathLike
from treewright.parallel import each, thread_count
from treewright.reading import kinds
from treewright.reading.cells import Cells, Findings
from treewright.reading.files import Opened
from treewright.reading.layout import MEAN, leave_out_totals, names_of
from treewright.reading.options import Reading, option
from treewright.reading.spellings import blanked, tidied

_LEAST_SUMMED = 5
_GLANCE = 300
_PADDED = re.compile(r"0\d+\.\d+")
_WORDS = {"decimal": {",": "decimal commas"}, "dates": {"dmy": "day first", "mdy": "month first"}}


class Loaded(NamedTuple):
    """A table, and a few lines on what was decided in reading it."""

    table: pl.DataFrame
    notes: list[str]
    evidence: dict[str, str]
    """What the file shows of its decimal mark and its order of dates."""


def named_columns(opened: Opened, cells: Cells, drop_empty: bool) -> Cells:
    """Give the columns their names. Those with neither a name nor a value may be left out."""
    if opened.is_typed:
        return cells
    kept = [
        place
        for place, (name, column) in enumerate(zip(opened.header, cells.table, strict=True))
        if (name and name.strip())
        or not drop_empty
        or column.cast(pl.String).str.contains(r"\S").any()
    ]
    if not kept:
        raise DataError(f"{opened.name!r} has no column that holds anything. Export it again.")
    names = names_of([opened.header[place] for place in kept], opened.findings)

    def named(table: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(
            [table.to_series(place).alias(name) for place, name in zip(kept, names, strict=True)]
        )

    return replace(
        cells,
        table=named(cells.table),
        stored=None if cells.stored is None else named(cells.stored),
    )


def agreed(guesses: list[kinds.Guess | None]) -> dict[str, str]:
    """Return what the columns that settle a question all say."""
    said = {pair for guess in guesses if guess for pair in guess.evidence.items()}
    return {question: value for question, value in said if sum(q == question for q, _ in said) == 1}


def _finished(values: pl.Series) -> pl.Series:
    """Return moments as dates if they are all midnights."""
    plain = isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone is None
    return (
        values.dt.date() if plain and (values.to_physical() % 86_400_000_000 == 0).all() else values
    )


def _doubts(cells: pl.Series, values: pl.Series) -> Iterator[str]:
    """Yield what may have been lost in reading some cells as numbers."""
    head = filter(None, cells.head(_GLANCE).to_list() if values.dtype == pl.Float64 else ())
    if code := next(filter(_PADDED.fullmatch, head), None):
        yield (
            f"Column {cells.name!r} holds {code!r}, and is read as numbers. If they are codes, "
            f"use {option('text', repr(cells.name))}."
        )
    if values.null_count() > cells.null_count() and (count := (cells == "None").sum()):
        yield (
            f"In {cells.name!r}, read 'None' as a blank in {counted(int(count), 'row')}. If it is "
            f"a value, use {option('text', repr(cells.name))}."
        )


def _typed(cells: Cells, reading: Reading, findings: Findings) -> pl.DataFrame:
    table, threads = cells.table, thread_count(None) if cells.table.height > 10_000 else 1
    as_text = {closest(name, table.columns) for name in reading.text}

    def guess(column: pl.Series) -> kinds.Guess | None:
        if column.dtype != pl.String:
            values = column.fill_nan(None) if math.isnan(column.sum()) else column
            return kinds.Guess("numeric", "decimal", {".": kinds.Attempt(values)})
        stored = None if cells.stored is None else cells.stored[column.name]
        return None if column.name in as_text else kinds.guess(column, reading, stored)

    guesses = each(guess, table.get_columns(), threads)
    findings.evidence |= agreed(guesses)
    columns: dict[str, pl.Series | None] = {}
    for column, found in zip(table, guesses, strict=True):
        attempt = found and kinds.settled(found, column, findings.evidence, cells.lines)
        if found and attempt and len(attempt.misfits):
            fault, word = (
                kinds.misfit(column, found.kind, attempt, cells.lines),
                column[attempt.misfits[0]],
            )
            if kinds.is_stray(attempt):
                raise DataError(
                    f"{fault} Correct it, or use {option('blanks', repr(word.strip()[:80]))} to "
                    f"leave it blank, or {option('text', repr(column.name))} to keep it as text."
                )
            findings.notes.append(f"{fault} So it is read as text.")
            attempt = None
        if attempt and column.dtype == pl.String:
            findings.notes += _doubts(column, attempt.values)
        columns[column.name] = _finished(attempt.values) if attempt else None

    def tidy(name: str) -> tuple[pl.Series, dict[str, str]]:
        return tidied(table[name], reading.blanks, reading.spellings != "keep")

    texts = [name for name, values in columns.items() if values is None]
    for name, (values, merged) in zip(texts, each(tidy, texts, threads), strict=True):
        columns[name] = values if values.null_count() < len(values) else values.cast(pl.Float64)
        if merged:
            changes = [f"{old!r} as {new!r}" for old, new in sorted(merged.items())]
            more = f", and {len(changes) - 3:,} more" * (len(changes) > 3)
            findings.notes.append(f"In {name!r}, read {', '.join(changes[:3])}{more}.")
    return pl.DataFrame(columns)


def _ends_with_sums(table: pl.DataFrame) -> bool:
    """Return whether the last row, however it is labelled, sums up the numbers above it."""
    if table.height <= _LEAST_SUMMED:
        return False
    numeric = (column for column in table if column.dtype.is_numeric() and column[-1])
    sums = [(column[-1], column[:-1].cast(pl.Float64)) for column in islice(numeric, 20)]
    texts = (column[-1] or "" for column in table if column.dtype == pl.String)
    if sums and any(map(re.compile(MEAN).match, texts)):
        return all(
            abs(last - above.sum() / max(above.count(), 1)) <= 0.02 * abs(last)
            for last, above in sums
        )
    adding = sum(
        abs(last - above.sum()) <= 1e-4 * abs(last) and (above != 0).sum() >= _LEAST_SUMMED
        for last, above in sums
    )
    return 2 * adding > len(sums) and (adding > 1 or any(column[-1] is None for column in table))


def _summary(opened: Opened, table: pl.DataFrame) -> list[str]:
    findings, groups = opened.findings, dict[str, list[str]]()
    about = findings.about + [
        own for q, value in findings.evidence.items() if (own := _WORDS.get(q, {}).get(value))
    ]
    for name, dtype in table.schema.items():
        kind = (
            "numbers"
            if dtype.is_numeric()
            else "dates or times"
            if dtype.is_temporal()
            else "true or false"
            if dtype == pl.Boolean
            else "text"
        )
        groups.setdefault(kind, []).append(name)
    listed = "; ".join(f"{kind}: {listing(names, 4)}" for kind, names in groups.items())
    return [
        f"Read {counted(table.height, 'row')}: {', '.join(about)}.",
        f"Columns of {listed}.",
        *findings.notes,
    ]


def load_table(path: PathLike, reading: Reading) -> Loaded:
    """Read a file, and guess the kind of each column that it does not declare."""
    opened, floats = Opened(path, reading), frozenset[int]()
    if opened.delimited and not (reading.decimal == "," or reading.blanks):
        as_text = {name.casefold() for name in reading.text}
        floats = frozenset(
            p
            for p in opened.delimited.fractional()
            if (opened.header[p] or "").strip().casefold() not in as_text
        )
    cells = named_columns(
        opened, Cells.joined(list(opened.batches(False, floats))), drop_empty=True
    )
    for name in reading.text:
        if closest(name, cells.table.columns) not in cells.table.columns:
            raise SettingError(not_among("column", name, cells.table.columns))
    table = cells.table if opened.is_typed else _typed(cells, reading, opened.findings)
    if reading.blanks:
        table = table.with_columns(blanked(column, reading.blanks) for column in table)
    if opened.is_for_people and reading.footer_rows is None and _ends_with_sums(table):
        leave_out_totals(1, kinds.place_of(cells.lines, -1))
        table = table[:-1]
    return Loaded(table, _summary(opened, table), opened.findings.evidence)
