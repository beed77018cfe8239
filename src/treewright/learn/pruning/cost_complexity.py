"""Cost-complexity pruning (Breiman, Friedman, Olshen and Stone 1984)."""

from collections.abc import Callable
from functools import partial
from operator import add

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.folds import in_folds
from treewright.kernels.shape import weakest_links
from treewright.learn.assemble import cut_back
from treewright.learn.predict import route
from treewright.learn.pruning.risks import errors, impurities
from treewright.learn.recount import held_out_stats
from treewright.model.nodes import WEIGHT, Nodes
from treewright.schema import Target

_TIE = 1e-9
_HIGHEST = 1e300


def default_risk(target: Target, criterion: str = "gini") -> str:
    """Return what a price is set against, if that is not said."""
    return (
        "errors"
        if target.costs
        else "entropy"
        if criterion in ("entropy", "gain_ratio")
        else "gini"
    )


class Subtrees:
    """A tree's nested subtrees, each the best over a range of prices for a leaf.

    A price is in units of risk for each unit of the tree's weight, as in scikit-learn.
    """

    def __init__(self, nodes: Nodes, target: Target, risk: str) -> None:
        self.nodes = nodes
        if risk == "errors" and target.classes:
            risks = (nodes.stats[:, 1:] @ target.cost_matrix).min(axis=1)
        else:
            risks = impurities(nodes.stats, target, risk)
        self._ends = np.empty(len(nodes))
        """The price from which each node is a leaf, or gone. It is infinite for a fixed split."""
        risks = risks / nodes.stats[0, WEIGHT]
        weakest_links(nodes.records, risks, self._ends, np.empty(len(nodes), np.int64))
        self._ends[self._ends <= 1e-14 * abs(risks[0])] = 0
        ends = np.unique(np.append(self._ends[self._ends < np.inf], 0))
        self.prices: Array = ends[np.append(True, ends[1:] > ends[:-1] * (1 + _TIE))]
        """The least price at which each subtree is the best, from the largest subtree down."""

    def leaves_at(self, price: float) -> Array:
        """Mark the nodes that are better as leaves at a price."""
        return self._ends <= price * (1 + _TIE)

    def at(self, price: float) -> Nodes:
        """Return the smallest best subtree at a price."""
        return cut_back(self.nodes, self.leaves_at(price))

    def totals(self, amounts: Array, prices: Array) -> Array:
        """Return an amount's total over the leaves of the best subtree at each price."""
        children = np.bincount(self.nodes.records["parent"][1:], amounts[1:], len(amounts))
        changes = np.where(self.nodes.is_leaf, 0, children - amounts)
        order = np.argsort(-self._ends, kind="stable")
        splits = np.searchsorted(-self._ends[order], -prices * (1 + _TIE))
        totals: Array = amounts[0] + np.append(0, changes[order].cumsum())[splits]
        return totals


def smallest_within(losses: Array, slack: float) -> int:
    """Return the last subtree whose loss is within some slack of the least."""
    return int((losses <= losses.min() + slack + _TIE * np.abs(losses).max()).nonzero()[0][-1])


def _scatter(nodes: Nodes, mean: float, threads: int, data: Dataset) -> float:
    """Return some rows' part of the variance of the total loss."""
    (rows, y, weight), target = data.pieces, data.schema.target
    predicted = route(nodes, data.matrix, threads, rows).predictions(data.schema)
    losses = target.cost_matrix[data.codes, predicted] if data.classify else (predicted - y) ** 2
    return float(weight**2 @ (losses - mean) ** 2)


def cross_validated_price(
    whole: Subtrees,
    data: Dataset,
    grow: Callable[[Dataset], Subtrees],
    folds: int,
    one_se: bool,
    seed: int,
    threads: int,
) -> float:
    """Return the price whose trees err least on held-out folds; of those that tie, the highest."""
    prices, folds = whole.prices, min(folds, data.size)
    if len(prices) == 1:
        return 0.0
    # Each subtree is stood for by the geometric middle of its range of prices.
    middles = np.append(np.sqrt(prices[:-1]) * np.sqrt(prices[1:]), _HIGHEST)
    losses, trials = np.zeros(len(prices)), []
    for fold, (training, test) in enumerate(in_folds(data, folds, seed)):
        with progress.part(fold / folds, (fold + 1) / folds):
            trial = grow(training)
        stats = held_out_stats(trial.nodes, test, threads)
        losses += trial.totals(errors(trial.nodes, stats, data.schema.target), middles)
        trials.append((trial, test))
    best = smallest_within(losses, 0)
    if one_se:
        mean = losses[best] / data.total_weight
        jobs = ((partial(_scatter, t.at(middles[best]), mean, threads), test) for t, test in trials)
        spread = np.sqrt(sum(test.total(job, add) for job, test in jobs))
        best = smallest_within(losses, spread)
    return float(prices[best])
