"""A tree as plain records, one for each node."""

import math
from typing import Any

from treewright.export.words import equation, words
from treewright.model.nodes import MAKERS, MEAN, SQUARES, WEIGHT, Nodes, Remark
from treewright.model.split import walk
from treewright.schema import Schema, level_of


def predictions_of(nodes: Nodes, schema: Schema) -> list[Any]:
    """Return what each node predicts: a class, a number or an equation."""
    classes, voting = schema.target.classes, nodes.voting(schema.target)
    if nodes.terms:
        return [equation(values, nodes.terms, schema) for values in voting.values.tolist()]
    decisions = nodes.decisions(schema.target).tolist()
    return [classes[k] for k in decisions] if classes else list(decisions)


def node_records(nodes: Nodes, schema: Schema) -> list[dict[str, Any]]:
    """Return the nodes in reading order."""
    classes, predictions, records = schema.target.classes, predictions_of(nodes, schema), []
    for step in walk(nodes, schema):
        stats, values = nodes.stats[step.node].tolist(), nodes.values[step.node].tolist()
        record = {
            "node": step.node,
            "parent": int(nodes.records["parent"][step.node]) if step.split else None,
            "depth": step.depth,
            "leaf": int(nodes.leaf_numbers[step.node]) or None,
            "column": step.split and step.split.column,
            "condition": words(step.condition) or None,
            "blank_share": step.split and step.split.blank[step.branch],
            "weight": stats[WEIGHT],
            "prediction": predictions[step.node],
        }
        for prefix, numbers in (("n", stats[1:]), ("p", values)) if classes else ():
            record |= {f"{prefix}_{level_of(c)}": n for c, n in zip(classes, numbers, strict=True)}
        if not classes:
            record["mean"] = stats[MEAN] if stats[WEIGHT] else None
            record["sd"] = math.sqrt(stats[SQUARES] / stats[WEIGHT]) if stats[WEIGHT] else None
        remark = nodes.remarked.get(step.node, Remark())
        record["made_by"] = MAKERS[nodes.records["maker"][step.node]] or None
        records.append(record | {"action": remark.action or None, "note": remark.note or None})
    return records
