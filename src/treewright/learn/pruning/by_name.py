"""Pruning a given tree by the name of a method."""

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.encode import require_known
from treewright.errors import DataError, SettingError
from treewright.learn.costs import under_costs
from treewright.learn.monotone import monotone
from treewright.learn.pruning.cost_complexity import Subtrees, default_risk, smallest_within
from treewright.learn.pruning.mdl import prune_by_description
from treewright.learn.pruning.pessimistic import prune_pessimistically
from treewright.learn.pruning.reduced_error import prune_on_held_out
from treewright.learn.pruning.risks import errors
from treewright.learn.recount import held_out_stats, recount
from treewright.learn.weights import with_class_weights
from treewright.model.nodes import WEIGHT, Nodes
from treewright.parallel import thread_count
from treewright.schema import Schema
from treewright.settings import ClassSettings, check
from treewright.settings.declaring import one_of, require

METHODS = ("cost_complexity", "pessimistic", "reduced_error", "mdl", "none")


def prune_on_training_rows(
    method: str, nodes: Nodes, data: Dataset, confidence: float, threads: int
) -> Nodes:
    """Prune by "pessimistic" or "mdl", which judge a tree by the rows that are counted in it."""

    def prune(weighted: Dataset) -> Nodes:
        counted = nodes if weighted is data else recount(nodes, weighted, threads)
        if method == "mdl":
            return prune_by_description(counted, data.schema)
        return prune_pessimistically(counted, weighted, confidence)

    return under_costs(data, threads, prune)


def _check(nodes: Nodes, schema: Schema, data: Dataset | None, settings: ClassSettings) -> None:
    check(settings)
    if nodes.terms:
        raise SettingError(
            "The equations of an 'm5' tree depend on its rows and pruning. Fit it again."
        )
    if data is not None:
        require_known(data, schema)


def recounted(nodes: Nodes, schema: Schema, data: Dataset | None) -> Nodes:
    """Count other rows into a finished tree."""
    _check(nodes, schema, data, ClassSettings())
    if data is None:
        raise DataError("Recounting needs rows. Give them with their targets.")
    counted = recount(nodes, with_class_weights(data), thread_count(None))
    return monotone(counted, data.classify, schema.directions)


def subtree_columns(
    nodes: Nodes, schema: Schema, held: Dataset | Array | None, settings: ClassSettings
) -> tuple[Subtrees, dict[str, Array]]:
    """Return a tree's nested subtrees, and the price, size and mean error of each.

    `held` are other rows, or each node's statistics on them.
    """
    _check(nodes, schema, held if isinstance(held, Dataset) else None, settings)
    subtrees = Subtrees(nodes, schema.target, settings.ccp_risk or default_risk(schema.target))

    def error(stats: Array) -> Array:
        totals = subtrees.totals(errors(nodes, stats, schema.target), subtrees.prices)
        mean: Array = totals / stats[0, WEIGHT]
        return mean

    leaves = subtrees.totals(np.ones(len(nodes)), subtrees.prices).astype(np.int64)
    columns = {"ccp_alpha": subtrees.prices, "leaves": leaves, "training_error": error(nodes.stats)}
    if isinstance(held, Dataset):
        held = held_out_stats(nodes, with_class_weights(held), thread_count(settings.n_jobs))
    if held is not None:
        columns["error"] = error(held)
    return subtrees, columns


def pruned(
    method: str, nodes: Nodes, schema: Schema, data: Dataset | None, settings: ClassSettings
) -> Nodes:
    """Prune a finished tree, with whatever rows the method needs."""
    require("method", method, one_of(*METHODS))
    _check(nodes, schema, data, settings)
    threads = thread_count(settings.n_jobs)
    if settings.ccp_alpha is not None and method != "cost_complexity":
        raise SettingError(f"ccp_alpha is for the method 'cost_complexity', not {method!r}.")
    if method == "none":
        return nodes
    if method == "pessimistic" and not schema.target.classes:
        raise SettingError(
            "method 'pessimistic' is for classes. Choose another for a numeric target."
        )
    if method == "cost_complexity":
        subtrees, columns = subtree_columns(nodes, schema, data, settings)
        if settings.ccp_alpha is not None:
            return subtrees.at(settings.ccp_alpha)
        if data is None:
            raise SettingError(
                "method 'cost_complexity' needs ccp_alpha, or held-out rows to choose it."
            )
        return subtrees.at(subtrees.prices[smallest_within(columns["error"], 0)])
    if method == "mdl" and data is None and not schema.target.costs:
        return prune_by_description(nodes, schema)
    if data is None:
        rows = "held-out" if method == "reduced_error" else "the training"
        raise SettingError(f"method {method!r} needs {rows} rows. Give them with their targets.")
    if method == "reduced_error":
        return prune_on_held_out(nodes, with_class_weights(data), threads)
    data = with_class_weights(data)
    nodes = prune_on_training_rows(
        method, recount(nodes, data, threads), data, settings.confidence, threads
    )
    return monotone(nodes, data.classify, schema.directions)
