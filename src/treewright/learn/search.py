"""The first stage of the search: the best split of each column at each node."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from treewright.arrays import Array, offsets
from treewright.data.dataset import Dataset
from treewright.kernels import score
from treewright.kernels.groups import Bench, find_groups
from treewright.kernels.intervals import find_intervals, find_three_ways
from treewright.kernels.merge import MOST_CATEGORIES, find_merged
from treewright.kernels.multiway import find_values
from treewright.kernels.scan import NOTHING, find_thresholds
from treewright.kernels.tables import FOUND, GUIDE, Rules, Tables
from treewright.learn.plan import UNLIMITED, Plan
from treewright.learn.significance import critical_chi2
from treewright.parallel import each, spans
from treewright.settings import MISSING

CRITERIA = {
    "gini": score.GINI,
    "entropy": score.ENTROPY,
    "gain_ratio": score.ENTROPY,
    "chi2": score.CHI2,
    "permutation": score.CHI2,
}

LENIENCY = 1 - 2e-8
"""Sums of fractions fall just short of the whole numbers that they should reach."""

_CHUNK = 600_000
"""How many statistics one job tabulates, so that they are still in the cache when searched."""

NO_LIMITS = np.empty((0, 2))
_NO_BRANCHES = np.empty(0, np.int32)
_FOUND_BYTES = np.dtype((np.void, FOUND.itemsize))


def criterion_code(criterion: str, classify: bool) -> int:
    """Return the code of the score behind a criterion."""
    return CRITERIA[criterion] if classify else score.VARIANCE


class Search:
    """A plan in the form that the kernels take."""

    def __init__(self, data: Dataset, plan: Plan) -> None:
        self.data, self.plan = data, plan
        columns = data.schema.columns
        self.rules = Rules(
            criterion=criterion_code(plan.criterion, data.classify),
            missing=MISSING.index(plan.missing),
            min_leaf=plan.min_leaf * LENIENCY,
            side_share=0.1 / data.declared_classes if plan.quinlan else 0.0,
            tolerance=1e-6 if plan.quinlan else 1e-12,
        )
        self.total_weight = data.total_weight
        self.guides = np.zeros(len(columns), GUIDE)
        self.guides["levels"] = [len(column.levels) for column in columns]
        self.most_cells = np.where(
            self.guides["levels"] > 0, self.guides["levels"], np.int64(UNLIMITED)
        )
        self.guides["direction"] = 0 if plan.directions is None else plan.directions
        self.nominal = np.array([column.kind in ("nominal", "boolean") for column in columns])
        self.nominal &= self.guides["direction"] == 0
        self.guides["nominal"] = self.nominal
        self._has_nominal = bool(self.nominal.any())
        if plan.numeric == "three_way":
            self.guides["whole"] = [self._is_whole(position) for position in range(len(columns))]
        self._shapes = list(dict.fromkeys([plan.numeric, plan.nominal, "threshold", "values"]))
        self._shape_of = np.where(self.nominal, self._shapes.index(plan.nominal), 0)
        self._shape_of[list(plan.by_value)] = self._shapes.index("values")
        # Only two sides can be kept in order.
        self._shape_of[self.guides["direction"] != 0] = self._shapes.index("threshold")
        self._used_shapes = sorted(set(self._shape_of.tolist()))
        self.allowed = np.ones(len(columns), bool)
        self.allowed[list(plan.banned)] = False

    @cached_property
    def random(self) -> np.random.Generator:
        """The source of this tree's random draws. Only the growing thread uses it."""
        return np.random.default_rng(self.plan.seed)

    def drawn(self, n_nodes: int) -> tuple[Array, Array]:
        """Return marks on the columns that some nodes may choose from, and each column's lot."""
        lots = self.random.random((n_nodes, len(self.allowed))) + ~self.allowed
        place = (self.plan.max_features or 0) - 1
        last = np.partition(lots, place, axis=1)[:, place, None]
        return (lots <= last) & self.allowed, lots

    def among_drawn(self, n_nodes: int, survey: Callable[[Array], Array]) -> Array:
        """Survey the columns that each node may choose from."""
        if self.plan.max_features is None:
            return survey(self.allowed[None].repeat(n_nodes, axis=0))
        offered, lots = self.drawn(n_nodes)
        found = survey(offered)
        if not self.plan.redraws:
            return found
        stuck: Any = ~(found["gain"] >= 0).any(axis=1, keepdims=True)
        if (others := stuck & ~offered & self.allowed).any():
            more = survey(others)
            nodes = stuck.nonzero()[0]
            columns = np.where(more["gain"][nodes] >= 0, lots[nodes], 2).argmin(axis=1)
            found[nodes, columns] = more[nodes, columns]
        return found

    def nothing(self, n_nodes: int) -> Array:
        """Return a survey in which no column offers a split."""
        found = np.zeros((n_nodes, len(self.allowed)), FOUND)
        found["gain"] = NOTHING
        return found

    def _is_whole(self, column: int) -> bool:
        values = self.data.values(column)
        return not (values > np.floor(values)).any() and not np.isinf(values).any()

    @cached_property
    def _criticals(self) -> Array:
        significance = self.plan.significance if self.plan.significance < 1 else 0.05
        return critical_chi2(np.arange(self.data.width + 1), significance)

    def find(self, shape: str, tables: Tables, limits: Array, detail: bool) -> tuple[Array, Array]:
        """Return the best split of each table and, with `detail`, the branch of each cell."""
        found = np.empty(len(tables.node), FOUND)
        room, rules, guides = tables.sums.shape[1], self.rules, self.guides
        branch = np.empty(room, np.int32) if detail or shape != "threshold" else _NO_BRANCHES
        if shape == "threshold":
            find_thresholds(tables, rules, guides, limits, found, branch, np.empty(room))
        elif shape == "values":
            find_values(tables, rules, guides, found, branch)
        elif shape == "groups":
            find_groups(tables, rules, found, branch, Bench.of(tables))
        elif shape == "intervals":
            find_intervals(tables, rules, found, branch, Bench.of(tables))
        elif shape == "three_way":
            find_three_ways(tables, rules, guides, found, branch, Bench.of(tables))
        else:
            gaps = np.empty((MOST_CATEGORIES, MOST_CATEGORIES))
            find_merged(
                tables, rules, guides, self._criticals, found, branch, Bench.of(tables), gaps
            )
        return found, branch

    def most_keys(self, shape: str, tables: Tables) -> int:
        """Return how many levels the splits of some tables could list."""
        levels = self.guides["levels"][tables.column]
        if shape != "values" and self._has_nominal:
            levels = np.where(self.nominal[tables.column], tables.cells, levels)
        return int(levels.sum())

    def collect(
        self, found: Array, nodes: Array, columns: Array, work: Array, job: Callable[[slice], Array]
    ) -> None:
        """Search pairs of a node and a column in runs, given each pair's work in cells."""
        # As plain bytes, records are copied whole and not field by field.
        plain = found.view(_FOUND_BYTES)

        def run(span: slice) -> None:
            plain[nodes[span], columns[span]] = job(span).view(_FOUND_BYTES)

        each(run, self.chunks(work), self.plan.threads)

    def survey(
        self, offered: Array, work: Array, tabulate: Callable[[Array, Array], Tables], limits: Array
    ) -> Array:
        """Return the best split of each marked pair, given the work of each node's tables."""
        found = self.nothing(len(offered))

        def run(shape: str, nodes: Array, columns: Array) -> None:
            def job(span: slice) -> Array:
                return self.find(shape, tabulate(nodes[span], columns[span]), limits, False)[0]

            self.collect(found, nodes, columns, work[nodes], job)

        for shaped in self.by_shape(*pairs(offered)):
            run(*shaped)
        return found

    def chunks(self, work: Array) -> list[slice]:
        """Cut a list of tables into jobs, given each table's work in cells."""
        return spans(offsets(work), self.plan.threads, _CHUNK // self.data.width)

    def by_shape(self, nodes: Array, columns: Array) -> Iterator[tuple[str, Array, Array]]:
        """Yield the pairs of a node and a column that each shape of split has."""
        for index in self._used_shapes:
            own = slice(None) if len(self._used_shapes) == 1 else self._shape_of[columns] == index
            if len(own_nodes := nodes[own]):
                yield self._shapes[index], own_nodes, columns[own]


def pairs(marked: Array) -> tuple[Array, Array]:
    """Return the node and the column of each marked pair, node by node."""
    node, column = np.divmod(marked.ravel().nonzero()[0], marked.shape[1])
    return node, column
