"""Time optimal trees beside ConTree: python benchmarks/optimal.py FOLDER_OF_ARFF_FILES."""

import sys
import time
from pathlib import Path

import numpy as np
import tables
from pycontree import ConTree
from sklearn import datasets

import treewright as tw

TUNED_ON = {"diabetes": 3, "segment-challenge": 3, "ionosphere": 3, "glass": 4}


def others():
    """Yield tables that the search was not tuned on."""
    yield "breast cancer", 3, *datasets.load_breast_cancer(return_X_y=True)
    yield "digits", 3, *datasets.load_digits(return_X_y=True)
    yield "wine", 4, *datasets.load_wine(return_X_y=True)
    concrete = tw.example("concrete").to_numpy()
    yield "concrete, in thirds", 3, concrete[:, :-1], np.digitize(concrete[:, -1], [27, 41])
    yield "synthetic, 1,000 × 10", 3, *tables.numeric(1000, 10)
    yield "synthetic, 50,000 × 20", 2, *tables.numeric(50_000)


def from_files(folder):
    """Yield the tables that it was."""
    for name, depth in TUNED_ON.items():
        table = tw.read_table(folder / f"{name}.arff")
        yield name, depth, table[:, :-1].to_numpy(), table[:, -1].to_physical().to_numpy()


def timed(model, X, y):
    """Return the training errors, and the best time of up to three fits."""
    times = []
    while len(times) < 3 and sum(times) < 5:
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return int((model.predict(X) != y).sum()), min(times)


if __name__ == "__main__":
    tw.TreeClassifier(algorithm="optimal").fit(*tables.numeric(30))  # compiles
    for group in (from_files(Path(sys.argv[1])), others()):
        ratios = []
        for name, depth, X, labels in group:
            y = np.unique(labels, return_inverse=True)[1]
            ours = tw.TreeClassifier(algorithm="optimal", max_depth=depth, time_limit=600)
            (errors, took), (their_errors, theirs) = (
                timed(m, X, y) for m in (ours, ConTree(depth))
            )
            ratios.append(theirs / took)
            print(
                f"{name}, depth {depth}: {errors} errors in {took:.2f} s; "
                f"ConTree {their_errors} in {theirs:.2f} s, {ratios[-1]:.1f} times as long"
            )
        print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.1f}")
