"""C4.5's two ways of cutting a tree back."""

from statistics import NormalDist

import numpy as np

from treewright.data.dataset import Dataset
from treewright.kernels.divide import Pieces, Tally
from treewright.kernels.pessimistic import VISIT, Estimate, Walk, prune
from treewright.learn.assemble import cut_back, over_leaves, plain_values, renumber
from treewright.learn.pruning.risks import errors
from treewright.model.nodes import Nodes
from treewright.schema import Target

_NO_BETTER = 1e-3


def collapse(nodes: Nodes, target: Target) -> Nodes:
    """Make a leaf of every subtree that makes no fewer training errors than a leaf would."""
    own = errors(nodes, nodes.stats, target)
    return cut_back(nodes, over_leaves(nodes, own) >= own - _NO_BETTER)


def prune_pessimistically(nodes: Nodes, data: Dataset, confidence: float) -> Nodes:
    """Replace subtrees by a leaf or by their largest branch, where estimated errors allow."""
    if len(nodes) == 1:
        return nodes
    estimate = Estimate(float(confidence), -NormalDist().inv_cdf(confidence))
    additive = not (nodes.spreads and any(data.schema.columns[c].has_blanks for c in nodes.columns))
    additive &= not (nodes.spreads and nodes.records["by_level"].any())
    additive &= not (nodes.spreads and nodes.records["n_terms"].any())
    size, room = len(data), 4 * len(data)
    while True:
        records, stats, pieces = nodes.records.copy(), nodes.stats.copy(), Pieces.empty(room)
        for target, source in zip(pieces, data.pieces, strict=True):
            target[:size] = source
        tally = Tally.of(int(records["branches"].max()), data.width, True)
        keys, targets, visits = nodes.keys.copy(), nodes.targets.copy(), np.zeros(len(nodes), VISIT)
        walk = Walk(
            records,
            keys,
            targets,
            data.matrix.layout,
            pieces,
            np.empty(size, np.int32),
            visits,
            tally,
        )
        if prune(walk, stats, size, additive, estimate):
            break
        room *= 4
    records, order, kept = renumber(records, np.zeros(len(records), bool))
    values = plain_values(records, stats[order], True)
    return Nodes(records, keys[kept], targets[kept], stats[order], values, remarks=nodes.remarks)
