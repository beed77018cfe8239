"""Histograms of one-byte codes, for boosting.

A row brings a pair of whole numbers: its weight, and its weight times its target. Sums of those are
exact, so neither subtraction nor the number of shards can change a tree.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import add_pair, bits_of, choose, float_of, prefetch, unsigned
from treewright.kernels.matrix import prefetch_item
from treewright.kernels.route import branch_of
from treewright.kernels.tables import Tables
from treewright.model.nodes import MEAN, WEIGHT

BINS = 256
BLANK, RARE = BINS - 1, BINS - 2
PER_WORD = 4
_AHEAD = 24
_ROUNDER = 1.5 * 2.0**52
"""Adding this leaves a number's nearest whole number in the low bits."""


class Coded(NamedTuple):
    """Every training cell's bin, stored both ways, and what the bins stand for."""

    by_column: Array
    by_row: Array
    """Each row's bins, four to a word."""
    values: Array
    """A value that goes wherever all of its bin's values go."""
    used: Array
    """How many of each column's bins the search may see. Rare levels lie beyond those."""
    least: Array
    """The weight that a bin of each column needs in a node, to be seen there."""
    pairs: Array
    """Each row's two numbers, in one word."""


class Shard(NamedTuple):
    """Some rows, ordered so that each node's lie together, from `runs[node, 0]` to `[node, 1]`."""

    rows: Array
    spare: Array
    runs: Array
    words: Array
    pairs: Array


@inline
def _pack(curvature: float, slope: float, factor: float, pairs: Array, i: int) -> None:
    pairs[2 * i], pairs[2 * i + 1] = np.int32(curvature * factor) | 1, np.int32(slope * factor)


@kernel
def pack(curvatures: Array, slopes: Array, weights: Array, scale: float, pairs: Array) -> None:
    """Weigh rows' two numbers, and round them to whole ones. No curvature becomes zero."""
    for i in range(len(weights)):
        _pack(curvatures[i], slopes[i], weights[i] * scale, pairs, i)


@inline
def _exp(value: float) -> Any:
    """Return e to a power, to eight digits. Unlike the C library's, it can be vectorised."""
    twos = choose(value < -60.0, -60.0, choose(value > 60.0, 60.0, value)) * (1 / math.log(2))
    rounded = twos + _ROUNDER
    x = (twos - (rounded - _ROUNDER)) * math.log(2)
    high = 1 / 24 + x * (1 / 120) + x * x * (1 / 720 + x * (1 / 5040))
    series = 1 + x + x * x * (1 / 2 + x * (1 / 6) + x * x * high)
    return float_of(bits_of(series) + (bits_of(rounded) << 52))


@kernel
def pack_logistic(scores: Array, y: Array, weights: Array, scale: float, pairs: Array) -> None:
    """Do the same for the log loss of two classes, given the log-odds of the second."""
    for i in range(len(weights)):
        chance = 1 / (1 + _exp(-scores[i]))
        _pack(chance * (1 - chance), y[i] - chance, weights[i] * scale, pairs, i)


@helper
def _add_rows(coded: Coded, shard: Shard, rows: Array, totals: Array) -> None:
    """Make a histogram. Rows are fetched a block at a time, so four columns fit the cache."""
    for i in range(len(totals)):
        totals[i] = 0
    words, pairs, width = shard.words, shard.pairs, coded.by_row.shape[1]
    source: Any = np.int64(coded.by_row.ctypes.data)
    address: Any = np.int64(totals.ctypes.data)
    for start in range(0, len(rows), len(pairs)):
        count = min(len(pairs), len(rows) - start)
        for i in range(count):
            coming = rows[unsigned(min(start + i + _AHEAD, len(rows) - 1))] + 0
            prefetch(source + coming * width * PER_WORD)
            prefetch(source + (coming + 1) * width * PER_WORD - 1)
            prefetch_item(coded.pairs, coming)
            row = rows[unsigned(start + i)]
            pairs[i] = coded.pairs[row]
            for w in range(width):
                words[w, i] = coded.by_row[row, w]
        for w in range(width):
            own = words[w]
            for i in range(count):
                word, pair = int(np.int64(own[i])), pairs[i]
                for k in range(PER_WORD):
                    add_pair(
                        address + 16 * (BINS * (PER_WORD * w + k) + (word >> 8 * k & 255)), pair
                    )


@inline
def _partition(codes: Array, sides: Array, rows: Array, spare: Array) -> int:
    """Put the rows of the first branch first, in their order, and return how many they are."""
    left, right = 0, 0
    for i in range(len(rows)):
        row = rows[i]
        side = sides[codes[row]] + 0
        rows[unsigned(left)], spare[unsigned(right)] = row, row
        left, right = left + 1 - side, right + side
    back = rows[left:]
    for i in range(right):
        back[i] = spare[i]
    return left


