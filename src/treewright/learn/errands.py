"""What a worker does with its part of a table while a tree grows. Only sums go back."""

from typing import NamedTuple

import numpy as np

from treewright.arrays import Array, places_in
from treewright.data.dataset import Dataset
from treewright.errors import DataError
from treewright.kernels.binning import BLANK_CODE, RANGES
from treewright.kernels.cells import find_open
from treewright.kernels.divide import Pieces
from treewright.kernels.histogram import Histograms, build
from treewright.learn.draft import Draft
from treewright.learn.frontier import Division, Frontier
from treewright.learn.recount import levels, merged
from treewright.model.nodes import Nodes

MOST_VALUES = 5_000_000


class Wanted(NamedTuple):
    """Some nodes whose histograms are asked for, and the centres of their moments."""

    ids: Array
    centres: Array


def histograms(data: Dataset, frontier: Frontier, wanted: Wanted) -> Array:
    """Return the histograms of some of a frontier's nodes, which must lie together."""
    count, columns = len(wanted.ids), len(data.schema.columns)
    totals = np.empty((count, columns, RANGES, data.width - data.classify))
    if count:
        first = int((frontier.ids == wanted.ids[0]).argmax())
        _, starts, pieces = frontier.part(slice(first, first + count))
        none, made = np.full(count, -1), Histograms(totals, wanted.centres, data.classify, False)
        build(data.cache["codes"], pieces, starts, none, none, totals, 0, columns, made)
    return totals


def begin(data: Dataset, top: Nodes, ids: Array) -> Frontier:
    """Return the rows of some leaves of a given tree."""
    if len(top) == 1:
        return Frontier.roots(data.pieces)
    found = dict.fromkeys(ids.tolist(), data.pieces.take(slice(0)))
    for level in levels(Draft.of(top, data), data, 1, True):
        for place, node in enumerate(level.ids.tolist()):
            found |= {node: level.pieces_of(place)} if node in found else {}
    return Frontier.roots(*found.values())._replace(ids=ids)


class Divided(NamedTuple):
    """The statistics and sizes of some new nodes, and the histograms of some."""

    stats: Array
    sizes: Array
    totals: Array
    classify: bool

    def joined(self, other: Divided) -> Divided:
        """Return what two parts have together."""
        stats = merged(self.stats, other.stats, self.classify)
        return Divided(stats, self.sizes + other.sizes, self.totals + other.totals, self.classify)


def divide(
    data: Dataset, frontier: Frontier, tree: Nodes, ids: Array, kept: Array, wanted: Wanted
) -> tuple[Frontier, Divided]:
    """Send the rows of some nodes to the tree's newest nodes, and keep those of some."""
    draft, nodes = Draft.of(tree, data.take(slice(0))), places_in(frontier.ids, ids)
    division = Division(data, draft, frontier, nodes, 1, keep_shares=True)
    below = division.gather(kept) if len(kept) else Frontier.roots(Pieces.empty(0))
    new = slice(tree.records["first"][ids].min(), len(tree))
    totals = histograms(data, below, wanted)
    return below, Divided(draft.stats[new], draft.sizes[new], totals, data.classify)


class Opening(NamedTuple):
    """Cells to look into. Pair `i` has those from `starts[i]`, each `1 << shift` codes wide."""

    ids: Array
    columns: Array
    centres: Array
    starts: Array
    codes: Array
    shift: int
    finer: int
    """How many more bits of a code a closer look tells."""


def _within(data: Dataset, frontier: Frontier, opening: Opening) -> tuple[Array, Array, Array]:
    """Return the pieces in open cells, with the cell and the pair of each."""
    nodes = places_in(frontier.ids, opening.ids)
    runs = np.column_stack([frontier.starts[nodes], frontier.starts[nodes + 1]])
    found = np.empty((int(np.diff(runs).sum()) + 1, 2), np.int64)
    slots = np.full((BLANK_CODE >> opening.shift) + 1, -1, np.int32)
    arrays = runs, opening.columns, opening.starts, opening.codes
    count = find_open(
        data.cache["codes"], frontier.pieces.rows, *arrays, opening.shift, slots, found
    )
    pieces, cells = found[:count].T
    return pieces, cells, np.arange(len(nodes)).repeat(np.diff(opening.starts))[cells]


def _sums(
    data: Dataset, y: Array, weight: Array, centres: Array, cells: Array, count: int
) -> Array:
    if data.classify:
        width = data.width - 1
        return np.bincount(cells * width + y.astype(np.int64), weight, count * width).reshape(
            -1, width
        )
    gaps = y - centres
    return np.column_stack([np.bincount(cells, weight * gaps**k, count) for k in range(3)])


def zoom(data: Dataset, frontier: Frontier, opening: Opening) -> Array:
    """Return the sums of the finer cells into which each open one divides."""
    pieces, cells, pairs = _within(data, frontier, opening)
    (rows, y, weight), bits = frontier.pieces.take(pieces), opening.finer
    finer = data.cache["codes"][opening.columns[pairs], rows] >> opening.shift - bits
    cells = cells << bits | finer & (1 << bits) - 1
    return _sums(data, y, weight, opening.centres[pairs], cells, len(opening.codes) << bits)


class Values(NamedTuple):
    """The distinct values of some open cells, in order, with their sums."""

    cells: Array
    values: Array
    sums: Array

    def joined(self, other: Values) -> Values:
        """Return what two parts have together."""
        cells, values, sums = map(np.concatenate, zip(self, other, strict=True))
        order, firsts = _distinct(cells, values)
        sums = np.add.reduceat(sums[order], firsts) if len(firsts) else sums
        return Values(cells[order[firsts]], values[order[firsts]], sums)


def _distinct(cells: Array, values: Array) -> tuple[Array, Array]:
    order = np.lexsort([values, cells])
    cells, values = cells[order], values[order]
    firsts = np.append(len(order) > 0, (cells[1:] != cells[:-1]) | (values[1:] != values[:-1]))
    if firsts.sum() > MOST_VALUES:
        raise DataError(
            f"Over {MOST_VALUES:,} values tie for the best cut of a level, too many to fetch. "
            "Lower max_depth, or set min_impurity_decrease."
        )
    return order, firsts.nonzero()[0]


def values_in(data: Dataset, frontier: Frontier, opening: Opening) -> Values:
    """Return the sums of each distinct value in the open cells."""
    pieces, cells, pairs = _within(data, frontier, opening)
    rows, y, weight = frontier.pieces.take(pieces)
    values, columns = np.empty(len(rows)), opening.columns[pairs]
    for column in np.unique(opening.columns).tolist():
        values[columns == column] = data.matrix.values(column, rows[columns == column]) + 0.0
    order, firsts = _distinct(cells, values)
    places = np.empty(len(rows), np.int64)
    places[order] = np.arange(len(firsts)).repeat(np.diff(firsts, append=len(rows)))
    sums = _sums(data, y, weight, opening.centres[pairs], places, len(firsts))
    return Values(cells[order[firsts]], values[order[firsts]], sums)
