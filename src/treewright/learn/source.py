"""What growth asks of any source of statistics."""

from abc import ABC, abstractmethod

from treewright.arrays import Array
from treewright.kernels.tables import Tables
from treewright.learn.draft import Draft
from treewright.learn.frontier import Division, Frontier
from treewright.learn.search import Search


class Source(ABC):
    """The statistics of a frontier's nodes."""

    centres: Array
    """For a numeric target, the point about which each node's moments are taken."""

    def __init__(self, search: Search, draft: Draft, frontier: Frontier) -> None:
        self.search, self.draft, self.frontier = search, draft, frontier
        self.ids = frontier.ids
        self.stats = draft.stats[self.ids]
        self.sizes = draft.sizes[self.ids]

    @abstractmethod
    def survey(self, limits: Array) -> Array:
        """Return the best split of each node by each column that could be the node's best."""

    @abstractmethod
    def tables(self, nodes: Array, columns: Array) -> Tables:
        """Return tables, with their cells' values, for pairs that have been surveyed."""

    @abstractmethod
    def descend(
        self, division: Division, children: Array
    ) -> tuple["Source | None", Frontier | None]:
        """Return a source for those children that this kind of source suits, and the others."""
