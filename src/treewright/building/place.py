"""The training rows at one node, with what has been found out about them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, cast

from treewright.data.dataset import Dataset

_MOST_PLACES = 16


class Memo:
    """Answers that are slow to work out."""

    def __init__(self) -> None:
        self._found, self._lock = dict[Hashable, Any](), threading.RLock()

    def once[T](self, key: Hashable, work: Callable[[], T]) -> T:
        """Work something out. Parts of a page ask together, and one answer serves them all."""
        if key not in self._found:
            with self._lock:
                if key not in self._found:
                    self._found[key] = work()
        return cast(T, self._found[key])


class Place(Memo):
    """It outlives any edit that leaves the way to its node alone."""

    def __init__(self, rows: Dataset) -> None:
        super().__init__()
        self.rows = rows


class Places:
    """The places that were visited last."""

    def __init__(self) -> None:
        self._kept, self._lock = OrderedDict[Hashable, Place](), threading.Lock()

    def get(self, key: Hashable) -> Place | None:
        """Return a place, if it is still kept."""
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def keep(self, key: Hashable, rows: Dataset) -> Place:
        """Add a place, unless another thread just has."""
        with self._lock:
            place = self._kept.setdefault(key, Place(rows))
            if len(self._kept) > _MOST_PLACES:
                self._kept.popitem(last=False)
            return place
