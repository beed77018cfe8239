"""A tree's nodes as flat arrays, the form in which kernels read and write them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from treewright.arrays import Array, ranges
from treewright.schema import Label, Target

SPREAD = -1
"""In place of a branch: the row goes down every branch, in pieces of each child's `share`."""

type Address = tuple[int, ...]
"""The branches that lead from the root to a node, counted from 0. Edits elsewhere keep it."""

MAKERS: tuple[str, ...] = (
    "",
    "hand",
    "auto",
    "cart",
    "c45",
    "id3",
    "chaid",
    "m5",
    "rules",
    "scikit-learn",
)
MAKERS += ("optimal", "smallest", "incremental")
"""Who can make a split: someone unknown, a person, or an algorithm."""

HAND = MAKERS.index("hand")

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
        ("polygon", "i1"),  # whether those terms are corners instead: x, y, x, y...
        ("fixed", "i1"),  # whether automatic steps leave this split, or this leaf, as it is
        ("maker", "i2"),  # a position in MAKERS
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


class Remark(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a person has said about a node. Only a leaf has a decision or an action."""

    note: str = ""
    action: str = ""
    decision: Label | None = None
    """The class or number to predict, whatever the leaf's rows say."""

    @property
    def settles(self) -> bool:
        """Whether the node is meant to stay a leaf."""
        return bool(self.action) or self.decision is not None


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
    remarks: Mapping[Address, Remark] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for array in self._arrays():
            array.flags.writeable = False

    def _arrays(self) -> tuple[Array, ...]:
        return self.records, self.keys, self.targets, self.stats, self.values

    def __reduce__(self) -> tuple[type[Nodes], tuple[object, ...]]:
        return Nodes, (*self._arrays(), self.terms, self.remarks)

    def __len__(self) -> int:
        return len(self.records)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Nodes) or (self.terms, self.remarks) != (
            other.terms,
            other.remarks,
        ):
            return False
        return all(map(np.array_equal, self._arrays(), other._arrays(), strict=True))

    def __hash__(self) -> int:
        return hash(self.records["column"].tobytes())

    @cached_property
    def is_leaf(self) -> Array:
        """Whether each node is a leaf."""
        leaves: Array = self.records["branches"] == 0
        return leaves

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(self.is_leaf.sum())

    @property
    def depth(self) -> int:
        """The depth of the deepest leaf."""
        return int(self.records["depth"][-1])

    def depth_within(self, most: int) -> int | None:
        """Return how many levels have at most some nodes between them, or None if all do."""
        return max(int(self.records["depth"][most]) - 1, 1) if len(self) > most else None

    @cached_property
    def leaves(self) -> list[int]:
        """The leaves in reading order."""
        return [node for node in self.reading_order() if self.is_leaf[node]]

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
        numbers = np.zeros(len(self), np.int64)
        numbers[self.leaves] = np.arange(1, len(self.leaves) + 1)
        return numbers

    def tested_at(self, node: int) -> list[int]:
        """Return the column that an inner node tests, or the columns of its sum or polygon."""
        record = self.records[node]
        first = record["keys_at"] + record["n_keys"]
        summed: list[int] = self.targets[first : first + record["n_terms"]].tolist()
        return list(dict.fromkeys(summed)) or [int(record["column"])]

    def children(self, node: int) -> range:
        """Return a node's children."""
        first, count = self.records[node].item()[:2]
        return range(first, first + count)

    def index_of(self, address: Address) -> int | None:
        """Return the node at an address, if there is one."""
        node = 0
        for branch in address:
            if not 0 <= branch < len(children := self.children(node)):
                return None
            node = children[branch]
        return node

    def node_at(self, address: Address) -> int:
        """Return the node at an address that the tree has."""
        node = self.index_of(address)
        assert node is not None, address
        return node

    def address_of(self, node: int) -> Address:
        """Return the address of a node."""
        branches = []
        while node > 0:
            parent = int(self.records["parent"][node])
            branches.append(int(node - self.records["first"][parent]))
            node = parent
        return tuple(reversed(branches))

    @cached_property
    def remarked(self) -> dict[int, Remark]:
        """The remarks by node."""
        return {self.node_at(address): remark for address, remark in self.remarks.items()}

    @property
    def actions(self) -> dict[int, str]:
        """The actions by leaf."""
        return {node: own.action for node, own in self.remarked.items() if own.action}

    def _by_hand(self, target: Target) -> dict[int, float]:
        return {
            node: target.classes.index(remark.decision)
            if target.classes
            else float(remark.decision)
            for node, remark in self.remarked.items()
            if remark.decision is not None
        }

    def decisions(self, target: Target) -> Array:
        """Return what each node predicts: a position among the classes, or a number."""
        chosen = target.decide(self.values) if target.classes else self.values[:, 0].copy()
        for node, decision in self._by_hand(target).items():
            chosen[node] = decision
        return chosen

    def voting(self, target: Target) -> Nodes:
        """Return the tree whose values decide: a leaf that was decided by hand is certain."""
        if not (decided := self._by_hand(target)):
            return self
        values = self.values.copy()
        for node, decision in decided.items():
            values[node] = 0
            values[node, int(decision) if target.classes else 0] = 1 if target.classes else decision
        return replace(self, values=values)

    def reading_order(self) -> Iterator[int]:
        """Yield each node, then all that is below it, as the tree is printed."""
        first, branches = self.records["first"].tolist(), self.records["branches"].tolist()
        waiting = [0]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(range(first[node] + branches[node] - 1, first[node] - 1, -1))
