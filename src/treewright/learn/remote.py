"""The source for a table on a cluster: exact splits from sums alone.

A level takes a round for histograms. Bins that could hide the best cut are then looked into more
closely, until they hold few enough rows for their distinct values to be fetched.
"""

from dataclasses import replace
from operator import add
from typing import Any

import numpy as np

from treewright.arrays import Array, offsets, places_in, ranges
from treewright.data.dataset import Dataset
from treewright.kernels.binning import BLANK_CODE, RANGES
from treewright.kernels.cells import Cells, lay_out, mark_open
from treewright.kernels.tables import Tables
from treewright.learn import errands
from treewright.learn.draft import Draft
from treewright.learn.errands import Divided, Opening, Values, Wanted
from treewright.learn.rank import bars_for, choose
from treewright.learn.recount import recount
from treewright.learn.search import Search
from treewright.learn.source import Source
from treewright.model.nodes import MEAN, SPREAD, SQUARES, WEIGHT, Nodes
from treewright.model.outline import Outline

MOST_LEAVES = 2**16
FEW_ROWS, _FINER_CELLS = 150_000, 100_000
_MOST_SUMS = 6_000_000
"""A level whose histograms would have more numbers than this is surveyed in several rounds."""


def counted_draft(data: Dataset, top: Nodes | None) -> tuple[Draft, Nodes]:
    """Return a draft of some given splits, or of one leaf, with all the rows counted in."""
    top = top or Outline([None], [0]).nodes(data.schema)
    if len(top) == 1 and data.classify:  # which spares a round
        top = replace(top, stats=np.append(data.facts.classes.sum(), data.facts.classes)[None])
    else:
        top = recount(top, data, 1)
    draft = Draft.of(top, data.take(slice(0)))
    _note(draft, slice(0, len(top)), top.stats, data.classify)
    draft.sizes[: len(top)] = np.ceil(top.stats[:, WEIGHT] * (data.size / data.total_weight))
    return draft, top


def _note(draft: Draft, nodes: slice, stats: Array, classify: bool) -> None:
    draft.stats[nodes] = stats
    draft.mixed[nodes] = (stats[:, 1:] > 0).sum(axis=1) > 1 if classify else stats[:, SQUARES] > 0


def _taken(cells: Cells, pairs: Array) -> Cells:
    sizes = np.diff(cells.starts)[pairs]
    own = ranges(cells.starts[pairs], sizes)
    rest = cells.codes[own], cells.values[own], cells.sums[own]
    return Cells(cells.node[pairs], cells.column[pairs], offsets(sizes), *rest)


