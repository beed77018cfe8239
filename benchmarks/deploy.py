"""Time the exports of 2,000 leaves, and scoring a file: python benchmarks/deploy.py (Linux)."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import tables

import treewright as tw
from treewright.export.formats import FORMATS

WATCHED = """
import re, sys, threading, time
from treewright.cli.main import run
peak = [0]
def watch():
    while True:
        peak.append(int(re.search(r"RssAnon:\\s+(\\d+)", open("/proc/self/status").read())[1]))
        time.sleep(0.02)
threading.Thread(target=watch, daemon=True).start()
run(sys.argv[1:])
print(max(peak) // 1000)
"""


def exports(X, y):
    """Time each format once, on a tree that nothing has been worked out for."""
    settings = {"algorithm": "cart", "pruning": "none"}
    for missing in ("learn", "fractional"):
        model = tw.TreeClassifier(**settings, missing=missing, max_leaf_nodes=2000)
        tree, small = model.fit(X, y).tree_, model.set_params(max_leaf_nodes=3).fit(X, y).tree_
        times = {}
        for name in FORMATS if missing == "learn" else ("sql", "python"):
            small.export(name)  # loads the format's library
            fresh, start = tw.Tree.from_json(tree.to_json()), time.perf_counter()
            fresh.export(name)
            times[name] = time.perf_counter() - start
        print(missing, ", ".join(f"{name} {took:.2f} s" for name, took in times.items()))


def scoring(table, y, folder):
    """Time `treewright predict` on CSV files of two sizes, and watch its own memory."""
    tw.TreeClassifier().fit(table, y).tree_.save(model := folder / "m.json")
    for copies in (5, 50):
        pl.concat([table] * copies).write_csv(data := folder / "rows.csv")
        command = [sys.executable, "-c", WATCHED, "predict", model, data, "-o", folder / "out.csv"]
        start = time.perf_counter()
        peak = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        took, size = time.perf_counter() - start, data.stat().st_size / 1e6
        print(f"{len(table) * copies:,} rows, {size:,.0f} MB: {took:.1f} s in {peak} MB of memory")


if __name__ == "__main__":
    X, y = tables.mixed(200_000)
    exports(X[:50_000], y[:50_000])
    with tempfile.TemporaryDirectory() as folder:
        scoring(pl.from_pandas(X), y, Path(folder))
