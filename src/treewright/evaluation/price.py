"""The price of readability: a tree beside a forest and boosting, on the same held-out rows."""

from collections.abc import Collection
from typing import Any

import numpy as np

from treewright import progress
from treewright.data.dataset import Dataset
from treewright.data.encode import encode, encode_like
from treewright.ensemble.fit import fit_model
from treewright.errors import DataError
from treewright.evaluation.compare import Finished, on_test_rows
from treewright.evaluation.report import Evaluation
from treewright.export.words import figure
from treewright.learn.recount import root_stats
from treewright.learn.weights import with_class_weights
from treewright.model.committee import Model
from treewright.model.nodes import Nodes
from treewright.schema import Schema
from treewright.settings import ClassSettings, Settings
from treewright.settings.ensembles import ENSEMBLES

_RIVALS = ("forest", "boosting")
_QUICK_CELLS, _QUICK_CLASSES = 400_000, 10


def is_quick(training: Dataset) -> bool:
    """Return whether the rivals take only a few seconds to learn."""
    cells = len(training) * len(training.schema.columns)
    return cells <= _QUICK_CELLS and training.width - 1 <= _QUICK_CLASSES


def rivals(training: Dataset, banned: Collection[str], seed: int, threads: int) -> dict[str, Model]:
    """Learn a forest and boosting at their defaults, without the columns that are ruled out."""
    found, names = {}, training.schema.names
    without = tuple(place for place, name in enumerate(names) if name in banned)
    for place, method in enumerate(_RIVALS if training.width > 2 else _RIVALS[:1]):
        kind = ENSEMBLES[method][training.classify]
        assert kind is not None
        with progress.part(place / len(_RIVALS), (place + 1) / len(_RIVALS)):
            found[method] = fit_model(training, kind(random_state=seed, n_jobs=threads), without)
    return found


def price_on(
    nodes: Nodes,
    schema: Schema,
    banned: Collection[str],
    training: tuple[Any, ...],
    test: tuple[Any, ...],
    threads: int,
) -> Evaluation:
    """Set a tree against rivals that learn from its training rows, with its columns and costs."""
    target = schema.target
    given: dict[str, Any] = {"kinds": {c.name: c.as_kind for c in schema.columns if c.as_kind}}
    given["monotonic_cst"] = {c.name: c.monotone for c in schema.columns if c.monotone} or None
    if weights := target.class_weight:
        given["class_weight"] = (
            weights if isinstance(weights, str) else dict(zip(target.classes, weights, strict=True))
        )
    given |= {"costs": target.costs} if target.costs else {}
    X, y, weight = (*training, None)[:3]
    data = encode(X, y, weight, (ClassSettings if target.classes else Settings)(**given))
    own = with_class_weights(encode_like(schema, nodes.columns, X, y, weight))
    fits = own.width == nodes.stats.shape[1]
    if not (
        fits
        and np.allclose(root_stats(own), nodes.stats[0])
        and {*schema.names} <= {*data.schema.names}
    ):
        raise DataError(
            "These are not the rows and columns that the tree learned from, so the comparison "
            "would be unfair. Give exactly those, with any weights."
        )
    unknown = {*banned, *set(data.schema.names) - set(schema.names)}
    models = {"tree": Finished(nodes, encode_like(schema, nodes.columns, *test))}
    for name, model in rivals(data, unknown, 0, threads).items():
        models[name] = Finished(model, encode_like(data.schema, model.columns, *test))
    return on_test_rows(models, method="given rows")


def verdict(price: Evaluation) -> str:
    """Say what the tree gives up against its best rival."""
    tree, *others = price.models
    if tree.accuracy is not None:
        best = max(others, key=lambda own: own.accuracy or 0)
        gap = f"{100 * ((best.accuracy or 0) - tree.accuracy):.1f} points more accurate"
        ahead = (best.accuracy or 0) > tree.accuracy
    else:
        best = min(others, key=lambda own: own.rmse or 0)
        gap, ahead = (
            f"{figure((tree.rmse or 0) - (best.rmse or 0), 3)} lower in RMSE",
            (best.rmse or 0) < (tree.rmse or 0),
        )
    if not ahead:
        return "On these rows, neither is more accurate than the tree."
    low, high = best.difference or (0, 0)
    chance = ", which could be chance" * (low <= 0 <= high)
    return f"{'The forest' if best.name == 'forest' else 'Boosting'} is {gap}{chance}."
