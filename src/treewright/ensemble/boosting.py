"""Gradient boosting (Friedman 2001), by Newton's steps.

A tree for the gradient over the hessian, with the hessian as each row's weight, has exactly
Newton's gain as its decrease in variance. So the ordinary search and score apply.
"""

from dataclasses import replace
from queue import SimpleQueue

import numpy as np

from treewright import progress
from treewright.arrays import Array, softmax
from treewright.data.dataset import Dataset
from treewright.data.folds import stratified_holdout
from treewright.ensemble.coding import coded, listed
from treewright.ensemble.grower import Grower
from treewright.ensemble.members import columns_drawn, gain_shares, member_plan
from treewright.errors import SettingError
from treewright.kernels.gradients import pack, pack_logistic
from treewright.learn.plan import Plan
from treewright.learn.predict import route
from treewright.learn.search import Search
from treewright.learn.weights import as_cases
from treewright.model.committee import Committee
from treewright.model.nodes import Nodes
from treewright.parallel import each
from treewright.schema import Schema, Target
from treewright.settings.ensembles import BoostingSettings

_LEAF, _LEAVES = 20, 30
"""A leaf needs this weight by default, or less where a table could not fill so many leaves."""

_MOST_DRAWS = 255
"""A larger tree uses its draws of columns again."""

_BLOCK = 65536
_WHOLE = 2.0**30


class _Loss:
    """Log loss or squared error on some rows, whose `scores` have a line for each kind of tree."""

    def __init__(self, data: Dataset, start: Array) -> None:
        self.data, self.scores = data, start[:, None].repeat(len(data), axis=1)
        self.pairs = np.empty(self.scores.shape, np.int64)
        """Each row's curvature and slope, in whole `units`."""
        self.units = np.ones(2)
        self._y = data.pieces.y
        self._heaviest = float(data.pieces.weight.max())

    def _at(self, span: slice, reach: float) -> tuple[Array, Array]:
        """Return some rows' curvatures and slopes, over the largest that a slope can be."""
        scores, y = self.scores[:, span], self._y[span]
        if not self.data.classify:
            return np.ones(scores.shape, np.float32), ((y - scores) / reach).astype(np.float32)
        chances = softmax(scores.astype(np.float32).T).T
        y = y == np.arange(len(scores))[:, None]
        return chances * (1 - chances), y - chances

    def differentiate(self, threads: int) -> None:
        """Work out every row's curvature and slope."""
        reach = 1.0 if self.data.classify else np.abs(self._y - self.scores[0]).max() or 1.0
        self.units = np.array([1, reach]) * (self._heaviest / _WHOLE)

        def block(first: int) -> None:
            span = slice(first, first + _BLOCK)
            weight = self.data.pieces.weight[span]
            if self.data.width == 3 and self.data.classify:
                pairs = self.pairs[0, span].view(np.int32)
                pack_logistic(self.scores[0, span], self._y[span], weight, 1 / self.units[0], pairs)
                return
            for *own, pairs in zip(*self._at(span, reach), self.pairs[:, span], strict=True):
                pack(own[0], own[1], weight, 1 / self.units[0], pairs.view(np.int32))

        each(block, range(0, len(self.data), _BLOCK), threads)

    def total(self) -> float:
        """Return the loss."""
        (_, y, weight), scores = self.data.pieces, self.scores
        if not self.data.classify:
            return float(weight @ (y - scores[0]) ** 2)
        if len(scores) == 1:
            scores = np.concatenate([0 * scores, scores])
        own = scores[self.data.codes, np.arange(len(y))]
        return float(weight @ (np.logaddexp.reduce(scores) - own))


def _start(data: Dataset) -> Array:
    """Return the totals that are best without any tree."""
    if not data.classify:
        return np.array([np.average(data.pieces.y, weights=data.pieces.weight)])
    totals = data.class_totals()
    start = np.log(np.maximum(totals / totals.sum(), 1e-30))
    return np.asarray(start - start[0] if len(start) == 2 else start)


