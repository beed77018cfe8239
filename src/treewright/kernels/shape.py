"""Passes over a tree's nodes. Children always come after their parents."""

from treewright.arrays import Array
from treewright.kernels.jit import kernel
from treewright.kernels.score import VARIANCE, term
from treewright.model.nodes import MEAN, WEIGHT


@kernel
def breadth_first(records: Array, cut: Array, order: Array, renumbered: Array) -> int:
    """Copy the nodes that remain when those marked `cut` become leaves, and return their count."""
    order[0], count, n_keys = 0, 1, 0
    renumbered[0]["parent"], renumbered[0]["depth"] = -1, 0
    index = 0
    while index < count:
        old, new = records[order[index]], renumbered[index]
        new["share"] = old["share"]
        if old["branches"] > 0 and not cut[order[index]]:
            new["first"], new["branches"], new["column"] = count, old["branches"], old["column"]
            new["by_level"], new["keys_at"], new["n_keys"] = old["by_level"], n_keys, old["n_keys"]
            new["rest"], new["blank"] = old["rest"], old["blank"]
            n_keys += old["n_keys"]
            for b in range(old["branches"]):
                order[count] = old["first"] + b
                renumbered[count]["parent"], renumbered[count]["depth"] = index, new["depth"] + 1
                count += 1
        index += 1
    return count


@kernel
def sum_leaves(records: Array, amounts: Array) -> None:
    """Replace each inner node's amount by the total of the leaves below it."""
    for index in range(len(records) - 1, -1, -1):
        node = records[index]
        if node["branches"] > 0:
            amounts[index] = 0.0
            for child in range(node["first"], node["first"] + node["branches"]):
                amounts[index] += amounts[child]


@kernel
def split_gains(records: Array, stats: Array, criterion: int, gains: Array) -> None:
    """Score each inner node's split from its children's statistics."""
    for child in range(1, len(records)):
        parent, weight = records[child]["parent"], stats[child, WEIGHT]
        if criterion == VARIANCE:
            gap = stats[child, MEAN] - stats[parent, MEAN]
            gains[parent] += term(criterion, weight * gap, weight, 0.0)
        else:
            for s in range(1, stats.shape[1]):
                rate = stats[parent, s] / stats[parent, WEIGHT]
                gains[parent] += term(criterion, stats[child, s], weight, rate)
