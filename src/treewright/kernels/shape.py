"""Passes over a tree's nodes. Children always come after their parents."""

import math

from treewright.arrays import Array
from treewright.kernels.jit import kernel
from treewright.kernels.score import VARIANCE, term
from treewright.model.nodes import MEAN, WEIGHT


@kernel
def breadth_first(records: Array, cut: Array, roots: int, order: Array, renumbered: Array) -> int:
    """Copy the nodes that remain when those marked `cut` become leaves, and return their count.

    `order` starts with the roots. A fixed split is never cut.
    """
    for root in range(roots):
        renumbered[root]["parent"] = -1
    index, count, n_keys = 0, roots, 0
    while index < count:
        old, new = records[order[index]], renumbered[index]
        new["share"], new["fixed"] = old["share"], old["fixed"]
        if old["branches"] > 0 and (old["fixed"] != 0 or not cut[order[index]]):
            new["first"], new["branches"], new["column"] = count, old["branches"], old["column"]
            new["by_level"], new["keys_at"], new["n_keys"] = old["by_level"], n_keys, old["n_keys"]
            new["rest"], new["blank"] = old["rest"], old["blank"]
            new["n_terms"], new["polygon"], new["maker"] = (
                old["n_terms"],
                old["polygon"],
                old["maker"],
            )
            n_keys += old["n_keys"] + old["n_terms"]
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


@kernel
def narrow(
    records: Array, means: Array, directions: Array, start: int, end: int, limits: Array
) -> None:
    """Give some nodes the ranges that keep their means monotone, from their parents' ranges."""
    for node in range(start, end):
        parent = records[node]["parent"]
        split, low, high = records[parent], limits[parent, 0], limits[parent, 1]
        branch, limits[node, 0], limits[node, 1] = node - split["first"], low, high
        # Blanks have no place in the order, whether they are the second branch or the third.
        if split["n_keys"] > 0 and branch < 2 and directions[split["column"]] != 0:
            middle = (means[split["first"]] + means[split["first"] + 1]) / 2
            lower = directions[split["column"]] * (2 * branch - 1) < 0
            limits[node, int(lower)] = min(max(middle, low), high)


@kernel
def best_subtree(
    records: Array, costs: Array, split_costs: Array, margin: float, cut: Array
) -> None:
    """Mark the nodes that cost no more as leaves than the best that can be made below them.

    `costs` holds each node's cost as a leaf, and gets the cost of its best subtree.
    """
    for index in range(len(records) - 1, -1, -1):
        node, below = records[index], split_costs[index]
        for child in range(node["first"], node["first"] + node["branches"]):
            below += costs[child]
        cheaper = node["fixed"] == 0 and costs[index] <= below + margin
        cut[index] = node["branches"] == 0 or cheaper
        if not cut[index]:
            costs[index] = below


@kernel
def weakest_links(records: Array, risks: Array, prices: Array, stack: Array) -> None:
    """Find the price of a leaf from which each node is better as a leaf (Breiman et al. 1984)."""
    for index in range(len(records) - 1, -1, -1):
        fixed = records[index]["fixed"] != 0 and records[index]["branches"] > 0
        price, last_count = math.inf if fixed else 0.0, -1
        # Newton's method on a concave, piecewise linear cost: it ends in a few exact steps.
        while records[index]["branches"] > 0 and not fixed:
            stack[0], height, risk, count = index, 1, 0.0, 0
            while height > 0:
                height -= 1
                here = stack[height]
                if here != index and prices[here] <= price:
                    risk, count = risk + risks[here], count + 1
                else:
                    for b in range(records[here]["branches"]):
                        stack[height] = records[here]["first"] + b
                        height += 1
            if count == last_count:
                break
            price, last_count = max(price, (risks[index] - risk) / (count - 1)), count
        prices[index] = price
    for index in range(1, len(records)):
        prices[index] = min(prices[index], prices[records[index]["parent"]])
