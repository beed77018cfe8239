"""Finding columns that only number or name the rows."""

import re

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.schema import Column

_LEAST_ROWS = 30
_NEARLY_ALL = 0.9
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|num|number|index|idx|row|rownames|uuid)$|^unnamed|^column_1$|^#?$)"
    r"|[a-z](Id|ID|No)$"
)


def _is_id(data: Dataset, position: int, column: Column, rows: Array) -> bool:
    if column.kind == "nominal":
        if len(column.levels) < _NEARLY_ALL * len(rows):
            return False
    elif column.kind != "numeric":
        return False
    elif not _ID_NAME.search(column.name):
        first = data.matrix.values(position, rows[:2]).tolist()
        counts_up = first in ([0, 1], [1, 2])
        return counts_up and bool((data.matrix.values(position, rows) == rows + first[0]).all())
    values = data.matrix.values(position, rows)
    return (
        len(np.unique(values)) >= _NEARLY_ALL * len(rows) and not (values > np.floor(values)).any()
    )


def id_columns(data: Dataset) -> list[int]:
    """Return the columns that look like ids, unless all do.

    These are text that nearly never repeats, whole numbers that do the same under a name such as
    "id", and the numbers 1, 2, 3 and so on in the order of the rows.
    """
    n_rows = data.matrix.n_rows
    if "ids" not in data.cache:
        rows = np.arange(n_rows, dtype=np.uint32)
        found = [
            position
            for position, column in enumerate(data.schema.columns)
            if n_rows >= _LEAST_ROWS and _is_id(data, position, column, rows)
        ]
        data.cache["ids"] = found if len(found) < len(data.schema.columns) else []
    ids: list[int] = data.cache["ids"]
    return ids
