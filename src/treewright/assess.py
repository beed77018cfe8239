"""`evaluate`: honest scores for estimators and for finished trees."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from treewright.data.dataset import Dataset
from treewright.data.encode import encode_like
from treewright.distributed.door import encode_anywhere
from treewright.errors import SettingError
from treewright.evaluation.compare import (
    Candidate,
    Finished,
    by_name,
    by_resampling,
    fitted_for,
    name_of,
    on_test_rows,
)
from treewright.evaluation.report import Evaluation
from treewright.evaluation.trials import Design, Other
from treewright.fitted import Fitted
from treewright.settings import ClassSettings, RuleSettings, Settings, check
from treewright.settings.ensembles import plain_settings
from treewright.settings.hybrids import HybridSettings

type Model = Settings | Fitted[Any]


def _other(data: Dataset, estimator: Any) -> Other:
    """Fit a copy of an estimator of rules, or of a hybrid."""
    fitted = replace(estimator)
    fitted._learn(data, fitted)
    return cast(Other, fitted._as_other())


def _name(model: Model) -> str:
    if isinstance(model, HybridSettings) or not isinstance(model, Settings):
        return type(model).__name__.lower().removesuffix("classifier")
    return name_of(model if isinstance(model, RuleSettings) else plain_settings(model))


def _named(models: Model | Sequence[Model] | Mapping[str, Model]) -> dict[str, Model]:
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        listed: Any = models if isinstance(models, list | tuple) else [models]
        named = by_name((_name(model), model) for model in listed)
    kinds = {
        (
            isinstance(m, Fitted),
            bool(len(m.classes)) if isinstance(m, Fitted) else isinstance(m, ClassSettings),
        )
        for m in named.values()
    }
    if len(kinds) != 1 or not all(isinstance(model, Settings | Fitted) for model in named.values()):
        raise SettingError(
            "evaluate takes an estimator, a Tree or an Ensemble, or a list or dict of "
            f"several of one kind, not {models!r}."
        )
    return named


def evaluate(
    models: Model | Sequence[Model] | Mapping[str, Model],
    X: Any,
    y: Any,
    *,
    method: str = "cv",
    folds: int = 10,
    repeats: int | None = None,
    holdout: float = 0.3,
    test: tuple[Any, Any] | tuple[Any, Any, Any] | None = None,
    sample_weight: Any = None,
    positive: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Score estimators on held-out rows, all on the same folds; or score trees on the given rows.

    `method` is "cv", "holdout", "loo" or "bootstrap". With `test=(X, y)`, estimators are fitted
    once and scored on that table. `positive` is the class for lift and gains.

    >>> import treewright as tw
    >>> table = tw.example("iris")
    >>> result = tw.evaluate(tw.TreeClassifier(algorithm="c45"), table[:, :4], table["species"])
    >>> result.accuracy > 0.9 > result.baseline
    True
    """
    check(Settings(n_jobs=n_jobs))
    design = Design(method, folds, repeats, holdout, random_state)
    if test is not None and not (isinstance(test, tuple) and len(test) in (2, 3)):
        raise SettingError("test must be (X, y) or (X, y, sample_weight).")
    design.warn_unused(test is not None, str)
    candidates, finished = {}, {}
    for name, model in _named(models).items():
        if isinstance(model, Fitted):
            given = encode_like(model.schema, model._model.columns, X, y, sample_weight)
            finished[name] = Finished(model._model, given)
            continue
        check(model)
        data = encode_anywhere(X, y, sample_weight, model)
        candidates[name] = (
            Candidate(data, model, None, _other)
            if isinstance(model, RuleSettings | HybridSettings)
            else Candidate(data, plain_settings(model))
        )
    if candidates and test is None:
        return by_resampling(candidates, design, positive, n_jobs)
    if finished and test is not None:
        raise SettingError("A Tree is already fitted. Give its test rows as X and y, without test.")
    for name, candidate in candidates.items():
        finished[name] = fitted_for(candidate, *test or ())
    return on_test_rows(finished, positive, n_jobs)
