"""Reading new training rows so that the splits of an earlier tree apply to them."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from treewright.model.split import Split
from treewright.schema import LEVELLED, Schema


def kinds_for(
    splits: Sequence[Split | None], earlier: Schema, names: Sequence[str] | None
) -> dict[str, Any]:
    """Return the `kinds` that give the tested columns of a table the levels that they had."""
    tested = {split.column for split in splits if split}.intersection(names or earlier.names)
    return {c.name: c.as_kind for c in earlier.columns if c.name in tested and c.as_kind}


def with_levels_of(splits: Sequence[Split | None], schema: Schema) -> Schema:
    """Add the levels that some splits list to those of a schema, whose codes stay as they are."""
    listed: dict[str | None, dict[str, None]] = {}
    for split in filter(None, splits):
        listed.setdefault(split.column, {}).update(dict.fromkeys(split.levels))
    if not listed:
        return schema
    columns = tuple(
        replace(column, levels=tuple(dict.fromkeys(column.levels) | listed[column.name]))
        if column.name in listed and column.kind in LEVELLED
        else column
        for column in schema.columns
    )
    return replace(schema, columns=columns)
