"""Every feature through each interface: python benchmarks/everything.py [TABLE ... | first-use]

Each table is timed in a process of its own, warm, as the best of up to three runs. Memory is the
peak that a run adds. The peer is LightGBM where it does the same job; YDF for a forest, and for one
tree of many classes; and Polars for reading.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import psutil
import tables
from ensembles import Ydf
from speed import THREADS, light_gbm, ours, ydf_cart

import treewright as tw
from treewright.workbench.commands import COMMANDS
from treewright.workbench.session import Session


def named(X, y):
    """Return an array as a table."""
    return pd.DataFrame(X).add_prefix("x"), y


def many_levels():
    """Return a table with a column of 10,000 levels."""
    X, y = named(*tables.numeric(200_000))
    ranks = X["x0"].rank().to_numpy(int) * 10_000 // 200_001
    X["x0"] = pd.Categorical(np.random.default_rng(0).permutation(10_000)[ranks].astype(str))
    return X, y


def in_order():
    """Return a table whose columns are nearly sorted, as a log's are."""
    X, y = tables.numeric(1_000_000)
    X = X / 10 + np.linspace(0, 1, len(X))[:, None]
    return named(X, np.where(np.arange(len(X)) // 50_000 % 3 == 0, 1, y))


def mostly_blank():
    """Return a table of which 80% is blank."""
    X, y = tables.numeric(1_000_000)
    return named(np.where(np.random.default_rng(1).random(X.shape) < 0.8, np.nan, X), y)


TABLES = {
    "small": lambda: tables.mixed(1000),
    "large": lambda: tables.mixed(1_000_000),
    "wide": lambda: named(*tables.numeric(2000, 2000)),
    "classes": lambda: named(*tables.numeric(100_000, classes=50)),
    "levels": many_levels,
    "sorted": in_order,
    "blanks": mostly_blank,
}


def command(*words):
    """Run the command line."""
    subprocess.run(
        [sys.executable, "-m", "treewright", *map(str, words)], check=True, capture_output=True
    )


def in_workbench(table):
    """Open a table, list its candidates, split it and score it, as a page would ask."""
    session = Session(COMMANDS, tw.Builder(table, "y", task="classification"))
    for name, given in (
        ("candidates", {"at": ""}),
        ("grow", {"at": "", "levels": 1}),
        ("score", {}),
    ):
        reply = json.loads(session.handle(name, {"revision": session.revision, **given}))
        while "job" in reply:
            reply = json.loads(session.handle("wait", {"job": reply["job"]}))
        assert "error" not in reply, reply


def features(X, y, folder):
    """Yield each feature's name, its work, and a peer's or None."""
    table, kept, few = X.assign(y=y), {}, slice(None, None, -(-len(y) // 50_000))
    data, model = folder / "data.parquet", folder / "model.json"
    table.to_parquet(data)
    pl.read_parquet(data).write_csv(text := folder / "data.csv")
    rounds = {"n_estimators": 10 if y.max() < 2 else 1, "n_jobs": THREADS}

    def keep(name, work):
        return lambda: kept.update({name: work()})

    yield (
        "CART, depth 8",
        keep("tree", lambda: ours(X, y, max_depth=8).tree_),
        keep("peer", lambda: light_gbm(X, y, y.max() + 1)),  # many classes as one number
    )
    if y.max() > 1:
        yield (
            "the same, beside YDF",
            lambda: ours(X, y, max_depth=8),
            lambda: ydf_cart(X, y, max_depth=8),
        )
    yield "predict", lambda: kept["tree"].predict(X), lambda: kept["peer"].predict(X)
    yield "the default tree", lambda: tw.TreeClassifier().fit(X, y), None
    yield (
        "evaluate it, 30% held out",
        lambda: tw.evaluate(tw.TreeClassifier(), X, y, method="holdout"),
        None,
    )
    yield "C4.5, 50,000 rows", lambda: tw.TreeClassifier(algorithm="c45").fit(X[few], y[few]), None
    yield "rules, 50,000 rows", lambda: tw.RuleClassifier().fit(X[few], y[few]), None
    yield (
        "forest of 10, 50,000 rows",
        lambda: tw.ForestClassifier(n_estimators=10).fit(X[few], y[few]),
        lambda: Ydf(10).fit(X[few], y[few]),
    )
    yield (
        "boosting, 10 rounds or 1",
        lambda: tw.GradientBoostingClassifier(**rounds).fit(X, y),
        lambda: lightgbm.LGBMClassifier(verbose=-1, **rounds).fit(X, y),
    )
    yield "read it from CSV", lambda: tw.read_table(text), lambda: pl.read_csv(text)
    yield "SQL", lambda: kept["tree"].export("sql", table="t"), None
    yield "report", lambda: kept["tree"].report(X, y), None
    yield "workbench: open, list, split", lambda: in_workbench(table), None
    yield (
        "command: fit",
        lambda: command("fit", data, "-t", "y", "--task", "classification", "-o", model),
        None,
    )
    yield (
        "command: predict",
        lambda: command("predict", model, data, "-o", folder / "out.parquet"),
        None,
    )


def measure(work, runs):
    """Return the least seconds of some runs, and the most megabytes that one added."""
    process, done, times = psutil.Process(), threading.Event(), []
    peaks = [process.memory_info().rss]

    def watch():
        while not done.wait(0.05):
            try:
                peaks.append(sum(p.memory_info().rss for p in (process, *process.children())))
            except psutil.Error:
                continue

    threading.Thread(target=watch, daemon=True).start()
    while len(times) < runs and (len(times) < 2 or sum(times) < 2):  # the first may compile
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    done.set()
    return min(times), (max(peaks) - peaks[0]) / 2**20


def run(name, runs):
    """Time every feature on one table."""
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for feature, work, peer in features(*TABLES[name](), Path(folder)):
            seconds, megabytes = measure(work, runs)
            versus = f"  peer {measure(peer, 3)[0] / seconds:5.1f} times as long" if peer else ""
            print(f"{name:8}{feature:30}{seconds:8.3f} s {megabytes:6.0f} MB{versus}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        run(sys.argv[2], int(sys.argv[3]))
        sys.exit()
    for case in sys.argv[1:] or [*TABLES, "first-use"]:
        with tempfile.TemporaryDirectory() as empty:
            # With no compiled code at hand, each feature pays for what no earlier one needed.
            cold = {"NUMBA_CACHE_DIR": empty} if case == "first-use" else {}
            given = ["small", "1"] if cold else [case, "3"]
            print(f"--- {case}", flush=True)
            subprocess.run(
                [sys.executable, __file__, "--here", *given], check=True, env=os.environ | cold
            )
