"""The one description of a branch. Text and exports translate these; none of them reads a cut.

Only `IsBlank` holds for a blank.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from treewright.schema import Column


@dataclass(frozen=True)
class Sum:
    """A weighted sum of numeric columns, added from the left. It is blank if any column is."""

    terms: tuple[tuple[float, Column], ...]

    @property
    def has_blanks(self) -> bool:
        """Whether the training rows had blanks in any of the columns."""
        return any(column.has_blanks for _, column in self.terms)


@dataclass(frozen=True)
class Point:
    """Two numeric columns as a place in the plane. It is blank if either is."""

    x: Column
    y: Column

    @property
    def has_blanks(self) -> bool:
        """Whether the training rows had blanks in either column."""
        return self.x.has_blanks or self.y.has_blanks


type Subject = Column | Sum | Point
type Corners = tuple[tuple[float, float], ...]


def columns_of(subject: Subject) -> tuple[Column, ...]:
    """Return the columns that a subject reads."""
    if isinstance(subject, Sum):
        return tuple(column for _, column in subject.terms)
    return (subject.x, subject.y) if isinstance(subject, Point) else (subject,)


def rectangle(across: tuple[float, float], up: tuple[float, float]) -> Corners:
    """Return the corners of the rectangle with two ranges."""
    (x0, x1), (y0, y1) = sorted(across), sorted(up)
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


@dataclass(frozen=True)
class Interval:
    """The value lies between two bounds. A bound of None is no bound."""

    subject: Subject
    low: float | None = None
    high: float | None = None
    includes_low: bool = False
    includes_high: bool = True

    @staticmethod
    def between_cuts(subject: Subject, low: float | None, high: float | None) -> Interval:
        """Describe `low < value <= high` with the plainest bounds that mean exactly that."""
        low, includes_low = _plainest(low)
        high, excludes_high = _plainest(high)
        return Interval(subject, low, high, includes_low, not excludes_high)


def _plainest(cut: float | None) -> tuple[float | None, bool]:
    """Return the next float up if it is plainer, as 3 is for 2.9999999999999996, and whether so."""
    if cut is None:
        return None, False
    above = math.nextafter(cut, math.inf) + 0.0
    plainer = above.is_integer() and not cut.is_integer()
    if plainer or (math.isfinite(above) and len(repr(above)) + 4 < len(repr(cut))):
        return above, True
    return cut, False


@dataclass(frozen=True)
class InSet:
    """The value is one of some levels."""

    subject: Subject
    levels: tuple[str, ...]


@dataclass(frozen=True)
class NotInSet:
    """The value is none of some levels. With no levels, it is anything but a blank."""

    subject: Subject
    levels: tuple[str, ...]


@dataclass(frozen=True)
class IsBlank:
    """There is no value."""

    subject: Subject


@dataclass(frozen=True)
class InPolygon:
    """The point is inside a polygon, whose edges count as inside; or else outside it."""

    subject: Subject
    corners: Corners
    inside: bool = True

    @property
    def edges(self) -> list[tuple[float, float, float, float]]:
        """Each edge as x0, y0, x1, y1."""
        return [(*a, *b) for a, b in pairwise((self.corners[-1], *self.corners))]

    @property
    def ranges(self) -> tuple[list[float], list[float]] | None:
        """The range of x and of y, if the polygon is an upright rectangle."""
        xs, ys = (sorted(set(axis)) for axis in zip(*self.corners, strict=True))
        upright = all(x0 == x1 or y0 == y1 for x0, y0, x1, y1 in self.edges)
        four = len(set(self.corners)) == len(self.corners) == 4
        return (xs, ys) if upright and four and len(xs) == len(ys) == 2 else None


type Test = Interval | InSet | NotInSet | IsBlank | InPolygon


@dataclass(frozen=True)
class Or:
    """At least one of some tests holds."""

    parts: tuple[Test, ...]


type Condition = Test | Or
