"""Each row's curvature and slope in boosting, as a pair of whole numbers."""

import math
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import inline, kernel
from treewright.kernels.machine import bits_of, choose, float_of

_ROUNDER = 1.5 * 2.0**52
"""Adding this leaves a number's nearest whole number in the low bits."""


@inline
def _pack(curvature: float, slope: float, factor: float, pairs: Array, i: int) -> None:
    pairs[2 * i], pairs[2 * i + 1] = np.int32(curvature * factor) | 1, np.int32(slope * factor)


@kernel
def pack(curvatures: Array, slopes: Array, weights: Array, scale: float, pairs: Array) -> None:
    """Weigh rows' two numbers, and round them to whole ones. No curvature becomes zero."""
    for i in range(len(weights)):
        _pack(curvatures[i], slopes[i], weights[i] * scale, pairs, i)


@inline
def _exp(value: float) -> Any:
    """Return e to a power, to eight digits. Unlike the C library's, it can be vectorised."""
    twos = choose(value < -60.0, -60.0, choose(value > 60.0, 60.0, value)) * (1 / math.log(2))
    rounded = twos + _ROUNDER
    x = (twos - (rounded - _ROUNDER)) * math.log(2)
    high = 1 / 24 + x * (1 / 120) + x * x * (1 / 720 + x * (1 / 5040))
    series = 1 + x + x * x * (1 / 2 + x * (1 / 6) + x * x * high)
    return float_of(bits_of(series) + (bits_of(rounded) << 52))


@kernel
def pack_logistic(scores: Array, y: Array, weights: Array, scale: float, pairs: Array) -> None:
    """Do the same for the log loss of two classes, given the log-odds of the second."""
    for i in range(len(weights)):
        chance = 1 / (1 + _exp(-scores[i]))
        _pack(chance * (1 - chance), y[i] - chance, weights[i] * scale, pairs, i)
