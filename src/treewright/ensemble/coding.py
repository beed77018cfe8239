"""Binning the training rows once, a byte to a cell. Cuts can then fall only between bins."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from treewright.arrays import Array, offsets
from treewright.data.dataset import Dataset
from treewright.kernels.coarse import BINS, BLANK, PER_WORD, RARE, Coded
from treewright.learn.bins import codes_by, with_edges
from treewright.learn.cuts import place_cuts
from treewright.learn.search import LENIENCY, Search
from treewright.model.nodes import Nodes
from treewright.parallel import each, even_spans

_SAMPLE = 50_000
_COMMON = 20
"""A level needs this weight in a node, or a leaf's if less, to be placed by itself."""

_FEW = 4
_GROUPS = 16
_SIGNAL = 3
"""A level is grouped by its mean target if that has this many parts of signal to one of noise."""


def _gaps(data: Dataset, column: int, sample: Array, most: int) -> tuple[Array, Array]:
    """Return the ends of gaps to cut: between all values if they are few, else at quantiles."""
    values = np.sort(data.matrix.values(column, sample))
    values = values[: values.searchsorted(np.nan)]
    rises = (values[1:] > values[:-1]).nonzero()[0]
    if len(rises) < _FEW and len(sample) < len(data):  # the sample may have missed a rare flag
        every = data.values(column)
        ends = np.array([np.fmin.reduce(every), np.fmax.reduce(every)])
        values = np.sort(np.append(values, ends[ends == ends]))
        rises = (values[1:] > values[:-1]).nonzero()[0]
    if len(rises) >= most:
        # A value that fills several bins has one to itself, so that the others get the rest.
        runs = np.append(rises, len(values) - 1) - np.append(-1, rises)
        heavy = runs > 4 * len(values) / most
        picked = heavy[:-1] | heavy[1:]
        lengths, left = np.minimum(runs[:-1], len(values) / most).cumsum(), most - picked.sum()
        picked[lengths.searchsorted(np.arange(1, left) * lengths[-1] / left)] = True
        rises = rises[picked]
    return values[rises], values[rises + 1]


