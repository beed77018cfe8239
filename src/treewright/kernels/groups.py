"""Finding the best way to put a column's levels into two groups."""

from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.scan import (
    LEFT,
    NOTHING,
    RIGHT,
    ROUNDING,
    Trend,
    best_cut,
    places,
    tie_margin,
    try_blank_or_not,
)
from treewright.kernels.score import VARIANCE, Table, between, blanks
from treewright.kernels.sort import Sorter, key_of, sort
from treewright.kernels.tables import FOUND, IMPUTE, LEARN, Rules, Tables, record, table_at
from treewright.model.nodes import SPREAD

EXHAUSTIVE = 10
"""Up to this many levels, every grouping is tried where ordering them is not enough."""

_MOST_MOVES = 32
_MOST_ORDERS = 16


class Bench(NamedTuple):
    """Room for rearranging a table's cells."""

    cells: Array
    sums: Array
    gains: Array
    trial: Array
    sorter: Sorter

    @staticmethod
    def of(tables: Tables) -> Bench:
        """Allocate room for the largest of some tables."""
        most = int(tables.cells.max())
        room = max(most, 1 << (EXHAUSTIVE - 1)) + 3
        cells, sums = np.empty((2, len(tables.sums), room))
        return Bench(cells, sums, np.empty(room), np.empty(1, FOUND), Sorter.of(room))


@helper
def commonest(table: Table) -> int:
    """Return the first of the heaviest cells."""
    best, margin = 0, between(table, 0, 0, table.cells) * ROUNDING
    for cell in range(1, table.cells):
        if between(table, 0, cell, cell + 1) > between(table, 0, best, best + 1) + margin:
            best = cell
    return best


@inline
def _left_sides(table: Table, count: int, imputed: bool, bench: Bench) -> Table:
    """Make a table of the `count` left sides that are on the bench."""
    for s in range(table.width):
        bench.sums[s, 0] = 0.0
        bench.sums[s, count + 1] = between(table, s, 0, table.cells + imputed)
        bench.sums[s, count + 2] = between(table, s, 0, table.cells + 1)
    return Table(bench.sums, 0, count + 1, table.width)


@inline
def _lay_out_subsets(table: Table, bench: Bench) -> int:
    """Position `i` gets the cells named by the bits of `i`. The last cell stays on the right."""
    for s in range(table.width):
        bench.sums[s, 0] = 0.0
        for cell in range(table.cells - 1):
            for subset in range(1 << cell):
                bench.sums[s, (1 << cell) + subset] = bench.sums[s, subset] + bench.cells[s, cell]
    return (1 << (table.cells - 1)) - 1


@inline
def _lay_out_order(table: Table, statistic: int, bench: Bench) -> int:
    """Position `i` gets the `i` cells with the lowest rates of a statistic."""
    sorter = bench.sorter
    for cell in range(table.cells):
        sorter.keys[cell] = key_of(bench.cells[statistic, cell] / bench.cells[0, cell])
        sorter.items[cell] = cell
    sort(sorter, table.cells)
    for s in range(table.width):
        total = 0.0
        for i in range(table.cells - 1):
            total += bench.cells[s, sorter.items[i]]
            bench.sums[s, i + 1] = total
    return table.cells - 1


@inline
def _lay_out_moves(table: Table, side: Array, bench: Bench) -> int:
    """Position `i + 1` gets the present left side after cell `i` has changed sides."""
    on_left = 0
    for cell in range(table.cells):
        on_left += 1 - side[cell]
    for s in range(table.width):
        left = 0.0
        for cell in range(table.cells):
            left += bench.cells[s, cell] * (1 - side[cell])
        for cell in range(table.cells):
            alone = on_left == (1 if side[cell] == LEFT else table.cells - 1)
            moved = left + bench.cells[s, cell] * (2 * side[cell] - 1)
            bench.sums[s, cell + 1] = 0.0 if alone else moved
    return table.cells


@inline
def _lay_out_cells(table: Table, takes_blanks: int, bench: Bench) -> float:
    """Copy each cell's own statistics to the bench, and return the lightest weight."""
    lightest = np.inf
    for cell in range(table.cells):
        for s in range(table.width):
            extra = blanks(table, s) if cell == takes_blanks else 0.0
            bench.cells[s, cell] = between(table, s, cell, cell + 1) + extra
        lightest = min(lightest, bench.cells[0, cell])
    return lightest


@inline
def _best_groups(table: Table, rules: Rules, bench: Bench, found: Any, side: Array) -> None:
    imputed = rules.missing == IMPUTE
    typical = commonest(table) if imputed else -1
    lightest = _lay_out_cells(table, typical, bench)
    # With two classes or a number, the best grouping is a cut in the order of the cells' rates
    # (Fisher 1958, Breiman et al. 1984), unless a limit on the sides' weights rules that cut out.
    to_heavier = places(table, rules)[0] == LEFT and rules.missing not in (LEARN, IMPUTE)
    two_rates = rules.criterion == VARIANCE or table.width <= 3
    ordered = two_rates and lightest >= rules.min_leaf and not to_heavier
    exhaustive = not ordered and table.cells <= EXHAUSTIVE
    orders = 1 if two_rates or exhaustive else min(table.width - 1, _MOST_ORDERS)
    moves = 0 if ordered or exhaustive else _MOST_MOVES
    trial, margin = bench.trial[0], tie_margin(table, rules)
    for step in range(orders + moves):
        if exhaustive:
            count = _lay_out_subsets(table, bench)
        elif step < orders:
            count = _lay_out_order(table, 1 + step * (table.width - 1) // orders, bench)
        elif found["gain"] >= 0:
            count = _lay_out_moves(table, side, bench)
        else:
            break
        options = _left_sides(table, count, imputed, bench)
        cut = best_cut(options, rules, Trend(0, 0.0, 0.0), bench.gains, trial)
        if trial["gain"] < 0 or (found["gain"] >= 0 and trial["gain"] <= found["gain"] + margin):
            if step >= orders:
                break
            continue
        choices = table.cells - 1 + np.log2(1 - 0.5 ** (table.cells - 1.0))
        record(
            found, trial["gain"], choices, trial["branches"], trial["blank"], trial["information"]
        )
        if step >= orders:
            side[cut - 1] = 1 - side[cut - 1]
            continue
        for i in range(table.cells):
            if exhaustive:
                side[i] = 1 - ((cut >> i) & 1)
            else:
                side[bench.sorter.items[i]] = i >= cut
    if found["gain"] < 0:
        return
    if imputed:
        found["blank"] = side[typical]
    if side[0] == RIGHT:  # the first level reads best in the first branch
        for cell in range(table.cells):
            side[cell] = 1 - side[cell]
        if found["blank"] == LEFT or found["blank"] == RIGHT:
            found["blank"] = 1 - found["blank"]


@kernel
def find_groups(tables: Tables, rules: Rules, found: Array, branch: Array, bench: Bench) -> None:
    """Find each table's best two groups of levels."""
    for t in range(len(found)):
        table = table_at(tables, t)
        record(found[t], NOTHING, 0.0, 2, SPREAD, 0.0)
        if table.cells >= 2:
            _best_groups(table, rules, bench, found[t], branch[table.at : table.at + table.cells])
        try_blank_or_not(table, rules, found[t])
