"""Rounds of work over the parts of a table. Every task is pure, so Dask can redo a lost one."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import itemgetter
from typing import Any, TypeVar

import dask
from dask.delayed import delayed

from treewright.data.dataset import Dataset
from treewright.data.whole import Whole
from treewright.distributed.kept import Kept
from treewright.kernels.matrix import Matrix

T = TypeVar("T")

_FAN_IN = 8


def shared(value: Any) -> Any:
    """Put a value in the graph once, for many tasks to use."""
    return delayed(value, traverse=False)


def _fold(join: Callable[[T, T], T], *results: T) -> T:
    return reduce(join, results)


def joined(results: Sequence[Any], join: Callable[[T, T], T]) -> Any:
    """Return the task that joins some results, in an order that depends only on their number."""
    own = shared((join,))
    while len(results) > 1:
        groups = (results[at : at + _FAN_IN] for at in range(0, len(results), _FAN_IN))
        results = [
            delayed(lambda box, *rest: _fold(box[0], *rest))(own, *group) for group in groups
        ]
    return results[0]


def leaving(pairs: Sequence[Any], join: Callable[[T, T], T]) -> tuple[list[Any], T]:
    """Run tasks that return pairs. Leave the first halves where they are, and join the second."""
    left, results = ([delayed(itemgetter(k))(pair) for pair in pairs] for k in (0, 1))
    *left, total = dask.persist(*left, joined(results, join))
    return left, total.compute()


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


def _run(request: tuple[Any, Any], raw: Kept, encoded: Kept, state: Kept | None) -> tuple[Any, Any]:
    steps, job = request
    new, result = job(_dataset(raw, encoded, steps), state and state.get())
    return None if new is None else Kept(new), result


class Parts(Whole):
    """Encoded parts on the workers, and the steps that each goes through before a job."""

    def __init__(self, raws: list[Any], encoded: list[Any], steps: tuple[Any, ...] = ()) -> None:
        self._raws, self._encoded, self._steps = raws, encoded, steps

    def after(self, step: Callable[[Any], Any]) -> "Parts":
        return Parts(self._raws, self._encoded, (*self._steps, step))

    def _tasks(self, job: Any, states: Any, task: Any) -> list[Any]:
        request = shared((self._steps, job))
        parts = zip(self._raws, self._encoded, states or [None] * len(self._raws), strict=True)
        return [delayed(task)(request, *part) for part in parts]

    def total(
        self, job: Callable[[Any, Any], T], join: Callable[[T, T], T], states: Any = None
    ) -> T:
        results = self._tasks(lambda *own: (None, job(*own)), states, lambda *own: _run(*own)[1])
        total: T = joined(results, join).compute()
        return total

    def advance(
        self, job: Callable[[Any, Any], tuple[Any, T]], join: Callable[[T, T], T], states: Any
    ) -> tuple[Any, T]:
        return leaving(self._tasks(job, states, _run), join)
