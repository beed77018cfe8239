"""CHAID's split: categories merge until those that remain differ significantly (Kass 1980)."""

import math
from typing import Any

from treewright.arrays import Array
from treewright.kernels.groups import Bench, commonest
from treewright.kernels.intervals import gather, log2_binomial
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.multiway import judge, median
from treewright.kernels.scan import NOTHING, ROUNDING, fill, try_blank_or_not
from treewright.kernels.score import (
    CHI2,
    VARIANCE,
    Table,
    between,
    blanks,
    log2,
    positive,
    scored,
    squared_deviations,
    term,
)
from treewright.kernels.sort import key_of, sort, value_of
from treewright.kernels.tables import BRANCH, LEARN, Rules, Tables, record, table_at
from treewright.model.nodes import SPREAD

MOST_CATEGORIES = 256
"""More levels than this are first pooled with those of similar rates."""

_DECILES = 10


@helper
def _difference(criterion: int, table: Table, groups: Array, a: int, b: int) -> float:
    """Return the chi-squared statistic between two groups."""
    test = VARIANCE if criterion == VARIANCE else CHI2
    statistic = 0.0
    for s in range(1, scored(criterion, table)):
        rate = (groups[s, a] + groups[s, b]) / (groups[0, a] + groups[0, b])
        statistic += term(test, groups[s, a], groups[0, a], rate)
        statistic += term(test, groups[s, b], groups[0, b], rate)
    if criterion == VARIANCE:
        whole = table.cells + 1
        statistic *= between(table, 0, 0, whole) / positive(squared_deviations(table, 0, whole))
    return statistic


@inline
def _likeness(criterion: int, table: Table, cell: int) -> Any:
    """Return a number that is close for alike cells: the mean, or the main class plus its rate."""
    main = 1
    for s in range(2, scored(criterion, table)):
        if between(table, s, cell, cell + 1) > between(table, main, cell, cell + 1):
            main = s
    rate = between(table, main, cell, cell + 1) / between(table, 0, cell, cell + 1)
    return rate if criterion == VARIANCE else main + rate / 2


@inline
def _pool(
    criterion: int, table: Table, nominal: bool, most: int, bench: Bench, group: Array
) -> int:
    """Put the cells into at most `most` starting groups of similar weight, and count those."""
    order = bench.sorter
    for cell in range(table.cells):
        group[cell], order.items[cell] = cell, cell
    if table.cells <= most:
        return table.cells
    by_class = nominal and criterion != VARIANCE
    quantiles = most // 2 if by_class else most
    if nominal:
        for cell in range(table.cells):
            order.keys[cell] = key_of(_likeness(criterion, table, cell))
        sort(order, table.cells)
    count, last, before, known = 0, -1, 0.0, between(table, 0, 0, table.cells)
    for i in range(table.cells):
        cell = order.items[i]
        weight = between(table, 0, cell, cell + 1)
        pool = min(int((before + weight / 2) / known * quantiles + ROUNDING), quantiles - 1)
        if by_class:  # levels with different main classes start apart
            pool += min(int(value_of(order.keys[i])), most - quantiles)
        count += pool != last
        group[cell], last, before = count - 1, pool, before + weight
    return count


