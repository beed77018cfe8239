"""The permutation test of a split (Frank and Witten 1998).

A column's p-value is the share of shuffles of the node's targets in which its best split scores
as well as it really does. Each shuffle repeats the whole search, so a column gains nothing from
having many cuts or levels.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from treewright.arrays import Array
from treewright.learn.frontier import Frontier
from treewright.learn.presorted import Presorted

EXACT = 5000
"""Up to this many distinct arrangements of the targets, all are tried."""

_ENOUGH = 20
"""Sampling stops at this many shuffles that score as well (Besag and Clifford 1991)."""

_CELLS = 2_000_000


def _arrangements(kinds: Array) -> Array | None:
    """Return every distinct order of some rows, given which are alike, unless there are many."""
    counts = np.bincount(kinds).tolist()
    if math.lgamma(len(kinds) + 1) - sum(math.lgamma(c + 1) for c in counts) > math.log(EXACT):
        return None
    # The commonest kind takes the places that the others leave.
    *others, commonest = np.argsort(counts, kind="stable").tolist()
    orders = [np.full(len(kinds), commonest)]
    for kind in others:
        grown = []
        for order in orders:
            for places in combinations((order == commonest).nonzero()[0].tolist(), counts[kind]):
                grown.append(order.copy())
                grown[-1][list(places)] = kind
        orders = grown
    examples: Array = np.unique(kinds, return_index=True)[1][np.array(orders)]
    return examples


def _as_good(
    source: Presorted, node: int, orders: Array, observed: Array, active: Array, limits: Array
) -> Array:
    """Count, for each active column, the orders of a node's targets that score as well as it."""
    search, (copies, size) = source.search, orders.shape
    own, first = source.frontier.pieces_of(node), source.frontier.starts[node] * len(active)
    pieces = own.take(orders.ravel())._replace(rows=np.tile(own.rows, copies))
    frontier = Frontier(np.full(copies, source.ids[node]), np.arange(copies + 1) * size, pieces)
    entries = np.tile(source.entries[first : first + size * len(active)], copies)
    shuffled = Presorted(search, source.draft, frontier, entries, entries[:0])
    own_limits = limits[node : node + 1].repeat(copies, axis=0)
    gains = shuffled.survey_pairs(np.tile(active, (copies, 1)), own_limits)["gain"]
    hits: Array = (gains >= np.maximum(observed, 0) * (1 - 1e-9)).sum(axis=0)
    return hits


def _batches(total: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def _at_node(source: Presorted, node: int, observed: Array, limits: Array) -> Array:
    search, own = source.search, source.frontier.pieces_of(node)
    size, active = len(own.rows), observed >= 0
    most_at_once = max(_CELLS // (size * len(observed)), 1)
    hits, tried = np.zeros((2, len(observed)))
    orders = _arrangements(np.unique(own.y + 1j * own.weight, return_inverse=True)[1])
    # With this many shuffles, a p-value at the significance level would show `_ENOUGH` hits.
    total = (
        math.ceil(_ENOUGH / min(search.plan.significance, 0.05)) if orders is None else len(orders)
    )
    for batch in _batches(total, min(most_at_once, 2 * _ENOUGH if orders is None else total)):
        if not active.any():
            break
        count = batch.stop - batch.start
        if orders is None:
            drawn = search.random.permuted(np.tile(np.arange(size), (count, 1)), axis=1)
        else:
            drawn = orders[batch]
        hits += _as_good(source, node, drawn, observed, active, limits)
        tried += count * active
        if orders is None:
            active &= hits < _ENOUGH
    if orders is None:  # the real order is one of the shuffles
        hits, tried = hits + 1, tried + 1
    return np.where(observed >= 0, hits / np.maximum(tried, 1), 1.0)


def permutation_p_values(source: Presorted, found: Array, limits: Array) -> Array:
    """Return the p-value of each column's best split at each node."""
    return np.array(
        [_at_node(source, node, gains, limits) for node, gains in enumerate(found["gain"])]
    )
