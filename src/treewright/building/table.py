"""The table that a builder works on, and where it came from."""

import hashlib
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from treewright.arrays import Array, mix_in
from treewright.data.columns import Labels, Numbers, Raw, as_labels
from treewright.data.examples import example
from treewright.data.frames import Frame, frame_of, made_up_names
from treewright.errors import DataError, not_among
from treewright.export.words import bound
from treewright.parallel import GRAIN, each, thread_count
from treewright.reading.guessing import load_table
from treewright.reading.options import reading_of
from treewright.reading.read import with_text
from treewright.schema import Column, level_of


class Source(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A file, an example, or neither: then the table was given in memory."""

    path: str | None = None
    example: str | None = None
    reading: dict[str, Any] = {}
    """The options of `read_table`."""

    @property
    def name(self) -> str:
        """What to call the table."""
        return Path(self.path).name if self.path else self.example or "table"

    def stamp(self) -> tuple[int, int] | None:
        """Return something that changes when the file does."""
        try:
            status = Path(self.path).stat() if self.path else None
        except OSError:
            return None
        return status and (status.st_mtime_ns, status.st_size)


def _own_copy(raw: Raw) -> Raw:
    if isinstance(raw, Labels):
        return replace(raw, codes=raw.codes.copy())
    return replace(raw, values=raw.values.copy())


class Table:
    """Columns that are read once. Later changes to the user's own table do not reach them."""

    def __init__(self, table: Any, kinds: Mapping[str, Any] | None = None) -> None:
        """Take a table of any library, a path or a `Source`."""
        if isinstance(table, str | os.PathLike):
            table = Source(str(Path(table).absolute()))
        self.source = table if isinstance(table, Source) else Source()
        self.stamp, self.options = self.source.stamp(), with_text(self.source.reading, kinds)
        self.notes: list[str] = []
        if isinstance(table, Source) and table.path:
            table, self.notes, _ = load_table(table.path, reading_of(self.options))
        elif isinstance(table, Source):
            table = example(str(table.example))
        frame, immutable = frame_of(table), isinstance(table, pl.DataFrame)
        self.n_rows, self.named = frame.n_rows, frame.names is not None
        self.names = frame.names or made_up_names(frame.n_columns)
        raws = each(
            lambda position: (
                frame.column(position) if immutable else _own_copy(frame.column(position))
            ),
            range(frame.n_columns),
            thread_count(None) if frame.n_rows > GRAIN else 1,
        )
        self._raws = dict(zip(self.names, raws, strict=True))

    def with_kinds(self, kinds: Mapping[str, Any] | None) -> Table:
        """Return the table, read again if some kinds need other columns as text."""
        same = with_text(self.source.reading, kinds) == self.options
        return self if same else Table(self.source, kinds)

    def __getitem__(self, name: str) -> Raw:
        if not isinstance(name, str) or name not in self._raws:
            raise DataError(not_among("column", name, self.names))
        return self._raws[name]

    def frame(self, names: list[str]) -> Frame:
        """Return some of the columns."""
        return Frame(names, self.n_rows, len(names), lambda position: self[names[position]])

    def cells(self, name: str, rows: Array) -> list[str | None]:
        """Return some cells of a column as text, with None for blanks."""
        raw = self[name]
        if isinstance(raw, Labels):
            return [None if c < 0 else level_of(raw.labels[c]) for c in raw.codes[rows].tolist()]
        column = Column(name, raw.kind, (), raw.timezone)
        return [None if v != v else bound(column, v) for v in raw.values[rows].tolist()]

    def levels(self, name: str) -> set[str]:
        """Return every value of a column as a level."""
        return set(map(level_of, as_labels(self[name]).labels))

    def hashes(self, names: Sequence[str]) -> Array:
        """Return a number for each row that depends only on its cells in some columns."""
        mixed = np.zeros(self.n_rows, np.uint64)
        for name in names:
            raw = self[name]
            if isinstance(raw, Numbers):
                mix_in(mixed, raw.values)
            else:
                texts = (level_of(label).encode(errors="replace") for label in raw.labels)
                mix_in(mixed, raw.looked_up([zlib.crc32(text) for text in texts], 1, np.uint64))
        return (mixed >> np.uint64(32)).astype("<u4")

    @cached_property
    def fingerprint(self) -> tuple[bytes, str]:
        """The hashes of all the rows, and a digest that also covers the names and the levels."""
        rows = self.hashes(self.names).tobytes()
        about = [
            (name, raw.kind, raw.timezone)
            if isinstance(raw, Numbers)
            else (name, raw.ordered, raw.declared and [level_of(v) for v in raw.labels])
            for name, raw in self._raws.items()
        ]
        return rows, hashlib.sha256(rows + ascii(about).encode()).hexdigest()[:32]
