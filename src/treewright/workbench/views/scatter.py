"""A node's rows over two numeric columns."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.building.given import numeric_column
from treewright.building.state import Moment
from treewright.data.dataset import Dataset
from treewright.kernels.score import GINI, VARIANCE
from treewright.learn.appraise import cell_stats, gains_of
from treewright.model.nodes import Address
from treewright.model.split import split_at
from treewright.workbench.views.column import drawable, extent, step_for

MOST_POINTS = 4000

_MOST_PAIRED = 24
_SUGGESTED = 4


def _sample(rows: Dataset) -> Dataset:
    if len(rows) <= MOST_POINTS:
        return rows
    return rows.take(np.random.default_rng(0).choice(len(rows), MOST_POINTS, replace=False))


def _slices(values: Array, count: int) -> Array:
    """Return which of some equal slices each value is in. Blanks join the last."""
    ordered = np.sort(values)
    slices: Array = ordered[np.arange(1, count) * len(values) // count].searchsorted(
        values, "right"
    )
    return slices


def good_pairs(moment: Moment, at: Address) -> list[tuple[str, str]]:
    """Return the pairs of numeric columns whose grid of slices best tells the target apart."""
    rows, schema = _sample(moment.rows(at)), moment.schema
    usable = [
        c.name for c in schema.columns if c.kind == "numeric" and c.name not in moment.state.banned
    ]
    if len(usable) > _MOST_PAIRED:
        best = (str(candidate.split.column) for candidate in moment.candidates(at, {}))
        usable = [name for name in best if name in usable][:_MOST_PAIRED]
    if len(usable) < 2 or len(rows) == 0:
        return []
    count = int(np.clip(math.sqrt(len(rows) / 8), 2, 6))
    slices = {name: _slices(rows.values(schema.positions[name]), count) for name in usable}
    pairs = list(combinations(usable, 2))
    tables = np.array([cell_stats(slices[x] * count + slices[y], count**2, rows) for x, y in pairs])
    gains = gains_of(tables, GINI if rows.classify else VARIANCE)
    return [pairs[place] for place in np.argsort(-gains, kind="stable")[:_SUGGESTED]]


def points(moment: Moment, at: Address, x: str, y: str) -> dict[str, Any]:
    """Return a sample of a node's rows, and the node's polygon if it lies over these columns."""
    rows, axes = _sample(moment.rows(at)), []
    columns = [numeric_column(moment, name) for name in (x, y)]
    values = np.array([rows.values(moment.schema.positions[name]) for name in (x, y)])
    drawn = np.isfinite(values).all(axis=0)
    for column, own in zip(columns, drawable(values[:, drawn]), strict=True):
        low, high = extent(np.unique(own)) if len(own) else (0.0, 1.0)
        axes.append(
            {
                "name": column.name,
                "low": low,
                "high": high,
                "step": step_for(column, own, high - low),
                "values": own,
            }
        )
    split = split_at(moment.nodes, moment.schema, moment.nodes.node_at(at))
    return {
        "x": axes[0],
        "y": axes[1],
        "targets": rows.pieces.y[drawn],
        "of": moment.rows(at).size,
        "corners": split.corners if split and split.plane == (x, y) else [],
    }
