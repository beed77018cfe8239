"""Scores on a table that is on a cluster: those that add up, part by part."""

import math
from operator import add
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.errors import SettingError
from treewright.evaluation.metrics import Outcomes, by_class, scores_of
from treewright.evaluation.results import Scores
from treewright.evaluation.trials import trial_of
from treewright.learn.recount import root_stats
from treewright.model.committee import Model, trees_of
from treewright.model.nodes import MEAN, SQUARES, WEIGHT

Sums = dict[str, Array]


def _added(one: Sums, other: Sums) -> Sums:
    return {name: add(one.get(name, 0), other.get(name, 0)) for name in one | other}


def _sums(model: Model, trained: Dataset, tested: Dataset) -> Sums:
    stats = root_stats(trained)
    usual = (stats[1:] / stats[WEIGHT] if tested.classify else stats[MEAN : MEAN + 1])[None]

    def job(part: Dataset) -> Sums:
        if not len(part):
            return {}
        trial = trial_of(model, part, part, np.arange(len(part)), 1)._replace(usual=usual)
        held = Outcomes([trial], part)
        losses = held.losses(part.schema.target) | {
            "weight": np.ones(len(part)),
            "squares": held.weight,
        }
        losses["main squared"] = losses["main"] ** 2
        sums = {name: held.weight @ amounts for name, amounts in losses.items()}
        return sums | ({"confusion": held.confusion()} if part.classify else {})

    return tested.total(job, _added)


def summed_scores(
    name: str,
    trials: list[tuple[Model, Dataset, Dataset]],
    rounds: int,
    training: tuple[Model, Dataset] | None,
) -> Scores:
    """Score some models, each with its training and its test rows."""
    sums: Sums = {}
    for trial in trials:
        sums = _added(sums, _sums(*trial))
    if not sums:
        raise SettingError("No row was held out. Hold out more, or give more rows.")
    weight, tested = float(sums["weight"]), trials[0][2]
    means = {key: float(own) / weight for key, own in sums.items() if key != "confusion"}
    rows = weight**2 / float(sums["squares"]) / rounds
    error = math.sqrt(max(means["main squared"] - means["main"] ** 2, 0) / max(rows - 1, 1))
    seen = None
    if training is not None:
        own = _sums(training[0], training[1], training[1])
        seen = float(own["main"] / own["weight"])
    trees = [tree for model, _, _ in trials for tree in trees_of(model)]
    common: dict[str, Any] = {
        "name": name,
        "leaves": float(np.mean([tree.n_leaves for tree in trees])),
        "depth": float(np.mean([tree.depth for tree in trees])),
    }
    target, variance = tested.schema.target, 0.0
    if target.classes:
        common |= by_class(sums["confusion"] / rounds, target)
    else:
        stats = root_stats(tested if training is None or len(trials) == 1 else training[1])
        variance = stats[SQUARES] / stats[WEIGHT]
    return scores_of(means, seen, rows, error, variance, target, common)
