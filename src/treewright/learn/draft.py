"""A tree while it grows: arrays with room to spare."""

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.errors import DataError
from treewright.kernels.divide import Pieces, Tally, count_roots
from treewright.kernels.install import Keys, install
from treewright.kernels.tables import Tables
from treewright.learn.search import Search
from treewright.model.nodes import NODE, Nodes

MOST_NODES = 20_000_000
_FIRST_ROOM = 512


def enlarged(array: Array, size: int) -> Array:
    """Return an array with zeros after it."""
    larger = np.zeros((size, *array.shape[1:]), array.dtype)
    larger.reshape(-1).view(np.uint8)[: array.nbytes] = array.reshape(-1).view(np.uint8)
    return larger


class Draft:
    """The nodes so far, and what growth needs to remember about each."""

    def __init__(self, data: Dataset, pieces: Pieces, starts: Array, room: int = 0) -> None:
        """Start with a root for each run of pieces."""
        roots = len(starts) - 1
        room = max(room, roots, _FIRST_ROOM)
        self.n_nodes, self.n_keys = roots, 0
        self.records = np.zeros(room, NODE)
        self.stats = np.zeros((room, data.width))
        self.sizes = np.zeros(room, np.int64)
        """The number of pieces in each node."""
        self.mixed = np.zeros(room, bool)
        """Whether the targets in each node differ."""
        self.places = np.zeros(room, np.int64)
        """Where each new node's pieces are to be put, or -1."""
        self.limits = np.zeros((room, 2))
        """The range within which monotone constraints keep each node's mean."""
        self.keys = Keys(np.zeros(room), np.zeros(room), np.zeros(room, np.int32))
        tally = Tally.of(1, data.width, data.classify)
        count_roots(pieces, starts, np.zeros(starts[-1], np.int32), self.stats, self.mixed, tally)
        self.sizes[:roots] = starts[1:] - starts[:-1]
        self.records["share"][:roots], self.limits[:roots] = 1.0, (-np.inf, np.inf)

    @staticmethod
    def bare(data: Dataset, roots: int) -> Draft:
        """Start with some roots that have no rows yet."""
        return Draft(data, Pieces.empty(0), np.zeros(roots + 1, np.int64))

    @staticmethod
    def of(nodes: Nodes, data: Dataset) -> Draft:
        """Start with a tree's splits, and with some rows counted at its root only."""
        draft = Draft(data, data.pieces, np.array([0, len(data)]), len(nodes))
        draft.n_nodes, draft.n_keys = len(nodes), len(nodes.keys)
        draft.records[: len(nodes)], draft.places[:] = nodes.records, -1
        draft.keys = Keys(nodes.keys.copy(), nodes.keys.copy(), nodes.targets.copy())
        return draft

    def reserve(self, nodes: int, keys: int) -> None:
        """Make room for more nodes and keys."""
        if self.n_nodes + nodes > MOST_NODES:
            raise DataError(
                f"The tree would pass the limit of {MOST_NODES:,} nodes. Set max_depth or "
                "min_samples_leaf, or split columns of many levels with splits='groups'."
            )
        if self.n_nodes + nodes > len(self.records):
            for name in ("records", "stats", "sizes", "mixed", "places", "limits"):
                setattr(self, name, enlarged(getattr(self, name), 2 * (self.n_nodes + nodes)))
        if self.n_keys + keys > len(self.keys.keys):
            self.keys = Keys(*(enlarged(array, 2 * (self.n_keys + keys)) for array in self.keys))

    def split(
        self, search: Search, shape: str, tables: Tables, found: Array, branch: Array, ids: Array
    ) -> None:
        """Give nodes the splits that were found in their tables."""
        children = int(found["branches"].sum())
        self.reserve(children, children + search.most_keys(shape, tables))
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

    def add_terms(self, node: int, columns: Array, weights: Array) -> None:
        """Make the split that was given last, at `node`, a test of a weighted sum of columns."""
        self.reserve(0, len(columns))
        at = slice(self.n_keys, self.n_keys + len(columns))
        self.keys.keys[at], self.keys.above[at], self.keys.targets[at] = weights, weights, columns
        self.records["n_terms"][node], self.records["column"][node] = len(columns), columns[0]
        self.n_keys = at.stop

    def add_keys(self, keys: Array, targets: Array) -> int:
        """Add keys whose cuts are placed already, and return where they start."""
        self.reserve(0, len(keys))
        at = slice(self.n_keys, self.n_keys + len(keys))
        self.keys.keys[at], self.keys.above[at], self.keys.targets[at] = keys, keys, targets
        self.n_keys = at.stop
        return int(at.start)

    def adopt(self, nodes: Array, records: Array, keys: Array, targets: Array) -> None:
        """Put the trees of a forest, whose roots come first, in the place of some nodes."""
        roots, own = len(nodes), records.copy()
        self.reserve(len(own) - roots, 0)
        places = np.append(nodes, np.arange(self.n_nodes, self.n_nodes + len(own) - roots))
        own["keys_at"] += self.add_keys(keys, targets)
        own["first"], own["parent"] = places[own["first"]], places[own["parent"]]
        for name in ("parent", "depth", "share"):
            own[name][:roots] = self.records[name][nodes]
        top = np.arange(len(own))
        while (top >= roots).any():
            top = np.where(top >= roots, records["parent"][top], top)
        own["depth"][roots:] += own["depth"][top[roots:]]
        self.records[places], self.n_nodes = own, self.n_nodes + len(own) - roots
