"""Growing boosted trees: binned cuts, on targets and weights that change every round."""

from collections.abc import Callable

import numpy as np

from treewright.arrays import Array
from treewright.kernels import coarse
from treewright.kernels.coarse import BINS, WORD_SIZE, Coded, Shards
from treewright.kernels.leafwise import Desk, Sprout, Terms, proceed, survey
from treewright.learn.assemble import renumber, signed
from treewright.learn.draft import Draft
from treewright.learn.monotone import monotone
from treewright.learn.plan import UNLIMITED
from treewright.learn.search import LENIENCY, Search
from treewright.model.nodes import MEAN, WEIGHT, Nodes
from treewright.parallel import each

_LEAST_ROWS = 40_000
"""A shard of fewer rows does not repay a thread and histograms of its own."""

_LEAST_WORDS = 25
"""Nor does a search of fewer words of columns."""

_BLOCK = 4096
_HISTOGRAM_BYTES = 2**28


class Grower:
    """Coded rows, and room to grow one tree after another. Threads share rows, or columns."""

    def __init__(self, search: Search, coded: Coded, prior: float, threads: int) -> None:
        """Steps are shortened as if each leaf also had a weight of `prior` at zero."""
        self.search, self.coded, self.prior, self.threads = search, coded, prior, threads
        (rows, words), plan = coded.by_row.shape, search.plan
        shards = max(min(threads, rows // _LEAST_ROWS), 1)
        self._words = np.arange(words)
        self._strips = np.array_split(self._words, max(min(threads, words // _LEAST_WORDS), 1))
        self._desks = [Desk.empty() for _ in self._strips]
        leaves = min(plan.max_leaves or rows, 2 ** min(plan.max_depth, 62), rows)
        self.terms = Terms(
            search.rules,
            search.guides,
            search.guides["direction"].copy(),
            2 * leaves - 1,
            max(BINS, int(search.guides["levels"][~search.nominal].max(initial=0))),
            plan.max_depth,
            plan.min_split * LENIENCY,
            plan.min_gain,
            0 if len(self._strips) > 1 else _LEAST_ROWS if shards > 1 else UNLIMITED,
        )
        slots = max(min(leaves, _HISTOGRAM_BYTES // (8 * WORD_SIZE * words)), 1)
        block = min(_BLOCK, rows)
        self.shards = Shards(
            np.empty(rows, np.uint32),
            np.empty(rows, np.uint32),
            np.empty((shards, 2 * leaves, 3), np.int64),
            np.empty((shards, slots, WORD_SIZE * words), np.int64),
            np.empty(shards, np.int64),
            np.empty((shards, words, block + 16), np.uint32),
            np.empty((shards, block), np.int64),
        )

    def _on_shards(self, job: Callable[[int], None]) -> None:
        each(job, range(len(self.shards.runs)), self.threads)

    def grow(
        self, pairs: Array, units: Array, drawn: Array, total: float, offered: Array
    ) -> tuple[Nodes, float]:
        """Grow a tree on the drawn rows, given each one's weight and weighted target in `units`.

        Weights are scaled to a `total`. With the tree comes what 1 then stands for.
        """
        coded, shards, terms = self.coded._replace(pairs=pairs), self.shards, self.terms
        self._on_shards(lambda shard: coarse.count_root(coded, shards, shard, drawn))
        sums = shards.totals[:, 0, : 2 * BINS].reshape(-1, 2).sum(axis=0) * units
        draft = Draft.bare(self.search.data, 1)
        draft.stats[0, :2] = total, sums[1] / sums[0]
        rest = (
            units * (total / sums[0]),
            offered,
            np.zeros((2, offered.shape[1])),
            np.zeros(2 << terms.most_nodes.bit_length()),
            np.empty(terms.most_nodes, np.int64),
            np.empty(BINS, np.uint8),
        )
        more = terms.most_nodes > 1
        while more:
            draft.reserve(2, terms.most_keys)
            more = self._go_on(
                coded, draft, Sprout(draft.records, draft.stats, draft.limits, draft.keys, *rest)
            )
        grown = draft.records[: draft.n_nodes]
        records, self._order, keys = renumber(grown, np.zeros(len(grown), bool))
        stats, (cuts, _, targets) = draft.stats[self._order], draft.keys
        worth = float(sums[0] / total)
        stats[:, MEAN] *= stats[:, WEIGHT] / (stats[:, WEIGHT] + self.prior / worth)
        tree = Nodes(records, cuts[keys], targets[keys], stats, stats[:, MEAN, None].copy())
        return monotone(signed(tree, "cart"), False, self.search.plan.directions), worth

    def _go_on(self, coded: Coded, draft: Draft, tree: Sprout) -> bool:
        """Survey the newest nodes, and grow until threads have a split to share."""
        shards, terms, desks, strips = self.shards, self.terms, self._desks, self._strips
        each(
            lambda i: survey(coded, shards, terms, tree, desks[i], draft.n_nodes, strips[i]),
            range(len(strips)),
            self.threads,
        )
        draft.n_nodes, draft.n_keys, node, more = proceed(
            coded, shards, terms, tree, desks[0], draft.n_nodes, draft.n_keys, self._words
        )
        if node >= 0:
            self._on_shards(
                lambda i: coarse.advance(coded, shards, i, tree.records, node, tree.sides, more)
            )
        return more

    def add(self, nodes: Nodes, steps: Array, scores: Array) -> None:
        """Add the steps of the last tree's leaves to the scores of its rows."""
        leaves, own = self._order[nodes.is_leaf], steps[nodes.is_leaf]
        self._on_shards(lambda shard: coarse.add_steps(self.shards, shard, leaves, own, scores))
