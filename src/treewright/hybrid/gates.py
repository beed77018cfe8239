"""A tree as two-way tests and the leaves that they lead to, for models that soften it."""

from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.errors import SettingError
from treewright.model.condition import Or
from treewright.model.nodes import Nodes
from treewright.model.split import split_at, subject_at
from treewright.schema import Schema

MOST_LEAVES = 512


class Gates(NamedTuple):
    """A test for each inner node, and a line for each leaf, in the order of the leaves' numbers."""

    columns: Array
    cuts: Array
    """The threshold of a test on numbers, and NaN for any other test."""
    conditions: list[list[Or]]
    """Each test's two branches."""
    turns: Array
    """For each leaf and test: -1 if its path takes the first branch, 1 the second, and else 0."""
    chances: Array

    @staticmethod
    def of(nodes: Nodes, schema: Schema) -> Gates:
        """Take a tree apart."""
        inner = (~nodes.is_leaf).nonzero()[0]
        records, leaves = nodes.records[inner], np.array(nodes.leaves)
        numeric = (records["by_level"] == 0) & (records["n_keys"] > 0)
        odd = (
            (records["branches"] > 2)
            | (records["n_terms"] > 0)
            | (numeric & (records["n_keys"] > 1))
        )
        if odd.any() or nodes.spreads:
            raise SettingError(
                "This model needs two-way tests of one column. "
                "Set splits='binary' and missing='learn'."
            )
        if len(leaves) > MOST_LEAVES:
            raise SettingError(
                f"The tree has {len(leaves):,} leaves, and the limit is {MOST_LEAVES}. "
                "Set max_leaf_nodes."
            )
        turns, cuts = np.zeros((len(nodes), len(inner))), np.full(len(inner), np.nan)
        conditions = []
        for test, node in enumerate(inner.tolist()):
            children, split = nodes.children(node), split_at(nodes, schema, node)
            assert split is not None
            turns[children] = turns[node]
            turns[children, test] = -1, 1
            conditions.append(split.conditions(subject_at(nodes, schema, node)))
            if split.cuts:
                cuts[test] = split.cuts[0]
                if split.branches[0] == 1:  # a person may put the high values first
                    turns[children, test] *= -1
                    conditions[-1].reverse()
        return Gates(records["column"], cuts, conditions, turns[leaves], nodes.values[leaves])

    def logits(self) -> Array:
        """Return the logarithms of the leaves' probabilities, with none too sure to be moved."""
        return np.asarray(np.log(0.98 * self.chances + 0.02 / self.chances.shape[1]))


def centre_and_scale(data: Dataset, column: int) -> tuple[float, float]:
    """Return the middle of a column and a spread that outliers cannot stretch far."""
    values = data.values(column)
    if not len(values := values[np.isfinite(values)] / 4):
        return 0.0, 1.0
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], method="nearest").tolist()
    return 4 * middle, (high - low) or float(values.max() - values.min()) or 1.0
