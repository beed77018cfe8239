"""Pages of rows, and the way that one row takes. Sealed rows never appear."""

from typing import Any

import numpy as np

from treewright.building.roles import ROLES, TEST
from treewright.building.state import Moment
from treewright.data.dataset import Dataset
from treewright.errors import DataError, SettingError, collecting
from treewright.export.table import prediction_table
from treewright.export.text import rounded, spread_of
from treewright.learn.draft import Draft
from treewright.learn.predict import route
from treewright.learn.recount import levels
from treewright.model.nodes import Address
from treewright.schema import level_of
from treewright.workbench.views.tree import key_of

PAGE = 50

_MOST_COLUMNS = 100
_LONGEST_CELL = 200


def of_role(moment: Moment, role: str | None, with_test: bool) -> Dataset:
    """Return the rows of one set, or all that may be seen."""
    if role == ROLES[TEST] and not with_test:
        raise SettingError("The test set is sealed. Open it under Performance.")
    return moment.visible(with_test) if role is None else moment.others(ROLES.index(role))


def page(moment: Moment, data: Dataset, at: Address, only: bool, number: int) -> dict[str, Any]:
    """Return a page of some rows, with those of a node marked, or of only the node's."""
    table, target = moment.pool.table, moment.schema.target
    if only:
        data = moment.descend(data, at)
        data = data.take(data.pieces.rows.argsort(kind="stable")) if moment.nodes.spreads else data
    number = max(min(number, (len(data) - 1) // PAGE), 0)
    shown = data.take(slice(number * PAGE, (number + 1) * PAGE))
    rows, inside = shown.pieces.rows, moment.descend(shown, at).pieces.rows
    arrivals = route(moment.nodes, shown.matrix, 1, rows)
    predicted, spread = (
        arrivals.predictions(moment.schema),
        spread_of(moment.nodes) or float(np.abs(moment.nodes.values[0, 0])),
    )
    tested = [moment.schema.names[column] for column in moment.nodes.columns]
    wanted = list(dict.fromkeys([*tested, *table.names]))[:_MOST_COLUMNS]
    names = [target.name, *(n for n in table.names if n != target.name and n in wanted)]
    cells = zip(*(table.cells(name, rows) for name in names), strict=True)
    return {
        "page": number,
        "size": PAGE,
        "total": len(data),
        "columns": names,
        "leftOut": len(table.names) - len(names),
        "rows": [
            {
                "row": rows[i],
                "set": ROLES[moment.roles[rows[i]]],
                "inside": rows[i] in inside,
                "leaf": moment.nodes.leaf_numbers[arrivals.leaves[i]],
                "prediction": level_of(target.classes[predicted[i]])
                if target.classes
                else rounded(float(predicted[i]), spread),
                "wrong": bool(target.classes) and predicted[i] != shown.pieces.y[i],
                "cells": [cell and cell[:_LONGEST_CELL] for cell in own],
            }
            for i, own in enumerate(cells)
        ],
    }


def path(moment: Moment, row: int, with_test: bool) -> list[str]:
    """Return the nodes that a row, or any piece of it, passes through."""
    data = moment.visible(with_test)
    data = data.take(np.flatnonzero(data.pieces.rows == row))
    if len(data) == 0:
        raise SettingError(f"The row at position {row} is sealed, unused or absent.")
    reached = levels(Draft.of(moment.nodes, data), data, 1, keep_shares=True)
    return [
        key_of(moment.nodes.address_of(node)) for level in reached for node in level.ids.tolist()
    ]


def new_row(moment: Moment, typed: dict[str, str]) -> dict[str, Any]:
    """Return the fields of a row that a person makes up, and the tree's answer for it."""
    tree, columns, first = moment.state.tree, moment.schema.columns, np.zeros(1, np.int64)
    cells = {
        c.name: typed.get(c.name, moment.pool.table.cells(c.name, first)[0] or "") for c in columns
    }
    shown: dict[str, Any] = {
        "fields": [
            {"name": c.name, "levels": c.levels[:_MOST_COLUMNS], "value": cells[c.name]}
            for c in columns
        ]
    }
    try:
        with collecting():
            arrivals = tree._route({name: own or None for name, own in cells.items()}, 1)
    except DataError as error:
        return shown | {"error": str(error)}
    answer = prediction_table(tree.schema, arrivals, True).row(0, named=True)
    prediction = level_of(answer["prediction"])
    return shown | {
        "prediction": prediction,
        "chance": answer.get(f"p_{prediction}"),
        "reason": answer["reason"],
        "at": key_of(tree.nodes.address_of(int(arrivals.leaves[0]))),
    }
