"""Every figure in the course's text, worked out by the engine."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.building.builder import Builder
from treewright.building.state import Moment
from treewright.errors import collecting
from treewright.learn.appraise import cell_stats
from treewright.learn.pruning.risks import impurities
from treewright.schema import level_of
from treewright.workbench.course.tables import Tables

SCORES = {
    "gain": "gain",
    "gain_ratio": "gain ratio",
    "gini": "Gini",
    "chi2": "χ²",
    "p_adjusted": "p",
    "permutation": "shuffled p",
}


def scores_at(builder: Builder, at: tuple[int, ...], shuffled: bool = False) -> pl.DataFrame:
    """Return a node's candidates in the order of the columns, so that it gives nothing away."""
    table = builder.candidates(at)
    if shuffled:
        tested = builder.candidates(at, criterion="permutation")
        table = table.join(tested.select("column", permutation="p_adjusted"), "column", "left")
    return table.sort(pl.col("column").cast(pl.Enum(builder.tree.schema.names)))


def leaders(table: pl.DataFrame, score: str) -> list[str]:
    """Return the columns that tie for the best score."""
    merit = -table[score] if score in ("p_adjusted", "permutation") else table[score]
    return table["column"].filter(merit >= merit.to_numpy().max(initial=-9) - 1e-12).to_list()


def unavoidable(moment: Moment) -> float:
    """Return the errors that any tree makes, where training rows differ only in their class."""
    data = moment.counted
    cells = np.column_stack([data.values(c) for c in range(len(data.schema.columns))])
    alike = np.unique(np.nan_to_num(cells, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
    stats = cell_stats(alike, int(alike.max()) + 1, data)
    return float((stats[:, 0] - stats[:, 1:].max(axis=1)).sum())


class Figures:
    """Figures about a page's table, and the tree that the page starts with."""

    def __init__(self, tables: Tables, builder: Builder) -> None:
        self.tables, self.builder, self.tree = tables, builder, builder.tree

    @cached_property
    def root(self) -> pl.DataFrame:
        """The candidates at the root."""
        return scores_at(self.builder, (), shuffled=True)

    @cached_property
    def smallest(self) -> int:
        """The fewest nodes in a tree that fits the training rows."""
        builder = self.tables.builder("small")
        with collecting():  # on a hard table, the goal is the smallest that was found
            builder.grow(algorithm="smallest", time_limit=3)
        return builder.tree.n_nodes

    def __call__(self, name: str, of: str) -> str:
        """Return a figure by its name and its argument."""
        if name in SCORES:
            return f"{self.root.filter(pl.col('column') == of)[name][0]:.4f}"
        tree, target = self.tree, self.tree.schema.target
        stats, classes = tree.nodes.stats[:1], list(map(level_of, target.classes))
        figures: dict[str, Callable[[], object]] = {
            "target": lambda: target.name,
            "label": lambda: self.tables.label,
            "rows": lambda: f"{stats[0, 0]:,.0f}",
            "held": lambda: f"{len(self.builder._moment.holdout):,}",
            "count": lambda: f"{stats[0, 1 + classes.index(of)]:,.0f}",
            "impurity": lambda: f"{impurities(stats, target, of)[0] / stats[0, 0]:.4f}",
            "values": lambda: len(self.builder._pool.table.levels(of or self.tables.label)),
            "blanks": lambda: int(np.isnan(self._values(of)).sum()),
            "best": lambda: " and ".join(leaders(self.root, of)),
            "smallest": lambda: self.smallest,
            "leaves": lambda: tree.n_leaves,
            "tests": lambda: tree.n_nodes - tree.n_leaves,
            "quarter": lambda: quarter(self.builder),
        }
        return str(figures[name]())

    def _values(self, column: str) -> Array:
        return self.builder._moment.counted.values(self.tree.schema.positions[column])


def quarter(builder: Builder) -> int:
    """Return how many rows an exercise wants held out: a quarter, up to what can be clicked."""
    return min(-(-builder._pool.table.n_rows // 4), 10)
