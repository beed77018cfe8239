"""Tail probabilities of chi-squared. SciPy is imported late, because it is slow to load."""

import numpy as np

from treewright.arrays import Array


def critical_chi2(freedom: Array, significance: float) -> Array:
    """Return the statistic that is exceeded by chance with a given probability."""
    from scipy.special import chdtri  # noqa: PLC0415

    critical: Array = chdtri(freedom, significance)
    return critical


def log2_p_value(statistic: Array, freedom: Array) -> Array:
    """Return log2 of the chance of a larger statistic, even where that chance underflows."""
    from scipy.special import chdtrc, gammaln  # noqa: PLC0415

    a, x = freedom / 2, statistic / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        p = chdtrc(freedom, statistic)
        # The start of Legendre's continued fraction, which is ample this far into the tail.
        fraction = x + 1 - a + (a - 1) / (x + 3 - a + 2 * (a - 2) / (x + 5 - a))
        far = a * np.log(x) - x - gammaln(a) - np.log(fraction)
        logs: Array = np.where(p > 1e-290, np.log(p), far) / np.log(2)
    return logs
