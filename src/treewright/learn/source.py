"""What growth asks of any source of statistics."""

from abc import ABC, abstractmethod

from treewright.arrays import Array
from treewright.kernels.tables import Tables
from treewright.learn.draft import Draft
from treewright.learn.frontier import Division, Frontier
from treewright.learn.search import Search
from treewright.parallel import GRAIN, each


class Source(ABC):
    """The statistics of some nodes."""

    centres: Array
    """For a numeric target, the point about which each node's moments are taken."""

    def __init__(self, search: Search, draft: Draft, ids: Array) -> None:
        self.search, self.draft, self.ids = search, draft, ids
        self.stats, self.sizes = draft.stats[ids], draft.sizes[ids]

    @abstractmethod
    def survey(self, limits: Array) -> Array:
        """Return the best split of each node by each column that could be the node's best."""

    @abstractmethod
    def tables(self, nodes: Array, columns: Array) -> Tables:
        """Return tables, with their cells' values, for pairs that have been surveyed."""

    def described(
        self, nodes: Array, columns: Array, limits: Array
    ) -> list[tuple[str, Tables, Array, Array]]:
        """Search surveyed pairs again, for every detail: shapes, tables, splits and branches."""
        search = self.search

        def describe(job: tuple[str, Array, Array]) -> tuple[str, Tables, Array, Array]:
            tables = self.tables(*job[1:])
            return job[0], tables, *search.find(job[0], tables, limits, True)

        jobs = [
            (shape, own_nodes[span], own_columns[span])
            for shape, own_nodes, own_columns in search.by_shape(nodes, columns)
            for span in search.chunks(self.sizes[own_nodes] * 2)
        ]
        return each(describe, jobs, search.plan.threads if self.sizes.sum() > GRAIN else 1)

    @abstractmethod
    def divide(self, nodes: Array) -> None:
        """Count the rows of some nodes that were just split into their children."""

    @abstractmethod
    def descend(self, children: Array) -> tuple[Source | None, Frontier | None]:
        """Return a source for those children that this kind of source suits, and the others."""


class InMemory(Source):
    """A source that has its nodes' rows at hand."""

    division: Division

    def __init__(self, search: Search, draft: Draft, frontier: Frontier) -> None:
        super().__init__(search, draft, frontier.ids)
        self.frontier = frontier

    def divide(self, nodes: Array) -> None:
        data, threads = self.search.data, self.search.plan.threads
        self.division = Division(data, self.draft, self.frontier, nodes, threads)
