"""Rounds of work over the parts of a table. Every task is pure, so Dask can redo a lost one."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import batched
from operator import itemgetter
from typing import Any

import dask
from dask.delayed import delayed

from treewright.data.dataset import Dataset
from treewright.data.whole import Whole
from treewright.distributed.kept import Kept
from treewright.kernels.matrix import Matrix

_FAN_IN, _FETCHED = 8, 12


def tasks(name: str, function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """Return a task for each part, given each of its arguments for all the parts."""

    def task(*arguments: Any) -> Any:
        return function(*arguments)

    task.__name__ = name  # by which the scheduler learns how long such tasks take
    opaque = delayed(task)
    return [opaque(*arguments) for arguments in zip(*columns, strict=True)]


def _thinned[T](results: Sequence[Any], join: Callable[[T, T], T]) -> Sequence[Any]:
    """Join results on the workers until they are few enough to fetch."""
    while len(results) > _FETCHED:
        groups = [list(group) for group in batched(results, _FAN_IN, strict=False)]
        results = tasks("join", partial(reduce, join), groups)
    return results


def joined[T](results: Sequence[Any], join: Callable[[T, T], T]) -> T:
    """Run some tasks, and join their results in an order that depends only on their number."""
    fetched: Sequence[T] = dask.compute(*_thinned(results, join), optimize_graph=False)
    return reduce(join, fetched)


def leaving[T](pairs: Sequence[Any], join: Callable[[T, T], T]) -> tuple[list[Any], T]:
    """Run tasks that return pairs. Leave the first halves where they are, and join the second."""
    left = tasks("keep", lambda pair: Kept(pair[0]).held(), pairs)
    results = tasks("send", itemgetter(1), pairs)
    running = dask.persist(*left, *_thinned(results, join), optimize_graph=False)
    return list(running[: len(left)]), joined(running[len(left) :], join)


def _dataset(raw: Kept, encoded: Kept, steps: Sequence[Callable[[Dataset], Dataset]]) -> Dataset:
    """Put a part together. Numbers that needed no encoding are kept only once, as they came."""
    schema, columns, pieces, cache = encoded.get()
    raws = raw.get()
    columns = [
        raws[c.name].values if own is None else own
        for c, own in zip(schema.columns, columns, strict=True)
    ]
    data = Dataset(schema, Matrix(columns, len(pieces.rows)), pieces, 0, cache | {"raw": raws})
    for step in steps:
        data = step(data)
    return data


class Parts(Whole):
    """Encoded parts on the workers, and the steps that each goes through before a job."""

    def __init__(self, raws: list[Any], encoded: list[Any], steps: tuple[Any, ...] = ()) -> None:
        self._raws, self._encoded, self._steps = raws, encoded, steps

    def after(self, step: Callable[[Any], Any]) -> Parts:
        return Parts(self._raws, self._encoded, (*self._steps, step))

    def _tasks(self, job: Callable[[Any, Any], Any], states: Any) -> list[Any]:
        steps = self._steps

        def run(raw: Kept, encoded: Kept, state: Kept | None) -> Any:
            return job(_dataset(raw, encoded, steps), state and state.get())

        return tasks("round", run, self._raws, self._encoded, states or [None] * len(self._raws))

    def total[T](
        self, job: Callable[[Any, Any], T], join: Callable[[T, T], T], states: Any = None
    ) -> T:
        return joined(self._tasks(job, states), join)

    def advance[T](
        self, job: Callable[[Any, Any], tuple[Any, T]], join: Callable[[T, T], T], states: Any
    ) -> tuple[Any, T]:
        return leaving(self._tasks(job, states), join)
