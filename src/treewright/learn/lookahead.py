"""A first split for targets that no one column says anything about, such as an exclusive or.

Any cut near the middle of one column exposes the other. So each column halves the rows, the best
split of any half is found, and that split is made first.
"""

import math
from dataclasses import replace

import numpy as np

from treewright import progress
from treewright.data.dataset import Dataset
from treewright.learn.grow import grow
from treewright.learn.plan import UNLIMITED, Plan
from treewright.learn.predict import route
from treewright.learn.pruning.risks import impurities
from treewright.learn.surgery import graft
from treewright.model.nodes import Nodes

_MOST_ROWS = 6000
_MOST_COLUMNS = 50
_STUCK = 0.1
"""A leaf is looked into if it holds this share of the root's impurity."""


def _halves(data: Dataset, columns: list[int]) -> list[Dataset]:
    halves = []
    for column in columns:
        values = data.values(column)
        distinct = np.sort(values[values == values])
        if len(distinct) and distinct[0] < distinct[-1]:
            middle = distinct[len(distinct) // 2]
            low = values < middle if middle > distinct[0] else values <= middle
            halves += [data.take(low), data.take(~low)]
    return halves


def hidden_first_split(data: Dataset, plan: Plan) -> Nodes | None:
    """Return a tree of one split that pays only further down, if none pays at once."""
    columns = [c for c in range(len(data.schema.columns)) if c not in plan.banned]
    if not 2 <= len(columns) <= _MOST_COLUMNS or plan.max_depth < 2 or plan.directions is not None:
        return None
    data = data.sample(_MOST_ROWS, np.random.default_rng(plan.seed))
    # A sample may miss a rare level, so columns of more than two are not split on its word.
    many = [c for c in columns if len(data.schema.columns[c].levels) > 2]
    stump = replace(plan, max_depth=1, max_leaves=None, max_terms=1, corrected=True)
    with progress.watching(None):
        if len(grow(data, stump)) > 1 or not (halves := _halves(data, columns)):
            return None
        doubt = stump.doubt + math.log2(len(halves)) + 2
        stump = replace(stump, doubt=doubt, banned=(*plan.banned, *many))
        stumps = grow(data, stump, [half.pieces for half in halves])
        if len(stumps) == len(halves):
            return None
        impurity = impurities(stumps.stats, data.schema.target, "gini")
        below = np.bincount(
            stumps.records["parent"][len(halves) :], impurity[len(halves) :], len(halves)
        )
        gains = np.where(stumps.is_leaf[: len(halves)], 0, impurity[: len(halves)] - below)
        return grow(halves[int(gains.argmax())], stump)


def with_hidden_splits(nodes: Nodes, data: Dataset, plan: Plan) -> Nodes | None:
    """Return a tree with such splits at the leaves that hold much of its impurity, if any has."""
    impurity = impurities(nodes.stats, data.schema.target, "gini")
    stuck = nodes.is_leaf & (impurity >= _STUCK * impurity[0])
    if not (stuck.any() and 1 < nodes.n_leaves < (plan.max_leaves or UNLIMITED) - 1):
        return None
    data = data.sample(int(_MOST_ROWS / _STUCK), np.random.default_rng(plan.seed))
    leaves, stumps = route(nodes, data.matrix, plan.threads, data.pieces.rows).leaves, {}
    for leaf in stuck.nonzero()[0].tolist():
        at, rows = nodes.address_of(leaf), data.take(leaves == leaf)
        own = replace(plan, top=None, max_depth=plan.max_depth - len(at))
        if len(rows) and (stump := hidden_first_split(rows, own)) is not None:
            stumps[at] = stump
    return graft(nodes, stumps) if stumps else None
