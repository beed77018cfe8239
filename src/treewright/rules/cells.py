"""The values of one subject, cut into the cells that some conditions tell apart.

A condition is then a set of cells, held as the bits of an integer, and any set is a split.
"""

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from treewright.model.condition import InPolygon, InSet, Interval, IsBlank, Or, Point, Sum
from treewright.model.split import Split
from treewright.schema import BOOLEAN_LEVELS, Column


def key_of(condition: Or) -> Hashable:
    """Return what a condition is about. Each polygon is a subject of its own."""
    shapes = (part.corners for part in condition.parts if isinstance(part, InPolygon))
    return condition.parts[0].subject, next(shapes, ())


def _cuts_of(interval: Interval) -> tuple[float | None, float | None]:
    low, high = interval.low, interval.high
    return (
        math.nextafter(low, -math.inf) if low is not None and interval.includes_low else low,
        high if high is None or interval.includes_high else math.nextafter(high, -math.inf),
    )


class Cells:
    """A cell for each stretch between cuts or each level, then all other values, then blanks."""

    def __init__(self, conditions: Sequence[Or]) -> None:
        parts = [part for condition in conditions for part in condition.parts]
        self._subject = parts[0].subject
        self._corners = next((p.corners for p in parts if isinstance(p, InPolygon)), ())
        ends = {cut for p in parts if isinstance(p, Interval) for cut in _cuts_of(p)}
        self._cuts = sorted(cut for cut in ends if cut is not None)
        listed = {level for part in parts for level in getattr(part, "levels", ())}
        known = self._subject.levels if isinstance(self._subject, Column) and listed else ()
        listed = set(known) if known == BOOLEAN_LEVELS else listed  # so that false has a name
        self._levels = {level: i for i, level in enumerate(v for v in known if v in listed)}
        self._count = len(self._cuts) + len(self._levels) + bool(self._corners) + 1
        self._blank, self.everything = 1 << self._count, (2 << self._count) - 1

    def mask(self, condition: Or) -> int:
        """Return the cells in which a condition holds."""
        mask = 0
        for part in condition.parts:
            if isinstance(part, IsBlank):
                mask |= self._blank
            elif isinstance(part, InPolygon):
                mask |= 1 if part.inside else 2
            elif isinstance(part, Interval):
                low, high = _cuts_of(part)
                start = 0 if low is None else bisect_left(self._cuts, low) + 1
                end = self._count if high is None else bisect_left(self._cuts, high) + 1
                mask |= max((1 << end) - (1 << start), 0)
            else:
                listed = sum(1 << self._levels[level] for level in set(part.levels))
                mask |= listed if isinstance(part, InSet) else (self._blank - 1) & ~listed
        return mask

    def tests(self, mask: int) -> Iterator[int]:
        """Yield the plain splits that help to tell whether a condition holds."""
        values = mask & ~self._blank
        if self._cuts and values:
            edges = (values & -values) - 1, (1 << values.bit_length()) - 1
            for below in (own for own in edges if own not in (0, self._blank - 1)):
                # Blanks go first with the side that the condition puts them on.
                with_blanks = bool(mask & self._blank) == bool(below & values)
                yield from (below | self._blank, below)[:: 1 if with_blanks else -1]
        yield mask

    def split(self, mask: int, possible: int) -> Split:
        """Return a split whose first branch takes some cells. Only `possible` cells matter."""
        subject, sides = self._subject, [1 - (mask >> cell & 1) for cell in range(self._count)]
        source: dict[str, Any] = {"blank": (1.0, 0.0) if mask & self._blank else (0.0, 1.0)}
        if isinstance(subject, Sum):
            source["terms"] = tuple((weight, column.name) for weight, column in subject.terms)
        elif isinstance(subject, Point):
            # Without a polygon, any polygon with one side for both of its cells finds blanks.
            corners = self._corners or ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0))
            plane = subject.x.name, subject.y.name
            return Split(**source, plane=plane, corners=corners, branches=(sides[0], sides[-1]))
        else:
            source["column"] = subject.name
        if self._levels:
            return Split(**source, levels=tuple(self._levels), branches=tuple(sides))
        cells = [cell for cell in range(self._count) if possible >> cell & 1] or [0]
        last = [a for a, b in pairwise(cells) if sides[a] != sides[b]]
        branches = tuple(sides[cell] for cell in [*last, cells[-1]])
        return Split(**source, cuts=tuple(self._cuts[cell] for cell in last), branches=branches)
