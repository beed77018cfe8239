"""Sending a node's rows to its children, and counting what arrives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import choose, unsigned
from treewright.kernels.matrix import locate, read_ahead
from treewright.kernels.route import branch_of, tested_value
from treewright.model.nodes import MEAN, SPREAD, SQUARES, WEIGHT


class Pieces(NamedTuple):
    """Rows, or fractions of rows, with their targets. Each node's pieces lie together."""

    rows: Array
    y: Array
    weight: Array

    @staticmethod
    def empty(size: int) -> Pieces:
        """Allocate room for `size` pieces."""
        return Pieces(np.empty(size, np.uint32), np.empty(size), np.empty(size))

    @staticmethod
    def joined(parts: Sequence[Pieces]) -> Pieces:
        """Return the pieces of several, one after another."""
        return (
            parts[0] if len(parts) == 1 else Pieces(*map(np.concatenate, zip(*parts, strict=True)))
        )

    def take(self, index: slice | Array) -> Pieces:
        """Return some of the pieces."""
        return Pieces(self.rows[index], self.y[index], self.weight[index])


class Tally(NamedTuple):
    """The statistics and piece counts of a node's branches, after those of its spread pieces."""

    stats: Array
    sizes: Array
    shares: Array
    classify: bool

    @staticmethod
    def of(branches: int, width: int, classify: bool) -> Tally:
        """Allocate room for a split of so many branches."""
        room = branches + 1
        return Tally(np.empty((room, width)), np.empty(room, np.int64), np.empty(room), classify)


@inline
def put(to: Pieces, place: int, source: Pieces, piece: int, share: float) -> None:
    """Copy a piece, or a share of it."""
    at, piece = unsigned(place), unsigned(piece)
    to.rows[at], to.y[at] = source.rows[piece], source.y[piece]
    to.weight[at] = source.weight[piece] * share


@kernel
def send(node: Any, keys: Array, targets: Array, layout: Array, rows: Array, branch: Array) -> None:
    """Find each row's branch at a node."""
    address, stride, stored_as = locate(layout, node["column"])
    for i in range(len(rows)):
        if node["n_terms"] == 0:
            value = read_ahead(address, stride, stored_as, rows, i)
        else:
            value = tested_value(node, keys, targets, layout, rows[i])
        branch[i] = branch_of(node, keys, targets, value)


@inline
def _add_share(tally: Tally, b: int, share: float) -> None:
    """Add a share of the spread pieces to a branch."""
    stats = tally.stats
    added = share * stats[0, WEIGHT]
    if tally.classify:
        for s in range(1, stats.shape[1]):
            stats[b, s] += share * stats[0, s]
    else:
        gap, part = stats[0, MEAN] - stats[b, MEAN], added / (added + stats[b, WEIGHT])
        stats[b, SQUARES] += share * stats[0, SQUARES] + gap * gap * part * stats[b, WEIGHT]
        stats[b, MEAN] += gap * part
    stats[b, WEIGHT] += added


@helper
def count(pieces: Pieces, start: int, branch: Array, branches: int, tally: Tally) -> None:
    """Total each branch's pieces, and note its share of the weight that is not spread."""
    stats, sizes, anchors = tally.stats, tally.sizes, tally.shares
    y, weight = pieces.y[start : start + len(branch)], pieces.weight[start : start + len(branch)]
    for b in range(branches + 1):
        sizes[b], anchors[b] = 0, 0.0
        for s in range(stats.shape[1]):
            stats[b, s] = 0.0
    for i in range(len(branch)):
        b = unsigned(branch[i] + 1)
        if tally.classify:
            stats[b, unsigned(1 + int(y[i]))] += weight[i]
        else:
            # Measured from the branch's first target, equal targets give exactly that mean.
            if sizes[b] == 0:
                anchors[b] = y[i]
            gap = y[i] - anchors[b]
            stats[b, WEIGHT] += weight[i]
            stats[b, MEAN] += weight[i] * gap
            stats[b, SQUARES] += weight[i] * gap * gap
        sizes[b] += 1
    known = 0.0
    for b in range(branches + 1):
        if tally.classify:
            for s in range(1, stats.shape[1]):
                stats[b, WEIGHT] += stats[b, s]
        elif sizes[b] > 0:
            offset = stats[b, MEAN] / stats[b, WEIGHT]
            stats[b, SQUARES] = max(stats[b, SQUARES] - offset * stats[b, MEAN], 0.0)
            stats[b, MEAN] = anchors[b] + offset
        known += stats[b, WEIGHT] if b > 0 else 0.0
    for b in range(1, branches + 1):
        tally.shares[b] = stats[b, WEIGHT] / known if known > 0 else 1.0 / branches


