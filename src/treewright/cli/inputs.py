"""What the commands that learn have in common: a table, its target and its weights."""

from pathlib import Path
from typing import Any, NamedTuple

from treewright.cli.flags import settings_from
from treewright.data.columns import from_polars
from treewright.data.dataset import Dataset
from treewright.data.encode import encode
from treewright.data.examples import EXAMPLES, example
from treewright.data.read import read_table
from treewright.data.target import looks_like_classes
from treewright.errors import DataError, SettingError, listing, not_among
from treewright.settings import Settings, one_of, require


class Job(NamedTuple):
    """Encoded rows, with the settings to learn from them."""

    name: str
    data: Dataset
    settings: Settings


def prepare(
    path: Path | None,
    example_name: str | None,
    target: str | None,
    task: str | None,
    weight: str | None,
    drop: list[str],
    chosen: dict[str, Any],
) -> Job:
    """Read and encode what the user pointed at."""
    if task is not None:
        require("--task", task, one_of("classification", "regression"))
    if path is not None and example_name is None:
        as_text = [name for name, kind in chosen.get("kinds", {}).items() if kind == "nominal"]
        name, table = path.name, read_table(path, text=as_text)
    elif example_name is not None and path is None:
        name, table = example_name, example(example_name)
        target = target or EXAMPLES[example_name].target
    else:
        raise SettingError(f"Give either a data file or --example with one of {listing(EXAMPLES)}.")
    if target is None:
        raise SettingError(
            f"Say which column to predict with --target. Choose from {listing(table.columns)}."
        )
    set_aside = [target, *([weight] if weight else []), *drop]
    for column in set_aside:
        if column not in table.columns:
            raise DataError(not_among("column", column, table.columns))
    y = table[target]
    classify = looks_like_classes(from_polars(y)) if task is None else task == "classification"
    settings = settings_from(chosen, classify)
    X = table[[column for column in table.columns if column not in set_aside]]
    if not X.columns:
        raise DataError(f"{name!r} has no column to predict {target!r} from. Add one.")
    return Job(name, encode(X, y, table[weight] if weight else None, settings), settings)
