"""How the present tree does on a set of rows. It is quick enough to follow every edit."""

import math
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.building.roles import HOLDOUT, ROLES, TRAINING
from treewright.building.state import Moment
from treewright.data.dataset import Dataset
from treewright.evaluation.metrics import Curve
from treewright.intervals import wilson
from treewright.learn.predict import route


class Answers(NamedTuple):
    """What a tree says of some rows, beside the truth. Rows that are alike in both are pooled."""

    values: Array
    predicted: Array
    actual: Array
    weight: Array

    @staticmethod
    def of(moment: Moment, data: Dataset) -> "Answers":
        """Predict some rows, exactly as `predict` would."""
        nodes, (rows, y, weight) = moment.nodes, data.pieces
        arrivals = route(nodes, data.matrix, moment.pool.threads, rows)
        predicted = arrivals.predictions(moment.schema)
        if not data.classify:
            return Answers(predicted[:, None], predicted, y, weight)
        if len(arrivals.spread):
            return Answers(arrivals.values(moment.schema), predicted, data.codes, weight)
        totals = np.bincount(arrivals.leaves * (data.width - 1) + data.codes, weight)
        leaves, actual = np.divmod(totals.nonzero()[0], data.width - 1)
        decisions = nodes.decisions(moment.schema.target)
        return Answers(nodes.values[leaves], decisions[leaves], actual, totals[totals > 0])

    def confusion(self) -> Array:
        """Return the weight of rows by actual class, then by predicted class."""
        count = self.values.shape[1]
        cells = np.bincount(self.actual * count + self.predicted, self.weight, count * count)
        return cells.reshape(count, count)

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
        usual = np.average(moment.counted.pieces.y, weights=moment.counted.pieces.weight)
        return {
            "rows": total,
            "rmse": math.sqrt(squared),
            "mae": float(weight @ np.abs(gaps)) / total,
            "r2": 1 - squared / variance if variance > 0 else None,
            "baseline": math.sqrt(weight @ (y - usual) ** 2 / total),
        }
    confusion, curve, target = answers.confusion(), answers.curve(positive), moment.schema.target
    correct, own = float(confusion.trace()), data.pieces.weight
    low, high = wilson(correct / total, total**2 / float(own @ own))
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
