"""The conditions on the way to a node, with repeated tests on one subject merged."""

from collections.abc import Iterator

from treewright.model.condition import InSet, Interval, IsBlank, NotInSet, Or, Subject, Test
from treewright.model.nodes import Address, Nodes
from treewright.model.split import Step, split_at, subject_at, walk
from treewright.schema import Column, Schema

type Path = tuple[Or, ...]
"""Conditions that must all hold. An empty `Or` holds for no row that stays whole."""


def _overlap(a: Interval, b: Interval) -> Interval | None:
    lower = max(a, b, key=lambda i: (i.low is not None, i.low or 0, not i.includes_low))
    upper = min(a, b, key=lambda i: (i.high is None, i.high or 0, i.includes_high))
    if lower.low is not None and upper.high is not None:
        closed = lower.includes_low and upper.includes_high
        if lower.low > upper.high or (lower.low == upper.high and not closed):
            return None
    return Interval(a.subject, lower.low, upper.high, lower.includes_low, upper.includes_high)


def _both(a: Test, b: Test) -> Test | None:
    """Return the test that holds where two on one column or sum do, if they ever do."""
    match a, b:
        case IsBlank(), IsBlank():
            return a
        case Interval(), Interval():
            return _overlap(a, b)
        case NotInSet(), NotInSet():
            return NotInSet(a.subject, tuple(dict.fromkeys(a.levels + b.levels)))
        case InSet(), InSet() | NotInSet():
            listed, wanted = set(b.levels), isinstance(b, InSet)
            levels = tuple(level for level in a.levels if (level in listed) == wanted)
            return InSet(a.subject, levels) if levels else None
        case Interval(), NotInSet():
            return a
        case NotInSet(), InSet() | Interval():
            return _both(b, a)
    return None


def _subject(condition: Or) -> Subject | None:
    """Return what a condition can be merged by. Polygons are never merged."""
    plain = all(isinstance(p, Interval | InSet | NotInSet | IsBlank) for p in condition.parts)
    return condition.parts[0].subject if plain and condition.parts else None


def extended(path: Path, condition: Or) -> Path:
    """Return a path with one more condition."""
    subject = _subject(condition)
    for place, earlier in enumerate(path if subject else ()):
        if _subject(earlier) == subject:
            parts = (_both(a, b) for a in earlier.parts for b in condition.parts)
            merged = sorted(filter(None, parts), key=lambda part: isinstance(part, IsBlank))
            return (*path[:place], Or(tuple(merged)), *path[place + 1 :])
    return (*path, condition)


def gathered(condition: Or) -> Or:
    """Return the same condition with at most one list of levels."""
    lists = [part for part in condition.parts if isinstance(part, InSet | NotInSet)]
    subject = lists[0].subject if lists else None
    if not isinstance(subject, Column) or not subject.levels:
        return condition
    own = {level for part in lists if isinstance(part, InSet) for level in part.levels}
    barred = [set(part.levels) - own for part in lists if isinstance(part, NotInSet)]
    listed = set.intersection(*barred) if barred else own
    if barred and listed and subject.kind == "boolean":  # there is no third value
        barred, listed = [], set(subject.levels) - listed
    levels = tuple(level for level in subject.levels if level in listed)
    one = [NotInSet(subject, levels)] if barred else [InSet(subject, levels)] * bool(levels)
    return Or((*one, *(part for part in condition.parts if isinstance(part, IsBlank))))


def as_met(condition: Or) -> Or:
    """Return a condition as it reads for the values that training met."""
    met: list[Test] = []
    for part in gathered(condition).parts:
        if isinstance(part, NotInSet) and part.levels and isinstance(part.subject, Column):
            barred = set(part.levels)
            levels = tuple(level for level in part.subject.levels if level not in barred)
            met += [InSet(part.subject, levels)] * bool(levels)
        elif not isinstance(part, IsBlank) or part.subject.has_blanks or not met:
            met.append(part)
    return Or(tuple(met))


def paths(nodes: Nodes, schema: Schema) -> Iterator[tuple[Step, Address, Path]]:
    """Yield every node in reading order, with its address and its path."""
    trail: list[tuple[Address, Path]] = [((), ())]
    for step in walk(nodes, schema):
        if step.depth:
            address, path = trail[step.depth - 1]
            trail[step.depth :] = [((*address, step.branch), extended(path, step.condition))]
        yield step, *trail[-1]


def leaf_paths(nodes: Nodes, schema: Schema) -> dict[int, Path]:
    """Return each leaf's path, in the order of the leaves' numbers."""
    return {step.node: path for step, _, path in paths(nodes, schema) if nodes.is_leaf[step.node]}


def path_to(nodes: Nodes, schema: Schema, address: Address) -> Path:
    """Return the path of one node."""
    path: Path = ()
    node = 0
    for branch in address:
        split = split_at(nodes, schema, node)
        assert split is not None
        path = extended(path, split.conditions(subject_at(nodes, schema, node))[branch])
        node = nodes.children(node)[branch]
    return path
