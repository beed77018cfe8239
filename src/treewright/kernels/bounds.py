"""Deciding which bins could hide a cut that beats the best bin edge."""

import math
from typing import Any

from treewright.arrays import Array
from treewright.kernels.histogram import KEPT, MERGED, OPENED, Histograms, dropped_bits, pieces_in
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import choose
from treewright.kernels.scan import APART, fill, places, sides, tie_margin
from treewright.kernels.score import (
    ENTROPY,
    VARIANCE,
    Table,
    between,
    branch_gain,
    positive,
    term,
)
from treewright.kernels.tables import Rules, Tables, table_at
from treewright.model.nodes import SPREAD

_SLACK = 1e-12
"""Added to sums of squares, as a share of the node's, to cover their rounding."""


@inline
def _larger(a: float, b: float) -> Any:
    return choose(a > b, a, b)


@inline
def _both_sides(
    criterion: int, own: float, others: float, weight: float, amount: float, rate: float
) -> Any:
    left = own + others
    return term(criterion, own, left, rate) + term(criterion, amount - own, weight - left, rate)


@inline
def _add_class(criterion: int, table: Table, s: int, place: int, bounds: Array) -> None:
    """Add the largest term that one class can have at a cut inside each bin.

    The term is convex in the class's weight on the left and in the other classes' weight there,
    so it is largest at a corner of the box in which those two can lie.
    """
    weight_shift, weight = sides(table, 0, 0, table.cells, place)
    amount_shift, amount = sides(table, s, 0, table.cells, place)
    whole = table.cells + (place != SPREAD)
    rate = between(table, s, 0, whole) / between(table, 0, 0, whole)
    weights, amounts = table.sums[0, table.at :], table.sums[s, table.at :]
    for i in range(len(bounds)):
        own, own_after = amounts[i] + amount_shift, amounts[i + 1] + amount_shift
        others = weights[i] + weight_shift - own
        others_after = weights[i + 1] + weight_shift - own_after
        ends = _larger(
            _both_sides(criterion, own, others, weight, amount, rate),
            _both_sides(criterion, own_after, others_after, weight, amount, rate),
        )
        corners = _larger(
            _both_sides(criterion, own, others_after, weight, amount, rate),
            _both_sides(criterion, own_after, others, weight, amount, rate),
        )
        bounds[i] += _larger(ends, corners)


@inline
def _reach(gap: float, stray: float, weight: float) -> Any:
    return term(VARIANCE, abs(gap) + stray, weight, 0.0)


@inline
def _add_number(table: Table, place: int, bounds: Array) -> None:
    """Add the largest gain that a cut inside each bin can have on a numeric target.

    By Cauchy and Schwarz, the sum of part of a bin strays from its proportional share by at most
    half the root of the bin's weight times its squared deviations. And no side gains more than
    its own squared deviations from the node's mean, which bounds the bins at the two ends.
    """
    weight_shift, weight = sides(table, 0, 0, table.cells, place)
    amount_shift, amount = sides(table, 1, 0, table.cells, place)
    square_shift, squares = sides(table, 2, 0, table.cells, place)
    whole = table.cells + (place != SPREAD)
    mean = between(table, 1, 0, whole) / between(table, 0, 0, whole)
    slack, total_gap = _SLACK * between(table, 2, 0, whole), amount - mean * weight
    ws, ys, qs = table.sums[0, table.at :], table.sums[1, table.at :], table.sums[2, table.at :]
    for i in range(len(bounds)):
        w0, w1 = ws[i] + weight_shift, ws[i + 1] + weight_shift
        y0, y1 = ys[i] + amount_shift, ys[i + 1] + amount_shift
        q0, q1 = qs[i] + square_shift, qs[i + 1] + square_shift
        stray = math.sqrt(positive((w1 - w0) * (q1 - q0 + slack) - (y1 - y0) * (y1 - y0))) / 2
        gap0, gap1 = y0 - mean * w0, y1 - mean * w1
        left = _larger(_reach(gap0, stray, w0), _reach(gap1, stray, w1))
        right = _larger(
            _reach(total_gap - gap0, stray, weight - w0),
            _reach(total_gap - gap1, stray, weight - w1),
        )
        left_cap = q1 - mean * (2 * y1 - mean * w1) + slack
        right_cap = squares - q0 - mean * (2 * (amount - y0) - mean * (weight - w0)) + slack
        bounds[i] += choose(left < left_cap, left, left_cap) + choose(
            right < right_cap, right, right_cap
        )


@helper
def bound_cells(table: Table, rules: Rules, bounds: Array, highest: Array) -> None:
    """Find the `highest` gain that a cut in or beside each cell can have. `bounds` is room."""
    fill(highest, 0.0)
    first_place, end_place = places(table, rules)
    for place in range(first_place, end_place if table.cells > 0 else first_place):
        apart = 0.0
        if place == APART:
            apart = branch_gain(
                rules.criterion, table, table.cells, table.cells, 1.0, table.cells + 1
            )
        fill(bounds, apart)
        if rules.criterion == VARIANCE:
            _add_number(table, place, bounds)
        else:
            for s in range(1, table.width):
                if rules.criterion == ENTROPY:
                    _add_class(ENTROPY, table, s, place, bounds)
                else:
                    _add_class(rules.criterion, table, s, place, bounds)
        for i in range(len(bounds)):
            highest[i] = _larger(highest[i], bounds[i])


@kernel
def decide_fates(
    tables: Tables,
    rules: Rules,
    bars: Array,
    histograms: Histograms,
    single: Array,
    fates: Array,
    opened: Array,
    room: Array,
) -> None:
    """Given tables of whole bins, open each bin whose bound reaches its table's bar.

    `single` marks the ranges that hold one value, and `opened` gets the number of pieces to fetch.
    """
    for t in range(len(tables.node)):
        table, node, column = table_at(tables, t), tables.node[t], tables.column[t]
        bounds, highest = room[0, : table.cells], room[1, : table.cells]
        bound_cells(table, rules, bounds, highest)
        bar, cell, fetch = bars[t] - 4 * tie_margin(table, rules), 0, 0
        totals = histograms.totals[node, column]
        finer = 8 - dropped_bits(totals)
        for at in range(len(totals) - 1):
            size, fate = pieces_in(totals, at, histograms), MERGED
            if size > 0:
                if highest[cell] >= bar:
                    fate = KEPT if single[column, at >> finer] else OPENED
                fetch += size if fate == OPENED else 0
                cell += 1
            fates[node, column, at] = fate
        opened[node, column] = fetch
