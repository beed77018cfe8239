"""The one way that trees grow: a level of nodes at a time, from any source of statistics."""

from collections.abc import Sequence

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.divide import Pieces
from treewright.kernels.tables import Tables
from treewright.learn import binned
from treewright.learn.assemble import plain_values, renumber
from treewright.learn.best_first import BestFirst
from treewright.learn.cuts import place_cuts
from treewright.learn.draft import Draft
from treewright.learn.frontier import Division, Frontier
from treewright.learn.linear import LinearSplits
from treewright.learn.monotone import narrow
from treewright.learn.permutation import permutation_p_values
from treewright.learn.plan import Plan
from treewright.learn.presorted import Presorted
from treewright.learn.rank import choose
from treewright.learn.recount import levels
from treewright.learn.search import LENIENCY, Search
from treewright.learn.source import Source
from treewright.model.nodes import WEIGHT, Nodes
from treewright.parallel import GRAIN, each, spans

_SORTED_CELLS = 4_000_000
"""Small nodes are finished in batches of about this many cells, which bounds their memory."""

_NO_LIMITS = np.empty((0, 2))


def grow(
    data: Dataset, plan: Plan, samples: Sequence[Pieces] = (), top: Nodes | None = None
) -> Nodes:
    """Grow a tree on some rows, without pruning it.

    Given samples of the rows, grow one tree on each, all together; their roots come first. Given
    the `top` of a tree, keep its splits and grow from its leaves.
    """
    growth = _Growth(data, plan, samples, top)
    search, draft, waiting = growth.search, growth.draft, growth.first_frontier()
    if waiting and binned.suits(search, int(draft.sizes[0])):
        waiting = growth.exhaust(binned.Binned.of(search, draft, waiting[0]))
    if waiting:
        small = Frontier.joined(waiting)
        del waiting
        for nodes in spans(small.starts, 1, max(_SORTED_CELLS // len(search.guides), 1)):
            growth.exhaust(Presorted.of(search, draft, small.part(nodes)))
    return growth.finish()


class _Growth:
    """The state of one growing tree."""

    def __init__(
        self, data: Dataset, plan: Plan, samples: Sequence[Pieces], top: Nodes | None
    ) -> None:
        self.data, self.plan, self.search = data, plan, Search(data, plan)
        self.roots = Frontier.roots(*samples or [data.pieces])
        self.draft = (
            Draft(data, self.roots.pieces, self.roots.starts)
            if top is None
            else Draft.of(top, data)
        )
        self.best_first = BestFirst(plan.max_leaves) if plan.max_leaves else None
        self.done = 0.0

    def first_frontier(self) -> list[Frontier]:
        """Count the rows into the splits that were given, and return the leaves that can grow."""
        draft, leaves = self.draft, []
        for frontier in levels(draft, self.data, self.plan.threads, False, self.roots):
            growable = self.growable(slice(0, draft.n_nodes))
            for place, node in enumerate(frontier.ids.tolist()):
                record = draft.records[node : node + 1]
                if record["branches"][0] == 0:
                    leaves += [frontier.part(slice(place, place + 1))] if node in growable else []
                elif self.best_first is not None:
                    self.best_first.admit(
                        np.array([node]), record["parent"], np.array([np.inf]), record["branches"]
                    )
        return [Frontier.joined(leaves)] if leaves else []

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
                division = Division(self.data, draft, source.frontier, nodes, plan.threads)
                if plan.directions is not None:
                    narrow(
                        draft.records,
                        draft.stats,
                        self.data.classify,
                        plan.directions,
                        children,
                        draft.limits,
                    )
            growable = self.growable(children)
            if progress.is_watched():
                self._report(source.ids, growable)
            if len(growable) == 0:
                break
            draft.places[children] = -1
            source, others = source.descend(division, growable)
            left += [] if others is None else [others]
        return left

    def _split(self, source: Source) -> Array:
        """Give a source's nodes their best splits, and return those that got one."""
        search, draft, limits = self.search, self.draft, _NO_LIMITS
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
        if self.plan.max_terms > 1 and len(nodes):
            linear = LinearSplits(source, nodes, gains)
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
        """Search the winning columns again, this time for every detail, and make their splits."""
        search = self.search

        def describe(job: tuple[str, Array, Array]) -> tuple[str, Tables, Array, Array]:
            tables = source.tables(*job[1:])
            return job[0], tables, *search.find(job[0], tables, limits, True)

        jobs = [
            (shape, own_nodes[span], own_columns[span])
            for shape, own_nodes, own_columns in search.by_shape(nodes, columns)
            for span in search.chunks(source.sizes[own_nodes] * 2)
        ]
        large = source.frontier.starts[-1] > GRAIN
        for described in each(describe, jobs, self.plan.threads if large else 1):
            self.draft.split(search, *described, source.ids)

    def _report(self, before: Array, after: Array) -> None:
        """Estimate progress: a node's remaining work is its weight times the levels to come."""
        draft, height = self.draft, min(self.plan.max_depth, np.log2(len(self.data) + 1.0))

        def work(ids: Array) -> float:
            to_come = np.minimum(
                np.log2(draft.sizes[ids] + 1.0), self.plan.max_depth - draft.records["depth"][ids]
            )
            return float(draft.stats[ids, WEIGHT] @ to_come)

        self.done += (work(before) - work(after)) / (self.search.total_weight * height)
        progress.report(min(max(self.done, 0.0), 1.0))

    def finish(self) -> Nodes:
        """Return the tree, with its cuts placed and its nodes in their lasting order."""
        draft, grown = self.draft, self.draft.records[: self.draft.n_nodes]
        cut = (
            np.zeros(len(grown), bool) if self.best_first is None else self.best_first.unused(grown)
        )
        records, order, keys = renumber(grown, cut, len(self.roots.ids))
        low, high, targets = (array[keys] for array in draft.keys)
        columns, stats = (
            np.where(records["n_terms"] > 0, -1, records["column"]).repeat(
                records["n_keys"] + records["n_terms"]
            ),
            draft.stats[order],
        )
        cuts = place_cuts(low, high, columns, self.data, self.plan.quinlan)
        return Nodes(
            records, cuts, targets, stats, plain_values(records, stats, self.data.classify)
        )
