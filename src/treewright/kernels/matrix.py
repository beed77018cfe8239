"""Reading the user's columns where they lie, whatever their layout and type.

A column is described by an address, a stride and a storage code. One compiled version of each
kernel then serves NumPy, pandas, Polars and Arrow, and no table is copied.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import inline, kernel
from treewright.kernels.machine import (
    load_float32,
    load_float64,
    load_int32,
    load_int64,
    prefetch,
    unsigned,
)

FLOAT64, FLOAT32, INT64, CODES = range(4)
STORAGE = {
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.int64): INT64,
    np.dtype(np.int32): CODES,  # positions among a column's levels; -1 is a blank
}
ADDRESS, STRIDE, STORED_AS = range(3)

_AHEAD = 32


class Matrix:
    """Columns of equal length, kept alive for as long as kernels may read them."""

    def __init__(self, columns: Sequence[Array | None] | Array, n_rows: int) -> None:
        """Take a 2-D array with a column in each of its rows, or a list; None is never read."""
        self.columns = columns
        self.n_rows = n_rows
        self.layout = np.zeros((len(columns), 3), np.int64)
        if isinstance(columns, np.ndarray):
            self.layout[:] = columns.ctypes.data, columns.strides[1], STORAGE[columns.dtype]
            self.layout[:, ADDRESS] += np.arange(len(columns)) * columns.strides[0]
        else:
            for index, column in enumerate(columns):
                if column is not None:
                    self.layout[index] = (
                        column.ctypes.data,
                        column.strides[0],
                        STORAGE[column.dtype],
                    )

    def __reduce__(self) -> tuple[type[Matrix], tuple[Sequence[Array | None] | Array, int]]:
        """Work the addresses out afresh in a copy."""
        return Matrix, (self.columns, self.n_rows)

    def values(self, column: int, rows: Array) -> Array:
        """Return some cells of a column, with NaN for blanks."""
        values = np.empty(len(rows))
        _gather(self.layout, column, rows, values)
        return values


@inline
def load(address: int, stored_as: int) -> float:
    """Return the value at an address, NaN for a blank."""
    if stored_as == FLOAT64:
        return load_float64(address)
    if stored_as == FLOAT32:
        return load_float32(address)
    if stored_as == INT64:
        return load_int64(address)
    code = load_int32(address)
    return code if code >= 0 else math.nan


@inline
def value_at(layout: Array, column: int, row: int) -> float:
    """Return one cell of the table."""
    at = unsigned(column)
    return load(layout[at, ADDRESS] + layout[at, STRIDE] * row, layout[at, STORED_AS])


@inline
def read_ahead(address: int, stride: int, stored_as: int, rows: Array, i: int) -> float:
    """Return a column's value in the `i`th of some rows, and ask for one that is needed soon."""
    prefetch(address + stride * rows[unsigned(min(i + _AHEAD, len(rows) - 1))])
    return load(address + stride * rows[unsigned(i)], stored_as)


@inline
def prefetch_item(array: Array, index: int) -> None:
    """Ask for an item of an array that is needed soon."""
    address: Any = np.int64(array.ctypes.data)
    prefetch(address + index * array.strides[0])


@inline
def locate(layout: Array, column: int) -> tuple[int, int, int]:
    """Return a column's address, stride and storage code."""
    return layout[column, ADDRESS], layout[column, STRIDE], layout[column, STORED_AS]


@kernel
def _gather(layout: Array, column: int, rows: Array, values: Array) -> None:
    address, stride, stored_as = locate(layout, column)
    for i in range(len(rows)):
        values[i] = read_ahead(address, stride, stored_as, rows, i)
