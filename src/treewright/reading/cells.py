"""Rows of cells as a file has them, and what was decided on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from treewright.errors import FileError

MOST_COLUMNS = 50_000
MOST_CELL = 10_000_000
"""Characters in one cell."""


def repeated(value: int, height: int) -> pl.Series:
    """Return a column of one value, without the query that `pl.repeat` starts."""
    return pl.Series([value]).new_from_index(0, height)


@dataclass(frozen=True)
class Cells:
    """Some rows. Without `lines`, their columns are typed already."""

    table: pl.DataFrame
    lines: pl.Series | None = None
    """The line, or the row of the sheet, that each row starts on."""
    fields: pl.Series | None = None
    """How many cells each row has, where some have too few or too many."""
    stored: pl.DataFrame | None = None
    """Which cells the file stores as numbers, if it tells them from text."""

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, rows: slice | pl.Series) -> Cells:
        parts = (self.table, self.lines, self.fields, self.stored)
        taken = [
            own if own is None else own[rows] if isinstance(rows, slice) else own.filter(rows)
            for own in parts
        ]
        return Cells(*taken)  # type: ignore[arg-type]

    def with_fields(self) -> pl.Series:
        """Return how many cells each row has."""
        return repeated(self.table.width, len(self)) if self.fields is None else self.fields

    @staticmethod
    def joined(parts: Sequence[Cells]) -> Cells:
        """Return the rows of several, one after another."""
        if len(parts) == 1:
            return parts[0]
        ragged = any(part.fields is not None for part in parts)
        return Cells(
            pl.concat([part.table for part in parts]),
            None
            if parts[0].lines is None
            else pl.concat([p.lines for p in parts if p.lines is not None]),
            pl.concat([part.with_fields() for part in parts]) if ragged else None,
            None
            if parts[0].stored is None
            else pl.concat([p.stored for p in parts if p.stored is not None]),
        )


@dataclass
class Findings:
    """What a reader decided, for the user to check."""

    about: list[str] = field(default_factory=list)
    """The format, the encoding and the like."""
    notes: list[str] = field(default_factory=list)
    evidence: dict[str, str] = field(default_factory=dict)
    """What is known of the file's decimal mark and its order of dates."""


def check_width(count: int) -> None:
    """Refuse too many columns."""
    if count > MOST_COLUMNS:
        raise FileError(f"it has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Remove some")
