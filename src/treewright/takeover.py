"""Taking over a fitted scikit-learn tree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from treewright.data.columns import Labels
from treewright.data.frames import check_distinct, frame_of, made_up_names
from treewright.errors import SettingError
from treewright.learn.surgery import with_remark
from treewright.model.nodes import MAKERS, Remark
from treewright.model.outline import Outline
from treewright.model.split import Split
from treewright.schema import BOOLEAN_LEVELS, Column, Label, Schema, Target
from treewright.tree import Tree


def _exact_cut(threshold: float) -> float:
    """Return the largest double that is at most a threshold once it is rounded to a float32."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    middle = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == below else float(np.nextafter(middle, -np.inf))


def _split(column: Column, threshold: float, blanks_go_left: bool) -> Split:
    name, blank = column.name, (1.0, 0.0) if blanks_go_left else (0.0, 1.0)
    if column.kind == "boolean":
        branches = (0, int(threshold < 1), None)
        return Split(column=name, levels=BOOLEAN_LEVELS, branches=branches, blank=blank)
    if threshold == np.inf:
        return Split(column=name, branches=(0,), blank=(0.0, 1.0))
    return Split(column=name, cuts=(_exact_cut(threshold),), branches=(0, 1), blank=blank)


def _columns(names: list[str], X: Any) -> tuple[Column, ...]:
    """Return columns of numbers, but for those that some rows show to be true or false."""
    truths = set()
    if X is not None:
        frame = frame_of(X)
        for place, name in enumerate(frame.names or names[: frame.n_columns]):
            raw = frame.column(place)
            if isinstance(raw, Labels) and raw.are_truths:
                truths.add(name)
    return tuple(
        Column(name, "boolean", BOOLEAN_LEVELS) if name in truths else Column(name, "numeric")
        for name in names
    )


def _class_weight(
    model: Any, classes: tuple[Label, ...]
) -> tuple[float, ...] | Literal["balanced"]:
    given = getattr(model, "class_weight", None)
    if isinstance(given, dict):
        return tuple(float(given.get(label, 1)) for label in classes)
    return "balanced" if given else ()


def from_sklearn(
    model: Any, X: Any = None, *, columns: Sequence[str] | None = None, target: str = "y"
) -> Tree:
    """Return a tree that predicts what a fitted scikit-learn tree does, on every row.

    `X` is any of its rows, which show what scikit-learn forgets: which columns are true or false.
    `columns` names the columns of a model that was fitted without names.
    """
    model = getattr(model, "best_estimator_", model)
    inner = getattr(model, "tree_", None)
    if not hasattr(inner, "children_left") or inner is None or inner.n_outputs != 1:
        raise SettingError(
            "from_sklearn takes a fitted DecisionTreeClassifier or DecisionTreeRegressor with one "
            f"target, not this {type(model).__name__}. From a pipeline or a forest, give one tree."
        )
    if np.any(getattr(model, "is_categorical_", False)) or (inner.threshold == -np.inf).any():
        raise SettingError("This tree has categorical splits. Fit a TreeClassifier on its rows.")
    given = getattr(model, "feature_names_in_", None) if columns is None else columns
    names = made_up_names(inner.n_features) if given is None else [str(name) for name in given]
    check_distinct(names)
    if len(names) != inner.n_features:
        raise SettingError(f"The tree has {inner.n_features} columns, not {len(names)}. Name each.")
    classes = tuple(np.asarray(getattr(model, "classes_", [])).tolist())
    about = Target(target, classes, class_weight=_class_weight(model, classes))
    schema = Schema(about, _columns(names, X), given is not None)
    left, right, order = inner.children_left.tolist(), inner.children_right.tolist(), [0]
    for node in order:
        order += [left[node], right[node]] if left[node] >= 0 else []
    tests = zip(
        *(a[order].tolist() for a in (inner.feature, inner.threshold, inner.missing_go_to_left)),
        strict=True,
    )
    splits = [None if c < 0 else _split(schema.columns[c], *rest) for c, *rest in tests]
    nodes = Outline(splits, [MAKERS.index("scikit-learn")] * len(order)).nodes(schema)
    weights, values = inner.weighted_n_node_samples[order, None], np.array(inner.value[order, 0])
    if classes:
        stats = np.hstack([weights, weights * values])
    else:  # under other criteria, the impurity is not a variance
        squared = model.criterion in ("squared_error", "friedman_mse")
        stats = np.hstack(
            [weights, values, weights * np.maximum(inner.impurity[order, None], 0) * squared]
        )
    nodes = replace(nodes, stats=stats, values=values)
    if classes:  # scikit-learn lets rounding decide a tie
        for leaf in np.flatnonzero(
            nodes.is_leaf & (nodes.decisions(schema.target) != values.argmax(axis=1))
        ):
            nodes = with_remark(
                nodes, nodes.address_of(int(leaf)), Remark(decision=classes[values[leaf].argmax()])
            )
    return Tree(nodes, schema, {"algorithm": f"scikit-learn's {model!r}"})
