"""The one routing rule, and prediction by it."""

import math
from typing import Any

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import choose, prefetch, unsigned
from treewright.kernels.matrix import ADDRESS, STRIDE, value_at
from treewright.model.nodes import SPREAD

INDEXED = 2
"""A `by_level` for a split that lists every level up to its last, so that none is searched for."""


@inline
def branch_of(node: Any, keys: Array, targets: Array, value: float) -> Any:
    """Return the branch that a value takes at a node, or `SPREAD`."""
    at, count = node["keys_at"] + 0, node["n_keys"] + 0
    branch = node["rest"] + 0
    if node["by_level"] == INDEXED:
        listed = value < count
        branch = choose(listed, targets[unsigned(at + int(choose(listed, value, 0.0)))], branch)
    elif count > 0:
        while count > 1:
            half = count >> 1
            at += choose(keys[unsigned(at + half - 1)] < value, half, 0)
            count -= half
        key = keys[unsigned(at)]
        taken = (value == key) | ((value < key) & (node["by_level"] == 0))
        branch = choose(taken, targets[unsigned(at)], branch)
    return choose(value != value, node["blank"], branch)


@helper
def _side(corners: Array, x: float, y: float) -> Any:
    """Return 1 for a point inside a polygon or on its edge, and 2 for any other.

    A point is inside if a ray from it to the right crosses an odd number of edges.
    """
    inside, x0, y0 = False, corners[len(corners) - 2], corners[len(corners) - 1]
    on_edge = False
    for corner in range(len(corners) >> 1):
        x1, y1 = corners[2 * corner], corners[2 * corner + 1]
        turn = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
        within = ((x0 <= x) | (x1 <= x)) & ((x <= x0) | (x <= x1))
        on_edge |= (turn == 0) & within & ((y0 <= y) | (y1 <= y)) & ((y <= y0) | (y <= y1))
        inside ^= ((y0 <= y) & (y < y1) & (turn > 0)) | ((y1 <= y) & (y < y0) & (turn < 0))
        x0, y0 = x1, y1
    return choose((x != x) | (y != y), math.nan, choose(inside | on_edge, 1.0, 2.0))


@inline
def tested_value(node: Any, keys: Array, targets: Array, layout: Array, row: int) -> Any:
    """Return what a node tests in a row: a cell, a weighted sum, or a side of a polygon."""
    if node["n_terms"] == 0:
        return value_at(layout, node["column"], row)
    first, total = node["keys_at"] + node["n_keys"], 0.0
    if node["polygon"] != 0:
        x, y = value_at(layout, targets[first], row), value_at(layout, targets[first + 1], row)
        return _side(keys[first : first + node["n_terms"]], x, y)
    for term in range(first, first + node["n_terms"]):
        total += keys[term] * value_at(layout, targets[term], row)
    return total


@kernel
def descend(
    records: Array,
    keys: Array,
    targets: Array,
    layout: Array,
    root: int,
    rows: Array,
    reached: Array,
    room: Array,
) -> None:
    """Send rows from a root to a leaf, or to the first node that spreads them.

    A block of rows steps down together, so that their memory reads overlap.
    """
    moving, places, stays = room[0], room[1], room[2]
    # Short rows that are stored whole are best asked for a block ahead.
    by_rows = len(layout) <= 64 and layout[0, STRIDE] > 8
    for block in range(0, len(rows), len(moving)):
        count = min(len(moving), len(rows) - block)
        for i in range(count):
            moving[i], places[i], reached[block + i] = block + i, root, root
        for i in range(block + count, min(block + 2 * count, len(rows)) if by_rows else 0):
            for column in range(0, len(layout), 8):
                prefetch(layout[column, ADDRESS] + layout[column, STRIDE] * rows[i])
        while count > 0 and records[root]["branches"] > 0:
            all_stay = True
            for i in range(count):
                node = records[unsigned(places[i])]
                value = tested_value(node, keys, targets, layout, rows[unsigned(moving[i])])
                branch = branch_of(node, keys, targets, value)
                child = choose(branch == SPREAD, places[i], node["first"] + branch)
                stay = (branch != SPREAD) & (records[unsigned(child)]["branches"] > 0)
                places[i], stays[i] = child, stay
                all_stay &= stay
            if not all_stay:
                still = 0
                for i in range(count):
                    row, place, stay = moving[i], places[i], stays[i]
                    moving[unsigned(still)], places[unsigned(still)] = row, place
                    reached[unsigned(row)] = place
                    still += stay
                count = still


@kernel
def blend(
    records: Array,
    keys: Array,
    targets: Array,
    values: Array,
    layout: Array,
    rows: Array,
    reached: Array,
    blended: Array,
    stack: Array,
    parts: Array,
) -> None:
    """Follow every piece of rows that were spread, and add up the values of their leaves.

    `reached` goes from the node where each row stopped to the leaf with its largest piece.
    """
    for i in range(len(rows)):
        stack[0], parts[0], height, largest = reached[i], 1.0, 1, 0.0
        while height > 0:
            height -= 1
            here, part = stack[height], parts[height]
            node = records[here]
            if node["branches"] == 0:
                for k in range(values.shape[1]):
                    blended[i, k] += part * values[here, k]
                if part > largest:
                    reached[i], largest = here, part
                continue
            value = tested_value(node, keys, targets, layout, rows[i])
            branch = branch_of(node, keys, targets, value)
            if branch != SPREAD:
                stack[height] = node["first"] + branch
                height += 1
                continue
            for child in range(node["first"] + node["branches"] - 1, node["first"] - 1, -1):
                if records[child]["share"] > 0:
                    stack[height], parts[height] = child, part * records[child]["share"]
                    height += 1
