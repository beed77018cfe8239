"""Adding up what many trees say.

A committee takes hundreds of steps for each row, so the routing rule's answers are noted first:
for a threshold, the side of a blank, and for a test of levels, the side of each.
"""

import math
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import inline, kernel
from treewright.kernels.machine import choose, unsigned
from treewright.kernels.matrix import value_at
from treewright.kernels.route import branch_of
from treewright.kernels.sort import BLANK_KEY, key_of

STEP = np.dtype([("cut", "i8"), ("first", "i4"), ("cell", "i4")])
"""A row has two cells for each column: one where a blank is lowest, and one where it is highest.

A test of levels has the negative of its cell, and its `cut` is where its sides start.
"""

_ABREAST = 16


class Steps(NamedTuple):
    """Two-way trees, end to end. A leaf steps to itself."""

    steps: Array
    sides: Array
    columns: Array
    levels: Array
    """The number of levels of each of those columns."""


@kernel
def note_steps(
    records: Array, keys: Array, targets: Array, places: Array, to: Steps, root: int, used: int
) -> int:
    """Add a tree at `root`. Return how many `sides` are now used, or -1 if it cannot be noted."""
    for index in range(len(records)):
        node, step = records[index], to.steps[root + index]
        step["cut"], step["first"], step["cell"] = BLANK_KEY, root + index, 0
        if node["branches"] == 0:
            continue
        place, blank = places[node["column"]], branch_of(node, keys, targets, math.nan)
        step["first"], levels = root + node["first"], to.levels[place]
        if levels > 0:
            step["cut"], step["cell"] = used, -2 * place - 1
            for code in range(levels + 1):
                to.sides[used + code] = branch_of(node, keys, targets, float(code))
            to.sides[used + levels + 1], used = blank, used + levels + 2
            continue
        cut = keys[node["keys_at"]] if node["n_keys"] > 0 else math.inf
        step["cut"], step["cell"] = key_of(cut), 2 * place + blank
        above = branch_of(node, keys, targets, math.inf) if cut < math.inf else blank
        if node["n_keys"] > 1 or branch_of(node, keys, targets, cut) != 0 or above != 1:
            return -1
    return used


@inline
def _read(noted: Steps, layout: Array, rows: Array, cells: Array) -> None:
    for place in range(len(noted.columns)):
        column, levels = noted.columns[place], noted.levels[place]
        for i in range(len(rows)):
            value = value_at(layout, column, rows[i])
            high, blank = key_of(value), value != value
            if levels > 0:
                high = int(choose(blank, levels + 1.0, min(value, levels + 0.0)))
            cells[i, 2 * place], cells[i, 2 * place + 1] = choose(blank, -BLANK_KEY, high), high


@inline
def _walk(noted: Steps, cells: Array, reached: Array, with_levels: bool) -> None:
    """Step some rows down side by side, so that their reads overlap, until none moves."""
    moved = 1
    while moved != 0:
        moved = 0
        for i in range(len(reached)):
            step = noted.steps[unsigned(reached[i])]
            cut, cell = step["cut"], step["cell"] + 0
            value = cells[i, unsigned(abs(cell) if with_levels else cell)]
            side = int(value > cut)
            if with_levels:
                listed = noted.sides[unsigned(choose(cell < 0, cut + value, 0))]
                side = choose(cell < 0, listed + 0, side)
            moved |= (step["first"] + side) ^ reached[i]
            reached[i] = step["first"] + side


@kernel
def vote(
    noted: Steps,
    amounts: Array,
    roots: Array,
    places: Array,
    layout: Array,
    rows: Array,
    totals: Array,
    cells: Array,
    reached: Array,
) -> None:
    """Add the amounts of each row's leaves to its totals, each tree's from its own place on."""
    for start in range(0, len(rows), len(reached)):
        block, own = rows[start : start + len(reached)], totals[start:]
        _read(noted, layout, block, cells)
        for tree in range(len(roots)):
            for i in range(len(block)):
                reached[i] = roots[tree]
            for first in range(0, len(block), _ABREAST):
                some = reached[first : min(first + _ABREAST, len(block))]
                if len(noted.sides) > 1:
                    _walk(noted, cells[first:], some, True)
                else:
                    _walk(noted, cells[first:], some, False)
            for k in range(amounts.shape[1]):
                place = unsigned(places[tree] + k)
                for i in range(len(block)):
                    own[i, place] += amounts[unsigned(reached[i]), k]
