"""A builder's evaluations, exports and report, which also know the held-out rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from treewright.building.edits import STARTED_ON_TEST, UNRECOGNISED
from treewright.building.roles import HOLDOUT, ROLES, TEST
from treewright.building.state import Moment
from treewright.errors import SettingError, counted
from treewright.evaluation.compare import Finished, on_test_rows
from treewright.evaluation.price import is_quick, rivals
from treewright.evaluation.report import Evaluation
from treewright.export.formats import export, options_of
from treewright.export.plan import Exported
from treewright.report.page import Evidence, page


def _doubts(moment: Moment, role: int) -> str:
    """Return why the score on the holdout rows, or on the test rows, may be too good."""
    noted = moment.state.caveats if moment.sizes[role] else ()
    if role == TEST:
        return " ".join(own for own in noted if own in (STARTED_ON_TEST, UNRECOGNISED))
    return " ".join(own for own in noted if own != STARTED_ON_TEST)


def caveats(moment: Moment, edits_since_test: int | None) -> list[str]:
    """Return why a score on held-out rows may be too good."""
    found = [
        f"The {ROLES[role]} score may be too good. {doubts}"
        for role in (HOLDOUT, TEST)
        if (doubts := _doubts(moment, role))
    ]
    if edits_since_test:
        found.append(
            f"The test score may be too good: {counted(edits_since_test, 'edit')} came after it."
        )
    return found


def evaluation(moment: Moment, role: int, positive: Any) -> Evaluation:
    """Return the full report on the holdout or the test rows."""
    if len(rows := moment.others(role)) == 0:
        raise SettingError(f"There are no {ROLES[role]} rows. Give the Builder {ROLES[role]}=0.2.")
    doubts = _doubts(moment, role)
    method = f"{ROLES[role]} set" + f": the score may be too good. {doubts}" * bool(doubts)
    return on_test_rows(
        {"tree": Finished(moment.nodes, rows, moment.counted)}, positive, method=method
    )


def _rivals_key(moment: Moment) -> Hashable:
    return moment.state.roles, moment.schema, moment.state.banned


def has_price(moment: Moment) -> bool:
    """Return whether the price of readability can be had at once, or nearly."""
    ready = is_quick(moment.counted) or _rivals_key(moment) in moment.pool.rivals
    return ready and len(moment.holdout) > 0 and moment.counted.whole is None


def price(moment: Moment, positive: Any) -> Evaluation:
    """Return the tree beside a forest and boosting, on the holdout rows."""
    pool, key = moment.pool, _rivals_key(moment)
    if len(moment.holdout) == 0:
        raise SettingError("There are no holdout rows. Give the Builder holdout=0.2.")
    if (found := pool.rivals.get(key)) is None:
        found = rivals(moment.counted, moment.state.banned, pool.seed, pool.threads)
        pool.rivals = {key: found}
    every = pool.everything(moment.schema, range(len(moment.schema.columns)))
    rows = replace(every, pieces=moment.holdout.pieces)
    models = {"tree": moment.nodes, **found}
    finished = {name: Finished(model, rows) for name, model in models.items()}
    return on_test_rows(finished, positive, pool.threads, "holdout set")


def exported(moment: Moment, positive: Any, name: str, options: dict[str, Any]) -> str | bytes:
    """Return an export. The segments have their holdout figures."""
    tree = Exported(moment.nodes, moment.tree.schema, moment.held_stats, moment.unit)
    own = {"positive": positive} if "positive" in options_of(name) else {}
    return export(tree, name, own | options)


def report(
    moment: Moment,
    steps: Sequence[str],
    edits_since_test: int | None,
    positive: Any,
    title: str | None,
    priced: bool | None,
) -> str:
    """Return the report, with the evaluation of each open set."""
    roles = [HOLDOUT] * bool(len(moment.holdout)) + [TEST] * (edits_since_test is not None)
    evidence = Evidence(
        [evaluation(moment, role, positive) for role in roles if len(moment.others(role))],
        moment.held_stats if HOLDOUT in roles else None,
        caveats(moment, edits_since_test),
        steps,
        price(moment, positive) if (has_price(moment) if priced is None else priced) else None,
    )
    return page(moment.tree, evidence, positive, title)