def _alike(levels: Array, data: Dataset, left: Array) -> Array:
    """Put those of the `left` levels whose mean target is mostly signal into groups; -1 is none."""
    (_, y, weight), groups = data.pieces, np.full(len(left), -1)
    own = np.append(left, False)[levels]
    levels, y, weight = levels[own], y[own], weight[own]
    sizes, totals = np.bincount(levels, None, len(left)), np.bincount(levels, weight, len(left))
    if (count := np.count_nonzero(sizes)) < _GROUPS or len(y) < 2 * count:
        return groups
    means = np.bincount(levels, weight * y, len(left)) / np.maximum(totals, 1e-300)
    # The variance within levels, and that between their true means.
    within = np.average((y - means[levels]) ** 2, weights=weight) * len(y) / (len(y) - count)
    between = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight) - within
    sure = ((sizes * between > _SIGNAL * within) & (sizes > 1)).nonzero()[0]
    if len(sure):
        edges = np.quantile(means[sure], np.arange(1, _GROUPS) / _GROUPS)
        groups[sure] = edges.searchsorted(means[sure]) + edges.searchsorted(means[sure], "right")
        groups[sure] = np.unique(groups[sure] // 2, return_inverse=True)[1]
    return groups


def _by_levels(search: Search, column: int, least: float) -> tuple[Array, Array, Array]:
    """Return the bin of each row and of each level, and the first level of each bin."""
    data, count = search.data, int(search.guides["levels"][column])
    levels = np.nan_to_num(data.values(column), copy=False, nan=count).astype(np.intp)
    weights = np.bincount(levels, data.pieces.weight, count + 1)[:count]
    common = np.argsort(-weights, kind="stable")[: RARE - _GROUPS]
    common, left = common[weights[common] >= least], weights > 0
    left[common] = False
    kinds = _alike(levels, data, left) if left.sum() >= _GROUPS else np.full(count, -1)
    kinds[common] = _GROUPS + np.arange(len(common))
    placed = (kinds >= 0).nonzero()[0]
    _, firsts, places = np.unique(kinds[placed], return_index=True, return_inverse=True)
    bins = np.full(count + 1, RARE, np.uint8)
    bins[placed], bins[count] = firsts.argsort().argsort()[places], BLANK
    return bins.take(levels), bins[:count], placed[np.sort(firsts)]


def listed(tree: Nodes, grouped: Mapping[int, Array]) -> Nodes:
    """Return a tree in which a split that names the first level of a bin names all of them."""
    records, keys, targets = tree.records.copy(), [], []
    for node in records[~tree.is_leaf]:
        own = slice(node["keys_at"], node["keys_at"] + node["n_keys"])
        keys.append(tree.keys[own])
        targets.append(tree.targets[own])
        if node["n_keys"] and (bins := grouped.get(node["column"])) is not None:
            sides = np.full(BINS, node["rest"])
            sides[bins[keys[-1].astype(np.intp)]] = targets[-1]
            if len(others := (sides[bins] != node["rest"]).nonzero()[0]):
                keys[-1], targets[-1] = others.astype(np.float64), sides[bins[others]]
    if not keys:
        return tree
    sizes = np.array(list(map(len, keys)))
    records["n_keys"][~tree.is_leaf], records["keys_at"][~tree.is_leaf] = sizes, offsets(sizes)[:-1]
    return replace(
        tree, records=records, keys=np.concatenate(keys), targets=np.concatenate(targets)
    )


def coded(search: Search, most: int) -> tuple[Coded, dict[int, Array]]:
    """Bin some rows' numbers into at most `most` bins, and their levels into 254.

    With them come the levels' bins, in each column where some share one that the search sees.
    """
    data, threads, width = search.data, search.plan.threads, len(search.guides)
    rows, levels = data.pieces.rows, search.guides["levels"]
    sample = rows
    if len(rows) > _SAMPLE:
        sample = rows[np.sort(search.random.choice(len(rows), _SAMPLE, replace=False))]
    by_column = np.zeros((-(-width // PER_WORD) * PER_WORD, len(rows)), np.uint8)
    values, used = np.full((width, BINS), np.inf), np.zeros(width, np.int64)

    least = min(search.rules.min_leaf, _COMMON * search.plan.unit * LENIENCY)

    above, grouped = np.full(values.shape, np.nan), dict[int, Array]()

    def find_bins(column: int) -> None:
        if search.nominal[column]:
            by_column[column], bins, own = _by_levels(search, column, least)
            if np.count_nonzero(bins != RARE) > len(own):
                grouped[column] = bins
        elif 0 < levels[column] < BLANK:
            own = np.arange(levels[column])
        else:
            own, high = _gaps(data, column, sample, most)
            above[column, : len(own)], used[column] = high, 1
        values[column, : len(own)] = own
        used[column] += len(own)

    each(find_bins, range(width), threads if len(sample) > BINS * 8 else 1)
    columns, bins = (~np.isnan(above)).nonzero()
    values[columns, bins] = place_cuts(
        values[columns, bins], above[columns, bins], columns, data, False
    )
    for column in (~search.nominal & (levels >= BLANK)).nonzero()[0].tolist():
        own = values[column, : used[column]]
        own[:] = np.minimum(np.floor(own), levels[column] - 1)
    ordered = (~search.nominal).nonzero()[0]
    codes = codes_by(
        data.matrix.layout[ordered], data.matrix.n_rows, with_edges(values[ordered]), threads
    )

    def narrow(place: int) -> None:
        by_column[ordered[place]] = (
            codes[place] if len(rows) == codes.shape[1] and in_order else codes[place].take(rows)
        ) >> 8

    in_order = bool((rows[1:] > rows[:-1]).all())
    each(narrow, range(len(ordered)), threads)
    by_row = np.empty((len(rows), len(by_column)), np.uint8)

    def turn(span: slice) -> None:
        by_row[span] = by_column[:, span].T

    each(turn, even_spans(len(rows), width, threads), threads)
    values[:, BLANK] = np.nan
    words, pairs = by_row.view(np.uint32), np.empty(0, np.int64)
    return Coded(by_column, words, values, used, least * search.nominal, pairs), grouped
