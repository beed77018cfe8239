"""A value that one task leaves for later ones, and that is spilled to a mapped file.

Dask would write and read a whole part again in every round. A round reads little of it, and a
mapped file is written once and costs only the pages that are touched.
"""

import mmap
import pickle
import tempfile
import weakref
from contextlib import suppress
from typing import IO, Any

import numpy as np
from distributed import get_worker
from distributed.protocol import dask_deserialize, dask_serialize

from treewright.arrays import offsets

_ALIGNED = 64
_SWEEP_SECONDS = 2

_spilled: dict[int, Kept] = {}
"""What Dask has spilled in this process. Its own file holds only the number."""


class Kept:
    """A value in memory, or in a file that has no name and goes when this does."""

    def __init__(self, value: Any) -> None:
        self._buffers: list[pickle.PickleBuffer] = []
        self._outline = pickle.dumps(value, 5, buffer_callback=self._buffers.append)
        self._sizes = np.array([buffer.raw().nbytes for buffer in self._buffers], np.int64)
        self._starts = offsets(-(-self._sizes // _ALIGNED) * _ALIGNED)
        self._value = value
        self._file: IO[bytes] | None = None
        self.holder: tuple[Any, Any] | None = None
        """The worker that holds this, and the key that it is held under."""

    def held(self) -> Kept:
        """Note that this is the result of the present task."""
        with suppress(ValueError):  # some of Dask's schedulers have no workers
            worker = get_worker()
            self.holder = worker, worker.get_current_task()
        return self

    def spill(self, folder: str) -> None:
        """Move the value to a file."""
        if self._file is None and self._starts[-1]:
            file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, file.close)
            for start, buffer in zip(self._starts.tolist(), self._buffers, strict=False):
                file.seek(start)
                file.write(buffer.raw())
            file.flush()
            self._file, self._value, self._buffers = file, None, []

    def get(self) -> Any:
        """Return the value."""
        value, file = self._value, self._file
        if file is None:
            return value
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        runs = zip(self._starts.tolist(), self._sizes.tolist(), strict=False)
        return pickle.loads(self._outline, buffers=[view[at : at + size] for at, size in runs])

    def __sizeof__(self) -> int:
        return len(self._outline) + int(self._starts[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Kept, (self.get(),)


def _sweep(number: int, worker: Any, key: Any) -> None:
    """Let go of a spilled value once Dask has."""
    if key in worker.data:
        worker.loop.call_later(_SWEEP_SECONDS, _sweep, number, worker, key)
    else:
        del _spilled[number]


def _spill(kept: Kept, context: Any = None) -> tuple[dict[str, int], list[bytes]]:
    if context is not None or kept.holder is None:  # it is on its way to, or from, another worker
        raise NotImplementedError
    (worker, key), number = kept.holder, id(kept)
    kept.spill(worker.local_directory)
    if number not in _spilled:
        _spilled[number] = kept
        worker.loop.call_later(_SWEEP_SECONDS, _sweep, number, worker, key)
    return {"number": number}, []


dask_serialize.register(Kept, _spill)
dask_deserialize.register(Kept, lambda header, _: _spilled[header["number"]])
