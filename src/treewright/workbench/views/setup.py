"""A table's columns, for a person to check before work begins."""

from typing import Any

import numpy as np

from treewright.building.table import Table
from treewright.data.columns import Numbers
from treewright.data.target import blank_rows, looks_like_classes
from treewright.schema import level_of

_MOST_ORDERED = 50
_SHOWN = 4


def _column(table: Table, name: str) -> dict[str, Any]:
    raw, levels = table[name], []
    blank = blank_rows(raw)
    if isinstance(raw, Numbers):
        kind: str = raw.kind
    else:
        kind = "ordered" if raw.ordered else "boolean" if raw.are_truths else "nominal"
        levels = [level_of(label) for label in raw.labels]
        levels = levels if raw.declared else sorted(levels)
    first = dict.fromkeys(table.cells(name, np.flatnonzero(~blank[:10_000])[:50]))
    return {
        "name": name,
        "kind": kind,
        "blanks": blank.sum(),
        "distinct": len(levels) or None,
        "levels": levels if len(levels) <= _MOST_ORDERED else [],
        "sample": [str(cell)[:40] for cell in list(first)[:_SHOWN]],
        "task": "classification"
        if looks_like_classes(raw.take(np.flatnonzero(~blank)[:100_000]))
        else "regression",
    }


def overview(table: Table) -> dict[str, Any]:
    """Return each column's kind, blanks and first values."""
    columns = [_column(table, name) for name in table.names]
    return {"name": table.source.name, "rows": table.n_rows, "columns": columns}
