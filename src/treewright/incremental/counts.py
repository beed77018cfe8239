"""Each node's best split, found from kept counts. Rows are read only where those cannot tell."""

from collections.abc import Callable
from itertools import batched

import numpy as np

from treewright.arrays import Array, offsets, ranges
from treewright.kernels import ledger, presorted
from treewright.kernels.divide import Pieces
from treewright.kernels.ledger import COUNTS, Ledger
from treewright.kernels.matrix import Matrix
from treewright.kernels.sort import Sorter
from treewright.kernels.tables import Tables
from treewright.learn.draft import Draft, enlarged
from treewright.learn.pruning.risks import impurities
from treewright.learn.rank import choose
from treewright.learn.search import NO_LIMITS, Search, pairs
from treewright.model.nodes import WEIGHT
from treewright.parallel import each, spans

_DOUBT = 1e-9
"""Gains closer than this share of a node's weight are looked at again."""

_SORTED_AT_ONCE = 1_000_000


class Counts:
    """The ledger of a tree, and the search over it."""

    def __init__(self, search: Search) -> None:
        self.search, self.used, self.rows_read = search, 0, 0
        shape = 0, len(search.guides)
        cells = np.zeros((1024, COUNTS + search.data.width - 1))
        start, size, room = np.zeros((3, *shape), np.int64)
        self.ledger = Ledger(cells, start, size, room, np.zeros(shape))

    def forget(self, nodes: Array, room: int) -> None:
        """Make room for some nodes, and drop the counts of others."""
        cells, *by_node = self.ledger
        if room > len(self.ledger.start):
            self.ledger = Ledger(cells, *(enlarged(array, room) for array in by_node))
        self.ledger.size[nodes], self.ledger.floor[nodes] = -1, -np.inf

    def _reserve(self, count: int) -> None:
        cells, start, size, rooms, _ = self.ledger
        if self.used + count > len(cells):
            live = size >= 0
            kept = cells[ranges(start[live], rooms[live])]
            start[live], self.used = offsets(rooms[live])[:-1], len(kept)
            room = np.empty((2 * self.used + 4 * count, cells.shape[1]))
            room[: self.used] = kept
            self.ledger = self.ledger._replace(cells=room)

    def _ceilings(self, tables: Tables, lumped: Array) -> tuple[Array, Array]:
        bounds, room = np.empty((2, len(lumped)))
        tops = np.empty((len(tables.node), 2))
        ledger.ceilings(tables, self.search.rules, self.search.guides, lumped, bounds, room, tops)
        return tops, bounds

    def _tables(
        self, ids: Array, stats: Array, nodes: Array, columns: Array
    ) -> tuple[Tables, Array]:
        at = offsets(self.ledger.size[ids[nodes], columns] + 2)
        tables, lumped = (
            Tables.empty(nodes, columns, at, stats.shape[1], True),
            np.empty(at[-1], bool),
        )
        ledger.tabulate(self.ledger, ids, stats, tables, lumped)
        return tables, lumped

    def _from_rows(self, nodes: Array, columns: Array, pieces: list[Pieces]) -> Tables:
        """Return tables of every value, by taking each pair's cells as one long column."""
        data, joined = self.search.data, Pieces.joined(pieces)
        values = [data.matrix.values(c, own.rows) for c, own in zip(columns, pieces, strict=True)]
        matrix = Matrix([np.concatenate(values)], len(joined.rows))
        joined = joined._replace(rows=np.arange(matrix.n_rows, dtype=np.uint32))
        sizes, entries = np.array(list(map(len, values))), np.empty(matrix.n_rows, np.int64)
        starts, sorter = offsets(sizes), Sorter.of(int(sizes.max()))
        presorted.sort_columns(matrix.layout, joined.rows, starts, 0, len(sizes), entries, sorter)
        at = offsets(np.minimum(sizes, self.search.most_cells[columns]) + 2)
        tables = Tables.empty(np.arange(len(sizes)), 0 * columns, at, data.width, True)
        every_class, room = np.ones((len(sizes), data.width)), np.empty(data.width + 1)
        presorted.tabulate(entries, joined, starts, every_class, True, matrix.layout, tables, room)
        return tables._replace(node=nodes, column=columns)

    def _recount(
        self,
        ids: Array,
        nodes: Array,
        columns: Array,
        bars: Array,
        rows_of: Callable[[int], Pieces],
    ) -> None:
        """Count some pairs afresh, finely where their cuts come near their nodes' bars."""
        search, pieces = self.search, {node: rows_of(ids[node]) for node in set(nodes.tolist())}
        listed = [pieces[node] for node in nodes.tolist()]
        work = offsets(np.array([len(own.rows) for own in listed]))
        self.rows_read += int(work[-1])

        def read(span: slice) -> tuple[Tables, Array, Array]:
            tables = self._from_rows(nodes[span], columns[span], listed[span])
            gains = search.find("threshold", tables, NO_LIMITS, False)[0]["gain"]
            gains[search.guides["levels"][tables.column] > 0] = 0
            return tables, gains, self._ceilings(tables, np.zeros(tables.at[-1], bool))[1]

        jobs, threads = spans(work, search.plan.threads, _SORTED_AT_ONCE), search.plan.threads
        for together in batched(jobs, threads, strict=False):
            for tables, gains, bounds in each(read, together, threads):
                np.maximum.at(bars, tables.node, gains)
                self._reserve(int(tables.at[-1]) * 5 // 4 + ledger.SPARE * len(gains))
                self.used = ledger.condense(
                    tables, ids, search.guides, bounds, bars, self.ledger, self.used
                )

    def _search(self, ids: Array, stats: Array, wanted: Array, found: Array, tops: Array) -> None:
        for shape, nodes, columns in self.search.by_shape(*pairs(wanted)):
            tables, lumped = self._tables(ids, stats, nodes, columns)
            found[nodes, columns] = self.search.find(shape, tables, NO_LIMITS, False)[0]
            tops[nodes, columns] = self._ceilings(tables, lumped)[0]

    def best_splits(
        self, ids: Array, stats: Array, present: Array, rows_of: Callable[[int], Pieces]
    ) -> Draft:
        """Return a draft with a root for each of some nodes, split as growth would split it.

        Each node's `present` column is searched first, which rules most others out by their floors.
        """
        search, own = self.search, stats[ids]
        impurity = impurities(own, search.data.schema.target, search.plan.criterion)[:, None]
        found, doubt = search.nothing(len(ids)), _DOUBT * own[:, WEIGHT, None]
        tops, seen = np.zeros((*found.shape, 2)), np.zeros(found.shape, bool)
        wanted = np.arange(found.shape[1]) == present[:, None]
        for _ in range(2):
            missing = wanted & (self.ledger.size[ids] < 0)
            self._search(ids, stats, wanted & ~missing, found, tops)
            best = found["gain"].max(axis=1, keepdims=True)
            if (unsure := missing | (wanted & (tops[..., 1] >= best - doubt))).any():
                self._recount(ids, *pairs(unsure), best[:, 0].copy(), rows_of)
                self._search(ids, stats, unsure, found, tops)
                best = found["gain"].max(axis=1, keepdims=True)
            seen |= wanted
            wanted = ~seen & search.allowed & (impurity - self.ledger.floor[ids] >= best - doubt)
        self.ledger.floor[ids] = np.where(seen, impurity - tops[..., 0], self.ledger.floor[ids])
        draft = Draft.bare(search.data, len(ids))
        for shape, nodes, columns in search.by_shape(*choose(search, found, own)):
            tables = self._tables(ids, stats, nodes, columns)[0]
            details = search.find(shape, tables, NO_LIMITS, True)
            draft.split(search, shape, tables, *details, np.arange(len(ids)))
        return draft
