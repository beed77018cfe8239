"""Running the search in lanes, which take the root's orderings in turn.

Each lane does a set amount of work in a round, and they share their best loss only between rounds.
So the answer depends on neither the threads nor the clock, unless time runs out.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels import optimal
from treewright.kernels.optimal import ANY_SIZE, FINISHED, FULL, NONE, PARTS, REMEMBERED, Lane
from treewright.kernels.shallow import Problem
from treewright.parallel import each

LANES = 4
_LEAST_WORK, _MOST_WORK = 400_000, 20_000_000
_FIRST_MEMOS, _FIRST_PARTS = 1 << 10, 1 << 12
_DEEPEST = 10_000


class Outcome(NamedTuple):
    """The best tree that was found below a bound, if any, and why the search stopped early."""

    loss: float
    parts: Array | None
    root: int
    stopped: str


def _lane(problem: Problem, order: Array, depth: int, memory: int) -> Lane:
    count, size = order.shape
    levels = min(depth, _DEEPEST) + 1
    # Pages that a search never reaches are never touched, so they take no memory.
    entries = min(size * levels, max(memory // 2 // (4 * count + 48), size))
    lane = Lane(
        np.array([0, 0, 2, 0]),
        np.zeros(levels + 2, optimal.FRAME),
        np.empty(count * entries + 1, np.int32),
        np.empty((entries + levels, 6)),
        np.empty((_FIRST_PARTS, 4), np.int32),
        np.zeros(_FIRST_MEMOS, optimal.MEMO),
        np.empty(2 * max(problem.classes, 2)),
        np.empty((size, 2)),
        np.empty((40, 2, count)),
        np.empty((40, 2)),
        np.empty((40, 5), np.int64),
    )
    lane.lists[: order.size] = order.ravel()
    return lane


def _roomier(lane: Lane, memory: int) -> Lane:
    """Let a lane's parts and memos grow, within its share of the memory."""
    parts, memos = lane.parts, lane.memos
    if 2 * lane.counts[PARTS] > len(parts) and 2 * parts.nbytes <= memory // 8:
        parts = np.concatenate([parts, np.empty_like(parts)])
    if 2 * lane.counts[REMEMBERED] > len(memos) and 4 * memos.nbytes <= memory // 4:
        memos, used = np.zeros(4 * len(memos), optimal.MEMO), memos[memos["check"] != 0]
        memos[used["key"] & (len(memos) - 1)] = used
    return lane._replace(parts=parts, memos=memos)


def fits_in(shape: tuple[int, int], memory: int) -> bool:
    """Return whether a search over so many orderings and entries can start within some bytes."""
    return shape[1] * (4 * shape[0] * (LANES + 4) + 64 * LANES) <= memory


class Lanes:
    """Searches one problem, under one bound after another."""

    def __init__(
        self, problem: Problem, depth: int, leaves: int, memory: int, threads: int
    ) -> None:
        self._problem, self._threads, self._memory = problem, threads, memory // LANES
        order = problem.ranks.argsort(axis=1, kind="stable").astype(np.int32)
        count, size = order.shape
        self._depth = min(depth, size - 1, leaves - 1)
        self._leaves = ANY_SIZE if leaves >= min(size, 1 << min(self._depth, 30)) else leaves
        self._together = 1 if self._depth < 3 and count * order.size < _LEAST_WORK else LANES
        self._lanes = [
            _lane(problem, order, self._depth, self._memory) for _ in range(self._together)
        ]
        self._bound, self._best = 0.0, Outcome(0.0, None, NONE, "")

    def _take_up(self, lane: Lane, ordering: int, end: int) -> None:
        root = lane.frames[0]
        root["size"], root["depth"], root["leaves"] = len(lane.before), self._depth, self._leaves
        root["phase"], root["ordering"], root["end"] = 0, ordering - 1, end
        root["floor"], root["part"] = self._problem.price, NONE
        root["surveyed"] &= self._depth <= 2
        lane.counts[optimal.LEVEL] = 0

    def _round(self, busy: list[int], work: int) -> list[int]:
        def run(place: int) -> int:
            return int(optimal.search(self._problem, self._lanes[place], work))

        for place in busy:
            self._lanes[place].frames[0]["best"] = self._best.loss
        states = each(run, busy, self._threads)
        for place in busy:
            lane = self._lanes[place]
            if (root := lane.frames[0])["best"] < self._best.loss - self._problem.margin:
                self._best = Outcome(float(root["best"]), lane.parts, int(root["part"]), "")
        return states

    def search(self, bound: float, until: float, report: Callable[[float], None]) -> Outcome:
        """Look for the best tree whose loss is below a bound, until a `time.monotonic`."""
        count, taken, busy, work = len(self._problem.ranks), 0, list[int](), _LEAST_WORK
        self._best, step = Outcome(bound, None, NONE, ""), 1 if self._together > 1 else count
        while True:
            for place in range(self._together):
                if place not in busy and taken < count:
                    self._take_up(self._lanes[place], taken, taken := taken + step)
                    busy.append(place)
            if not busy:
                return self._best
            if time.monotonic() > until:
                return self._best._replace(stopped="time")
            report((taken - len(busy)) / count)
            states = self._round(busy, work)
            for place, state in zip(busy, states, strict=True):
                old = self._lanes[place]
                self._lanes[place] = _roomier(old, self._memory)
                if state == FULL and len(self._lanes[place].parts) == len(old.parts):
                    return self._best._replace(stopped="memory")
            busy = [place for place, state in zip(busy, states, strict=True) if state != FINISHED]
            work = _LEAST_WORK if FINISHED in states else min(work + work // 8, _MOST_WORK)

    @property
    def best(self) -> Outcome:
        """The best tree of the search under way, for when it is interrupted."""
        return self._best
