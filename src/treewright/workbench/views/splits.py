"""Candidates, and the preview of a split."""

from collections.abc import Mapping
from typing import Any

from treewright.building import choices
from treewright.building.given import Wish, granted
from treewright.building.state import Moment
from treewright.export.text import branch_texts
from treewright.export.words import brief
from treewright.learn.appraise import Appraisal
from treewright.model.nodes import Address
from treewright.workbench.views.tree import figures

MOST_LISTED = 200


def _shown(
    moment: Moment, result: Appraisal, criterion: str, positive: int | None
) -> dict[str, Any]:
    labels = branch_texts(result.split, moment.schema, brief)
    branches = zip(labels, figures(result.stats, positive), strict=True)
    return {
        "column": result.split.column,
        "branches": [own | {"label": label} for label, own in branches],
        "score": result.scores.under(criterion),
        "scores": result.scores._asdict(),
    }


def candidates(
    moment: Moment, at: Address, chosen: Mapping[str, Any], positive: int | None, text: str
) -> dict[str, Any]:
    """Return the best of a node's candidates whose columns have some text in their names."""
    criterion, listed = moment.plan(at, chosen).criterion, moment.candidates(at, chosen)
    wanted = [result for result in listed if text.casefold() in str(result.split.column).casefold()]
    inner = not moment.nodes.is_leaf[moment.nodes.index_of(at)] and moment.rows(at).size > 0
    own = (
        choices.sacrifice(moment, at, choices.present_split(moment, at), chosen) if inner else None
    )
    return {
        "criterion": criterion,
        "top": max((result.scores.under(criterion) for result in listed), default=0),
        "count": len(wanted),
        "listed": [_shown(moment, result, criterion, positive) for result in wanted[:MOST_LISTED]],
        "sacrifice": own and own._asdict(),
    }


def preview(moment: Moment, at: Address, wish: Wish, positive: int | None) -> dict[str, Any]:
    """Return what a split would give, without making it."""
    result = granted(moment, at, wish)
    own = choices.sacrifice(moment, at, result, wish.settings)
    return _shown(moment, result, own.criterion, positive) | {"sacrifice": own._asdict()}
