"""The source for boosting: binned cuts, on targets and weights that change every round."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from treewright import progress
from treewright.arrays import Array, offsets
from treewright.kernels import coarse
from treewright.kernels.coarse import BINS, Coded, Shard
from treewright.kernels.tables import Tables
from treewright.learn.best_first import BestFirst
from treewright.learn.draft import Draft, enlarged
from treewright.learn.grow import Growth
from treewright.learn.search import Search
from treewright.learn.source import Source
from treewright.model.nodes import Nodes
from treewright.parallel import each

_LEAST_ROWS = 10_000
"""A shard of fewer rows does not repay a thread and histograms of its own."""

_BLOCK = 4096
_AS_GOOD = 0.6


class Grower:
    """Coded rows, in a shard for each thread, and room to grow one tree after another."""

    def __init__(self, search: Search, coded: Coded) -> None:
        self.search, self.coded, count = search, coded, len(coded.by_row)
        shards = max(min(search.plan.threads, count // _LEAST_ROWS), 1)
        self.spans = [slice(a, b) for a, b in pairwise(np.arange(shards + 1) * count // shards)]
        block = min(_BLOCK, count)
        self._all = np.arange(count, dtype=np.uint32)
        self._empty = [
            Shard(
                np.empty(span.stop - span.start, np.uint32),
                np.empty(span.stop - span.start, np.uint32),
                np.zeros((1, 2), np.int64),
                np.empty((coded.by_row.shape[1], block + 16), np.uint32),
                np.empty(block, np.int64),
            )
            for span in self.spans
        ]
        self.shards = list(self._empty)
        self.totals = self._spare = np.empty((shards, 0, len(coded.by_column) * BINS * 2), np.int64)
        """The histograms of the newest nodes, by shard."""
        self.units, self._bars = np.ones(2), dict[int, float]()
        self.waiting: tuple[Array, Array] | None = None
        """Nodes whose rows have yet to be divided, and the side of each of their bins."""

    def on_shards(self, job: Callable[[int], None]) -> None:
        """Do a job for each shard."""
        each(job, range(len(self.spans)), self.search.plan.threads)

    def _turn(self, nodes: int) -> Array:
        """Make room for some new histograms, and return the old."""
        earlier, (shards, room, size) = self.totals, self._spare.shape
        self.totals = self._spare if room >= nodes else np.empty((shards, nodes, size), np.int64)
        self._spare = earlier
        return earlier

    def advance(self, draft: Draft, slots: Array) -> None:
        """Divide the waiting nodes' rows. Those with `slots` get their children's histograms."""
        assert self.waiting is not None
        (ids, sides), earlier = self.waiting, self._turn(2 * len(slots))
        if len(self.shards[0].runs) < draft.n_nodes:
            self.shards = [s._replace(runs=enlarged(s.runs, len(draft.sizes))) for s in self.shards]
        self.on_shards(
            lambda i: coarse.advance(
                self.coded,
                self.shards[i],
                draft.records,
                ids,
                sides,
                slots,
                earlier[i],
                self.totals[i],
            )
        )
        self.waiting = None

    def _root(self, units: Array, drawn: Array | None) -> tuple[Draft, float]:
        self._turn(1)
        self.waiting = None

        def start(i: int) -> None:
            span, shard = self.spans[i], self.shards[i]
            rows = self._all[span] if drawn is None else self._all[span][drawn[span]]
            self.shards[i] = shard = shard._replace(rows=self._empty[i].rows[: len(rows)])
            shard.rows[:], shard.runs[0] = rows, (0, len(rows))
            coarse.count_root(self.coded, shard, self.totals[i, 0])

        self.on_shards(start)
        sums = self.totals[:, 0, : 2 * BINS].reshape(-1, 2).sum(axis=0) * units
        total = self.search.total_weight
        if drawn is not None:
            total = float(self.search.data.pieces.weight[drawn].sum())
        self.units = units * (total / sums[0])
        draft = Draft.bare(self.search.data, 1)
        draft.stats[0, :2], draft.mixed[0] = (total, sums[1] / sums[0]), True
        return draft, float(sums[0] / total)

    def grow(
        self, line: int, pairs: Array, units: Array, drawn: Array | None
    ) -> tuple[Nodes, float]:
        """Grow a tree on the drawn rows, given each one's weight and weighted target in `units`.

        Trees of one `line` are for the same class.
        Weights are scaled to total what the rows do. With the tree comes what 1 then stands for.
        """
        self.coded = self.coded._replace(pairs=pairs)
        # Trees follow one another closely, so the last one says which splits are not worth making.
        for floor in (_AS_GOOD * self._bars.get(line, -np.inf), -np.inf):
            draft, worth = self._root(units, drawn)
            growth, root = Growth(self.search, draft), np.zeros(1, np.int64)
            best = growth.best_first = growth.best_first and BestFirst(
                growth.best_first.max_leaves, floor
            )
            with progress.watching(None):
                if len(growth.growable(slice(0, 1))):
                    growth.exhaust(Coarse(self, draft, root, root))
            if best is None or best.bar >= floor:
                break
        if best is not None:
            self._bars[line] = best.bar
        if self.waiting is not None:
            self.advance(draft, np.full(len(self.waiting[0]), -1))
        self._drafted = draft.records["first"]
        draft.keys.above[:] = draft.keys.keys  # the edges of the bins are placed already
        return growth.finish(), worth

    def add(self, nodes: Nodes, steps: Array, scores: Array) -> None:
        """Add the steps of the last tree's leaves to the scores of its rows."""
        ids, drafted = [0], self._drafted
        for node in (~nodes.is_leaf).nonzero()[0].tolist():
            ids += [drafted[ids[node]], drafted[ids[node]] + 1]
        leaves, own = np.array(ids, np.int64)[nodes.is_leaf], steps[nodes.is_leaf]
        self.on_shards(lambda i: coarse.add_steps(self.shards[i], leaves, own, scores))


