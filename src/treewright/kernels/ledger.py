"""Class counts that are kept for each node and column, and follow rows as they come and go.

A cell is one value, or a lump of values that are far from the node's best cut.
"""

import math
from typing import NamedTuple

from treewright.arrays import Array
from treewright.kernels.bounds import bound_cells
from treewright.kernels.divide import Pieces
from treewright.kernels.jit import inline, kernel
from treewright.kernels.matrix import value_at
from treewright.kernels.route import branch_of
from treewright.kernels.score import between, branch_gain
from treewright.kernels.tables import Rules, Tables, table_at

LOW, HIGH, COUNTS = range(3)
"""A cell's least and greatest value, and then its weight in each class."""

SPARE = 4
_COARSENESS = 1.0
"""A lump weighs at most this much for each unit of gain by which it falls short of the best."""


class Ledger(NamedTuple):
    """For each node and column: where its cells start, and how many come before the blanks'."""

    cells: Array
    start: Array
    size: Array
    """-1 where the cells have to be counted from the rows."""
    room: Array
    """How many cells there is room for, so that a new value near the best cut can have its own."""
    floor: Array
    """No split leaves less impurity than this. Adding rows keeps that true."""


@inline
def _cell_for(ledger: Ledger, node: int, column: int, value: float, is_level: bool) -> int:
    """Return the cell that takes a value, making one if need be; -1 if that cannot be done."""
    cells, at, count = ledger.cells, ledger.start[node, column], ledger.size[node, column]
    end = at + count
    if value != value:
        return int(end)
    while count > 1:
        half = count >> 1
        at += half * (cells[at + half - 1, HIGH] < value)
        count -= half
    lump = at < end and cells[at, LOW] < cells[at, HIGH]
    if not lump and (at == end or cells[at, HIGH] != value):
        if ledger.size[node, column] + 1 < ledger.room[node, column]:
            at += at < end and cells[at, HIGH] < value
            for cell in range(end, at - 1, -1):
                for part in range(cells.shape[1]):
                    cells[cell + 1, part] = cells[cell, part]
            for part in range(cells.shape[1]):
                cells[at, part] = value if part < COUNTS else 0.0
            ledger.size[node, column] += 1
        elif is_level or at == end:
            return -1
    cells[at, LOW], cells[at, HIGH] = min(cells[at, LOW], value), max(cells[at, HIGH], value)
    return int(at)


@kernel
def deposit(
    records: Array,
    keys: Array,
    targets: Array,
    layout: Array,
    guides: Array,
    pieces: Pieces,
    origins: Array,
    ledger: Ledger,
    stats: Array,
    touched: Array,
    leaves: Array,
) -> None:
    """Count rows in at every node below their origins; -1 is above the root. Weights may be < 0."""
    for i in range(len(pieces.rows)):
        row, label, weight, node = pieces.rows[i], int(pieces.y[i]), pieces.weight[i], origins[i]
        while node < 0 or records[node]["branches"] > 0:
            if node < 0:
                node = 0
            else:
                value = value_at(layout, records[node]["column"], row)
                node = records[node]["first"] + branch_of(records[node], keys, targets, value)
            stats[node, 0], stats[node, 1 + label] = (
                stats[node, 0] + weight,
                stats[node, 1 + label] + weight,
            )
            touched[node] = True
            for column in range(len(layout)):
                if weight < 0:
                    ledger.floor[node, column] = -math.inf
                if ledger.size[node, column] >= 0:
                    value, is_level = (
                        value_at(layout, column, row) + 0.0,
                        guides[column]["levels"] > 0,
                    )
                    at = _cell_for(ledger, node, column, value, is_level)
                    if at >= 0:
                        ledger.cells[at, COUNTS + label] += weight
                    else:
                        ledger.size[node, column] = -1
        leaves[i] = node


@kernel
def tabulate(ledger: Ledger, ids: Array, stats: Array, tables: Tables, lumped: Array) -> None:
    """Fill tables as the rows would, without empty cells and absent classes, and mark the lumps."""
    sums, cells = tables.sums, ledger.cells
    for t in range(len(tables.node)):
        node, column, at = ids[tables.node[t]], tables.column[t], tables.at[t]
        first, width = ledger.start[node, column], 1
        last = first + ledger.size[node, column]
        for s in range(len(sums)):
            sums[s, at] = 0.0
        for cell in range(first, last + 1):
            weight, width = 0.0, 1
            for label in range(stats.shape[1] - 1):
                if stats[node, 1 + label] > 0:
                    sums[width, at + 1] = sums[width, at] + cells[cell, COUNTS + label]
                    weight, width = weight + cells[cell, COUNTS + label], width + 1
            sums[0, at + 1], tables.values[at] = sums[0, at] + weight, cells[cell, LOW]
            lumped[at] = cells[cell, LOW] < cells[cell, HIGH]
            at += (weight > 0) & (cell < last)
        tables.cells[t], tables.width[t] = at - tables.at[t], width


@kernel
def ceilings(
    tables: Tables,
    rules: Rules,
    guides: Array,
    lumped: Array,
    bounds: Array,
    room: Array,
    tops: Array,
) -> None:
    """Bound the gain of any split of each table, and that of any cut in or beside a lump."""
    for t in range(len(tables.node)):
        table, overall, hidden = table_at(tables, t), 0.0, -math.inf
        if guides[tables.column[t]]["levels"] > 0 or table.cells == 0:
            for cell in range(table.cells + 1):  # no grouping beats a branch for each value
                overall += branch_gain(rules.criterion, table, cell, cell + 1, 0.0, table.cells + 1)
        else:
            highest = bounds[table.at : table.at + table.cells]
            bound_cells(table, rules, room[: table.cells], highest)
            for cell in range(table.cells):
                overall = max(overall, highest[cell])
                hidden = max(hidden, highest[cell]) if lumped[table.at + cell] else hidden
        tops[t, 0], tops[t, 1] = overall, hidden


@kernel
def condense(
    tables: Tables, ids: Array, guides: Array, bounds: Array, bars: Array, ledger: Ledger, at: int
) -> int:
    """Keep tables of every value as cells, from `at` on. Return where they end."""
    cells = ledger.cells
    for t in range(len(tables.node)):
        table, node, column = table_at(tables, t), ids[tables.node[t]], tables.column[t]
        ledger.start[node, column], start = at, 0
        while start <= table.cells:
            end, highest = start + 1, bounds[table.at + start]
            while end < table.cells and guides[column]["levels"] == 0:
                highest = max(highest, bounds[table.at + end])
                if between(table, 0, start, end + 1) > _COARSENESS * (
                    bars[tables.node[t]] - highest
                ):
                    break
                end += 1
            cells[at, LOW] = tables.values[table.at + start]
            cells[at, HIGH] = tables.values[table.at + end - 1]
            for label in range(table.width - 1):
                cells[at, COUNTS + label] = between(table, 1 + label, start, end)
            start, at = end, at + 1
        count = at - ledger.start[node, column]
        ledger.size[node, column], ledger.room[node, column] = count - 1, count + count // 4 + SPARE
        at += count // 4 + SPARE
    return at
