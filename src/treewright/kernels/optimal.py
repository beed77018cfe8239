"""Branch and bound over whole trees, with a memory of the sets of rows that have been solved.

The search keeps its own stack, so it can pause after a set amount of work and go on later.
"""

from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import unsigned
from treewright.kernels.shallow import (
    LEFT,
    PLACE,
    REACH,
    RIGHT,
    TRIED,
    clear,
    joined,
    lay_out,
    shallow,
    survey,
)

NONE, LEAF, STUMP = -1, 0, 1
"""In place of a part: no tree within the bound, a leaf, or the best single split."""

ANY_SIZE = 1 << 30
PAUSED, FINISHED, FULL = range(3)
WORK, LEVEL, PARTS, REMEMBERED = range(4)
"""A lane's counts."""

_ORDERING, _SHARE, _CUT, _AFTER_LEFT, _AFTER_RIGHT, _VALUE, _AFTER_VALUE = range(7)

FRAME = np.dtype(
    [(name, "i8") for name in ("lists_at", "cuts_at", "size", "depth", "leaves", "surveyed")]
    + [
        (name, "i8")
        for name in ("phase", "ordering", "end", "share", "last", "cut", "key", "check")
    ]
    + [(name, "i8") for name in ("part", "got_part", "first_part")]
    + [(name, "f8") for name in ("best", "floor", "got", "first", "slack")]
)
"""A set of entries that is being solved. `got` is the answer to what it last asked."""

MEMO = np.dtype([("key", "i8"), ("check", "i8"), ("loss", "f8"), ("part", "i8")])


class Lane(NamedTuple):
    """The memory of one line of search."""

    counts: Array
    frames: Array
    lists: Array
    """For each frame, its entries in each ordering."""
    cuts: Array
    parts: Array
    """Splits: an ordering, the last rank on the left, and two parts. With a branch for each
    value, the left part is one rank's, and the right that split's record for the rank before."""
    memos: Array
    sums: Array
    before: Array
    losses: Array
    least: Array
    waiting: Array


@helper
def _part(problem: Any, lane: Any, frame: Any, cut: int, left: int, right: int) -> Any:
    at, ordering = lane.counts[PARTS], frame["ordering"]
    place = int(lane.cuts[frame["cuts_at"] + cut, PLACE]) - 1
    entry = lane.lists[frame["lists_at"] + ordering * frame["size"] + place]
    lane.parts[at, 0], lane.parts[at, 1] = ordering, problem.ranks[ordering, entry]
    lane.parts[at, 2], lane.parts[at, 3] = left, right
    lane.counts[PARTS] = at + 1
    return at


@helper
def _ask(problem: Any, lane: Any, low: int, high: int, leaves: int, bound: float) -> Any:
    """Ask for the best tree between two cuts, if it is below a bound. Return whether memory lasted.

    The answer is given at once if it is known, and otherwise by a new frame.
    """
    parent, frame = lane.frames[lane.counts[LEVEL]], lane.frames[lane.counts[LEVEL] + 1]
    cuts, count = lane.cuts[parent["cuts_at"] :], len(problem.ranks)
    start = parent["lists_at"] + parent["ordering"] * parent["size"]
    order = lane.lists[start + int(cuts[low, PLACE]) : start + int(cuts[high, PLACE])]
    top, gained, key, check, size = 0.0, 0.0, 0, 0, len(order)
    clear(lane.sums)
    for place in range(size):
        entry = unsigned(order[place])
        gained, top = joined(problem, lane.sums, 0, entry, gained), top + problem.top[entry]
        key, check = key ^ problem.keys[entry, 0], check ^ problem.keys[entry, 1]
    lane.counts[WORK] += size + 50
    best, part = (top - gained, LEAF) if top - gained < bound - problem.margin else (bound, NONE)
    depth = min(parent["depth"] - 1, size - 1, leaves - 1)
    leaves = ANY_SIZE if leaves >= min(size, 1 << min(depth, 30)) else leaves
    key, check = key ^ (depth * 0x9E3779B9 + leaves * 0x7F4A7C15), check ^ (depth << 32 | leaves)
    memo, floor = lane.memos[key & (len(lane.memos) - 1)], problem.price
    if memo["key"] == key and memo["check"] == check:
        floor = memo["loss"]
        if memo["part"] != NONE and floor < best - problem.margin:
            best, part = floor, memo["part"]
    if depth == 0 or floor >= best - problem.margin:
        exact = top - gained if depth == 0 else min(floor, top - gained)
        parent["got"], parent["got_part"] = max(best, exact) if part == NONE else best, part
        return True
    frame["lists_at"] = parent["lists_at"] + count * parent["size"]
    frame["cuts_at"] = parent["cuts_at"] + parent["size"] + 1
    if (
        frame["lists_at"] + count * size >= len(lane.lists)
        or frame["cuts_at"] + size + 1 > len(lane.cuts)
        or lane.counts[LEVEL] + 2 == len(lane.frames)
    ):
        return False
    rank, at = problem.ranks[parent["ordering"]], frame["lists_at"]
    least, most = rank[order[0]], rank[order[size - 1]]
    for place in range(parent["lists_at"], frame["lists_at"]):
        entry = lane.lists[unsigned(at)] = lane.lists[unsigned(place)]
        at += (rank[unsigned(entry)] >= least) & (rank[unsigned(entry)] <= most)
    lane.counts[WORK] += count * parent["size"] >> 1
    frame["size"], frame["depth"], frame["leaves"], frame["surveyed"] = size, depth, leaves, 0
    frame["phase"], frame["ordering"], frame["end"] = _ORDERING, -1, count
    frame["key"], frame["check"], frame["part"] = key, check, part
    frame["best"], frame["floor"] = best, floor
    lane.counts[LEVEL] += 1
    return True


