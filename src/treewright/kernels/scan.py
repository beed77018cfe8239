"""Finding the best of many two-way splits, under each policy for blanks."""

import math
from typing import Any, NamedTuple

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import bits_of, choose, float_of
from treewright.kernels.score import (
    CHI2,
    ENTROPY,
    GINI,
    VARIANCE,
    Table,
    between,
    blanks,
    branch_gain,
    information,
    log2,
    scored,
    squared_deviations,
    term,
)
from treewright.kernels.sort import just_below
from treewright.kernels.tables import (
    BLANK_OR_NOT,
    BRANCH,
    FRACTIONAL,
    LEARN,
    Rules,
    Tables,
    record,
    table_at,
)
from treewright.model.nodes import SPREAD

LEFT, RIGHT, APART = range(3)
"""Where the blanks may go, besides `SPREAD`. Each is also the number of their branch."""

NOTHING = -1.0
"""The gain of a split that is not allowed."""

ROUNDING = 1e-9
"""Weights closer than this share of their total are equal."""


class Trend(NamedTuple):
    """A monotone constraint: the sides' means must run in a direction, within limits."""

    direction: int
    low: float
    high: float


@inline
def tie_margin(table: Table, rules: Rules) -> Any:
    """Return the difference in gain that counts as a tie."""
    if rules.criterion == VARIANCE:
        return rules.tolerance * abs(squared_deviations(table, 0, table.cells + 1))
    return rules.tolerance * between(table, 0, 0, table.cells + 1)


@inline
def places(table: Table, rules: Rules) -> tuple[int, int]:
    """Return the range of places to try for a table's blanks."""
    if blanks(table, 0) <= 0 or rules.missing == FRACTIONAL:
        return SPREAD, SPREAD + 1
    if rules.missing == BRANCH and blanks(table, 0) >= rules.min_leaf:
        return APART, APART + 1
    return LEFT, RIGHT + 1


@inline
def sides(table: Table, statistic: int, start: int, end: int, place: int) -> tuple[float, float]:
    """Return what to add to a running total to get the left side, and the total of both sides."""
    blank = blanks(table, statistic)
    shift = choose(place == LEFT, blank, 0.0) - table.sums[statistic, table.at + start]
    joined = choose((place == LEFT) | (place == RIGHT), blank, 0.0)
    return shift, between(table, statistic, start, end) + joined


@inline
def _add_terms(
    criterion: int,
    weights: Array,
    amounts: Array,
    weight: tuple[float, float],
    amount: tuple[float, float],
    rate: float,
    gains: Array,
) -> None:
    for i in range(len(gains)):
        left_weight, left = weights[i] + weight[0], amounts[i] + amount[0]
        gains[i] += term(criterion, left, left_weight, rate) + term(
            criterion, amount[1] - left, weight[1] - left_weight, rate
        )


@helper
def score_cuts(
    criterion: int, table: Table, start: int, end: int, place: int, origin: int, gains: Array
) -> None:
    """Add to `gains` the score of each cut inside a run of cells.

    The node is the cells from `origin` to `end`, and the blanks unless they are spread.
    """
    first, last = table.at + start + 1, table.at + end
    whole = end + (place != SPREAD)
    weights, weight = table.sums[0, first:last], sides(table, 0, start, end, place)
    for s in range(1, scored(criterion, table)):
        amounts, amount = table.sums[s, first:last], sides(table, s, start, end, place)
        rate = between(table, s, origin, whole) / between(table, 0, origin, whole)
        # A constant criterion in each call lets the loop be vectorised.
        if criterion == ENTROPY:
            _add_terms(ENTROPY, weights, amounts, weight, amount, rate, gains)
        elif criterion == CHI2:
            _add_terms(CHI2, weights, amounts, weight, amount, rate, gains)
        else:
            _add_terms(GINI, weights, amounts, weight, amount, rate, gains)


@inline
def fill(array: Array, value: float) -> None:
    """Set every item. Assigning to a slice does the same, but takes long to compile."""
    for i in range(len(array)):
        array[i] = value


@helper
def best_within(
    weights: Array, least: float, most: float, margin: float, gains: Array
) -> tuple[float, int, int]:
    """Return the best gain among cuts whose running weight is within limits.

    With it come the first cut that ties with it, and the number of cuts within the limits.
    """
    top, allowed = bits_of(NOTHING), 0
    for i in range(len(gains)):
        within = (weights[i] >= least) & (weights[i] <= most) & (gains[i] > -math.inf)
        gain = choose(within, choose(gains[i] > 0.0, gains[i], 0.0), NOTHING)
        gains[i] = gain
        top = choose(
            bits_of(gain) > top, bits_of(gain), top
        )  # integers: floats would not vectorise
        allowed += within
    if allowed == 0:
        return NOTHING, 0, 0
    cut, enough = 0, max(float_of(top) - margin, 0.0)
    while gains[cut] < enough:
        cut += 1
    return gains[cut], cut, allowed


