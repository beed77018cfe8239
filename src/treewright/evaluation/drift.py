"""New rows set against the training rows, leaf by leaf."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from treewright.arrays import Array
from treewright.data.encode import encode_like, require_known
from treewright.data.frames import column_of, frame_of
from treewright.data.target import blank_rows
from treewright.errors import DataError, collecting
from treewright.export.segments import positive_of, rates
from treewright.export.sentences import sentence
from treewright.learn.recount import held_out_stats
from treewright.learn.weights import with_class_weights
from treewright.model.nodes import WEIGHT, Nodes
from treewright.model.paths import leaf_paths
from treewright.parallel import thread_count
from treewright.schema import Schema, Target


def verdict(index: float) -> str:
    """Word a population stability index, by the customary bounds."""
    if index < 0.1:
        return "below 0.1, which counts as stable"
    return "above 0.25, a large shift" if index > 0.25 else "between 0.1 and 0.25, a moderate shift"


def _table(
    nodes: Nodes, schema: Schema, new: Array, known: Array | None, positive: int | None
) -> pl.DataFrame:
    """Return each leaf's share and rate, then and now, from the nodes' statistics on new rows.

    `known` are those of the rows that have a target.
    """
    found = leaf_paths(nodes, schema)
    leaves, word = list(found), "mean" if positive is None else "rate"
    then, now = nodes.stats[leaves, WEIGHT], new[leaves, WEIGHT]
    # An empty leaf counts as half a row, so that its logarithm is finite.
    old, recent = (np.where(own > 0, own, 0.5) / own.sum() for own in (then, now))
    columns = {
        "leaf": nodes.leaf_numbers[leaves],
        "rule": [sentence(path) for path in found.values()],
        "rows": then,
        "new_rows": now,
        "share": then / then.sum(),
        "new_share": now / now.sum(),
        "psi": np.where((then > 0) | (now > 0), (recent - old) * np.log(recent / old), 0.0),
        word: rates(nodes.stats[leaves], positive),
    }
    if known is not None:
        columns[f"new_{word}"] = rates(known[leaves], positive)
    return pl.DataFrame(columns).fill_nan(None)


def _new_stats(nodes: Nodes, schema: Schema, X: Any, y: Any, sample_weight: Any) -> Array:
    """Return each node's statistics on new rows. Without targets, only the weights count."""
    if y is None and schema.target.class_weight:
        raise DataError(
            "This tree does not know its leaves' sizes before classes were weighted, so new rows "
            "need their targets too. Or fit with a positive class_weight for each class."
        )
    if y is None:
        schema, y = structs.replace(schema, target=Target("y")), np.zeros(frame_of(X).n_rows)
    data = encode_like(schema, nodes.columns, X, y, sample_weight)
    require_known(data, schema)
    return held_out_stats(nodes, with_class_weights(data), thread_count(None))


def drift(
    nodes: Nodes, schema: Schema, X: Any, y: Any, sample_weight: Any, positive: Any
) -> pl.DataFrame:
    """Compare some rows, whose targets may be unknown, with a tree's training rows."""
    factors = schema.target.class_weight
    if isinstance(factors, tuple) and min(factors, default=0) > 0:  # real rows are compared
        counts = nodes.stats[:, 1:] / factors
        nodes = replace(nodes, stats=np.column_stack([counts.sum(axis=1), counts]))
        schema = structs.replace(schema, target=structs.replace(schema.target, class_weight=()))
    new = known = _new_stats(nodes, schema, X, y, sample_weight)
    if y is not None and not schema.target.class_weight and blank_rows(column_of(y, "y")).any():
        with collecting():  # rows whose outcome is not known yet still count in the shares
            new = _new_stats(nodes, schema, X, None, sample_weight)
    return _table(
        nodes, schema, new, None if y is None else known, positive_of(nodes, schema, positive)
    )