class Remote(Source):
    """Some nodes whose rows are in the workers' `states`, and any of their histograms."""

    def __init__(
        self,
        search: Search,
        draft: Draft,
        ids: Array,
        states: Any,
        centres: Array,
        totals: Array | None,
    ) -> None:
        super().__init__(search, draft, ids)
        self.states, self.centres, self.totals = states, centres, totals
        self.bins, self._rows = search.data.cache["ranges"], self.sizes
        self.sizes = np.full(len(ids), RANGES)
        self._at_once = max(_MOST_SUMS // (len(search.guides) * RANGES * search.data.width), 1)
        self._order = ids
        """The nodes as they lie in the workers' states."""
        self._kept: list[Cells] = []
        self._branches: dict[int, Array] = {}

    @staticmethod
    def of(search: Search, draft: Draft, top: Nodes, ids: Array) -> Remote:
        """Start from some leaves of a given tree."""
        source = Remote(search, draft, ids, None, draft.stats[ids, MEAN], None)
        wanted = Wanted(ids[: len(ids) * (len(ids) <= source._at_once)], source.centres)

        def job(part: Dataset, _: None) -> tuple[Any, Array]:
            frontier = errands.begin(part, top, ids)
            return frontier, errands.histograms(part, frontier, wanted)

        source.states, totals = search.data.parts().advance(job, add, None)
        source.totals = totals if len(totals) else None
        return source

    def _ask(self, errand: Any, request: Any, join: Any) -> Any:
        return self.search.data.parts().total(lambda *own: errand(*own, request), join, self.states)

    def _first_cells(self, nodes: Array, totals: Array) -> Cells:
        """Return a cell for each bin that has rows."""
        columns = len(self.search.guides)
        filled = totals[..., 0] > 0
        for s in range(1, totals.shape[-1] if self.search.data.classify else 1):
            filled |= totals[..., s] > 0
        filled[:, ~self.search.allowed] = False
        places, sizes = np.flatnonzero(filled), filled.sum(axis=2).ravel()
        pairs, bins = sizes.nonzero()[0], places % (columns * RANGES)
        values = np.where(self.bins.single, self.bins.edges, np.nan).ravel()[bins]
        codes = np.append(np.arange(RANGES - 1) << 8, BLANK_CODE)[bins % RANGES]
        sums = totals.reshape(-1, totals.shape[-1]).take(places, axis=0)
        return Cells(
            nodes[pairs // columns], pairs % columns, offsets(sizes[pairs]), codes, values, sums
        )

    def _tables(self, cells: Cells, chosen: Array) -> Tables:
        data, room = self.search.data, offsets(np.diff(cells.starts)[chosen] + 2)
        tables = Tables.empty(cells.node[chosen], cells.column[chosen], room, data.width, True)
        lay_out(cells, chosen, self.stats, data.classify, tables)
        return tables

    def _search(self, cells: Cells, found: Array, limits: Array) -> None:
        places = np.zeros(found.shape, np.int64)
        places[cells.node, cells.column] = np.arange(len(cells.node))
        for shape, nodes, columns in self.search.by_shape(cells.node, cells.column):
            tables = self._tables(cells, places[nodes, columns])
            found[nodes, columns] = self.search.find(shape, tables, limits, False)[0]

    def _open(self, cells: Cells, found: Array) -> Array:
        """Mark the cells that may hold several values, and could decide a node's split."""
        search, sizes = self.search, np.diff(cells.starts)
        is_open = search.nominal[cells.column].repeat(sizes)
        if len(chosen := (~search.nominal[cells.column]).nonzero()[0]):
            tables, room = self._tables(cells, chosen), np.empty((2, sizes.max()))
            bars = bars_for(search, found, self.stats)[tables.node, tables.column]
            mark_open(tables, search.rules, bars, cells.starts[chosen], is_open, room)
        return np.asarray(is_open & np.isnan(cells.values) & (cells.codes != BLANK_CODE))

    def _closer(self, cells: Cells, is_open: Array, shift: int) -> tuple[Cells, Array, int]:
        """Return the pairs that have open cells, with those divided; their parts; their `shift`."""
        counts = np.add.reduceat(is_open, cells.starts[:-1], dtype=np.int64)
        pairs = counts.nonzero()[0]
        is_open = is_open[ranges(cells.starts[pairs], np.diff(cells.starts)[pairs])]
        cells, opened = _taken(cells, pairs), is_open.nonzero()[0]
        codes, starts = cells.codes[opened], offsets(counts[pairs])
        finer = min(max((_FINER_CELLS // len(codes)).bit_length() - 1, 3), shift)
        opening = Opening(
            self.ids[cells.node],
            cells.column,
            self.centres[cells.node],
            starts,
            codes,
            shift,
            finer,
        )
        weighed = slice(None if self.search.data.classify else 1)
        per_row = self.stats[:, WEIGHT].sum() / self._rows.sum()
        if shift > 0 and cells.sums[opened, weighed].sum() > FEW_ROWS * per_row:
            sums, shift = self._ask(errands.zoom, opening, add), shift - finer
            filled = sums[:, weighed].any(axis=1).nonzero()[0]
            owners, parts = np.divmod(filled, 1 << finer)
            new = codes[owners] + (parts << shift), np.full(len(filled), np.nan), sums[filled]
        else:
            owners, values, sums = self._ask(errands.values_in, opening, Values.joined)
            new = codes[owners], values, sums
        sizes = np.ones(len(is_open), np.int64)
        sizes[opened] = np.bincount(owners, minlength=len(opened))
        arrays = [own.repeat(sizes, axis=0) for own in cells[3:]]
        newest = is_open.repeat(sizes)
        for array, own in zip(arrays, new, strict=True):
            array[newest] = own
        return Cells(cells.node, cells.column, offsets(sizes)[cells.starts], *arrays), newest, shift

    def _survey(self, nodes: Array, totals: Array, found: Array, limits: Array) -> None:
        stages, shift = [self._first_cells(nodes, totals)], 8
        if not len(stages[0].node):
            return
        self._search(stages[0], found, limits)
        crowded = self.search.nominal & ~self.bins.single.all(axis=1)
        found["gain"][nodes[:, None], crowded] = -1  # levels that share a bin prove nothing yet
        choices = found["choices"].copy()
        newest: Any = True  # a cell that was ruled out stays so, whatever rounding says later
        while (is_open := self._open(stages[-1], found) & newest).any():
            cells, newest, shift = self._closer(stages[-1], is_open, shift)
            stages.append(cells)
            before = found["gain"].copy()
            self._search(cells, found, limits)
            found["choices"][:, ~crowded] = choices[:, ~crowded]  # the bars were set with these
            unsure = np.logical_or.reduceat(
                np.isnan(cells.values) & (cells.codes != BLANK_CODE), cells.starts[:-1]
            )
            pairs = (
                cells.node[unsure & crowded[cells.column]],
                cells.column[unsure & crowded[cells.column]],
            )
            found["gain"][pairs] = before[pairs]
        wanted = np.full(found.shape, self.search.plan.every_column)
        wanted[choose(self.search, found, self.stats)] = True
        for cells in reversed(stages):
            self._kept.append(_taken(cells, wanted[cells.node, cells.column].nonzero()[0]))
            wanted[cells.node, cells.column] = False

    def survey(self, limits: Array) -> Array:
        found = self.search.nothing(len(self.ids))
        if self.totals is not None:
            self._survey(np.arange(len(self.ids)), self.totals, found, limits)
            return found
        for first in range(0, len(self._order), self._at_once):
            ids = self._order[first : first + self._at_once]
            places = self.ids.searchsorted(ids).clip(max=len(self.ids) - 1)
            totals = self._ask(errands.histograms, Wanted(ids, self.centres[places]), add)
            own = self.ids[places] == ids
            self._survey(places[own], totals[own], found, limits)
        return found

    def tables(self, nodes: Array, columns: Array) -> Tables:
        kept = Cells(*map(np.concatenate, zip(*self._kept, strict=True)))
        kept = kept._replace(
            starts=offsets(np.concatenate([np.diff(c.starts) for c in self._kept]))
        )
        places = np.zeros((len(self.ids), len(self.search.guides)), np.int64)
        places[kept.node, kept.column] = np.arange(len(kept.node))
        return self._tables(kept, places[nodes, columns])

    def described(
        self, nodes: Array, columns: Array, limits: Array
    ) -> list[tuple[str, Tables, Array, Array]]:
        results = super().described(nodes, columns, limits)
        for _, tables, found, branch in results:
            for t, node in enumerate(tables.node.tolist()):
                self._branches[node] = tables.by_branch(t, found, branch)[:, :2]
        return results

    def _foreseen(self, nodes: Array) -> Array:
        """Give blanks their shares, and return the new nodes' weights and means."""
        records, foreseen = self.draft.records, []
        for node in nodes.tolist():
            known, blank, split = (
                self._branches[node][:-1],
                self._branches[node][-1],
                records[self.ids[node]],
            )
            shares = records["share"][split["first"] : split["first"] + split["branches"]]
            if split["blank"] == SPREAD:
                shares[:] = known[:, 0] / known[:, 0].sum()
            weights, sums = (known + shares[:, None] * blank).T
            foreseen.append([weights, self.centres[node] + sums / np.maximum(weights, 1e-300)])
        return np.concatenate(foreseen, axis=1)

    def divide(self, nodes: Array) -> None:
        draft, data, plan = self.draft, self.search.data, self.search.plan
        nodes = nodes[draft.records["first"][self.ids[nodes]].argsort()]
        ids, (weights, centres) = self.ids[nodes], self._foreseen(nodes)
        first, splits = draft.n_nodes - len(weights), draft.records[ids]
        kept = (draft.records["depth"][first : draft.n_nodes] < plan.max_depth) & (weights > 0)
        kept &= not plan.one_level
        heirs = np.zeros(len(kept), bool)
        small = kept.sum() <= self._at_once
        # Only sums of whole numbers can be subtracted without loss.
        if (
            small
            and self.totals is not None
            and data.classify
            and data.facts.counts
            and plan.missing != "fractional"
        ):
            lefts = splits["first"][splits["branches"] == 2] - first
            lefts = lefts[kept[lefts] & kept[lefts + 1]]
            heirs[lefts + (weights[lefts] < weights[lefts + 1])] = True
        built, derived = (kept & ~heirs).nonzero()[0], heirs.nonzero()[0]
        order = first + np.append(built, derived)
        wanted = Wanted(first + built[: len(built) * small], centres[built])
        records, (keys, _, targets) = draft.records[: draft.n_nodes].copy(), draft.keys
        tree = Nodes(
            records,
            keys[: draft.n_keys].copy(),
            targets[: draft.n_keys].copy(),
            np.empty(0),
            np.empty(0),
        )
        states, divided = data.parts().advance(
            lambda part, rows: errands.divide(part, rows, tree, ids, order, wanted),
            Divided.joined,
            self.states,
        )
        _note(draft, slice(first, draft.n_nodes), divided.stats, data.classify)
        draft.sizes[first : draft.n_nodes], totals = divided.sizes, divided.totals
        if len(derived) and self.totals is not None:
            parents = records["parent"][first + derived]
            siblings = 2 * (records["first"][parents] - first) + 1 - derived
            earlier = self.totals[self.ids.searchsorted(parents)]
            totals = np.concatenate([totals, earlier - totals[built.searchsorted(siblings)]])
        self._below = states, order, centres[order - first], totals if small else None

    def descend(self, children: Array) -> tuple[Source, None]:
        states, order, centres, totals = self._below
        places = places_in(order, children)
        totals = None if totals is None else totals[places]
        source = Remote(self.search, self.draft, children, states, centres[places], totals)
        source._order = order
        return source, None
