"""The source for small nodes, and for any search that needs every distinct value."""

import numpy as np

from treewright.arrays import Array, offsets
from treewright.kernels.presorted import reorder, sort_columns, tabulate
from treewright.kernels.sort import Sorter
from treewright.kernels.tables import Tables
from treewright.learn.draft import Draft
from treewright.learn.frontier import DISCARD_ROOM, Division, Frontier
from treewright.learn.search import Search, pairs
from treewright.learn.source import Source
from treewright.model.nodes import MEAN
from treewright.parallel import GRAIN, each, spans


class Presorted(Source):
    """Every column of every node, in order."""

    def __init__(
        self, search: Search, draft: Draft, frontier: Frontier, entries: Array, spare: Array
    ) -> None:
        super().__init__(search, draft, frontier)
        self.entries, self.spare = entries, spare
        self.centres = self.stats[:, MEAN]

    @staticmethod
    def of(search: Search, draft: Draft, frontier: Frontier) -> "Presorted":
        """Sort a frontier's columns."""
        layout, sizes = search.data.matrix.layout, np.diff(frontier.starts)
        entries = np.empty(frontier.starts[-1] * len(layout) + 64 * DISCARD_ROOM, np.int64)

        def job(span: slice) -> None:
            sorter = Sorter.of(int(sizes.max()))
            sort_columns(
                layout,
                frontier.pieces.rows,
                frontier.starts,
                span.start,
                span.stop,
                entries,
                sorter,
            )

        each(job, _pair_spans(sizes * 4, len(layout), search.plan.threads), search.plan.threads)
        return Presorted(search, draft, frontier, entries, np.empty(0, np.int64))

    def _room(self, nodes: Array, columns: Array) -> Array:
        room: Array = np.minimum(self.sizes[nodes], self.search.most_cells[columns])
        room += 2
        return room

    def _tabulate(self, nodes: Array, columns: Array, room: Array, values: bool) -> Tables:
        data, (_, starts, pieces) = self.search.data, self.frontier
        tables = Tables.empty(nodes, columns, offsets(room), max(data.width, 3), values)
        present = np.empty(data.width + 1)
        tabulate(
            self.entries,
            pieces,
            starts,
            self.stats,
            data.classify,
            data.matrix.layout,
            tables,
            present,
        )
        return tables

    def survey(self, limits: Array) -> Array:
        return self.survey_pairs(self.search.offered(len(self.ids)), limits)

    def survey_pairs(self, offered: Array, limits: Array) -> Array:
        """Return the best split of the marked pairs of a node and a column."""
        search, found = self.search, self.search.nothing(len(self.ids))

        def run(shape: str, nodes: Array, columns: Array) -> None:
            room = self._room(nodes, columns)

            def job(span: slice) -> Array:
                tables = self._tabulate(nodes[span], columns[span], room[span], False)
                return search.find(shape, tables, limits, False)[0]

            search.collect(found, nodes, columns, self.sizes[nodes], job)

        for shaped in search.by_shape(*pairs(offered)):
            run(*shaped)
        return found

    def tables(self, nodes: Array, columns: Array) -> Tables:
        return self._tabulate(nodes, columns, self._room(nodes, columns), True)

    def descend(self, division: Division, children: Array) -> tuple[Source, None]:
        draft, threads, columns = self.draft, self.search.plan.threads, len(self.search.guides)
        moved = np.empty(len(division.branch), np.uint32)
        below = division.gather(children, moved)
        jobs = _pair_spans(self.sizes[division.nodes], columns, threads)
        size = int(below.starts[-1]) * columns
        room = size + DISCARD_ROOM * (len(jobs) + 1)
        entries = self.spare if len(self.spare) >= room else np.empty(room, np.int64)

        def job(index: int) -> None:
            reorder(
                draft.records,
                self.entries,
                self.frontier.starts,
                self.ids,
                division.nodes,
                jobs[index].start,
                jobs[index].stop,
                columns,
                division.branch,
                moved,
                draft.places,
                draft.sizes,
                entries,
                size + DISCARD_ROOM * (index + 1),
                np.empty(division.most_branches + DISCARD_ROOM, np.int64),
            )

        each(job, range(len(jobs)), threads)
        return Presorted(self.search, draft, below, entries, self.entries), None


def _pair_spans(work: Array, columns: int, threads: int) -> list[slice]:
    """Share out the pairs of a node and a column, given each node's work for one column."""
    if threads == 1 or work.sum() * columns < 2 * GRAIN:
        return [slice(0, len(work) * columns)]
    return spans(offsets(work.repeat(columns)), threads)
