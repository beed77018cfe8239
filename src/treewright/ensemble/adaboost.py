"""AdaBoost.M1 (Freund and Schapire 1996) and SAMME (Zhu and others 2009)."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from treewright import progress
from treewright.data.dataset import Dataset
from treewright.ensemble.members import gain_shares, member_plan, tree_settings
from treewright.errors import warn
from treewright.learn.fit import fit
from treewright.learn.predict import route
from treewright.learn.surgery import unspread
from treewright.learn.weights import as_cases
from treewright.model.committee import Committee
from treewright.model.nodes import Nodes
from treewright.schema import Target
from treewright.settings.ensembles import AdaBoostSettings

_LIGHTEST = 1e-12
"""No row falls below this share of its first weight, where sums could no longer see it."""


def adaboost(counted: Dataset, settings: AdaBoostSettings, banned: tuple[int, ...]) -> Committee:
    """Learn each tree from rows that weigh more the more often they have been mistaken."""
    data = as_cases(counted)
    target = Target(data.schema.target.name, data.schema.target.classes)
    data, own = (
        replace(data, schema=structs.replace(data.schema, target=target)),
        tree_settings(settings),
    )
    plan, (rows, y, weight) = member_plan(settings, data, banned), data.pieces
    rivals = (
        max(int(np.count_nonzero(data.class_totals())) - 1, 1) if settings.variant == "samme" else 1
    )
    total, factors = weight.sum(), np.ones(len(data))
    members, says = list[Nodes](), list[float]()
    for done in range(settings.n_estimators):
        with progress.watching(None):
            tree = unspread(
                fit(data.weighted(factors), own, banned=plan.banned, seed=plan.seed + done)
            )
        wrong = route(tree, data.matrix, plan.threads, rows).predictions(data.schema) != y
        error = float((weight * factors)[wrong].sum() / total)
        useless = error >= rivals / (rivals + 1) - 1e-12
        if useless and members:
            break
        members.append(tree)
        if useless:
            says.append(1.0)
            remedy = "Raise max_depth" + ", or use variant='samme'" * (
                rivals < len(target.classes) - 1
            )
            warn(f"The first tree gets {error:.0%} wrong, so AdaBoost stopped with it. {remedy}.")
            break
        if error == 0:  # in theory its say is infinite: it outvotes all the others together
            says.append(sum(says) + math.log(rivals * (len(data) + 1.0)))
            break
        says.append(settings.learning_rate * math.log(rivals * (1 - error) / error))
        factors[~wrong] *= math.exp(-says[-1])
        factors = np.maximum(factors * (total / (weight * factors).sum()), _LIGHTEST)
        progress.report((done + 1) / settings.n_estimators)
    weights, start = np.array(says), np.zeros(len(target.classes))
    return Committee(
        "adaboost", tuple(members), weights, start, gain_shares(members, weights, data, plan)
    )
