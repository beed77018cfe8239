"""The leaves as a table of segments."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.classes import class_of_interest
from treewright.export.plan import Exported
from treewright.export.records import predictions_of
from treewright.export.sentences import sentence
from treewright.export.sheets import as_csv, as_xlsx
from treewright.export.wilson import wilson
from treewright.model.nodes import MEAN, SQUARES, WEIGHT, Nodes, Remark
from treewright.model.paths import paths
from treewright.schema import Schema


def rates(stats: Array, positive: int | None) -> Array:
    """Return each node's rate of a class, or its mean. NaN where it has no rows."""
    weights = np.where(stats[:, WEIGHT] > 0, stats[:, WEIGHT], np.nan)
    shares: Array = (
        stats[:, MEAN] + 0 * weights if positive is None else stats[:, 1 + positive] / weights
    )
    return shares


def intervals(stats: Array, positive: int | None, unit: float) -> Array:
    """Return the 95% interval of each rate, after Wilson, or of each mean, after Student."""
    from scipy.special import stdtrit  # noqa: PLC0415

    centres, cases = rates(stats, positive), stats[:, WEIGHT] / unit
    if positive is not None:
        pairs = zip(centres.tolist(), cases.tolist(), strict=True)
        return np.array([wilson(rate, n) if n > 0 else (np.nan, np.nan) for rate, n in pairs])
    freedom = np.where(cases > 1, cases - 1, np.nan)
    reach = stdtrit(freedom, 0.975) * np.sqrt(stats[:, SQUARES] / unit / (cases * freedom))
    return np.column_stack([centres - reach, centres + reach])


def positive_of(nodes: Nodes, schema: Schema, label: object) -> int | None:
    """Return the position of a class that is named, or else of the rarest. None for numbers."""
    return (
        class_of_interest(nodes.stats[0, 1:], schema.target.classes, label)
        if schema.target.classes
        else None
    )


def segment_table(
    nodes: Nodes,
    schema: Schema,
    positive: int | None,
    held: Array | None = None,
    unit: float = 1.0,
    extra: Mapping[str, Array] | None = None,
) -> pl.DataFrame:
    """Return one row for each leaf, the highest rate or mean first.

    `held` are the nodes' statistics on holdout rows, and `extra` more figures for each node.
    """
    word = "mean" if positive is None else "rate"
    found = [(s.node, at, path) for s, at, path in paths(nodes, schema) if nodes.is_leaf[s.node]]
    own = rates(nodes.stats, positive)
    found.sort(key=lambda leaf: np.inf if np.isnan(own[leaf[0]]) else -own[leaf[0]])
    leaves, predictions = np.array([leaf[0] for leaf in found]), predictions_of(nodes, schema)
    weights, bounds = nodes.stats[leaves, WEIGHT], intervals(nodes.stats[leaves], positive, unit)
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
        **(
            {}
            if held is None
            else {
                "holdout_rows": held[leaves, WEIGHT],
                f"holdout_{word}": rates(held[leaves], positive),
            }
        ),
        "lift": own[leaves] / overall,
        "cumulative_share": shares.cumsum(),
        "cumulative_gain": (np.nan_to_num(own[leaves]) * shares).cumsum() / overall,
    }
    columns |= {name: figures[leaves] for name, figures in (extra or {}).items()}
    columns["action"] = pl.Series([remark.action or None for remark in remarks], dtype=pl.String)
    columns["note"] = pl.Series([remark.note or None for remark in remarks], dtype=pl.String)
    columns["at"] = pl.Series([list(at) for _, at, _ in found], dtype=pl.List(pl.Int64))
    return pl.DataFrame(columns).fill_nan(None)


def _for_a_sheet(tree: Exported, positive: object) -> pl.DataFrame:
    own = positive_of(tree.nodes, tree.schema, positive)
    return segment_table(tree.nodes, tree.schema, own, tree.held, tree.unit).drop("at")


def csv(tree: Exported, *, positive: object = None) -> str:
    """Return the segments as CSV."""
    return as_csv(_for_a_sheet(tree, positive))


def xlsx(tree: Exported, *, positive: object = None) -> bytes:
    """Return the segments as a workbook."""
    return as_xlsx(_for_a_sheet(tree, positive))
