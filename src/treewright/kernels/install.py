"""Writing found splits into a growing tree. Here each policy for blanks becomes plain data."""

from typing import Any, NamedTuple

from treewright.arrays import Array
from treewright.kernels.groups import commonest
from treewright.kernels.jit import inline, kernel
from treewright.kernels.multiway import median
from treewright.kernels.scan import ROUNDING
from treewright.kernels.score import Table, between, blanks
from treewright.kernels.sort import just_below
from treewright.kernels.tables import (
    BLANK_OR_NOT,
    EQUALITY,
    FRACTIONAL,
    IMPUTE,
    Tables,
    table_at,
)
from treewright.model.nodes import SPREAD


class Keys(NamedTuple):
    """The keys of a growing tree. A cut may yet be moved from `keys` to anywhere below `above`."""

    keys: Array
    above: Array
    targets: Array


@inline
def _put(keys: Keys, at: int, key: float, above: float, branch: int) -> int:
    keys.keys[at], keys.above[at], keys.targets[at] = key, above, branch
    return at + 1


@inline
def _put_keys(
    keys: Keys, at: int, values: Array, branch: Array, guide: Any, form: int, every_level: bool
) -> int:
    if form == BLANK_OR_NOT:
        return at
    if guide["nominal"] and not every_level:
        for cell in range(len(values)):
            at = _put(keys, at, values[cell], values[cell], branch[cell])
    elif guide["levels"] > 0:
        cell = 0  # an ordered level that is absent from the node goes with the nearest present
        for level in range(guide["levels"]):
            if cell + 1 < len(values) and 2 * level > values[cell] + values[cell + 1]:
                cell += 1
            at = _put(keys, at, float(level), float(level), level if every_level else branch[cell])
    else:
        for cell in range(len(values) - 1):
            if branch[cell] != branch[cell + 1]:
                low, high = values[cell], values[cell + 1]
                if form == EQUALITY:
                    low = high = just_below(high) if branch[cell] == 0 else low
                at = _put(keys, at, low, high, branch[cell])
    return at


@inline
def _heaviest(table: Table, branch: Array, found: Any, children: Array) -> int:
    """Return the first of the heaviest branches for values. Borrows the children's `share`."""
    for cell in range(table.cells):
        children[branch[cell]]["share"] += between(table, 0, cell, cell + 1)
    if found["blank"] != SPREAD and children[found["blank"]]["share"] > 0:
        children[found["blank"]]["share"] += blanks(table, 0)
    best, margin = 0, 2 * ROUNDING * between(table, 0, 0, table.cells)
    for b in range(len(children)):
        if children[b]["share"] > children[best]["share"] + margin:
            best = b
    return best


@kernel
def install(
    tables: Tables,
    found: Array,
    branches: Array,
    guides: Array,
    missing: int,
    every_level: bool,
    ids: Array,
    records: Array,
    keys: Keys,
    n_nodes: int,
    n_keys: int,
) -> tuple[int, int]:
    """Give each table's node its split and children. Return the new counts of nodes and keys."""
    for t in range(len(found)):
        table, split, guide = table_at(tables, t), found[t], guides[tables.column[t]]
        node, children = (
            records[ids[tables.node[t]]],
            records[n_nodes : n_nodes + split["branches"]],
        )
        branch = branches[table.at : table.at + table.cells]
        values = tables.values[table.at : table.at + table.cells]
        node["first"], node["branches"] = n_nodes, split["branches"]
        node["column"], node["keys_at"] = tables.column[t], n_keys
        n_keys = _put_keys(keys, n_keys, values, branch, guide, split["form"], every_level)
        node["n_keys"] = n_keys - node["keys_at"]
        node["by_level"] = guide["levels"] > 0 and node["n_keys"] > 0
        node["blank"], node["rest"] = split["blank"], 0
        if split["form"] != BLANK_OR_NOT:
            usual = SPREAD if missing == FRACTIONAL else _heaviest(table, branch, split, children)
            node["rest"] = usual if node["by_level"] else branch[table.cells - 1]
            if missing == IMPUTE:
                usual = branch[commonest(table) if guide["nominal"] else median(table)]
            if split["blank"] == SPREAD:
                node["blank"] = usual
        for b in range(len(children)):
            children[b]["parent"], children[b]["depth"] = ids[tables.node[t]], node["depth"] + 1
            children[b]["share"] = 1.0 if b == node["blank"] else 0.0
        n_nodes += len(children)
    return n_nodes, n_keys
