"""Dividing rows into folds, in a way that depends on the seed and on nothing else."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from treewright.arrays import Array
from treewright.data.copies import copies_in, crowds, equal_rows
from treewright.data.dataset import Dataset
from treewright.data.summaries import counts_cases, in_lots, is_summary, most_rows

_INNER = 2**31


def stratified_order(data: Dataset, random: np.random.Generator) -> Array:
    """Return the rows in the order of their targets, and at random among equal targets."""
    shuffled = random.permutation(len(data))
    targets = data.pieces.y[shuffled]
    return shuffled[(targets.astype(np.int16) if data.classify else targets).argsort(kind="stable")]


def stratified_folds(data: Dataset, count: int, random: np.random.Generator) -> Array:
    """Return each row's fold. Folds have nearly equal sizes, and equal shares of each target."""
    turns = np.tile(np.arange(count), (-(-len(data) // count), 1))
    if not data.classify:  # otherwise every repeat would deal distinct numbers out alike
        turns = random.permuted(turns, axis=1)
    folds = np.empty(len(data), np.int64)
    folds[stratified_order(data, random)] = turns.ravel()[: len(data)]
    return folds


def stratified_holdout(data: Dataset, share: float, random: np.random.Generator) -> Array:
    """Mark a share of the rows, with that share of each target. Neither part is empty."""
    count = min(max(round(share * len(data)), 1), len(data) - 1)
    nudges = 0.5 if data.classify else random.random(count)
    held = np.zeros(len(data), bool)
    edges = np.arange(count + 1) * len(data) // max(count, 1)
    held[stratified_order(data, random)[edges[:-1] + (nudges * np.diff(edges)).astype(int)]] = True
    return held


def held_apart(data: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Return the rows to train on, and a share to hold out. On a cluster, they go by lot."""
    if data.whole is not None:
        # Callers may have been given rows by lot themselves, so these lots must be others.
        return _by_lot(data, 0, share, seed + _INNER)
    held = stratified_holdout(data, share, np.random.default_rng(seed))
    return data.take(~held), data.take(held)


def _by_lot(data: Dataset, low: float, high: float, seed: int) -> tuple[Dataset, Dataset]:
    return data.drawn(low, high, seed, inside=False), data.drawn(low, high, seed)


def in_folds(data: Dataset, count: int, seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    """Yield the rows to train on and the rows to test on, for each fold."""
    if data.whole is not None:
        yield from (_by_lot(data, k / count, (k + 1) / count, seed + _INNER) for k in range(count))
        return
    folds = stratified_folds(data, count, np.random.default_rng(seed))
    yield from ((data.take(folds != k), data.take(folds == k)) for k in range(count))


def _sorted(data: Dataset) -> Dataset:
    """Return the rows in the order of their columns, then their targets, then their weights."""
    keys = np.array([*map(data.values, range(len(data.schema.columns))), *data.pieces[1:]])
    # As bytes, two rows are compared only as far as they agree; `lexsort` sorts every column.
    bits = np.where(keys == keys, keys + 0.0, np.nan).view(np.int64)
    rows = np.ascontiguousarray((bits ^ (bits >> 63 | -(2**63))).T, ">i8")
    return data.take(rows.view(f"V{8 * len(keys)}").ravel().argsort(kind="stable"))


def _merged(data: Dataset, firsts: Array) -> tuple[Dataset, Array]:
    """Return each first copy with the weight of them all, and its position."""
    kept = (firsts == np.arange(len(data))).nonzero()[0]
    weight = np.bincount(firsts, data.pieces.weight)[kept]
    return replace(data, pieces=data.pieces.take(kept)._replace(weight=weight)), kept


def in_standard_form(data: Dataset) -> Dataset:
    """Return one row for each case, sorted if the table is small.

    Random draws then give the same tree however the same rows were ordered or counted, and copies
    of one case never fall on both sides of a fold.
    """
    width = len(data.schema.columns)
    if data.whole is not None:
        return data
    weight = data.pieces.weight
    if len(data) > most_rows(data):
        if (weight % 1).any() or (firsts := copies_in(data)) is None:
            return data
        return in_standard_form(_merged(data, firsts)[0])
    data = _sorted(data)
    if (weight % 1).any():
        return data
    firsts, conflicting = equal_rows(data.pieces.y, width, data.values)
    merged, kept = _merged(data, firsts)
    counts = merged.pieces.weight
    apart = is_summary(merged) | crowds(counts, conflicting[kept])
    if np.where(apart, counts, 1).sum() <= most_rows(data) or counts_cases(data):
        return in_lots(merged, apart)
    # Weights so large may be a survey's, whose every row is one case.
    return _merged(data, np.where(np.isin(firsts, kept[apart]), np.arange(len(data)), firsts))[0]
