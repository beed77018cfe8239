"""The default tree: as many leaves as earn their place, with a teacher where rows are few."""

from dataclasses import replace

import numpy as np

from treewright import progress
from treewright.data.dataset import Dataset
from treewright.data.summaries import is_summary
from treewright.learn.assemble import cut_back, point_defaults
from treewright.learn.costs import grow_for_costs
from treewright.learn.lookahead import hidden_first_split, with_hidden_splits
from treewright.learn.plan import Plan, default_leaves
from treewright.learn.pruning.cost_complexity import Subtrees
from treewright.learn.pruning.risks import impurities
from treewright.learn.recount import recount
from treewright.learn.search import LENIENCY
from treewright.learn.teacher import Teacher
from treewright.learn.weights import cost_factors
from treewright.model.nodes import SQUARES, WEIGHT, Nodes

_MOST_TAUGHT_ROWS = 10_000
_MOST_TAUGHT_COLUMNS = 200
_MOST_TAUGHT_CLASSES = 40
_MOST_TAUGHT_CELLS = 1_000_000


_PRICE = 0.0022
"""A leaf must remove this share of the root's Gini impurity, or half this share of its variance."""

_TEACHER_ROWS = 20
"""How many real rows the teacher's opinion of a node counts for."""

_MOST_LOOKS = 3

_OVERGROWN = 3
"""How many times the limit on leaves is grown, so that splits that pay later can be seen."""


def wants_teacher(counted: Dataset, plan: Plan) -> bool:
    """Return whether a table is small enough for a teacher to be worth its time."""
    rows, columns = len(counted), len(counted.schema.columns)
    if counted.whole is not None or is_summary(counted):
        return False  # a summary of more rows than could be written out
    small = rows <= _MOST_TAUGHT_ROWS and columns <= _MOST_TAUGHT_COLUMNS
    small &= len(counted.schema.target.classes) <= _MOST_TAUGHT_CLASSES
    return small and rows * columns <= _MOST_TAUGHT_CELLS and plan.criterion != "permutation"


def _sized(nodes: Nodes, data: Dataset, most: int) -> Nodes:
    """Return the best subtree at the price of a leaf, or at the least price that keeps it small."""
    stats, target = nodes.stats.copy(), data.schema.target
    if target.costs:
        stats[:, 1:] *= cost_factors(data)
        stats[:, WEIGHT] = stats[:, 1:].sum(axis=1)
    subtrees = Subtrees(replace(nodes, stats=stats), target, "gini")
    impurity = impurities(stats[:1], target, "gini")[0] / stats[0, WEIGHT]
    price = _PRICE * (min(impurity, 0.5) if data.classify else impurity / 2)
    price *= min(1, default_leaves(target) / most) ** 2  # less, if more leaves were asked for
    fitting = subtrees.prices[subtrees.totals(np.ones(len(nodes)), subtrees.prices) <= most]
    return cut_back(nodes, subtrees.leaves_at(max(price, fitting[0])))


def _grounded(student: Nodes, data: Dataset, plan: Plan) -> Nodes:
    """Undo splits that the real rows give no ground for: all alike, or too few in a branch."""
    real = recount(student, data, plan.threads)
    stats, parents = real.stats, real.records["parent"][1:]
    alike = (stats[:, 1:] > 0).sum(axis=1) < 2 if data.classify else stats[:, SQUARES] == 0
    heavy = np.bincount(parents, stats[1:, WEIGHT] >= plan.min_leaf * LENIENCY, len(real))
    needed = np.where(
        real.records["by_level"] & (plan.nominal == "values"), 2, real.records["branches"]
    )
    return cut_back(
        student, alike | (heavy < needed) | (stats[:, WEIGHT] < plan.min_split * LENIENCY)
    )


def learn_default(data: Dataset, plan: Plan, taught: bool) -> Nodes:
    """Learn a small tree. Its counts are of real rows, whatever it learned from."""
    most = plan.max_leaves or default_leaves(data.schema.target)
    plan = replace(plan, max_leaves=_OVERGROWN * most)
    hidden = hidden_first_split(data.take(slice(None)), plan) if plan.top is None else None
    with progress.part(0, 0.7):
        teacher = Teacher(data, plan) if taught and hidden is None else None
    if teacher is None or not teacher.knows_something:
        given, plan = plan.top, replace(plan, corrected=True, top=hidden or plan.top)
        nodes = grow_for_costs(data, plan)
        for _ in range(_MOST_LOOKS if given is None else 0):
            if (top := with_hidden_splits(nodes, data.take(slice(None)), plan)) is None:
                break
            nodes = grow_for_costs(data, replace(plan, top=top))
        return _sized(nodes, data, most)
    lesson = teacher.lesson()
    # Made-up rows weigh little, so a leaf of one real row may weigh less than one among them.
    finer = (
        plan
        if plan.min_leaf > 1
        else replace(plan, min_leaf=plan.min_leaf / 4, min_split=plan.min_leaf / 2)
    )
    with progress.part(0.7, 1):
        student = _sized(_grounded(grow_for_costs(lesson, finer), data, plan), data, most)
    nodes = point_defaults(recount(student, data, plan.threads), data.schema, plan.missing)
    if not data.classify or len(nodes) == 1:
        return nodes
    # Each node's own rows have their say, against the teacher's opinion counted as some more rows.
    prior = _TEACHER_ROWS * plan.unit
    values = (nodes.stats[:, 1:] + prior * student.values) / (nodes.stats[:, WEIGHT, None] + prior)
    return replace(nodes, values=values)
