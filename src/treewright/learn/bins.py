"""Binning a table once, two bytes to a cell."""

import threading

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.binning import RANGES, Bins, assign_codes
from treewright.parallel import each, even_spans

_SAMPLE = 8192
_BLOCK = 512
_lock = threading.Lock()


def _set_ranges(bins: Bins, column: int, sample: Array) -> None:
    """Put edges at even quantiles. A value common enough to be picked twice gets its own range."""
    known = np.sort(sample[np.isfinite(sample)])
    if len(known) == 0:
        return
    picks = known[(np.arange(1, RANGES - 1) * len(known)) // (RANGES - 1)]
    repeated = np.append(picks[:-1] == picks[1:], False)
    edges = np.unique(np.where(repeated, np.nextafter(picks, -np.inf), picks + 0.0))
    count, ends = len(edges), np.concatenate([known[:1], edges, known[-1:]])
    bins.edges[column, :count], bins.floors[column, : count + 1] = edges, ends[:-1]
    bins.single[column, 1:count] = np.nextafter(edges[:-1], np.inf) == edges[1:]
    scales = 256 / np.diff(ends)
    bins.scales[column, : count + 1] = np.where(np.isfinite(scales) & (scales > 0), scales, 0)


def codes_by(layout: Array, n_rows: int, bins: Bins, threads: int) -> Array:
    """Return the codes of some columns, given their ranges."""
    bins = bins._replace(codes=np.empty((len(layout), n_rows), np.uint16))

    def assign(span: slice) -> None:
        block, found = np.empty(_BLOCK), np.empty(_BLOCK, np.int64)
        assign_codes(layout, bins, span.start, span.stop, block, found)

    each(assign, even_spans(n_rows, len(layout), threads), threads)
    return bins.codes


def with_edges(edges: Array) -> Bins:
    """Return ranges, without codes, given the largest value of each."""
    shape = edges.shape
    return Bins(
        np.empty((0, 0), np.uint16), edges, np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
    )


def ranges_of(data: Dataset, rows: Array, threads: int) -> Bins:
    """Return ranges that suit a sample. They affect only speed: splits are exact with any."""
    columns = data.schema.columns
    bins = with_edges(np.full((len(columns), RANGES), np.inf))

    def find_ranges(span: slice) -> None:
        for position in range(span.start, span.stop):
            levels = len(columns[position].levels)
            if 0 < levels < RANGES:
                bins.edges[position, :levels], bins.single[position] = np.arange(levels), True
            else:
                with np.errstate(all="ignore"):
                    _set_ranges(bins, position, data.matrix.values(position, rows))

    each(find_ranges, even_spans(len(columns), _SAMPLE, threads), threads)
    return bins


def _make(data: Dataset, threads: int) -> Bins:
    matrix = data.matrix
    rows = np.sort(np.random.default_rng(0).integers(matrix.n_rows, size=_SAMPLE, dtype=np.uint32))
    bins = ranges_of(data, rows, threads)
    return bins._replace(codes=codes_by(matrix.layout, matrix.n_rows, bins, threads))


def bins_of(data: Dataset, threads: int) -> Bins:
    """Return the bins of the table behind a dataset."""
    with _lock:
        if "bins" not in data.cache:
            data.cache["bins"] = _make(data, threads)
    bins: Bins = data.cache["bins"]
    return bins
