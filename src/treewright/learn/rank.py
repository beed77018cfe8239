"""The second stage of the search: which column, if any, splits each node."""

import math

import numpy as np

from treewright.arrays import Array
from treewright.kernels.score import ENTROPY, GINI
from treewright.learn.search import Search
from treewright.learn.significance import log2_p_value
from treewright.model.nodes import SQUARES, WEIGHT

_GUARD_MARGIN = 1e-3
_MANY_LEVELS = 0.3


def _freedom(stats: Array, classify: bool) -> Array:
    """Return the degrees of freedom of each node's target, as a column."""
    if not classify:
        return np.ones((len(stats), 1))
    present: Array = (stats[:, 1:] > 0).sum(axis=1, keepdims=True)
    return (present - 1).clip(min=1)


def gain_per_bit(search: Search, stats: Array) -> Array | float:
    """Return how much gain amounts to one bit of evidence at each node."""
    criterion, weight = search.rules.criterion, stats[:, WEIGHT, None]
    if criterion == ENTROPY:
        return 1.0
    noise: Array | float = 1.0
    if not search.data.classify:
        noise = stats[:, SQUARES, None] / weight
    elif criterion == GINI:
        impurity = 1 - ((stats[:, 1:] / weight) ** 2).sum(axis=1, keepdims=True)
        noise = impurity / _freedom(stats, True)
    return 2 * math.log(2) * noise


def handicaps(search: Search, found: Array, stats: Array) -> Array | float:
    """Return what each column pays, in gain, for the number of splits that it chose from."""
    cost: Array | float = 0.0
    if search.plan.corrected:
        bits = found["choices"] + math.log2(len(search.guides)) + search.plan.doubt
        cost = bits * search.plan.unit * gain_per_bit(search, stats)
    elif search.plan.quinlan:
        cost = found["choices"] * ~search.nominal * gain_per_bit(search, stats)
    return cost


def bars_for(search: Search, found: Array, stats: Array) -> Array:
    """Return the gain that a better cut of each column must reach, if it is to matter."""
    costs = handicaps(search, found, stats) + np.zeros(found.shape)
    best = np.where(found["gain"] >= 0, found["gain"] - costs, 0)
    alone = search.plan.every_column or search.plan.criterion == "gain_ratio"
    best = best if alone else best.max(axis=1, keepdims=True)
    return np.asarray(np.maximum(np.maximum(best, 0) + costs, search.plan.min_gain))


def gain_ratios(search: Search, found: Array, gain: Array, usable: Array, stats: Array) -> Array:
    """Return the ratio of columns whose gain is at least about average, and -inf for the rest."""
    weight = stats[:, WEIGHT, None]
    many = search.nominal & (search.guides["levels"] >= _MANY_LEVELS * search.total_weight)
    counted = usable if many.all() else usable & ~many
    count = counted.sum(axis=1, keepdims=True)
    average = np.where(counted, gain, 0).sum(axis=1, keepdims=True) / np.maximum(count, 1)
    eligible = usable & (gain >= average - _GUARD_MARGIN * weight)
    if search.plan.quinlan:
        eligible &= count > 0
    return np.where(eligible, gain / (weight * np.maximum(found["information"], 1e-300)), -np.inf)


def chi2_statistics(found: Array, stats: Array, classify: bool) -> Array:
    """Return each split's chi-squared. For numbers, it is the variance explained times the rows."""
    statistic: Array = np.maximum(found["gain"], 0)
    return statistic if classify else statistic * (stats[:, WEIGHT] / stats[:, SQUARES])[:, None]


def log2_p_values(found: Array, stats: Array, classify: bool) -> Array:
    """Return log2 of each split's p-value, before any adjustment."""
    freedom = np.maximum(found["filled"] - 1, 1) * _freedom(stats, classify)
    return log2_p_value(chi2_statistics(found, stats, classify), freedom)


def merits(
    search: Search, found: Array, stats: Array, p_values: Array | None = None
) -> tuple[Array, Array]:
    """Return the merit of each column at each node, -inf if it is barred, and the margin of a tie.

    `p_values` are those of a permutation test. Where they tie, chi-squared's p-values decide.
    """
    plan, tolerance = search.plan, search.rules.tolerance
    margin = tolerance * stats[:, WEIGHT if search.data.classify else SQUARES, None]
    gain = found["gain"]
    usable = gain >= (np.maximum(plan.min_gain - margin, 0) if plan.min_gain else 0)
    if plan.criterion in ("chi2", "permutation"):
        merit = -(log2_p_values(found, stats, search.data.classify) + found["choices"])
        if p_values is not None:
            usable &= p_values <= plan.significance
            usable &= p_values <= np.where(usable, p_values, 1).min(axis=1, keepdims=True)
        elif plan.significance < 1:
            usable &= merit >= -math.log2(plan.significance)
        merit, margin = np.where(usable, merit, -np.inf), 1e-9 + 1e-12 * np.abs(merit)
    else:
        if plan.corrected or plan.quinlan:
            gain = gain - handicaps(search, found, stats)
            usable &= (gain > margin) | (search.nominal & plan.quinlan)
        if plan.criterion == "gain_ratio":
            merit, margin = gain_ratios(search, found, gain, usable, stats), np.array(tolerance)
        else:
            merit = np.where(usable, gain, -np.inf)
    return merit, margin


def choose(
    search: Search, found: Array, stats: Array, p_values: Array | None = None
) -> tuple[Array, Array]:
    """Return the nodes to split, and the column of each. Of columns that tie, the first wins."""
    plan, (merit, margin) = search.plan, merits(search, found, stats, p_values)
    best = merit.max(axis=1, keepdims=True)
    nodes = (
        best > (margin if plan.quinlan and plan.criterion == "gain_ratio" else -np.inf)
    ).nonzero()[0]
    return nodes, (merit >= best - margin).argmax(axis=1)[nodes]
