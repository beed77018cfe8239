"""From the user's table, target and weights to a `Dataset`."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from treewright.arrays import Array
from treewright.data.columns import Labels, Numbers, Raw, as_labels
from treewright.data.dataset import MOST_ROWS, Dataset
from treewright.data.frames import Frame, column_of, frame_of, made_up_names
from treewright.data.inherit import kinds_for, with_levels_of
from treewright.data.match import as_numbers, level_codes, match
from treewright.data.target import (
    blank_rows,
    encode_class_weight,
    encode_classes,
    encode_costs,
    encode_numbers,
    encode_weights,
)
from treewright.errors import DataError, SettingError, counted, listing, not_among, warn
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.model.split import split_at
from treewright.parallel import GRAIN, each, even_spans, thread_count
from treewright.reading.options import option
from treewright.schema import BOOLEAN_LEVELS, Column, Kind, Schema, Target, level_of
from treewright.settings import ClassSettings, Settings


def _levels(name: str, raw: Labels, wish: str | Sequence[Any] | None) -> tuple[Kind, list[str]]:
    """Decide the kind and the levels of a column of labels."""
    if wish is None and raw.labels and raw.are_truths:
        return "boolean", list(BOOLEAN_LEVELS)
    listed = wish is not None and not isinstance(wish, str)
    labels = raw.labels
    if listed or not raw.declared:
        labels = [label for label, count in zip(labels, raw.counts(), strict=True) if count]
        numeric = all(isinstance(label, int | float) for label in labels)
        labels.sort(key=None if numeric else level_of)
    levels = list(dict.fromkeys(map(level_of, labels)))
    if wish is None or isinstance(wish, str):
        if wish == "ordered" and not raw.declared and any(isinstance(v, str) for v in labels):
            raise SettingError(
                f"kinds: list the levels of {name!r} in order. It has {listing(levels)}."
            )
        return "ordered" if wish == "ordered" or (
            wish is None and raw.ordered
        ) else "nominal", levels
    order = dict.fromkeys(map(level_of, wish))
    if unlisted := [level for level in levels if level not in order]:
        raise SettingError(
            f"kinds: the order of {name!r} leaves out {listing(unlisted)}. List every level."
        )
    return "ordered", list(order)


def _encode_column(name: str, raw: Raw, wish: str | Sequence[Any] | None) -> tuple[Column, Array]:
    if isinstance(wish, str) and wish == "numeric":
        raw = raw if isinstance(raw, Numbers) else Numbers(as_numbers(raw, Column(name, "numeric")))
        wish = None
    if isinstance(raw, Numbers) and wish is None:
        if raw.merges_integers():
            raise DataError(
                f"Column {name!r} has integers beyond 2**53 that are too close to tell apart as "
                "floats. Subtract a constant, drop the column, or make it nominal with kinds."
            )
        blanks = raw.values.dtype.kind == "f" and bool(np.isnan(raw.values.min()))
        return Column(name, raw.kind, (), raw.timezone, blanks), raw.values
    labelled = as_labels(raw)
    kind, levels = _levels(name, labelled, wish)
    positions = {level: code for code, level in enumerate(levels)}
    table = [positions.get(level_of(label), -1) for label in labelled.labels]
    if table == list(range(len(table))):
        codes = labelled.codes.astype(np.int32, copy=False)
    else:
        codes = labelled.looked_up(table, -1, np.int32)
    return Column(name, kind, tuple(levels), None, bool(codes.min() < 0)), codes


def _blanks_in_block(block: Array, threads: int) -> list[bool]:
    n_rows, n_columns = block.shape

    def look(rows: slice) -> Any:
        part = block[rows]
        return np.isnan(part).any(axis=0) if np.isnan(part.min()) else np.zeros(n_columns, bool)

    found = each(look, even_spans(n_rows, n_columns, threads), threads)
    return [bool(blanks) for blanks in np.logical_or.reduce(found)]


def _encode_columns(
    frame: Frame, kept: Array | None, kinds: Mapping[str, Any], threads: int
) -> tuple[tuple[Column, ...], Matrix]:
    names = frame.names or made_up_names(frame.n_columns)
    for name in kinds:
        if name not in names:
            raise SettingError(f"kinds: {not_among('column', name, names)}")
    n_rows = frame.n_rows if kept is None else len(kept)
    if frame.block is not None and not kinds:
        block = frame.block if kept is None else frame.block[kept]
        blanks = _blanks_in_block(block, threads)
        columns = (Column(n, "numeric", has_blanks=b) for n, b in zip(names, blanks, strict=True))
        return tuple(columns), Matrix(block.T, n_rows)

    def encode(position: int) -> tuple[Column, Array]:
        raw, name = frame.column(position), names[position]
        return _encode_column(name, raw if kept is None else raw.take(kept), kinds.get(name))

    encoded = each(encode, range(frame.n_columns), threads if n_rows > GRAIN else 1)
    return tuple(column for column, _ in encoded), Matrix([values for _, values in encoded], n_rows)


def _with_directions(
    columns: tuple[Column, ...], given: Mapping[str, int] | Sequence[int], target: Target
) -> tuple[Column, ...]:
    names = [column.name for column in columns]
    if hasattr(given, "to_dict") and all(isinstance(own, str) for own in given.to_dict()):
        given = given.to_dict()  # a pandas Series by name
    if isinstance(given, Mapping):
        for name in given:
            if name not in names:
                raise SettingError(f"monotonic_cst: {not_among('column', name, names)}")
        given = [given.get(name, 0) for name in names]
    if len(given) != len(names):
        raise SettingError(
            f"monotonic_cst has {len(given)} entries for {len(names)} columns. "
            "Give one for each column, or a dict by name."
        )
    if any(given) and len(target.classes) > 2:
        raise SettingError(
            "monotonic_cst needs two classes or a numeric target, and there are "
            f"{len(target.classes)} classes. Group them into two."
        )
    directed = tuple(replace(c, monotone=int(d)) for c, d in zip(columns, given, strict=True))
    for column in directed:
        if column.monotone and column.kind == "nominal":
            raise SettingError(
                f"monotonic_cst: column {column.name!r} has no order. Declare one with kinds."
            )
    return directed


def _check_shapes(frame: Frame, n_targets: int) -> None:
    if frame.n_rows == 0:
        raise DataError("The table has no rows. A tree needs at least one.")
    if frame.n_columns == 0:
        raise DataError(
            f"The table has 0 feature(s) (shape=({frame.n_rows}, 0)) while a minimum of 1 is "
            "required. Give at least one column besides the target."
        )
    if frame.n_rows != n_targets:
        raise DataError(
            f"There are {frame.n_rows:,} rows but {n_targets:,} targets. Give one for each row."
        )
    if frame.n_rows > MOST_ROWS:
        raise DataError(
            f"There are {frame.n_rows:,} rows, and the limit is {MOST_ROWS:,}. Take a sample."
        )


_UNKNOWN = frozenset(["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "\\N", "?"])


class _Rows(NamedTuple):
    """A table with its target and weights. Only the `kept` rows count, or all if that is None."""

    frame: Frame
    kept: Array | None
    name: str
    target: Raw
    weights: Array


def warn_of_blank_targets(count: int, name: str) -> None:
    """Say how many rows were left out."""
    warn(f"Left out {counted(count, 'row')} in which the target {name!r} is blank.")


def usable_rows(X: Any, y: Any, sample_weight: Any, name: str | None = None) -> _Rows:
    """Leave out the rows without a target or without weight, as if they had never been there."""
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    name = name or getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "y"
    frame, target = frame_of(X), column_of(y, name)
    unwanted = blank_rows(target)
    _check_shapes(frame, len(unwanted))
    if unwanted.all():
        raise DataError(f"The target {name!r} is blank in every row. Choose another target.")
    if unwanted.any():
        warn_of_blank_targets(int(unwanted.sum()), name)
    weights = np.ones(frame.n_rows)
    if sample_weight is not None:
        weights = encode_weights(sample_weight, frame.n_rows)
        unwanted |= weights == 0
    if unwanted.all():
        raise DataError("Every row's weight is zero. Give at least one row a positive weight.")
    kept = (~unwanted).nonzero()[0] if unwanted.any() else None
    if kept is not None:
        target, weights = target.take(kept), weights[kept]
    if sample_weight is not None and weights.max() < 1:
        weights /= weights.mean()  # these are shares, not counts, and leaf minimums count rows
    return _Rows(frame, kept, name, target, weights)


def encode_target(raw: Raw, name: str, settings: Settings) -> tuple[Target, Array, int]:
    """Return the target, each row's value of it, and the number of classes that it declares."""
    if not isinstance(settings, ClassSettings):
        return Target(name), encode_numbers(raw, name), 0
    codes, labels, declared = encode_classes(raw, name)
    for word in filter(_UNKNOWN.__contains__, map(level_of, labels)):
        warn(
            f"The target {name!r} has the class {word!r}. If that means unknown, make it a blank, "
            f"as with {option('blanks', word)}."
        )
    costs = encode_costs(settings.costs, labels)
    target = Target(name, labels, costs, encode_class_weight(settings.class_weight, labels))
    return target, codes.astype(np.float64), declared


