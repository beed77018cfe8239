"""A table set up for one target, and its rows encoded by role.

The training rows are encoded alone, so no level, bin or blank of another row can reach the tree.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import Struct, structs

from treewright.arrays import Array
from treewright.building.place import Places
from treewright.building.roles import HOLDOUT, ROLES, TEST, TRAINING, draw
from treewright.building.table import Table
from treewright.data.columns import Labels
from treewright.data.copies import first_copies
from treewright.data.dataset import Dataset
from treewright.data.encode import encode_table, encode_target, usable_rows
from treewright.data.match import Surprises, match
from treewright.data.target import classifies
from treewright.errors import DataError, SettingError
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.model.committee import Model
from treewright.parallel import thread_count
from treewright.schema import LEVELLED, Column, Schema
from treewright.settings import settings_of

OF_THE_ROWS = ("kinds", "monotonic_cst", "class_weight", "costs", "start")
"""Settings that hold for a whole tree, so that one step cannot choose its own."""


class Setup(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The arguments of a builder, as plain values."""

    target: str
    holdout: float | list[int]
    test: float | list[int] = 0.0
    task: str | None = None
    weight: str | None = None
    drop: list[str] = []
    settings: dict[str, Any] = {}

    def arguments(self) -> dict[str, Any]:
        """Return it as a builder takes it."""
        given = structs.asdict(self)
        return {**given.pop("settings"), **given}


class Pool:
    """The usable rows of a table, each with its target and weight."""

    def __init__(self, table: Table, setup: Setup, costs: Any = None) -> None:
        self.table = table
        self.gone = b"", b""
        """The hashes and the roles of rows that the table once had."""
        set_aside = [setup.target, *([setup.weight] if setup.weight else []), *setup.drop]
        y, *weights = [table[name] for name in set_aside][: 1 + bool(setup.weight)]
        self.frame = table.frame([name for name in table.names if name not in set_aside])
        if not self.frame.n_columns:
            raise DataError(f"There is no column to predict {setup.target!r} from. Add one.")
        self.classify = classifies("task", setup.task, y)
        chosen = setup.settings if costs is None else setup.settings | {"costs": costs}
        self.settings = settings_of(chosen, self.classify)
        self.threads, self.seed = (
            thread_count(self.settings.n_jobs),
            self.settings.random_state or 0,
        )
        rows = usable_rows(self.frame, y, weights[0] if weights else None, setup.target)
        self.target, values, declared = encode_target(rows.target, setup.target, self.settings)
        if costs is not None:  # in whatever form they came, they are kept as a plain matrix
            chosen = chosen | {"costs": [list(row) for row in self.target.costs]}
        self.setup = structs.replace(setup, settings=chosen)
        kept = np.arange(table.n_rows) if rows.kept is None else rows.kept
        pieces = Pieces(kept.astype(np.uint32), values, rows.weights)
        self.usable = Dataset(Schema(self.target, ()), Matrix([], table.n_rows), pieces, declared)
        self.places, self.pieces_of = Places(), lru_cache(4)(self._pieces_of)
        self.rivals: dict[Hashable, dict[str, Model]] = {}
        """The forest and the boosting that were learned last, by their rows and columns."""
        self._encoded = lru_cache(2)(self._encode)
        self._matched = lru_cache(self.frame.n_columns + 8)(self._match)

    def first_roles(self) -> Array:
        """Return each row's role as the setup asks."""
        wanted = {TEST: self.setup.test, HOLDOUT: self.setup.holdout}
        (rows, y, _), firsts = self.usable.pieces, None

        def values(column: int, at: Array) -> Array:
            raw = self.frame.column(column)
            return np.asarray((raw.codes if isinstance(raw, Labels) else raw.values)[rows[at]])

        if all(isinstance(own, float) for own in wanted.values()) and any(wanted.values()):
            firsts = first_copies(y, self.frame.n_columns, values)
        if firsts is None:
            return draw(self.usable, self.table.n_rows, wanted, self.seed)
        roles = draw(self.usable.take(np.unique(firsts)), self.table.n_rows, wanted, self.seed)
        roles[rows] = roles[rows[firsts]]  # a copy of a training row is no test of a tree
        return roles

    def _pieces_of(self, roles: bytes, wanted: tuple[int, ...]) -> Pieces:
        own = np.frombuffer(roles, np.uint8)[self.usable.pieces.rows]
        return self.usable.pieces.take(np.flatnonzero(np.isin(range(len(ROLES)), wanted)[own]))

    def _encode(self, roles: bytes, kinds: tuple[tuple[str, Any], ...]) -> Dataset:
        own = replace(self.usable, pieces=self._pieces_of(roles, (TRAINING,)))
        if len(own) == 0:
            raise SettingError("That leaves no rows to train on. Hold out fewer.")
        settings = replace(self.settings, kinds={**dict(kinds), **(self.settings.kinds or {})})
        schema, matrix = encode_table(self.frame, own.pieces.rows, self.target, settings)
        pieces = own.pieces._replace(rows=np.arange(len(own), dtype=np.uint32))
        schema = Schema(schema.target, schema.columns, self.table.named)
        return Dataset(schema, matrix, pieces, own.declared_classes)

    def training(self, roles: bytes, earlier: Sequence[Column] = ()) -> Dataset:
        """Return the training rows. Columns that had levels earlier are read as levels again."""
        plain = self._encoded(roles, ())
        now = {column.name: column.kind for column in plain.schema.columns}
        kinds = tuple(
            (column.name, column.as_kind)
            for column in earlier
            if column.as_kind and now.get(column.name) not in (None, column.kind)
        )
        return self._encoded(roles, kinds)

    def of_role(self, everything: Dataset, roles: bytes, role: int) -> Dataset:
        """Return those of all the rows that have one role."""
        return replace(everything, pieces=self.pieces_of(roles, (role,)))

    def _match(self, column: Column) -> Array | None:
        schema = Schema(self.target, (column,))
        known = column.name in (self.frame.names or ())
        frame = self.table.frame([column.name]) if known else self.frame  # which refuses it
        return match(frame, schema, [0], 1, surprises=Surprises()).columns[0]

    def everything(self, schema: Schema, tested: Collection[int]) -> Dataset:
        """Return all the usable rows, with a tree's columns read as `predict` reads them."""
        columns = [
            self._matched(c) if place in tested or c.kind not in LEVELLED else None
            for place, c in enumerate(schema.columns)
        ]
        return replace(self.usable, schema=schema, matrix=Matrix(columns, self.table.n_rows))
