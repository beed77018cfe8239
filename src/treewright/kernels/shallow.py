"""The best tree of depth two below one ordering's cuts.

A side's least loss only rises as rows join it, and by no more than their `reach`. So a cut that has
been tried bounds its neighbours (Briţa, van der Linden and Demirović 2025). Here that is done for
each second ordering apart, so most of them are ruled out without a look at the rows.
"""

from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline
from treewright.kernels.machine import unsigned

PLACE, TOP, REACH, LEFT, RIGHT, TRIED = range(6)
"""The columns of a table of cuts. Its first and last rows leave one side empty."""

_FACTORS = np.array([0.0, 1.0])


class Problem(NamedTuple):
    """Entries to divide. A leaf's loss is the sum of their `top`, less the best that it gains."""

    ranks: Array
    """For each ordering, each entry's rank. Entries of one rank are never parted."""
    levels: Array
    """For each ordering, 0 if it is cut in two, or else how many values get a branch each."""
    label: Array
    gain: Array
    """What an entry gains from its class being predicted, or its weight times its number."""
    weight: Array
    """An entry's weight or, of two classes, the second's lead over the first."""
    top: Array
    reach: Array
    """The most that an entry can add to any tree's loss."""
    keys: Array
    classes: int
    price: float
    branch_price: float
    """The price of each branch beyond a split's first two."""
    margin: float
    slack: float
    by_value: bool


@inline
def joined(problem: Any, sums: Array, side: int, entry: int, gained: float) -> Any:
    """Add an entry to a side's sums, and return what a leaf there now gains."""
    if problem.classes:
        at = unsigned(side * problem.classes + problem.label[entry])
        sums[at] += problem.gain[entry]
        return max(gained, sums[at])
    sums[2 * side] += problem.weight[entry]
    sums[2 * side + 1] += problem.gain[entry]
    return sums[2 * side + 1] * sums[2 * side + 1] / sums[2 * side]


@inline
def clear(sums: Array) -> None:
    """Empty both sides."""
    for at in range(len(sums)):
        sums[at] = 0.0


@helper
def lay_out(problem: Any, order: Array, rank: Array, cuts: Array, sums: Array) -> Any:
    """Fill a table of cuts, with the loss of a leaf on each side. Return its last row."""
    last, top, reach, gained = 0, 0.0, 0.0, 0.0
    clear(sums)
    for column in range(6):
        cuts[0, column] = 0.0
    for place in range(len(order)):
        entry = unsigned(order[place])
        gained = joined(problem, sums, 0, entry, gained)
        top, reach = top + problem.top[entry], reach + problem.reach[entry]
        if place + 1 == len(order) or rank[entry] != rank[unsigned(order[place + 1])]:
            last += 1
            cuts[last, PLACE], cuts[last, TOP], cuts[last, REACH] = place + 1, top, reach
            cuts[last, LEFT], cuts[last, TRIED] = top - gained, 0.0
    gained, cuts[last, RIGHT] = 0.0, 0.0
    for cut in range(last - 1, -1, -1):
        for place in range(int(cuts[cut, PLACE]), int(cuts[cut + 1, PLACE])):
            gained = joined(problem, sums, 1, unsigned(order[place]), gained)
        cuts[cut, RIGHT] = top - cuts[cut, TOP] - gained
    return last


@inline
def _factor(truth: Any) -> Any:
    """Return a truth as 0 or 1. Converting it would be a jump, on processors without AVX-512."""
    return _FACTORS[unsigned(truth + 0)]


