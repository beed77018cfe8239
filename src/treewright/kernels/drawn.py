"""Tables of a few columns at each node, sorted when they are asked for.

Entries are those of `presorted`, but ranks are the whole table's, so they sort by their digits.
"""

from typing import NamedTuple

from treewright.arrays import Array
from treewright.kernels.divide import Pieces
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import unsigned
from treewright.kernels.matrix import value_at
from treewright.kernels.presorted import BLANK_RANK, POSITION, fill_table, note_present
from treewright.kernels.tables import Tables
from treewright.model.nodes import MEAN

MOST_DIGITS = 1 << 11
_FEW = 24


class Ranks(NamedTuple):
    """Each cell's place among its column's distinct values, which start at `first[column]`."""

    ranks: Array
    bits: Array
    """How many low bits tell a column's ranks apart."""
    values: Array
    first: Array


@kernel
def note_ranks(entries: Array, layout: Array, ranks: Array, values: Array, counts: Array) -> int:
    """Give the cells of sorted columns their ranks, and list and count the distinct values."""
    total, rows = 0, ranks.shape[1]
    for column in range(len(layout)):
        first, previous = total, -1
        for i in range(column * rows, (column + 1) * rows):
            rank, row = entries[i] >> 32, entries[i] & POSITION
            ranks[column, unsigned(row)] = rank
            if rank != previous:
                values[total] = value_at(layout, column, row) + 0.0
                total, previous = total + 1, rank
        counts[column] = total - first
    return total


@inline
def _by_counting(run: Array, to: Array) -> None:
    """Sort a few distinct entries without a jump that depends on them."""
    for i in range(len(run)):
        below, entry = 0, run[i]
        for j in range(len(run)):
            below += run[j] < entry
        to[unsigned(below)] = entry


@helper
def _by_digit(run: Array, to: Array, shift: int, counts: Array) -> None:
    mask = len(counts) - 1
    for digit in range(len(counts)):
        counts[digit] = 0
    for i in range(len(run)):
        counts[unsigned(run[i] >> shift & mask)] += 1
    place = 0
    for digit in range(len(counts)):
        counts[digit], place = place, place + counts[digit]
    for i in range(len(run)):
        digit = unsigned(run[i] >> shift & mask)
        to[unsigned(counts[digit] + 0)] = run[i]
        counts[digit] += 1


@kernel
def tabulate(
    ranks: Ranks,
    pieces: Pieces,
    starts: Array,
    stats: Array,
    classify: bool,
    tables: Tables,
    present: Array,
    room: Array,
    counts: Array,
) -> None:
    """Fill tables with a cell for each distinct value."""
    for t in range(len(tables.node)):
        node, column = tables.node[t], tables.column[t]
        start, size = starts[node], starts[node + 1] - starts[node]
        run, other, blanks = room[0, :size], room[1, :size], room[2]
        own, rows, bits = ranks.ranks[column], pieces.rows[start:], ranks.bits[column]
        known = 0
        for i in range(size):  # blanks go last, and need no sorting
            rank = own[rows[i]] + 0
            run[unsigned(known)] = blanks[unsigned(i - known)] = rank << 32 | i
            known += rank != BLANK_RANK
        if known <= _FEW:
            _by_counting(run[:known], other)
            run = other
        else:
            widest = 11 if known >= 2048 else 8 if known >= 96 else 6
            passes = (bits + widest - 1) // widest
            width = (bits + passes - 1) // passes
            for done in range(passes):
                _by_digit(run[:known], other, 32 + done * width, counts[: 1 << width])
                run, other = other, run
        for i in range(size - known):
            run[unsigned(known + i)] = blanks[i]
        classes = note_present(stats, node, present) if classify else 0
        y, weight = pieces.y[start:], pieces.weight[start:]
        fill_table(run, y, weight, stats[node, MEAN], classes, present, tables, t)
        values, cell, previous = ranks.values[ranks.first[column] :], tables.at[t] - 1, -1
        for i in range(known if len(tables.values) > 0 else 0):
            rank = run[i] >> 32
            cell, previous = cell + (rank != previous), rank
            tables.values[unsigned(cell)] = values[unsigned(rank)]
