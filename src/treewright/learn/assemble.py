"""From working arrays to finished `Nodes`."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from treewright.arrays import Array, offsets, ranges
from treewright.kernels.shape import breadth_first, split_gains, sum_leaves
from treewright.model.nodes import MAKERS, MEAN, NODE, WEIGHT, Nodes
from treewright.schema import Schema


def _key_counts(records: Array) -> Array:
    counts: Array = records["n_keys"] + records["n_terms"]
    return counts


def renumber(records: Array, cut: Array, roots: int = 1) -> tuple[Array, Array, Array]:
    """Make leaves of the nodes marked `cut`, and put those that remain in breadth-first order.

    Returns their new records, where each was, and where each of their keys was.
    """
    order, renumbered = np.arange(len(records)), np.zeros(len(records), NODE)
    count = breadth_first(np.require(records, requirements="W"), cut, roots, order, renumbered)
    order, renumbered = order[:count], renumbered[:count]
    keys = ranges(records["keys_at"][order], _key_counts(renumbered))
    return renumbered if count == len(records) else renumbered.copy(), order, keys


def cut_back(nodes: Nodes, cut: Array) -> Nodes:
    """Return a tree in which the marked nodes are leaves."""
    records, order, keys = renumber(nodes.records, cut)
    return Nodes(
        records,
        nodes.keys[keys],
        nodes.targets[keys],
        nodes.stats[order],
        nodes.values[order],
        nodes.terms,
        nodes.remarks,
    )


def separated(forest: Nodes) -> list[Nodes]:
    """Return the trees of a forest that was grown in one pass."""
    roots = int(forest.records["depth"].searchsorted(1))
    if roots == 1:
        return [forest]
    source, starts = np.require(forest.records, requirements="W"), [0]
    order, records, cut = (
        np.empty(len(source), np.int64),
        np.zeros(len(source), NODE),
        np.zeros(len(source), bool),
    )
    for root in range(roots):
        order[at := starts[-1]] = root
        starts.append(at + breadth_first(source, cut, 1, order[at:], records[at:]))
    counts = _key_counts(records)
    moved, firsts = ranges(source["keys_at"][order], counts), offsets(counts)[starts]
    keys, targets, stats, values = (
        forest.keys[moved],
        forest.targets[moved],
        forest.stats.take(order, 0),
        forest.values.take(order, 0),
    )
    return [
        Nodes(records[a:b], keys[low:high], targets[low:high], stats[a:b], values[a:b])
        for (a, b), (low, high) in zip(pairwise(starts), pairwise(firsts), strict=True)
    ]


def plain_values(records: Array, stats: Array, classify: bool) -> Array:
    """Return each node's class shares or mean. A node without rows takes its parent's."""
    source = np.arange(len(records))
    while (empty := stats[source, WEIGHT] <= 0).any():
        source[empty] = records["parent"][source[empty]]
    stats = stats[source]
    return stats[:, 1:] / stats[:, WEIGHT, None] if classify else stats[:, MEAN, None].copy()


def over_leaves(nodes: Nodes, amounts: Array) -> Array:
    """Return, for each node, the total of an amount over the leaves below it."""
    totals = np.array(amounts, np.float64)
    sum_leaves(nodes.records, totals)
    return totals


def column_gains(nodes: Nodes, criterion: int, n_columns: int) -> Array:
    """Return the gain of each column's splits."""
    gains = np.zeros(len(nodes))
    split_gains(nodes.records, nodes.stats, criterion, gains)
    gains, several = np.maximum(gains, 0), nodes.records["n_terms"] > 0
    totals = np.bincount(nodes.records["column"], gains * ~several, n_columns)
    for node in several.nonzero()[0].tolist():
        totals[nodes.tested_at(node)] += gains[node] / len(nodes.tested_at(node))
    return totals


def importances(nodes: Nodes, criterion: int, n_columns: int) -> Array:
    """Return each column's share of the gain of all splits."""
    totals = column_gains(nodes, criterion, n_columns)
    return totals / (totals.sum() or 1.0)


def signed(nodes: Nodes, maker: str) -> Nodes:
    """Say who made the splits that do not yet say so."""
    records = nodes.records.view(np.uint8).copy().view(NODE)  # not field by field
    records["maker"][(records["maker"] == 0) & ~nodes.is_leaf] = MAKERS.index(maker)
    return replace(nodes, records=records)


def point_defaults(nodes: Nodes, schema: Schema, missing: str) -> Nodes:
    """Send what training never met to the branch that is now the heaviest, after a recount."""
    if missing == "fractional":
        return nodes
    records = nodes.records.copy()
    for index in (~nodes.is_leaf).nonzero()[0].tolist():
        node = records[index]
        children = slice(node["first"], node["first"] + node["branches"])
        weights = nodes.stats[children, WEIGHT].copy()
        if node["n_keys"] == 0 or node["fixed"]:
            continue
        listed = nodes.targets[node["keys_at"] : node["keys_at"] + node["n_keys"]]
        if node["by_level"]:
            node["rest"] = listed[weights[listed] == weights[listed].max()].min()
        met_blanks = any(schema.columns[column].has_blanks for column in nodes.tested_at(index))
        if missing != "impute" and not met_blanks:
            node["blank"] = weights.argmax()
            records["share"][children] = np.arange(len(weights)) == node["blank"]
    return replace(nodes, records=records)
