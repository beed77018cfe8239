"""Training rows, encoded once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.inherit import with_levels_of
from treewright.data.whole import Facts, Whole
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.model.split import Split
from treewright.schema import Schema

MOST_ROWS = 2**31 - 2


def lots(rows: Array, seed: int) -> Array:
    """Return a number from 0 to 1 for each of some row numbers, as SplitMix64 would draw it."""
    mixed = (rows.astype(np.uint64) + np.uint64((seed % 2**32 << 32) + 1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return np.asarray((mixed >> np.uint64(11)) * 2.0**-53)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Some rows of an encoded table, each with its target and weight."""

    schema: Schema
    matrix: Matrix
    pieces: Pieces
    declared_classes: int = 0
    """How many classes the target declares, used or not."""
    cache: dict[str, Any] = field(default_factory=dict)
    """What learners work out from the whole table, shared by all its subsets."""
    whole: Whole | None = None
    """The rows on a cluster, if these are only a sample of them. `take` leaves them behind."""

    def __len__(self) -> int:
        return len(self.pieces.rows)

    @property
    def classify(self) -> bool:
        """Whether the target is classes."""
        return bool(self.schema.target.classes)

    @property
    def width(self) -> int:
        """The number of statistics that a node has."""
        return len(self.schema.target.classes) + 1 if self.classify else 3

    def take(self, index: Array | slice) -> Dataset:
        """Return some of the rows, without copying the table."""
        return replace(self, pieces=self.pieces.take(index), whole=None)

    def sample(self, most: int, random: np.random.Generator) -> Dataset:
        """Return at most some of the rows, in their order."""
        if len(self) <= most:
            return self
        return self.take(np.sort(random.choice(len(self), most, replace=False)))

    def weighted(self, factors: Array) -> Dataset:
        """Return the rows with their weights multiplied. Those left without weight are dropped."""
        pieces = self.pieces._replace(weight=self.pieces.weight * factors)
        return replace(
            self,
            pieces=pieces if factors.all() else pieces.take((factors > 0).nonzero()[0]),
            whole=None,
        )

    def parts(self) -> Whole:
        """Return the rows on the cluster, each part with the present schema."""
        assert self.whole is not None
        schema = self.schema
        return self.whole.after(lambda part: replace(part, schema=schema))

    def through(self, step: Callable[[Dataset], Dataset]) -> Dataset:
        """Return the rows after a step that treats each on its own, wherever they are."""
        own = step(replace(self, whole=None)) if len(self) else self
        return replace(
            own, whole=self.whole and self.parts().after(lambda p: step(p) if len(p) else p)
        )

    def total[T](self, job: Callable[[Dataset], T], join: Callable[[T, T], T]) -> T:
        """Return the result of a job on all the rows, given how to join those of two parts."""
        return (
            job(self) if self.whole is None else self.parts().total(lambda part, _: job(part), join)
        )

    def by_class(self, factors: Array) -> Dataset:
        """Return the rows with each class's weight multiplied."""
        return self.through(lambda part: part.weighted(factors[part.codes]))

    def drawn(self, low: float, high: float, seed: int, inside: bool = True) -> Dataset:
        """Return the rows of a table on a cluster whose lots are in a range, or the others."""

        def step(part: Dataset) -> Dataset:
            origins, rows = part.cache["origins"], part.pieces.rows
            own = lots(rows + np.int64(origins) if np.ndim(origins) == 0 else origins[rows], seed)
            return part.take(np.flatnonzero(((low <= own) & (own < high)) == inside))

        return self.through(step)

    @property
    def facts(self) -> Facts:
        """What all the rows come to."""
        if self.whole is None:
            return _facts(self)
        self.whole.facts = self.whole.facts or self.total(_facts, Facts.joined)
        return self.whole.facts

    @property
    def size(self) -> int:
        """The number of rows, wherever they are."""
        return len(self) if self.whole is None else self.facts.size

    @property
    def total_weight(self) -> float:
        """The weight of all the rows."""
        return float(self.pieces.weight.sum()) if self.whole is None else self.facts.weight

    @property
    def lightest(self) -> float:
        """The least weight of a row."""
        return float(self.pieces.weight.min()) if self.whole is None else self.facts.lightest

    def knowing(self, splits: Sequence[Split | None]) -> Dataset:
        """Return the rows with a schema that has every level that some splits list."""
        return replace(self, schema=with_levels_of(splits, self.schema))

    @property
    def codes(self) -> Array:
        """Each row's position among the classes."""
        return self.pieces.y.astype(np.int64)

    def class_totals(self) -> Array:
        """Return the weight of each class."""
        if self.whole is not None:
            return self.facts.classes
        return np.bincount(self.codes, self.pieces.weight, self.width - 1)

    def values(self, column: int) -> Array:
        """Return a column's value in each row, with NaN for blanks."""
        return self.matrix.values(column, self.pieces.rows)


def _facts(data: Dataset) -> Facts:
    weight, classes = data.pieces.weight, data.class_totals() if data.classify else np.zeros(0)
    lightest, counts = float(weight.min(initial=np.inf)), bool((weight == np.floor(weight)).all())
    return Facts(
        len(data), float(weight.sum()), float((weight * weight).sum()), lightest, counts, classes
    )
