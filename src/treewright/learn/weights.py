"""Class weights and costs, as factors on the weights of rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.folds import has_whole_weights
from treewright.data.target import class_position
from treewright.errors import SettingError, not_among


def with_class_weights(data: Dataset, class_weight: Mapping[Any, float] | str | None) -> Dataset:
    """Return the rows with each class's weight multiplied."""
    if class_weight is None:
        return data
    totals, classes = data.class_totals(), data.schema.target.classes
    if isinstance(class_weight, str):
        factors = totals.sum() / (np.count_nonzero(totals) * np.maximum(totals, 1e-300))
    else:
        named = {label: class_position(label, classes) for label in class_weight}
        unknown = [label for label, position in named.items() if position is None]
        # A fold may lack a rare class, so an unknown label is a slip only if a class goes unnamed.
        if unknown and len(named) - len(unknown) < len(classes):
            raise SettingError(f"class_weight: {not_among('class', unknown[0], classes)}")
        factors = np.ones(len(classes))
        for label in named.keys() - unknown:
            factors[named[label]] = class_weight[label]
    if not totals @ factors > 0:
        raise SettingError("class_weight is zero for every class. Give one a positive weight.")
    return data.weighted(factors[data.codes])


def cost_factors(data: Dataset) -> Array:
    """Return factors that make classes count as mistakes about them cost (Ting 2002).

    They leave the total weight as it is.
    """
    costs, totals = data.schema.target.cost_matrix, data.class_totals()
    regrets = (costs - costs.min(axis=1, keepdims=True)).sum(axis=1)
    regrets = np.maximum(regrets, 1e-6 * regrets.max()) if regrets.any() else regrets + 1
    factors: Array = regrets * totals.sum() / (totals @ regrets)
    return factors


def evidence_unit(counted: Dataset, weighted: Dataset) -> float:
    """Return the weight that is worth one row, after class weights or costs (Kish's correction).

    Whole sample weights count rows. Any other weight only says how much its one row matters.
    """
    weight = weighted.pieces.weight
    counts = (
        counted.pieces.weight
        if has_whole_weights(counted) and len(counted) == len(weighted)
        else 1.0
    )
    return float((weight**2 / counts).sum() / weight.sum())
