"""The 95% interval of a share."""

import math

Z = 1.959964


def wilson(share: float, rows: float) -> tuple[float, float]:
    """Return a 95% interval for a share of some rows."""
    middle = (share + Z**2 / (2 * rows)) / (1 + Z**2 / rows)
    reach = Z * math.sqrt(max(share * (1 - share), 0) / rows + (Z / (2 * rows)) ** 2)
    reach /= 1 + Z**2 / rows
    return max(middle - reach, 0.0), min(middle + reach, 1.0)
