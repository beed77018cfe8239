"""Nodes with their rows, and the step that sends those rows to the nodes' children."""

from typing import NamedTuple

import numpy as np

from treewright.arrays import Array, offsets
from treewright.data.dataset import Dataset
from treewright.kernels.divide import Pieces, Tally, divide, move
from treewright.learn.draft import Draft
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
    def roots(*samples: Pieces) -> Frontier:
        """Return one root for each sample of rows."""
        sizes = np.array([len(sample.rows) for sample in samples])
        return Frontier(np.arange(len(samples)), offsets(sizes), Pieces.joined(samples))

    @staticmethod
    def joined(parts: list[Frontier]) -> Frontier:
        """Return one frontier with the nodes of several."""
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        pieces = Pieces.joined([part.pieces for part in parts])
        return Frontier(np.concatenate([part.ids for part in parts]), offsets(sizes), pieces)

    def part(self, nodes: slice) -> Frontier:
        """Return a run of the nodes."""
        starts = self.starts[nodes.start : nodes.stop + 1]
        pieces = self.pieces.take(slice(starts[0], starts[-1]))
        return Frontier(self.ids[nodes], starts - starts[0], pieces)

    def pieces_of(self, node: int) -> Pieces:
        """Return the pieces of one node."""
        return self.pieces.take(slice(self.starts[node], self.starts[node + 1]))


class Division:
    """The rows of some split nodes, routed. Making one counts them into the draft's children."""

    def __init__(
        self,
        data: Dataset,
        draft: Draft,
        frontier: Frontier,
        nodes: Array,
        threads: int,
        keep_shares: bool = False,
    ) -> None:
        self.draft, self.frontier, self.nodes, self.threads = draft, frontier, nodes, threads
        ids, starts, pieces = frontier
        self.branch = np.empty(starts[-1], np.int32)
        self.most_branches = int(draft.records["branches"][ids[nodes]].max())
        self._jobs = spans(offsets(draft.sizes[ids[nodes]] * 2), threads)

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
                keep_shares,
                Tally.of(self.most_branches, data.width, data.classify),
            )

        each(job, self._jobs, threads)

    def gather(self, children: Array, moved: Array = _NOT_TRACKED) -> Frontier:
        """Return some of the children with their pieces. `moved` gets each piece's new position."""
        draft, (ids, starts, pieces) = self.draft, self.frontier
        new_starts = offsets(draft.sizes[children])
        draft.places[children] = new_starts[:-1]
        size = int(new_starts[-1])
        to = Pieces.empty(size + DISCARD_ROOM * (len(self._jobs) + 1))

        def job(index: int) -> None:
            move(
                draft.records,
                pieces,
                starts,
                ids,
                self.nodes[self._jobs[index]],
                self.branch,
                draft.places,
                to,
                moved,
                size + DISCARD_ROOM * (index + 1),
                np.empty(self.most_branches + DISCARD_ROOM, np.int64),
            )

        each(job, range(len(self._jobs)), self.threads)
        return Frontier(children, new_starts, to.take(slice(0, size)))
