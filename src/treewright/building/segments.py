"""A builder's segments, with holdout figures and totals of other columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.building.roles import TRAINING
from treewright.building.state import Moment
from treewright.data.columns import Labels
from treewright.data.dataset import Dataset
from treewright.data.match import as_numbers
from treewright.errors import DataError
from treewright.export.segments import rates, segment_table
from treewright.learn.recount import held_out_stats
from treewright.model.nodes import MEAN, WEIGHT
from treewright.schema import Column, Schema, Target


def summable(moment: Moment, name: str) -> bool:
    """Return whether a column of the table holds numbers, or true and false."""
    raw = moment.pool.table[name]
    if isinstance(raw, Labels):
        return raw.are_truths
    return raw.kind == "numeric"


def _column_stats(moment: Moment, name: str) -> Array:
    """Return each node's weight and mean of a column, over the training rows that have a value."""
    if not summable(moment, name):
        raise DataError(f"Column {name!r} does not hold numbers, so it has no mean or sum.")
    counted, schema = moment.counted, Schema(Target(name), moment.schema.columns)
    column = None if counted.whole else moment.pool.table[name].take(moment.roles == TRAINING)

    def step(part: Dataset) -> Dataset:
        raw = part.cache["raw"][name] if column is None else column
        values = as_numbers(raw, Column(name, "numeric"))[part.pieces.rows].astype(np.float64)
        return replace(part, pieces=part.pieces._replace(y=values)).take(np.isfinite(values))

    return held_out_stats(
        moment.nodes, replace(counted.through(step), schema=schema), moment.pool.threads
    )


def segments(
    moment: Moment, positive: int | None, mean: Sequence[str], total: Sequence[str]
) -> pl.DataFrame:
    """Return one row for each leaf, the highest rate or mean first."""
    stats = {name: _column_stats(moment, name) for name in {*mean, *total}}
    extra = {f"mean of {name}": rates(stats[name], None) for name in mean}
    extra |= {f"sum of {name}": stats[name][:, WEIGHT] * stats[name][:, MEAN] for name in total}
    return segment_table(
        moment.nodes, moment.schema, positive, moment.held_stats, moment.unit, extra
    )
