"""Sending rows down a tree that already has its splits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from treewright.arrays import Array, ranges
from treewright.data.dataset import Dataset
from treewright.learn.assemble import plain_values
from treewright.learn.draft import Draft
from treewright.learn.frontier import Division, Frontier
from treewright.model.nodes import Nodes


def levels(
    draft: Draft, data: Dataset, threads: int, keep_shares: bool, roots: Frontier | None = None
) -> Iterator[Frontier]:
    """Count rows into a draft's nodes, and yield those that any reach, a level at a time."""
    frontier = roots or Frontier.roots(data.pieces)
    while True:
        yield frontier
        records = draft.records[frontier.ids]
        inner = records["branches"].nonzero()[0]
        if len(inner) == 0:
            return
        division = Division(data, draft, frontier, inner, threads, keep_shares)
        children = ranges(records["first"][inner], records["branches"][inner])
        frontier = division.gather(children[draft.sizes[children] > 0])


def _counted(nodes: Nodes, data: Dataset, threads: int, keep_shares: bool) -> Draft:
    draft = Draft.of(nodes, data)
    for _ in levels(draft, data, threads, keep_shares):
        pass
    return draft


def held_out_stats(nodes: Nodes, data: Dataset, threads: int) -> Array:
    """Return each node's statistics on other rows, which go where `predict` would send them."""
    return _counted(nodes, data, threads, keep_shares=True).stats[: len(nodes)]


def rows_below(nodes: Nodes, node: int, branch: int, data: Dataset, threads: int) -> Dataset:
    """Return the rows, and pieces of rows, that go down one branch of a node that has `data`."""
    draft, child = Draft.of(nodes, data), nodes.children(node)[branch]
    frontier = Frontier.roots(data.pieces)._replace(ids=np.array([node]))
    division = Division(data, draft, frontier, np.zeros(1, np.int64), threads, keep_shares=True)
    pieces = division.gather(np.array([child])).pieces
    return replace(data, pieces=pieces if pieces.weight.all() else pieces.take(pieces.weight > 0))


def recount(nodes: Nodes, data: Dataset, threads: int) -> Nodes:
    """Return a tree with the same splits, and the counts, shares and values of some rows."""
    draft = _counted(nodes, data, threads, keep_shares=False)
    records, stats = np.array(draft.records[: len(nodes)]), np.array(draft.stats[: len(nodes)])
    values = plain_values(records, stats, data.classify)
    return replace(nodes, records=records, stats=stats, values=values, terms=())
