"""Scoring a file."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from treewright.cli.inputs import by_kinds
from treewright.data.read import read_cells
from treewright.errors import FileError, SettingError, listing
from treewright.files import replacing
from treewright.tree import Tree

_WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO], object]] = {
    ".csv": pl.DataFrame.write_csv,
    ".tsv": lambda table, stream: table.write_csv(stream, separator="\t"),
    ".parquet": pl.DataFrame.write_parquet,
    ".json": lambda table, stream: stream.write(table.write_json().encode()),
}


def score_file(tree: Tree, path: Path, output: Path | None, as_json: bool) -> int:
    """Write a file's cells as they were, followed by the predictions. Return the number of rows."""
    suffix = ".json" if as_json else ".csv" if output is None else output.suffix.lower() or ".csv"
    if as_json and output is not None and output.suffix.lower() in _WRITERS.keys() - {".json"}:
        raise SettingError(f"--json does not fit the name {str(output)!r}. Leave one of them out.")
    if suffix not in _WRITERS:
        raise FileError(
            f"Cannot write {str(output)!r}. Its name should end in one of {listing(_WRITERS)}."
        )
    cells = read_cells(path)
    for column in tree.predict_table(by_kinds(cells, tree.schema, tree.nodes.columns)):
        name = column.name
        while name in cells.columns:
            name = f"tree_{name}"
        cells = cells.with_columns(column.alias(name))
    try:
        if output is None:
            _WRITERS[suffix](cells, sys.stdout.buffer)
        else:
            with replacing(output) as stream:
                _WRITERS[suffix](cells, stream)
    except pl.exceptions.PolarsError as error:
        raise FileError(
            f"Cannot write these columns as {suffix}: {error}. Write .parquet."
        ) from None
    return cells.height
