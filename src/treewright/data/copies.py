"""Telling rows that are copies of one case from cases that happen to agree."""

from collections.abc import Callable

import numpy as np

from treewright.arrays import Array, mix_in
from treewright.data.dataset import Dataset

_BY_CHANCE = 0.05
_PROBE, _GLANCE = 4000, 7
_CROWD, _RIVALS = 20, 20


def coincide_by_chance(columns: list[Array], rows: float) -> bool:
    """Return whether columns have so few values that some rows often agree in all of them."""
    for values in columns:
        shares = np.unique(values, return_counts=True)[1] / len(values)
        rows *= float(shares @ shares)
    return rows > _BY_CHANCE


def crowds(counts: Array, conflicting: Array) -> Array:
    """Mark the sets of equal rows that are separate cases, as customers without any activity are.

    Such a set is far larger than nearly all others, or its columns come with other targets too.
    """
    rivals = np.sort(counts)[-_RIVALS] if len(counts) >= _RIVALS else np.median(counts)
    return np.asarray(conflicting | (counts >= max(4 * rivals, _CROWD)))


def equal_rows(y: Array, width: int, values: Callable[[int], Array]) -> tuple[Array, Array]:
    """Return where the first row like each is, and whether its columns come with other targets."""
    hashes = np.zeros(len(y), np.uint64)
    for column in range(width):
        mix_in(hashes, values(column))
        if column == min(_GLANCE, width - 1) and np.diff(np.sort(hashes)).all():
            return np.arange(len(y)), np.zeros(len(y), bool)
    columns = hashes.copy()
    mix_in(hashes, y)
    _, firsts, cases = np.unique(hashes, True, True)
    _, alike, targets = np.unique(columns[firsts], False, True, True)
    return firsts[cases], (targets[alike] > 1)[cases]


def _firsts(y: Array, width: int, values: Callable[[int], Array]) -> Array | None:
    """Return the position of each row's first copy, or None if every row is its own."""
    (firsts, conflicting), rows = equal_rows(y, width, values), np.arange(len(y))
    if len(kept := rows[firsts == rows]) < len(rows):
        apart = kept[crowds(np.bincount(firsts)[kept], conflicting[kept])]
        firsts = np.where(np.isin(firsts, apart), rows, firsts)
    return None if (firsts == rows).all() else firsts


def first_copies(y: Array, width: int, values: Callable[[int, Array], Array]) -> Array | None:
    """Return the position of each row's first copy, unless rows agree only by chance.

    `values` gives a column's numbers or codes at some positions. A large table is probed first, so
    a handful of copies in it go unnoticed.
    """
    probe = rows = np.arange(len(y))
    if len(y) > (size := max(_PROBE, 8 * int(len(y) ** 0.5))):
        probe = np.unique(np.random.default_rng(0).integers(len(y), size=size))
    firsts = _firsts(y[probe], width, lambda column: values(column, probe))
    if firsts is None:
        return None
    distinct = probe[np.unique(firsts)]
    count = len(y) * len(distinct) / len(probe)
    if coincide_by_chance([values(column, distinct) for column in range(width)], count):
        return None
    return firsts if probe is rows else _firsts(y, width, lambda column: values(column, rows))


def copies_in(data: Dataset) -> Array | None:
    """Return the same of some encoded rows."""
    rows, y, _ = data.pieces
    return first_copies(y, len(data.schema.columns), lambda c, at: data.matrix.values(c, rows[at]))
