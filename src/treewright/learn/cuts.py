"""Choosing where in the gap between two values a cut goes."""

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset

_TIME_STEPS = (1e3, 1e6, 60e6, 3600e6, 86400e6)
_POWERS = np.array([float(10**power) for power in range(309)])


def _rounded(values: Array, exponents: Array) -> Array:
    """Round to powers of ten, in a way that gives the float nearest the decimal."""
    powers = _POWERS[np.minimum(np.abs(exponents), 308)]
    rounded: Array = np.where(
        exponents < 0, np.rint(values * powers) / powers, np.rint(values / powers) * powers
    )
    return rounded


def plain_cuts(low: Array, high: Array, kinds: Array | None = None) -> Array:
    """Return the shortest decimal, or the roundest time, in the middle quarter of each gap.

    `kinds` is 0 for a number, 1 for a date and 2 for any other kind of time.
    """
    with np.errstate(all="ignore"):
        middle, reach = low / 2 + high / 2, high / 8 - low / 8
        endless = np.where(
            low > -np.inf, low, np.where(high < np.inf, np.nextafter(high, -np.inf), 0.0)
        )
        cuts = np.where((low <= middle) & (middle < high) & (reach < np.inf), middle, endless)
        exponents = np.floor(np.log10(np.clip(2 * reach, 1e-308, 1e308))).astype(np.int64)
        candidates = [_rounded(middle, exponents), _rounded(middle, exponents + 1)]
        if kinds is not None:
            cuts = np.where((kinds > 0) & (high > low), np.floor(cuts), cuts)
            candidates = [np.where(kinds == 0, candidate, np.nan) for candidate in candidates]
            candidates += [
                np.where(kinds == 2, np.rint(middle / step) * step, np.nan) for step in _TIME_STEPS
            ]
        for candidate in candidates:
            fits = (np.abs(candidate - middle) <= reach) & (low <= candidate) & (candidate < high)
            cuts = np.where(fits, candidate, cuts)
    return cuts + 0.0


def _observed_cuts(low: Array, high: Array, values: Array) -> Array:
    """Return C4.5's cuts: the largest of a column's sorted values not above each middle."""
    middle = low / 2 + high / 2
    reach = np.minimum(middle + 4 * np.spacing(np.abs(middle)), np.nextafter(high, -np.inf))
    cuts: Array = values[values.searchsorted(reach, side="right") - 1]
    return cuts


def place_cuts(low: Array, high: Array, columns: Array, data: Dataset, observed: bool) -> Array:
    """Return a tree's keys, with each cut placed in its gap. Keys without a gap stay as they are.

    A cut in a sum has the column -1.
    """
    codes = {"numeric": 0, "date": 1, "datetime": 2, "time": 2, "duration": 2}
    kinds, listed = np.zeros(len(data.schema.columns) + 1, np.int64), data.schema.columns
    for column in np.bincount(columns[columns >= 0]).nonzero()[0].tolist():
        kinds[column] = codes.get(listed[column].kind, 0)
    keys, at = low.copy(), (movable := high > low).nonzero()[0]
    keys[at] = plain_cuts(low[at], high[at], kinds[columns[at]] if kinds.any() else None)
    if observed:
        movable &= (columns >= 0) & np.isfinite(low) & np.isfinite(high)
        for column in np.unique(columns[movable]).tolist():
            own, values = (
                movable & (columns == column),
                data.values(column),
            )
            values.sort()
            keys[own] = _observed_cuts(low[own], high[own], values)
    return keys
