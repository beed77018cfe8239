"""Rows as a problem for the search, and its answer as a tree."""

from collections.abc import Callable
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.optimal import LEAF, NONE
from treewright.kernels.shallow import Problem
from treewright.learn.cuts import place_cuts
from treewright.model.outline import Outline
from treewright.model.split import Split

MOST_GROUPED = 6
"""Up to this many values, every grouping is tried. Beyond, one value is set against the rest."""

_SLACK = 1.0


class Aim(NamedTuple):
    """What makes one tree better than another."""

    smallest: bool
    """Whether the tree must fit the rows, and nodes are counted. If not, errors are."""
    by_value: bool
    price: float
    banned: tuple[int, ...]


@cache
def _chains(count: int) -> list[tuple[int, ...]]:
    """Return a few rankings of some values, whose cuts give all the groupings that are tried."""
    if count > MOST_GROUPED:
        ends = ((low, (low + 1) % count) for low in range(0, count, 2))
        return [tuple(1 + (v == high) - (v == low) for v in range(count)) for low, high in ends]

    def groupings(ranks: tuple[int, ...]) -> set[tuple[bool, ...]]:
        return {tuple((r < cut) == (ranks[0] < cut) for r in ranks) for cut in range(1, count)}

    gives, chosen = {ranks: groupings(ranks) for ranks in permutations(range(count))}, []
    left = set().union(*gives.values())
    while left:
        chosen.append(max(gives, key=lambda ranks: len(gives[ranks] & left)))
        left -= gives[chosen[-1]]
    return chosen


def _merits(data: Dataset, alike: Array, count: int, aim: Aim) -> tuple[dict[str, Array], float]:
    """Return the entries of groups of rows that no split can part, and the loss within them."""
    _, y, weight = data.pieces
    if not data.classify:
        weights = np.bincount(alike, weight, count)
        y = y - np.average(y, weights=weight)
        means = np.bincount(alike, weight * y, count) / weights
        reach = weights * np.maximum(means - means.min(), means.max() - means) ** 2
        own = {
            "weight": weights,
            "gain": weights * means,
            "top": weights * means**2,
            "reach": reach,
        }
        own |= {"group": np.arange(count), "label": np.zeros(count, np.int64)}
        return own, float(weight @ (y - means[alike]) ** 2)
    classes, costs = data.width - 1, data.schema.target.cost_matrix
    counts = np.bincount(alike * classes + data.codes, weight, count * classes).reshape(count, -1)
    losses = counts @ costs
    gains = losses.max(axis=1, keepdims=True) - losses
    gains[gains < 1e-12 * losses.max(axis=1, keepdims=True)] = 0
    if aim.smallest:  # one misfit outweighs the largest tree
        levels = sum(len(column.levels) for column in data.schema.columns)
        fits = gains >= gains.max(axis=1, keepdims=True) * (1 - 1e-12)
        gains = (fits & ~fits.all(axis=1, keepdims=True)) * (levels + 3.0) * (count + 1)
    group, label = gains.nonzero()
    gain = gains[group, label]
    top = gain * (gains.argmax(axis=1)[group] == label)
    lead = gain * (2 * label - 1)
    own = {"group": group, "label": label, "gain": gain, "weight": lead, "top": top, "reach": top}
    return own, float(losses.min(axis=1).sum())


