"""A builder on a Dask table. Its own table is a sample, and its counts are of all the rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.building.edits import UNRECOGNISED, warned
from treewright.building.history import Step
from treewright.building.pool import Pool, Setup
from treewright.building.roles import HOLDOUT, TEST, TRAINING
from treewright.building.table import Table
from treewright.data.dataset import Dataset
from treewright.data.frames import Frame
from treewright.data.whole import needs_all_rows
from treewright.errors import SettingError
from treewright.parallel import is_spread
from treewright.schema import Column, Schema

CHANGED_ON_CLUSTER = "The table has changed, so its rows were drawn into sets again and recounted."


class SpreadTable(Table):
    """The sample of a Dask table."""

    def __init__(self, table: Any, target: str, weight: str | None, kinds: Any) -> None:
        from treewright.distributed.table import Spread  # noqa: PLC0415

        self.spread = spread = Spread(table, target, weight, kinds)
        names = spread.names
        super().__init__(
            Frame(names, len(spread.origins), len(names), lambda i: spread.sample[names[i]])
        )


class SpreadPool(Pool):
    """Each row's set follows from its lot, so the workers need no list of them."""

    def __init__(self, table: SpreadTable, setup: Setup, costs: Any = None) -> None:
        if isinstance(setup.holdout, list) or isinstance(setup.test, list):
            raise needs_all_rows("A list of rows for holdout or test", "Give a share")
        if setup.holdout + setup.test >= 1:
            raise SettingError("holdout and test leave no rows to train on. Make them smaller.")
        super().__init__(table, setup, costs)
        self._all = table.spread.encoded(self.frame.names or [], self.settings)
        self.target, self.usable = self._all.schema.target, self._all
        self._edges = {TEST: (0.0, setup.test), HOLDOUT: (setup.test, setup.test + setup.holdout)}
        self._edges[TRAINING] = setup.test + setup.holdout, 1.0
        self._sets = cache(lambda role: self._all.drawn(*self._edges[role], self.seed))

    def first_roles(self) -> Array:
        roles = np.zeros(self.table.n_rows, np.uint8)
        for role in (HOLDOUT, TEST):
            roles[self._sets(role).pieces.rows] = role
        return roles

    def reopened(self, steps: list[Step], changed: bool) -> list[Step]:
        """Return saved steps, to be counted again: rows beyond the sample may have changed."""
        roles = self.first_roles().tobytes()
        states = (replace(step.state, roles=roles) for step in steps)
        states = (warned(state, UNRECOGNISED) if changed else state for state in states)
        return [
            replace(step, state=own, stale=True) for step, own in zip(steps, states, strict=True)
        ]

    def training(self, roles: bytes, earlier: Sequence[Column] = ()) -> Dataset:
        if roles != self.first_roles().tobytes():
            raise needs_all_rows(
                "Moving rows between the sets", "Change the share that is held out"
            )
        return self._sets(TRAINING)

    def everything(self, schema: Schema, tested: Collection[int]) -> Dataset:
        return replace(self._all, schema=schema, whole=None)

    def of_role(self, everything: Dataset, roles: bytes, role: int) -> Dataset:
        own = self._sets(role)
        return replace(own if len(own) else own.take(slice(0)), schema=everything.schema)


def pool_of(table: Table, setup: Setup, costs: Any = None) -> Pool:
    """Set a table of either kind up for one target."""
    return (
        SpreadPool(table, setup, costs)
        if isinstance(table, SpreadTable)
        else Pool(table, setup, costs)
    )


def table_of(table: Any, target: str, weight: str | None, kinds: Any) -> Table:
    """Take a table of any library, a path or a `Source`."""
    if is_spread(table):
        return SpreadTable(table, target, weight, kinds)
    return table if isinstance(table, Table) else Table(table, kinds)
