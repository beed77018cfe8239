"""What passes between the sources of statistics, the searches and the tree."""

from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import inline
from treewright.kernels.score import Table

LEARN, BRANCH, MAJORITY, IMPUTE, FRACTIONAL = range(5)
"""The policies for blanks."""

PLAIN, BLANK_OR_NOT, EQUALITY = range(3)
"""The forms of a found split: by its cells, blank against the rest, or less, equal and greater."""

FOUND = np.dtype(
    [
        ("gain", "f8"),  # negative when the column offers no split
        ("information", "f8"),  # the entropy of the branches' weights
        ("choices", "f8"),  # log2 of the number of splits that this is the best of
        ("branches", "i4"),
        ("filled", "i4"),  # branches that hold rows
        ("blank", "i4"),  # the branch of the node's blanks; SPREAD if shared out or absent
        ("form", "i4"),
        ("cut", "i8"),  # for a threshold, the number of cells below it
    ]
)

GUIDE = np.dtype([("levels", "i4"), ("direction", "i4"), ("whole", "i4"), ("nominal", "i4")])
"""What a search knows of a column. Numbers have no levels; a direction is a monotone constraint."""


class Tables(NamedTuple):
    """Many `Table`s, one for each pair of a node and a column."""

    node: Array
    column: Array
    at: Array
    cells: Array
    width: Array
    sums: Array
    values: Array
    """Each cell's value, at `at + cell`. Empty when only scores are wanted."""

    @staticmethod
    def empty(node: Array, column: Array, at: Array, width: int, values: bool) -> Tables:
        """Allocate tables that start at the offsets `at`, whose last entry is their total room."""
        room = int(at[-1])
        cells, widths = np.empty((2, len(node)), np.int64)
        sums = np.empty((width, room))
        return Tables(node, column, at, cells, widths, sums, np.empty(room if values else 0))

    def by_branch(self, index: int, found: Array, branch: Array) -> Array:
        """Total one table's cells by the branches of its split. The blanks come last."""
        at, cells = self.at[index], self.cells[index]
        own = branch[at : at + cells] * (found["form"][index] != BLANK_OR_NOT)
        places = np.append(own, found["branches"][index])
        sums = np.diff(self.sums[: self.width[index], at : at + cells + 2])
        return np.column_stack([np.bincount(places, row) for row in sums])


class Rules(NamedTuple):
    """The settings that a search obeys."""

    criterion: int
    missing: int
    min_leaf: float
    side_share: float
    """C4.5 wants this share of the known weight on each side of a cut, up to a weight of 25."""
    tolerance: float
    """Gains closer than this share of the node's weight, or of its squared deviations, tie."""


@inline
def table_at(tables: Tables, index: int) -> Table:
    """Return one of many tables."""
    return Table(tables.sums, tables.at[index], tables.cells[index], tables.width[index])


@inline
def record(
    found: Any, gain: float, choices: float, branches: int, blank: int, information: float
) -> None:
    """Note a plain split, none of whose branches is empty."""
    found["gain"], found["choices"], found["information"] = gain, choices, information
    found["branches"], found["filled"] = branches, branches
    found["blank"], found["form"] = blank, PLAIN
