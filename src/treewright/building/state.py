"""One moment of the work, and what can be worked out from it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.building.place import Memo, Place
from treewright.building.pool import OF_THE_ROWS, Pool
from treewright.building.roles import HOLDOUT, ROLES, TEST, TRAINING
from treewright.data.dataset import Dataset
from treewright.errors import SettingError, counted
from treewright.learn.appraise import Appraisal, level_stats
from treewright.learn.candidates import candidates
from treewright.learn.plan import Plan, criterion_of, plan_for
from treewright.learn.pruning.by_name import subtree_columns
from treewright.learn.pruning.cost_complexity import default_risk
from treewright.learn.recount import held_out_stats, rows_below
from treewright.learn.weights import evidence_unit, with_class_weights
from treewright.model.file import noted_unit
from treewright.model.nodes import Address, Nodes
from treewright.model.split import split_at
from treewright.reading.options import noted
from treewright.settings import ClassSettings, Settings, settings_of
from treewright.tree import Tree

_FEW_LEVELS = 3


@dataclass(frozen=True, eq=False)
class State:
    """Everything that an edit can change."""

    tree: Tree
    roles: bytes
    """One byte for each row of the table."""
    banned: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    """Why a held-out score may flatter the tree."""


def address_of(at: Any, nodes: Nodes) -> Address:
    """Check the address of a node."""
    listed = at.to_list() if hasattr(at, "to_list") else at
    if not isinstance(listed, tuple | list) or not all(isinstance(b, Integral) for b in listed):
        raise SettingError(
            f"at must be an address such as (0, 1), as split and segments give them, not {at!r}."
        )
    address = tuple(map(int, listed))
    for depth in range(len(address) if nodes.index_of(address) is None else 0):
        count = len(nodes.children(nodes.node_at(address[:depth])))
        if not 0 <= address[depth] < count:
            what = f"has {counted(count, 'branch')}, counted from 0" if count else "is a leaf"
            raise SettingError(f"There is no node {address}: {address[:depth]} {what}.")
    return address


class Moment:
    """A state with its rows. Nothing in it ever changes, so any thread may read it."""

    def __init__(self, pool: Pool, state: State) -> None:
        self.pool, self.state = pool, state
        self.nodes, self.schema = state.tree.nodes, state.tree.schema
        self.roles = np.frombuffer(state.roles, np.uint8)
        self.once = Memo().once

    @cached_property
    def sizes(self) -> list[int]:
        """The number of rows that have each role."""
        if self.pool.usable.whole is not None:
            return [*(self.others(role).size for role in (TRAINING, HOLDOUT, TEST)), 0]
        return list(map(int, np.bincount(self.roles, None, len(ROLES))))

    @cached_property
    def tree(self) -> Tree:
        """The tree, with the builder's settings and bans."""
        setup, sizes = self.pool.setup, self.sizes
        about = {"made in": "the builder", "table": self.pool.table.source.name}
        about |= {
            f"{role} rows": f"{size:,}" for role, size in zip(ROLES, sizes, strict=True) if size
        }
        about |= {
            name: str(value) for name, value in setup.settings.items() if value and name != "costs"
        }
        about |= {"weight": setup.weight} if setup.weight else {}
        about |= noted(self.pool.table.source.reading)
        if setup.weight or self.schema.target.class_weight:
            about |= noted_unit(self.unit)
        return Tree(self.nodes, self.schema, about, self.state.banned)

    @cached_property
    def counted(self) -> Dataset:
        """The training rows, before any class weights."""
        return replace(
            self.pool.training(self.state.roles, self.schema.columns), schema=self.schema
        )

    @cached_property
    def everything(self) -> Dataset:
        """All the usable rows, numbered as in the table."""
        return self.pool.everything(self.schema, set(self.nodes.columns))

    def others(self, role: int) -> Dataset:
        """Return the rows of one role."""
        return self.pool.of_role(self.everything, self.state.roles, role)

    @cached_property
    def holdout(self) -> Dataset:
        """The holdout rows."""
        return self.others(HOLDOUT)

    @cached_property
    def held_stats(self) -> Array:
        """Each node's statistics on the holdout rows, weighted by class as its own are."""
        if len(self.holdout) == 0:
            return np.zeros_like(self.nodes.stats)
        return held_out_stats(self.nodes, self.weighted(self.holdout), self.pool.threads)

    def visible(self, with_test: bool) -> Dataset:
        """Return the rows that may be looked at."""
        roles = (TRAINING, HOLDOUT, TEST) if with_test else (TRAINING, HOLDOUT)
        return replace(self.everything, pieces=self.pool.pieces_of(self.state.roles, roles))

    @cached_property
    def unit(self) -> float:
        """The weight that is worth one case."""
        return evidence_unit(self.counted, self.rows(()))

    @cached_property
    def commonest(self) -> int:
        """The position of the commonest class among the training rows."""
        return int(self.counted.class_totals().argmax())

    def risk(self, settings: Settings) -> str:
        """Return what the price of a leaf is set against."""
        return settings.ccp_risk or default_risk(self.schema.target, criterion_of(settings))

    def subtrees(self) -> dict[str, Array]:
        """Return the price, size and errors of the tree's nested subtrees."""
        held = self.held_stats if len(self.holdout) else None
        settings = ClassSettings(ccp_risk=self.risk(self.pool.settings))
        return subtree_columns(self.nodes, self.schema, held, settings)[1]

    def weighted(self, data: Dataset) -> Dataset:
        """Give some rows the class weights of the training rows."""
        return with_class_weights(data, self.counted)

    def descend(self, data: Dataset, at: Address, start: int = 0) -> Dataset:
        """Return those of some rows that reach a node from its ancestor at a depth."""
        node = self.nodes.node_at(at[:start])
        for branch in at[start:]:
            if len(data) or data.whole:
                data = rows_below(self.nodes, node, branch, data, self.pool.threads)
            node = self.nodes.children(node)[branch]
        return data

    @cached_property
    def _reading(self) -> int:
        """Stands for how the rows are read. Hashing every level for every look would be slow."""
        return hash(self.schema)

    def _place(self, at: Address) -> Place:
        keys: list[Hashable] = [(self.state.roles, self._reading)]
        node = 0
        for branch in at:
            keys.append((split_at(self.nodes, self.schema, node), branch))
            node = self.nodes.children(node)[branch]
        places = self.pool.places
        for depth in range(len(at), -1, -1):
            if nearest := places.get(tuple(keys[: depth + 1])):
                break
        else:
            nearest = places.keep(tuple(keys[:1]), self.weighted(self.counted))
        return (
            nearest
            if depth == len(at)
            else places.keep(tuple(keys), self.descend(nearest.rows, at, depth))
        )

    def rows(self, at: Address) -> Dataset:
        """Return the training rows at a node."""
        return replace(self._place(at).rows, schema=self.schema)

    def settings(self, chosen: Mapping[str, Any]) -> Settings:
        """Return the builder's settings, with those of one step laid over them."""
        for name in chosen.keys() & OF_THE_ROWS:
            remedy = "Use set_costs" if name == "costs" else "Give it to the Builder"
            raise SettingError(f"{name} holds for the whole tree, not for one step. {remedy}.")
        return settings_of({**self.pool.setup.settings, **chosen}, self.pool.classify)

    @property
    def banned(self) -> tuple[int, ...]:
        """The positions of the banned columns."""
        return tuple(c for c, name in enumerate(self.schema.names) if name in self.state.banned)

    def _find_plan(self, at: Address, settings: Settings) -> Plan:
        rows = self.rows(at)
        plan = replace(plan_for(settings, self.rows(())), banned=self.banned)
        if settings.algorithm != "auto":
            return plan
        few = [
            position
            for position, column in enumerate(self.schema.columns if not settings.splits else ())
            if column.kind == "nominal"
            and len(column.levels) == _FEW_LEVELS
            and level_stats(rows, position)[:-1, 0].all()
        ]
        criterion = settings.criterion or ("entropy" if rows.classify else "variance")
        return replace(plan, criterion=criterion, by_value=tuple(few))

    def plan(self, at: Address, chosen: Mapping[str, Any]) -> Plan:
        """Return how a node's candidates are found and ranked."""
        settings, key = self.settings(chosen), (self.state.banned, repr(sorted(chosen.items())))
        return self._place(at).once(key, lambda: self._find_plan(at, settings))

    def candidates(self, at: Address, chosen: Mapping[str, Any]) -> list[Appraisal]:
        """Return each column's best split of a node, best first."""
        plan, rows = self.plan(at, chosen), self.rows(at)
        return self._place(at).once(plan, lambda: candidates(rows, plan) if rows.size else [])