def encode_table(
    frame: Frame, kept: Array | None, target: Target, settings: Settings
) -> tuple[Schema, Matrix]:
    """Encode the kept rows of a table, so that any tree to start from applies to them."""
    start, splits, kinds = settings.start, [], {}
    if start is not None:
        fixed = start.nodes.records["fixed"].nonzero()[0].tolist()
        splits = [split_at(start.nodes, start.schema, node) for node in fixed]
        kinds = kinds_for(splits, start.schema, frame.names)
    kinds |= settings.kinds or {}
    columns, matrix = _encode_columns(frame, kept, kinds, thread_count(settings.n_jobs))
    if settings.monotonic_cst is not None:
        columns = _with_directions(columns, settings.monotonic_cst, target)
    schema = Schema(target, columns, frame.names is not None)
    return with_levels_of(splits, schema), matrix


def encode(X: Any, y: Any, sample_weight: Any, settings: Settings) -> Dataset:
    """Encode training data, as classes if the settings are for classes."""
    frame, kept, name, raw, weights = usable_rows(X, y, sample_weight)
    target, values, declared = encode_target(raw, name, settings)
    schema, matrix = encode_table(frame, kept, target, settings)
    pieces = Pieces(np.arange(len(weights), dtype=np.uint32), values, weights)
    return Dataset(schema, matrix, pieces, declared)


