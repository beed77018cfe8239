"""A tree, and its predictions, as tables."""

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.export.words import words
from treewright.model.nodes import SQUARES, WEIGHT, Nodes
from treewright.model.split import walk
from treewright.schema import Schema, level_of


def node_table(nodes: Nodes, schema: Schema) -> pl.DataFrame:
    """Return the nodes in reading order."""
    steps = list(walk(nodes, schema))
    order = np.array([step.node for step in steps])
    records, stats, values = nodes.records[order], nodes.stats[order], nodes.values[order]
    columns = [
        pl.Series("node", order),
        pl.Series("parent", records["parent"], pl.Int64).replace(-1, None),
        pl.Series("depth", records["depth"], pl.Int64),
        pl.Series("leaf", nodes.leaf_numbers[order]).replace(0, None),
        pl.Series("column", [step.split and step.split.column for step in steps], pl.String),
        pl.Series("condition", [words(step.condition) or None for step in steps], pl.String),
        pl.Series("blank_share", records["share"]),
        pl.Series("weight", stats[:, WEIGHT]),
    ]
    if schema.target.classes:
        columns += _by_class("n", schema, stats[:, 1:])
    else:
        deviation = (pl.Series(stats[:, SQUARES]) / pl.Series(stats[:, WEIGHT])).sqrt()
        columns.append(deviation.fill_nan(None).alias("sd"))
    return pl.DataFrame([*columns, *_predictions(schema, values)])


def prediction_table(schema: Schema, values: Array, leaves: Array) -> pl.DataFrame:
    """Return what a tree says about some rows."""
    return pl.DataFrame([*_predictions(schema, values), pl.Series("leaf", leaves)])


def _by_class(prefix: str, schema: Schema, numbers: Array) -> list[pl.Series]:
    classes = enumerate(schema.target.classes)
    return [pl.Series(f"{prefix}_{level_of(label)}", numbers[:, k]) for k, label in classes]


def _predictions(schema: Schema, values: Array) -> list[pl.Series]:
    if not schema.target.classes:
        return [pl.Series("prediction", values[:, 0])]
    predicted = pl.Series("prediction", schema.target.classes).gather(values.argmax(axis=1))
    return [predicted, *_by_class("p", schema, values)]