@inline
def _two_classes(problem: Any, order: Array, rank: Array, first: Array, cut: int) -> Any:
    """Return each side's best stump's gain, less half of the side's `top`.

    One class's lead over the other is a running sum, and the best cut is at its peak or its trough.
    """
    left = right = left_low = left_high = right_low = right_high = 0.0
    entry = unsigned(order[0])
    for place in range(1, len(order) + 1):
        following = unsigned(order[min(place, len(order) - 1)])
        lead = problem.weight[entry]
        beyond = lead * _factor(first[entry] > cut)
        left, right = left + (lead - beyond), right + beyond
        parts = _factor(rank[entry] != rank[following])
        left_low, left_high = min(left_low, left * parts), max(left_high, left * parts)
        right_low, right_high = min(right_low, right * parts), max(right_high, right * parts)
        entry = following
    return (
        max(left_high - left / 2, left / 2 - left_low),
        max(right_high - right / 2, right / 2 - right_low),
    )


@inline
def _both_sides(problem: Any, sums: Array, side: int, entry: int, left: float, right: float) -> Any:
    gained = joined(problem, sums, side, entry, 0.0)
    beyond = gained * _factor(side)
    if problem.classes:
        return max(left, gained - beyond), max(right, beyond)
    return left * _factor(side) + (gained - beyond), right * _factor(1 - side) + beyond


@helper
def stumps(
    problem: Any, lane: Any, order: Array, rank: Array, first: Array, cut: int, tops: Any
) -> Any:
    """Return the least loss of one cut by `rank`, on each side of a cut by `first`."""
    lane.counts[0] += len(order)
    if problem.classes == 2:
        left, right = _two_classes(problem, order, rank, first, cut)
        return tops[0] / 2 - left, tops[1] / 2 - right
    sums, before, left, right = lane.sums, lane.before, 0.0, 0.0
    clear(sums)
    for place in range(len(order)):
        entry = unsigned(order[place])
        left, right = _both_sides(problem, sums, first[entry] > cut, entry, left, right)
        before[place, 0], before[place, 1] = left, right
    best_left, best_right, left, right = left, right, 0.0, 0.0
    clear(sums)
    for place in range(len(order) - 1, 0, -1):
        entry, below = unsigned(order[place]), unsigned(place - 1)
        left, right = _both_sides(problem, sums, first[entry] > cut, entry, left, right)
        parts = _factor(rank[entry] != rank[unsigned(order[below])])
        best_left = max(best_left, (left + before[below, 0]) * parts)
        best_right = max(best_right, (right + before[below, 1]) * parts)
    return tops[0] - best_left, tops[1] - best_right


@helper
def survey(problem: Any, lane: Any, lists: Array) -> None:
    """Note each ordering's best stump on all of some entries, as the two ends of any cuts."""
    top, size = 0.0, len(lists) // len(problem.ranks)
    for place in range(size):
        top += problem.top[lists[place]]
    for second in range(len(problem.ranks)):
        rank, order = problem.ranks[second], lists[second * size : (second + 1) * size]
        loss = stumps(problem, lane, order, rank, rank, 2**31, (top, 0.0))[0]
        lane.losses[0, 0, second], lane.losses[0, 1, second] = 0.0, loss
        lane.losses[1, 0, second], lane.losses[1, 1, second] = loss, 0.0
    lane.least[0, 0] = lane.least[1, 1] = 0.0
    lane.least[0, 1] = lane.least[1, 0] = top
    for second in range(len(problem.ranks)):
        lane.least[0, 1] = lane.least[1, 0] = min(lane.least[1, 0], lane.losses[1, 0, second])


@inline
def _total(problem: Any, cuts: Array, cut: int, left: float, right: float, leaves: int) -> Any:
    """Return the loss at a cut, given the best stump's on each side, and which sides take it."""
    saves_left = cuts[cut, LEFT] - left - problem.price
    saves_right = cuts[cut, RIGHT] - right - problem.price
    on_left, on_right = saves_left > problem.margin, saves_right > problem.margin
    on_left &= (leaves == 4) | ((leaves == 3) & (saves_left >= saves_right))
    on_right &= (leaves == 4) | ((leaves == 3) & (not on_left))
    loss = cuts[cut, LEFT] + cuts[cut, RIGHT] + problem.price
    return loss - saves_left * on_left - saves_right * on_right, on_left + 2 * on_right


