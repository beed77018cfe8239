"""Growth that honours a cost matrix."""

from collections.abc import Callable
from dataclasses import replace

from treewright.data.dataset import Dataset
from treewright.learn.assemble import point_defaults
from treewright.learn.grow import grow
from treewright.learn.plan import Plan
from treewright.learn.recount import recount
from treewright.learn.weights import cost_factors, evidence_unit
from treewright.model.nodes import Nodes


def under_costs(data: Dataset, threads: int, work: Callable[[Dataset], Nodes]) -> Nodes:
    """Make a tree from rows that weigh what mistakes about them cost, then count the real rows."""
    if not data.schema.target.costs:
        return work(data)
    return recount(work(data.by_class(cost_factors(data))), data, threads)


def grow_for_costs(data: Dataset, plan: Plan) -> Nodes:
    """Grow a tree whose splits attend most to the classes that are dearest to get wrong."""
    if not data.schema.target.costs:
        return grow(data, plan)
    factors = cost_factors(data)
    # A minimum that was asked for must hold for real rows, whatever their class.
    least, most = min(float(factors.min()), 1), float(factors.max())
    min_leaf = plan.min_leaf * (most if plan.min_leaf > 1 + plan.quinlan else least)
    min_split = plan.min_split * most if plan.min_split > 2 * plan.min_leaf else 0
    unit = plan.unit * evidence_unit(data, data.by_class(factors)) / evidence_unit(data, data)
    tilted = replace(plan, min_leaf=min_leaf, min_split=max(min_split, 2 * min_leaf), unit=unit)
    nodes = under_costs(data, plan.threads, lambda weighted: grow(weighted, tilted))
    return point_defaults(nodes, data.schema, plan.missing)
