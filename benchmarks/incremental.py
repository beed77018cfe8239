"""Time adding 100 rows to 500,000, beside a refit: python benchmarks/incremental.py."""

import time

import numpy as np
import tables

import treewright as tw

ROWS, BATCH, BATCHES = 500_000, 100, 100
SETTINGS = {"algorithm": "cart", "pruning": "none", "max_depth": 8}


def timed(work, *arguments):
    """Return how long a call takes, in milliseconds."""
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    for seed in (0, 1):
        X, y = tables.mixed(ROWS + BATCH * BATCHES, seed=seed)
        model, refit = tw.IncrementalTreeClassifier(**SETTINGS), tw.TreeClassifier(**SETTINGS)
        model.fit(X[:ROWS], y[:ROWS])
        updates, refits = [], []
        for end in range(ROWS + BATCH, len(y) + 1, BATCH):
            updates.append(timed(model.partial_fit, X[end - BATCH : end], y[end - BATCH : end]))
            if len(updates) % 10 == 0:
                refits.append(timed(refit.fit, X[:end], y[:end]))
                assert refit.tree_ == model.tree_
        update, whole = np.median(updates), np.median(refits)
        print(
            f"Median {update:.1f} ms, against {whole:.0f} ms: {whole / update:.1f} times as fast. "
            f"Mean {np.mean(updates[1:]):.0f} ms after the first, which took {updates[0]:.0f} ms."
        )
