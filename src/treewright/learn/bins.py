"""Binning a table once, one byte to a cell."""

import threading
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.histogram import BINS, BLANK_BIN, assign_bins
from treewright.parallel import each, even_spans

_SAMPLE = 8192
_BLOCK = 512
_lock = threading.Lock()


class Bins(NamedTuple):
    """For each column: every row's bin, the bins' upper edges, and which hold a single value."""

    of_rows: Array
    edges: Array
    single: Array


def _quantile_edges(sample: Array) -> Array:
    """Return edges at even quantiles. A value common enough to be picked twice gets its own bin."""
    known = np.sort(sample[np.isfinite(sample)])
    if len(known) == 0:
        return known
    picks = known[(np.arange(1, BLANK_BIN) * len(known)) // BLANK_BIN]
    repeated = np.append(picks[:-1] == picks[1:], False)
    return np.unique(np.where(repeated, np.nextafter(picks, -np.inf), picks + 0.0))


def _make(data: Dataset, threads: int) -> Bins:
    matrix, columns = data.matrix, data.schema.columns
    # The sample affects only speed: the splits are exact whatever the bins.
    rows = np.sort(np.random.default_rng(0).integers(matrix.n_rows, size=_SAMPLE, dtype=np.uint32))
    edges = np.full((len(columns), BINS), np.inf)
    single = np.zeros((len(columns), BINS), bool)

    def find_edges(span: slice) -> None:
        for position in range(span.start, span.stop):
            levels = len(columns[position].levels)
            if 0 < levels <= BLANK_BIN:
                edges[position, :levels], single[position] = np.arange(levels), True
            else:
                own = _quantile_edges(matrix.values(position, rows))
                edges[position, : len(own)] = own
                single[position, 1 : len(own)] = np.nextafter(own[:-1], np.inf) == own[1:]

    with np.errstate(over="ignore", under="ignore"):
        each(find_edges, even_spans(len(columns), _SAMPLE, threads), threads)
    bins = np.empty((len(columns), matrix.n_rows), np.uint8)
    each(
        lambda span: assign_bins(matrix.layout, edges, span.start, span.stop, bins, np.empty(_BLOCK)),
        even_spans(matrix.n_rows, len(columns), threads),
        threads,
    )
    return Bins(bins, edges, single)


def bins_of(data: Dataset, threads: int) -> Bins:
    """Return the bins of the table behind a dataset."""
    with _lock:
        if "bins" not in data.cache:
            data.cache["bins"] = _make(data, threads)
    bins: Bins = data.cache["bins"]
    return bins
