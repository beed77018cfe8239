"""Monotone constraints: the midpoint of two constrained siblings separates all below them."""

from itertools import pairwise

import numpy as np

from treewright.arrays import Array
from treewright.model.nodes import MEAN, WEIGHT


def means(stats: Array, classify: bool) -> Array:
    """Return the number that is constrained: the mean, or the rate of the last class."""
    return stats[:, -1] / np.maximum(stats[:, WEIGHT], 1e-300) if classify else stats[:, MEAN]


def narrow(
    records: Array, stats: Array, classify: bool, directions: Array, children: slice, limits: Array
) -> None:
    """Give some nodes their ranges, from their parents' ranges and splits."""
    parent = records["parent"][children]
    split, (low, high) = records[parent], limits[parent].T
    branch = np.arange(children.start, children.stop) - split["first"]
    # Blanks have no place in the order, whether they are the second branch or the third.
    direction = np.where((split["n_keys"] > 0) & (branch < 2), directions[split["column"]], 0)
    sides = means(stats[split["first"]], classify) + means(stats[split["first"] + 1], classify)
    middle, upper = np.clip(sides / 2, low, high), direction * (2 * branch - 1)
    limits[children, 0] = np.where(upper > 0, middle, low)
    limits[children, 1] = np.where(upper < 0, middle, high)


def limits_of(records: Array, stats: Array, classify: bool, directions: Array) -> Array:
    """Return the range of every node of a tree."""
    limits = np.tile([-np.inf, np.inf], (len(records), 1))
    levels = records["depth"].searchsorted(np.arange(1, records["depth"][-1] + 2)).tolist()
    for start, end in pairwise(levels):
        narrow(records, stats, classify, directions, slice(start, end), limits)
    return limits


def constrain(
    records: Array, stats: Array, classify: bool, directions: Array, values: Array
) -> None:
    """Bring the values of a tree's nodes within their ranges."""
    values[:, -1] = np.clip(values[:, -1], *limits_of(records, stats, classify, directions).T)
    if values.shape[1] == 2:
        values[:, 0] = 1 - values[:, 1]
