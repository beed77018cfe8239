"""Following rows, and their roles, into a table that has changed."""

import numpy as np

from treewright.arrays import Array
from treewright.building.roles import ROLES, UNUSED


def _numbered(hashes: Array) -> Array:
    """Tell copies of a row apart by their turn."""
    order = hashes.argsort(kind="stable")
    turns = np.empty(len(hashes), np.uint64)
    turns[order] = np.arange(len(hashes)) - hashes[order].searchsorted(hashes[order])
    return hashes.astype(np.uint64) << np.uint64(32) | turns


def counterparts(before: Array, after: Array) -> Array:
    """Return where each row of a changed table used to be, by its hash; -1 for a new row.

    A row without a match is taken for an edit of the row that stood there, if that is gone.
    """
    _, old, new = np.intersect1d(_numbered(before), _numbered(after), True, True)
    places = np.full(len(after), -1)
    places[new] = old
    # An edited row keeps its distance from the last row above it that still matches.
    rows = np.arange(len(after))
    anchors = np.maximum.accumulate(np.where(places >= 0, rows, -1))
    guesses = np.where(anchors >= 0, places[anchors], -1) + rows - anchors
    gone = np.append(~np.isin(np.arange(len(before)), old), False)
    return np.where((places < 0) & gone[np.minimum(guesses, len(before))], guesses, places)


def carried_over(roles: Array, places: Array, usable: Array, seed: int) -> Array:
    """Give the rows of a changed table their old roles, and new rows a role by the old shares."""
    shares = np.bincount(roles, minlength=len(ROLES))[:UNUSED] / np.count_nonzero(roles != UNUSED)
    drawn = np.random.default_rng(seed).choice(UNUSED, len(places), p=shares)
    kept = np.append(roles, UNUSED)[places]
    carried = np.full(len(places), UNUSED, np.uint8)
    carried[usable] = np.where(kept == UNUSED, drawn, kept)[usable]
    return carried
