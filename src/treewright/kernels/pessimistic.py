"""C4.5's pruning by pessimistic error estimates, with subtree raising (Quinlan 1993)."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.divide import Pieces, Tally, count, note_children, put, send, share_out
from treewright.kernels.jit import helper, inline, kernel
from treewright.model.nodes import WEIGHT

VISIT = np.dtype(
    [
        ("start", "i8"),  # the node's pieces
        ("end", "i8"),
        ("spread", "i8"),  # how many of them, at the start, go down every branch
        ("top", "i8"),  # where free room begins
        ("next", "i8"),  # the branch to visit next
        ("caller", "i8"),
        ("share", "f8"),
        ("errors", "f8"),  # the estimate for the pruned subtree
    ]
)

_MARGIN = 0.1
"""The simpler tree wins unless it is estimated to make this many more errors."""

_EQUAL = 1e-6


class Walk(NamedTuple):
    """A tree and its rows, with room to send the rows down it."""

    records: Array
    keys: Array
    targets: Array
    layout: Array
    pieces: Pieces
    branch: Array
    visits: Array
    tally: Tally


class Estimate(NamedTuple):
    """A confidence level and the normal deviate that goes with it."""

    confidence: float
    z: float


@helper
def _estimated_errors(stats: Array, estimate: Estimate) -> float:
    """Return the upper confidence bound on the errors of a leaf with these statistics."""
    n, largest, z = stats[WEIGHT], 0.0, estimate.z
    if n < _EQUAL:
        return 0.0
    for s in range(1, len(stats)):
        largest = max(largest, stats[s])
    errors = max(n - largest, 0.0)
    whole = max(errors, 1.0)
    extra = max(n - whole, 0.0)
    if whole + 0.5 < n:
        f = (whole + 0.5) / n
        bound = f + z * z / (2 * n) + z * math.sqrt(f / n - f * f / n + z * z / (4 * n * n))
        extra = n * bound / (1 + z * z / n) - whole
    if errors < 1:
        at_none = n * (1 - estimate.confidence ** (1 / n))
        extra = at_none + errors * (extra - at_none)
    return float(errors + extra)


@helper
def _enter(walk: Walk, index: int) -> bool:
    """Tally a node's pieces and group them by branch. Return False if there is no room."""
    node, visit, pieces, sizes = (
        walk.records[index],
        walk.visits[index],
        walk.pieces,
        walk.tally.sizes,
    )
    start, end, top = visit["start"], visit["end"], visit["top"]
    if top + end - start > len(pieces.rows):
        return False
    branch = walk.branch[: end - start]
    send(node, walk.keys, walk.targets, walk.layout, pieces.rows[start:end], branch)
    count(pieces, start, branch, node["branches"], walk.tally)
    share_out(node["branches"], walk.tally)
    visit["spread"], visit["next"] = sizes[0], 0
    position = start + sizes[0]
    sizes[0] = start
    for b in range(1, node["branches"] + 1):
        child = walk.visits[node["first"] + b - 1]
        child["start"], child["end"] = position, position + sizes[b]
        child["share"], child["caller"], child["next"] = walk.tally.shares[b], index, -1
        sizes[b], position = position, position + sizes[b]
    for i in range(end - start):
        put(pieces, top + i, pieces, start + i, 1.0)
    for i in range(end - start):
        put(pieces, sizes[branch[i] + 1], pieces, top + i, 1.0)
        sizes[branch[i] + 1] += 1
    return True


@inline
def _step_down(walk: Walk, index: int) -> Any:
    """Hand the next child its pieces and return it, or -1 if there is no room."""
    visit, pieces = walk.visits[index], walk.pieces
    child = walk.records[index]["first"] + visit["next"]
    own, top = walk.visits[child], visit["top"]
    visit["next"] += 1
    if visit["spread"] > 0 and own["share"] > 0:
        size = own["end"] - own["start"]
        if top + size + visit["spread"] > len(pieces.rows):
            return -1
        for i in range(size + visit["spread"]):
            source = own["start"] + i if i < size else visit["start"] + i - size
            put(pieces, top + i, pieces, source, 1.0 if i < size else own["share"])
        own["start"], own["end"] = top, top + size + visit["spread"]
        top = own["end"]
    own["top"] = top
    return child