def encode_like(
    schema: Schema, columns: Sequence[int], X: Any, y: Any, sample_weight: Any
) -> Dataset:
    """Encode some columns of other rows by a schema. New classes are added after the known ones."""
    frame, kept, name, raw, weights = usable_rows(X, y, sample_weight)
    matrix, target = match(frame, schema, columns, thread_count(None), "the tree"), schema.target
    if target.classes:
        codes, labels, _ = encode_classes(raw, name)
        known = Column(name, "nominal", tuple(map(level_of, target.classes)))
        places = np.array([code for code, _ in level_codes(labels, known)])
        new = (places < 0) | (places == len(target.classes))
        if new.all() and len(labels) > 1:
            raise DataError(
                f"The target {name!r} holds {listing(labels)}, but the model's classes are "
                f"{listing(target.classes)}. Write them as in training."
            )
        places[new] = len(target.classes) + np.arange(new.sum())
        classes = (*target.classes, *compress(labels, new))
        costs = encode_costs(target.named_costs or None, classes)
        target = replace(target, classes=classes, costs=costs)
        values = places[codes].astype(np.float64)
    else:
        values = encode_numbers(raw, name)
    rows = np.arange(frame.n_rows) if kept is None else kept
    pieces = Pieces(rows.astype(np.uint32), values, weights)
    return Dataset(replace(schema, target=target), matrix, pieces, len(target.classes))


def require_known(data: Dataset, schema: Schema) -> None:
    """Refuse rows that `encode_like` found new classes in."""
    if new := data.schema.target.classes[len(schema.target.classes) :]:
        raise DataError(f"The model does not know the class {listing(new)}. Leave those rows out.")
