"""Tables from histograms of binned columns, with chosen bins opened into their distinct values."""

from typing import Any, NamedTuple

from treewright.arrays import Array
from treewright.kernels.binning import BLANK_CODE, Bins
from treewright.kernels.divide import Pieces
from treewright.kernels.jit import inline, kernel
from treewright.kernels.machine import unsigned
from treewright.kernels.matrix import locate, prefetch_item, read_ahead
from treewright.kernels.sort import Sorter, key_of, sort, value_of
from treewright.kernels.tables import Tables

MERGED, KEPT, OPENED = range(3)
"""What becomes of a bin in a table: part of a larger cell, a cell, or a cell for each value."""

_WINDOW = 65536
_AHEAD = 64


class Histograms(NamedTuple):
    """For each node, column and bin: the class weights, or the weight and two moments."""

    totals: Array
    centres: Array
    """The point about which each node's moments are taken."""
    classify: bool
    counted: bool
    """Whether a count of pieces follows, because weights are not all 1."""


@inline
def dropped_bits(totals: Array) -> int:
    """Return how many low bits of a code a histogram with this many bins ignores."""
    shift = 0
    while len(totals) << shift <= BLANK_CODE:
        shift += 1
    return shift


@inline
def _add_block(
    totals: Array, codes: Array, block: Pieces, centre: float, histograms: Histograms
) -> None:
    rows, y, weight = block
    shift, last = dropped_bits(totals), unsigned(totals.shape[1] - 1)
    for i in range(len(rows)):
        at, w, target = unsigned(codes[rows[i]] >> shift), weight[i], y[i]
        if histograms.classify:
            totals[at, unsigned(int(target))] += w
        else:
            gap = target - centre
            before = totals[at, 0], totals[at, 1], totals[at, 2]
            totals[at, 0] = before[0] + w
            totals[at, 1] = before[1] + w * gap
            totals[at, 2] = before[2] + w * gap * gap
        if histograms.counted:
            totals[at, last] += 1.0


@kernel
def build(
    codes: Array,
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
        for column in range(first, last):
            for at in range(totals.shape[2]):
                for s in range(totals.shape[3]):
                    totals[node, column, at, s] = 0.0
    # The rows of a node ascend, so the same fraction of every node reads about the same stretch
    # of a column, and that stretch stays in the cache.
    # Each visit to a histogram should also bring more rows than it has bins.
    visits = starts[len(totals)] // (2 * len(totals) * totals.shape[2])
    windows = min(codes.shape[1] // _WINDOW, visits) + 1
    for window in range(windows):
        for column in range(first, last):
            for node in range(len(totals)):
                size = starts[node + 1] - starts[node] if siblings[node] < 0 else 0
                start = starts[node] + size * window // windows
                end = starts[node] + size * (window + 1) // windows
                block = Pieces(
                    pieces.rows[start:end], pieces.y[start:end], pieces.weight[start:end]
                )
                _add_block(
                    totals[node, column], codes[column], block, histograms.centres[node], histograms
                )
    for node in range(len(totals)):
        for column in range(first, last if siblings[node] >= 0 else first):
            own, other = totals[node, column], totals[siblings[node], column]
            parent = earlier[parents[node], column]
            coarser = dropped_bits(own) - dropped_bits(parent)
            for at in range(len(parent)):
                for s in range(totals.shape[3]):
                    own[unsigned(at >> coarser), s] += parent[at, s]
            for at in range(len(own)):
                for s in range(totals.shape[3]):
                    own[at, s] -= other[at, s]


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
    return int(
        totals[at, totals.shape[1] - 1] if histograms.counted else weight_in(totals, at, histograms)
    )


@inline
def _new_cell(sums: Array, end: int, width: int) -> int:
    for s in range(width):
        sums[s, unsigned(end + 1)] = sums[s, unsigned(end)]
    return end + 1


@inline
def _fetch(
    layout: Array, column: int, codes: Array, own: Pieces, fates: Array, sorter: Sorter
) -> None:
    """Sort the pieces that lie in opened bins."""
    size, shift, items, rows = 0, dropped_bits(fates), sorter.items, own.rows
    for i in range(len(rows)):
        prefetch_item(codes, rows[unsigned(min(i + _AHEAD, len(rows) - 1))])
        items[unsigned(size)] = i
        size += fates[unsigned(codes[rows[i]] >> shift)] == OPENED
    wanted = sorter.spare_items[:size]
    for i in range(size):
        wanted[i] = rows[items[i]]
        prefetch_item(own.y, items[i])
        prefetch_item(own.weight, items[i])
    address, stride, stored_as = locate(layout, column)
    for i in range(size):
        sorter.keys[i] = key_of(read_ahead(address, stride, stored_as, wanted, i))
    sort(sorter, size)


@kernel
def tabulate(
    histograms: Histograms,
    fates: Array,
    bins: Bins,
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
        totals, fate = histograms.totals[node, column], fates[node, column]
        start, stop = starts[node], starts[node + 1]
        own = Pieces(pieces.rows[start:stop], pieces.y[start:stop], pieces.weight[start:stop])
        width, stored = 1 if classify else 0, totals.shape[1] - histograms.counted
        for s in range(stored):
            slots[s] = width if not classify or stats[node, s + 1] > 0 else -1
            width += slots[s] >= 0
        for s in range(width):
            sums[s, end] = 0.0
        taken, merging, finer, blank = 0, False, 8 - dropped_bits(totals), len(totals) - 1
        for at in range(len(totals)):
            size = pieces_in(totals, at, histograms)
            if size > 0 and fate[at] == OPENED:
                if taken == 0:
                    _fetch(layout, column, bins.codes[column], own, fate, sorter)
                for i in range(taken, taken + size):
                    if i == taken or sorter.keys[i] != sorter.keys[i - 1]:
                        tables.values[end] = value_of(sorter.keys[i])
                        end = _new_cell(sums, end, width)
                    y, weight = own.y[sorter.items[i]], own.weight[sorter.items[i]]
                    sums[0, end] += weight
                    if classify:
                        sums[slots[int(y)], end] += weight
                    else:
                        gap = y - histograms.centres[node]
                        sums[1, end] += weight * gap
                        sums[2, end] += weight * gap * gap
                taken, merging = taken + size, False
            elif size > 0 or at == blank:
                if not (merging and fate[at] == MERGED) or at == blank:
                    end = _new_cell(sums, end, width)
                tables.values[end - 1], merging = (
                    bins.edges[column, at >> finer],
                    fate[at] == MERGED,
                )
                for s in range(stored if size > 0 else 0):
                    if slots[s] >= 0:
                        sums[slots[s], end] += totals[at, s]
                if classify and size > 0:
                    sums[0, end] += weight_in(totals, at, histograms)
        tables.cells[t], tables.width[t] = end - tables.at[t] - 1, width