@inline
def _merge(
    table: Table,
    rules: Rules,
    nominal: bool,
    count: int,
    critical: float,
    bench: Bench,
    gaps: Array,
) -> int:
    """Merge the groups on the bench. Leave each one's branch in the sorter; count the branches."""
    groups, into, alive = bench.cells, bench.sorter.items, bench.sorter.keys
    for a in range(count):
        into[a], alive[a] = a, a
        for b in range(a + 1, count):
            gaps[a, b] = _difference(rules.criterion, table, groups, a, b)
    left = count
    while left > 1:
        lightest = 0
        for i in range(left):
            if groups[0, alive[i]] < groups[0, alive[lightest]]:
                lightest = i
        # Alike groups merge first. After them, one that is too light joins its nearest.
        nearest, i_near, j_near = math.inf, 0, 0
        forced, i_forced, j_forced = math.inf, 0, 0
        for i in range(left - 1):
            for j in range(i + 1, left if nominal else i + 2):
                gap = gaps[alive[i], alive[j]]
                if gap < nearest - ROUNDING:
                    nearest, i_near, j_near = gap, i, j
                if lightest in (i, j) and gap < forced - ROUNDING:
                    forced, i_forced, j_forced = gap, i, j
        if left == 2 or nearest >= critical:
            if groups[0, alive[lightest]] >= rules.min_leaf:
                break
            i_near, j_near = i_forced, j_forced
        kept, gone = alive[i_near], alive[j_near]
        for s in range(table.width):
            groups[s, kept] += groups[s, gone]
        for a in range(count):
            into[a] = kept if into[a] == gone else into[a]
        left -= 1
        for i in range(j_near, left):
            alive[i] = alive[i + 1]
        for i in range(left):
            a, b = min(alive[i], kept), max(alive[i], kept)
            gaps[a, b] = _difference(rules.criterion, table, groups, a, b)
    for i in range(left):
        for a in range(count):
            into[a] = i if into[a] == alive[i] else into[a]
    return left


@inline
def _log2_partitions(items: int, groups: int, room: Array) -> Any:
    """Return log2 of the number of ways to put items into groups, a Stirling number."""
    fill(room[: groups + 1], -math.inf)
    room[1] = 0.0
    for n in range(2, items + 1):
        for k in range(min(n, groups), 1, -1):
            joins, opens = room[k] + log2(float(k)), room[k - 1]
            room[k] = max(joins, opens) + log2(1.0 + 2.0 ** -abs(joins - opens))
    return room[groups]


@inline
def _blanks_differ(branches: Table, rules: Rules, critical: float, bench: Bench) -> bool:
    """Return whether the blanks differ significantly from every branch."""
    for s in range(branches.width):
        for b in range(branches.cells + 1):
            bench.cells[s, b] = between(branches, s, b, b + 1)
    differ = True
    for b in range(branches.cells):
        differ &= _difference(rules.criterion, branches, bench.cells, b, branches.cells) >= critical
    return differ


@kernel
def find_merged(
    tables: Tables,
    rules: Rules,
    guides: Array,
    criticals: Array,
    found: Array,
    branch: Array,
    bench: Bench,
    gaps: Array,
) -> None:
    """Merge levels, or neighbouring deciles of a number.

    `criticals` holds the significant chi-squared for each number of degrees of freedom.
    """
    for t in range(len(found)):
        table, guide = table_at(tables, t), guides[tables.column[t]]
        group, nominal = branch[table.at : table.at + table.cells], guide["nominal"] != 0
        critical = criticals[max(scored(rules.criterion, table) - 2, 1)]
        most = MOST_CATEGORIES if guide["levels"] > 0 else _DECILES
        count = _pool(rules.criterion, table, nominal, most, bench, group)
        start = gather(table, group, count, bench)
        for s in range(table.width):
            for a in range(count):
                bench.cells[s, a] = between(start, s, a, a + 1)
        left = _merge(table, rules, nominal, count, critical, bench, gaps)
        record(found[t], NOTHING, 0.0, 2, SPREAD, 0.0)
        if left >= 2:
            for cell in range(table.cells):
                group[cell] = bench.sorter.items[group[cell]]
            branches, missing = gather(table, group, left, bench), rules.missing
            if missing == LEARN and blanks(table, 0) >= rules.min_leaf:
                missing = BRANCH if _blanks_differ(branches, rules, critical, bench) else LEARN
            if nominal:
                choices = _log2_partitions(table.cells, left, bench.gains)
            else:
                choices = log2_binomial(count - 1, left - 1)
            typical = group[commonest(table) if nominal else median(table)]
            floating = Rules(rules.criterion, missing, rules.min_leaf, 0.0, rules.tolerance)
            judge(branches, floating, typical, choices, found[t])
        try_blank_or_not(table, rules, found[t])
