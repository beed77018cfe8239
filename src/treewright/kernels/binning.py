"""Giving each cell a 16-bit code that never falls as its value rises.

The upper byte is one of 255 quantile ranges, and the lower byte is the value's place within that
range. A histogram can then have as many bins as its node deserves, by dropping some low bits.
"""

from typing import NamedTuple

from treewright.arrays import Array
from treewright.kernels.jit import kernel
from treewright.kernels.machine import choose, unsigned
from treewright.kernels.matrix import load, locate

RANGES = 256
BLANK_CODE = 0xFFFF


class Bins(NamedTuple):
    """Every cell's code, and each column's ranges."""

    codes: Array
    edges: Array
    """The largest value of each range."""
    floors: Array
    scales: Array
    """A value's place in its range is its height above the floor times the scale."""
    single: Array
    """Whether each range can hold only one value."""


@kernel
def assign_codes(
    layout: Array, bins: Bins, first: int, last: int, block: Array, found: Array
) -> None:
    """Code a run of rows, a block at a time so that a table stored by rows is read only once."""
    for start in range(first, last, len(block)):
        values = block[: min(len(block), last - start)]
        for column in range(len(layout)):
            address, stride, stored_as = locate(layout, column)
            edges, floors, scales = bins.edges[column], bins.floors[column], bins.scales[column]
            for i in range(len(values)):
                values[i], found[i] = load(address + (start + i) * stride, stored_as), 0
            # One step of every value's binary search at a time: the steps overlap.
            step = RANGES // 4
            while step > 0:
                for i in range(len(values)):
                    at, value = found[i], values[i]
                    at += choose(edges[unsigned(at + 2 * step - 1)] < value, 2 * step, 0)
                    found[i] = at + choose(edges[unsigned(at + step - 1)] < value, step, 0)
                step >>= 2
            codes = bins.codes[column, start:]
            for i in range(len(values)):
                at = unsigned(found[i])
                place = (values[i] - floors[at]) * scales[at]
                place = choose(place > 0.0, choose(place < 255.0, place, 255.0), 0.0)
                codes[i] = choose(values[i] != values[i], BLANK_CODE, found[i] << 8 | int(place))
