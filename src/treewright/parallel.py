"""Running kernels on several threads.

Jobs write to separate places and never share a sum, so results do not depend on the threads.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, cast

import numpy as np

from treewright.arrays import Array

GRAIN = 60_000
"""Cells of work below which waking another thread costs more than it saves."""

SIDE_BY_SIDE = 20_000_000
"""Above this many cells, whole fits take turns and share the threads, which bounds the memory."""


def thread_count(n_jobs: int | None) -> int:
    """Turn `n_jobs` into threads: None and -1 are all cores, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, (os.process_cpu_count() or 1) + 1 + (n_jobs or -1))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # One pool for each process, because threads do not survive a fork.
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="treewright")


def each[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], threads: int
) -> list[Result]:
    """Return `function(job)` for every job. The calling thread works too, so calls may nest."""
    if threads == 1 or len(jobs) < 2:
        return [function(job) for job in jobs]
    results: list[Result | None] = [None] * len(jobs)
    waiting = iter(range(len(jobs)))

    def work() -> None:
        try:
            for index in waiting:
                results[index] = function(jobs[index])
        finally:
            for _ in waiting:  # after an error or Ctrl-C, leave the others nothing to start
                pass

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        work()
    finally:
        for running in [helper for helper in helpers if not helper.cancel()]:
            running.result()
    return cast(list[Result], results)


def ahead[Result](items: Iterator[Result]) -> Iterator[Result]:
    """Yield some items, none of them None, while another thread makes the next."""
    coming = _pool(os.getpid()).submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = _pool(os.getpid()).submit(next, items, None)
        yield item


def spans(work: Array, threads: int, most: int | None = None) -> list[slice]:
    """Cut a list of items into runs of about equal work, given the offsets of the items' work.

    No run is much above `most`, unless it is a single item.
    """
    total, items = int(work[-1]), len(work) - 1
    count = 1 if threads == 1 else min(4 * threads, total // GRAIN)
    if most is not None:
        count = max(count, -(-total // most))
    if count <= 1:
        return [slice(0, items)]
    edges = work.searchsorted(np.arange(1, count) * (total / count)).tolist()
    return [slice(a, b) for a, b in pairwise([0, *edges, items]) if b > a]


def even_spans(items: int, work_each: int, threads: int) -> list[slice]:
    """Cut a list of items of equal work into runs."""
    count = 1 if threads == 1 else max(1, min(2 * threads, items, items * work_each // GRAIN))
    return [slice(items * i // count, items * (i + 1) // count) for i in range(count)]


def is_spread(table: Any) -> bool:
    """Return whether a table or a column is one of Dask's."""
    return hasattr(type(table), "map_partitions") and hasattr(table, "__dask_graph__")


def _unpacked(function: Array, job: Any) -> Any:
    return pickle.loads(function.tobytes())(job)


def spread[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], threads: int
) -> list[Result]:
    """Do as `each` does, but on a Dask cluster while that is joblib's backend."""
    joblib = sys.modules.get("joblib")
    if (
        joblib is None
        or type(joblib.parallel.get_active_backend()[0]).__name__ != "DaskDistributedBackend"
    ):
        return each(function, jobs, threads)
    import cloudpickle  # noqa: PLC0415

    # As one array, the function and its table are sent to each worker only once.
    packed = np.frombuffer(cloudpickle.dumps(function), np.uint8)
    return list(joblib.Parallel(n_jobs=-1)(joblib.delayed(_unpacked)(packed, job) for job in jobs))
