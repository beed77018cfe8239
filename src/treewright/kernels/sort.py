"""A stable sort by buckets, several times faster than comparisons on the sizes met here."""

import math
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline
from treewright.kernels.machine import bits_of, choose, float_of, unsigned

BLANK_KEY = 0x7FFFFFFFFFFFFFFF
_MOST_BITS = 11
_SMALL = 20


class Sorter(NamedTuple):
    """Keys and the items that travel with them, with room to sort both."""

    keys: Array
    items: Array
    spare_keys: Array
    spare_items: Array
    counts: Array
    stack: Array

    @staticmethod
    def of(size: int) -> Sorter:
        """Allocate room for `size` keys."""
        counts = np.empty((2 << _MOST_BITS) + 2, np.int64)
        stack = np.empty(2 * (size // _SMALL + 1), np.int64)
        keys, items, spare_keys, spare_items = np.empty((4, size + 1), np.int64)
        return Sorter(keys, items, spare_keys, spare_items, counts, stack)


@inline
def key_of(value: float) -> int:
    """Return an integer that sorts as the value does, with blanks last."""
    bits = bits_of(value + 0.0)
    key: int = choose(value != value, BLANK_KEY, bits ^ ((bits >> 63) & BLANK_KEY))
    return key


@inline
def value_of(key: int) -> float:
    """Return the value that a key stands for."""
    return math.nan if key == BLANK_KEY else float_of(key ^ ((key >> 63) & BLANK_KEY))


@inline
def just_below(value: float) -> float:
    """Return the largest float that is less than a value."""
    return value_of(key_of(value) - (2 if value == 0 else 1))  # one below 0.0 is only -0.0


@inline
def _magnitude(number: int) -> int:
    return (bits_of(float(number + 1)) >> 52) - 1023


@helper
def sort(sorter: Sorter, size: int) -> None:
    """Sort the first `size` keys, with their items."""
    keys, items, counts, stack = sorter.keys, sorter.items, sorter.counts, sorter.stack
    stack[0], stack[1] = 0, size
    height = 2 if size > _SMALL else 0
    while height > 0:
        height -= 2
        start, end = stack[height], stack[height + 1]
        low = high = keys[start]
        for i in range(start, end):
            key = keys[unsigned(i)]
            low, high = choose(key < low, key, low), choose(key > high, key, high)
            sorter.spare_keys[unsigned(i)] = key
            sorter.spare_items[unsigned(i)] = items[unsigned(i)]
        if low == high:
            continue
        bits = min(_magnitude(end - start), _MOST_BITS)
        shift = max(_magnitude((high >> 2) - (low >> 2)) + 2 - bits, 0)
        base = low >> shift
        buckets = (high >> shift) - base + 1
        for bucket in range(buckets):
            counts[bucket] = 0
        for i in range(start, end):
            counts[unsigned((keys[unsigned(i)] >> shift) - base)] += 1
        position = start
        for bucket in range(buckets):
            count = counts[bucket]
            counts[bucket] = position
            if count > _SMALL:
                stack[height], stack[height + 1] = position, position + count
                height += 2
            position += count
        for i in range(start, end):
            key = sorter.spare_keys[unsigned(i)]
            place = counts[unsigned((key >> shift) - base)]
            counts[unsigned((key >> shift) - base)] = place + 1
            keys[unsigned(place)], items[unsigned(place)] = key, sorter.spare_items[unsigned(i)]
    # Only small buckets are still out of order.
    for i in range(1, size):
        key, item, j = keys[unsigned(i)], items[unsigned(i)], i
        while j > 0 and keys[unsigned(j - 1)] > key:
            keys[unsigned(j)], items[unsigned(j)] = keys[unsigned(j - 1)], items[unsigned(j - 1)]
            j -= 1
        keys[unsigned(j)], items[unsigned(j)] = key, item
