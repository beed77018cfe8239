"""Going on with work under another setup that has the same target."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from treewright.building import workfile
from treewright.building.builder import Builder
from treewright.building.edits import STARTED_ON_TEST
from treewright.building.history import Step
from treewright.building.pool import Setup
from treewright.building.roles import TEST
from treewright.building.table import Table
from treewright.errors import SettingError


def _tests(step: Step, names: set[str | None]) -> list[str]:
    tree = step.state.tree
    return [name for c in tree.nodes.columns if (name := tree.schema.names[c]) in names]


def _table(old: Builder, setup: Setup) -> Table:
    return old._pool.table.with_kinds(setup.settings.get("kinds"))


def _with_new_sets(old: Builder, setup: Setup) -> Builder:
    """Start afresh from the tree, with its costs and bans. An opened test set stays open."""
    tree, edits = old.tree, old._edits_since_test
    arguments: dict[str, Any] = setup.arguments() | {"costs": tree.schema.target.costs or None}
    start = tree if tree.n_nodes > 1 or tree.nodes.remarks or old.banned else None
    new = Builder(_table(old, setup), **arguments, positive=old.positive, start=start)
    first, was = new._steps[0], old._moment
    caveats = first.state.caveats
    if not np.any((new._moment.roles == TEST) & (was.roles != TEST)):  # no training row joined it
        kept = (own for own in caveats if own != STARTED_ON_TEST)
        caveats = tuple(dict.fromkeys([*kept, *was.state.caveats]))
    first.state = replace(first.state, caveats=caveats, banned=old.banned)
    new._begin(
        new._pool, [first], workfile.Extras(0, old.positive, None if edits is None else edits + 1)
    )
    return new


def with_setup(old: Builder, setup: Setup) -> tuple[Builder, str]:
    """Return a builder with other columns, kinds, weights or sets, and what it had to give up."""
    was, steps, position = old._pool.setup, old._steps, old._position
    setup = structs.replace(setup, settings=was.settings | setup.settings)
    gone = {*setup.drop, setup.weight}
    for name in _tests(steps[position], gone):
        raise SettingError(f"The tree tests {name!r}. Go back and prune those splits first.")
    if (setup.holdout, setup.test) != (was.holdout, was.test):
        return _with_new_sets(old, setup), ""
    before, after = (own.settings.get("kinds") or {} for own in (was, setup))
    retyped: set[str | None] = {n for n in before | after if before.get(n) != after.get(n)}
    edits, moved = old._edits_since_test, _tests(steps[position], retyped)
    if edits is not None and (moved or setup.weight != was.weight):
        edits += 1
    gone |= retyped.difference(moved)
    broken = [place for place, step in enumerate(steps) if _tests(step, gone)]
    first = max((place + 1 for place in broken if place < position), default=0)
    last = min((place for place in broken if place > position), default=len(steps))
    # As for a changed table: the history stays, and each step is recounted.
    extras = workfile.Extras(position - first, old.positive, edits)
    work = workfile.decode(workfile.encode(old._pool, steps[first:last], extras), "the work")
    work.setup, work.digest = setup, ""
    if (table := _table(old, setup)).stamp == old._pool.table.stamp:
        workfile.rehash(work, table.fingerprint[0])
    notice = "The history was cut where a step tests a column that is now gone, or of another kind."
    return Builder._restored(work, table, "the work")[0], notice * bool(broken)