@helper
def _begin(problem: Any, lane: Any, frame: Any) -> None:
    """Take up a frame's ordering. If the tree can only be shallow, finish it too."""
    ordering, size, cuts = frame["ordering"], frame["size"], lane.cuts[frame["cuts_at"] :]
    lists = lane.lists[frame["lists_at"] : frame["lists_at"] + len(problem.ranks) * size]
    rank, order = problem.ranks[ordering], lists[ordering * size : (ordering + 1) * size]
    lane.counts[WORK] += 10
    if rank[order[0]] == rank[order[len(order) - 1]]:
        return
    last = frame["last"] = lay_out(problem, order, rank, cuts, lane.sums)
    lane.counts[WORK] += 3 * len(order)
    if problem.levels[ordering]:
        branches = max(problem.levels[ordering], rank[order[len(order) - 1]] + 1)
        frame["first"] = problem.price + (branches - 2) * problem.branch_price
        frame["phase"], frame["cut"], frame["first_part"] = _VALUE, 0, NONE
        return
    leaves = min(frame["leaves"], 1 << min(frame["depth"], 30))
    for fewer in (3, 2):
        leaves = (
            min(leaves, fewer)
            if fewer * problem.price >= frame["best"] - problem.margin
            else leaves
        )
    if leaves > 2 and (problem.by_value or (leaves > 3 and frame["depth"] > 2)):
        half = 1 << min(frame["depth"] - 1, 29)
        frame["phase"], frame["share"] = _SHARE, max(frame["leaves"] - half, 1) - 1
        return
    if leaves > 2 and not frame["surveyed"]:
        survey(problem, lane, lists)
        frame["surveyed"] = 1
    best, cut, sides = shallow(problem, lane, lists, ordering, cuts, last, leaves, frame["best"])
    if cut:
        frame["best"], frame["part"] = best, _part(problem, lane, frame, cut, sides & 1, sides >> 1)


@inline
def _shares(frame: Any) -> Any:
    """Return the most leaves on the left, and on the right."""
    if frame["leaves"] == ANY_SIZE:
        return ANY_SIZE, ANY_SIZE
    return frame["share"], frame["leaves"] - frame["share"]


@helper
def _next_share(problem: Any, lane: Any, frame: Any) -> None:
    """Deal the leaves out to the two sides in the next way, and bound every cut afresh."""
    half, cuts = 1 << min(frame["depth"] - 1, 29), lane.cuts[frame["cuts_at"] :]
    free = frame["leaves"] == ANY_SIZE
    frame["share"] = frame["share"] + 1 if not free or frame["share"] == ANY_SIZE else ANY_SIZE
    if frame["share"] > (ANY_SIZE if free else min(frame["leaves"] - 1, half)):
        frame["phase"] = _ORDERING
        return
    if not free:
        start = frame["lists_at"] + frame["ordering"] * frame["size"]
        order = lane.lists[start : start + frame["size"]]
        lay_out(problem, order, problem.ranks[frame["ordering"]], cuts, lane.sums)
    for side in range(2):
        for cut in range(frame["last"] if _shares(frame)[side] > 1 else 0):
            cuts[cut, LEFT + side] = min(cuts[cut, LEFT + side], problem.price)
    frame["phase"] = _CUT


