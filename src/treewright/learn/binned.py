"""The source for large nodes: exact splits at the speed of histograms.

The best bin edge of any column is a split that the best one must at least match. Only the bins
whose bound reaches that bar are opened, and only their rows are sorted.
"""

import numpy as np

from treewright.arrays import Array, offsets, places_in
from treewright.kernels.binning import RANGES
from treewright.kernels.bounds import decide_fates
from treewright.kernels.histogram import KEPT, OPENED, Histograms, build, tabulate
from treewright.kernels.sort import Sorter
from treewright.kernels.tables import Tables
from treewright.learn.bins import bins_of
from treewright.learn.draft import Draft
from treewright.learn.frontier import Frontier
from treewright.learn.rank import bars_for
from treewright.learn.search import Search, pairs
from treewright.learn.source import InMemory, Source
from treewright.model.nodes import MEAN, SPREAD, SQUARES, WEIGHT
from treewright.parallel import each, even_spans

LARGE_TABLE = 20_000
"""With fewer rows than this, binning does not pay."""

ROWS_PER_STATISTIC = 500
"""A node stays binned while it has this many rows for each statistic in a bin."""

_BINS_PER_LEVEL = 32768
"""More bins than this for one column, over all the nodes of a level, fall out of the cache."""

_PRECISION = 1e-4
"""Subtraction is trusted while a node keeps this share of the weight and squares behind it."""


def suits(search: Search, rows: int) -> bool:
    """Return whether to start from histograms: the table is large, and gains alone rank columns."""
    plan, data = search.plan, search.data
    by_gain = plan.criterion in ("gini", "entropy", "variance")
    return (
        min(rows, data.matrix.n_rows) >= max(LARGE_TABLE, ROWS_PER_STATISTIC * data.width)
        and (by_gain or (plan.every_column and plan.criterion != "permutation"))
        and plan.numeric == "threshold"
        and not plan.quinlan
        and plan.max_terms == 1
    )


