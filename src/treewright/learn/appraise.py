"""Scoring a given split under every criterion."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.score import CHI2, ENTROPY, GINI, VARIANCE
from treewright.kernels.shape import split_gains
from treewright.kernels.tables import FOUND
from treewright.learn.rank import chi2_statistics, log2_p_values
from treewright.learn.recount import held_out_stats, merged, pooled
from treewright.model.nodes import MEAN, NODE, WEIGHT
from treewright.model.outline import Outline
from treewright.model.split import Split


class Counts(NamedTuple):
    """The statistics of the rows that a split sends down each branch, and of its blanks."""

    known: Array
    blank: Array
    classify: bool

    @staticmethod
    def of(split: Split, data: Dataset) -> Counts:
        """Send some rows through a split."""
        apart = replace(split, blank=(0.0,) * len(split.blank) + (1.0,))
        stats = held_out_stats(Outline.stump(apart).nodes(data.schema), data, 1)
        return Counts(stats[1:-1], stats[-1], data.classify)

    def with_blanks(self, shares: Array) -> Array:
        """Return each branch's statistics once it has its share of the blanks."""
        blanks = self.blank * shares[:, None]
        if not self.classify:
            blanks[:, MEAN] = self.blank[MEAN]
        return merged(self.known, blanks, self.classify)


def cell_stats(cells: Array, count: int, data: Dataset) -> Array:
    """Return the statistics of the rows in each of some cells, given each row's cell."""
    _, y, weight = data.pieces
    if data.classify:
        slots = cells * data.width + (y + 1).astype(np.int64)
        stats = np.bincount(slots, weight, count * data.width).reshape(count, data.width)
        stats[:, WEIGHT] = stats.sum(axis=1)
        return stats
    weights = np.bincount(cells, weight, count)
    means = np.bincount(cells, weight * y, count) / np.maximum(weights, 1e-300)
    return np.column_stack(
        [weights, means, np.bincount(cells, weight * (y - means[cells]) ** 2, count)]
    )


def stats_by(cells: Callable[[Dataset], Array], count: int, data: Dataset) -> Array:
    """Return the same of rows wherever they are, given how to find each one's cell."""
    join = partial(merged, classify=data.classify)
    return data.total(lambda part: cell_stats(cells(part), count, part), join)


def level_stats(data: Dataset, column: int) -> Array:
    """Return the statistics of each level of a column, and then of its blanks."""
    count = len(data.schema.columns[column].levels)
    return stats_by(
        lambda part: np.nan_to_num(part.values(column), nan=count).astype(np.int64), count + 1, data
    )


def running_sides(stats: Array, classify: bool) -> Array:
    """Return the table of two branches for each cut between some cells in order."""
    sides = ((stats[:cut], stats[cut:]) for cut in range(1, len(stats)))
    return np.array([[pooled(side, classify) for side in pair] for pair in sides])


def gains_of(tables: Array, criterion: int) -> Array:
    """Return the gain, times the weight, of each of some tables of branches by statistics."""
    count, branches, width = tables.shape
    # One tree holds them all: a root that nobody reads, a node for each table, then the branches.
    records, gains = np.zeros(1 + count * (1 + branches), NODE), np.zeros(1 + count)
    records["parent"][1 + count :] = np.arange(1, 1 + count).repeat(branches)
    totals = pooled(tables, criterion != VARIANCE)
    stats = np.concatenate([totals[:1], totals, tables.reshape(-1, width)])
    records.flags.writeable = stats.flags.writeable = False  # as a tree's are: one compiled version
    split_gains(records, stats, criterion, gains)
    return np.nan_to_num(gains[1:]).clip(min=0)


class Scores(NamedTuple):
    """A split under every criterion. For a numeric target, the gain is a decrease in variance."""

    gain: float
    gain_ratio: float
    gini: float | None
    chi2: float
    p_value: float
    p_adjusted: float
    """The p-value times the number of splits that this one was chosen from."""
    logworth: float
    """Minus log10 of that, which can be told apart where it underflows."""

    def under(self, criterion: str) -> float:
        """Return the number by which a criterion ranks splits."""
        named = {"gain_ratio": self.gain_ratio, "chi2": self.logworth, "permutation": self.logworth}
        return (self.gini or 0.0) if criterion == "gini" else named.get(criterion, self.gain)


class Appraisal(NamedTuple):
    """A split of some rows, with its branches' statistics and its scores."""

    split: Split
    stats: Array
    scores: Scores


def appraise(split: Split, counts: Counts, choices: float = 0.0) -> Appraisal:
    """Score a split, given log2 of the number of splits that it was chosen from.

    Blanks that are shared out say nothing: as in C4.5, they only dilute the gain.
    """
    classify, shares = counts.classify, np.array(split.blank)
    if split.blank_branch is None and (known := counts.known[:, WEIGHT]).any():
        shares = known / known.sum()
    stats = counts.with_blanks(shares)
    table = stats if split.blank_branch is not None else counts.known
    node = pooled(stats, classify)[None]
    weight = float(node[0, WEIGHT])

    def gain(criterion: int) -> float:
        return float(gains_of(table[None], criterion)[0])

    parts = np.append(table[:, WEIGHT], counts.blank[WEIGHT] * (table is not stats)) / weight
    information = float(-(parts[parts > 0] * np.log2(parts[parts > 0])).sum())
    found = np.zeros((1, 1), FOUND)
    found["gain"] = gain(CHI2 if classify else VARIANCE)
    found["filled"] = np.count_nonzero(table[:, WEIGHT])
    main, log2_p = gain(ENTROPY if classify else VARIANCE) / weight, 0.0
    chi2 = float(chi2_statistics(found, node, classify)[0, 0]) if main > 0 else 0.0
    if chi2 > 0:
        log2_p = float(log2_p_values(found, node, classify)[0, 0])
    adjusted = min(log2_p + choices, 0.0)
    scores = Scores(
        main,
        main / information if information > 0 else 0.0,
        gain(GINI) / weight if classify else None,
        chi2,
        2**log2_p,
        2**adjusted,
        -adjusted * math.log10(2) + 0.0,
    )
    return Appraisal(replace(split, blank=tuple(shares.tolist())), stats, scores)
