"""Seeded synthetic tables for the speed benchmarks."""

import numpy as np
import pandas as pd


def numeric(rows, columns=20, classes=2, seed=0, rows_seed=None):
    """Return normal columns and a noisy target that depends on eight of them, not linearly.

    With `classes=0` the target is the number itself; otherwise it is cut at even quantiles.
    `rows_seed` draws other rows of the same kind, for a table in parts.
    """
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    if rows_seed is not None:
        X = np.random.default_rng([seed, rows_seed]).standard_normal((rows, columns))
    signal = X[:, :5] @ rng.uniform(0.4, 1.2, 5) + X[:, 5] * X[:, 6] + np.sin(2 * X[:, 7])
    rng = rng if rows_seed is None else np.random.default_rng([seed, rows_seed, 1])
    y = signal + rng.standard_normal(rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return X, y


def mixed(rows, columns=20, seed=0):
    """Return a pandas table: half its columns are categories of 3 to 40 levels, 10% is blank."""
    X, y = numeric(rows, columns, seed=seed)
    rng = np.random.default_rng(seed + 1)
    table = {}
    for position in range(columns):
        values, blank = X[:, position], rng.random(rows) < 0.1
        if position % 2:
            levels = int(rng.integers(3, 41))
            ranks = np.searchsorted(np.quantile(values, np.arange(1, levels) / levels), values)
            codes = np.where(blank, -1, rng.permutation(levels)[ranks])
            table[f"c{position}"] = pd.Categorical.from_codes(
                codes, [f"v{i}" for i in range(levels)]
            )
        else:
            table[f"n{position}"] = np.where(blank, np.nan, values)
    return pd.DataFrame(table), y