@helper
def _next_cut(problem: Any, cuts: Array, frame: Any) -> Any:
    """Return the middle of the longest run of cuts that may still win, or 0."""
    start, end, run, bar = 1, 0, 0, frame["best"] - problem.margin - problem.price
    for cut in range(1, frame["last"]):
        alive = cuts[cut, LEFT] + cuts[cut, RIGHT] < bar and not cuts[cut, TRIED]
        run = run + 1 if alive else 0
        if run > end - start + 1:
            start, end = cut - run + 1, cut
    cut = (start + end) >> 1
    far = max(cuts[cut, REACH] - cuts[start, REACH], cuts[end, REACH] - cuts[cut, REACH])
    # Asking for more than this cut needs gives a bound that also rules out its neighbours.
    frame["slack"], cuts[cut, TRIED] = problem.slack * far, 1.0
    return cut


@helper
def _spread(cuts: Array, frame: Any, side: int) -> None:
    """Bound one side of every cut by the answer for the present one."""
    own = cuts[frame["cut"], REACH]
    for cut in range(1, frame["last"]):
        gone = cuts[cut, REACH] - own if side == RIGHT else own - cuts[cut, REACH]
        cuts[cut, side] = max(cuts[cut, side], frame["got"] - max(gone, 0.0))


@helper
def _advance(problem: Any, lane: Any, frame: Any) -> Any:
    """Take one step with a frame's cuts. Return what to ask: two cuts, some leaves and a bound."""
    cuts, phase, cut = lane.cuts[frame["cuts_at"] :], frame["phase"], frame["cut"]
    room = frame["best"] - problem.price
    if phase == _CUT:
        cut = frame["cut"] = _next_cut(problem, cuts, frame)
        frame["phase"] = _AFTER_LEFT if cut else _SHARE
        return 0, cut, _shares(frame)[0], min(room - cuts[cut, RIGHT] + frame["slack"], room)
    if phase == _AFTER_LEFT:
        _spread(cuts, frame, LEFT)
        frame["first"], frame["first_part"] = frame["got"], frame["got_part"]
        bound = min(room - frame["got"] + frame["slack"], room)
        wanted = frame["got_part"] != NONE and bound > cuts[cut, RIGHT] + problem.margin
        frame["phase"] = _AFTER_RIGHT if wanted else _CUT
        return cut, frame["last"] if wanted else 0, _shares(frame)[1], bound
    if phase == _AFTER_RIGHT:
        _spread(cuts, frame, RIGHT)
        if frame["got_part"] != NONE and frame["first"] + frame["got"] < room - problem.margin:
            frame["best"] = frame["first"] + frame["got"] + problem.price
            frame["part"] = _part(problem, lane, frame, cut, frame["first_part"], frame["got_part"])
        frame["phase"] = _CUT
        return 0, 0, 0, 0.0
    if phase == _AFTER_VALUE and frame["got_part"] != NONE:
        frame["first"] += frame["got"]
        frame["first_part"] = _part(
            problem, lane, frame, cut, frame["got_part"], frame["first_part"]
        )
    room = frame["best"] - frame["first"]
    if room <= problem.margin or (phase == _AFTER_VALUE and frame["got_part"] == NONE):
        frame["phase"] = _ORDERING
    elif cut == frame["last"]:
        frame["best"], frame["part"], frame["phase"] = (
            frame["first"],
            frame["first_part"],
            _ORDERING,
        )
    else:
        frame["cut"], frame["phase"] = cut + 1, _AFTER_VALUE
        return cut, cut + 1, ANY_SIZE, room
    return 0, 0, 0, 0.0


@kernel
def search(problem: Any, lane: Any, work: int) -> Any:
    """Go on with a lane's first frame until it is finished, or some work has been done."""
    lane.counts[WORK] = 0
    while lane.counts[WORK] < work:
        level = lane.counts[LEVEL]
        frame = lane.frames[level]
        if lane.counts[PARTS] == len(lane.parts):
            return FULL
        if frame["phase"] == _SHARE:
            _next_share(problem, lane, frame)
        elif frame["phase"] != _ORDERING:
            low, high, leaves, bound = _advance(problem, lane, frame)
            lane.counts[WORK] += frame["last"] >> 1
            if high and not _ask(problem, lane, low, high, leaves, bound):
                return FULL
        elif (
            frame["ordering"] + 1 < frame["end"] and frame["floor"] < frame["best"] - problem.margin
        ):
            frame["ordering"] += 1
            _begin(problem, lane, frame)
        elif level == 0:
            return FINISHED
        else:
            memo, parent = lane.memos[frame["key"] & (len(lane.memos) - 1)], lane.frames[level - 1]
            memo["key"], memo["check"] = frame["key"], frame["check"]
            memo["loss"] = parent["got"] = frame["best"]
            memo["part"] = parent["got_part"] = frame["part"]
            lane.counts[LEVEL], lane.counts[REMEMBERED] = level - 1, lane.counts[REMEMBERED] + 1
    return PAUSED
