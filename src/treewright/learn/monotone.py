"""Monotone constraints: the midpoint of two constrained siblings separates all below them."""

from dataclasses import replace

import numpy as np

from treewright.arrays import Array
from treewright.kernels.shape import narrow
from treewright.model.nodes import MEAN, WEIGHT, Nodes


def means(stats: Array, classify: bool) -> Array:
    """Return the number that is constrained: the mean, or the rate of the last class."""
    return stats[:, -1] / np.maximum(stats[:, WEIGHT], 1e-300) if classify else stats[:, MEAN]


def limits_of(records: Array, stats: Array, classify: bool, directions: Array) -> Array:
    """Return the range of every node of a tree."""
    limits = np.tile([-np.inf, np.inf], (len(records), 1))
    narrow(records, means(stats, classify), directions, 1, len(records), limits)
    return limits


def monotone(nodes: Nodes, classify: bool, directions: Array | None) -> Nodes:
    """Return a tree whose values obey any monotone constraints."""
    if directions is None:
        return nodes
    values = nodes.values.copy()
    limits = limits_of(nodes.records, nodes.stats, classify, directions)
    values[:, -1] = np.clip(values[:, -1], *limits.T)
    if values.shape[1] == 2:
        values[:, 0] = 1 - values[:, 1]
    return replace(nodes, values=values)
