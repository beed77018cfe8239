"""Scoring a split of any number of branches, and the split with one branch for each level."""

from typing import Any

from treewright.arrays import Array
from treewright.kernels.groups import commonest
from treewright.kernels.jit import helper, kernel
from treewright.kernels.scan import (
    APART,
    NOTHING,
    ROUNDING,
    places,
    tie_margin,
    try_blank_or_not,
)
from treewright.kernels.score import Table, between, blanks, branch_gain, information, log2
from treewright.kernels.tables import IMPUTE, LEARN, PLAIN, Rules, Tables, record, table_at
from treewright.model.nodes import SPREAD


@helper
def median(table: Table) -> int:
    """Return the first cell that brings the running weight to half of the known weight."""
    cell, half = 0, between(table, 0, 0, table.cells) * (0.5 - ROUNDING)
    while between(table, 0, 0, cell + 1) < half:
        cell += 1
    return cell


@helper
def judge(branches: Table, rules: Rules, typical: int, choices: float, found: Any) -> None:
    """Place the blanks among given branches, one to a cell, and note the split in `found`.

    `typical` is the branch that holds the value to impute.
    """
    count, place = branches.cells, places(branches, rules)[0]
    whole = count + (place != SPREAD)
    gain = 0.0
    for b in range(whole if place == APART else count):
        gain += branch_gain(rules.criterion, branches, b, b + 1, 0.0, whole)
    blank = count if place == APART else SPREAD
    if place not in (SPREAD, APART):
        first = typical if rules.missing == IMPUTE else commonest(branches)
        end = first + 1
        if rules.missing == LEARN:
            first, end, choices = 0, count, choices + log2(float(count))
        best, margin = 0.0, tie_margin(branches, rules)
        for b in range(first, end):
            change = branch_gain(rules.criterion, branches, b, b + 1, 1.0, whole)
            change -= branch_gain(rules.criterion, branches, b, b + 1, 0.0, whole)
            if b == first or change > best + margin:
                blank, best = b, change
        gain += best
    total = between(branches, 0, 0, count + 1)
    bits = information(blanks(branches, 0), total) if place in (SPREAD, APART) else 0.0
    for b in range(count):
        joined = blanks(branches, 0) if b == blank else 0.0
        bits += information(between(branches, 0, b, b + 1) + joined, total)
    record(found, max(gain, 0.0), choices, count + (place == APART), blank, bits)


@kernel
def find_values(tables: Tables, rules: Rules, guides: Array, found: Array, branch: Array) -> None:
    """Score one branch for each level. As in C4.5, two branches must reach the leaf minimum."""
    for t in range(len(found)):
        table, result = table_at(tables, t), found[t]
        heavy = 0
        for cell in range(table.cells):
            heavy += between(table, 0, cell, cell + 1) >= rules.min_leaf
        record(result, NOTHING, 0.0, 2, SPREAD, 0.0)
        if heavy >= 2:
            judge(table, rules, commonest(table), 0.0, result)
        try_blank_or_not(table, rules, result)
        if result["gain"] < 0 or result["form"] != PLAIN:
            continue
        # Levels that are absent from the node get a branch too.
        levels = guides[tables.column[t]]["levels"]
        result["branches"] += levels - table.cells
        if len(tables.values) > 0:
            for cell in range(table.cells):
                branch[table.at + cell] = tables.values[table.at + cell]
            if result["blank"] == table.cells:
                result["blank"] = levels
            elif result["blank"] != SPREAD:
                result["blank"] = branch[table.at + result["blank"]]