@kernel
def count_root(coded: Coded, shard: Shard, totals: Array) -> None:
    """Make the histogram of all of a shard's rows."""
    _add_rows(coded, shard, shard.rows, totals)


@kernel
def advance(
    coded: Coded,
    shard: Shard,
    records: Array,
    ids: Array,
    sides: Array,
    slots: Array,
    earlier: Array,
    totals: Array,
) -> None:
    """Divide some nodes' rows. Where a node has one of `slots`, make its children's histograms."""
    for i in range(len(ids)):
        node, start, end = records[ids[i]], shard.runs[ids[i], 0], shard.runs[ids[i], 1]
        own, first = shard.rows[start:end], node["first"]
        left = _partition(coded.by_column[node["column"]], sides[i], own, shard.spare)
        shard.runs[first, 0], shard.runs[first, 1] = start, start + left
        shard.runs[first + 1, 0], shard.runs[first + 1, 1] = start + left, end
        if slots[i] >= 0:
            b = int(2 * left > len(own))
            small, large, parent = totals[2 * i + b], totals[2 * i + 1 - b], earlier[slots[i]]
            _add_rows(coded, shard, own[left:] if b else own[:left], small)
            for at in range(len(large)):
                large[at] = parent[at] - small[at]


@inline
def _in_bin(totals: Array, slot: int, column: int, code: int) -> tuple[int, int]:
    weight, amount, at = 0, 0, unsigned(2 * (column * BINS + code))
    for shard in range(len(totals)):
        weight += totals[shard, unsigned(slot), at]
        amount += totals[shard, unsigned(slot), unsigned(2 * (column * BINS + code) + 1)]
    return weight, amount


@kernel
def tabulate(
    coded: Coded, totals: Array, slots: Array, units: Array, tables: Tables, room: Array
) -> None:
    """Fill tables with a cell for each bin that has rows. Squares are not known, and stay 0."""
    summed, seen = room[: 2 * BINS], room[2 * BINS :]
    for t in range(len(tables.node)):
        slot, column, at = slots[tables.node[t]], tables.column[t], tables.at[t]
        first, own = 2 * BINS * column, totals[0, slot, 2 * BINS * column :]
        for shard in range(1, len(totals)):
            other = totals[shard, slot, first:]
            for i in range(2 * BINS):
                summed[i] = own[i] + other[i]
            own = summed
        count, least = 0, int(coded.least[column] / units[0])
        for code in range(coded.used[column]):
            seen[unsigned(count)] = code
            count += own[unsigned(2 * code)] > least
        seen[count], weight, amount = BLANK, 0, 0
        weights, amounts, squares = tables.sums[0, at:], tables.sums[1, at:], tables.sums[2, at:]
        values, listed = tables.values[at:], coded.values[column]
        weights[0], amounts[0], squares[0] = 0.0, 0.0, 0.0
        for i in range(count + 1):
            code, cell = seen[i], unsigned(i + 1)
            weight, amount = weight + own[unsigned(2 * code)], amount + own[unsigned(2 * code + 1)]
            weights[cell], amounts[cell], squares[cell] = weight * units[0], amount * units[1], 0.0
            values[i] = listed[unsigned(code)]
        tables.cells[t], tables.width[t] = count, 3


@kernel
def divide(
    coded: Coded,
    totals: Array,
    slots: Array,
    units: Array,
    records: Array,
    keys: Array,
    targets: Array,
    ids: Array,
    sides: Array,
    stats: Array,
) -> None:
    """Route the bins of some nodes that were split, and total them into the children."""
    for i in range(len(ids)):
        node = records[ids[i]]
        weight, amount, right_weight, right_amount = 0, 0, 0, 0
        for code in range(BINS):
            side = branch_of(node, keys, targets, coded.values[node["column"], code])
            more = _in_bin(totals, slots[i], node["column"] + 0, code)
            sides[i, code], weight, amount = side, weight + more[0], amount + more[1]
            right_weight, right_amount = (
                right_weight + side * more[0],
                right_amount + side * more[1],
            )
        for b in range(2):
            own = (right_weight if b else weight - right_weight) * units[0]
            stats[node["first"] + b, WEIGHT] = own
            stats[node["first"] + b, MEAN] = (
                (right_amount if b else amount - right_amount) * units[1] / own
            )


@kernel
def add_steps(shard: Shard, leaves: Array, steps: Array, scores: Array) -> None:
    """Add each leaf's step to the scores of its rows."""
    for i in range(len(leaves)):
        for row in shard.rows[shard.runs[leaves[i], 0] : shard.runs[leaves[i], 1]]:
            scores[row] += steps[i]
