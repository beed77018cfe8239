"""The settings of hybrids."""

from dataclasses import dataclass

from treewright.settings import ClassSettings
from treewright.settings.declaring import (
    setting,
    whole,
)
from treewright.settings.ensembles import RATE, with_default


@dataclass(kw_only=True, eq=False, repr=False)
class HybridSettings(ClassSettings):
    """How to learn a tree, and then something that starts from it."""

    _on_cluster = False


@dataclass(kw_only=True, eq=False, repr=False)
class RefinedSettings(HybridSettings):
    """How to refine a tree by gradient descent."""

    learning_rate: float = setting(RATE, "The size of a step of gradient descent.", 0.02)
    max_iter: int = setting(whole(0), "The most steps.", 1000)
    n_iter_no_change: int = setting(
        whole(1), "Stop after so many steps that do not help held-out rows.", 100
    )


@dataclass(kw_only=True, eq=False, repr=False)
class DisjunctSettings(HybridSettings):
    """How to evolve rules for the rows of a tree's small leaves."""

    algorithm: str = with_default("algorithm", "c45")
    small_leaf: int = setting(whole(1), "The most weight in a leaf that counts as small.", 10)
    population: int = setting(whole(4), "The rules in each generation.", 200)
    generations: int = setting(whole(1), "The generations that evolve one rule.", 50)
