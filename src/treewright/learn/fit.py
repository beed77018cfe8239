"""Learning a whole tree from settings."""

from treewright.data.dataset import Dataset
from treewright.learn.assemble import monotone
from treewright.learn.grow import grow
from treewright.learn.pessimistic import collapse, prune_pessimistically
from treewright.learn.plan import plan_for
from treewright.model.nodes import Nodes
from treewright.settings import Settings


def fit(data: Dataset, settings: Settings) -> Nodes:
    """Grow and prune a tree."""
    plan = plan_for(settings, data)
    nodes = grow(data, plan)
    if plan.quinlan:
        nodes = collapse(nodes)
    if plan.pruning == "pessimistic":
        nodes = prune_pessimistically(nodes, data, plan.confidence)
    return monotone(nodes, data.classify, plan.directions)
