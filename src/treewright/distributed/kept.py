"""Holding a value on a worker: in memory while there is room, and else in a mapped file.

Dask would spill and reread a whole part in every round. A round reads little of it, and a mapped
file costs only the pages that are touched.
"""

import mmap
import pickle
import tempfile
from typing import Any

import numpy as np

from treewright.arrays import offsets

_ROOMY = 0.35
"""Values stay in memory while a worker uses less than this share of its limit."""

_ALIGNED = 64


def _folder_if_short(size: int) -> str | None:
    from distributed import get_worker  # noqa: PLC0415

    try:
        worker = get_worker()
    except ValueError:  # one of Dask's schedulers without workers
        return None
    limit = worker.memory_manager.memory_limit
    short = limit and worker.monitor.get_process_memory() + size > _ROOMY * limit
    return str(worker.local_directory) if short else None


class Kept:
    """A value that one task leaves for later ones. Its file has no name, and goes when it does."""

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self._outline = pickle.dumps(value, 5, buffer_callback=buffers.append)
        self._sizes = np.array([buffer.raw().nbytes for buffer in buffers], np.int64)
        self._starts = offsets(-(-self._sizes // _ALIGNED) * _ALIGNED)
        self._value, self._file = value, None
        if self._starts[-1] and (folder := _folder_if_short(self._starts[-1])):
            self._value, self._file = None, tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            for start, buffer in zip(self._starts.tolist(), buffers, strict=False):
                self._file.seek(start)
                self._file.write(buffer.raw())
            self._file.flush()

    def get(self) -> Any:
        """Return the value."""
        if self._file is None:
            return self._value
        view = memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_COPY))
        runs = zip(self._starts.tolist(), self._sizes.tolist(), strict=False)
        return pickle.loads(self._outline, buffers=[view[at : at + size] for at, size in runs])

    def __sizeof__(self) -> int:
        return len(self._outline) + int(self._starts[-1]) * (self._file is None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kept, (self.get(),)

    def __del__(self) -> None:
        if getattr(self, "_file", None) is not None:
            self._file.close()  # type: ignore[union-attr]
