"""What the three kinds of ensemble share in making their trees."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.learn.assemble import column_gains
from treewright.learn.plan import Plan, left_out, plan_for
from treewright.learn.search import criterion_code
from treewright.model.nodes import Nodes
from treewright.settings import Settings, copied
from treewright.settings.ensembles import EnsembleSettings


def tree_settings(settings: EnsembleSettings) -> Settings:
    """Return the settings of one member. CART is left unpruned, unless pruning is asked for."""
    own = copied(settings)
    unpruned = own.algorithm == "cart" and own.pruning is None and own.ccp_alpha is None
    return replace(own, pruning="none") if unpruned else own


def member_plan(settings: EnsembleSettings, data: Dataset, banned: tuple[int, ...]) -> Plan:
    """Return the plan of one member."""
    plan = plan_for(tree_settings(settings), data)
    return replace(plan, banned=tuple({*banned, *plan.banned, *left_out(settings, data)}))


def columns_drawn(wanted: Any, data: Dataset, plan: Plan) -> int | None:
    """Return how many columns a split draws, or None if that is all."""
    count = max(len(data.schema.columns) - len(plan.banned), 1)
    root = math.sqrt(count)
    named = {"sqrt": root, "log2": math.log2(count), "auto": root if data.classify else count / 2}
    if wanted in (None, "all"):
        return None
    drawn = float(named.get(wanted, wanted) * (1 if isinstance(wanted, Integral | str) else count))
    return max(int(drawn), 1) if max(drawn, 1) < count else None


def gain_shares(members: Sequence[Nodes], weights: Array, data: Dataset, plan: Plan) -> Array:
    """Return each column's share of the gain of all splits, with a weight on each tree."""
    code, totals = criterion_code(plan.criterion, data.classify), np.zeros(len(data.schema.columns))
    for member, weight in zip(members, weights, strict=True):
        totals += weight * column_gains(member, code, len(totals))
    return totals / (totals.sum() or 1.0)
