"""A tree, and its predictions, as dataframes."""

from typing import TYPE_CHECKING, Any

import polars as pl

from treewright.errors import SettingError
from treewright.export.reasons import reasons
from treewright.export.records import node_records
from treewright.model.nodes import Nodes
from treewright.schema import Schema

if TYPE_CHECKING:
    from treewright.ensemble.voting import Answers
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


def prediction_table(schema: Schema, answers: "Answers", with_reasons: bool) -> pl.DataFrame:
    """Return what a tree or a committee says about some rows."""
    from treewright.learn.predict import Arrivals  # noqa: PLC0415

    more: dict[str, Any] = {}
    if isinstance(answers, Arrivals):
        more = {"leaf": answers.nodes.leaf_numbers.take(answers.leaves)} | _actions(answers)
        more |= {"reason": reasons(answers, schema)} if with_reasons else {}
    elif with_reasons:
        raise SettingError("An ensemble has no one reason for a row. For reasons, fit one tree.")
    classes, predicted = schema.target.classes, answers.predictions(schema)
    if not classes:
        return pl.DataFrame({"prediction": predicted, **more})
    values = answers.values(schema)
    chances = dict(zip(schema.target.chance_names, values.T, strict=True))
    return pl.DataFrame({"prediction": pl.Series(classes).gather(predicted), **chances, **more})


def _actions(arrivals: "Arrivals") -> dict[str, pl.Series]:
    nodes = arrivals.nodes
    actions = nodes.actions
    if not actions:
        return {}
    return {
        "action": pl.Series(map(actions.get, range(len(nodes))), dtype=pl.String).gather(
            arrivals.leaves
        )
    }
