"""Sending rows down a tree that already has its splits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from treewright.arrays import Array, ranges
from treewright.data.dataset import Dataset
from treewright.learn.assemble import plain_values
from treewright.learn.draft import Draft
from treewright.learn.frontier import Division, Frontier
from treewright.model.nodes import MEAN, SPREAD, SQUARES, WEIGHT, Nodes
from treewright.model.outline import Outline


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


def pooled(parts: Array, classify: bool) -> Array:
    """Return the statistics of some parts taken together. Parts run along the last axis but one."""
    total: Array = parts.sum(axis=-2)
    if not classify:
        weights, means = parts[..., WEIGHT], parts[..., MEAN]
        # Measured from the heaviest part's mean, equal means stay exactly that.
        anchor = np.take_along_axis(means, weights.argmax(axis=-1)[..., None], axis=-1)
        shift = (weights * (means - anchor)).sum(axis=-1) / np.maximum(total[..., WEIGHT], 1e-300)
        gaps = means - anchor - shift[..., None]
        total[..., MEAN] = anchor[..., 0] + shift
        total[..., SQUARES] += (weights * gaps * gaps).sum(axis=-1)
    return total


def merged(one: Array, other: Array, classify: bool) -> Array:
    """Return the statistics of two sets of rows together, node by node."""
    return pooled(np.stack([one, other], axis=1), classify)


def held_out_stats(nodes: Nodes, data: Dataset, threads: int) -> Array:
    """Return each node's statistics on other rows, which go where `predict` would send them."""
    threads = threads if data.whole is None else 1
    return data.total(
        lambda part: _counted(nodes, part, threads, keep_shares=True).stats[: len(nodes)],
        partial(merged, classify=data.classify),
    )


def root_stats(data: Dataset) -> Array:
    """Return the statistics of some rows."""
    return np.asarray(held_out_stats(Outline([None], [0]).nodes(data.schema), data, 1)[0])


def _with_shares(nodes: Nodes, data: Dataset) -> Nodes:
    """Find the shares of spread blanks from the top down, since no part knows them alone."""
    records, parents = nodes.records.copy(), nodes.records["parent"]
    spread = (records["blank"][parents] == SPREAD) & (parents >= 0)
    for depth in np.unique(records["depth"][spread]).tolist():
        level = spread & (records["depth"] == depth)
        records["share"][level] = 0
        known = held_out_stats(replace(nodes, records=records.copy()), data, 1)[level, WEIGHT]
        totals = np.bincount(parents[level], known)[parents[level]]
        even = 1 / records["branches"][parents[level]]
        records["share"][level] = np.divide(known, totals, out=even, where=totals > 0)
    return replace(nodes, records=records)


def rows_below(nodes: Nodes, node: int, branch: int, data: Dataset, threads: int) -> Dataset:
    """Return the rows, and pieces of rows, that go down one branch of a node that has `data`."""

    def step(part: Dataset) -> Dataset:
        draft, child = Draft.of(nodes, part), nodes.children(node)[branch]
        frontier = Frontier.roots(part.pieces)._replace(ids=np.array([node]))
        division = Division(part, draft, frontier, np.zeros(1, np.int64), threads, keep_shares=True)
        own = division.gather(np.array([child])).pieces
        return replace(part, pieces=own if own.weight.all() else own.take(own.weight > 0))

    return data.through(step)


def recount(nodes: Nodes, data: Dataset, threads: int) -> Nodes:
    """Return a tree with the same splits, and the counts, shares and values of some rows."""
    if data.whole is None:
        draft = _counted(nodes, data, threads, keep_shares=False)
        records, stats = np.array(draft.records[: len(nodes)]), np.array(draft.stats[: len(nodes)])
    else:
        nodes = _with_shares(nodes, data)
        records, stats = nodes.records, held_out_stats(nodes, data, threads)
    values = plain_values(records, stats, data.classify)
    return replace(nodes, records=records, stats=stats, values=values, terms=())
