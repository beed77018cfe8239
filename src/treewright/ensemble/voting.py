"""Predicting with a committee."""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from treewright.arrays import Array, softmax
from treewright.kernels.matrix import Matrix
from treewright.kernels.vote import STEP, Steps, note_steps, vote
from treewright.learn.predict import Arrivals, route
from treewright.model.committee import Committee, Model
from treewright.parallel import each, even_spans
from treewright.schema import Schema

_BLOCK_CELLS = 32768
_SIDES_PER_NODE = 256
"""A tree that tests more levels than this for each node is routed, and not noted beforehand."""


class _Ballot(NamedTuple):
    """The members that `vote` can take, as it takes them, and the others."""

    noted: Steps
    amounts: Array
    roots: Array
    places: Array
    others: list[int]

    @staticmethod
    def of(committee: Committee, schema: Schema) -> _Ballot:
        members, columns = committee.members, np.array(committee.columns, np.int64)
        levels = np.array([len(column.levels) for column in schema.columns])
        places, room = np.zeros(len(levels), np.int64), {}
        places[columns] = np.arange(len(columns))
        for index, member in enumerate(members):
            inner = member.records[~member.is_leaf]
            sides = int((levels + 2 * (levels > 0))[inner["column"]].sum())
            odd = (inner["branches"] != 2).any() or inner["n_terms"].any() or member.terms
            if not (odd or member.spreads or sides > _SIDES_PER_NODE * len(member)):
                room[index] = sides
        steps = np.empty(sum(len(members[index]) for index in room), STEP)
        noted = Steps(steps, np.zeros(sum(room.values()) + 1, np.uint8), columns, levels[columns])
        roots, root, used = {}, 0, 1
        for index in room:
            own = members[index]
            if (
                now := note_steps(own.records, own.keys, own.targets, places, noted, root, used)
            ) > 0:
                roots[index], root, used = root, root + len(own), now
        return _Ballot(
            noted,
            np.concatenate([committee.amounts(index) for index in roots] or [np.empty((0, 1))]),
            np.array(list(roots.values()), np.int64),
            np.array([committee.place(index) for index in roots], np.int64),
            [index for index in range(len(members)) if index not in roots],
        )


_ballots = WeakKeyDictionary[Committee, _Ballot]()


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


type Answers = Arrivals | Votes


def poll(
    committee: Committee, schema: Schema, matrix: Matrix, threads: int, rows: Array | None = None
) -> Votes:
    """Ask every member about some rows of a table, or all."""
    sent = np.arange(matrix.n_rows, dtype=np.uint32) if rows is None else rows
    totals = np.empty((len(sent), len(committee.start)))
    totals[:] = committee.start
    if (ballot := _ballots.get(committee)) is None:
        ballot = _ballots[committee] = _Ballot.of(committee, schema)
    width = 2 * len(ballot.noted.columns) + 1

    def ask(span: slice) -> None:
        block = max(min(max(_BLOCK_CELLS // width, 64), span.stop - span.start), 1)
        room = np.zeros((block, width), np.int64), np.empty(block, np.int64)
        vote(
            ballot.noted,
            ballot.amounts,
            ballot.roots,
            ballot.places,
            matrix.layout,
            sent[span],
            totals[span],
            *room,
        )

    each(ask, even_spans(len(sent), 2 * len(ballot.roots), threads), threads)
    for index in ballot.others:
        said = replace(committee.members[index], values=committee.amounts(index))
        amounts, place = route(said, matrix, threads, sent).values(schema), committee.place(index)
        totals[:, place : place + amounts.shape[1]] += amounts
    return Votes(committee, totals)


def consult(model: Model, schema: Schema, matrix: Matrix, threads: int, rows: Array) -> Answers:
    """Ask a tree or a committee about some rows."""
    if isinstance(model, Committee):
        return poll(model, schema, matrix, threads, rows)
    return route(model, matrix, threads, rows)
