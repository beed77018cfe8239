"""Nodes that wait to be split, with their rows, and what any source of statistics must offer."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array, offsets
from treewright.kernels.divide import Pieces, Tally, divide, move
from treewright.kernels.tables import Tables
from treewright.learn.draft import Draft
from treewright.learn.search import Search
from treewright.parallel import each, spans

DISCARD_ROOM = 64
"""Each job drops unwanted items in a slot of its own, this far from the next job's."""

_NOT_TRACKED = np.empty(0, np.uint32)


class Frontier(NamedTuple):
    """Some nodes of a draft. Node `i` has the pieces from `starts[i]` to `starts[i + 1]`."""

    ids: Array
    starts: Array
    pieces: Pieces

    @staticmethod
    def joined(parts: list["Frontier"]) -> "Frontier":
        """Return one frontier with the nodes of several."""
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        pieces = Pieces(*map(np.concatenate, zip(*(part.pieces for part in parts), strict=True)))
        return Frontier(np.concatenate([part.ids for part in parts]), offsets(sizes), pieces)

    def part(self, nodes: slice) -> "Frontier":
        """Return a run of the nodes."""
        starts = self.starts[nodes.start : nodes.stop + 1]
        return Frontier(
            self.ids[nodes], starts - starts[0], self.pieces.take(slice(starts[0], starts[-1]))
        )


class Source(ABC):
    """The statistics of a frontier's nodes. Growth knows rows only through this."""

    centres: Array
    """For a numeric target, the point about which each node's moments are taken."""

    def __init__(self, search: Search, draft: Draft, frontier: Frontier) -> None:
        self.search, self.draft, self.frontier = search, draft, frontier
        self.ids = frontier.ids
        self.stats = draft.stats[self.ids]
        self.sizes = draft.sizes[self.ids]

    @abstractmethod
    def survey(self, limits: Array) -> Array:
        """Return the best split of each node by each column that could be the node's best."""

    @abstractmethod
    def tables(self, nodes: Array, columns: Array) -> Tables:
        """Return tables, with their cells' values, for pairs that have been surveyed."""

    @abstractmethod
    def descend(self, children: Array) -> tuple["Source | None", Frontier | None]:
        """After `divide`, return a source for those children that it suits, and the others."""

    def divide(self, nodes: Array) -> None:
        """Send the rows of newly split nodes to their children, and count them there."""
        draft, data, threads = self.draft, self.search.data, self.search.plan.threads
        ids, starts, pieces = self.frontier
        self.divided = nodes
        self.branch = np.empty(starts[-1], np.int32)
        self.most_branches = int(draft.records["branches"][ids[nodes]].max())
        self.jobs = spans(offsets(self.sizes[nodes] * 2), threads)

        def job(span: slice) -> None:
            divide(
                draft.records,
                draft.keys.keys,
                draft.keys.targets,
                draft.stats,
                data.matrix.layout,
                pieces,
                starts,
                ids,
                nodes[span],
                self.branch,
                draft.sizes,
                draft.mixed,
                Tally.of(self.most_branches, data.width, data.classify),
            )

        each(job, self.jobs, threads)

    def _move(self, children: Array, moved: Array = _NOT_TRACKED) -> Frontier:
        """Gather the pieces of some of the new children."""
        draft, (ids, starts, pieces) = self.draft, self.frontier
        new_starts = offsets(draft.sizes[children])
        draft.places[children] = new_starts[:-1]
        size = int(new_starts[-1])
        to = Pieces.empty(size + DISCARD_ROOM * (len(self.jobs) + 1))

        def job(index: int) -> None:
            move(
                draft.records,
                pieces,
                starts,
                ids,
                self.divided[self.jobs[index]],
                self.branch,
                draft.places,
                to,
                moved,
                size + DISCARD_ROOM * (index + 1),
                np.empty(self.most_branches + DISCARD_ROOM, np.int64),
            )

        each(job, range(len(self.jobs)), self.search.plan.threads)
        return Frontier(children, new_starts, to.take(slice(0, size)))
