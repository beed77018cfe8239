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
from treewright.errors import SettingError


def _tests(step: Step, names: set[str | None]) -> list[str]:
    tree = step.state.tree
    return [name for c in tree.nodes.columns if (name := tree.schema.names[c]) in names]


def _with_new_sets(old: Builder, setup: Setup) -> Builder:
    """Start afresh from the tree, with its costs and bans. An opened test set stays open."""
    tree, edits = old.tree, old._edits_since_test
    arguments: dict[str, Any] = setup.arguments() | {"costs": tree.schema.target.costs or None}
    start = tree if tree.n_nodes > 1 or tree.nodes.remarks or old.banned else None
    new = Builder(old._pool.table.source, **arguments, positive=old.positive, start=start)
    first, was = new._steps[0], old._moment
    if not np.any((new._moment.roles == TEST) & (was.roles != TEST)):  # no training row joined it
        kept = (own for own in first.state.caveats if own != STARTED_ON_TEST)
        caveats = tuple(dict.fromkeys([*kept, *was.state.caveats]))
        first.state = replace(first.state, caveats=caveats)
    new._begin(
        new._pool, [first], workfile.Extras(0, old.positive, None if edits is None else edits + 1)
    )
    return new


def with_setup(old: Builder, setup: Setup) -> tuple[Builder, str]:
    """Return a builder with other columns, kinds, weights or sets, and what it had to give up."""
    was, steps, position = old._pool.setup, old._steps, old._position
    setup, gone = (
        structs.replace(setup, settings=was.settings | setup.settings),
        {*setup.drop, setup.weight},
    )
    for name in _tests(steps[position], gone):
        raise SettingError(f"The tree tests {name!r}. Go back and prune those splits first.")
    if (setup.holdout, setup.test) != (was.holdout, was.test):
        return _with_new_sets(old, setup), ""
    broken = [place for place, step in enumerate(steps) if _tests(step, gone)]
    first = max((place + 1 for place in broken if place < position), default=0)
    last = min((place for place in broken if place > position), default=len(steps))
    # As for a changed table: the history stays, and each step is recounted.
    extras = workfile.Extras(position - first, old.positive, old._edits_since_test)
    work = workfile.decode(workfile.encode(old._pool, steps[first:last], extras), "the work")
    work.setup, work.digest = setup, ""
    notice = "The history now reaches only as far as steps that need no column that was left out."
    return Builder._restored(work, old._pool.table.source, "the work")[0], notice * bool(broken)
