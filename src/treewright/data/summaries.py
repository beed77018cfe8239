"""Telling weights that count cases from weights that say how much one case matters."""

from dataclasses import replace

import numpy as np

from treewright.arrays import Array, ranges
from treewright.data.copies import coincide_by_chance, equal_rows
from treewright.data.dataset import Dataset

_MOST_ROWS, _MOST_CELLS = 20_000, 1_000_000
_MEASURED_ROWS, _MEASURED_SHARE = 50, 0.9
_TWINS, _PAIRS = 0.3, 4


def most_rows(data: Dataset) -> int:
    """Return how many rows a table may have and still be sorted, or be written out case by case."""
    return min(_MOST_ROWS, _MOST_CELLS // len(data.schema.columns))


def is_summary(data: Dataset) -> bool:
    """Return whether whole weights may count separate cases that agree in every column.

    Where rows could hardly agree by chance, a weight only says how much its one case matters.
    """
    weight = data.pieces.weight
    if weight.max() <= 1 or (weight % 1).any():
        return False
    columns = list(map(data.values, range(len(data.schema.columns))))
    numbers = [
        own for column, own in zip(data.schema.columns, columns, strict=True) if not column.levels
    ]
    measured = len(data) >= _MEASURED_ROWS and any(
        len(np.unique(own)) > _MEASURED_SHARE * len(data) for own in (data.pieces.y, *numbers)
    )
    return not measured and coincide_by_chance(columns, len(data))


def counts_cases(data: Dataset) -> bool:
    """Return whether a table is plainly a summary: no rows agree, though by chance some would."""
    if data.whole is not None or not is_summary(data):
        return False
    rows, width = len(data), len(data.schema.columns)
    twins = rows - 1.0
    for values in (data.pieces.y, *map(data.values, range(width))):
        counts = np.unique(values, return_counts=True)[1]
        twins *= float(counts @ (counts - 1.0)) / max(rows * (rows - 1), 1)
    distinct = (equal_rows(data.pieces.y, width, data.values)[0] == np.arange(rows)).all()
    return bool(distinct and (twins >= _TWINS or twins * rows / 2 >= _PAIRS))


def in_lots(data: Dataset, marked: Array | bool = True) -> Dataset:
    """Return a row for each case that some rows count, or for a few cases if that is too many."""
    counts, room = data.pieces.weight, max(most_rows(data) - len(data), 0)
    more = np.where(marked, counts - 1, 0)
    more = more if more.sum() <= room else np.minimum(more, room // np.count_nonzero(more))
    sizes = 1 + more.astype(np.int64)
    cases, (each, rest) = np.arange(len(data)).repeat(sizes), np.divmod(counts, sizes)
    weight = each[cases] + (ranges(np.zeros_like(sizes), sizes) < rest[cases])
    return replace(data, pieces=data.pieces.take(cases)._replace(weight=weight))