class Posed:
    """Some rows, with each column as one or more orderings."""

    def __init__(self, data: Dataset, aim: Aim) -> None:
        self.data, self.aim = data, aim
        self._orderings: list[tuple[int, Array]] = []
        """Each one's column, and the rank of each of that column's values."""
        self._values: dict[int, tuple[Array, Array]] = {}
        """Each column's distinct values, with any blank last, and each row's place among them."""
        alike, levels = np.zeros(len(data), np.int64), []
        for position, column in enumerate(data.schema.columns):
            values, codes = np.unique(data.values(position), return_inverse=True)
            if position in aim.banned or len(values) < 2:
                continue
            self._values[position], plain = (values, codes), np.arange(len(values))
            if alike.max() + 1 < len(data):
                alike = np.unique(alike * len(values) + codes, return_inverse=True)[1]
            by_value = aim.by_value and column.kind == "nominal"
            if by_value:
                rankings = [np.nan_to_num(values, nan=len(column.levels))]
                rankings += [np.isnan(values)] * bool(np.isnan(values[-1]))
            elif column.kind in ("nominal", "boolean"):
                rankings = list(map(np.array, _chains(len(values))))
            else:  # blanks come last, and then first
                rankings = [plain, *[(plain + 1) % len(values)] * bool(np.isnan(values[-1]))]
            self._orderings += [(position, own.astype(np.int32)) for own in rankings]
            levels += [len(column.levels) * by_value] + [0] * (len(rankings) - 1)
        self._levels = np.array(levels, np.int64)
        self._entries, self.unavoidable = _merits(data, alike, int(alike.max()) + 1, aim)
        self._rows = np.unique(alike, return_index=True)[1][self._entries["group"]]
        self.shape = len(levels), len(self._rows)

    def _ranks(self, ordering: int, rows: Array) -> Array:
        column, ranking = self._orderings[ordering]
        ranks: Array = ranking[self._values[column][1][rows]]
        return ranks

    def problem(self) -> Problem:
        """Return what the kernels take."""
        own, aim = self._entries, self.aim
        ranks = np.array([self._ranks(place, self._rows) for place in range(self.shape[0])])
        price, branch_price = (2.0, 1.0) if aim.smallest else (aim.price, aim.price)
        blanks = (ranks == self._levels[:, None])[self._levels > 0].sum(axis=0)
        return Problem(
            ranks,
            self._levels,
            own["label"].astype(np.int32),
            own["gain"],
            own["weight"],
            own["top"],
            own["reach"] + branch_price * blanks,  # a blank may need a branch of its own
            np.random.default_rng(0).integers(1, 2**63 - 1, (self.shape[1], 2)),
            self.data.width - 1 if self.data.classify else 0,
            price,
            branch_price,
            0.25 if aim.smallest else 1e-11 * float(own["top"].sum()),
            0.0 if aim.smallest else _SLACK,
            bool(self._levels.any()),
        )

    def _two_way(self, ordering: int, rows: Array, sides: Array) -> Split:
        position = self._orderings[ordering][0]
        column, (values, codes) = self.data.schema.columns[position], self._values[position]
        own = values[codes[rows]]
        known, weights = own == own, np.bincount(sides, self.data.pieces.weight[rows])
        blank = int(weights.argmax() if known.all() else sides[~known][0])
        shared = {"column": column.name, "blank": (1.0 - blank, float(blank))}
        left, right = own[known & (sides == 0)], own[known & (sides == 1)]
        if not len(left) or not len(right):  # blanks against the rest
            return Split(column=column.name, branches=(0,), blank=(0.0, 1.0))
        if not column.levels:
            gap = left.max(keepdims=True), right.min(keepdims=True)
            cut = place_cuts(*gap, np.array([position]), self.data, False)[0]
            return Split(**shared, cuts=(float(cut),), branches=(0, 1))  # type: ignore[arg-type]
        listed = (
            np.arange(len(column.levels)) if column.kind == "ordered" else np.unique(own[known])
        )
        branches = listed > left.max() if column.kind == "ordered" else np.isin(listed, right)
        return Split(
            **shared,  # type: ignore[arg-type]
            levels=tuple(column.levels[int(code)] for code in listed),
            branches=(*branches.astype(int).tolist(), int(weights.argmax())),
        )

    def _by_value(self, ordering: int, rows: Array, ranks: Array) -> Split:
        column = self.data.schema.columns[self._orderings[ordering][0]]
        count = len(column.levels)
        weights = np.bincount(ranks, self.data.pieces.weight[rows], count)
        rest = int(weights[:count].argmax())
        blank = np.eye(len(weights))[count if len(weights) > count else rest]
        branches = (*range(count), rest)
        return Split(
            column=column.name, levels=column.levels, branches=branches, blank=tuple(blank.tolist())
        )

    def outline(self, parts: Array, root: int, stump: Callable[[Array], Split | None]) -> Outline:
        """Return the tree of some parts. `stump` finds the best single split of some rows."""
        splits: list[Split | None] = []
        waiting = [(root, np.arange(len(self.data)))]
        for part, rows in waiting:
            if part <= 1:
                splits.append(split := None if part == LEAF else stump(rows))
                waiting += [(LEAF, rows)] * (0 if split is None else len(split.blank))
                continue
            ordering, rank, left, right = parts[part].tolist()
            ranks = self._ranks(ordering, rows)
            if self._levels[ordering]:
                splits.append(split := self._by_value(ordering, rows, ranks))
                below = {rank: left}
                while right != NONE:
                    _, rank, left, right = parts[right].tolist()
                    below[rank] = left
                waiting += [(below.get(b, LEAF), rows[ranks == b]) for b in range(len(split.blank))]
                continue
            sides = (ranks > rank).astype(np.int64)
            splits.append(split := self._two_way(ordering, rows, sides))
            pair = [(left, rows[sides == 0]), (right, rows[sides == 1])]
            blanks_first = len(split.branches) == 1 and self._is_blank(ordering, pair[0][1][0])
            waiting += pair[::-1] if blanks_first else pair
        return Outline(splits, [0] * len(splits))

    def _is_blank(self, ordering: int, row: int) -> bool:
        values, codes = self._values[self._orderings[ordering][0]]
        return bool(np.isnan(values[codes[row]]))
