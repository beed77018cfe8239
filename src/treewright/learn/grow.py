"""The one way that trees grow: a level of nodes at a time, from any source of statistics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.errors import SettingError
from treewright.kernels.divide import Pieces
from treewright.kernels.shape import narrow
from treewright.learn import binned, drawn, remote
from treewright.learn.assemble import plain_values, renumber
from treewright.learn.best_first import BestFirst
from treewright.learn.cuts import place_cuts
from treewright.learn.draft import Draft
from treewright.learn.frontier import Frontier
from treewright.learn.linear import LinearSplits
from treewright.learn.monotone import limits_of, means
from treewright.learn.permutation import permutation_p_values
from treewright.learn.plan import Plan
from treewright.learn.presorted import Presorted
from treewright.learn.rank import choose
from treewright.learn.recount import levels
from treewright.learn.search import LENIENCY, NO_LIMITS, Search
from treewright.learn.source import InMemory, Source
from treewright.model.nodes import WEIGHT, Nodes
from treewright.parallel import spans

_SORTED_CELLS = 4_000_000
"""Small nodes are finished in batches of about this many cells, which bounds their memory."""


def grow(
    data: Dataset, plan: Plan, samples: Sequence[Pieces] = (), depths: Array | None = None
) -> Nodes:
    """Grow a tree on some rows, without pruning it.

    Given samples of the rows, grow one tree on each, all together; their roots come first,
    and `depths` says how far down they already are.
    """
    if data.whole is not None:
        return _grow_on_cluster(data, plan)
    roots = Frontier.roots(*samples or [data.pieces])
    search = Search(data, plan)
    draft = (
        Draft(data, roots.pieces, roots.starts) if plan.top is None else Draft.of(plan.top, data)
    )
    if depths is not None:
        draft.records["depth"][: len(depths)] = depths
    growth = Growth(search, draft)
    waiting = growth.first_frontier(roots)
    if waiting and drawn.suits(search):
        waiting = growth.exhaust(drawn.Drawn(search, draft, waiting[0]))
    # Binning goes through the whole table, which a small part of it would not repay.
    worthwhile = depths is None or 4 * draft.sizes[0] > data.matrix.n_rows
    if waiting and worthwhile and binned.suits(search, int(draft.sizes[0])):
        waiting = growth.exhaust(binned.Binned.of(search, draft, waiting[0]))
    if waiting:
        small = Frontier.joined(waiting)
        del waiting
        for nodes in spans(small.starts, 1, max(_SORTED_CELLS // len(search.guides), 1)):
            growth.exhaust(Presorted.of(search, draft, small.part(nodes)))
    return growth.finish(len(roots.ids))


def _grow_on_cluster(data: Dataset, plan: Plan) -> Nodes:
    leaves = min(
        plan.max_leaves or np.inf, 2.0 ** min(plan.max_depth, 99), data.total_weight / plan.min_leaf
    )
    if leaves > remote.MOST_LEAVES and not plan.one_level:
        raise SettingError(
            f"On a cluster, a tree may have up to {remote.MOST_LEAVES:,} leaves. "
            "Set max_depth, max_leaf_nodes or min_samples_leaf to keep it within that."
        )
    search, (draft, top) = Search(data, plan), remote.counted_draft(data, plan.top)
    growth = Growth(search, draft)
    growth.note_given()
    if len(ids := growth.open_leaves(np.arange(len(top)))):
        growth.exhaust(remote.Remote.of(search, draft, top, ids))
    return growth.finish()


class Growth:
    """The state of one growing tree."""

    def __init__(self, search: Search, draft: Draft) -> None:
        self.search, self.draft, self.data = search, draft, search.data
        self.plan = plan = search.plan
        self.best_first = BestFirst(plan.max_leaves) if plan.max_leaves else None
        self.done = 0.0

    def first_frontier(self, roots: Frontier) -> list[Frontier]:
        """Count the rows into the splits that were given, and return the leaves that can grow."""
        leaves = []
        for frontier in levels(self.draft, self.data, self.plan.threads, False, roots):
            places = np.isin(frontier.ids, self.open_leaves(frontier.ids)).nonzero()[0]
            leaves += [frontier.part(slice(at, at + 1)) for at in places.tolist()]
        self.note_given()
        return [Frontier.joined(leaves)] if leaves else []

    def open_leaves(self, ids: Array) -> Array:
        """Return those of some given nodes, which have been counted, that can grow."""
        given = self.draft.records[ids]
        is_open = (given["branches"] == 0) & (given["fixed"] == 0)
        return np.asarray(ids[is_open & np.isin(ids, self.growable(slice(ids[0], ids[-1] + 1)))])

    def note_given(self) -> None:
        """Count the given splits against a limit on leaves, and find their monotone ranges."""
        draft, plan = self.draft, self.plan
        given = draft.records[: draft.n_nodes]
        inner = given["branches"].nonzero()[0]
        if len(inner) and self.best_first is not None:
            first = np.full(len(inner), np.inf)
            self.best_first.admit(inner, given["parent"][inner], first, given["branches"][inner])
        if len(inner) and plan.directions is not None:
            draft.limits[: len(given)] = limits_of(
                given, draft.stats, self.data.classify, plan.directions
            )

    def growable(self, nodes: slice) -> Array:
        """Return those of some new nodes that may be split."""
        draft, plan = self.draft, self.plan
        heavy = draft.stats[nodes, WEIGHT] >= plan.min_split * LENIENCY
        shallow = draft.records["depth"][nodes] < plan.max_depth
        growable: Array = (draft.mixed[nodes] & heavy & shallow).nonzero()[0] + nodes.start
        return growable

    def exhaust(self, source: Source | None) -> list[Frontier]:
        """Split a source's nodes and their descendants. Return those left for another source."""
        draft, plan, left = self.draft, self.plan, []
        while source is not None:
            first_child = draft.n_nodes
            nodes = self._split(source)
            children = slice(first_child, draft.n_nodes)
            if len(nodes):
                source.divide(nodes)
                if plan.directions is not None:
                    rates = means(draft.stats, self.data.classify)
                    narrow(
                        draft.records,
                        rates,
                        plan.directions,
                        first_child,
                        draft.n_nodes,
                        draft.limits,
                    )
            growable = self.growable(children)
            if progress.is_watched():
                self._report(source.ids, growable)
            if len(growable) == 0 or plan.one_level:
                break
            draft.places[children] = -1
            source, others = source.descend(growable)
            left += [] if others is None else [others]
        return left

    def _split(self, source: Source) -> Array:
        """Give a source's nodes their best splits, and return those that got one."""
        search, draft, limits = self.search, self.draft, NO_LIMITS
        if self.plan.directions is not None:
            limits = draft.limits[source.ids]
            if not self.data.classify:
                limits -= source.centres[: len(limits), None]
        found = source.survey(limits)
        p_values = None
        if self.plan.criterion == "permutation" and isinstance(source, Presorted):
            p_values = permutation_p_values(source, found, limits)
        nodes, columns = choose(search, found, source.stats, p_values)
        gains, branches = found["gain"][nodes, columns], found["branches"][nodes, columns]
        linear = None
        if self.plan.max_terms > 1 and len(nodes) and isinstance(source, InMemory):
            linear = LinearSplits(source, nodes, gains, found)
            gains = np.where(linear.better, linear.gains, gains)
            columns = np.where(linear.better, -1, columns)
        if self.best_first is not None and len(nodes):
            ids = source.ids[nodes]
            admitted = self.best_first.admit(ids, draft.records["parent"][ids], gains, branches)
            nodes, columns = nodes[admitted], columns[admitted]
        if linear is None:
            self._install(source, nodes, columns, limits)
        else:
            self._install(source, nodes[columns >= 0], columns[columns >= 0], limits)
            linear.make(nodes[columns < 0])
        return nodes

    def _install(self, source: Source, nodes: Array, columns: Array, limits: Array) -> None:
        for described in source.described(nodes, columns, limits):
            self.draft.split(self.search, *described, source.ids)

    def _report(self, before: Array, after: Array) -> None:
        """Estimate progress: a node's remaining work is its weight times the levels to come."""
        draft, height = self.draft, min(self.plan.max_depth, np.log2(self.data.size + 1.0))

        def work(ids: Array) -> float:
            to_come = np.minimum(
                np.log2(draft.sizes[ids] + 1.0), self.plan.max_depth - draft.records["depth"][ids]
            )
            return float(draft.stats[ids, WEIGHT] @ to_come)

        self.done += (work(before) - work(after)) / (self.search.total_weight * height)
        progress.report(min(max(self.done, 0.0), 1.0))

    def finish(self, roots: int = 1) -> Nodes:
        """Return the tree, with its cuts placed and its nodes in their lasting order."""
        grown, top = self.draft.records[: self.draft.n_nodes], self.plan.top
        cut = (
            np.zeros(len(grown), bool) if self.best_first is None else self.best_first.unused(grown)
        )
        nodes = finished(self.draft, self.data, cut, roots, self.plan.quinlan)
        return nodes if top is None else replace(nodes, remarks=top.remarks)


def finished(draft: Draft, data: Dataset, cut: Array, roots: int, observed: bool) -> Nodes:
    """Return a draft as a tree, without the splits marked `cut`."""
    records, order, keys = renumber(draft.records[: draft.n_nodes], cut, roots)
    low, high, targets = (array[keys] for array in draft.keys)
    columns = np.where(records["n_terms"] > 0, -1, records["column"])
    columns = columns.repeat(records["n_keys"] + records["n_terms"])
    cuts, stats = place_cuts(low, high, columns, data, observed), draft.stats[order]
    return Nodes(records, cuts, targets, stats, plain_values(records, stats, data.classify))
