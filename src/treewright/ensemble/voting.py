"""Predicting with a committee."""

from typing import NamedTuple, TypeAlias

import numpy as np

from treewright.arrays import Array, softmax
from treewright.kernels.matrix import Matrix
from treewright.kernels.vote import vote
from treewright.learn.predict import TOGETHER, Arrivals, route
from treewright.model.committee import Committee, Model
from treewright.parallel import each, even_spans
from treewright.schema import Schema

_BLOCK_BYTES = 300_000
_LARGE_TREE = 1000
"""Above this many nodes, it pays to keep a tree in the cache and not a block of rows."""


class Votes(NamedTuple):
    """Some rows' totals."""

    committee: Committee
    totals: Array

    def values(self, schema: Schema) -> Array:
        """Return every row's class probabilities, or its number."""
        if self.committee.exponential:
            return softmax(self.totals)
        # Shares of the vote may add up to a trifle more than 1.
        return np.minimum(self.totals, 1.0) if schema.target.classes else self.totals

    def predictions(self, schema: Schema) -> Array:
        """Return every row's position among the classes, or its number."""
        target = schema.target
        if not target.classes:
            return self.totals[:, 0]
        return target.decide(self.values(schema) if target.costs else self.totals)


Answers: TypeAlias = Arrivals | Votes


def poll(
    committee: Committee, schema: Schema, matrix: Matrix, threads: int, rows: Array | None = None
) -> Votes:
    """Ask every member about some rows of a table, or all."""
    sent = np.arange(matrix.n_rows, dtype=np.uint32) if rows is None else rows
    totals = np.empty((len(sent), len(committee.start)))
    totals[:] = committee.start
    if not committee.is_plain:
        for member, weight in zip(committee.members, committee.weights, strict=True):
            totals += weight * route(member, matrix, threads, sent).values(schema)
        return Votes(committee, totals)
    joined, block = committee.joined, max(_BLOCK_BYTES // (8 * len(matrix.layout)), TOGETHER)
    block *= 16 if len(joined.records) > _LARGE_TREE * len(joined.roots) else 1

    def ask(span: slice) -> None:
        reached = np.empty(max(min(block, span.stop - span.start), 1), np.int64)
        room = np.empty((3, TOGETHER), np.int64)
        vote(*joined, matrix.layout, sent[span], totals[span], reached, room)

    each(ask, even_spans(len(sent), 4 * len(joined.roots), threads), threads)
    return Votes(committee, totals)


def consult(model: Model, schema: Schema, matrix: Matrix, threads: int, rows: Array) -> Answers:
    """Ask a tree or a committee about some rows."""
    if isinstance(model, Committee):
        return poll(model, schema, matrix, threads, rows)
    return route(model, matrix, threads, rows)