class Coarse(Source):
    """A histogram of every column of some nodes, each at one of the grower's `slots`."""

    def __init__(self, grower: Grower, draft: Draft, ids: Array, slots: Array) -> None:
        super().__init__(grower.search, draft, ids)
        self.grower, self.slots = grower, slots
        self.centres, self.sizes = np.zeros(len(ids)), np.full(len(ids), BINS)

    def tables(self, nodes: Array, columns: Array) -> Tables:
        grower = self.grower
        tables = Tables.empty(nodes, columns, offsets(grower.coded.used[columns] + 2), 3, True)
        room = np.empty(3 * BINS, np.int64)
        coarse.tabulate(grower.coded, grower.totals, self.slots, grower.units, tables, room)
        return tables

    def survey(self, limits: Array) -> Array:
        search, work = self.search, np.full(len(self.ids), 2 * self.grower.coded.used.max())
        return search.among_drawn(
            len(work), lambda own: search.survey(own, work, self.tables, limits)
        )

    def divide(self, nodes: Array) -> None:
        grower, draft = self.grower, self.draft
        ids, sides = self.ids[nodes], np.empty((len(nodes), BINS), np.uint8)
        order = draft.records["first"][ids].argsort()
        ids, self._parents = ids[order], self.slots[nodes[order]]
        coarse.divide(
            grower.coded,
            grower.totals,
            self._parents,
            grower.units,
            draft.records,
            draft.keys.keys,
            draft.keys.targets,
            ids,
            sides,
            draft.stats,
        )
        self._first = draft.n_nodes - 2 * len(ids)
        draft.mixed[self._first : draft.n_nodes], grower.waiting = True, (ids, sides)

    def descend(self, children: Array) -> tuple[Source, None]:
        slots, wanted = children - self._first, np.full(len(self._parents), -1)
        wanted[slots // 2] = self._parents[slots // 2]
        self.grower.advance(self.draft, wanted)
        return Coarse(self.grower, self.draft, children, slots), None
