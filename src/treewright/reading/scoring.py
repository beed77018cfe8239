"""Reading a table to score, by the kinds that a tree knows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from treewright.arrays import ranges
from treewright.errors import DataError, closest, collecting
from treewright.files import PathLike
from treewright.model.committee import Model, trees_of
from treewright.reading import kinds
from treewright.reading.cells import Cells
from treewright.reading.files import Opened
from treewright.reading.guessing import agreed, named_columns
from treewright.reading.options import option, reading_of, recalled
from treewright.reading.spellings import blanked
from treewright.schema import LEVELLED, Column


class Scored(NamedTuple):
    """A batch of a file's cells as they were, and the columns that a tree needs from them."""

    cells: pl.DataFrame
    values: pl.DataFrame


class Scoring:
    """Reads a file by the kinds that a tree knows, a batch at a time. It guesses no kind."""

    def __init__(
        self,
        path: PathLike,
        options: Mapping[str, Any],
        columns: list[Column],
        about: Mapping[str, str] = {},
        scales: Mapping[str, str] = {},
    ) -> None:
        """`about` is the model's, which may say how its training file was read.

        `scales` is "fraction" for a column only cut within ±1, and "number" if only beyond.
        """
        options, self._usual = recalled(about, options)
        reading = reading_of(options)
        self._opened, self._reading, self._scales = Opened(path, reading, columns), reading, scales
        self._columns, self._searched = columns, False

    def _guesses(self, cells: Cells) -> dict[str, kinds.Guess]:
        names, guesses = cells.table.columns, {}
        for column in (column for column in self._columns if column.kind not in LEVELLED):
            if cells.table.schema.get(name := closest(column.name, names)) == pl.String:
                stored = None if cells.stored is None else cells.stored[name]
                guesses[name] = kinds.read_as(cells.table[name], column.kind, self._reading, stored)
        return guesses

    def _search_file(self) -> None:
        """Look through the whole file, and at its other columns, for what settles a doubt."""
        with collecting():
            for batch in self._opened.batches(scoring=True):
                cells = named_columns(self._opened, batch, False)
                others = [
                    kinds.guess(c, self._reading) for c in cells.table if c.dtype == pl.String
                ]
                self._opened.findings.evidence = agreed(others) | self._opened.findings.evidence

    def _on_scale(self, values: pl.Series, cells: Cells) -> pl.Series:
        """Make sure that percentages mean what they did in training. A sheet keeps 12% as 0.12."""
        name, percent = values.name, self._reading.percent
        scale = self._scales.get(closest(name, self._scales))
        if scale == "fraction" and not percent:
            if (values.abs() > 1).any() and cells.table[name].str.ends_with("%").any():
                raise DataError(
                    f"Column {name!r} holds percentages, but the tree cuts it between -1 and 1. "
                    f"Say whether 12% is 0.12 or 12, as with {option('percent', 'fraction')}."
                )
        elif scale == "number" and percent != "fraction" and cells.stored is not None:
            shares = (values.abs() <= 1).all() and (values % 1 != 0).any()
            if shares and percent:
                return (values * 100).round(10)
            if shares:
                raise DataError(
                    f"Column {name!r} lies between -1 and 1, but the tree cuts it beyond. If 0.12 "
                    f"stands for 12%, use {option('percent', 'number')}; if not, use fraction."
                )
        return values

    def _values(self, cells: Cells) -> pl.DataFrame:
        guesses, table, findings = self._guesses(cells), cells.table, self._opened.findings
        if not self._searched and any(len(guess.attempts) > 1 for guess in guesses.values()):
            self._searched = True
            self._search_file()
        for name, guess in guesses.items():
            attempt = kinds.settled(
                guess, table[name], self._usual | findings.evidence, cells.lines
            )
            if len(attempt.misfits):
                fault = kinds.misfit(table[name], guess.kind, attempt, cells.lines)
                raise DataError(
                    f"{fault} Correct it, or leave it blank with {option('blanks', 'WORD')}."
                )
            table = table.with_columns(self._on_scale(attempt.values.alias(name), cells))
        if self._reading.blanks:
            table = table.with_columns(blanked(own, self._reading.blanks) for own in table)
        found = {closest(column.name, table.columns): column.name for column in self._columns}
        return table.rename({old: new for old, new in found.items() if old in table.columns})

    def __iter__(self) -> Iterator[Scored]:
        batches = self._opened.batches(scoring=True)
        first, second = next(batches), next(batches, None)
        for batch in chain([first], () if second is None else [second], batches):
            cells = named_columns(self._opened, batch, drop_empty=second is None)
            yield Scored(cells.table, self._values(cells))

    def whole(self) -> pl.DataFrame:
        """Return all the rows, with the tree's columns read."""
        return pl.concat([batch.values for batch in self], how="vertical_relaxed")

    @property
    def notes(self) -> list[str]:
        """What was left out or renamed."""
        return list(dict.fromkeys(self._opened.findings.notes))


def scoring_for(
    fitted: Any, path: PathLike, options: Mapping[str, Any], more: Sequence[Column] = ()
) -> Scoring:
    """Open a file by the columns that a tree or an ensemble tests, and some more."""
    model: Model = fitted._model
    columns, beyond = fitted.schema.columns, dict[str, set[bool]]()
    for nodes in trees_of(model):
        plain = nodes.records[nodes.records["n_terms"] == 0]
        large = abs(nodes.keys[ranges(plain["keys_at"], plain["n_keys"])]) > 1
        for kind in set((2 * plain["column"].repeat(plain["n_keys"]) + large).tolist()):
            if (column := columns[kind // 2]).kind == "numeric":
                beyond.setdefault(column.name, set()).add(bool(kind % 2))
    scales = {
        name: "number" if any(own) else "fraction" for name, own in beyond.items() if len(own) == 1
    }
    return Scoring(
        path, options, [*(columns[place] for place in model.columns), *more], fitted.about, scales
    )
