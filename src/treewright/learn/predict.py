"""Sending encoded rows down a tree."""

from typing import NamedTuple

import numpy as np

from treewright.arrays import Array, offsets, ranges
from treewright.kernels.matrix import Matrix
from treewright.kernels.route import INDEXED, blend, descend
from treewright.model.nodes import WEIGHT, Nodes, Term
from treewright.parallel import each, even_spans
from treewright.schema import Schema

TOGETHER = 256
_MANY_ROWS = 4000
_NO_ROWS = np.empty(0, np.int64)


def term_values(term: Term, schema: Schema, matrix: Matrix, rows: Array) -> Array:
    """Return what an equation's term is in some rows."""
    values = matrix.values(term.column, rows)
    if not term.levels:
        return np.where(np.isfinite(values), values, term.blank)
    known = values < len(schema.columns[term.column].levels)
    return np.where(known, np.isin(values, term.levels), term.blank)


class Arrivals(NamedTuple):
    """Where rows ended up."""

    nodes: Nodes
    matrix: Matrix
    rows: Array
    leaves: Array
    """The node of each row's leaf. Of a row that was spread, the leaf with its largest piece."""
    spread: Array
    """The positions of the rows that were spread over several leaves."""
    blended: Array
    """The values of those rows."""
    stops: Array
    """The node at which each of those was first spread."""

    def _taken(self, columns: slice) -> Array:
        values = self.nodes.values[:, columns].take(self.leaves, axis=0)
        if len(self.spread):
            values[self.spread] = self.blended[:, columns]
        return values

    def values(self, schema: Schema) -> Array:
        """Return every row's class probabilities, or its number."""
        values = self._taken(slice(1 if self.nodes.terms else None))
        for index, term in enumerate(self.nodes.terms, 1):
            amounts = term_values(term, schema, self.matrix, self.rows)
            values += self._taken(slice(index, index + 1)) * amounts[:, None]
        return values

    def predictions(self, schema: Schema, decisions: Array | None = None) -> Array:
        """Return every row's position among the classes, or its number.

        A caller that has kept the nodes' `decisions` may give them, to save time.
        """
        target, blends = schema.target, self.nodes.terms or len(self.spread)
        voting = self.nodes.voting(target) if blends else self.nodes
        voted = self if voting is self.nodes else route(voting, self.matrix, 1, self.rows)
        if blends and not target.classes:
            return voted.values(schema)[:, 0]
        chosen = (self.nodes.decisions(target) if decisions is None else decisions).take(
            self.leaves
        )
        if blends:
            chosen[self.spread] = target.decide(voted.blended)
        return chosen


def _indexed(nodes: Nodes, rows: int) -> tuple[Array, Array, Array]:
    """Return a tree's arrays, with an index of the levels at splits that enough rows will reach."""
    records, keys, targets = nodes.records, nodes.keys, nodes.targets
    if rows < max(_MANY_ROWS, 4 * len(nodes)) or not len(at := records["by_level"].nonzero()[0]):
        return records, keys, targets
    sizes = keys[records["keys_at"][at] + records["n_keys"][at] - 1].astype(np.int64) + 1
    busy = sizes * nodes.stats[0, WEIGHT] <= 16 * rows * nodes.stats[at, WEIGHT]
    if not busy.any():
        return records, keys, targets
    at, sizes, records = at[busy], sizes[busy], records.copy()
    own, starts = records[at], offsets(sizes)[:-1]
    listed, index = ranges(own["keys_at"], own["n_keys"]), own["rest"].repeat(sizes)
    index[starts.repeat(own["n_keys"]) + keys[listed].astype(np.int64)] = targets[listed]
    own["by_level"], own["keys_at"], own["n_keys"] = INDEXED, len(targets) + starts, sizes
    records[at], targets = own, np.concatenate([targets, index])
    records.flags.writeable = targets.flags.writeable = False  # as the kernels were compiled for
    return records, keys, targets


def route(
    nodes: Nodes, matrix: Matrix, threads: int, rows: Array | None = None, root: int = 0
) -> Arrivals:
    """Send some rows of a table, or all, down a tree."""
    sent = np.arange(matrix.n_rows, dtype=np.uint32) if rows is None else rows
    tree, layout = _indexed(nodes, len(sent)), matrix.layout
    leaves = np.empty(len(sent), np.int64)

    def walk(span: slice) -> None:
        descend(*tree, layout, root, sent[span], leaves[span], np.empty((3, TOGETHER), np.int64))

    each(walk, even_spans(len(sent), 4, threads), threads)
    spread = (~nodes.is_leaf[leaves]).nonzero()[0] if nodes.spreads else _NO_ROWS
    blended = np.zeros((len(spread), nodes.values.shape[1]))
    stops = leaves[spread]
    if len(spread):
        reached = leaves[spread]

        def follow(span: slice) -> None:
            room = np.empty(len(nodes), np.int64), np.empty(len(nodes))
            own = sent[spread[span]]
            blend(*tree, nodes.values, layout, own, reached[span], blended[span], *room)

        each(follow, even_spans(len(spread), 16, threads), threads)
        leaves[spread] = reached
    return Arrivals(nodes, matrix, sent, leaves, spread, blended, stops)
