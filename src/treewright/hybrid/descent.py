"""Gradient descent with early stopping, for any model that starts as a tree."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.folds import stratified_folds
from treewright.kernels.matrix import Matrix
from treewright.learn.fit import fit
from treewright.learn.weights import as_cases
from treewright.model.nodes import Nodes
from treewright.settings import Settings
from treewright.settings.hybrids import RefinedSettings

Backward = Callable[[Array], list[Array]]
"""Turns the loss's slope in each row's probabilities into its slope in each parameter."""

_BATCH, _BLOCK, _LOOK = 256, 4096, 10
_FOLDS, _FEW_ROWS = 5, 5000
_MOST_CELLS = 5_000_000


class Soft(ABC):
    """A model that says exactly what its tree says, until it is softened."""

    parameters: list[Array]
    columns: list[int]
    steps = 0
    """The steps of descent that it has taken. With none, it is still the tree."""

    @abstractmethod
    def inputs(self, matrix: Matrix, rows: Array) -> Array:
        """Return what the model reads from some rows."""

    @abstractmethod
    def forward(self, inputs: Array) -> tuple[Array, Backward]:
        """Return some rows' probabilities, and the way back."""

    @abstractmethod
    def soften(self) -> None:
        """Give the tests slopes to descend along."""

    def chances(self, matrix: Matrix, rows: Array) -> Array:
        """Return the probabilities of some rows."""
        blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
        return np.concatenate([self.forward(self.inputs(matrix, own))[0] for own in blocks])


class _Rows:
    """Some rows as one model reads them: all, or a sample that fits in memory."""

    def __init__(self, model: Soft, data: Dataset, most: int, random: np.random.Generator) -> None:
        width = model.inputs(data.matrix, data.pieces.rows[:1]).size
        data = data.sample(max(min(most, _MOST_CELLS // max(width, 1)), _BATCH), random)
        self.inputs, self.codes = model.inputs(data.matrix, data.pieces.rows), data.codes
        self.weight = data.pieces.weight / data.pieces.weight.sum()

    def brier(self, model: Soft) -> float:
        gaps = model.forward(self.inputs)[0].copy()
        gaps[np.arange(len(gaps)), self.codes] -= 1
        return float(self.weight @ (gaps**2).sum(axis=1))


class _Adam:
    """Steps down one model's log loss (Kingma and Ba 2015)."""

    def __init__(self, model: Soft, data: Dataset, rate: float, seed: int) -> None:
        self.model, self.rate, self.random = model, rate, np.random.default_rng(seed)
        model.soften()
        self.rows = _Rows(model, data, len(data), self.random)
        self.moments = [np.zeros((2, *own.shape)) for own in model.parameters]

    def step(self) -> None:
        model, rows, count = self.model, self.rows, len(self.rows.codes)
        batch = self.random.integers(count, size=_BATCH) if count > _BATCH else np.arange(count)
        chances, backward = model.forward(rows.inputs[batch])
        slopes, actual = np.zeros(chances.shape), (np.arange(len(batch)), rows.codes[batch])
        slopes[actual] = -rows.weight[batch] / rows.weight[batch].sum() / (chances[actual] + 1e-9)
        model.steps += 1
        rate = self.rate * (1 - 0.999**model.steps) ** 0.5 / (1 - 0.9**model.steps)
        for own, slope, (mean, square) in zip(
            model.parameters, backward(slopes), self.moments, strict=True
        ):
            mean[...] += 0.1 * (slope - mean)
            square[...] += 0.001 * (slope**2 - square)
            own[...] -= rate * mean / (np.sqrt(square) + 1e-4)


def refined[Model: Soft](
    kind: Callable[[Nodes, Dataset], Model],
    nodes: Nodes,
    counted: Dataset,
    own: Settings,
    settings: RefinedSettings,
) -> Model:
    """Return a tree's soft model after the number of steps that does best on held-out rows.

    The tree has seen every row. So each fold grows a tree of its own, and descends alongside.
    """
    data, seed = as_cases(counted), settings.random_state or 0
    best, random = kind(nodes, data), np.random.default_rng(seed)
    if len(data) < _FOLDS or len(nodes) == 1 or settings.max_iter == 0:
        return best
    folds, trials = stratified_folds(data, _FOLDS, random), []
    for fold in range(_FOLDS if len(data) <= _FEW_ROWS else 1):
        training = data.take(folds != fold)
        with progress.watching(None):
            model = kind(fit(training, own, weighed=True), training)
        trials.append((model, training, _Rows(model, data.take(folds == fold), _FEW_ROWS, random)))
    least = sum(held.brier(model) for model, _, held in trials)
    starts = [(copy.deepcopy(best), data), *(trial[:2] for trial in trials)]
    descents = [_Adam(model, rows, settings.learning_rate, seed) for model, rows in starts]
    softest, since = np.inf, 0
    for done in range(1, settings.max_iter + 1):
        for descent in descents:
            descent.step()
        if done % _LOOK and done < settings.max_iter:
            continue
        loss = sum(held.brier(model) for model, _, held in trials)
        softest, since = (loss, done) if loss < softest else (softest, since)
        if loss < least:
            least, best = loss, copy.deepcopy(starts[0][0])
        progress.report(done / settings.max_iter)
        if done - since >= settings.n_iter_no_change:
            break
    return best
