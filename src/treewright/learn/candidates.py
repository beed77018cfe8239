"""Every column's best split of one node, for a person to choose from."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.whole import needs_all_rows
from treewright.learn import binned, remote
from treewright.learn.appraise import Appraisal, Counts, appraise
from treewright.learn.draft import Draft
from treewright.learn.frontier import Frontier
from treewright.learn.grow import finished, grow
from treewright.learn.permutation import permutation_p_values
from treewright.learn.plan import Plan
from treewright.learn.presorted import Presorted
from treewright.learn.rank import merits
from treewright.learn.search import Search
from treewright.learn.source import Source
from treewright.model.nodes import MEAN, SQUARES, WEIGHT
from treewright.model.split import Split, split_at

_TOGETHER = 2_000_000
"""Bootstrap samples are searched together, about this many cells at a time."""


def _counts(source: Source, totals: Array) -> Counts:
    """Read a found split's counts off its table's totals, so that no row is routed."""
    stats, classify = np.zeros((len(totals), source.stats.shape[1])), source.search.data.classify
    if classify:  # a table leaves out the classes that its node lacks
        stats[:, source.stats[0] > 0] = totals
    else:
        shift = totals[:, 1] / np.maximum(totals[:, WEIGHT], 1e-300)
        stats[:, WEIGHT], stats[:, MEAN] = totals[:, WEIGHT], source.centres[0] + shift
        stats[:, SQUARES] = np.maximum(totals[:, 2] - shift * totals[:, 1], 0)
    return Counts(stats[:-1], stats[-1], classify)


def _splits(source: Source, columns: Array, limits: Array) -> Iterator[tuple[int, Split, Counts]]:
    """Yield some columns' splits, which are made by giving each a root of its own."""
    search, data, count, counts = source.search, source.search.data, len(columns), {}
    draft = Draft.bare(data, count)
    for shape, tables, found, branch in source.described(0 * columns, columns, limits):
        own = tables._replace(node=columns.searchsorted(tables.column))
        draft.split(search, shape, own, found, branch, np.arange(count))
        for index, column in enumerate(tables.column.tolist()):
            counts[column] = _counts(source, tables.by_branch(index, found, branch))
    draft.stats[: draft.n_nodes] = source.stats
    forest = finished(draft, data, np.zeros(draft.n_nodes, bool), count, search.plan.quinlan)
    for root, column in enumerate(columns.tolist()):
        if split := split_at(forest, data.schema, root):
            yield column, _spread_evenly(split), counts[column]


def _spread_evenly(split: Split) -> Split:
    """Stand in for the shares of spread blanks, which are known only once rows are counted."""
    count = len(split.blank)
    return split if any(split.blank) else split.with_blank((1 / count,) * count)


def _root(search: Search) -> Source | None:
    """Return the rows as one node, unless their targets are all alike."""
    data = search.data
    if data.whole is not None:
        draft, leaf = remote.counted_draft(data, None)
        return (
            remote.Remote.of(search, draft, leaf, np.zeros(1, np.int64)) if draft.mixed[0] else None
        )
    root = Frontier.roots(data.pieces)
    draft, kind = (
        Draft(data, root.pieces, root.starts),
        binned.Binned if binned.suits(search, len(data)) else Presorted,
    )
    return kind.of(search, draft, root) if draft.mixed[0] else None


def candidates(data: Dataset, plan: Plan) -> list[Appraisal]:
    """Return the best split of each column that has one, best first."""
    search = Search(data, replace(plan, every_column=True, max_terms=1))
    if (source := _root(search)) is None:
        return []
    limits = np.array([[-np.inf, np.inf]])
    found, p_values = source.survey(limits), None
    columns = (found["gain"][0] >= 0).nonzero()[0]
    if len(columns) == 0:
        return []
    if plan.criterion == "permutation" and isinstance(source, Presorted):
        p_values = permutation_p_values(source, found, limits)
    barred = np.isinf(merits(search, found, source.stats, p_values)[0][0])
    barred &= plan.criterion == "gain_ratio"  # by the guard against a small gain

    def judge(column: int, split: Split, counts: Counts) -> Appraisal:
        result = appraise(split, counts, float(found["choices"][0, column]))
        if p_values is None:
            return result
        p = float(p_values[0, column])
        return result._replace(scores=result.scores._replace(p_adjusted=p, logworth=-math.log10(p)))

    results = [judge(*own) for own in _splits(source, columns, limits)]
    ranks = [-result.scores.under(plan.criterion) for result in results]
    return [results[place] for place in np.lexsort([ranks, barred[columns]])]


def stability(data: Dataset, plan: Plan, samples: int) -> Array:
    """Return the share of some bootstrap samples in which each column's split is the best."""
    if data.whole is not None:
        raise needs_all_rows("stability")
    plan = replace(plan, max_depth=1, max_leaves=None, max_terms=1, significance=1.0)
    random, wins = np.random.default_rng(plan.seed), np.zeros(len(data.schema.columns))
    at_once = max(_TOGETHER // (len(data) * len(wins)), 1)
    for start in range(0, samples, at_once):
        drawn = [
            data.weighted(np.bincount(random.integers(len(data), size=len(data)), None, len(data)))
            for _ in range(min(at_once, samples - start))
        ]
        with progress.watching(None):
            roots = grow(data, plan, [sample.pieces for sample in drawn]).records[: len(drawn)]
        wins += np.bincount(roots["column"], roots["branches"] > 0, len(wins))
        progress.report((start + len(drawn)) / samples)
    return wins / samples
