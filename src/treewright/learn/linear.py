"""Linear splits: a cut in a weighted sum of a few numeric columns.

Columns join the sum one at a time, by least squares, and the weights are rounded so that they can
be read. The cut is then found by the ordinary exact search.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array, offsets
from treewright.data.dataset import Dataset
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.kernels.tables import PLAIN
from treewright.learn.frontier import Frontier
from treewright.learn.presorted import Presorted
from treewright.learn.rank import gain_per_bit
from treewright.learn.search import NO_LIMITS, Search
from treewright.learn.source import InMemory
from treewright.schema import Column, Schema

_ROWS_PER_TERM = 5
_MOST_ROWS = 20_000
"""The weights are fitted on at most this many of a node's rows."""


class Terms(NamedTuple):
    """The columns of a sum, and their weights."""

    columns: Array
    weights: Array


def _contrasts(data: Dataset, pieces: Pieces) -> Array:
    """Return what the sum should predict: the number, or each class against the rest."""
    if not data.classify:
        return pieces.y[:, None]
    indicators: Array = (pieces.y[:, None] == np.unique(pieces.y)).astype(np.float64)
    return indicators


def _sharpened(columns: Array, side: Array, weight: Array, slopes: Array) -> Array:
    """Improve a boundary between two sets of classes by a few steps of logistic regression."""
    design = np.column_stack([np.ones(len(side)), columns])
    factors, ridge = np.zeros(design.shape[1]), 1e-4 * weight.sum() * np.eye(design.shape[1])
    for _ in range(8):
        chance = 0.5 + 0.5 * np.tanh(design @ factors / 2)
        curvature = (design.T * (weight * chance * (1 - chance))) @ design + ridge
        factors += np.linalg.solve(
            curvature, design.T @ (weight * (side - chance)) - ridge @ factors
        )
    return factors[1:] if np.isfinite(factors).all() and factors[1:].any() else slopes


def _readable(columns: Array, slopes: Array, scales: Array) -> Terms:
    """Put the most telling column first with weight 1, and round the others to three digits."""
    order = np.argsort(-np.abs(slopes), kind="stable")
    weights = (slopes / scales)[order]
    return Terms(columns[order], np.array([float(f"{w:.3g}") for w in weights / weights[0]]))


