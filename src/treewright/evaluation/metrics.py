"""Scores from held-out predictions."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.evaluation.results import ClassScore, Gain, Range, Scores
from treewright.evaluation.trials import Trial
from treewright.export.wilson import Z, wilson
from treewright.schema import Target

_SHARES = np.arange(1, 11) / 10
_OUT_OF_BAG = 0.632


class Curve(NamedTuple):
    """What is taken as the bar on a class's probability falls. Rows that tie come together."""

    found: Array
    """The share of the class's rows."""
    others: Array
    """The share of the other rows."""
    taken: Array
    """The share of all rows."""

    @staticmethod
    def of(chances: Array, hits: Array, weight: Array) -> Curve | None:
        """Return the curve of some rows, if both the class and others are among them."""
        order = np.unique(-chances, return_inverse=True)[1]
        found, others = (
            np.append(0, np.bincount(order, weight * h).cumsum()) for h in (hits, ~hits)
        )
        if found[-1] == 0 or others[-1] == 0:
            return None
        return Curve(*(sums / sums[-1] for sums in (found, others, found + others)))

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        return float(np.trapezoid(self.found, self.others))


def _ranked(chances: Array, hits: Array, weight: Array) -> Array | None:
    """Return the AUC, then the gains at each tenth."""
    curve = Curve.of(chances, hits, weight)
    return curve and np.append(curve.auc, np.interp(_SHARES, curve.taken, curve.found))


def confusion(actual: Array, predicted: Array, weight: Array, count: int) -> Array:
    """Return the weight of rows by actual class, then by predicted class."""
    return np.bincount(actual * count + predicted, weight, count * count).reshape(count, count)


class Outcomes:
    """The predictions of some trials, end to end, beside the truth."""

    def __init__(self, trials: Sequence[Trial], data: Dataset) -> None:
        self.trials, self.data, self.target = trials, data, data.schema.target
        self.rows = np.concatenate([trial.rows for trial in trials])
        self.values = np.concatenate([trial.values for trial in trials])
        self.predicted = np.concatenate([trial.predicted for trial in trials])
        self.usual = np.concatenate([t.usual.repeat(len(t.rows), axis=0) for t in trials])
        self.y, self.weight = data.pieces.y[self.rows], data.pieces.weight[self.rows]
        self.actual = self.y.astype(np.int64) if data.classify else self.y

    def mean(self, amounts: Array) -> float:
        """Return the weighted mean of an amount."""
        return float(np.average(amounts, weights=self.weight))

    def losses(self, judge: Target) -> dict[str, Array]:
        """Return, row by row, each score that is a mean. Costs are those of the `judge`."""
        if not self.data.classify:
            gaps = self.predicted - self.y
            return {
                "main": gaps**2,
                "mae": np.abs(gaps),
                "baseline": (self.usual[:, 0] - self.y) ** 2,
            }
        predicted, costs = self.predicted, judge.cost_matrix
        own = np.take_along_axis(self.values, self.actual[:, None], axis=1)[:, 0]
        return {
            "main": (predicted == self.actual).astype(np.float64),
            "brier": (self.values**2).sum(axis=1) - 2 * own + 1,
            "cost": costs[self.actual, predicted],
            "baseline": self.usual.argmax(axis=1) == self.actual,
            "baseline_cost": costs[self.actual, judge.decide(self.usual)],
        }

    def confusion(self) -> Array:
        """Return the weight of rows by actual class, then by predicted class."""
        return confusion(self.actual, self.predicted, self.weight, len(self.target.classes))

    def size_and_error(self, amounts: Array) -> tuple[float, float]:
        """Return the effective number of rows, and the standard error of an amount's mean.

        A row that is tested many times still counts once.
        """
        weight = self.data.pieces.weight
        times = np.bincount(self.rows, minlength=len(weight))
        by_row, weight = (
            np.bincount(self.rows, amounts, len(weight))[times > 0] / times[times > 0],
            weight[times > 0],
        )
        rows = float(weight.sum() ** 2 / (weight @ weight))
        variance = np.average((by_row - np.average(by_row, weights=weight)) ** 2, weights=weight)
        return rows, math.sqrt(variance / max(rows - 1, 1))

    def ranking(self, label: int) -> Array | None:
        """Return the AUC and gains of one class, averaged over the folds that can rank it.

        Pooling would set one tree's probabilities against another's, which misjudges weak trees.
        """
        ends = np.cumsum([len(trial.rows) for trial in self.trials])[:-1]
        arrays = self.values[:, label], self.actual == label, self.weight
        by_fold = [
            _ranked(*fold) for fold in zip(*(np.split(a, ends) for a in arrays), strict=True)
        ]
        ranked = [result for result in by_fold if result is not None]
        return np.mean(ranked, axis=0) if ranked else None


