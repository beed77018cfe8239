"""Reduced-error pruning (Quinlan 1987)."""

from treewright.data.dataset import Dataset
from treewright.learn.pruning.risks import cheapest, errors
from treewright.learn.recount import held_out_stats
from treewright.model.nodes import Nodes


def prune_on_held_out(nodes: Nodes, held_out: Dataset, threads: int) -> Nodes:
    """Return the smallest of the subtrees with the fewest errors on rows that did not grow it."""
    stats = held_out_stats(nodes, held_out, threads)
    return cheapest(nodes, errors(nodes, stats, held_out.schema.target))
