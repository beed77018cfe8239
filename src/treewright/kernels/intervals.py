"""Splits of a number into more than two ranges. The cuts are chosen on the known values."""

import math
from typing import Any

from treewright.arrays import Array
from treewright.kernels.groups import Bench
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.multiway import judge, median
from treewright.kernels.scan import (
    NOTHING,
    ROUNDING,
    best_within,
    fill,
    score_cuts,
    tie_margin,
    try_blank_or_not,
)
from treewright.kernels.score import (
    ENTROPY,
    VARIANCE,
    Table,
    between,
    branch_gain,
    information,
    log2,
    positive,
    squared_deviations,
)
from treewright.kernels.tables import EQUALITY, Rules, Tables, record, table_at
from treewright.model.nodes import SPREAD

EVERY_PAIR = 512
"""Up to this many distinct values, every pair of cuts is tried for below, within and above."""


@inline
def log2_binomial(n: int, k: int) -> float:
    """Return log2 of the number of ways to choose `k` of `n`."""
    ways = math.lgamma(n + 1.0) - math.lgamma(k + 1.0) - math.lgamma(n - k + 1.0)
    return ways / math.log(2.0)


@helper
def gather(table: Table, branch: Array, count: int, bench: Bench) -> Table:
    """Return the table whose cells are the `count` branches that the given cells go to."""
    for s in range(table.width):
        fill(bench.sums[s, : count + 1], 0.0)
        for cell in range(table.cells):
            bench.sums[s, branch[cell] + 1] += between(table, s, cell, cell + 1)
        for b in range(count):
            bench.sums[s, b + 1] += bench.sums[s, b]
        blank = between(table, s, table.cells, table.cells + 1)
        bench.sums[s, count + 1] = bench.sums[s, count] + blank
    return Table(bench.sums, 0, count, table.width)


@helper
def _cut_run(
    criterion: int, table: Table, start: int, end: int, origin: int, rules: Rules, room: Array
) -> tuple[float, int]:
    """Return the gain and position of the best cut inside a run of cells."""
    if end - start < 2:
        return NOTHING, 0
    gains = room[: end - start - 1]
    fill(gains, 0.0)
    score_cuts(criterion, table, start, end, SPREAD, origin, gains)
    low = between(table, 0, 0, start) + rules.min_leaf
    high = between(table, 0, 0, end) - rules.min_leaf
    weights = table.sums[0, table.at + start + 1 : table.at + end]
    gain, cut, _ = best_within(weights, low, high, tie_margin(table, rules), gains)
    return gain, start + 1 + cut


@inline
def _classes_and_entropy(table: Table, start: int, end: int) -> tuple[int, float]:
    weight = between(table, 0, start, end)
    classes, bits = 0, 0.0
    for s in range(1, table.width):
        classes += between(table, s, start, end) > weight * ROUNDING
        bits += information(between(table, s, start, end), weight)
    return classes, bits


@inline
def _pays(criterion: int, table: Table, start: int, cut: int, end: int, gain: float) -> bool:
    """Apply Fayyad and Irani's (1993) test: does the cut save more bits than it takes to state?"""
    weight = between(table, 0, start, end)
    cost = log2(max(weight - 1.0, 1.0))
    if criterion == VARIANCE:
        # The same principle for normal errors, with one more mean and spread to state.
        before = squared_deviations(table, start, end)
        if gain <= ROUNDING * between(table, 2, 0, end):
            return False
        saved = weight / 2 * log2(positive(before) / positive(max(before - gain, before * 1e-3)))
        return bool(saved > cost + log2(max(weight, 1.0)))
    classes, bits = _classes_and_entropy(table, start, end)
    left_classes, left_bits = _classes_and_entropy(table, start, cut)
    right_classes, right_bits = _classes_and_entropy(table, cut, end)
    cost += classes * math.log2(3.0) + log2(1.0 - 2.0 * 3.0 ** -float(classes))
    cost += left_classes * left_bits + right_classes * right_bits - classes * bits
    return classes > 1 and gain > cost


