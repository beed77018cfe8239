"""A tree's nodes as flat arrays, the form in which kernels read and write them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array, ranges

SPREAD = -1
"""In place of a branch: the row goes down every branch, in pieces of each child's `share`."""

NODE = np.dtype(
    [
        ("first", "i4"),  # the first child; its siblings follow it
        ("branches", "i4"),  # 0 for a leaf
        ("column", "i4"),
        ("by_level", "i4"),  # whether the keys are level codes to equal, or cuts to be at most
        ("keys_at", "i4"),  # where the split's keys start
        ("n_keys", "i4"),
        ("rest", "i4"),  # the branch of a value that no key takes
        ("blank", "i4"),  # the branch of a blank
        ("n_terms", "i4"),  # a linear split's weights and columns follow its keys and targets
        ("parent", "i4"),
        ("depth", "i4"),
        ("share", "f8"),  # the part of a blank at the parent that comes to this node
    ],
    align=True,
)

WEIGHT, MEAN, SQUARES = range(3)
"""Columns of a node's statistics. For classes, the weight is followed by each class's weight."""


class Term(NamedTuple):
    """A number that an equation takes from a row.

    It is a column's value, or 1 if that value is one of `levels` and 0 if not.
    """

    column: int
    levels: tuple[int, ...]
    blank: float
    """What a blank counts as. So does an infinite value, or a level not seen in training."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one tree in breadth-first order. A value: its arrays cannot be written to."""

    records: Array
    """One `NODE` for each node."""
    keys: Array
    """Every split's ascending cuts or level codes."""
    targets: Array
    """The branch that each key leads to."""
    stats: Array
    """For each node: weight and class weights, or weight, mean and sum of squared deviations."""
    values: Array
    """What each node predicts: class probabilities, or a number and a factor for each term."""
    terms: tuple[Term, ...] = ()
    """What the equations in the leaves are made of, if there are any."""

    def __post_init__(self) -> None:
        for array in self._arrays():
            array.flags.writeable = False

    def _arrays(self) -> tuple[Array, ...]:
        return self.records, self.keys, self.targets, self.stats, self.values

    def __reduce__(self) -> tuple[type["Nodes"], tuple[object, ...]]:
        return Nodes, (*self._arrays(), self.terms)

    def __len__(self) -> int:
        return len(self.records)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Nodes) or self.terms != other.terms:
            return False
        return all(map(np.array_equal, self._arrays(), other._arrays()))

    def __hash__(self) -> int:
        return hash(self.records["column"].tobytes())

    @cached_property
    def is_leaf(self) -> Array:
        """Whether each node is a leaf."""
        leaves: Array = self.records["branches"] == 0
        return leaves

    @cached_property
    def columns(self) -> list[int]:
        """The columns that the tree needs."""
        records = self.records
        terms = self.targets[ranges(records["keys_at"] + records["n_keys"], records["n_terms"])]
        tested = {*records["column"][~self.is_leaf].tolist(), *terms.tolist()}
        return sorted(tested | {term.column for term in self.terms})

    @cached_property
    def spreads(self) -> bool:
        """Whether any split sends a blank down several branches."""
        return bool((self.records["blank"] == SPREAD).any())

    @cached_property
    def leaf_numbers(self) -> Array:
        """Each leaf's number, from 1 in reading order; 0 for other nodes."""
        order = np.fromiter(self.reading_order(), np.int64, len(self))
        numbers = np.empty(len(self), np.int64)
        numbers[order] = self.is_leaf[order].cumsum()
        return np.where(self.is_leaf, numbers, 0)

    def tested_at(self, node: int) -> list[int]:
        """Return the column that an inner node tests, or the columns of its sum."""
        record = self.records[node]
        first = record["keys_at"] + record["n_keys"]
        summed: list[int] = self.targets[first : first + record["n_terms"]].tolist()
        return summed or [int(record["column"])]

    def reading_order(self) -> Iterator[int]:
        """Yield each node, then all that is below it, as the tree is printed."""
        first, branches = self.records["first"].tolist(), self.records["branches"].tolist()
        waiting = [0]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(range(first[node] + branches[node] - 1, first[node] - 1, -1))