@inline
def _errors_if_raised(
    walk: Walk, index: int, largest: int, stats: Array, additive: bool, estimate: Estimate
) -> float:
    """Return the estimate for a node's largest branch if it got all the node's rows; -1: no room.

    Where no row is ever spread, the branch's own rows stay put and only the others need sending.
    """
    visit, own, tally = walk.visits[index], walk.visits[largest], walk.tally
    end = visit["top"]
    if end + visit["end"] - visit["start"] > len(walk.pieces.rows):
        return -1.0
    skip_start, skip_end = (own["start"], own["end"]) if additive else (visit["end"], visit["end"])
    for first, last in ((visit["start"], skip_start), (skip_end, visit["end"])):
        for piece in range(first, last):
            put(walk.pieces, end, walk.pieces, piece, 1.0)
            end += 1
    own["start"], own["end"], own["top"], own["next"] = visit["top"], end, end, -1
    errors, here = own["errors"] if additive else 0.0, largest
    while here != index:
        node, at = walk.records[here], walk.visits[here]
        if at["next"] < 0 and node["branches"] > 0 and at["end"] > at["start"]:
            if not _enter(walk, here):
                return -1.0
            for b in range(node["branches"]):
                child, arrived = node["first"] + b, tally.stats[b + 1]
                if walk.records[child]["branches"] == 0 and arrived[WEIGHT] > 0:
                    if additive:
                        errors -= walk.visits[child]["errors"]
                        for s in range(len(arrived)):
                            arrived[s] += stats[child, s]
                    errors += _estimated_errors(arrived, estimate)
        if 0 <= at["next"] < node["branches"]:
            here = _step_down(walk, here)
            if here < 0:
                return -1.0
        else:
            here = at["caller"]
    return float(errors)


@inline
def _raise(node: Any, child: Any) -> None:
    node["first"], node["branches"], node["column"] = (
        child["first"],
        child["branches"],
        child["column"],
    )
    node["by_level"], node["keys_at"] = child["by_level"], child["keys_at"]
    node["n_terms"], node["polygon"] = child["n_terms"], child["polygon"]
    node["maker"] = child["maker"]
    node["n_keys"], node["rest"], node["blank"] = child["n_keys"], child["rest"], child["blank"]


@kernel
def prune(walk: Walk, stats: Array, n_pieces: int, additive: bool, estimate: Estimate) -> bool:
    """Prune a tree in place, from the leaves up. Return False if the pieces need more room."""
    records, visits = walk.records, walk.visits
    root = visits[0]
    root["start"], root["end"], root["top"], root["next"], root["caller"] = (
        0,
        n_pieces,
        n_pieces,
        -1,
        -1,
    )
    here = 0
    while here >= 0:
        node, visit = records[here], visits[here]
        if visit["next"] < 0 and node["branches"] > 0:
            if not _enter(walk, here):
                return False
            note_children(node, walk.tally, records, stats)
        if 0 <= visit["next"] < node["branches"]:
            here = _step_down(walk, here)
            if here < 0:
                return False
            continue
        as_leaf = _estimated_errors(stats[here], estimate)
        visit["errors"] = as_leaf
        if node["branches"] > 0:
            as_is, largest = 0.0, node["first"] + 0
            for child in range(node["first"], node["first"] + node["branches"]):
                as_is += visits[child]["errors"]
                if stats[child, WEIGHT] > stats[largest, WEIGHT] - _EQUAL:
                    largest = child
            raised, free = as_leaf, node["fixed"] == 0
            if free and records[largest]["branches"] > 0:
                raised = _errors_if_raised(walk, here, largest, stats, additive, estimate)
            if raised < 0:
                return False
            if free and as_leaf < min(as_is, raised) + _MARGIN + _EQUAL:
                node["branches"] = 0
            elif free and raised < as_is + _MARGIN + _EQUAL:
                _raise(node, records[largest])
                visit["next"] = -1
                continue
            else:
                visit["errors"] = as_is
        here = visit["caller"]
    return True
