"""The door for tables: pandas, Polars, Arrow, NumPy, and plain lists and dicts."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.data.columns import (
    READABLE,
    Labels,
    Raw,
    from_numpy,
    from_pandas,
    from_polars,
)
from treewright.data.whole import needs_all_rows
from treewright.errors import DataError, listing
from treewright.parallel import is_spread


@dataclass(frozen=True)
class Frame:
    """A table whose columns are converted only when they are asked for."""

    names: list[str] | None
    n_rows: int
    n_columns: int
    column: Callable[[int], Raw]
    block: Array | None = None
    """The whole table, if it is one array of floats."""


def made_up_names(count: int) -> list[str]:
    """Return names for columns that came without any."""
    return [f"x{position}" for position in range(count)]


def _is_a(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _objects(values: Any) -> Array:
    """Return an array in which each of a list's values keeps its own type."""
    if isinstance(values, list | tuple | range):
        array = np.array(values, dtype=object)
        if all(type(value) is float for value in array.flat):
            return array.astype(np.float64)
        return array
    return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def column_of(values: Any, name: str) -> Raw:
    """Read one column of any library."""
    if isinstance(values, Raw):
        return values
    if isinstance(values, pl.Series):
        return from_polars(values)
    if _is_a(values, "pandas", "Series"):
        return from_pandas(name, values)
    if _is_a(values, "pandas", "Categorical") or _is_a(values, "pandas", "Index"):
        return from_pandas(name, sys.modules["pandas"].Series(values))
    if hasattr(values, "__arrow_c_stream__") and hasattr(values, "chunks"):
        return _from_arrow(values, name)
    if hasattr(values, "columns") and hasattr(values, "shape") and values.shape[1] == 1:
        return frame_of(values).column(0)
    if hasattr(values, "__arrow_c_array__") and not hasattr(values, "columns"):
        return from_polars(pl.Series(name, values))
    array = _objects(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise DataError(
            f"{name} should be a 1d array, one value for each row, not of shape {array.shape}."
        )
    return from_numpy(name, array)


def _from_arrow(chunks: Any, name: str) -> Raw:
    """Read an Arrow column. Polars would forget a dictionary's order."""
    if not hasattr(chunks.type, "index_type"):
        return from_polars(pl.Series(name, chunks))
    whole = chunks.unify_dictionaries().combine_chunks()
    codes = pl.Series(whole.indices).cast(pl.Int32).fill_null(-1).to_numpy()
    return Labels(codes, whole.dictionary.to_pylist(), True, chunks.type.ordered)


def check_distinct(names: list[str]) -> None:
    """Refuse column names that repeat."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"More than one column is named {listing(repeated)}. Rename them.")


def _named(names: list[str], n_rows: int, column: Callable[[int], Raw]) -> Frame:
    check_distinct(names)
    return Frame(names, n_rows, len(names), column)


def _from_mapping(table: Mapping[Any, Any]) -> Frame:
    names = [str(name) for name in table]
    columns = [
        [v] if isinstance(v, str) or not hasattr(v, "__len__") else v for v in table.values()
    ]
    lengths = sorted({len(column) for column in columns})
    if len(lengths) > 1:
        raise DataError(f"The columns have different lengths: {listing(lengths)}. Make them equal.")
    return _named(names, lengths[0] if lengths else 0, lambda i: column_of(columns[i], names[i]))


def _from_array(array: Array) -> Frame:
    if array.ndim != 2:
        raise DataError(
            f"Expected a table of rows and columns, not an array of shape {array.shape}. "
            "Reshape your data: .reshape(1, -1) for one row, .reshape(-1, 1) for one column."
        )
    plain = type(array) is np.ndarray and array.dtype.kind == "f" and array.dtype in READABLE
    n_rows, n_columns = array.shape
    return Frame(
        None,
        n_rows,
        n_columns,
        lambda i: from_numpy(f"x{i}", array[:, i]),
        array if plain else None,
    )


def frame_of(table: Any) -> Frame:
    """Open a table of any library. A dict of single values, or a pandas row, is one row."""
    if type(table) is np.ndarray and table.dtype.names is None:
        return _from_array(table)
    if isinstance(table, Frame):
        return table
    if is_spread(table):
        raise needs_all_rows("This", "Use TreeClassifier, TreeRegressor, evaluate or Builder")
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        return _named(table.columns, table.height, lambda i: from_polars(table.to_series(i)))
    if _is_a(table, "pandas", "DataFrame"):
        labels = table.columns.tolist()
        numbered = sorted(map(str, labels)) == sorted(map(str, range(len(labels))))
        names = [f"x{label}" if numbered and type(label) is int else str(label) for label in labels]
        frame = _named(names, len(table), lambda i: from_pandas(names[i], table[labels[i]]))
        return replace(frame, names=None) if labels == list(range(len(labels))) else frame
    if _is_a(table, "pyarrow", "Table"):
        names = table.column_names
        return _named(names, table.num_rows, lambda i: _from_arrow(table.column(i), names[i]))
    if _is_a(table, "pandas", "Series") and all(isinstance(label, str) for label in table.index):
        table = table.to_dict()
    if isinstance(table, np.ndarray) and table.dtype.names:
        table = {name: table[name] for name in table.dtype.names}
    if isinstance(table, list | tuple) and table and all(isinstance(row, Mapping) for row in table):
        keys = dict.fromkeys(key for row in table for key in row)
        table = {key: [row.get(key) for row in table] for key in keys}
    if hasattr(table, "toarray"):
        raise DataError("Sparse input is not supported. Convert it with .toarray().")
    if isinstance(table, Mapping):
        return _from_mapping(table)
    if isinstance(table, str):
        raise DataError(f"Expected a table, not the text {table!r}. Read a file with read_table.")
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema"):
        return frame_of(pl.DataFrame(table))
    return _from_array(_objects(table))
