"""A grown tree that follows new rows, in the manner of Utgoff's ITI.

Rows are counted in along their paths, and each node that they touch is searched again. Where its
best split has only shifted, the rows that change sides are moved. Otherwise it is grown anew.
"""

from dataclasses import replace

import numpy as np

from treewright.arrays import Array, ranges
from treewright.data.dataset import Dataset
from treewright.incremental.counts import Counts
from treewright.kernels.divide import Pieces
from treewright.kernels.ledger import deposit
from treewright.kernels.route import descend
from treewright.learn.assemble import plain_values, renumber
from treewright.learn.cuts import place_cuts
from treewright.learn.draft import Draft
from treewright.learn.grow import grow
from treewright.learn.plan import Plan
from treewright.learn.search import LENIENCY, Search
from treewright.model.nodes import WEIGHT, Nodes

FEW_ROWS = 100
"""A node with less weight than this keeps no counts: it is as quick to grow it anew."""

_MOST_MOVED = 0.2
_TEST = ["column", "by_level", "n_keys", "rest", "blank", "branches"]


class Keeper:
    """The nodes never move, so those that are replaced stay behind, unreachable."""

    def __init__(self, nodes: Nodes, data: Dataset, plan: Plan) -> None:
        self.data, self.plan, self.counts = data, plan, Counts(Search(data, plan))
        self._tree = Draft.of(nodes, data)
        self._tree.stats[: len(nodes)] = nodes.stats
        self.counts.forget(np.arange(len(self._tree.records)), len(self._tree.records))
        self._touched = np.zeros(len(self._tree.records), bool)
        self._rows: dict[int, Array] = {}
        """The rows of each leaf."""
        self._settle(data.pieces.rows, self._leaves_of(0, data.pieces.rows))

    def _leaves_of(self, node: int, rows: Array) -> Array:
        tree, leaves = self._tree, np.empty(len(rows), np.int64)
        arrays = tree.records.view(), tree.keys.keys.view(), tree.keys.targets.view()
        for own in arrays:  # as a finished tree's are: one compiled version
            own.flags.writeable = False
        descend(*arrays, self.data.matrix.layout, node, rows, leaves, np.empty((3, 256), np.int64))
        return leaves

    def _settle(self, rows: Array, leaves: Array) -> None:
        order = leaves.argsort(kind="stable")
        rows, leaves = rows[order], leaves[order]
        ends = [*(np.flatnonzero(np.diff(leaves)) + 1).tolist(), len(rows)]
        for start, end in zip([0, *ends], ends if len(rows) else (), strict=False):
            leaf = int(leaves[start])
            self._rows[leaf] = np.concatenate([self._rows.get(leaf, rows[:0]), rows[start:end]])

    def _below(self, node: int) -> list[int]:
        """Return a node and all that is below it."""
        first, branches, found = self._tree.records["first"], self._tree.records["branches"], [node]
        for own in found:
            found += range(first[own], first[own] + branches[own])
        return found

    def _pieces(self, node: int) -> Pieces:
        rows = [self._rows[own] for own in self._below(node) if own in self._rows]
        return self.data.pieces.take(np.concatenate(rows) if rows else slice(0))

    def _deposit(self, pieces: Pieces, origins: Array) -> Array:
        tree, leaves = self._tree, np.empty(len(origins), np.int64)
        deposit(
            tree.records,
            tree.keys.keys,
            tree.keys.targets,
            self.data.matrix.layout,
            self.counts.search.guides,
            pieces,
            origins,
            self.counts.ledger,
            tree.stats,
            self._touched,
            leaves,
        )
        return leaves

    def _topmost(self, nodes: Array, above: Array) -> Array:
        """Return those of some nodes that are not below any of some others."""
        marked, parents = np.zeros(len(self._touched), bool), self._tree.records["parent"]
        marked[above], free, ancestors = True, np.ones(len(nodes), bool), nodes
        while (ancestors > 0).any():
            free &= ~marked[parents[ancestors]] | (ancestors <= 0)
            ancestors = np.where(ancestors > 0, parents[ancestors], 0)
        kept: Array = nodes[free]
        return kept

    def _regrow(self, nodes: Array) -> None:
        tree, samples = self._tree, [self._pieces(node) for node in nodes.tolist()]
        gone = np.array([own for node in nodes.tolist() for own in self._below(node)])
        for own in gone.tolist():
            self._rows.pop(own, None)
        self._touched[gone] = False
        self.counts.rows_read += sum(len(own.rows) for own in samples) * len(
            self.data.schema.columns
        )
        tree.records["branches"][nodes] = 0
        nodes, samples = (
            nodes[tree.stats[nodes, WEIGHT] > 0],
            [own for own in samples if len(own.rows)],
        )
        if not samples:
            return
        forest = grow(self.data, self.plan, samples, tree.records["depth"][nodes])
        first = tree.n_nodes
        tree.adopt(nodes, forest.records, forest.keys, forest.targets)
        tree.stats[first : tree.n_nodes] = forest.stats[len(nodes) :]
        self._touched.resize(len(tree.records), refcheck=False)
        fresh = np.arange(first, len(tree.records))
        self.counts.forget(np.concatenate([np.setdiff1d(gone, nodes), fresh]), len(tree.records))
        for node, own in zip(nodes.tolist(), samples, strict=True):
            self._settle(own.rows, self._leaves_of(node, own.rows))

    def _shift(self, node: int, record: Array, keys: Array, targets: Array) -> bool:
        """Give a node a like split, and move the rows that change sides, unless they are many."""
        tree, leaves = self._tree, [own for own in self._below(node) if own in self._rows]
        rows = np.concatenate([self._rows[own] for own in leaves])
        were = np.repeat(leaves, [len(self._rows[own]) for own in leaves])
        old, new = tree.records[[node, node]]
        new["keys_at"] = tree.add_keys(keys, targets)
        for name in _TEST:
            new[name] = record[name]
        tree.records[node] = new
        moved = self._leaves_of(node, rows) != were
        children = slice(new["first"], new["first"] + new["branches"])
        if moved.sum() > _MOST_MOVED * len(rows) and new["depth"] + 1 < self.plan.max_depth:
            return False
        tree.records["share"][children] = np.arange(new["branches"]) == new["blank"]
        pieces, origins = self.data.pieces.take(rows[moved]), np.full(moved.sum(), node)
        tree.records[node] = old
        self._deposit(pieces._replace(weight=-pieces.weight), origins)
        tree.records[node] = new
        for leaf in np.unique(were[moved]).tolist():
            self._rows[leaf] = rows[(were == leaf) & ~moved]
        self._settle(pieces.rows, self._deposit(pieces, origins))
        return True

    def _revise(self) -> None:
        """Bring the touched nodes up to date. That may touch others."""
        tree, plan, nodes = self._tree, self.plan, np.flatnonzero(self._touched)
        self._touched[:], records, stats = False, tree.records[nodes], tree.stats[nodes]
        growable = ((stats[:, 1:] > 0).sum(axis=1) > 1) & (records["depth"] < plan.max_depth)
        growable &= stats[:, WEIGHT] >= plan.min_split * LENIENCY
        counted = growable & (stats[:, WEIGHT] >= FEW_ROWS)
        anew = nodes[~counted & (growable | (records["branches"] > 0))]
        ids, old = nodes[counted], records[counted]
        present = np.where(old["branches"] > 0, old["column"], -1)
        best = self.counts.best_splits(ids, tree.stats, present, self._pieces)
        new, (low, high, targets) = (
            best.records[: len(ids)],
            (own[: best.n_keys] for own in best.keys),
        )
        columns = np.empty(best.n_keys, np.int64)
        columns[ranges(new["keys_at"], new["n_keys"])] = new["column"].repeat(new["n_keys"])
        keys = place_cuts(low, high, columns, self.data, False)
        same = (new[_TEST] == old[_TEST]) | ((new["branches"] == 0) & (old["branches"] == 0))
        sizes = new["n_keys"] * same
        now, then = ranges(new["keys_at"], sizes), ranges(old["keys_at"], sizes)
        differ = (keys[now] != tree.keys.keys[then]) | (targets[now] != tree.keys.targets[then])
        same[np.arange(len(ids)).repeat(sizes)[differ]] = False
        alike = (new["column"] == old["column"]) | (old["depth"] + 1 == plan.max_depth)
        alike &= new["branches"] == old["branches"]
        anew = np.append(anew, ids[~same & ~alike])
        for place in np.flatnonzero(~same & alike).tolist():
            own = slice(new["keys_at"][place], new["keys_at"][place] + new["n_keys"][place])
            node = ids[place : place + 1]
            # Below a node that has moved rows, this split may be out of date already.
            if self._touched[node[0]] or not len(self._topmost(node, anew)):
                continue
            if not self._shift(int(node[0]), new[place], keys[own], targets[own]):
                anew = np.append(anew, node)
        if len(anew):
            self._regrow(self._topmost(anew, anew))

    def add(self, data: Dataset) -> Nodes:
        """Take the same rows followed by new ones, and return the tree of them all."""
        new = data.pieces.take(slice(len(self.data), None))
        self.data = self.counts.search.data = replace(data, cache={})
        self._settle(new.rows, self._deposit(new, np.full(len(new.rows), -1)))
        while self._touched.any():
            self._revise()
        tree = self._tree
        records, order, keys = renumber(tree.records[: tree.n_nodes], np.zeros(tree.n_nodes, bool))
        stats = tree.stats[order]
        values = plain_values(records, stats, True)
        return Nodes(records, tree.keys.keys[keys], tree.keys.targets[keys], stats, values)

    def is_cluttered(self, nodes: Nodes) -> bool:
        """Return whether far more nodes have been left behind than a tree has."""
        return self._tree.n_nodes > 8 * len(nodes) + 1000
