"""Dividing rows into folds, in a way that depends on the seed and on nothing else."""

from dataclasses import replace

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.divide import Pieces

_MOST_ROWS = 20_000
_MOST_CELLS = 1_000_000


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


def has_whole_weights(data: Dataset) -> bool:
    """Return whether the weights can be read as counts of rows."""
    return not (data.pieces.weight % 1).any()


def in_standard_form(data: Dataset) -> Dataset:
    """Return a small table's rows sorted, with whole weights written out as copies.

    Random draws then give the same tree however the same rows were ordered or counted.
    """
    rows, y, weight = data.pieces
    whole = has_whole_weights(data)
    size = weight.sum() if whole else len(data)
    if size > _MOST_ROWS or size * len(data.schema.columns) > _MOST_CELLS:
        return data
    columns = [data.values(column) for column in reversed(range(len(data.schema.columns)))]
    order = np.lexsort([*([] if whole else [weight]), y, *columns])
    if not whole:
        return data.take(order)
    order = order.repeat(weight[order].astype(np.int64))
    return replace(data, pieces=Pieces(rows[order], y[order], np.ones(len(order))))
