"""Sending encoded rows down a tree."""

from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.matrix import Matrix
from treewright.kernels.route import blend, descend
from treewright.model.nodes import Nodes
from treewright.parallel import each, even_spans

_TOGETHER = 256
_NO_ROWS = np.empty(0, np.int64)


class Arrivals(NamedTuple):
    """Where rows ended up."""

    leaves: Array
    """The node of each row's leaf. Of a row that was spread, the leaf with its largest piece."""
    spread: Array
    """The rows that were spread over several leaves."""
    blended: Array
    """The values of those rows."""

    def values(self, nodes: Nodes) -> Array:
        """Return every row's class probabilities, or its number."""
        values = nodes.values.take(self.leaves, axis=0)
        if len(self.spread):
            values[self.spread] = self.blended
        return values


def route(nodes: Nodes, matrix: Matrix, threads: int) -> Arrivals:
    """Send every row of a table down a tree."""
    tree, layout = (nodes.records, nodes.keys, nodes.targets), matrix.layout
    leaves = np.empty(matrix.n_rows, np.int64)

    def walk(span: slice) -> None:
        descend(*tree, layout, span.start, leaves[span], np.empty(_TOGETHER, np.int64))

    each(walk, even_spans(matrix.n_rows, 4, threads), threads)
    spread = (~nodes.is_leaf[leaves]).nonzero()[0] if nodes.spreads else _NO_ROWS
    blended = np.zeros((len(spread), nodes.values.shape[1]))
    if len(spread):
        reached = leaves[spread]

        def follow(span: slice) -> None:
            stack, parts = np.empty(len(nodes), np.int64), np.empty(len(nodes))
            blend(
                *tree,
                nodes.values,
                layout,
                spread[span],
                reached[span],
                blended[span],
                stack,
                parts,
            )

        each(follow, even_spans(len(spread), 16, threads), threads)
        leaves[spread] = reached
    return Arrivals(leaves, spread, blended)
