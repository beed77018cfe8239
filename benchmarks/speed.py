"""Time Treewright beside its peers, in one run: python benchmarks/speed.py [CASE ...]

Each time runs from an in-memory table to a fitted model, warm, and is the best of several runs
(of one, where a run takes more than five seconds).
"""

import argparse
import time
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import tables
import ydf
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treewright as tw

THREADS = 2
MILLION = 1_000_000


def best_time(work):
    """Return the least time of some runs. The first may compile, and never counts if quick."""
    times = []
    while len(times) < 5 or (sum(times) < 1 and len(times) < 2000):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if min(times) > 5:
            break
    return min(times)


def ours(X, y, classes=2, **settings):
    """Fit plain, exact CART unless the settings say otherwise."""
    kind = tw.TreeClassifier if classes else tw.TreeRegressor
    return kind(**{"algorithm": "cart", "pruning": "none", "n_jobs": THREADS, **settings}).fit(X, y)


def scikit_learn(X, y, classes=2, **settings):
    """Fit scikit-learn's tree. Categories go in as their codes, which is its quickest way."""
    if isinstance(X, pd.DataFrame):
        X = X.apply(lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c)
    return (DecisionTreeClassifier if classes else DecisionTreeRegressor)(**settings).fit(X, y)


def light_gbm(X, y, classes=2, max_depth=8, **_):
    """Grow one LightGBM tree, its Dataset included. Many classes are fitted as one number."""
    settings = {
        "objective": "binary" if classes == 2 else "regression",
        "max_depth": max_depth,
        "num_leaves": 2**max_depth,
        "min_data_in_leaf": 1,
        "num_threads": THREADS,
        "verbose": -1,
    }
    return lightgbm.train(settings, lightgbm.Dataset(X, y), num_boost_round=1)


def ydf_cart(X, y, classes=2, max_depth=None, **_):
    """Fit YDF's CART without pruning. Its depth counts the root."""
    if isinstance(X, pd.DataFrame):
        table = X.assign(y=y)
    else:
        table = {f"x{i}": X[:, i] for i in range(X.shape[1])} | {"y": y}
    learner = ydf.CartLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if classes else ydf.Task.REGRESSION,
        max_depth=-1 if max_depth is None else max_depth + 1,
        min_examples=1,
        validation_ratio=0.0,
        num_threads=THREADS,
    )
    return learner.train(table, verbose=0)


PEERS = {"LightGBM": light_gbm, "YDF": ydf_cart, "scikit-learn": scikit_learn}


def fitting(make, peers=tuple(PEERS), only_ours=None, **settings):
    """Return the work of each tool on one table."""
    X, y = make()
    work = {"Treewright": partial(ours, X, y, **settings, **(only_ours or {}))}
    return work | {name: partial(PEERS[name], X, y, **settings) for name in peers}


def predicting(rows, **settings):
    """Return the work of predicting with trees that both tools grew on the same rows."""
    X, y = tables.numeric(MILLION)
    trees = {"Treewright": ours, "scikit-learn": scikit_learn}
    models = {name: fit(X[:100_000], y[:100_000], **settings) for name, fit in trees.items()}
    return {name: partial(model.predict, X[:rows]) for name, model in models.items()}


def default_against(rows, peer):
    """Return the work of the default tree, and of scikit-learn as a careful user would run it."""
    X, y = tables.numeric(rows)
    own = tw.TreeClassifier(n_jobs=THREADS)
    return {"Treewright": partial(own.fit, X, y), "scikit-learn": partial(peer.fit, X, y)}


def grid_search():
    """Return a search over 8 prices for a leaf, with 5 folds."""
    grid = {"ccp_alpha": np.geomspace(1e-4, 3e-2, 8)}
    return GridSearchCV(DecisionTreeClassifier(), grid, cv=5, n_jobs=THREADS)


def pure_noise():
    """Return the table on which the bounds on bins are least help."""
    return tables.numeric(MILLION)[0], np.random.default_rng(1).integers(2, size=MILLION)


def numeric(*shape, **options):
    """Put off making a table until its case runs."""
    return partial(tables.numeric, *shape, **options)


CASES = {
    "depth-8": partial(fitting, numeric(MILLION), max_depth=8),
    "regression": partial(fitting, numeric(MILLION, classes=0), classes=0, max_depth=8),
    "7-classes": partial(fitting, numeric(MILLION, classes=7), classes=7, max_depth=8),
    "entropy": partial(fitting, numeric(MILLION), criterion="entropy", max_depth=8),
    "mixed": partial(fitting, partial(tables.mixed, MILLION), max_depth=8),
    "noise": partial(fitting, pure_noise, ["LightGBM"], max_depth=8),
    "unlimited": partial(fitting, numeric(200_000), ["YDF", "scikit-learn"]),
    "c45": partial(
        fitting, numeric(200_000), ["scikit-learn"], {"algorithm": "c45", "pruning": None}
    ),
    "small": partial(fitting, numeric(1000), ["scikit-learn"]),
    "wide": partial(fitting, numeric(2000, 2000), ["scikit-learn"]),
    "default": partial(default_against, 5000, grid_search()),
    "default-large": partial(default_against, MILLION, DecisionTreeClassifier(max_depth=8)),
    "predict": partial(predicting, MILLION, max_depth=8),
    "predict-deep": partial(predicting, MILLION),
    "predict-one": partial(predicting, 1, max_depth=8),
}


def main():
    """Run the chosen cases and print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    for case in parser.parse_args().cases:
        work = CASES[case]()
        work["Treewright"]()
        times = {name: best_time(run) for name, run in work.items()}
        own = times.pop("Treewright")
        peers = ", ".join(
            f"{name} {took:.3g} s ({took / own:.1f}×)" for name, took in times.items()
        )
        print(f"| {case} | {own:.3g} s | {peers} |", flush=True)


if __name__ == "__main__":
    main()
