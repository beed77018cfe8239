"""Evaluating settings, or finished trees, side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from treewright import progress
from treewright.classes import class_of_interest
from treewright.data.dataset import Dataset
from treewright.data.encode import encode_like
from treewright.data.summaries import counts_cases, in_lots
from treewright.data.whole import needs_all_rows
from treewright.ensemble.fit import fit_model
from treewright.errors import SettingError
from treewright.evaluation.metrics import Outcomes, scores
from treewright.evaluation.report import Evaluation
from treewright.evaluation.results import Scores
from treewright.evaluation.summed import summed_scores
from treewright.evaluation.trials import Design, Learn, Other, folds_of, run, trial_of
from treewright.model.committee import Model
from treewright.parallel import thread_count
from treewright.settings import RuleSettings, Settings, described

_MOST_FOR_FOLDS = 20_000
_LEAST_BY_LOT = 30


class Candidate(NamedTuple):
    """Settings with their training rows, and the tree that they give on all of those, if known."""

    data: Dataset
    settings: Settings
    model: Model | None = None
    learn: Learn = fit_model


class Finished(NamedTuple):
    """A tree, the rows to test it on, and its training rows if they are at hand."""

    model: Model | Other
    test: Dataset
    training: Dataset | None = None


def name_of(settings: Settings) -> str:
    """Name some settings by their algorithm and whatever else they change."""
    (_, first), *changed = described(settings).items()
    if isinstance(settings, RuleSettings):
        first = "rules" + f" algorithm={first}" * (first != RuleSettings.algorithm)
    return " ".join([first, *(f"{name}={value}" for name, value in changed)])


def by_name[T](named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Return some models by their names. One whose name is taken gets its place too."""
    found: dict[str, T] = {}
    for place, (name, model) in enumerate(named, 1):
        found[f"{name} ({place})" if name in found else name] = model
    return found


def _on_all(model: Model | Other, trained: Dataset, data: Dataset, n_jobs: int | None) -> Outcomes:
    return Outcomes(
        [trial_of(model, trained, data, np.arange(len(data)), thread_count(n_jobs))], data
    )


def _summarised(
    outcomes: Mapping[str, tuple[Outcomes, Outcomes | None]],
    method: str,
    bootstrap: bool,
    positive: Any,
) -> Evaluation:
    first = next(iter(outcomes.values()))[0]
    data = first.data
    classes = first.target.classes
    label = classes[class_of_interest(data.class_totals(), classes, positive)] if classes else None
    # One yardstick for all, so that a model without costs can be set against one with them.
    judge = next((held.target for held, _ in outcomes.values() if held.target.costs), first.target)
    models = []
    for name, (held, training) in outcomes.items():
        own, other = held.target.classes, None if held is first else first
        if (judge.costs and own != judge.classes) or (classes and label not in own):
            raise SettingError(f"{name!r} knows other classes than the rest. Evaluate it alone.")
        place = own.index(label) if label is not None else 0
        models.append(scores(name, held, training, other, bootstrap, place, judge))
    return Evaluation(data.schema.target.name, method, len(data), tuple(models))


def _resampled_on_cluster(candidates: Mapping[str, Candidate], design: Design) -> Evaluation:
    if design.method not in ("cv", "holdout"):
        raise needs_all_rows(f"The method {design.method!r}", "Use 'cv' or 'holdout'")
    edges = np.linspace(0, 1, design.folds + 1) if design.method == "cv" else [0, design.holdout]
    lots = [
        (*ends, design.seed + turn) for turn in range(design.rounds) for ends in pairwise(edges)
    ]
    models = []
    for name, (data, settings, model, _) in candidates.items():
        trials = []
        for place, lot in enumerate(lots):
            with progress.part(place / len(lots), (place + 1) / len(lots)):
                training = data.drawn(*lot, inside=False)
                trials.append((fit_model(training, settings), training, data.drawn(*lot)))
        whole = model or fit_model(data, settings)
        models.append(summed_scores(name, trials, design.rounds, (whole, data)))
    return Evaluation(data.schema.target.name, str(design), data.size, tuple(models))


def by_resampling(
    candidates: Mapping[str, Candidate],
    design: Design,
    positive: Any = None,
    n_jobs: int | None = None,
) -> Evaluation:
    """Score settings on the same folds of their rows."""
    if (given := next(iter(candidates.values())).data).whole is not None:
        return _resampled_on_cluster(candidates, design)
    # Of a summary table, cases are held out. Without a whole row, a tree would never meet its kind.
    cases = in_lots(given) if counts_cases(given) else given
    folds, outcomes = folds_of(cases, design), {}
    for index, (name, (rows, settings, model, learn)) in enumerate(candidates.items()):
        with progress.watching(None):
            whole = model or learn(rows, replace(settings, n_jobs=n_jobs))
        data = rows if cases is given else replace(rows, pieces=cases.pieces)
        with progress.part(index / len(candidates), (index + 1) / len(candidates)):
            held = Outcomes(run(learn, data, settings, folds, n_jobs), data)
        outcomes[name] = held, _on_all(whole, data, data, n_jobs)
    result = _summarised(outcomes, str(design), design.method == "bootstrap", positive)
    return replace(result, rows=len(given))


def fitted_for(candidate: Candidate, X: Any, y: Any, sample_weight: Any = None) -> Finished:
    """Fit a candidate on all its rows, and encode a test table for the tree."""
    model = candidate.learn(candidate.data, candidate.settings)
    test = encode_like(candidate.data.schema, model.columns, X, y, sample_weight)
    return Finished(model, test, candidate.data)


def _summed(name: str, model: Model | Other, test: Dataset, training: Dataset | None) -> Scores:
    assert not isinstance(model, Other)  # those refuse a cluster before they are fitted
    fitted = None if training is None else (model, training)
    return summed_scores(name, [(model, training or test, test)], 1, fitted)


def on_test_rows(
    trees: Mapping[str, Finished],
    positive: Any = None,
    n_jobs: int | None = None,
    method: str = "given as a test table",
) -> Evaluation:
    """Score finished trees on given rows."""
    _, first, trained = next(iter(trees.values()))
    if first.whole is not None or (trained is not None and trained.whole is not None):
        models = tuple(_summed(name, *finished) for name, finished in trees.items())
        return Evaluation(first.schema.target.name, method, first.size, models)
    outcomes = {
        name: (
            _on_all(model, training or test, test, n_jobs),
            None if training is None else _on_all(model, training, training, n_jobs),
        )
        for name, (model, test, training) in trees.items()
    }
    return _summarised(outcomes, method, False, positive)


def quick(candidate: Candidate) -> Evaluation | None:
    """Score a fitted tree's settings: five folds of a small table, or a fifth of a large one."""
    rows, settings = candidate.data.size, candidate.settings
    if rows < (2 if candidate.data.whole is None else _LEAST_BY_LOT):
        return None
    method = "cv" if rows <= _MOST_FOR_FOLDS else "holdout"
    design = Design(method, min(5, rows), holdout=0.2, seed=settings.random_state or 0)
    return by_resampling({name_of(settings): candidate}, design, n_jobs=settings.n_jobs)
