"""A limit on leaves, spent on the best splits first.

Taking the best split one at a time reaches nodes in the order of the least gain on their paths.
So growth can go level by level, skip whatever cannot be among the first, and pick at the end.
"""

import heapq

import numpy as np

from treewright.arrays import Array


class BestFirst:
    """The gains of the splits made so far."""

    def __init__(self, max_leaves: int) -> None:
        self.max_leaves = max_leaves
        self._gains: dict[int, float] = {}
        self._paths: dict[int, tuple[float, bool]] = {}
        """For each split, the least gain on its path, and whether that path is all two-way."""
        self._leaders: list[float] = []
        """A heap of the best two-way paths. Those fit for as long as any leaf may be added."""

    def admit(self, ids: Array, parents: Array, gains: Array, branches: Array) -> Array:
        """Note some new splits, and return which of them could be among the first."""
        ranks = []
        for node, parent, gain, count in zip(
            *(a.tolist() for a in (ids, parents, gains, branches)), strict=True
        ):
            least, binary = self._paths[parent] if node else (gain, True)
            least, binary = min(least, gain), binary and count == 2
            self._gains[node], self._paths[node] = gain, (least, binary)
            ranks.append(least)
            if binary:
                full = len(self._leaders) == self.max_leaves - 1
                (heapq.heappushpop if full else heapq.heappush)(self._leaders, least)
        bar = self._leaders[0] if len(self._leaders) == self.max_leaves - 1 > 0 else -np.inf
        return (np.array(ranks) >= bar) & (branches <= self.max_leaves)

    def unused(self, records: Array) -> Array:
        """Return which nodes stay leaves when the best splits that fit are made first."""
        first, branches = records["first"].tolist(), records["branches"].tolist()
        unused, leaves, arrivals = np.ones(len(records), bool), 1, 0
        waiting = [(0.0, 0, 0)] if branches[0] else []
        while waiting:
            node = heapq.heappop(waiting)[2]
            if leaves + branches[node] - 1 <= self.max_leaves:
                unused[node], leaves = False, leaves + branches[node] - 1
                for child in range(first[node], first[node] + branches[node]):
                    if branches[child]:
                        arrivals += 1
                        heapq.heappush(waiting, (-self._gains[child], arrivals, child))
        return unused