@helper
def share_out(branches: int, tally: Tally) -> None:
    """Add to each branch its share of the spread pieces."""
    for b in range(1, branches + 1):
        if tally.sizes[0] > 0 and tally.shares[b] > 0:
            _add_share(tally, b, tally.shares[b])


@inline
def note_children(node: Any, tally: Tally, records: Array, stats: Array) -> None:
    """Write a tally into a node's children."""
    for b in range(node["branches"]):
        child = node["first"] + b
        for s in range(stats.shape[1]):
            stats[child, s] = tally.stats[b + 1, s]
        if node["blank"] == SPREAD:
            records[child]["share"] = tally.shares[b + 1]


@inline
def _is_mixed(tally: Tally, b: int) -> Any:
    if not tally.classify:
        return tally.stats[b, SQUARES] > 0
    present = 0
    for s in range(1, tally.stats.shape[1]):
        present += tally.stats[b, s] > 0
    return present > 1


@kernel
def count_roots(
    pieces: Pieces, starts: Array, zeros: Array, stats: Array, mixed: Array, tally: Tally
) -> None:
    """Total each root's pieces, and note whether their targets differ."""
    for root in range(len(starts) - 1):
        count(pieces, starts[root], zeros[: starts[root + 1] - starts[root]], 1, tally)
        mixed[root] = _is_mixed(tally, 1)
        for s in range(stats.shape[1]):
            stats[root, s] = tally.stats[1, s]


@kernel
def divide(
    records: Array,
    keys: Array,
    targets: Array,
    stats: Array,
    layout: Array,
    pieces: Pieces,
    starts: Array,
    ids: Array,
    nodes: Array,
    branch: Array,
    sizes: Array,
    mixed: Array,
    keep_shares: bool,
    tally: Tally,
) -> None:
    """Route some nodes' pieces. Note each child's statistics, size and whether it is mixed."""
    for index in nodes:
        node, start, end = records[ids[index]], starts[index], starts[index + 1]
        send(node, keys, targets, layout, pieces.rows[start:end], branch[start:end])
        count(pieces, start, branch[start:end], node["branches"], tally)
        for b in range(node["branches"] if keep_shares else 0):
            tally.shares[b + 1] = records[node["first"] + b]["share"]
        share_out(node["branches"], tally)
        note_children(node, tally, records, stats)
        for b in range(1, node["branches"] + 1):
            child = node["first"] + b - 1
            sizes[child] = tally.sizes[b] + (tally.sizes[0] if tally.shares[b] > 0 else 0)
            mixed[child] = _is_mixed(tally, b)


@kernel
def move(
    records: Array,
    pieces: Pieces,
    starts: Array,
    ids: Array,
    nodes: Array,
    branch: Array,
    places: Array,
    to: Pieces,
    moved: Array,
    discard: int,
    cursors: Array,
) -> None:
    """Copy routed pieces to their children's `places`; a child whose place is -1 gets none.

    If `moved` has room, it gets each piece's position within its child. Spread pieces come first,
    so each has the same position in every child that has a share of them.
    """
    for index in nodes:
        node, start, end = records[ids[index]], starts[index], starts[index + 1]
        place = places[node["first"] : node["first"] + node["branches"]]
        spread = 0
        for piece in range(start, end if node["blank"] == SPREAD else start):
            if branch[piece] == SPREAD:
                for b in range(len(place)):
                    if place[b] >= 0 and records[node["first"] + b]["share"] > 0:
                        put(
                            to,
                            place[b] + spread,
                            pieces,
                            piece,
                            records[node["first"] + b]["share"],
                        )
                if len(moved) > 0:
                    moved[piece] = spread
                spread += 1
        for b in range(len(place)):
            cursors[b] = spread if records[node["first"] + b]["share"] > 0 else 0
        for piece in range(start, end):
            b = branch[unsigned(piece)]
            if b != SPREAD:
                position, base = cursors[unsigned(b)], place[unsigned(b)]
                cursors[unsigned(b)] = position + 1
                # Writing unwanted pieces to a spare slot saves an unpredictable jump.
                put(to, choose(base >= 0, base + position, discard), pieces, piece, 1.0)
                if len(moved) > 0:
                    moved[unsigned(piece)] = position
