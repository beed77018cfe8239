"""A builder's evaluations, exports and report, which also know the held-out rows."""

from collections.abc import Sequence
from typing import Any

from treewright.building.roles import HOLDOUT, ROLES, TEST
from treewright.building.segments import segments
from treewright.building.state import Moment
from treewright.errors import SettingError, counted
from treewright.evaluation.compare import Finished, on_test_rows
from treewright.evaluation.report import Evaluation
from treewright.export.sheets import as_csv, as_xlsx
from treewright.reporting import Evidence, page


def caveats(moment: Moment, edits_since_test: int | None) -> list[str]:
    """Return why a score on held-out rows may be too good."""
    found = [f"The holdout score may be too good. {' '.join(moment.state.caveats)}"] * bool(
        moment.state.caveats
    )
    if edits_since_test:
        found.append(
            f"The test score may be too good: {counted(edits_since_test, 'edit')} came after it."
        )
    return found


def evaluation(moment: Moment, role: int, positive: Any) -> Evaluation:
    """Return the full report on the holdout or the test rows."""
    if len(rows := moment.others(role)) == 0:
        raise SettingError(f"There are no {ROLES[role]} rows. Give the Builder {ROLES[role]}=0.2.")
    doubts = " ".join(moment.state.caveats) if role == HOLDOUT else ""
    method = f"{ROLES[role]} set" + f": the score may be too good. {doubts}" * bool(doubts)
    return on_test_rows(
        {"tree": Finished(moment.nodes, rows, moment.counted)}, positive, method=method
    )


def exported(
    moment: Moment, positive: int | None, name: str, options: dict[str, Any]
) -> str | bytes:
    """Return an export. The segments have their holdout figures."""
    if name in ("csv", "xlsx") and not options:
        return (as_csv if name == "csv" else as_xlsx)(segments(moment, positive, (), ()).drop("at"))
    content: str | bytes = moment.tree.export(name, **options)
    return content


def report(
    moment: Moment,
    steps: Sequence[str],
    edits_since_test: int | None,
    positive: Any,
    title: str | None,
) -> str:
    """Return the report, with the evaluation of each open set."""
    roles = [HOLDOUT] * bool(len(moment.holdout)) + [TEST] * (edits_since_test is not None)
    evidence = Evidence(
        [evaluation(moment, role, positive) for role in roles if len(moment.others(role))],
        moment.held_stats if HOLDOUT in roles else None,
        moment.unit,
        caveats(moment, edits_since_test),
        steps,
    )
    return page(moment.tree, evidence, positive, title)