def _proposals(data: Dataset, pieces: Pieces, usable: Array, most: int) -> Iterator[Terms]:
    """Yield the best sum of two columns for a node's rows, then of three, and so on."""
    pieces = pieces.take(slice(None, None, -(-len(pieces.rows) // _MOST_ROWS)))
    share = pieces.weight / pieces.weight.sum()
    values = np.column_stack(
        [data.matrix.values(column, pieces.rows) for column in usable.tolist()]
    )
    known = np.abs(values) < 1e100
    values[~known] = 0
    values = (values - share @ values / np.maximum(share @ known, 1e-300)) * known
    scales = np.sqrt(share @ values**2)
    varied = (np.ptp(values, axis=0) > 0) & (scales > 0)
    usable, scales, values = usable[varied], scales[varied], values[:, varied] / scales[varied]
    targets = _contrasts(data, pieces)
    centred = targets - share @ targets
    left, chosen = values.copy(), list[int]()
    for _ in range(min(most, len(usable), len(share) // _ROWS_PER_TERM)):
        spread = share @ left**2
        explained = (((left.T * share) @ centred) ** 2).sum(axis=1) / np.maximum(spread, 1e-300)
        best = int(np.where(spread > 1e-9, explained, -1).argmax())
        if spread[best] <= 1e-9:
            return
        chosen.append(best)
        left -= np.outer(left[:, best], (left[:, best] * share) @ left / spread[best])
        if len(chosen) == 1:
            continue
        own = values[:, chosen]
        fitted = np.linalg.solve((own.T * share) @ own, (own.T * share) @ centred)
        main = np.linalg.svd((own * np.sqrt(share)[:, None]) @ fitted, full_matrices=False)[2][0]
        slopes = fitted @ main
        if data.classify:
            slopes = _sharpened(own, centred @ main > 0, pieces.weight, slopes)
        if slopes.all():
            yield _readable(usable[chosen], slopes, scales[chosen])


def _summed(data: Dataset, terms: Terms, rows: Array) -> Array:
    """Return a sum exactly as routing works it out."""
    total = np.zeros(len(rows))
    with np.errstate(all="ignore"):
        for column, weight in zip(terms.columns.tolist(), terms.weights.tolist(), strict=True):
            total += weight * data.matrix.values(column, rows)
    return total


def _as_source(source: InMemory, offers: list[tuple[int, Terms]]) -> Presorted:
    """Return each offer as a node of its own, in a table whose one column is the offer's sum."""
    data, nodes = source.search.data, [node for node, _ in offers]
    parts = [source.frontier.pieces_of(node) for node in nodes]
    sums = np.concatenate(
        [_summed(data, t, p.rows) for (_, t), p in zip(offers, parts, strict=True)]
    )
    pieces = Pieces.joined(parts)._replace(rows=np.arange(len(sums), dtype=np.uint32))
    schema = Schema(data.schema.target, (Column("sum", "numeric"),))
    table = Dataset(schema, Matrix([sums], len(sums)), pieces, data.declared_classes)
    plan = replace(
        source.search.plan, numeric="threshold", directions=None, banned=(), max_features=None
    )
    frontier = Frontier(source.ids[nodes], offsets(source.sizes[nodes]), pieces)
    return Presorted.of(Search(table, plan), source.draft, frontier)


class LinearSplits:
    """The linear splits that beat the splits by one column at some nodes."""

    def __init__(self, source: InMemory, nodes: Array, to_beat: Array, found: Array) -> None:
        """`found` is the nodes' survey. Where columns are drawn, only those in it make sums."""
        search, data, plan = source.search, source.search.data, source.search.plan
        numeric = np.array([column.kind == "numeric" for column in data.schema.columns])
        usable = numeric & (search.guides["direction"] == 0) & search.allowed
        drawn = (found["gain"][nodes] >= 0) | (plan.max_features is None)
        self._offers = [
            (node, terms)
            for node, marks in zip(nodes.tolist(), drawn, strict=True)
            if len(own := (usable & marks).nonzero()[0]) > 1
            for terms in _proposals(data, source.frontier.pieces_of(node), own, plan.max_terms)
        ]
        self._best: dict[int, int] = {}
        self.better, self.gains = np.zeros(len(nodes), bool), to_beat.copy()
        if not self._offers:
            return
        self._source = _as_source(source, self._offers)
        found, bars = self._source.survey(NO_LIMITS)[:, 0], to_beat.copy()
        prices = np.ones((len(found), 1)) * plan.unit * gain_per_bit(search, self._source.stats)
        for offer, (node, terms) in enumerate(self._offers):
            # Each further column pays for having been chosen, and for its weight.
            bits = math.log2(len(usable)) + math.log2(source.sizes[node]) / 2
            merit = found["gain"][offer] - (len(terms.columns) - 1) * bits * prices[offer, 0]
            place = nodes.searchsorted(node)
            if merit > bars[place] and found["form"][offer] == PLAIN:
                self._best[node], bars[place] = offer, merit
                self.better[place], self.gains[place] = True, found["gain"][offer]

    def make(self, nodes: Array) -> None:
        """Give some nodes their linear splits."""
        for node in nodes.tolist():
            source, offer = self._source, self._best[node]
            tables = source.tables(np.array([offer]), np.zeros(1, np.int64))
            found, branch = source.search.find("threshold", tables, NO_LIMITS, True)
            source.draft.split(source.search, "threshold", tables, found, branch, source.ids)
            source.draft.add_terms(int(source.ids[offer]), *self._offers[offer][1])
