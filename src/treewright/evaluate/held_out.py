"""The quick held-out score that comes with every fitted tree."""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from treewright import progress
from treewright.data.dataset import Dataset
from treewright.learn.fit import fit
from treewright.learn.predict import route
from treewright.settings import Settings

_MOST_FOR_FOLDS = 20_000


class Score(Struct):
    """A held-out accuracy or RMSE, beside that of always giving the same answer."""

    method: str
    metric: str
    value: float
    baseline: float


def held_out_score(data: Dataset, settings: Settings) -> Score | None:
    """Cross-validate a small table, or hold out a fifth of a large one."""
    if len(data) < 2:
        return None
    small = len(data) <= _MOST_FOR_FOLDS
    count = min(10, len(data)) if small else 5
    _, y, weight = data.pieces
    order = np.random.default_rng(settings.random_state or 0).permutation(len(data))
    fold = np.empty(len(data), np.int64)
    fold[order[y[order].argsort(kind="stable")]] = np.arange(len(data)) % count
    losses, total = np.zeros(2), 0.0
    for held in range(count if small else 1):
        test = fold == held
        with progress.watching(None):
            nodes = fit(data.take(~test), replace(settings))
        values = route(nodes, data.matrix, 1).values(data.schema)[data.pieces.rows[test]]
        for i, guess in enumerate((values, nodes.values[:1])):
            loss = (
                guess.argmax(axis=1) == y[test] if data.classify else (guess[:, 0] - y[test]) ** 2
            )
            losses[i] += weight[test] @ loss
        total += weight[test].sum()
    value, baseline = (losses / total if data.classify else np.sqrt(losses / total)).tolist()
    method = f"{count}-fold cross-validation" if small else "a fifth of the rows held out"
    return Score(method, "accuracy" if data.classify else "rmse", value, baseline)
