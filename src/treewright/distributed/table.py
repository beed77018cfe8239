"""From a Dask table to a sample in memory, with the whole of it encoded on the workers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from treewright.arrays import Array, offsets
from treewright.data.columns import Labels, Numbers, Raw, as_labels, from_pandas
from treewright.data.dataset import Dataset, lots
from treewright.data.encode import encode_table, encode_target, warn_of_blank_targets
from treewright.data.frames import Frame, check_distinct
from treewright.data.match import Surprises, match
from treewright.data.target import MOST_CLASSES, blank_rows, encode_numbers, encode_weights
from treewright.data.whole import Facts
from treewright.distributed.kept import Kept
from treewright.distributed.rounds import Parts, joined, leaving, tasks
from treewright.errors import DataError, not_among
from treewright.kernels.binning import Bins
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.learn.bins import codes_by, ranges_of
from treewright.parallel import is_spread
from treewright.schema import Column, Schema, level_of
from treewright.settings import Settings

SAMPLE = 10_000
MOST_LEVELS = 100_000

_SAMPLE_SEED = 2**32 - 1
"""No fold is drawn with this seed, so the sample has its share of every fold."""


class _Seen(NamedTuple):
    """What some parts hold."""

    witnesses: dict[str, Raw]
    """For each column, a short one with its kind, all its labels and any blank."""
    sizes: list[int]
    without_target: int
    weight: float
    heaviest: float


def _limited(name: str, raw: Raw) -> Raw:
    if len(raw.labels if isinstance(raw, Labels) else raw.values) > MOST_LEVELS + 1:
        raise DataError(
            f"Column {name!r} has over {MOST_LEVELS:,} levels, the limit on a cluster. "
            "If it names the rows, drop it."
        )
    return raw


def _witness(raw: Raw, most: int) -> Raw:
    """Return one of each label, or of up to `most` numbers, and a blank if there is one."""
    blank = blank_rows(raw)
    if isinstance(raw, Labels):
        used = np.append(raw.counts(), blank.any()).nonzero()[0]
        return replace(raw, codes=np.where(used < len(raw.labels), used, -1))
    values = raw.values[~blank][:1] if most == 1 and blank.any() else raw.values[:most]
    if most > 1 and len(np.unique(values)) < most:
        values = np.array(
            as_labels(raw).labels if raw.values.dtype == np.int64 else np.unique(raw.values[~blank])
        )[:most]
    if raw.merges_integers():
        raise DataError("A column has integers beyond 2**53. Subtract a constant, or drop it.")
    return Numbers(np.append(values, np.nan) if blank.any() else values, raw.kind, raw.timezone)


def stacked(name: str, raws: Sequence[Raw]) -> Raw:
    """Return one column from the same column of several parts."""
    telling = [r for r in raws if (r.labels if isinstance(r, Labels) else not blank_rows(r).all())]
    first = (telling or raws)[0]
    if len({(getattr(r, "kind", ""), getattr(r, "timezone", None)) for r in telling}) > 1:
        raise DataError(
            f"Column {name!r} is of different kinds in different parts. Give it one type."
        )
    if isinstance(first, Numbers):
        arrays = [
            r.values if isinstance(r, Numbers) else np.full(len(r.codes), np.nan) for r in raws
        ]
        return Numbers(np.concatenate(arrays), first.kind, first.timezone)
    places, codes = dict[Any, int](), []
    for own in map(as_labels, raws):
        table = [places.setdefault(label, len(places)) for label in own.labels]
        codes.append(own.looked_up(table, -1, np.int32))
    return replace(first, codes=np.concatenate(codes), labels=list(places))


def _both(one: _Seen, other: _Seen) -> _Seen:
    witnesses = {
        name: _limited(name, _witness(stacked(name, [raw, other.witnesses[name]]), MOST_LEVELS + 2))
        for name, raw in one.witnesses.items()
    }
    sizes, left_out = one.sizes + other.sizes, one.without_target + other.without_target
    return _Seen(
        witnesses, sizes, left_out, one.weight + other.weight, max(one.heaviest, other.heaviest)
    )


def _read(request: tuple[Any, ...], table: Any) -> tuple[Any, _Seen]:
    """Take one partition, without the rows that have no target or no weight."""
    names, target, weight, labelled = request
    raws = {name: from_pandas(name, table[own]) for name, own in zip(names, table, strict=True)}
    blank = blank_rows(raws[target])
    weights = encode_weights(raws[weight], len(table)) if weight else np.ones(len(table))
    if (unwanted := blank | (weights == 0)).any():
        raws = {name: raw.take(~unwanted) for name, raw in raws.items()}
    witnesses = {}
    for name, raw in raws.items():
        most = MOST_LEVELS + 2 if name in labelled else MOST_CLASSES + 1 if name == target else 1
        witnesses[name] = _limited(name, _witness(raw, most))
        if isinstance(raw, Numbers):  # a column of a block would keep the whole block alive
            raws[name] = Numbers(np.ascontiguousarray(raw.values), raw.kind, raw.timezone)
    weights = weights[~unwanted]
    seen = _Seen(witnesses, [len(weights)], int(blank.sum()), weights.sum(), weights.max(initial=0))
    pyarrow.default_memory_pool().release_unused()  # or Dask would spill to make up for it
    return raws, seen


def _drawn(share: float, raw: Kept, first: int, size: int) -> list[tuple[Array, dict[str, Raw]]]:
    rows = (lots(np.arange(first, first + size), _SAMPLE_SEED) < share).nonzero()[0]
    return [(first + rows, {name: own.take(rows) for name, own in raw.get().items()})]


class _Coding(NamedTuple):
    schema: Schema
    weight: str | None
    scale: float

    def rows(self, raws: dict[str, Raw], origins: Any) -> Dataset:
        """Encode some rows by the schema of all."""
        target, names = self.schema.target, [*self.schema.names, self.schema.target.name]
        size = len(blank_rows(raws[target.name]))
        frame = Frame(names, size, len(names), lambda place: raws[names[place]])
        classes = Column(target.name, "nominal", tuple(map(level_of, target.classes)))
        schema = Schema(target, (*self.schema.columns, classes))
        wanted = range(len(names) - (not target.classes))
        columns = list(match(frame, schema, wanted, 1, surprises=Surprises()).columns)
        y = columns.pop()
        y = encode_numbers(raws[target.name], target.name) if y is None else y.astype(np.float64)
        weights = (
            encode_weights(raws[self.weight], size) / self.scale if self.weight else np.ones(size)
        )
        pieces = Pieces(np.arange(size, dtype=np.uint32), y, weights)
        return Dataset(
            self.schema, Matrix(columns, size), pieces, len(target.classes), {"origins": origins}
        )


def _encoded(coding: _Coding, bins: Bins, raw: Kept, first: int) -> tuple[Any, Facts]:
    raws = raw.get()
    data = coding.rows(raws, first)
    columns = [
        None if own is getattr(raws[column.name], "values", None) else own
        for column, own in zip(data.schema.columns, data.matrix.columns, strict=True)
    ]
    cache = data.cache | {"codes": codes_by(data.matrix.layout, len(data), bins, 1)}
    return (data.schema, columns, data.pieces, cache), data.facts


class Spread:
    """A Dask table that has been read once, and a `sample` of it, however it is partitioned."""

    def __init__(self, table: Any, target: str, weight: str | None, kinds: Any) -> None:
        self.target, self.weight, self.names = target, weight, list(map(str, table.columns))
        check_distinct(self.names)
        for name in {target, weight or target} - set(self.names):
            raise DataError(not_among("column", name, self.names))
        labelled = {name for name, kind in (kinds or {}).items() if kind != "numeric"}
        read = partial(_read, (self.names, target, weight, labelled))
        self._raws, self._seen = leaving(tasks("read", read, table.to_delayed()), _both)
        self._firsts, seen = offsets(np.array(self._seen.sizes)).tolist(), self._seen
        self.n_rows = self._firsts[-1]
        if self.n_rows == 0:
            raise DataError(
                f"No row has both a weight and a value of {target!r}. A tree needs one."
            )
        if seen.without_target:
            warn_of_blank_targets(seen.without_target, target)
        drawing = partial(_drawn, SAMPLE / self.n_rows)
        samples: list[Any] = joined(
            tasks("sample", drawing, self._raws, self._firsts[:-1], seen.sizes), list.__add__
        )
        origins, drawn = zip(*samples, strict=True)
        self.origins = np.concatenate(origins)
        self.sample = {name: stacked(name, [own[name] for own in drawn]) for name in self.names}

    def encoded(self, names: list[str], settings: Settings) -> Dataset:
        """Return the sample, with the whole behind it, for predicting from some columns."""
        seen = self._seen
        known = seen.witnesses[self.target]
        target, _, declared = encode_target(known, self.target, settings)
        frame = Frame(names, 1, len(names), lambda place: seen.witnesses[names[place]])
        scale = seen.weight / self.n_rows if seen.heaviest < 1 else 1.0
        coding = _Coding(encode_table(frame, None, target, settings)[0], self.weight, scale)
        data = coding.rows(self.sample, self.origins)
        data.cache["ranges"] = bins = ranges_of(data, data.pieces.rows, 1)
        data.cache["raw"] = self.sample
        encoding = tasks("encode", partial(_encoded, coding, bins), self._raws, self._firsts[:-1])
        encoded, facts = leaving(encoding, Facts.joined)
        parts = Parts(self._raws, encoded)
        parts.facts = facts
        return replace(data, declared_classes=declared, whole=parts)


def encode_spread(X: Any, y: Any, sample_weight: Any, settings: Settings) -> Dataset:
    """Encode a Dask table, its target and its weights."""
    names, name = list(map(str, X.columns)), getattr(y, "name", None)
    target, weight = name if isinstance(name, str) and name else "y", "sample weight"
    if target in names:
        raise DataError(f"The target {target!r} is also a column of X. Drop it there.")
    more = {target: y} | ({} if sample_weight is None else {weight: sample_weight})
    if not all(is_spread(own) and own.ndim == 1 for own in more.values()):
        raise DataError("With a Dask table, y and the weights must be Dask columns too.")
    parts = [X, *more.values()]
    if len({own.divisions for own in parts}) > 1 and not all(own.known_divisions for own in parts):
        raise DataError(
            "y and the weights must be in the same parts as X. Take all from one table."
        )
    table = X.assign(**more)
    return Spread(table, target, weight if weight in more else None, settings.kinds).encoded(
        names, settings
    )
