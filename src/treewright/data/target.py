"""Encoding the target and the weights."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.classes import class_position
from treewright.data.columns import Labels, Numbers, Raw, as_labels
from treewright.data.frames import column_of
from treewright.data.match import as_numbers
from treewright.errors import DataError, SettingError, listing, not_among
from treewright.schema import Column, Label, level_of
from treewright.settings import TASK
from treewright.settings.declaring import require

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
            f"Weights must be from 0 to {_LARGEST:g}, and not blank."
        )
    return values


def encode_class_weight(
    given: Mapping[Any, float] | str | None, classes: Sequence[Label]
) -> tuple[float, ...] | Literal["balanced"]:
    """Return the factor on each class's weight. "balanced" waits for the rows that are used."""
    if given is None or isinstance(given, str):
        return "balanced" if given else ()
    factors = {class_position(label, classes): float(factor) for label, factor in given.items()}
    # A fold may lack a rare class, so an unknown label is a slip only if a class goes unnamed.
    if None in factors and len(factors) <= len(classes):
        unknown = next(label for label in given if class_position(label, classes) is None)
        raise SettingError(f"class_weight: {not_among('class', unknown, classes)}")
    return tuple(factors.get(k, 1.0) for k in range(len(classes)))


def _named_costs(costs: Any, classes: Sequence[Label]) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the actual class, the predicted class and the cost from any form of cost matrix."""
    if hasattr(costs, "to_dict"):
        costs = costs.to_dict("index")
    if not isinstance(costs, Mapping):
        costs = {
            a: dict(zip(classes, row, strict=True)) for a, row in zip(classes, costs, strict=True)
        }
    for key, value in costs.items():
        if isinstance(value, Mapping):
            yield from ((key, predicted, cost) for predicted, cost in value.items())
        else:
            actual, predicted = key if isinstance(key, tuple) else ()
            yield actual, predicted, value


def encode_costs(costs: Any, classes: Sequence[Label]) -> tuple[tuple[float, ...], ...]:
    """Return a full cost matrix. Mistakes that are not named cost 1, and right answers 0."""
    if costs is None:
        return ()
    try:
        named = [(a, p, float(cost)) for a, p, cost in _named_costs(costs, classes)]
    except TypeError, ValueError:
        raise SettingError(
            "costs must be {actual: {predicted: cost}}, or ACTUAL:PREDICTED=COST on a command "
            f"line, or a square table in the order {listing(classes)}, not {costs!r}."
        ) from None
    matrix = 1 - np.eye(len(classes))
    for *labels, cost in named:
        for label in labels:
            if class_position(label, classes) is None:
                raise SettingError(f"costs: {not_among('class', label, classes)}")
        if not abs(cost) <= _LARGEST:
            raise SettingError(f"costs must be finite numbers, not {cost!r}.")
        matrix[tuple(class_position(label, classes) for label in labels)] = cost
    return tuple(map(tuple, matrix.tolist()))


def classifies(shown_as: str, task: str | None, y: Raw) -> bool:
    """Return whether a task, or without one the target itself, calls for classes."""
    if task is not None:
        require(shown_as, task, TASK)
    return looks_like_classes(y) if task is None else task == "classification"
