"""A table that lies in parts on other machines, and what can be asked of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from treewright.arrays import Array
from treewright.errors import SettingError


class Facts(NamedTuple):
    """What some rows come to."""

    size: int
    weight: float
    squares: float
    """The sum of the weights' squares."""
    lightest: float
    counts: bool
    """Whether every weight is a whole number, so that sums are exact."""
    classes: Array

    def joined(self, other: Facts) -> Facts:
        """Return the facts of two sets of rows together."""
        return Facts(
            self.size + other.size,
            self.weight + other.weight,
            self.squares + other.squares,
            min(self.lightest, other.lightest),
            self.counts and other.counts,
            self.classes + other.classes,
        )


class Whole(ABC):
    """The parts of a table. Each job gets one as a `Dataset`, and must not change it."""

    facts: Facts | None = None

    @abstractmethod
    def after(self, step: Callable[[Any], Any]) -> Whole:
        """Return the table in which each part has been through a step."""

    @abstractmethod
    def total[T](
        self, job: Callable[[Any, Any], T], join: Callable[[T, T], T], states: Any = None
    ) -> T:
        """Do a job on every part, with any state beside it. Join the results in a fixed order."""

    @abstractmethod
    def advance[T](
        self, job: Callable[[Any, Any], tuple[Any, T]], join: Callable[[T, T], T], states: Any
    ) -> tuple[Any, T]:
        """Do the same with a job that also returns a new state, which stays with its part."""


def needs_all_rows(what: str, remedy: str = "Leave it out") -> SettingError:
    """Return the error for something that cannot be done on a table in parts."""
    return SettingError(
        f"{what} needs all rows in one place, and these are on a cluster. "
        f"{remedy}, or use a sample in memory."
    )
