"""Fitting on some rows and predicting others, once for each fold of a method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.copies import copies_in
from treewright.data.dataset import Dataset
from treewright.data.folds import stratified_folds, stratified_holdout
from treewright.ensemble.voting import consult
from treewright.errors import SettingError, counted, listing, warn, warn_unused
from treewright.kernels.matrix import Matrix
from treewright.model.committee import Model, trees_of
from treewright.parallel import SIDE_BY_SIDE, spread, thread_count
from treewright.schema import Schema, Target
from treewright.settings import Settings
from treewright.settings.declaring import SHARE, one_of, require, whole

METHODS = {
    "cv": ("folds", "repeats"),
    "holdout": ("holdout", "repeats"),
    "loo": (),
    "bootstrap": ("repeats",),
}
"""Each method, and the options that it uses."""

MOST_FITS = 10_000


@dataclass(frozen=True)
class Design:
    """How rows are held out."""

    method: str = "cv"
    folds: int = 10
    repeats: int | None = None
    holdout: float = 0.3
    seed: int = 0

    def __post_init__(self) -> None:
        require("method", self.method, one_of(*METHODS))
        require("folds", self.folds, whole(2))
        require("repeats", self.rounds, whole(1))
        require("holdout", self.holdout, SHARE)
        require("random_state", self.seed, whole(0))

    @property
    def rounds(self) -> int:
        """How many times the rows are dealt out."""
        if self.repeats is None:
            return 50 if self.method == "bootstrap" else 1
        return self.repeats

    def warn_unused(self, tested: bool, spelt: Callable[[str], str]) -> None:
        """Warn of what was set in vain. `spelt` writes an option as the user does."""
        used = () if tested else ("method", *METHODS[self.method])
        idle = (name for name in ("method", "folds", "repeats", "holdout") if name not in used)
        warn_unused(
            "a test table" if tested else f"{spelt('method')} {self.method}",
            {spelt(name): getattr(self, name) != getattr(Design, name) for name in idle},
        )

    def __str__(self) -> str:
        if self.method == "bootstrap":
            return f".632 bootstrap of {counted(self.rounds, 'sample')}"
        once = {
            "cv": f"{self.folds}-fold cross-validation",
            "holdout": f"{self.holdout:.0%} held out",
            "loo": "leave-one-out",
        }[self.method]
        return once if self.rounds == 1 or self.method == "loo" else f"{once}, {self.rounds} times"


class Fold(NamedTuple):
    """The positions of the rows to test on and, unless it is all the others, to train on."""

    test: Array
    train: Array | None = None


def _dealt(data: Dataset, design: Design) -> Iterator[Fold]:
    random, rows = np.random.default_rng(design.seed), np.arange(len(data))
    if design.method == "loo":
        yield from map(Fold, rows[:, None])
        return
    for _ in range(design.rounds):
        if design.method == "cv":
            folds = stratified_folds(data, design.folds, random)
            yield from (Fold(rows[folds == fold]) for fold in range(design.folds))
        elif design.method == "holdout":
            yield Fold(rows[stratified_holdout(data, design.holdout, random)])
        else:
            drawn = rows
            while len(left := np.setdiff1d(rows, drawn)) == 0:
                drawn = np.sort(random.integers(len(data), size=len(data)))
            yield Fold(left, drawn)


def folds_of(data: Dataset, design: Design) -> list[Fold]:
    """Return a design's folds. The copies of a case stay together."""
    if (firsts := copies_in(data)) is None:
        return _checked_folds(data, design)
    kept, cases = np.unique(firsts, return_inverse=True)
    if len(kept) < design.folds:
        return _checked_folds(data, design)

    def rows_of(chosen: Array) -> Array:
        return np.arange(len(data)).repeat(np.bincount(chosen, minlength=len(kept))[cases])

    return [
        Fold(rows_of(test), None if train is None else rows_of(train))
        for test, train in _checked_folds(data.take(kept), design)
    ]


