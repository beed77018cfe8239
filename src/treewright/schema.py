"""What a tree knows about its columns and its target."""

from typing import Literal, TypeAlias

from msgspec import Struct

Kind: TypeAlias = Literal[
    "numeric", "nominal", "ordered", "boolean", "date", "datetime", "time", "duration"
]
Label: TypeAlias = str | int | float | bool

LEVELLED: frozenset[Kind] = frozenset({"nominal", "ordered", "boolean"})
BOOLEAN_LEVELS = ("false", "true")


class Column(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One column that a tree may test.

    Dates count days since 1970, and the other kinds of time count microseconds.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    timezone: str | None = None
    has_blanks: bool = False
    """Whether the training rows had blanks here."""


class Target(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a tree predicts: one of some classes, or a number if there are none."""

    name: str
    classes: tuple[Label, ...] = ()


class Schema(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The columns and the target of a tree."""

    target: Target
    columns: tuple[Column, ...]
    named: bool = True
    """False if the training data had no column names, so that they were made up."""

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]


def level_of(label: object) -> str:
    """Return the text by which a value is known as a level: 1 and 1.0 are both "1"."""
    if isinstance(label, bool):
        return BOOLEAN_LEVELS[label]
    if isinstance(label, float) and label.is_integer() and abs(label) < 1e16:
        return str(int(label))
    return str(label)
