"""Several trees whose answers add up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from treewright.arrays import Array
from treewright.model.nodes import Nodes
from treewright.schema import Schema, Target, level_of

type Method = Literal["forest", "adaboost", "boosting"]


@dataclass(frozen=True, eq=False)
class Committee:
    """A row has a total for each class, or one for a number: `start`, plus its leaves' amounts.

    A forest's totals are its answer. Otherwise a class's probability goes as e to its total.
    """

    method: Method
    members: tuple[Nodes, ...]
    weights: Array
    start: Array
    importances: Array
    """Each column's share of the gain of all splits."""

    @cached_property
    def columns(self) -> list[int]:
        """The columns that any member needs."""
        return sorted({column for member in self.members for column in member.columns})

    @property
    def exponential(self) -> bool:
        """Whether totals are logarithms of probabilities, up to a constant."""
        return self.method != "forest" and len(self.start) > 1

    def place(self, member: int) -> int:
        """Return the first total that a member adds to. Boosted trees take the classes in turn."""
        if self.method != "boosting":
            return 0
        return 1 if len(self.start) == 2 else member % len(self.start)

    def amounts(self, member: int) -> Array:
        """Return what each of a member's nodes adds, or the factors of its equation."""
        values = self.members[member].values
        if self.method == "adaboost":
            values = Target("").decide(values)[:, None] == np.arange(values.shape[1])
        return np.asarray(self.weights[member] * values)

    def schema_of(self, member: int, schema: Schema) -> Schema:
        """Return the schema of a member as a tree on its own."""
        target = schema.target
        if self.method == "adaboost":
            target = Target(target.name, target.classes)
        elif self.method == "boosting":
            own = (
                f"the score of {level_of(target.classes[self.place(member)])}"
                if target.classes
                else target.name
            )
            target = Target(f"change in {own}")
        return Schema(target, schema.columns, schema.named)


type Model = Nodes | Committee
"""Anything that predicts from encoded rows."""


def trees_of(model: Model) -> tuple[Nodes, ...]:
    """Return a committee's members, or the one tree."""
    return model.members if isinstance(model, Committee) else (model,)