def _checked_folds(data: Dataset, design: Design) -> list[Fold]:
    """Deal some rows out, and warn of classes too rare to be in every fold."""
    if len(data) < 2:
        raise SettingError("Holding rows out needs at least two rows. Give more, or a test table.")
    if design.method == "cv" and design.folds > len(data):
        raise SettingError(
            f"folds is {design.folds}, but there are only {len(data)} rows. "
            "Use fewer folds, or the method 'loo'."
        )
    fits = {"loo": len(data), "cv": design.folds * design.rounds}.get(design.method, design.rounds)
    if fits > MOST_FITS:
        raise SettingError(
            f"That would take {fits:,} fits, and the limit is {MOST_FITS:,}. "
            "Use the method 'cv', with fewer folds or repeats."
        )
    if data.classify:
        least = design.folds if design.method == "cv" else 2
        sizes = zip(data.schema.target.classes, np.bincount(data.codes), strict=False)
        if rare := [label for label, size in sizes if size < least]:
            warn(f"Fewer than {least} rows have the class {listing(rare)}, so some folds lack it.")
    return list(_dealt(data, design))


class Trial(NamedTuple):
    """What one tree said about some rows."""

    rows: Array
    """Positions among the rows that are tested."""
    values: Array
    predicted: Array
    usual: Array
    """What a tree of one leaf would have said."""
    leaves: int
    depth: int


class Other(NamedTuple):
    """A model of classes that is neither a tree nor a committee."""

    columns: list[int]
    answer: Callable[[Matrix, Array], tuple[Array, Array]]
    """Gives some rows' probabilities, and the positions of their predicted classes."""
    leaves: int
    depth: int


type Learn = Callable[[Dataset, Settings], Model | Other]


def _as_learned(schema: Schema, count: int) -> Schema:
    """Return the schema of test rows without the classes that a tree never met."""
    target = schema.target
    costs = tuple(row[:count] for row in target.costs[:count])
    return Schema(Target(target.name, target.classes[:count], costs), schema.columns)


def trial_of(
    model: Model | Other, trained: Dataset, tested: Dataset, rows: Array, threads: int
) -> Trial:
    """Predict some rows. Classes that the tree never met get no probability."""
    if isinstance(model, Other):
        values, predicted = model.answer(tested.matrix, tested.pieces.rows[rows])
        leaves, depth = model.leaves, model.depth
    else:
        answers = consult(model, tested.schema, tested.matrix, threads, tested.pieces.rows[rows])
        values, trees = answers.values(tested.schema), trees_of(model)
        predicted = answers.predictions(_as_learned(tested.schema, values.shape[1]))
        leaves = sum(tree.n_leaves for tree in trees)
        depth = max(tree.depth for tree in trees)
    _, y, weight = trained.pieces
    if tested.classify:
        usual = np.bincount(trained.codes, weight, tested.width - 1)[None] / weight.sum()
        values = np.pad(values, ((0, 0), (0, tested.width - 1 - values.shape[1])))
    else:
        usual = np.array([[np.average(y, weights=weight)]])
    return Trial(rows, values, predicted, usual, leaves, depth)


def run(
    learn: Learn, data: Dataset, settings: Settings, folds: list[Fold], n_jobs: int | None
) -> list[Trial]:
    """Fit and test on each fold. Every choice of size or pruning is made inside the fold."""
    threads = thread_count(n_jobs)
    together = len(folds) > 1 and len(data) * len(data.schema.columns) <= SIDE_BY_SIDE
    inner = max(threads // len(folds), 1) if together else threads
    own, finished = replace(settings, n_jobs=inner), list[None]()

    def one(fold: Fold) -> Trial:
        train = np.delete(np.arange(len(data)), fold.test) if fold.train is None else fold.train
        with progress.part(len(finished) / len(folds), (len(finished) + 1) / len(folds)):
            trained = data.take(train)
            trial = trial_of(learn(trained, own), trained, data, fold.test, inner)
        finished.append(None)
        return trial

    return spread(one, folds, threads if together else 1)