@inline
def _forbid_against(trend: Trend, criterion: int, table: Table, place: int, gains: Array) -> None:
    s = 1 if criterion == VARIANCE else 2
    weight, amount = sides(table, 0, 0, table.cells, place), sides(table, s, 0, table.cells, place)
    for i in range(len(gains)):
        left_weight = table.sums[0, table.at + 1 + i] + weight[0]
        left_amount = table.sums[s, table.at + 1 + i] + amount[0]
        left = left_amount / left_weight
        right = (amount[1] - left_amount) / (weight[1] - left_weight)
        inside = min(left, right) >= trend.low and max(left, right) <= trend.high
        if not inside or trend.direction * (right - left) < 0:
            gains[i] = -math.inf


@helper
def best_cut(table: Table, rules: Rules, trend: Trend, room: Array, found: Any) -> int:
    """Note the best two-way split in `found`, and return the position of its left side.

    Positions 1 to `cells - 1` may hold any left sides, not only running totals.
    """
    record(found, NOTHING, 0.0, 2, SPREAD, 0.0)
    if table.cells < 2:
        return 0
    known, blank = between(table, 0, 0, table.cells), blanks(table, 0)
    least = max(rules.min_leaf, min(known * rules.side_share, 25.0) * (1 - ROUNDING))
    sliver = min(least, known * ROUNDING * ROUNDING)
    margin, gains = tie_margin(table, rules), room[: table.cells - 1]
    weights = table.sums[0, table.at + 1 : table.at + table.cells]
    best, best_at, best_place, tried = NOTHING, 0, SPREAD, 0
    first_place, end_place = places(table, rules)
    for place in range(first_place, end_place):
        apart = 0.0
        if place == APART:
            apart = branch_gain(
                rules.criterion, table, table.cells, table.cells, 1.0, table.cells + 1
            )
        fill(gains, apart)
        score_cuts(rules.criterion, table, 0, table.cells, place, 0, gains)
        if trend.direction != 0:
            _forbid_against(trend, rules.criterion, table, place, gains)
        low = max(least - blank, sliver) if place == LEFT else least
        high = known - (max(least - blank, sliver) if place == RIGHT else least)
        high = min(high, just_below(known))
        if rules.missing != LEARN:
            # Blanks join the heavier side, which is also the side that holds the median.
            half = known * (0.5 - ROUNDING)
            low = max(low, half) if place == LEFT else low
            high = min(high, just_below(half)) if place == RIGHT else high
        gain, cut, allowed = best_within(weights, low, high, margin, gains)
        tried += allowed
        if allowed > 0 and (best < 0 or gain > best + margin):
            best, best_at, best_place = gain, cut + 1, place
    if best >= 0:
        left = between(table, 0, 0, best_at) + (blank if best_place == LEFT else 0.0)
        alone = blank if best_place in (SPREAD, APART) else 0.0
        total = known + blank
        bits = information(left, total) + information(total - left - alone, total)
        if alone > 0:
            bits += information(alone, total)
        branches = 3 if best_place == APART else 2
        record(found, best, log2(float(tried)), branches, best_place, bits)
    return best_at


@helper
def try_blank_or_not(table: Table, rules: Rules, found: Any) -> None:
    """Replace a found split by blank against the rest, where that is allowed and better."""
    known, blank = between(table, 0, 0, table.cells), blanks(table, 0)
    if rules.missing not in (LEARN, BRANCH) or min(known, blank) < rules.min_leaf:
        return
    whole = table.cells + 1
    gain = branch_gain(rules.criterion, table, 0, table.cells, 0.0, whole)
    gain += branch_gain(rules.criterion, table, table.cells, whole, 0.0, whole)
    if found["gain"] < 0 or gain >= found["gain"] - tie_margin(table, rules):
        bits = information(known, known + blank) + information(blank, known + blank)
        record(found, max(gain, 0.0), 0.0, 2, 1, bits)
        found["form"] = BLANK_OR_NOT


@kernel
def find_thresholds(
    tables: Tables,
    rules: Rules,
    guides: Array,
    limits: Array,
    found: Array,
    branch: Array,
    gains: Array,
) -> None:
    """Find each table's best threshold. `limits` holds each node's range for a monotone mean."""
    for t in range(len(found)):
        table, trend = table_at(tables, t), Trend(0, 0.0, 0.0)
        direction, node = guides[tables.column[t]]["direction"], tables.node[t]
        if direction != 0:
            trend = Trend(direction + 0, limits[node, 0], limits[node, 1])
        cut = best_cut(table, rules, trend, gains, found[t])
        found[t]["cut"] = cut
        try_blank_or_not(table, rules, found[t])
        if len(branch) > 0:
            for cell in range(table.cells):
                branch[table.at + cell] = cell >= cut
