"""A tree's splits by name, without counts: the way into a schema from a file or from a person."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treewright.model.nodes import HAND, NODE, SPREAD, Address, Nodes, Remark
from treewright.model.split import Split, split_at
from treewright.schema import LEVELLED, Schema

_INSIDE = 1.0
"""What a polygon makes of a point inside it. Any other point is 2."""


def expect(holds: object, fault: str) -> None:
    """Raise a ValueError that names a fault, unless something holds."""
    if not holds:
        raise ValueError(fault)


class Names:
    """Looks up the columns and levels of a schema."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._positions = schema.positions
        self._codes: dict[int, dict[str, int]] = {}

    def column(self, name: str, levels: Sequence[str], as_number: bool) -> tuple[int, list[int]]:
        """Return the position of a column and the codes of some of its levels."""
        expect(name in self._positions, "an unknown column")
        position = self._positions[name]
        column = self._schema.columns[position]
        expect(not (as_number if column.kind in LEVELLED else levels), "a test of the wrong kind")
        if position not in self._codes:
            self._codes[position] = {level: code for code, level in enumerate(column.levels)}
        codes = self._codes[position]
        expect(all(level in codes for level in levels), "an unknown level")
        return position, [codes[level] for level in levels]


def _stored(split: Split, names: Names, keys: list[float], targets: list[int]) -> tuple[int, ...]:
    """Store a split's keys, and return its part of a node's record."""
    sources = [split.column is not None, bool(split.terms), bool(split.plane)]
    expect(sum(sources) == 1, "not exactly one of a column, a sum and a plane")
    cells = [bool(split.cuts), bool(split.levels), bool(split.corners)]
    expect(sum(cells) <= 1 and cells[2] == sources[2], "cells of the wrong kind")
    expect(not split.plane or (len(split.plane) == 2 < len(split.corners)), "a broken polygon")
    terms = split.terms or [t for c in split.corners for t in zip(c, split.plane, strict=True)]
    read = [names.column(name, (), True)[0] for _, name in terms]
    position, codes = names.column(split.columns[0], split.levels, bool(split.cuts))
    own, count = [_INSIDE] if split.corners else list(split.cuts or codes), len(split.blank)
    expect(count >= 2 and len(split.branches) == len(own) + 1, "too few or too many branches")
    expect(all(b is None or 0 <= b < count for b in split.branches), "an unknown branch")
    expect(min(split.blank) >= 0 and math.isclose(sum(split.blank), 1), "wrong blank shares")
    blank = SPREAD if split.blank_branch is None else split.blank_branch
    *branches, rest = [blank if branch is None else branch for branch in split.branches]
    keyed = list(zip(own, branches, strict=True))
    keyed = sorted(keyed) if codes else keyed
    expect(all(a[0] < b[0] for a, b in pairwise(keyed)), "cuts or levels out of order")
    at = len(keys)
    keys += [key for key, _ in keyed] + [number for number, _ in terms]
    targets += [branch for _, branch in keyed] + read
    return position, bool(codes), at, len(keyed), rest, blank, len(read), bool(split.corners)


def pinned(nodes: Nodes) -> Nodes:
    """Mark what automatic steps must leave alone: a person's work, and the way to it."""
    records = nodes.records.copy()
    fixed, parents = records["maker"] == HAND, records["parent"]
    for node, remark in nodes.remarked.items():
        fixed[node] |= remark.settles
    rising = np.array([*fixed.nonzero()[0], *nodes.remarked], np.int64)
    while len(rising := np.unique(parents[rising[rising > 0]])):
        fixed[rising] = True
    records["fixed"] = fixed
    return replace(nodes, records=records)


class Outline(NamedTuple):
    """Each node's split and its maker, in breadth-first order, and the remarks."""

    splits: Sequence[Split | None]
    makers: Sequence[int]
    remarks: Mapping[Address, Remark] = {}

    @staticmethod
    def of(nodes: Nodes, schema: Schema) -> Outline:
        """Return the outline of a tree."""
        splits = [split_at(nodes, schema, index) for index in range(len(nodes))]
        return Outline(splits, nodes.records["maker"].tolist(), nodes.remarks)

    @staticmethod
    def stump(split: Split) -> Outline:
        """Return the outline of a tree of one split."""
        return Outline([split, *[None] * len(split.blank)], [HAND, *[0] * len(split.blank)])

    def nodes(self, schema: Schema) -> Nodes:
        """Return the tree with no rows counted. Everything that routing relies on is checked."""
        names, keys, targets, records = Names(schema), list[float](), list[int](), []
        inherited = [(-1, 0, 1.0)]  # each node's parent, depth and share
        for index, (split, maker) in enumerate(zip(self.splits, self.makers, strict=True)):
            test: tuple[int, ...] = (0,) * 10
            try:
                expect(index < len(inherited), "no parent")
                if split is not None:
                    test = len(inherited), len(split.blank), *_stored(split, names, keys, targets)
                    inherited += [(index, inherited[index][1] + 1, share) for share in split.blank]
            except ValueError as error:
                raise ValueError(f"node {index} has {error}") from None
            records.append((*test, False, maker if split else 0, *inherited[index]))
        expect(len(inherited) == len(records), "some nodes are missing")
        classes = len(schema.target.classes)
        return pinned(
            Nodes(
                np.array(records, NODE),
                np.array(keys, np.float64),
                np.array(targets, np.int32),
                np.zeros((len(records), classes + 1 if classes else 3)),
                np.zeros((len(records), classes or 1)),
                remarks=dict(self.remarks),
            )
        )
