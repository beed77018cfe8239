"""Fit on a cluster of two worker processes: python benchmarks/cluster.py CASE FOLDER

peers    10,000,000 rows of 20 in the workers' memory, beside XGBoost and LightGBM
large    50,000,000 rows of 20 from Parquet, with 4 GB for the workers; FOLDER needs 9 GB
medium   the same with 10,000,000 rows, to compare the client's memory
"""

import pickle
import resource
import sys
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import tables
from distributed import Client, LocalCluster, wait

import treewright as tw
from treewright.distributed.rounds import Parts

PART = 1_000_000
SETTINGS = {"algorithm": "cart", "pruning": "none", "max_depth": 8}


TIMES = {}


def write(path, seed):
    """Write one part."""
    if not path.exists():
        X, y = tables.numeric(PART, rows_seed=seed)
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(
            path, compression=None, use_dictionary=False
        )
    return str(path)


def timed(name, work):
    """Print the seconds of each of three runs. The first may compile."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(round(time.perf_counter() - start, 2))
    TIMES[name] = times


def peers(client, table):
    """Time one tree of depth 8."""
    import lightgbm  # noqa: PLC0415
    import xgboost.dask  # noqa: PLC0415

    table = table.persist()
    wait(table)
    X, y = table.drop(columns="y"), table["y"]
    timed("Treewright", lambda: tw.TreeClassifier(**SETTINGS).fit(X, y))
    light = lightgbm.DaskLGBMClassifier(n_estimators=1, max_depth=8, num_leaves=256, verbose=-1)
    timed("LightGBM", lambda: light.fit(X, y))
    settings = {"objective": "binary:logistic", "max_depth": 8, "tree_method": "hist"}
    timed(
        "XGBoost",
        lambda: xgboost.dask.train(
            client, settings, xgboost.dask.DaskQuantileDMatrix(client, X, y), 1
        ),
    )


def logged(method):
    """Print the size of what each round returns."""

    def run(*arguments):
        start, result = time.perf_counter(), method(*arguments)
        said = result[1] if method.__name__ == "advance" else result
        size = len(pickle.dumps(said)) / 1e6
        print(
            f"  {type(said).__name__:8} {size:6.2f} MB {time.perf_counter() - start:5.1f} s",
            flush=True,
        )
        return result

    return run


def large(table):
    """Fit once, and report the rounds and the client's memory."""
    Parts.total, Parts.advance = logged(Parts.total), logged(Parts.advance)
    start = time.perf_counter()
    tree = tw.TreeClassifier(**SETTINGS).fit(table.drop(columns="y"), table["y"]).tree_
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{tree.nodes.stats[0, 0]:,.0f} rows, {tree.n_leaves} leaves: "
        f"{time.perf_counter() - start:.0f} s, client {peak:.0f} MB"
    )


if __name__ == "__main__":
    case, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    limit = "10GB" if case == "peers" else "2GB"
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": limit}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as own, Client(own) as client:
        seeds = np.arange(50 if case == "large" else 10).tolist()
        files = dask.compute(*(dask.delayed(write)(folder / f"{s}.parquet", s) for s in seeds))
        table = dd.read_parquet(list(files))
        peers(client, table) if case == "peers" else large(table)
    print(*(f"{name}: {times}" for name, times in TIMES.items()), sep="\n")
