"""Time the first fit ever, then the command line: python benchmarks/startup.py"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import treewright

LARGE = """
import numpy as np, treewright as tw
X = np.random.default_rng(0).normal(size=(100_000, 5))
table = {**dict(enumerate(X.T)), "text": (X[:, 0] > 1).astype(str)}
tw.TreeClassifier().fit(table, X[:, 1] > X[:, 2])
"""


def timed(cache, *arguments):
    """Return how long Python takes with some arguments and a folder for compiled code."""
    start = time.perf_counter()
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def main():
    """Print the times."""
    compileall.compile_dir(Path(treewright.__file__).parent, quiet=1)
    fit = ["-m", "treewright", "fit", "--example", "credit"]
    with tempfile.TemporaryDirectory() as cache:
        print(f"first fit ever: {timed(cache, *fit):.1f} s")
        for name, command in (("fit --example credit", fit), ("--help", [*fit[:2], "--help"])):
            print(f"{name}: {min(timed(cache, *command) for _ in range(5)):.2f} s")
    firsts = {name: [*fit, "--algorithm", name] for name in ("c45", "chaid")}
    for name, command in (firsts | {"100,000 mixed rows": ["-c", LARGE]}).items():
        with tempfile.TemporaryDirectory() as cache:
            print(f"first fit ever, {name}: {timed(cache, *command):.1f} s")


if __name__ == "__main__":
    main()
