"""Which rows train the tree, which are held out, and which are sealed for a test."""

from numbers import Real
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.folds import stratified_holdout
from treewright.errors import SettingError

ROLES = ("training", "holdout", "test", "unused")
TRAINING, HOLDOUT, TEST, UNUSED = range(4)


def positions(name: str, given: Any, n_rows: int) -> list[int]:
    """Return the rows that are given by position, or by one true or false for each row."""
    rows = np.atleast_1d(np.asarray(given))
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = rows.nonzero()[0]
    whole = rows.size == 0 or (rows.ndim == 1 and rows.dtype.kind in "iu")
    if not whole or ((rows < 0) | (rows >= n_rows)).any():
        raise SettingError(
            f"{name} must be positions from 0 to {n_rows - 1:,}, or a true or false for each row."
        )
    return [int(row) for row in np.unique(rows)]


def share_or_rows(name: str, given: Any, n_rows: int) -> float | list[int]:
    """Check the `holdout` or `test` argument."""
    if not isinstance(given, Real | str | None):
        return positions(name, given, n_rows)
    if not (isinstance(given, Real) and 0 <= float(given) < 1):
        raise SettingError(
            f"{name} must be a share from 0 to below 1, or a list of rows, not {given!r}."
        )
    return float(given)


def draw(usable: Dataset, n_rows: int, wanted: dict[int, float | list[int]], seed: int) -> Array:
    """Return each row's role. Shares are of the usable rows, and keep the target's proportions."""
    roles, random = np.full(n_rows, UNUSED, np.uint8), np.random.default_rng(seed)
    roles[usable.pieces.rows] = TRAINING
    for role, rows in wanted.items():
        if isinstance(rows, list):
            if np.isin(roles[rows], (HOLDOUT, TEST)).any():
                raise SettingError("A row is in both holdout and test. Put it in one.")
            roles[rows] = np.where(roles[rows] == UNUSED, UNUSED, role)
    if sum(share for share in wanted.values() if isinstance(share, float)) >= 1:
        raise SettingError("holdout and test leave no rows to train on. Make them smaller.")
    for role, share in wanted.items():
        left = usable.take(roles[usable.pieces.rows] == TRAINING)
        if isinstance(share, float) and share > 0 and len(left) > 1:
            held = stratified_holdout(left, share * len(usable) / len(left), random)
            roles[left.pieces.rows[held]] = role
    return roles
