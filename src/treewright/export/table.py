"""A tree, and its predictions, as dataframes."""

from typing import TYPE_CHECKING

import polars as pl

from treewright.export.reasons import reasons
from treewright.export.records import node_records
from treewright.model.nodes import Nodes
from treewright.schema import Schema, level_of

if TYPE_CHECKING:
    from treewright.learn.predict import Arrivals

_TYPES = {
    "parent": pl.Int64,
    "column": pl.String,
    "condition": pl.String,
    "blank_share": pl.Float64,
    "made_by": pl.String,
    "action": pl.String,
    "note": pl.String,
}


def node_table(nodes: Nodes, schema: Schema) -> pl.DataFrame:
    """Return the nodes in reading order."""
    return pl.DataFrame(
        node_records(nodes, schema), schema_overrides=_TYPES, infer_schema_length=None
    )


def prediction_table(schema: Schema, arrivals: "Arrivals", with_reasons: bool) -> pl.DataFrame:
    """Return what a tree says about some rows."""
    more = _actions(arrivals) | ({"reason": reasons(arrivals, schema)} if with_reasons else {})
    classes, predicted = schema.target.classes, arrivals.predictions(schema)
    leaves = arrivals.nodes.leaf_numbers.take(arrivals.leaves)
    if not classes:
        return pl.DataFrame({"prediction": predicted, "leaf": leaves, **more})
    values = arrivals.values(schema)
    chances = {f"p_{level_of(label)}": values[:, k] for k, label in enumerate(classes)}
    columns = {"prediction": pl.Series(classes).gather(predicted), **chances, "leaf": leaves}
    return pl.DataFrame(columns | more)


def _actions(arrivals: "Arrivals") -> dict[str, pl.Series]:
    nodes = arrivals.nodes
    actions = {node: remark.action for node, remark in nodes.remarked.items() if remark.action}
    if not actions:
        return {}
    return {
        "action": pl.Series(map(actions.get, range(len(nodes))), dtype=pl.String).gather(
            arrivals.leaves
        )
    }
