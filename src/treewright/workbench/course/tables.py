"""The tables of the course, each set up in a builder."""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import Any

import polars as pl

from treewright.building.builder import Builder
from treewright.building.history import Step
from treewright.building.table import Source, Table
from treewright.building.workfile import Extras
from treewright.data.examples import EXAMPLES, example
from treewright.errors import DataError
from treewright.workbench.course.pages import Edit

MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 2000, 50, 12
_FEW_ROWS = 6
_LABEL = 0.7
"""A column of text with more than this many values to a row only names the rows."""


def _plain(table: pl.DataFrame | Table, target: str, **settings: Any) -> Builder:
    usual: dict[str, Any] = {
        "holdout": 0,
        "algorithm": "id3",
        "banned": (),
        "task": "classification",
    }
    return Builder(table, target, **usual | settings)


def _example(name: str, **settings: Any) -> Builder:
    return _plain(Table(Source(example=name)), EXAMPLES[name].target, **settings)


def edited(builder: Builder, edits: list[Edit]) -> Builder:
    """Make some edits."""
    for name, arguments in edits:
        getattr(builder, name)(**arguments)
    return builder


def as_start(builder: Builder) -> Builder:
    """Make the present tree the first step, which no undo goes behind."""
    first = Step(builder._moment.state, "Start", replayable=False)
    builder._begin(builder._pool, [first], Extras(0, builder.positive, None))
    return builder


def holdout_errors(builder: Builder) -> float:
    """Return how many holdout rows the tree gets wrong."""
    return float(builder.performance()["incorrect"][1])


class Tables:
    """The course's own tables or, for the exercises, a teacher's. Each method takes a seed."""

    def __init__(self, table: pl.DataFrame | None = None, target: str = "") -> None:
        self.is_own = table is not None
        self._table = example("marketing") if table is None else table
        self.target = target or self._table.columns[-1]
        self._table = self._table.drop_nulls(self.target)
        self._check()
        height, others = self._table.height, self._table.drop(self.target)
        self._labels = [
            c.name for c in others if c.dtype == pl.String and c.n_unique() > _LABEL * height
        ]
        if len(self._labels) == others.width:
            raise DataError("The table has no column to split by, other than names. Add one.")
        if not self._labels:
            self._labels = [
                max(
                    ["Row", *(f"{c}_" for c in self._table.columns if c.startswith("Row"))], key=len
                )
            ]
            names = pl.Series(self._labels[0], [f"#{row + 1}" for row in range(height)])
            self._table = self._table.clone().insert_column(0, names)
        self.label = self._labels[0]
        """A column with a value of its own in nearly every row."""

    def _check(self) -> None:
        (rows, columns), classes = self._table.shape, self._table[self.target].n_unique()
        if not _FEW_ROWS <= rows <= MOST_ROWS or columns > MOST_COLUMNS:
            raise DataError(
                f"The exercises take {_FEW_ROWS} to {MOST_ROWS:,} rows and up to {MOST_COLUMNS} "
                f"columns, and this table has {rows:,} and {columns}. About 20 rows suit them best."
            )
        if not 2 <= classes <= MOST_CLASSES:
            raise DataError(
                f"The exercises take a target of 2 to {MOST_CLASSES} classes, and {self.target!r} "
                f"has {classes:,}. Choose another with --target."
            )

    @property
    def needs_editor(self) -> bool:
        """Whether the smallest tree may need other splits than each column's best."""
        others = self._table.drop(*self._labels, self.target)
        return any(c.has_nulls() or c.dtype.is_numeric() or c.dtype.is_temporal() for c in others)

    @cached_property
    def numeric(self) -> list[str]:
        """The columns of numbers in the exercises' table."""
        return [c.name for c in self._table.drop(self.target) if c.dtype.is_numeric()]

    @property
    def digest(self) -> str:
        """Stands for the exercises' table and its target."""
        return f"{Table(self._table).fingerprint[1]} {self.target}"

    def builder(self, name: str, seed: int = 0) -> Builder:
        """Return a new builder on a table."""
        make: Callable[[int], Builder] = getattr(self, f"_{name}")
        return make(seed)

    def _on(self, table: pl.DataFrame) -> Builder:
        return _plain(table, self.target, positive=None if self.is_own else "Responded")

    def _small(self, seed: int) -> Builder:
        return self._on(self._table.drop(self._labels))

    def _labelled(self, seed: int) -> Builder:
        return self._on(self._table.drop(self._labels[1:]))

    def _with_blanks(self, seed: int) -> Builder:
        lost = self._table["District"].clone().scatter([0, 1, 8], None)
        return self._on(self._table.drop(self._labels).with_columns(lost))

    def _flowers(self, seed: int) -> Builder:
        return _example("iris", algorithm="cart", pruning="none")

    def _plane(self, seed: int) -> Builder:
        settings = {"holdout": 0.3, "algorithm": "cart"}
        if self.is_own and len(self.numeric) > 1:
            return _plain(self._table[[*self.numeric, self.target]], self.target, **settings)
        return _example("iris", **settings)

    def _concrete(self, seed: int) -> Builder:
        return _example("concrete", task=None, algorithm="cart", pruning="none")

    def _credit(self, seed: int) -> Builder:
        return _example("credit", holdout=0.3, algorithm="cart", pruning="none", random_state=seed)

    def _overgrown(self, seed: int) -> Builder:
        """Return a small tree, if possible one that pruning makes better on held-out rows."""
        for leaves, own in product((8, 12, 20), range(8)):
            settings = {"holdout": 0.3, "algorithm": "cart", "pruning": "none", "random_state": own}
            table = self._table.drop(self._labels)
            builder = _plain(table, self.target, **settings) if self.is_own else self._credit(own)
            builder.grow(max_leaf_nodes=leaves)
            before = holdout_errors(builder)
            builder.prune(method="reduced_error")
            helps = holdout_errors(builder) < before and builder.tree.n_leaves > 1
            builder.undo()
            if helps:
                break
        return builder

    def _letters(self, seed: int) -> Builder:
        cases = pl.DataFrame(list(product([False, True], repeat=4)), list("abcd"), orient="row")
        x = pl.when((pl.col("a") & pl.col("b")) | (pl.col("c") & pl.col("d")))
        return _plain(cases.with_columns(x=x.then(True).otherwise(False)), "x")
