"""Finding columns that only number or name the rows."""

import re

import numpy as np

from treewright.data.dataset import Dataset

_LEAST_ROWS = 30
_NEARLY_ALL = 0.9
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|num|number|index|idx|uuid)$|^unnamed|^column_1$"
    r"|^(#|n|row|rowid|rownum|rownames|obs|case|record|serial|seq)?$)|[a-z](Id|ID|No)$"
)


def _is_id(data: Dataset, position: int) -> bool:
    column, n_rows = data.schema.columns[position], data.matrix.n_rows
    named = column.kind == "numeric" and _ID_NAME.search(column.name)
    if not (named or (column.kind == "nominal" and len(column.levels) >= _NEARLY_ALL * n_rows)):
        return False
    values = data.matrix.values(position, np.arange(n_rows, dtype=np.uint32))
    return len(np.unique(values)) >= _NEARLY_ALL * n_rows and not (values > np.floor(values)).any()


def id_columns(data: Dataset) -> list[int]:
    """Return the columns that look like ids, unless all do.

    These are text that nearly never repeats, and such whole numbers under a name like "id".
    """
    if "ids" not in data.cache:
        count = len(data.schema.columns)
        found = [c for c in range(count) if data.matrix.n_rows >= _LEAST_ROWS and _is_id(data, c)]
        data.cache["ids"] = found if len(found) < count else []
    ids: list[int] = data.cache["ids"]
    return ids


def counts_the_rows(data: Dataset, position: int) -> bool:
    """Return whether a column is 0, 1, 2… or 1, 2, 3…: a row number, or a real count in order."""
    rows = np.arange(min(data.matrix.n_rows, 1000), dtype=np.uint32)
    if len(rows) < _LEAST_ROWS or len(data.schema.columns) < 2:
        return False
    offsets = data.matrix.values(position, rows) - rows
    return bool(offsets[0] in (0, 1) and (offsets == offsets[0]).all())
