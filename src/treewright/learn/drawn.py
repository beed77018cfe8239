"""The source for nodes that draw a few of many columns, where keeping all in order is a waste."""

import threading

import numpy as np

from treewright.arrays import Array, offsets
from treewright.data.dataset import Dataset
from treewright.kernels.drawn import MOST_DIGITS, Ranks, note_ranks, tabulate
from treewright.kernels.matrix import Matrix
from treewright.kernels.presorted import sort_columns
from treewright.kernels.sort import Sorter
from treewright.kernels.tables import Tables
from treewright.learn.presorted import ByValue
from treewright.learn.search import Search
from treewright.learn.source import Source
from treewright.parallel import GRAIN, each, spans

_lock = threading.Lock()


def suits(search: Search) -> bool:
    """Return whether a node draws so few of the columns that sorting just those is quicker."""
    plan = search.plan
    few = plan.redraws and 3 * (plan.max_features or len(search.guides)) <= len(search.guides)
    return few and plan.criterion != "permutation"


def ranks_of(data: Dataset, threads: int) -> Ranks:
    """Return the ranks of the table behind a dataset."""
    with _lock:
        if "ranks" not in data.cache:
            data.cache["ranks"] = _ranked(data.matrix, threads)
    found: Ranks = data.cache["ranks"]
    return found


def _ranked(matrix: Matrix, threads: int) -> Ranks:
    rows, whole = np.arange(matrix.n_rows, dtype=np.uint32), np.array([0, matrix.n_rows])
    ranks = np.empty((len(matrix.layout), len(rows)), np.int32)
    counts = np.empty(len(ranks), np.int64)

    def rank(span: slice) -> Array:
        layout = matrix.layout[span]
        entries, values = np.empty(ranks[span].size, np.int64), np.empty(ranks[span].size)
        sort_columns(layout, rows, whole, 0, len(layout), entries, Sorter.of(len(rows)))
        return values[: note_ranks(entries, layout, ranks[span], values, counts[span])].copy()

    values = each(rank, spans(np.arange(len(ranks) + 1) * len(rows), threads, GRAIN), threads)
    bits = np.array([count.bit_length() for count in counts.tolist()])
    return Ranks(ranks, bits, np.concatenate(values), offsets(counts))


class Drawn(ByValue):
    """Each node's rows, in no order."""

    def _fill(self, tables: Tables, present: Array) -> None:
        data, (_, starts, pieces) = self.search.data, self.frontier
        room = np.empty((3, self.sizes[tables.node].max()), np.int64)
        ranks, counts = ranks_of(data, self.search.plan.threads), np.empty(MOST_DIGITS, np.int32)
        tabulate(ranks, pieces, starts, self.stats, data.classify, tables, present, room, counts)

    def descend(self, children: Array) -> tuple[Source, None]:
        return Drawn(self.search, self.draft, self.division.gather(children)), None
