"""Training rows, encoded once."""

from dataclasses import dataclass, field, replace
from typing import Any

from treewright.arrays import Array
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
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

    def take(self, index: Array) -> "Dataset":
        """Return some of the rows, without copying the table."""
        return replace(self, pieces=self.pieces.take(index))
