"""A tree while it grows: arrays with room to spare."""

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.errors import DataError
from treewright.kernels.divide import Tally, count_all
from treewright.kernels.install import Keys, install
from treewright.kernels.tables import Tables
from treewright.learn.search import Search
from treewright.model.nodes import NODE

MOST_NODES = 20_000_000
_FIRST_ROOM = 512


def _enlarged(array: Array, size: int) -> Array:
    larger = np.zeros((size, *array.shape[1:]), array.dtype)
    larger.view(np.uint8)[: len(array) * (array.itemsize if array.ndim == 1 else 1)] = array.view(
        np.uint8
    )
    return larger


class Draft:
    """The nodes so far, and what growth needs to remember about each."""

    def __init__(self, data: Dataset) -> None:
        self.n_nodes, self.n_keys = 1, 0
        self.records = np.zeros(_FIRST_ROOM, NODE)
        self.stats = np.zeros((_FIRST_ROOM, data.width))
        self.sizes = np.zeros(_FIRST_ROOM, np.int64)
        """The number of pieces in each node."""
        self.mixed = np.zeros(_FIRST_ROOM, bool)
        """Whether the targets in each node differ."""
        self.places = np.zeros(_FIRST_ROOM, np.int64)
        """Where each new node's pieces are to be put, or -1."""
        self.limits = np.zeros((_FIRST_ROOM, 2))
        """The range within which monotone constraints keep each node's mean."""
        self.keys = Keys(
            np.zeros(_FIRST_ROOM), np.zeros(_FIRST_ROOM), np.zeros(_FIRST_ROOM, np.int32)
        )
        tally = Tally.of(1, data.width, data.classify)
        self.mixed[0] = count_all(data.pieces, np.zeros(len(data), np.int32), tally)
        self.stats[0], self.sizes[0] = tally.stats[1], len(data)
        self.records["share"][0], self.limits[0] = 1.0, (-np.inf, np.inf)

    def _reserve(self, nodes: int, keys: int) -> None:
        if self.n_nodes + nodes > MOST_NODES:
            raise DataError(
                f"The tree would pass the limit of {MOST_NODES:,} nodes. Set max_depth or "
                "min_samples_leaf, or split columns of many levels with splits='groups'."
            )
        if self.n_nodes + nodes > len(self.records):
            for name in ("records", "stats", "sizes", "mixed", "places", "limits"):
                setattr(self, name, _enlarged(getattr(self, name), 2 * (self.n_nodes + nodes)))
        if self.n_keys + keys > len(self.keys.keys):
            self.keys = Keys(*(_enlarged(array, 2 * (self.n_keys + keys)) for array in self.keys))

    def split(
        self, search: Search, shape: str, tables: Tables, found: Array, branch: Array, ids: Array
    ) -> None:
        """Give nodes the splits that were found in their tables."""
        children = int(found["branches"].sum())
        self._reserve(children, children + search.most_keys(tables))
        self.n_nodes, self.n_keys = install(
            tables,
            found,
            branch,
            search.guides,
            search.rules.missing,
            shape == "values",
            ids,
            self.records,
            self.keys,
            self.n_nodes,
            self.n_keys,
        )
