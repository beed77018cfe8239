"""What each node would lose as a leaf, and the best subtree for any such losses."""

import numpy as np

from treewright.arrays import Array
from treewright.kernels.shape import best_subtree
from treewright.learn.assemble import cut_back
from treewright.model.nodes import MEAN, SQUARES, WEIGHT, Nodes
from treewright.schema import Target


def errors(nodes: Nodes, stats: Array, target: Target) -> Array:
    """Return the cost, errors or squared error of each node's prediction on some statistics."""
    decisions = nodes.decisions(target)
    if not target.classes:
        squared: Array = stats[:, SQUARES] + stats[:, WEIGHT] * (stats[:, MEAN] - decisions) ** 2
        return squared
    costs: Array = (stats[:, 1:] * target.cost_matrix.T[decisions]).sum(axis=1)
    return costs


def impurities(stats: Array, target: Target, kind: str) -> Array:
    """Return each node's weight times its Gini impurity, its entropy or its variance."""
    if not target.classes:
        return stats[:, SQUARES]
    counts = stats[:, 1:]
    shares = counts / np.maximum(stats[:, WEIGHT, None], 1e-300)
    surprise = 1 - shares if kind == "gini" else -np.log2(np.where(shares > 0, shares, 1))
    totals: Array = (counts * surprise).sum(axis=1)
    return totals


def cheapest(nodes: Nodes, as_leaf: Array, as_split: Array | None = None) -> Nodes:
    """Return the subtree of least total cost and, of those that tie, the smallest."""
    costs, cut = np.array(as_leaf, np.float64), np.empty(len(nodes), bool)
    margin = 1e-12 * float(np.abs(costs[np.isfinite(costs)]).max(initial=0))
    splits = np.zeros(len(nodes)) if as_split is None else as_split
    best_subtree(nodes.records, costs, splits, margin, cut)
    return cut_back(nodes, cut)
