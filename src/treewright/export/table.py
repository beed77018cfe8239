"""A tree, and its predictions, as dataframes."""

import polars as pl

from treewright.arrays import Array
from treewright.export.records import node_records
from treewright.model.nodes import Nodes
from treewright.schema import Schema, level_of

_TYPES = {
    "parent": pl.Int64,
    "column": pl.String,
    "condition": pl.String,
    "blank_share": pl.Float64,
}


def node_table(nodes: Nodes, schema: Schema) -> pl.DataFrame:
    """Return the nodes in reading order."""
    return pl.DataFrame(
        node_records(nodes, schema), schema_overrides=_TYPES, infer_schema_length=None
    )


def prediction_table(schema: Schema, values: Array, leaves: Array) -> pl.DataFrame:
    """Return what a tree says about some rows."""
    classes = schema.target.classes
    if not classes:
        return pl.DataFrame({"prediction": values[:, 0], "leaf": leaves})
    chances = {f"p_{level_of(label)}": values[:, k] for k, label in enumerate(classes)}
    predicted = pl.Series(classes).gather(schema.target.decide(values))
    return pl.DataFrame({"prediction": predicted, **chances, "leaf": leaves})
