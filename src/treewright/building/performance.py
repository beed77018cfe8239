"""How the present tree does on a set of rows. It is quick enough to follow every edit."""

import math
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.building.roles import HOLDOUT, ROLES, TRAINING
from treewright.building.state import Moment
from treewright.data.dataset import Dataset
from treewright.evaluation.metrics import Curve, confusion
from treewright.export.wilson import wilson
from treewright.learn.predict import route
from treewright.model.nodes import MEAN, Nodes


class Answers(NamedTuple):
    """What a tree says of some rows, beside the truth. Rows that are alike in both are pooled."""

    values: Array
    predicted: Array
    actual: Array
    weight: Array

    @staticmethod
    def of(moment: Moment, data: Dataset) -> Answers:
        """Predict some rows, exactly as `predict` would."""
        if data.whole is None:
            return Answers._at_hand(moment.nodes, data, moment.pool.threads)
        nodes, classify = moment.nodes, data.classify
        return data.total(
            lambda part: Answers._at_hand(nodes, part, 1)._pooled(classify),
            lambda *both: Answers(*map(np.concatenate, zip(*both, strict=True)))._pooled(classify),
        )

    def _pooled(self, classify: bool) -> Answers:
        """Pool rows whose chances agree to three places. Numbers keep their mean and variance."""
        keys = [self.values.round(3), self.predicted, self.actual] if classify else [self.predicted]
        _, firsts, groups = np.unique(np.column_stack(keys), True, True, axis=0)
        own, weights = Answers(*(array[firsts] for array in self)), np.bincount(groups, self.weight)
        if classify:
            return own._replace(weight=weights)
        means = np.bincount(groups, self.weight * self.actual) / weights
        reach = np.sqrt(
            np.bincount(groups, self.weight * (self.actual - means[groups]) ** 2) / weights
        )
        ends = (own._replace(actual=means + sign * reach, weight=weights / 2) for sign in (-1, 1))
        return Answers(*map(np.concatenate, zip(*ends, strict=True)))

    @staticmethod
    def _at_hand(nodes: Nodes, data: Dataset, threads: int) -> Answers:
        rows, y, weight = data.pieces
        arrivals = route(nodes, data.matrix, threads, rows)
        predicted = arrivals.predictions(data.schema)
        if not data.classify:
            return Answers(predicted[:, None], predicted, y, weight)
        if len(arrivals.spread):
            return Answers(arrivals.values(data.schema), predicted, data.codes, weight)
        totals = np.bincount(arrivals.leaves * (data.width - 1) + data.codes, weight)
        leaves, actual = np.divmod(totals.nonzero()[0], data.width - 1)
        decisions = nodes.decisions(data.schema.target)
        return Answers(nodes.values[leaves], decisions[leaves], actual, totals[totals > 0])

    def confusion(self) -> Array:
        """Return the weight of rows by actual class, then by predicted class."""
        return confusion(self.actual, self.predicted, self.weight, self.values.shape[1])

    def curve(self, positive: int) -> Curve | None:
        """Return the ROC and gains curve of a class."""
        return Curve.of(self.values[:, positive], self.actual == positive, self.weight)


def sets_of(moment: Moment, roles: tuple[int, ...]) -> dict[str, Dataset]:
    """Return the rows of those of some roles that have any."""
    known = {TRAINING: moment.counted, HOLDOUT: moment.holdout}
    found = {ROLES[role]: known[role] if role in known else moment.others(role) for role in roles}
    return {name: data for name, data in found.items() if len(data)}


def summary(
    moment: Moment, data: Dataset, answers: Answers, positive: int | None
) -> dict[str, float | None]:
    """Return the scores on one set, beside those of a tree of one leaf."""
    weight, total = answers.weight, float(answers.weight.sum())
    if positive is None:
        gaps, y = answers.predicted - answers.actual, answers.actual
        squared = float(weight @ gaps**2) / total
        variance = float(weight @ (y - weight @ y / total) ** 2) / total
        usual = moment.nodes.stats[0, MEAN]
        return {
            "rows": total,
            "rmse": math.sqrt(squared),
            "mae": None if data.whole else float(weight @ np.abs(gaps)) / total,
            "r2": 1 - squared / variance if variance > 0 else None,
            "baseline": math.sqrt(weight @ (y - usual) ** 2 / total),
        }
    confusion, curve, target = answers.confusion(), answers.curve(positive), moment.schema.target
    correct, own = float(confusion.trace()), data.pieces.weight
    low, high = wilson(
        correct / total, total**2 / (data.facts.squares if data.whole else own @ own)
    )
    return {
        "rows": total,
        "correct": correct,
        "incorrect": float(weight @ (answers.predicted != answers.actual)),
        "accuracy": correct / total,
        "accuracy_low": low,
        "accuracy_high": high,
        "baseline": float(confusion[moment.commonest].sum()) / total,
        "auc": curve and curve.auc,
        "cost": float((confusion * target.cost_matrix).sum()) / total if target.costs else None,
    }
