"""The Performance tab."""

from typing import Any

import numpy as np

from treewright.building.performance import Answers, sets_of, summary
from treewright.building.state import Moment
from treewright.learn.assemble import importances
from treewright.learn.plan import criterion_of
from treewright.learn.pruning.risks import errors
from treewright.learn.search import criterion_code

_MOST_POINTS = 200
_MOST_CLASSES = 50
"""A confusion matrix of more classes cannot be read."""


def by_set(
    moment: Moment, roles: tuple[int, ...], positive: int | None, whole: bool
) -> list[dict[str, Any]]:
    """Return the scores on each set and, if `whole`, its confusion matrix and curve."""
    results = []
    for name, data in sets_of(moment, roles).items():
        answers = Answers.of(moment, data)
        own: dict[str, Any] = {"set": name, **summary(moment, data, answers, positive)}
        if whole and positive is not None:
            curve = answers.curve(positive)
            if curve is not None:
                kept = np.unique(
                    np.linspace(0, len(curve.found) - 1, _MOST_POINTS).round().astype(int)
                )
                own["curve"] = {axis: values[kept] for axis, values in curve._asdict().items()}
            own["confusion"] = answers.confusion() if data.width <= _MOST_CLASSES + 1 else None
        results.append(own)
    return results


def sizes(moment: Moment) -> list[dict[str, float]]:
    """Return the nested subtrees, thinned out evenly in the logarithm of their size."""
    if moment.nodes.terms:
        return []
    columns, leaves = moment.subtrees(), moment.nodes.is_leaf
    if columns["leaves"][0] < leaves.sum():  # even a price of 0 removes some splits
        whole = {"ccp_alpha": np.nan, "leaves": leaves.sum()}
        for name, stats in (("training_error", moment.nodes.stats), ("error", moment.held_stats)):
            whole[name] = errors(moment.nodes, stats, moment.schema.target)[leaves].sum() / (
                stats[0, 0] or 1
            )
        columns = {name: np.append(whole[name], values) for name, values in columns.items()}
    for name in () if moment.pool.classify else columns.keys() & {"training_error", "error"}:
        columns[name] = np.sqrt(np.maximum(columns[name], 0))
    logs = np.log(columns["leaves"])
    kept = np.unique((logs * _MOST_POINTS / max(logs[0], 1)).round(), return_index=True)[1]
    return [{name: values[place] for name, values in columns.items()} for place in kept[::-1]]


def important(moment: Moment) -> list[tuple[str, float]]:
    """Return each tested column's share of the gain of all splits, largest first."""
    names = moment.schema.names
    code = criterion_code(criterion_of(moment.pool.settings), moment.pool.classify)
    shares = importances(moment.nodes, code, len(names))
    return [(names[c], shares[c]) for c in np.argsort(-shares, kind="stable") if shares[c] > 0]
