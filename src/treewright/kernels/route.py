"""The one routing rule, and prediction by it."""

from typing import Any

from treewright.arrays import Array
from treewright.kernels.jit import inline, kernel
from treewright.kernels.machine import choose, prefetch, unsigned
from treewright.kernels.matrix import ADDRESS, STRIDE, value_at
from treewright.model.nodes import SPREAD


@inline
def branch_of(node: Any, keys: Array, targets: Array, value: float) -> Any:
    """Return the branch that a value takes at a node, or `SPREAD`."""
    at, count = node["keys_at"] + 0, node["n_keys"] + 0
    branch = node["rest"] + 0
    if count > 0:
        while count > 1:
            half = count >> 1
            at += choose(keys[unsigned(at + half - 1)] < value, half, 0)
            count -= half
        key = keys[unsigned(at)]
        taken = (value == key) | ((value < key) & (node["by_level"] == 0))
        branch = choose(taken, targets[unsigned(at)], branch)
    return choose(value != value, node["blank"], branch)


@kernel
def descend(
    records: Array,
    keys: Array,
    targets: Array,
    layout: Array,
    first_row: int,
    reached: Array,
    moving: Array,
) -> None:
    """Send rows from the root to a leaf, or to the first node that spreads them.

    As many rows as `moving` holds step down together, so that their memory reads overlap.
    """
    # Short rows that are stored whole are best asked for a block ahead.
    by_rows = len(layout) <= 64 and layout[0, STRIDE] > 8
    for block in range(0, len(reached), len(moving)):
        count = min(len(moving), len(reached) - block)
        for i in range(count):
            moving[i] = block + i
            reached[block + i] = 0
        for column in range(0, len(layout) if by_rows else 0, 8):
            for row in range(first_row + block + count, first_row + block + 2 * count):
                prefetch(layout[column, ADDRESS] + layout[column, STRIDE] * row)
        while count > 0 and records[0]["branches"] > 0:
            still = 0
            for i in range(count):
                row = moving[i]
                here = reached[unsigned(row)]
                node = records[unsigned(here)]
                value = value_at(layout, node["column"], first_row + row)
                branch = branch_of(node, keys, targets, value)
                child = choose(branch == SPREAD, here, node["first"] + branch)
                reached[unsigned(row)] = child
                moving[unsigned(still)] = row
                still += (branch != SPREAD) & (records[unsigned(child)]["branches"] > 0)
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
            value = value_at(layout, node["column"], rows[i])
            branch = branch_of(node, keys, targets, value)
            if branch != SPREAD:
                stack[height] = node["first"] + branch
                height += 1
                continue
            for child in range(node["first"] + node["branches"] - 1, node["first"] - 1, -1):
                if records[child]["share"] > 0:
                    stack[height], parts[height] = child, part * records[child]["share"]
                    height += 1
