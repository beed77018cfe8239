"""Seeded random tables."""

import numpy as np
import polars as pl

import treewright as tw
from treewright.data.encode import encode
from treewright.learn.draft import Draft
from treewright.learn.frontier import Frontier
from treewright.learn.plan import plan_for
from treewright.learn.presorted import Presorted
from treewright.learn.search import Search
from treewright.settings import ClassSettings

POLICIES = ["learn", "branch", "majority", "impute", "fractional"]


def random_table(seed, rows=40, classes=2, levels=5, weighted=None, blanks=0.2):
    """Return a table of every sort of column, a target that depends on all of them, and weights."""
    rng = np.random.default_rng(seed)
    real, whole = rng.normal(size=rows).round(1), rng.integers(0, 6, rows).astype(float)
    codes = rng.integers(0, levels, rows)
    signal = (
        np.sin(3 * real) + (whole == 2) + rng.normal(size=levels)[codes] + rng.normal(size=rows) / 2
    )
    y = (
        np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)
        if classes
        else signal
    )
    columns = {"real": real, "whole": whole, "level": [f"v{code:03}" for code in codes]}
    table = pl.DataFrame(
        pl.Series(name, values).set(
            pl.Series(rng.random(rows) < blanks * rng.integers(0, 3) / 2), None
        )
        for name, values in columns.items()
    )
    weighted = seed % 2 if weighted is None else weighted
    return table, y, rng.uniform(1, 3, rows) if weighted else np.ones(rows)


def as_floats(series):
    if series.dtype == pl.String:
        series = series.str.strip_prefix("v")
    return series.cast(pl.Float64).to_numpy()


def plain(classes=2, **settings):
    """Return an unpruned CART estimator, with some settings changed."""
    kind = tw.TreeClassifier if classes else tw.TreeRegressor
    return kind(**{"algorithm": "cart", "pruning": "none", **settings})


def at_root(table, y, **settings):
    """Return the root as a source, and each column's best split there."""
    settings = ClassSettings(**settings)
    data = encode(table, y, None, settings)
    root = Frontier.roots(data.pieces)
    source = Presorted.of(
        Search(data, plan_for(settings, data)), Draft(data, root.pieces, root.starts), root
    )
    return source, source.survey(np.empty((0, 2)))