@inline
def _finish(table: Table, rules: Rules, branch: Array, bench: Bench, found: Any) -> None:
    """Turn marks on the cells that start a range into branches, and score the split."""
    for cell in range(1, table.cells):
        branch[cell] += branch[cell - 1]
    record(found, NOTHING, 0.0, 2, SPREAD, 0.0)
    if table.cells > 1 and branch[table.cells - 1] > 0:
        count = branch[table.cells - 1] + 1
        choices = log2_binomial(table.cells - 1, count - 1)
        judge(gather(table, branch, count, bench), rules, branch[median(table)], choices, found)


@kernel
def find_intervals(tables: Tables, rules: Rules, found: Array, branch: Array, bench: Bench) -> None:
    """Make the best cut, then cut each side again for as long as that pays."""
    criterion = VARIANCE if rules.criterion == VARIANCE else ENTROPY
    ends = bench.sorter.items
    for t in range(len(found)):
        table = table_at(tables, t)
        marks = branch[table.at : table.at + table.cells]
        fill(marks, 0)
        start, ends[0], height = 0, table.cells, 1
        while height > 0:
            end = ends[height - 1]
            gain, cut = _cut_run(criterion, table, start, end, start, rules, bench.gains)
            first = end - start == table.cells
            if gain >= 0 and (first or _pays(criterion, table, start, cut, end, gain)):
                marks[cut], ends[height] = 1, cut
                height += 1
            else:
                start, height = end, height - 1
        _finish(table, rules, marks, bench, found[t])
        try_blank_or_not(table, rules, found[t])


@inline
def _best_pair(table: Table, rules: Rules, single: bool, room: Array) -> tuple[int, int]:
    """Return the best two cuts, or zeros. With `single`, one value lies between them."""
    cells, margin, criterion = table.cells, tie_margin(table, rules), rules.criterion
    best, best_low, best_high = NOTHING, 0, 0
    # On longer columns the lower cut moves in strides, which shrink around the best so far.
    start, end = 1, cells - 1
    stride = 1 if single or cells <= EVERY_PAIR else -(-cells // 64)
    while True:
        for low in range(start, end, stride):
            if between(table, 0, 0, low) < rules.min_leaf:
                continue
            if single:
                high = low + 1
                if (
                    min(between(table, 0, low, high), between(table, 0, high, cells))
                    < rules.min_leaf
                ):
                    continue
                gain = branch_gain(criterion, table, low, high, 0.0, cells)
                gain = max(gain + branch_gain(criterion, table, high, cells, 0.0, cells), 0.0)
            else:
                gain, high = _cut_run(criterion, table, low, cells, 0, rules, room)
            if gain >= 0:
                gain += max(branch_gain(criterion, table, 0, low, 0.0, cells), 0.0)
                if best < 0 or gain > best + margin:
                    best, best_low, best_high = gain, low, high
        if stride == 1:
            return best_low, best_high
        start, end = max(best_low - stride, 1), min(best_low + stride + 1, cells - 1)
        stride = -(-stride // 8)


@kernel
def find_three_ways(
    tables: Tables, rules: Rules, guides: Array, found: Array, branch: Array, bench: Bench
) -> None:
    """Find less, equal and greater for whole numbers, and below, within and above for others.

    Where three branches cannot be filled, a single cut stands in.
    """
    for t in range(len(found)):
        table = table_at(tables, t)
        marks = branch[table.at : table.at + table.cells]
        fill(marks, 0)
        single = guides[tables.column[t]]["whole"] != 0
        low, high = _best_pair(table, rules, single, bench.gains)
        if low > 0:
            marks[low], marks[high] = 1, 1
        else:
            gain, cut = _cut_run(rules.criterion, table, 0, table.cells, 0, rules, bench.gains)
            if gain >= 0:
                marks[cut] = 1
        _finish(table, rules, marks, bench, found[t])
        if single and low > 0:
            found[t]["form"] = EQUALITY
        try_blank_or_not(table, rules, found[t])
