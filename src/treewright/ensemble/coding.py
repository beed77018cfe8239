"""Binning the training rows once, a byte to a cell. Cuts can then fall only between bins."""

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.coarse import BINS, BLANK, PER_WORD, RARE, Coded
from treewright.learn.bins import codes_by, with_edges
from treewright.learn.cuts import place_cuts
from treewright.learn.search import LENIENCY, Search
from treewright.parallel import each, even_spans

_SAMPLE = 50_000
_COMMON = 20
"""A level needs this weight in a node, or a leaf's if less. Otherwise it takes the heavier side."""


def _gaps(data: Dataset, column: int, sample: Array, most: int) -> tuple[Array, Array]:
    """Return the ends of gaps to cut: between all values if they are few, else at quantiles."""
    values = np.sort(data.matrix.values(column, sample))
    values = values[: values.searchsorted(np.nan)]
    rises = (values[1:] > values[:-1]).nonzero()[0]
    if len(rises) >= most:
        # A value that fills several bins is counted as one, so that the others get the rest.
        lengths = np.minimum(rises - np.append(-1, rises[:-1]), len(values) / most).cumsum()
        picks = lengths.searchsorted(np.arange(1, most) * lengths[-1] / most)
        rises = rises[picks[np.append(True, picks[1:] > picks[:-1])]]
    return values[rises], values[rises + 1]


def _by_levels(search: Search, column: int, least: float) -> tuple[Array, Array]:
    """Return each row's bin, and the levels that have bins of their own."""
    data, count = search.data, int(search.guides["levels"][column])
    levels = np.nan_to_num(data.values(column), copy=False, nan=count).astype(np.intp)
    weights = np.bincount(levels, data.pieces.weight, count + 1)[:count]
    common = np.argsort(-weights, kind="stable")[:RARE]
    common = np.sort(common[weights[common] >= least])
    bins = np.full(count + 1, RARE, np.uint8)
    bins[common], bins[count] = np.arange(len(common)), BLANK
    return bins.take(levels), common


def coded(search: Search, most: int) -> Coded:
    """Bin some rows' numbers into at most `most` bins, and give their levels a bin each."""
    data, threads, width = search.data, search.plan.threads, len(search.guides)
    rows, levels = data.pieces.rows, search.guides["levels"]
    sample = rows
    if len(rows) > _SAMPLE:
        sample = rows[np.sort(search.random.choice(len(rows), _SAMPLE, replace=False))]
    by_column = np.zeros((-(-width // PER_WORD) * PER_WORD, len(rows)), np.uint8)
    values, used = np.full((width, BINS), np.inf), np.zeros(width, np.int64)

    least = min(search.rules.min_leaf, _COMMON * search.plan.unit * LENIENCY)

    above = np.full(values.shape, np.nan)

    def find_bins(column: int) -> None:
        if search.nominal[column]:
            by_column[column], own = _by_levels(search, column, least)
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
    return Coded(
        by_column,
        by_row.view(np.uint32),
        values,
        used,
        least * search.nominal,
        np.empty(0, np.int64),
    )