@inline
def _bounds(cuts: Array, cut: int, low: int, high: int, left: Any, right: Any) -> Any:
    """Bound the losses at a cut by those at two around it, which come as pairs for each side."""
    return (
        max(left[0], left[1] - (cuts[high, REACH] - cuts[cut, REACH])),
        max(right[1], right[0] - (cuts[cut, REACH] - cuts[low, REACH])),
    )


@helper
def shallow(
    problem: Any,
    lane: Any,
    lists: Array,
    first: int,
    cuts: Array,
    last: int,
    leaves: int,
    best: float,
) -> Any:
    """Return the least loss below `best` of up to 4 leaves, its cut, and which sides split."""
    found, sides, waiting, losses, least = 0, 0, lane.waiting, lane.losses, lane.least
    size = len(lists) // len(problem.ranks)
    for cut in range(1, last):
        loss = cuts[cut, LEFT] + cuts[cut, RIGHT] + problem.price
        if loss < best - problem.margin:
            best, found = loss, cut
    # Each stretch of cuts has its two ends, the slots of their losses, and a slot for its middle.
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3], waiting[0, 4] = 0, last, 0, 1, 2
    count = 1 if leaves > 2 else 0
    while count:
        count -= 1
        low, high, slot = waiting[count, 0], waiting[count, 1], waiting[count, 4]
        below, above = waiting[count, 2], waiting[count, 3]
        left, right = (least[below, 0], least[above, 0]), (least[below, 1], least[above, 1])
        start, end, bar = high, low, best - problem.margin
        for cut in range(low + 1, high):
            on_left, on_right = _bounds(cuts, cut, low, high, left, right)
            if _total(problem, cuts, cut, on_left, on_right, leaves)[0] < bar:
                start, end = min(start, cut), cut
        if start > end:
            continue
        cut, bar = (start + end) >> 1, bar - 2 * problem.price
        rank = problem.ranks[first, lists[first * size + int(cuts[cut, PLACE]) - 1]]
        tops = cuts[cut, TOP], cuts[last, TOP] - cuts[cut, TOP]
        # A stump on one side is of use only if it can pass the bar beside the best on the other.
        other_left, other_right = cuts[start, LEFT], cuts[end, RIGHT]
        if leaves == 4:
            other_left = min(
                other_left, _bounds(cuts, start, low, high, left, right)[0] + problem.price
            )
            other_right = min(
                other_right, _bounds(cuts, end, low, high, left, right)[1] + problem.price
            )
        least_left, least_right = cuts[cut, LEFT], cuts[cut, RIGHT]
        for second in range(len(problem.ranks)):
            left = losses[below, 0, second], losses[above, 0, second]
            right = losses[below, 1, second], losses[above, 1, second]
            on_left, on_right = _bounds(cuts, cut, low, high, left, right)
            if (
                _bounds(cuts, start, low, high, left, right)[0] + other_right < bar
                or _bounds(cuts, end, low, high, left, right)[1] + other_left < bar
            ):
                ranks, order = problem.ranks, lists[second * size : (second + 1) * size]
                on_left, on_right = stumps(
                    problem, lane, order, ranks[second], ranks[first], rank, tops
                )
            losses[slot, 0, second], losses[slot, 1, second] = on_left, on_right
            least_left, least_right = min(least_left, on_left), min(least_right, on_right)
        least[slot, 0], least[slot, 1] = least_left, least_right
        loss, taken = _total(problem, cuts, cut, least_left, least_right, leaves)
        if loss < best - problem.margin:
            best, found, sides = loss, cut, taken
        waiting[count, 0], waiting[count, 2], waiting[count, 4] = cut, slot, slot + 1
        waiting[count + 1, 0], waiting[count + 1, 1], waiting[count + 1, 2] = low, cut, below
        waiting[count + 1, 3], waiting[count + 1, 4] = slot, slot + 1
        count += 2
    return best, found, sides
