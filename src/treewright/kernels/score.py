"""The one score.

Every criterion is a sum, over branches and statistics, of how far what a branch holds is from
what it would hold if the split told us nothing. The sum is the gain times the node's weight (for
chi-squared, the statistic). Each term is convex, which the bounds on bins rely on.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline
from treewright.kernels.machine import bits_of, choose, float_of

GINI, ENTROPY, CHI2, VARIANCE = range(4)

TINY = 1e-150
_BITS_PER_NAT = 1 / math.log(2)
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


class Table(NamedTuple):
    """The statistics of one column at one node, as running totals over its cells.

    A cell is a distinct value, a level or a bin. `sums[s, at + i]` totals statistic `s` over the
    first `i` cells, and position `cells + 1` adds the blanks. Statistic 0 is the weight. Then come
    the weights of the node's classes, or the sum and the squares of a centred target.
    """

    sums: Array
    at: int
    cells: int
    width: int


@inline
def between(table: Table, statistic: int, start: int, end: int) -> Any:
    """Return a statistic's total over the cells from `start` up to `end`."""
    return table.sums[statistic, table.at + end] - table.sums[statistic, table.at + start]


@inline
def blanks(table: Table, statistic: int) -> Any:
    """Return a statistic's total over the blanks."""
    return between(table, statistic, table.cells, table.cells + 1)


@inline
def positive(value: float) -> Any:
    """Keep a divisor or the argument of a logarithm away from zero."""
    return choose(value > TINY, value, TINY)


@inline
def log2(value: float) -> float:
    """Return the logarithm to double precision. Unlike the C library's, it can be vectorised."""
    exponent = (bits_of(value) - _ROOT_HALF_BITS) >> 52
    mantissa = float_of(bits_of(value) - (exponent << 52))
    z = (mantissa - 1.0) / (mantissa + 1.0)
    s = z * z
    s2 = s * s
    s4 = s2 * s2
    low = 1.0 + s * (1 / 3) + s2 * (1 / 5 + s * (1 / 7))
    middle = 1 / 9 + s * (1 / 11) + s2 * (1 / 13 + s * (1 / 15))
    series = low + s4 * (middle + s4 * (1 / 17 + s * (1 / 19)))
    return float(np.int32(exponent)) + (2 * _BITS_PER_NAT) * z * series


@inline
def term(criterion: int, observed: float, weight: float, rate: float) -> Any:
    """Score one statistic of one branch, whose rate in the whole node is `rate`."""
    expected = weight * rate
    gap = observed - expected
    if criterion == ENTROPY:
        return observed * log2(positive(observed) / positive(expected)) - gap * _BITS_PER_NAT
    return gap * gap / positive(choose(criterion == CHI2, expected, weight))


@inline
def scored(criterion: int, table: Table) -> int:
    """Return the end of the statistics that have a term: squares have none."""
    return 2 if criterion == VARIANCE else table.width


@helper
def branch_gain(
    criterion: int, table: Table, start: int, end: int, with_blanks: float, whole: int
) -> float:
    """Score the branch that holds a run of cells, against the first `whole` cells as the node."""
    weight = between(table, 0, start, end) + with_blanks * blanks(table, 0)
    gain = 0.0
    for s in range(1, scored(criterion, table)):
        observed = between(table, s, start, end) + with_blanks * blanks(table, s)
        gain += term(
            criterion, observed, weight, between(table, s, 0, whole) / between(table, 0, 0, whole)
        )
    return gain


@inline
def squared_deviations(table: Table, start: int, end: int) -> Any:
    """Return the sum of squared deviations from the mean in a run of cells."""
    total = between(table, 1, start, end)
    return between(table, 2, start, end) - total * (total / positive(between(table, 0, start, end)))


@inline
def information(weight: float, total: float) -> float:
    """Return one part's contribution to an entropy, in bits."""
    return -weight / total * log2(positive(weight / total))
