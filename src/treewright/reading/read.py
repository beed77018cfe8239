"""The public `read_table`."""

import sys
from collections.abc import Mapping
from typing import Any

import polars as pl

from treewright.files import PathLike
from treewright.reading.guessing import load_table
from treewright.reading.options import reading_of
from treewright.reading.scoring import scoring_for


def with_text(
    options: Mapping[str, Any], wanted_kinds: Mapping[str, Any] | None, dropped: Any = ()
) -> dict[str, Any]:
    """Add to some options that columns which are to be nominal, or are dropped, stay text."""
    nominal = [name for name, kind in (wanted_kinds or {}).items() if kind == "nominal"]
    text = list(dict.fromkeys([*options.get("text", ()), *nominal, *dropped]))
    return {**options, "text": text} if text else dict(options)


def read_table(
    path: PathLike, *, like: Any = None, verbose: bool = False, **options: Any
) -> pl.DataFrame:
    """Read a table from a file of any supported format. Declared levels become Enum columns.

    With `like=tree`, the columns that it tests get the kinds that it knows, and the rest stay as
    they are. `verbose` prints what was decided, and the `options` override each decision.
    """
    if isinstance(options.get("text"), str):
        options["text"] = [options["text"]]
    if like is not None:
        model = getattr(like, "tree_", None) or getattr(like, "ensemble_", like)
        return scoring_for(model, path, options).whole()
    table, notes, _ = load_table(path, reading_of(options))
    if verbose:
        print(*notes, sep="\n", file=sys.stderr)
    return table
