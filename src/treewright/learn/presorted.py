"""The source for small nodes, and for any search that needs every distinct value."""

from abc import abstractmethod
from functools import partial

import numpy as np

from treewright.arrays import Array, offsets
from treewright.kernels.presorted import reorder, sort_columns, tabulate
from treewright.kernels.sort import Sorter
from treewright.kernels.tables import Tables
from treewright.learn.draft import Draft
from treewright.learn.frontier import DISCARD_ROOM, Frontier
from treewright.learn.search import Search
from treewright.learn.source import InMemory, Source
from treewright.model.nodes import MEAN
from treewright.parallel import GRAIN, each, spans


class ByValue(InMemory):
    """A source whose tables have a cell for each distinct value."""

    def __init__(self, search: Search, draft: Draft, frontier: Frontier) -> None:
        super().__init__(search, draft, frontier)
        self.centres = self.stats[:, MEAN]

    @abstractmethod
    def _fill(self, tables: Tables, present: Array) -> None:
        """Fill some tables. `present` is room for a node's classes."""

    def _tabulate(self, nodes: Array, columns: Array, values: bool) -> Tables:
        room, width = (
            np.minimum(self.sizes[nodes], self.search.most_cells[columns]),
            self.search.data.width,
        )
        tables = Tables.empty(nodes, columns, offsets(room + 2), max(width, 3), values)
        self._fill(tables, np.empty(width + 1))
        return tables

    def survey(self, limits: Array) -> Array:
        return self.search.among_drawn(len(self.ids), lambda own: self.survey_pairs(own, limits))

    def survey_pairs(self, offered: Array, limits: Array) -> Array:
        """Return the best split of the marked pairs of a node and a column."""
        return self.search.survey(
            offered, self.sizes, partial(self._tabulate, values=False), limits
        )

    def tables(self, nodes: Array, columns: Array) -> Tables:
        return self._tabulate(nodes, columns, True)


class Presorted(ByValue):
    """Every column of every node, in order."""

    def __init__(
        self, search: Search, draft: Draft, frontier: Frontier, entries: Array, spare: Array
    ) -> None:
        super().__init__(search, draft, frontier)
        self.entries, self.spare = entries, spare

    @staticmethod
    def of(search: Search, draft: Draft, frontier: Frontier) -> Presorted:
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

    def _fill(self, tables: Tables, present: Array) -> None:
        data, (_, starts, pieces) = self.search.data, self.frontier
        layout = data.matrix.layout
        tabulate(self.entries, pieces, starts, self.stats, data.classify, layout, tables, present)

    def descend(self, children: Array) -> tuple[Source, None]:
        draft, threads, columns = self.draft, self.search.plan.threads, len(self.search.guides)
        division = self.division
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
