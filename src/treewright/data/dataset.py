"""Training rows, encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.inherit import with_levels_of
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.model.split import Split
from treewright.schema import Schema

MOST_ROWS = 2**31 - 2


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

    def take(self, index: Array | slice) -> "Dataset":
        """Return some of the rows, without copying the table."""
        return replace(self, pieces=self.pieces.take(index))

    def weighted(self, factors: Array) -> "Dataset":
        """Return the rows with their weights multiplied. Those left without weight are dropped."""
        pieces = self.pieces._replace(weight=self.pieces.weight * factors)
        return replace(self, pieces=pieces if factors.all() else pieces.take(factors > 0))

    def knowing(self, splits: Sequence[Split | None]) -> "Dataset":
        """Return the rows with a schema that has every level that some splits list."""
        return replace(self, schema=with_levels_of(splits, self.schema))

    @property
    def codes(self) -> Array:
        """Each row's position among the classes."""
        return self.pieces.y.astype(np.int64)

    def class_totals(self) -> Array:
        """Return the weight of each class."""
        return np.bincount(self.codes, self.pieces.weight, self.width - 1)

    def values(self, column: int) -> Array:
        """Return a column's value in each row, with NaN for blanks."""
        return self.matrix.values(column, self.pieces.rows)
