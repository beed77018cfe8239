"""Class weights and costs, as factors on the weights of rows."""

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.folds import in_standard_form
from treewright.data.summaries import is_summary
from treewright.errors import SettingError


def with_class_weights(data: Dataset, training: Dataset | None = None) -> Dataset:
    """Return rows with each class's weight multiplied as the target says for the training rows."""
    class_weight = data.schema.target.class_weight
    if not class_weight:
        return data
    totals = (training or data).class_totals()
    if isinstance(class_weight, str):
        factors = totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
    else:
        factors = np.array(class_weight)
    if not totals @ factors > 0:
        raise SettingError("class_weight is zero for every class. Give one a positive weight.")
    return data.by_class(factors)


def as_cases(counted: Dataset) -> Dataset:
    """Return the rows to draw from, in an order of their own and with their class weights."""
    return with_class_weights(in_standard_form(counted))  # first, while weights are still counts


def cost_factors(data: Dataset) -> Array:
    """Return factors that make classes count as mistakes about them cost (Ting 2002).

    They leave the total weight as it is.
    """
    costs, totals = data.schema.target.cost_matrix, data.class_totals()
    regrets = (costs - costs.min(axis=1, keepdims=True)).sum(axis=1)
    regrets = np.maximum(regrets, 1e-6 * regrets.max()) if regrets.any() else regrets + 1
    factors: Array = regrets * totals.sum() / (totals @ regrets)
    return factors


def unit_of(counted: Dataset) -> float:
    """Return the weight that is worth one case in a tree that learns from some rows."""
    plain = counted.lightest == 1 and counted.total_weight == counted.size
    if plain and not counted.schema.target.class_weight:
        return 1.0
    return evidence_unit(counted, with_class_weights(counted))


def evidence_unit(counted: Dataset, weighted: Dataset) -> float:
    """Return the weight that is worth one case, after class weights or costs, by Kish's rule."""
    if weighted.whole is not None:
        return weighted.facts.squares / weighted.facts.weight
    weight = weighted.pieces.weight
    counts = counted.pieces.weight if len(counted) == len(weighted) and is_summary(counted) else 1.0
    return float((weight**2 / counts).sum() / weight.sum())