class Binned(InMemory):
    """A histogram of every column of every node."""

    def __init__(
        self,
        search: Search,
        draft: Draft,
        frontier: Frontier,
        histograms: Histograms,
        scales: Array,
    ) -> None:
        super().__init__(search, draft, frontier)
        self.bins = bins_of(search.data, search.plan.threads)
        self.histograms, self.centres = histograms, histograms.centres
        self.scales = scales
        """The weight and squares of the histogram that each node's was subtracted from."""
        self.n_bins = histograms.totals.shape[2]
        self.fates = np.full((len(self.ids), len(search.guides), self.n_bins), KEPT, np.uint8)
        self.opened = np.zeros(self.fates.shape[:2], np.int64)
        self._two_sides = np.empty((search.data.width, *self.opened.shape, 4))
        self._beside_cut = np.zeros((*self.opened.shape, 4))
        self._widths = np.empty_like(self.opened)
        # Levels that share a bin have no order to bound them by.
        crowded = search.nominal & ~self.bins.single.all(axis=1)
        self.fates[:, crowded], self.opened[:, crowded] = OPENED, self.sizes[:, None]

    @staticmethod
    def of(search: Search, draft: Draft, frontier: Frontier) -> Binned:
        """Build the histograms of a frontier."""
        stats, none = draft.stats[frontier.ids], np.full(len(frontier.ids), -1)
        spread = search.plan.missing == "fractional"
        counted = spread or bool((frontier.pieces.weight != 1).any())
        histograms = _build(search, frontier, stats[:, MEAN].copy(), counted, none, none, None)
        return Binned(search, draft, frontier, histograms, _scales(search, stats))

    def tables(self, nodes: Array, columns: Array) -> Tables:
        if self.search.nominal[columns[0]]:
            return self._tabulate(nodes, columns)
        sums, values = self._two_sides[:, nodes, columns], self._beside_cut[nodes, columns]
        at, cells = np.arange(len(nodes) + 1) * 4, np.full(len(nodes), 2)
        flat = np.ascontiguousarray(sums.reshape(len(sums), -1))
        return Tables(nodes, columns, at, cells, self._widths[nodes, columns], flat, values.ravel())

    def _remember(self, tables: Tables, found: Array) -> None:
        """Keep each threshold as a table of two cells, so that its rows are fetched only once."""
        pair, at, cut = (tables.node, tables.column), tables.at[:-1], found["cut"]
        ends = at + np.stack([0 * cut, cut, tables.cells, tables.cells + 1])
        self._two_sides[:, *pair], self._widths[pair] = tables.sums[:, ends.T], tables.width
        self._beside_cut[*pair, :2] = tables.values[np.stack([ends[1] - 1, ends[1]], axis=1)]

    def _tabulate(self, nodes: Array, columns: Array) -> Tables:
        data, opened, bins = self.search.data, self.opened[nodes, columns], self.bins
        room = np.minimum(opened + self.n_bins, self.search.most_cells[columns] + 1) + 2
        tables = Tables.empty(nodes, columns, offsets(room), data.width, True)
        tabulate(
            self.histograms,
            self.fates,
            bins,
            data.matrix.layout,
            self.frontier.pieces,
            self.frontier.starts,
            self.stats,
            tables,
            Sorter.of(int(opened.max())),
            np.empty(data.width, np.int64),
        )
        return tables

    def _search(
        self, shape: str, nodes: Array, columns: Array, limits: Array, found: Array
    ) -> None:
        def job(span: slice) -> Array:
            tables = self._tabulate(nodes[span], columns[span])
            best = self.search.find(shape, tables, limits, False)[0]
            if shape == "threshold":
                self._remember(tables, best)
            return best

        opened = self.opened[nodes, columns]
        work = 2 * self.n_bins + 2 * opened + (opened > 0) * (self.sizes[nodes] // 8)
        self.search.collect(found, nodes, columns, work, job)

    def survey(self, limits: Array) -> Array:
        return self.search.among_drawn(len(self.ids), lambda own: self._survey(own, limits))

    def _survey(self, offered: Array, limits: Array) -> Array:
        search, found = self.search, self.search.nothing(len(self.ids))
        for shaped in search.by_shape(*pairs(offered)):
            self._search(*shaped, limits, found)
        nodes, columns = pairs(offered & ~self.bins.single.all(axis=1) & ~search.nominal)
        if len(nodes) == 0:
            return found
        bars = bars_for(search, found, self.stats)

        def decide(span: slice) -> None:
            tables = self._tabulate(nodes[span], columns[span])
            own_bars, room = bars[tables.node, tables.column], np.empty((2, self.n_bins))
            decide_fates(
                tables,
                search.rules,
                own_bars,
                self.histograms,
                self.bins.single,
                self.fates,
                self.opened,
                room,
            )

        each(decide, search.chunks(np.full(len(nodes), 4 * self.n_bins)), search.plan.threads)
        nodes, columns = pairs((self.opened > 0) & offered & ~search.nominal)
        if len(nodes):
            choices = found["choices"].copy()  # the bars were set with these
            self._search("threshold", nodes, columns, limits, found)
            found["choices"] = choices
        return found

    def descend(self, children: Array) -> tuple[Source | None, Frontier | None]:
        search, draft, division = self.search, self.draft, self.division
        is_large = draft.sizes[children] >= ROWS_PER_STATISTIC * search.data.width
        large, small = children[is_large], children[~is_large]
        if len(large) == 0:
            return None, division.gather(small)
        parents, siblings = self._subtractions(large)
        helpers = np.setdiff1d(siblings[siblings >= 0], large)
        finished = np.setdiff1d(helpers, small)
        built = np.concatenate([large, finished, np.setdiff1d(helpers, finished)])
        below = division.gather(np.concatenate([built, np.setdiff1d(small, helpers)]))
        slots = np.full(len(built), -1)
        derived = (siblings >= 0).nonzero()[0]
        slots[derived] = places_in(built, siblings[derived])
        stats = draft.stats[built]
        centres, scales = stats[:, MEAN].copy(), _scales(search, stats)
        for heirs in (derived, slots[derived]):
            centres[heirs], scales[heirs] = (
                self.centres[parents[derived]],
                self.scales[parents[derived]],
            )
        earlier = self.histograms
        histograms = _build(search, below, centres, earlier.counted, slots, parents, earlier.totals)
        source = Binned(search, draft, below.part(slice(0, len(large))), histograms, scales)
        if len(small) == 0:
            return source, None
        ids, starts, pieces = below.part(slice(len(large) + len(finished), len(below.ids)))
        return source, Frontier(ids, starts, pieces.take(np.arange(starts[-1])))

    def _subtractions(self, large: Array) -> tuple[Array, Array]:
        """Return where each child's parent is, and the sibling to subtract from it, or -1."""
        draft = self.draft
        parent_ids = draft.records["parent"][large]
        parents = places_in(self.ids, parent_ids)
        split = draft.records[parent_ids]
        siblings = np.where(large == split["first"], large + 1, large - 1)
        own, other = draft.sizes[large], draft.sizes[siblings]
        usable = (split["branches"] == 2) & ((own > other) | ((own == other) & (large > siblings)))
        usable &= (split["blank"] != SPREAD) | (own + other == self.sizes[parents])
        for child in (large, siblings):
            precise = (
                _scales(self.search, draft.stats[child]) >= _PRECISION * self.scales[parents]
            ).all(axis=1)
            usable &= precise | (
                (child == siblings) & (other < ROWS_PER_STATISTIC * self.search.data.width)
            )
        return parents, np.where(usable, siblings, -1)


def _scales(search: Search, stats: Array) -> Array:
    return stats[:, [WEIGHT] if search.data.classify else [WEIGHT, SQUARES]]


def _build(
    search: Search,
    frontier: Frontier,
    centres: Array,
    counted: bool,
    siblings: Array,
    parents: Array,
    earlier: Array | None,
) -> Histograms:
    """Build histograms for as many of a frontier's first nodes as there are centres."""
    data, threads, columns = search.data, search.plan.threads, len(search.guides)
    sizes = np.diff(frontier.starts[: len(centres) + 1])
    # A bound's slack, against the noise in a gain, goes as the root of the rows over the bins.
    wanted = min(4 * np.sqrt(sizes.max()), sizes.mean() / 32, _BINS_PER_LEVEL / len(sizes))
    wanted = wanted if earlier is None else min(wanted, earlier.shape[2])
    n_bins = max(RANGES, 1 << int(wanted).bit_length() >> 1)
    totals = np.empty((len(centres), columns, n_bins, data.width - data.classify + counted))
    histograms = Histograms(totals, centres, data.classify, counted)
    bins, source = bins_of(data, threads).codes, totals if earlier is None else earlier

    def job(span: slice) -> None:
        build(
            bins,
            frontier.pieces,
            frontier.starts,
            siblings,
            parents,
            source,
            span.start,
            span.stop,
            histograms,
        )

    each(job, even_spans(columns, int(frontier.starts[len(centres)]), threads), threads)
    return histograms
