"""Pruning by minimum description length (Mehta, Rissanen and Agrawal 1995)."""

import math

import numpy as np

from treewright.arrays import Array
from treewright.learn.pruning.risks import cheapest
from treewright.model.nodes import SQUARES, WEIGHT, Nodes
from treewright.schema import Schema

_PRECISION = 1e-6
"""Numbers are stated to this share of the target's variance, so an exact leaf is not free."""


def leaf_bits(stats: Array, classify: bool) -> Array:
    """Return the bits that state each node's targets, if it is a leaf."""
    from scipy.special import gammaln  # noqa: PLC0415

    weight = stats[:, WEIGHT]
    if classify:  # the Krichevsky-Trofimov code, which needs no probabilities to be sent first
        half = (stats.shape[1] - 1) / 2
        nats = gammaln(weight + half) - gammaln(half)
        bits: Array = (nats - (gammaln(stats[:, 1:] + 0.5) - gammaln(0.5)).sum(axis=1)) / math.log(
            2
        )
        return bits
    overall = stats[0, SQUARES] / weight[0] or 1.0
    # One imagined row of the overall variance keeps tiny leaves from claiming no spread at all.
    variance = (stats[:, SQUARES] / overall + 1) / (weight + 1) + _PRECISION
    return np.asarray(weight / 2 * np.log2(variance) + np.log2(weight + 1))


def split_bits(nodes: Nodes, schema: Schema) -> Array:
    """Return the bits that state each node's split: its columns, and its cuts or groups."""
    records, place = nodes.records, np.log2(np.maximum(nodes.stats[:, WEIGHT] - 1, 1))
    keys, branches, terms = records["n_keys"], records["branches"], records["n_terms"]
    groups = np.where(keys > branches, (keys - 1) * np.log2(np.maximum(branches, 1)), 0)
    ordered = np.array([column.kind == "ordered" for column in schema.columns])[records["column"]]
    groups = np.where(ordered, (branches - 1) * np.log2(np.maximum(keys - 1, 1)), groups)
    columns = (
        np.maximum(terms, 1) * math.log2(len(schema.columns)) + np.maximum(terms - 1, 0) * place / 2
    )
    bits: Array = columns + np.where(records["by_level"], groups, keys * place)
    return bits


def prune_by_description(nodes: Nodes, schema: Schema) -> Nodes:
    """Return the subtree that states itself and the targets in the fewest bits.

    Every node takes one more bit, to say whether it is a leaf.
    """
    as_leaf = leaf_bits(nodes.stats, bool(schema.target.classes))
    return cheapest(nodes, 1 + as_leaf, 1 + split_bits(nodes, schema))
