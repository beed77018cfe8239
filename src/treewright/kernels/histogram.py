"""Tables from histograms of binned columns, with chosen bins opened into their distinct values."""

from typing import Any, NamedTuple

from treewright.arrays import Array
from treewright.kernels.divide import Pieces
from treewright.kernels.jit import inline, kernel
from treewright.kernels.machine import choose, unsigned
from treewright.kernels.matrix import ADDRESS, STORED_AS, STRIDE, load, value_at
from treewright.kernels.sort import Sorter, key_of, sort, value_of
from treewright.kernels.tables import Tables

BINS = 256
BLANK_BIN = BINS - 1

MERGED, KEPT, OPENED = range(3)
"""What becomes of a bin in a table: part of a larger cell, a cell, or a cell for each value."""

_BLOCK = 2048


class Histograms(NamedTuple):
    """For each node, column and bin: the class weights, or the weight and two moments."""

    totals: Array
    centres: Array
    """The point about which each node's moments are taken."""
    classify: bool
    counted: bool
    """Whether a count of pieces follows, because weights are not all 1."""


@kernel
def assign_bins(layout: Array, edges: Array, first: int, last: int, bins: Array, block: Array) -> None:
    """Bin a range of rows. A value's bin is the number of its column's edges below it."""
    for start in range(first, last, len(block)):
        values = block[: min(len(block), last - start)]
        for column in range(len(layout)):
            stride, stored_as = layout[column, STRIDE], layout[column, STORED_AS]
            address, own, out = layout[column, ADDRESS] + start * stride, edges[column], bins[column, start:]
            for i in range(len(values)):
                values[i] = load(address + i * stride, stored_as)
            for i in range(len(values)):
                value, at = values[i], 0
                for power in range(7, -1, -1):
                    at += choose(own[unsigned(at + (1 << power) - 1)] < value, 1 << power, 0)
                out[i] = choose(value != value, BLANK_BIN, at)


@inline
def _add_block(
    totals: Array, bins: Array, rows: Array, y: Array, weight: Array, centre: float, histograms: Histograms
) -> None:
    if histograms.classify:
        for i in range(len(rows)):
            totals[bins[rows[i]], unsigned(int(y[i]))] += weight[i]
    else:
        for i in range(len(rows)):
            at, gap = bins[rows[i]], y[i] - centre
            totals[at, 0] += weight[i]
            totals[at, 1] += weight[i] * gap
            totals[at, 2] += weight[i] * gap * gap
    if histograms.counted:
        for i in range(len(rows)):
            totals[bins[rows[i]], unsigned(totals.shape[1] - 1)] += 1.0


@kernel
def build(
    bins: Array,
    pieces: Pieces,
    starts: Array,
    siblings: Array,
    parents: Array,
    earlier: Array,
    first: int,
    last: int,
    histograms: Histograms,
) -> None:
    """Fill a range of columns. A node with a sibling is its parent's histogram less that one's."""
    totals = histograms.totals
    for node in range(len(totals)):
        if siblings[node] >= 0:
            continue
        for column in range(first, last):
            for at in range(BINS):
                for s in range(totals.shape[3]):
                    totals[node, column, at, s] = 0.0
        for start in range(starts[node], starts[node + 1], _BLOCK):
            end = min(start + _BLOCK, starts[node + 1])
            rows, y, weight = pieces.rows[start:end], pieces.y[start:end], pieces.weight[start:end]
            for column in range(first, last):
                centre = histograms.centres[node]
                _add_block(totals[node, column], bins[column], rows, y, weight, centre, histograms)
    for node in range(len(totals)):
        for column in range(first, last if siblings[node] >= 0 else first):
            own, other = totals[node, column], totals[siblings[node], column]
            parent = earlier[parents[node], column]
            for at in range(BINS):
                for s in range(totals.shape[3]):
                    own[at, s] = parent[at, s] - other[at, s]


@inline
def weight_in(totals: Array, at: int, histograms: Histograms) -> Any:
    """Return a bin's weight."""
    weight = totals[at, 0]
    for s in range(1, totals.shape[1] - histograms.counted if histograms.classify else 1):
        weight += totals[at, s]
    return weight


@inline
def pieces_in(totals: Array, at: int, histograms: Histograms) -> int:
    """Return the number of pieces in a bin."""
    return int(totals[at, totals.shape[1] - 1] if histograms.counted else weight_in(totals, at, histograms))


@inline
def _new_cell(sums: Array, end: int, width: int) -> int:
    for s in range(width):
        sums[s, unsigned(end + 1)] = sums[s, unsigned(end)]
    return end + 1


@inline
def _fetch(
    layout: Array, column: int, bins: Array, rows: Array, fates: Array, sorter: Sorter
) -> None:
    """Sort the pieces that lie in opened bins."""
    size = 0
    for i in range(len(rows)):
        sorter.items[unsigned(size)] = i
        size += fates[bins[rows[i]]] == OPENED
    for i in range(size):
        sorter.keys[i] = key_of(value_at(layout, column, rows[sorter.items[i]]))
    sort(sorter, size)


@kernel
def tabulate(
    histograms: Histograms,
    fates: Array,
    edges: Array,
    bins: Array,
    layout: Array,
    pieces: Pieces,
    starts: Array,
    stats: Array,
    tables: Tables,
    sorter: Sorter,
    slots: Array,
) -> None:
    """Fill tables as the bins' fates say. Classes absent from a node are left out."""
    sums, classify = tables.sums, histograms.classify
    for t in range(len(tables.node)):
        node, column, end = tables.node[t], tables.column[t], tables.at[t]
        totals, fate, start = histograms.totals[node, column], fates[node, column], starts[node]
        width, stored = 1 if classify else 0, totals.shape[1] - histograms.counted
        for s in range(stored):
            slots[s] = width if not classify or stats[node, s + 1] > 0 else -1
            width += slots[s] >= 0
        for s in range(width):
            sums[s, end] = 0.0
        taken, merging = 0, False
        for at in range(BINS):
            size = pieces_in(totals, at, histograms)
            if size > 0 and fate[at] == OPENED:
                if taken == 0:
                    _fetch(layout, column, bins[column], pieces.rows[start : starts[node + 1]], fate, sorter)
                for i in range(taken, taken + size):
                    if i == taken or sorter.keys[i] != sorter.keys[i - 1]:
                        tables.values[end] = value_of(sorter.keys[i])
                        end = _new_cell(sums, end, width)
                    y, weight = pieces.y[start + sorter.items[i]], pieces.weight[start + sorter.items[i]]
                    sums[0, end] += weight
                    if classify:
                        sums[slots[int(y)], end] += weight
                    else:
                        gap = y - histograms.centres[node]
                        sums[1, end] += weight * gap
                        sums[2, end] += weight * gap * gap
                taken, merging = taken + size, False
            elif size > 0 or at == BLANK_BIN:
                if not (merging and fate[at] == MERGED) or at == BLANK_BIN:
                    end = _new_cell(sums, end, width)
                tables.values[end - 1], merging = edges[column, at], fate[at] == MERGED
                for s in range(stored if size > 0 else 0):
                    if slots[s] >= 0:
                        sums[slots[s], end] += totals[at, s]
                if classify and size > 0:
                    sums[0, end] += weight_in(totals, at, histograms)
        tables.cells[t], tables.width[t] = end - tables.at[t] - 1, width
