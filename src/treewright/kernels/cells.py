"""Tables from cells that were totalled elsewhere. A cell is a run of codes, or one value."""

from typing import NamedTuple

from treewright.arrays import Array
from treewright.kernels.binning import BLANK_CODE
from treewright.kernels.bounds import bound_cells
from treewright.kernels.jit import kernel
from treewright.kernels.machine import unsigned
from treewright.kernels.scan import tie_margin
from treewright.kernels.tables import Rules, Tables, table_at


class Cells(NamedTuple):
    """The cells of some pairs of a node and a column, in order. Any blanks come last."""

    node: Array
    column: Array
    starts: Array
    codes: Array
    """Each cell's first code."""
    values: Array
    """NaN where a cell may hold several values."""
    sums: Array
    """Each cell's class weights, or its weight and two moments."""


@kernel
def lay_out(cells: Cells, chosen: Array, stats: Array, classify: bool, tables: Tables) -> None:
    """Fill the tables of some of the pairs. Classes absent from a node are left out."""
    sums = tables.sums
    for t in range(len(chosen)):
        start, end, at = cells.starts[chosen[t]], cells.starts[chosen[t] + 1], tables.at[t]
        known, width = end - start - (cells.codes[end - 1] == BLANK_CODE), int(classify)
        for i in range(known + 2):
            sums[0, at + i] = 0.0
        for s in range(cells.sums.shape[1]):
            if classify and stats[tables.node[t], s + 1] <= 0:
                continue
            total, sums[width, at] = 0.0, 0.0
            for i in range(known + 1):
                total += cells.sums[start + i, s] if start + i < end else 0.0
                sums[width, at + i + 1] = total
                if classify:
                    sums[0, at + i + 1] += total
            width += 1
        for i in range(known):
            tables.values[at + i] = cells.values[start + i]
        tables.cells[t], tables.width[t] = known, width


@kernel
def mark_open(
    tables: Tables, rules: Rules, bars: Array, starts: Array, is_open: Array, room: Array
) -> None:
    """Mark the cells in or beside which a cut could reach its table's bar."""
    for t in range(len(tables.node)):
        table = table_at(tables, t)
        bounds, highest = room[0, : table.cells], room[1, : table.cells]
        bound_cells(table, rules, bounds, highest)
        bar = bars[t] - 4 * tie_margin(table, rules)
        for i in range(table.cells):
            is_open[starts[t] + i] = highest[i] >= bar


@kernel
def find_open(
    codes: Array,
    rows: Array,
    runs: Array,
    columns: Array,
    starts: Array,
    firsts: Array,
    shift: int,
    slots: Array,
    found: Array,
) -> int:
    """List the pieces that lie in open cells, each with its cell, and return their number.

    Pair `i` has the pieces of `runs[i]`, and the cells whose `firsts` start at `starts[i]`.
    """
    count = 0
    for pair in range(len(columns)):
        own = codes[columns[pair]]
        for cell in range(starts[pair], starts[pair + 1]):
            slots[firsts[cell] >> shift] = cell
        for piece in range(runs[pair, 0], runs[pair, 1]):
            slot = slots[unsigned(own[rows[unsigned(piece)]] >> shift)]
            found[unsigned(count), 0], found[unsigned(count), 1] = piece, slot
            count += slot >= 0
        for cell in range(starts[pair], starts[pair + 1]):
            slots[firsts[cell] >> shift] = -1
    return count