def _ratio(part: float, total: float) -> float | None:
    return part / total if total > 0 else None


def by_class(confusion: Array, target: Target) -> dict[str, Any]:
    """Return the scores that follow from a confusion matrix."""
    right, actual, called = (
        a.tolist() for a in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    return {
        "confusion": tuple(map(tuple, confusion.tolist())),
        "classes": tuple(
            ClassScore(label, actual[k], _ratio(right[k], called[k]), _ratio(right[k], actual[k]))
            for k, label in enumerate(target.classes)
        ),
    }


def _for_classes(held: Outcomes, target: Target, positive: int) -> dict[str, Any]:
    count = len(target.classes)
    rankings = {k: held.ranking(k) for k in ([positive] if count == 2 else range(count))}
    aucs = [ranking[0] for ranking in rankings.values() if ranking is not None]
    gains = (
        ()
        if (own := rankings[positive]) is None
        else zip(_SHARES.tolist(), own[1:].tolist(), strict=True)
    )
    return {
        **by_class(held.confusion() * (len(np.unique(held.rows)) / len(held.rows)), target),
        "auc": float(np.mean(aucs)) if aucs else None,
        "positive": target.classes[positive],
        "gains": tuple(Gain(share, gain, gain / share) for share, gain in gains),
    }


def _difference(held: Outcomes, ours: Array, theirs: Array) -> Range:
    gap, reach = held.mean(ours - theirs), Z * held.size_and_error(ours - theirs)[1]
    # A difference of two roots is the difference of the squares over the sum of the roots.
    roots = math.sqrt(held.mean(ours)) + math.sqrt(held.mean(theirs))
    divisor = 1.0 if held.data.classify else roots or 1.0
    return (gap - reach) / divisor, (gap + reach) / divisor


def scores(
    name: str,
    held: Outcomes,
    training: Outcomes | None,
    first: Outcomes | None,
    bootstrap: bool,
    positive: int,
    judge: Target,
) -> Scores:
    """Summarise a model's held-out predictions, and compare them with those of the `first`."""
    losses, target = held.losses(judge), held.target
    means = {key: held.mean(amounts) for key, amounts in losses.items()}
    seen = (
        {} if training is None else {k: training.mean(a) for k, a in training.losses(judge).items()}
    )
    if bootstrap:
        means = {
            key: _OUT_OF_BAG * mean + (1 - _OUT_OF_BAG) * seen[key] for key, mean in means.items()
        }
    rows, error = held.size_and_error(losses["main"])
    common: dict[str, Any] = {
        "name": name,
        "difference": first and _difference(held, losses["main"], first.losses(judge)["main"]),
        "leaves": float(np.mean([trial.leaves for trial in held.trials])),
        "depth": float(np.mean([trial.depth for trial in held.trials])),
    }
    common |= _for_classes(held, target, positive) if target.classes else {}
    variance = held.mean((held.y - held.mean(held.y)) ** 2)
    return scores_of(means, seen.get("main"), rows, error, variance, judge, common)


def scores_of(
    means: dict[str, float],
    training: float | None,
    rows: float,
    error: float,
    variance: float,
    judge: Target,
    common: dict[str, Any],
) -> Scores:
    """Put scores together from the means of `Outcomes.losses`, and the main one's error."""
    main = means["main"]
    if judge.classes:
        return Scores(
            accuracy=main,
            interval=wilson(main, rows),
            baseline=means["baseline"],
            training=training,
            brier=means["brier"],
            cost=means["cost"] if judge.costs else None,
            baseline_cost=means["baseline_cost"] if judge.costs else None,
            **common,
        )
    return Scores(
        rmse=math.sqrt(main),
        interval=(math.sqrt(max(main - Z * error, 0)), math.sqrt(main + Z * error)),
        baseline=math.sqrt(means["baseline"]),
        training=None if training is None else math.sqrt(training),
        mae=means["mae"],
        r2=1 - main / variance if variance > 0 else None,
        **common,
    )
