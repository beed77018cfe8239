"""Bagging, with columns drawn at each split (Breiman 1996, 2001)."""

from dataclasses import replace

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.ensemble.members import columns_drawn, gain_shares, member_plan, tree_settings
from treewright.learn.assemble import separated, signed
from treewright.learn.drawn import ranks_of, suits
from treewright.learn.fit import fit, only_grows
from treewright.learn.grow import grow
from treewright.learn.monotone import monotone
from treewright.learn.predict import route
from treewright.learn.search import Search
from treewright.learn.weights import as_cases
from treewright.model.committee import Committee
from treewright.model.nodes import Nodes
from treewright.parallel import SIDE_BY_SIDE, spread
from treewright.settings.ensembles import ForestSettings

_TOGETHER = 8_000_000
"""Trees grow in one pass while they have this many cells between them."""

_LEAST = 1_000_000
"""A pass over fewer cells is mostly Python, which threads cannot share."""


def _draws(rows: int, seed: int, tree: int) -> Array:
    """Return how often each row is in one tree's bootstrap sample."""
    return np.bincount(np.random.default_rng([seed, tree]).integers(rows, size=rows), None, rows)


def forest(counted: Dataset, settings: ForestSettings, banned: tuple[int, ...]) -> Committee:
    """Learn a forest."""
    data, own, count = as_cases(counted), tree_settings(settings), settings.n_estimators
    plan = member_plan(settings, data, banned)
    plan = replace(
        plan, max_features=columns_drawn(settings.max_features, data, plan), redraws=True
    )
    cells, direct = len(data) * len(data.schema.columns), only_grows(own, data, plan)
    size = min(max(_TOGETHER // cells, 1), max(-(-count // 4), _LEAST // cells)) if direct else 1
    groups = [range(first, min(first + size, count)) for first in range(0, count, size)]
    outer = min(plan.threads, len(groups)) if cells <= SIDE_BY_SIDE else 1
    finished = list[None]()
    if direct and outer > 1 and suits(Search(data, plan)):
        ranks_of(data, plan.threads)  # or one thread would sort while the others wait

    def learn(trees: range) -> list[Nodes]:
        samples = [data.weighted(_draws(len(data), plan.seed, tree)) for tree in trees]
        seed = int(np.random.default_rng([plan.seed, trees[0], 1]).integers(2**31))
        threads = max(plan.threads // outer, 1)
        with progress.watching(None):
            if direct:
                together = replace(plan, seed=seed, threads=threads)
                grown = signed(grow(data, together, [s.pieces for s in samples]), own.algorithm)
                found = [monotone(t, data.classify, plan.directions) for t in separated(grown)]
            else:
                drawn = {"max_features": plan.max_features, "redraws": True, "banned": plan.banned}
                found = [fit(samples[0], own, None, True, seed=seed, threads=threads, **drawn)]
        finished.append(None)
        progress.report(len(finished) / len(groups))
        return found

    members = tuple(tree for trees in spread(learn, groups, outer) for tree in trees)
    weights, start = np.full(count, 1 / count), np.zeros(len(data.schema.target.classes) or 1)
    return Committee("forest", members, weights, start, gain_shares(members, weights, data, plan))


def out_of_bag_score(committee: Committee, counted: Dataset, settings: ForestSettings) -> float:
    """Return the accuracy, or R², with each row judged by the trees that never saw it."""
    data = as_cases(counted)
    plan, (rows, y, weight) = member_plan(settings, data, ()), data.pieces
    totals, voters = np.zeros((len(data), len(committee.start))), np.zeros(len(data))
    for tree, member in enumerate(committee.members):
        unseen = _draws(len(data), plan.seed, tree) == 0
        totals[unseen] += route(member, data.matrix, plan.threads, rows[unseen]).values(data.schema)
        voters += unseen
    if not (judged := voters > 0).any():
        return np.nan
    values, y, weight = totals[judged] / voters[judged, None], y[judged], weight[judged]
    if data.classify:
        return float(np.average(data.schema.target.decide(values) == y, weights=weight))
    squares = weight @ (y - np.average(y, weights=weight)) ** 2
    return float(1 - weight @ (y - values[:, 0]) ** 2 / squares) if squares > 0 else np.nan
