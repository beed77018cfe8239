"""The tree of all the rows so far."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from treewright.arrays import Array
from treewright.data.columns import Labels, Numbers, as_labels
from treewright.data.dataset import Dataset
from treewright.data.encode import encode
from treewright.incremental.keeper import Keeper
from treewright.incremental.store import Store, extended
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.learn.fit import fit
from treewright.learn.grow import grow
from treewright.learn.plan import Plan, plan_for
from treewright.model.nodes import Nodes
from treewright.schema import LEVELLED, level_of
from treewright.settings import ClassSettings
from treewright.tree import Tree

LEAST_ROWS = 5000
LARGEST_BATCH = 0.01
"""With fewer rows, or a batch that is a larger share of them, it is quicker to learn afresh."""


def _is_local(settings: ClassSettings, plan: Plan, data: Dataset) -> bool:
    """Return whether each node's split depends on its own rows alone, through exact counts."""
    shares = any(
        0 < (own or 0) < 1 for own in (settings.min_samples_leaf, settings.min_samples_split)
    )
    weighed = settings.class_weight or data.schema.target.costs or (data.pieces.weight % 1).any()
    return (
        settings.algorithm in ("incremental", "cart", "id3")
        and (plan.pruning in ("none", "mdl", "pessimistic") or settings.ccp_alpha is not None)
        and plan.criterion in ("gini", "entropy")
        and (plan.numeric, plan.max_terms, plan.max_leaves, plan.min_gain)
        == ("threshold", 1, None, 0)
        and plan.missing != "fractional"
        and plan.directions is None
        and not (shares or weighed or settings.min_weight_fraction_leaf or settings.start)
    )


def _codes(raw: Labels | Numbers, levels: tuple[str, ...]) -> Array | None:
    """Return a batch's positions among some levels, or None if it has a new one."""
    own, places = as_labels(raw), {level: code for code, level in enumerate(levels)}
    codes = own.looked_up([places.get(level_of(label), -2) for label in own.labels], -1, np.int32)
    return None if codes.min() == -2 else codes


class Learner:
    """Rows, and what is known of their tree. A batch that fails changes neither."""

    def __init__(
        self,
        settings: ClassSettings,
        store: Store | None = None,
        tree: Tree | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.options = options or {}
        """How the command read the earlier files."""
        self.settings, self.store = settings, store or Store.empty()
        self.tree = tree
        self._grown: tuple[Nodes, Dataset] | None = None
        self._buffers: list[Array] = []
        self._keeper: Keeper | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out the counts, which are made again when they are needed."""
        return Learner, (self.settings, self.store.trimmed(), self.tree, self.options)

    def _encoded(self, store: Store) -> Dataset:
        data = encode(
            store.frame(),
            store.column(-1, slice(None)),
            store.weights[: store.count],
            self.settings,
        )
        target = structs.replace(data.schema.target, name=store.names[-1])
        return replace(data, schema=structs.replace(data.schema, target=target))

    def _appended(self, store: Store, old: Dataset) -> Dataset | None:
        """Encode only the new rows, unless they bring a new level, class or kind of weight."""
        batch, schema = slice(len(old), store.count), old.schema
        columns, arrays = [], []
        for place, column in enumerate(schema.columns):
            raw = store.column(place, batch)
            if isinstance(raw, Numbers) and column.kind == raw.kind:
                values: Array | None = raw.values
            else:
                declared = (
                    isinstance(raw, Labels)
                    and raw.declared
                    and len(raw.labels) > len(column.levels)
                )
                values = (
                    None if declared or column.kind not in LEVELLED else _codes(raw, column.levels)
                )
            if values is None:
                return None
            blanks = (
                column.has_blanks or not (values >= 0 if column.levels else values == values).all()
            )
            columns.append(structs.replace(column, has_blanks=blanks))
            arrays.append(values)
        y, weights = (
            _codes(store.column(-1, batch), tuple(map(level_of, schema.target.classes))),
            store.weights[batch],
        )
        scaled = old.pieces.weight[0] != store.weights[0]  # as shares are
        if y is None or scaled or (weights % 1).any():
            return None
        olds = self._buffers or [
            *(
                np.array(c, np.int32 if k.levels or k.kind == "nominal" else np.float64)
                for c, k in zip(old.matrix.columns, schema.columns, strict=True)
            ),
            *old.pieces[:2],
        ]
        arrays += [np.arange(len(old), store.count), y]
        self._buffers = [
            extended(own, len(old), more) for own, more in zip(olds, arrays, strict=True)
        ]
        *cells, rows, labels = (own[: store.count] for own in self._buffers)
        schema, pieces = (
            structs.replace(schema, columns=tuple(columns)),
            Pieces(rows, labels, store.weights[: store.count]),
        )
        return Dataset(schema, Matrix(cells, store.count), pieces, old.declared_classes)

    def _followed(self, store: Store) -> tuple[Nodes, Dataset] | None:
        small = store.count - self.store.count <= LARGEST_BATCH * store.count
        if self._grown is None or store.count < LEAST_ROWS or not small:
            return None
        nodes, old = self._grown
        if (data := self._appended(store, old)) is None:
            return None
        # While it works, the keeper is not ours, so that a failure cannot leave it half changed.
        keeper, self._keeper = self._keeper, None
        if keeper is None or keeper.is_cluttered(nodes):
            keeper = Keeper(nodes, old, plan_for(self.settings, old))
        nodes, self._keeper = keeper.add(data), keeper
        return nodes, data

    def add(
        self, X: Any, y: Any, sample_weight: Any, owner: str = "the tree", respell: bool = False
    ) -> Tree:
        """Take a batch, and return the tree that learning from all the rows at once would give."""
        store = self.store.extended(X, y, sample_weight, owner, respell)
        try:
            grown = self._followed(store)
            if afresh := grown is None:
                data = self._encoded(store)
                plan = plan_for(self.settings, data)
                grown = (grow(data, plan), data) if _is_local(self.settings, plan, data) else None
            data = data if grown is None else grown[1]
            if afresh:
                tree = Tree._learned(data, self.settings, grown and grown[0])
            else:  # advice reads every row, and was given when they were last learned afresh
                nodes = fit(data, self.settings, grown=grown and grown[0])
                tree = Tree._of_settings(nodes, data.schema, self.settings)._counted_on(data)
        except BaseException:
            self._keeper = None
            raise
        if afresh:
            self._keeper, self._buffers = None, []
        self.store, self.tree, self._grown = store, tree, grown
        return tree
