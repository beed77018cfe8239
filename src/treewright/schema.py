"""What a tree knows about its columns and its target."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, structs

from treewright.arrays import Array

type Kind = Literal[
    "numeric", "nominal", "ordered", "boolean", "date", "datetime", "time", "duration"
]
Label = str | int | float | bool

LEVELLED: frozenset[Kind] = frozenset({"nominal", "ordered", "boolean"})
BOOLEAN_LEVELS = ("false", "true")

TIMES = ("date", "datetime", "time", "duration")
_NUMERAL = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d*)?")
_TRIFLE = 1e-13


class Column(Struct, frozen=True, cache_hash=True, omit_defaults=True, forbid_unknown_fields=True):
    """One column that a tree may test.

    Dates count days since 1970, and the other kinds of time count microseconds.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    timezone: str | None = None
    has_blanks: bool = False
    """Whether the training rows had blanks here."""
    monotone: Literal[-1, 0, 1] = 0
    """The one direction in which the prediction may move as this column rises."""

    @property
    def as_kind(self) -> str | tuple[str, ...] | None:
        """The entry in `kinds` that reads other rows as these levels, if one is needed."""
        if self.kind == "ordered":
            return self.levels
        return "nominal" if self.kind == "nominal" else None


class Target(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a tree predicts: one of some classes, or a number if there are none."""

    name: str
    classes: tuple[Label, ...] = ()
    costs: tuple[tuple[float, ...], ...] = ()
    """The cost of each prediction (inner) for each actual class (outer), if mistakes differ."""
    class_weight: tuple[Annotated[float, Meta(ge=0)], ...] | Literal["balanced"] = ()
    """The factor on each class's weight in the tree's counts."""

    @property
    def cost_matrix(self) -> Array:
        """The costs, or 1 for every mistake."""
        return np.array(self.costs) if self.costs else 1 - np.eye(len(self.classes))

    @property
    def labels(self) -> Array:
        """The classes as an array."""
        text = any(isinstance(label, str) for label in self.classes)
        return np.array(self.classes, object if text else None)

    @property
    def named_costs(self) -> dict[Label, dict[Label, float]]:
        """The costs by actual class, then by prediction. Without costs, it is empty."""
        rows = zip(self.classes, self.costs, strict=False)
        return {actual: dict(zip(self.classes, row, strict=True)) for actual, row in rows}

    @property
    def chance_names(self) -> list[str]:
        """What each class's column of probabilities is called."""
        return [f"p_{level_of(label)}" for label in self.classes]

    def merits(self, chances: Array) -> Array:
        """Return what is maximised in each row: a class's chance, or minus a prediction's cost.

        Each class loses a trifle for its place, so that rounding never decides a tie.
        """
        merits = chances
        if self.costs:  # plain sums: a matrix product may round one row and many differently
            costs = self.cost_matrix / (np.abs(self.cost_matrix).max() or 1)
            merits = -np.asarray(sum(chances[:, [k]] * row for k, row in enumerate(costs)))
        return np.asarray(merits - _TRIFLE * np.arange(chances.shape[1]))

    def decide(self, chances: Array) -> Array:
        """Return the position of the likeliest class in each row, or of the cheapest prediction."""
        return np.asarray(self.merits(chances).argmax(axis=1))


class Schema(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """The columns and the target of a tree."""

    target: Target
    columns: tuple[Column, ...]
    named: bool = True
    """False if the training data had no column names, so that they were made up."""
    blanks: tuple[str, ...] = ()
    """More words that stand for a blank in new rows. A model's file keeps them in `about`."""

    @property
    def directions(self) -> Array | None:
        """Each column's monotone direction, if any has one."""
        directions = [column.monotone for column in self.columns]
        return np.array(directions, np.int32) if any(directions) else None

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where each column is, by its name."""
        return {name: position for position, name in enumerate(self.names)}

    def trimmed(self, needed: Collection[int]) -> Schema:
        """Return the schema without the levels of other nominal columns: they may be names."""
        columns = tuple(
            structs.replace(column, levels=())
            if column.kind == "nominal" and position not in needed
            else column
            for position, column in enumerate(self.columns)
        )
        return Schema(self.target, columns, self.named)


def is_numeral(text: str) -> bool:
    """Return whether a level is a plain number, and not a code such as 007."""
    return len(text) < 16 and _NUMERAL.fullmatch(text) is not None


def level_of(label: object) -> str:
    """Return the text by which a value is known as a level: 1 and 1.0 are both "1"."""
    if isinstance(label, bool):
        return BOOLEAN_LEVELS[label]
    if isinstance(label, float) and label.is_integer() and abs(label) < 1e16:
        return str(int(label))
    return str(label)
