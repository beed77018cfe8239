"""What the commands that learn have in common: a table, its target and its weights."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from treewright.cli.flags import settings_from
from treewright.data.columns import from_polars
from treewright.data.encode import encode
from treewright.data.examples import EXAMPLES, example
from treewright.data.parse import parse, typed
from treewright.data.read import as_text, read_cells, read_table
from treewright.data.target import looks_like_classes
from treewright.errors import DataError, SettingError, listing, not_among
from treewright.evaluation.compare import Candidate
from treewright.files import PathLike
from treewright.schema import LEVELLED, Schema
from treewright.settings import TASK, require


class Job(NamedTuple):
    """A table, divided into what to predict from, what to predict, and the weights."""

    name: str
    X: pl.DataFrame
    y: pl.Series
    weights: pl.Series | None
    classify: bool

    def candidate(self, chosen: dict[str, Any]) -> Candidate:
        """Encode the table for some settings."""
        settings = settings_from(chosen, self.classify)
        return Candidate(encode(self.X, self.y, self.weights, settings), settings)


def _column(table: pl.DataFrame, name: str) -> pl.Series:
    if name not in table.columns:
        raise DataError(not_among("column", name, table.columns))
    return table[name]


def by_kinds(cells: pl.DataFrame, schema: Schema, wanted: Iterable[int]) -> pl.DataFrame:
    """Read the text of some columns as the kinds that they had in training."""
    return cells.with_columns(
        parse(cells[column.name], column.kind)
        for column in (schema.columns[position] for position in wanted)
        if column.kind not in LEVELLED and cells.schema.get(column.name) == pl.String
    )


def read_rows(
    path: PathLike,
    schema: Schema,
    wanted: Iterable[int],
    target: str | None,
    weight: str | None,
    needs_target: bool = True,
) -> tuple[pl.DataFrame, pl.Series | None, pl.Series | None]:
    """Read a table of test rows, with their targets and weights, by a tree's schema."""
    cells = read_cells(path)
    wanted_target = needs_target or target or schema.target.name in cells.columns
    y = _column(cells, target or schema.target.name) if wanted_target else None
    if (
        y is not None
        and y.dtype == pl.String
        and not any(isinstance(label, str) for label in schema.target.classes)
    ):
        y = typed(y)
    return by_kinds(cells, schema, wanted), y, _column(cells, weight) if weight else None


def read_job(
    path: Path | None,
    example_name: str | None,
    target: str | None,
    task: str | None,
    weight: str | None,
    drop: list[str],
    chosen: dict[str, Any],
) -> Job:
    """Read what the user pointed at."""
    if task is not None:
        require("--task", task, TASK)
    if path is not None and example_name is None:
        name, table = path.name, read_table(path, text=as_text(chosen.get("kinds")))
    elif example_name is not None and path is None:
        name, table = example_name, example(example_name)
        target = target or EXAMPLES[example_name].target
    else:
        raise SettingError(f"Give either a data file or --example with one of {listing(EXAMPLES)}.")
    if target is None:
        raise SettingError(
            f"Say which column to predict with --target. Choose from {listing(table.columns)}."
        )
    set_aside = [_column(table, c).name for c in (target, *([weight] if weight else []), *drop)]
    kept = [column for column in table.columns if column not in set_aside]
    if not kept:
        raise DataError(f"{name!r} has no column to predict {target!r} from. Add one.")
    y = table[target]
    classify = looks_like_classes(from_polars(y)) if task is None else task == "classification"
    return Job(name, table[kept], y, table[weight] if weight else None, classify)
