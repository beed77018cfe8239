"""Encoding the target and the weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.data.columns import Labels, Numbers, Raw, as_labels
from treewright.data.frames import column_of
from treewright.data.match import as_numbers
from treewright.errors import DataError, SettingError, not_among
from treewright.schema import Column, Label, level_of

MOST_CLASSES = 1000
_LARGEST = 1e100
_FEW_VALUES = 10


class Classes(NamedTuple):
    """Each row's position among the sorted classes; -1 for a blank."""

    codes: Array
    labels: tuple[Label, ...]
    declared: int


def looks_like_classes(raw: Raw) -> bool:
    """Guess the task: text, or at most ten whole numbers that each recur, are classes."""
    if isinstance(raw, Labels):
        return True
    known = raw.values[raw.values == raw.values]
    distinct = np.unique(known)
    few = len(distinct) <= max(2, min(_FEW_VALUES, len(known) // 3))
    return few and bool((distinct == np.floor(distinct)).all())


def blank_rows(raw: Raw) -> Array:
    """Return which rows have no value."""
    blank: Array = raw.codes < 0 if isinstance(raw, Labels) else raw.values != raw.values
    return blank


def encode_classes(raw: Raw, name: str) -> Classes:
    """Encode a target of classes, keeping only those that occur."""
    column = as_labels(raw)
    if isinstance(raw, Numbers) and any(
        isinstance(v, float) and not v.is_integer() for v in column.labels
    ):
        raise DataError(
            f"Unknown label type: the target {name!r} holds continuous numbers, not classes. "
            "Use TreeRegressor or --task regression, or give the classes as text."
        )
    used = (
        range(len(column.labels))
        if isinstance(raw, Numbers)
        else column.counts().nonzero()[0].tolist()
    )
    labels = {code: column.labels[code] for code in used}
    if len({type(label) for label in labels.values()}) > 1 or not all(
        isinstance(label, Label) for label in labels.values()
    ):
        labels = {code: level_of(label) for code, label in labels.items()}
    classes = sorted(set(labels.values()))
    if len(classes) > MOST_CLASSES:
        raise DataError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that it is the right column, or group its values."
        )
    codes = column.codes
    if classes != column.labels:
        positions = {label: position for position, label in enumerate(classes)}
        table = [
            positions[labels[code]] if code in labels else -1 for code in range(len(column.labels))
        ]
        codes = column.looked_up(table, -1, np.int32)
    return Classes(codes, tuple(classes), len(column.labels) if column.declared else len(classes))


def encode_numbers(raw: Raw, name: str) -> Array:
    """Encode a numeric target."""
    if isinstance(raw, Numbers) and raw.kind != "numeric":
        raise DataError(f"The target {name!r} holds {raw.kind}s. Turn them into numbers first.")
    try:
        values = np.array(as_numbers(raw, Column(name, "numeric")), np.float64)
    except DataError as error:
        raise DataError(
            f"{error} For classes, use TreeClassifier or --task classification."
        ) from None
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > _LARGEST:
        raise DataError(
            f"The target {name!r} holds infinity or a number beyond {_LARGEST:g}. "
            "Remove those rows or change the unit."
        )
    return values


def encode_weights(weights: Any, n_rows: int) -> Array:
    """Check sample weights, and return them as a new array."""
    if isinstance(weights, int | float):
        weights = np.full(n_rows, weights)
    name = getattr(weights, "name", None) or "sample_weight"
    values = np.array(as_numbers(column_of(weights, name), Column(name, "numeric")), np.float64)
    if len(values) != n_rows:
        raise DataError(
            f"There are {n_rows:,} rows but {len(values):,} weights. Give one for each row."
        )
    wrong = ~((values >= 0) & (values <= _LARGEST))
    if wrong.any():
        row = int(wrong.argmax())
        raise DataError(
            f"Row {row + 1:,} has the weight {values[row]:g}. "
            "Weights must be finite, not blank and not negative."
        )
    return values


def class_factors(
    class_weight: Mapping[Any, float] | str, classes: Classes, weights: Array, known: list[Any]
) -> Array:
    """Return the factor on each class's weight. `known` has the labels that may be named."""
    if isinstance(class_weight, str):
        totals = np.bincount(classes.codes, weights, len(classes.labels))
        balanced: Array = totals.sum() / (len(totals) * totals)
        return balanced
    factors = {
        level_of(label.item() if isinstance(label, np.generic) else label): factor
        for label, factor in class_weight.items()
    }
    names = [level_of(label) for label in classes.labels]
    unknown = [name for name in factors if name not in {level_of(label) for label in known}]
    # A fold may lack a rare class, so an unknown label is a slip only if a class goes unnamed.
    if unknown and any(name not in factors for name in names):
        raise SettingError(f"class_weight: {not_among('class', unknown[0], names)}")
    return np.array([factors.get(name, 1.0) for name in names], np.float64)
