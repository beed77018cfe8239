"""Columns that a person should look at before trusting a tree."""

from dataclasses import replace

from treewright import progress
from treewright.data.dataset import Dataset
from treewright.data.ids import counts_the_rows, id_columns
from treewright.kernels.score import GINI, VARIANCE
from treewright.learn.assemble import importances
from treewright.learn.grow import grow
from treewright.learn.plan import Plan, left_out
from treewright.learn.pruning.risks import impurities
from treewright.model.nodes import Nodes
from treewright.settings import Settings

_TOO_GOOD = 0.97
_LEAST_ROWS = 50
_PROBED_CELLS, _LEAST_PROBED = 500_000, 250
_PROBED = 5000


def _leak(nodes: Nodes, data: Dataset) -> int | None:
    """Return the column whose splits alone remove nearly all of the target's impurity, if any."""
    if data.size < _LEAST_ROWS or len(data.schema.columns) < 2 or len(nodes) == 1:
        return None
    shares = importances(nodes, GINI if data.classify else VARIANCE, len(data.schema.columns))
    impurity = impurities(nodes.stats, data.schema.target, "gini")
    removed = 1 - impurity[nodes.is_leaf].sum() / impurity[0]
    return int(shares.argmax()) if removed * shares.max() >= _TOO_GOOD else None


def suspects(nodes: Nodes, data: Dataset, settings: Settings) -> list[str]:
    """Return a sentence on each column that looks like an id, or like a leak of the target."""
    names, ids, dropped = data.schema.names, id_columns(data), left_out(settings, data)
    notes = [
        f"Column {names[column]!r} looks like an id, so it was left out. "
        "To use it, name it in kinds."
        for column in dropped
    ]
    ids = [*ids, *(c for c in nodes.columns if c not in ids and counts_the_rows(data, c))]
    notes += [
        f"Column {names[column]!r} looks like an id, and the tree tests it. "
        "Drop it, or the tree may only be memorising rows."
        for column in ids
        if column in nodes.columns and names[column] not in (settings.kinds or {})
    ]
    leak = _leak(nodes, data)
    if leak is not None and leak not in ids:
        notes.append(
            f"Column {names[leak]!r} alone predicts the target almost perfectly. "
            "If it is only known after the outcome, it is a leak: drop it."
        )
    return notes


def committee_suspects(data: Dataset, settings: Settings) -> list[str]:
    """Return the same for a committee, which nobody reads: a small tree stands in for it."""
    banned = left_out(settings, data)
    plan = Plan("gini", "groups", "threshold", "learn", max_depth=2, banned=banned)
    most = min(_PROBED, max(_PROBED_CELLS // len(data.schema.columns), _LEAST_PROBED))
    rows = data.take(slice(None, None, -(-len(data) // most)))
    least = float(rows.pieces.weight.min())
    with progress.watching(None):
        return suspects(grow(rows, replace(plan, min_leaf=least)), rows, settings)