def _plan(data: Dataset, settings: BoostingSettings, banned: tuple[int, ...]) -> Plan:
    plan, weight = member_plan(settings, data, banned), data.pieces.weight
    total = float(weight.sum())
    # Weights that are not counts have no scale of their own.
    unit = float(weight.mean()) if (weight % 1).any() else 1.0
    least = plan.min_leaf
    if settings.min_samples_leaf is None:
        least = max(least, unit * min(_LEAF, total / unit / _LEAVES))
    return replace(
        plan,
        criterion="variance",
        min_leaf=least,
        min_split=max(plan.min_split, 2 * least),
        min_gain=max(plan.min_gain, 1e-290),
        max_features=columns_drawn(settings.max_features, data, plan),
        unit=unit,
    )


def boosting(counted: Dataset, settings: BoostingSettings, banned: tuple[int, ...]) -> Committee:
    """Learn trees that each take a step down the loss."""
    if not counted.classify and settings.learning_rate >= 2:
        raise SettingError("At a learning_rate of 2 or more, errors only grow. Set one below 2.")
    data, held = as_cases(counted), None
    plan = _plan(data, settings, banned)
    random, start = np.random.default_rng(plan.seed), _start(data)
    first = start[1:] if len(start) == 2 else start
    if settings.n_iter_no_change is not None and len(data) > 1:
        aside = stratified_holdout(data, settings.validation_fraction, random)
        data, held = data.take(~aside), _Loss(data.take(aside), first)
    numbers = replace(data, schema=Schema(Target(""), data.schema.columns))
    search, loss, rows = Search(numbers, plan), _Loss(data, first), data.pieces.rows
    cells, grouped = coded(search, settings.max_bins)
    rate, lines = float(settings.learning_rate), range(len(first))
    # The trees of one round do not depend on each other.
    outer, prior = min(plan.threads, len(lines)), settings.l2_regularization * plan.unit
    growers = [Grower(search, cells, prior, plan.threads // outer) for _ in range(outer)]
    idle = SimpleQueue[Grower]()
    for grower in growers:
        idle.put(grower)
    members, worths, losses = list[Nodes](), list[float](), list[float]()
    drawn, total = np.ones(len(data), bool), search.total_weight

    def step(job: tuple[int, Array]) -> tuple[Nodes, float]:
        (line, offered), grower = job, idle.get()
        try:
            tree, worth = grower.grow(loss.pairs[line], loss.units, drawn, total, offered)
            steps = rate * tree.values[:, 0]
            grower.add(tree, steps, loss.scores[line])
        finally:
            idle.put(grower)
        tree = listed(tree, grouped) if grouped else tree
        if settings.subsample < 1:
            leaves = route(tree, data.matrix, grower.threads, rows[~drawn]).leaves
            loss.scores[line, ~drawn] += steps[leaves]
        if held is not None:
            leaves = route(tree, data.matrix, grower.threads, held.data.pieces.rows).leaves
            held.scores[line] += steps[leaves]
        return tree, worth

    def offer() -> Array:
        if plan.max_features is None:
            return search.allowed[None]
        return search.drawn(min(growers[0].terms.most_nodes, _MOST_DRAWS))[0]

    for done in range(settings.n_estimators):
        loss.differentiate(plan.threads)
        if settings.subsample < 1:
            drawn = random.random(len(data)) < settings.subsample
            drawn[random.integers(len(data))] = True
            total = float(data.pieces.weight[drawn].sum())
        for tree, worth in each(step, [(line, offer()) for line in lines], outer):
            members.append(tree)
            worths.append(worth)
        progress.report((done + 1) / settings.n_estimators)
        if held is not None:
            losses.append(held.total())
            if done - np.argmin(losses) == settings.n_iter_no_change:
                break
    kept = len(first) * (int(np.argmin(losses)) + 1) if losses else len(members)
    shares = gain_shares(members[:kept], np.array(worths[:kept]), numbers, plan)
    return Committee("boosting", tuple(members[:kept]), np.full(kept, rate), start, shares)
