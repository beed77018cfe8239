"""The leaves as a table of segments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.building.roles import TRAINING
from treewright.building.state import Moment
from treewright.data.columns import Labels
from treewright.data.match import as_numbers
from treewright.errors import DataError
from treewright.evaluation.metrics import wilson
from treewright.export.records import predictions_of
from treewright.export.sentences import sentence
from treewright.learn.recount import held_out_stats
from treewright.model.nodes import MEAN, SQUARES, WEIGHT, Remark
from treewright.model.paths import paths
from treewright.schema import Column, Schema, Target


def rates(stats: Array, positive: int | None) -> Array:
    """Return each node's rate of a class, or its mean. NaN where it has no rows."""
    weights = np.where(stats[:, WEIGHT] > 0, stats[:, WEIGHT], np.nan)
    shares: Array = (
        stats[:, MEAN] + 0 * weights if positive is None else stats[:, 1 + positive] / weights
    )
    return shares


def intervals(moment: Moment, stats: Array, positive: int | None) -> Array:
    """Return the 95% interval of each rate, after Wilson, or of each mean, after Student."""
    from scipy.special import stdtrit  # noqa: PLC0415

    centres, cases = rates(stats, positive), stats[:, WEIGHT] / moment.unit
    if positive is not None:
        pairs = zip(centres.tolist(), cases.tolist(), strict=True)
        return np.array([wilson(rate, n) if n > 0 else (np.nan, np.nan) for rate, n in pairs])
    freedom = np.where(cases > 1, cases - 1, np.nan)
    reach = stdtrit(freedom, 0.975) * np.sqrt(stats[:, SQUARES] / moment.unit / (cases * freedom))
    return np.column_stack([centres - reach, centres + reach])


def summable(moment: Moment, name: str) -> bool:
    """Return whether a column of the table holds numbers, or true and false."""
    raw = moment.pool.table[name]
    if isinstance(raw, Labels):
        return all(isinstance(label, bool) for label in raw.labels)
    return raw.kind == "numeric"


def _column_stats(moment: Moment, name: str) -> Array:
    """Return each node's weight and mean of a column, over the training rows that have a value."""
    if not summable(moment, name):
        raise DataError(f"Column {name!r} does not hold numbers, so it has no mean or sum.")
    values = as_numbers(moment.pool.table[name], Column(name, "numeric"))[moment.roles == TRAINING]
    data = replace(
        moment.counted,
        schema=Schema(Target(name), moment.schema.columns),
        pieces=moment.counted.pieces._replace(y=values.astype(np.float64)),
    )
    return held_out_stats(moment.nodes, data.take(np.isfinite(values)), moment.pool.threads)


def segments(
    moment: Moment, positive: int | None, mean: Sequence[str], total: Sequence[str]
) -> pl.DataFrame:
    """Return one row for each leaf, the highest rate or mean first."""
    nodes, schema, word = moment.nodes, moment.schema, "mean" if positive is None else "rate"
    found = [(s.node, at, path) for s, at, path in paths(nodes, schema) if nodes.is_leaf[s.node]]
    own = rates(nodes.stats, positive)
    found.sort(key=lambda leaf: np.inf if np.isnan(own[leaf[0]]) else -own[leaf[0]])
    leaves, predictions = np.array([leaf[0] for leaf in found]), predictions_of(nodes, schema)
    weights, bounds = nodes.stats[leaves, WEIGHT], intervals(moment, nodes.stats[leaves], positive)
    remarks = [nodes.remarked.get(leaf, Remark()) for leaf in leaves.tolist()]
    shares, overall = weights / nodes.stats[0, WEIGHT], own[0] or np.nan
    columns: dict[str, Any] = {
        "leaf": nodes.leaf_numbers[leaves],
        "rule": [sentence(path) for _, _, path in found],
        "prediction": [predictions[leaf] for leaf in leaves],
        "rows": weights,
        "share": shares,
        word: own[leaves],
        f"{word}_low": bounds[:, 0],
        f"{word}_high": bounds[:, 1],
        "holdout_rows": moment.held_stats[leaves, WEIGHT],
        f"holdout_{word}": rates(moment.held_stats[leaves], positive),
        "lift": own[leaves] / overall,
        "cumulative_share": shares.cumsum(),
        "cumulative_gain": (np.nan_to_num(own[leaves]) * shares).cumsum() / overall,
    }
    stats = {name: _column_stats(moment, name)[leaves] for name in {*mean, *total}}
    columns |= {f"mean of {name}": rates(stats[name], None) for name in mean}
    columns |= {f"sum of {name}": stats[name][:, WEIGHT] * stats[name][:, MEAN] for name in total}
    columns["action"] = pl.Series([remark.action or None for remark in remarks], dtype=pl.String)
    columns["note"] = pl.Series([remark.note or None for remark in remarks], dtype=pl.String)
    columns["at"] = pl.Series([list(at) for _, at, _ in found], dtype=pl.List(pl.Int64))
    return pl.DataFrame(columns).fill_nan(None)
