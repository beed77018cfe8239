"""The array type and the index arithmetic that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def offsets(sizes: Array) -> Array:
    """Return where each of several runs starts when they are laid end to end, then the end."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=starts[1:])
    return starts


def ranges(starts: Array, sizes: Array) -> Array:
    """Return the indices of several runs, one run after another."""
    packed = offsets(sizes)
    indices: Array = np.arange(packed[-1]) + (starts - packed[:-1]).repeat(sizes)
    return indices


def places_in(distinct: Array, wanted: Array) -> Array:
    """Return where each of some values is among distinct ones, which need not be in order."""
    order = distinct.argsort()
    places: Array = order[distinct.searchsorted(wanted, sorter=order)]
    return places


def softmax(scores: Array) -> Array:
    """Return each row's shares, which go as e to its scores."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Array = powers / powers.sum(axis=1, keepdims=True)
    return shares


def mix_in(hashes: Array, values: Array) -> None:
    """Add a column to its rows' hashes. Stored files depend on how."""
    if values.dtype != np.uint64:
        values = np.where(values == values, values + np.float64(0), np.nan).view(np.uint64)
    hashes ^= values
    hashes ^= hashes >> np.uint64(32)
    hashes *= np.uint64(0x9E3779B97F4A7C15)
