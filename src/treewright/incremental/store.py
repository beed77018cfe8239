"""All the rows so far, with room for more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.columns import Labels, Numbers, Raw, as_labels
from treewright.data.encode import usable_rows
from treewright.data.frames import Frame, made_up_names
from treewright.data.match import as_numbers, level_codes, positions_in
from treewright.data.target import blank_rows, encode_classes, encode_weights
from treewright.errors import DataError, listing
from treewright.schema import Column, Schema, Target, level_of


def extended(buffer: Array, count: int, more: Array) -> Array:
    """Put values after the first of a buffer. Those stay, for whoever still has them."""
    if count + len(more) > len(buffer):
        buffer = np.concatenate([buffer[:count], np.empty(len(more) + count // 4, buffer.dtype)])
    buffer[count : count + len(more)] = more
    return buffer


def _like(kinds: set[type], label: Any) -> Any:
    """Read 1 as true among truths, and 2.0 as 2 among whole numbers."""
    if kinds == {bool} and level_of(label) in ("0", "1"):
        return level_of(label) == "1"
    return int(label) if kinds == {int} and type(label) is float and label.is_integer() else label


def _in_order(name: str, old: Labels, count: int, labels: list[Any]) -> Labels:
    """Give an ordered column the levels of a batch that declares new ones among them."""
    if (known := set(old.labels)).issuperset(labels):
        return old
    if [label for label in labels if label in known] != old.labels:
        raise DataError(
            f"Column {name!r} has new levels, whose places in its order are unclear. "
            f"Declare them with all the earlier ones: {listing(old.labels)}."
        )
    places = [place for place, label in enumerate(labels) if label in known]
    return replace(old, codes=old.take(slice(count)).looked_up(places, -1, np.int32), labels=labels)


def _joined(name: str, old: Raw, count: int, new: Raw, respell: bool) -> Raw:
    """Return a column followed by a batch's. A column of blanks takes the kind of the other."""
    unlike = getattr(new, "kind", "labels") != getattr(old, "kind", "labels")
    if not count or (unlike and blank_rows(old)[:count].all()):
        if isinstance(new, Labels):
            old = replace(new, codes=np.full(count, -1, np.int32))
        else:
            old = replace(new, values=np.full(count, np.nan))
    if isinstance(old, Numbers):
        if isinstance(new, Numbers) and new.merges_integers():
            raise DataError(f"Column {name!r} has integers too large for floats. Make it text.")
        values = as_numbers(new, Column(name, old.kind, (), old.timezone))
        return Numbers(extended(old.values, count, values), old.kind, old.timezone)
    new = as_labels(new)
    old = _in_order(name, old, count, new.labels) if old.ordered and new.ordered else old
    labels = list(old.labels)
    kinds = set(map(type, labels))
    new = replace(new, labels=[_like(kinds, label) for label in new.labels])
    places = {level_of(label): code for code, label in enumerate(labels)}
    if respell:
        matches = level_codes(new.labels, Column(name, "nominal", tuple(places)))
        for label, (code, respelt) in zip(new.labels, matches, strict=True):
            same = code < len(labels) and (respelt or isinstance(label, bool))
            places |= {level_of(label): code} if same else {}
    for label in new.labels:
        if places.setdefault(level_of(label), len(labels)) == len(labels):
            labels.append(label)
    codes = new.looked_up([places[level_of(label)] for label in new.labels], -1, np.int32)
    return replace(old, codes=extended(old.codes, count, codes), labels=labels)


@dataclass(frozen=True)
class Store:
    """Columns as they were given, then the target. The first `count` of an array are rows."""

    names: Sequence[str]
    named: bool
    columns: Sequence[Raw]
    weights: Array
    count: int

    @staticmethod
    def empty() -> Store:
        """Return a store that takes its columns from the first batch."""
        return Store([], True, [], np.empty(0), 0)

    def extended(self, X: Any, y: Any, sample_weight: Any, owner: str, respell: bool) -> Store:
        """Return the rows with a batch after them. Rows without a target or a weight stay out.

        With `respell`, a label that can mean only one known level is that level, as within a file.
        """
        frame, kept, name, target, weights = usable_rows(X, y, sample_weight)
        if sample_weight is not None:  # as given: they are scaled with all the others, if at all
            weights = encode_weights(sample_weight, frame.n_rows)[
                slice(None) if kept is None else kept
            ]
        names = [*(frame.names or made_up_names(frame.n_columns)), name]
        places: Sequence[int] = range(frame.n_columns)
        blank = Numbers(np.empty(0))
        store = (
            self
            if self.count
            else Store(names, frame.names is not None, [blank] * len(names), self.weights, 0)
        )
        if self.count:
            schema = Schema(
                Target(name), tuple(Column(n, "numeric") for n in self.names[:-1]), self.named
            )
            if (
                self.named
                and (absent := [n for n in self.names[:-1] if n not in names[:-1]])
                and frame.names
            ):
                raise DataError(f"Earlier rows had {listing(absent)}, which these lack. Add it.")
            places = positions_in(frame, schema, range(len(schema.columns)), owner)
        raws = [frame.column(p) if kept is None else frame.column(p).take(kept) for p in places]
        if isinstance(target, Numbers):
            encode_classes(target, name)  # which refuses fractions
            target = target if target.integers is None else as_labels(target)
        columns = zip(store.names, store.columns, [*raws, target], strict=True)
        return replace(
            store,
            columns=[_joined(name, old, self.count, new, respell) for name, old, new in columns],
            weights=extended(self.weights, self.count, weights),
            count=self.count + len(weights),
        )

    def column(self, place: int, rows: slice) -> Raw:
        """Return some rows of a column."""
        return self.columns[place].take(slice(*rows.indices(self.count)))

    def trimmed(self) -> Store:
        """Return the rows without the room for more."""
        columns = [self.column(place, slice(None)) for place in range(len(self.columns))]
        return replace(self, columns=columns, weights=self.weights[: self.count])

    def frame(self) -> Frame:
        """Return all the rows, without the target."""
        names = list(self.names[:-1])
        return Frame(
            names if self.named else None,
            self.count,
            len(names),
            lambda p: self.column(p, slice(None)),
        )
