"""The one record of a split, and the conditions that describe its branches."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct, structs

from treewright.model.condition import (
    InPolygon,
    InSet,
    Interval,
    IsBlank,
    NotInSet,
    Or,
    Point,
    Subject,
    Sum,
    Test,
)
from treewright.model.nodes import SPREAD, Nodes
from treewright.schema import Column, Schema


class Split(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A column, a weighted sum or a polygon turns a row into a cell that leads to a branch.

    With `cuts`, cell `i` holds the values above cut `i - 1` and up to cut `i`. With `levels`, cell
    `i` holds level `i`. With `corners`, cell 0 is inside. One more cell holds every other value.
    """

    column: str | None = None
    terms: tuple[tuple[float, str], ...] = ()
    """In place of a column: weights, each with the column that it multiplies."""
    plane: tuple[str, ...] = ()
    """In place of a column: the two columns over which the polygon with `corners` lies."""
    corners: tuple[tuple[float, float], ...] = ()
    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    branches: tuple[int | None, ...]
    """The branch of each cell. None sends the cell wherever a blank goes."""
    blank: tuple[float, ...]
    """The part of a blank that goes down each branch."""

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the split reads."""
        return self.plane or tuple(name for _, name in self.terms) or (str(self.column),)

    @property
    def blank_branch(self) -> int | None:
        """The branch that takes the whole of a blank, if one does."""
        takers = [branch for branch, share in enumerate(self.blank) if share > 0]
        return takers[0] if len(takers) == 1 else None

    def with_blank(self, shares: tuple[float, ...]) -> Split:
        """Return the split with other shares of a blank."""
        return structs.replace(self, blank=shares)

    def spread(self, subject: Subject) -> Or:
        """Describe the rows that go down several branches."""
        if self.blank_branch is not None:
            return Or(())
        return self.with_blank((0.0,) * len(self.blank) + (1.0,)).conditions(subject)[-1]

    def conditions(self, subject: Subject, reach: frozenset[str] | None = None) -> list[Or]:
        """Describe the rows that go wholly down each branch, listing only levels within `reach`."""
        parts: list[list[Test]] = [[] for _ in self.blank]
        whole = self.blank_branch
        branches = [whole if branch is None else branch for branch in self.branches]
        if self.corners:
            for inside, branch in zip((True, False), branches, strict=True):
                if branch is not None:
                    parts[branch].append(InPolygon(subject, self.corners, inside))
        elif self.cuts:
            for low, high, branch in zip(
                (None, *self.cuts), (*self.cuts, None), branches, strict=True
            ):
                if branch is not None:
                    parts[branch].append(Interval.between_cuts(subject, low, high))
        else:
            groups: dict[int, list[str]] = {}
            for level, branch in zip(self.levels, branches, strict=False):
                if branch is not None and (reach is None or level in reach):
                    groups.setdefault(branch, []).append(level)
            for branch, group in groups.items():
                parts[branch].append(InSet(subject, tuple(group)))
            if branches[-1] is not None:
                parts[branches[-1]].append(NotInSet(subject, self.levels))
        if whole is not None:
            parts[whole].append(IsBlank(subject))
        return [Or(tuple(tests)) for tests in parts]


def subject_at(nodes: Nodes, schema: Schema, index: int) -> Subject:
    """Return what an inner node tests."""
    node = nodes.records[index]
    if node["n_terms"] == 0:
        return schema.columns[int(node["column"])]
    first = node["keys_at"] + node["n_keys"]
    at = slice(first, first + node["n_terms"])
    columns = [schema.columns[position] for position in nodes.targets[at].tolist()]
    if node["polygon"]:
        return Point(columns[0], columns[1])
    return Sum(tuple(zip(nodes.keys[at].tolist(), columns, strict=True)))


def split_at(nodes: Nodes, schema: Schema, index: int) -> Split | None:
    """Return the split of a node, or None for a leaf."""
    first, count, _, by_level, at, n_keys, rest, _, n_terms = nodes.records[index].item()[:9]
    if count == 0:
        return None
    subject, keys = subject_at(nodes, schema, index), nodes.keys[at : at + n_keys].tolist()
    levels = subject.levels if isinstance(subject, Column) else ()
    branches = [*nodes.targets[at : at + n_keys].tolist(), rest]
    plane: tuple[str, ...] = ()
    corners = []
    if isinstance(subject, Point):
        plane, keys = (subject.x.name, subject.y.name), []
        corners = nodes.keys[at + n_keys : at + n_keys + n_terms].reshape(-1, 2).tolist()
    return Split(
        column=subject.name if isinstance(subject, Column) else None,
        terms=tuple((w, c.name) for w, c in subject.terms) if isinstance(subject, Sum) else (),
        plane=plane,
        corners=tuple(map(tuple, corners)),
        cuts=() if by_level else tuple(keys),
        levels=tuple(levels[int(key)] for key in keys) if by_level else (),
        branches=tuple(None if branch == SPREAD else branch for branch in branches),
        blank=tuple(nodes.records["share"][first : first + count].tolist()),
    )


class Step(NamedTuple):
    """A node, and how its parent leads to it."""

    node: int
    depth: int
    split: Split | None
    """The parent's split."""
    branch: int
    condition: Or


def walk(nodes: Nodes, schema: Schema) -> Iterator[Step]:
    """Yield every node in reading order, with the condition of the branch that leads to it."""
    first = nodes.records["first"].tolist()
    everything: Mapping[str | None, frozenset[str]] = {}
    pending = {0: (Step(0, 0, None, 0, Or(())), everything)}
    for node in nodes.reading_order():
        step, reach = pending.pop(node)
        yield step
        split = split_at(nodes, schema, node)
        if split is None:
            continue
        subject = subject_at(nodes, schema, node)
        for branch, condition in enumerate(split.conditions(subject, reach.get(split.column))):
            below = reach
            if isinstance(subject, Column) and 0 < len(split.levels) == len(subject.levels):
                listed = [p.levels for p in condition.parts if isinstance(p, InSet)]
                below = {**reach, split.column: frozenset(*listed)}
            child = first[node] + branch
            pending[child] = Step(child, step.depth + 1, split, branch, condition), below
