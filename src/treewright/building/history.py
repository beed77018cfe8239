"""The steps that led to a tree, and the Python that takes them again."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec import structs

from treewright.building.pool import Setup
from treewright.building.roles import HOLDOUT, TEST
from treewright.building.state import State
from treewright.building.table import Source
from treewright.errors import SettingError
from treewright.reading.read import with_text

EDITS = (
    "split",
    "grow",
    "step",
    "prune",
    "decide",
    "note",
    "ban",
    "unban",
    "set_costs",
    "move",
    "use_rules",
)
_POSITIONAL = ("column", "columns", "costs", "rows", "text")


@dataclass(eq=False)
class Step:
    """A call of one of `EDITS`, and the state after it. The first step has no call."""

    state: State
    summary: str
    edit: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    stale: bool = False
    """Whether the tree's counts are of a table that has changed since."""
    replayable: bool = True
    """False where the calls so far would not lead to this state: it was given, or recounted."""
    packed: bytes | None = None
    """The tree as the work file holds it, kept so that saving again is quick."""


def plain(value: Any) -> Any:
    """Return an argument as values that JSON holds and `repr` writes as Python."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if hasattr(value, "tolist") or hasattr(value, "to_list"):
        value = value.tolist() if hasattr(value, "tolist") else value.to_list()
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [item if type(item) is int else plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return value // dt.timedelta(microseconds=1)
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "__float__"):
        return float(value)
    raise SettingError(
        f"{value!r} cannot be used here. Give numbers, text, dates or lists of them."
    )


def call(function: str, arguments: Mapping[str, Any]) -> str:
    """Return a call as Python."""
    parts: list[str] = []
    for name, value in arguments.items():
        text = repr(tuple(value) if name == "at" else value)
        parts.append(text if name in _POSITIONAL and not parts else f"{name}={text}")
    return f"{function}({', '.join(parts)})"


def _opening(source: Source, setup: Setup) -> str:
    if source.path:
        options = with_text(source.reading, setup.settings.get("kinds"))
        return (
            f"table = tw.read_table({source.path!r}"
            + "".join(f", {name}={value!r}" for name, value in options.items())
            + ")"
        )
    if source.example:
        return f"table = tw.example({source.example!r})"
    return "# `table` is the table that the builder was given."


def script(source: Source, setup: Setup, steps: Sequence[Step]) -> str:
    """Return Python that leads to the state of the last of some steps."""
    first = max(place for place, step in enumerate(steps) if place == 0 or not step.replayable)
    arguments = {k: v for k, v in structs.asdict(setup).items() if v or k == "holdout"}
    arguments |= arguments.pop("settings", {})
    lines, state = ["import treewright as tw", "", _opening(source, setup)], steps[first].state
    if steps[first].replayable:
        arguments |= {"banned": list(state.banned)} if steps[0].arguments else {}
        lines.append(call("b = tw.Builder", arguments).replace("(", "(table, ", 1))
    else:
        roles = np.frombuffer(state.roles, np.uint8)
        arguments |= {"holdout": (roles == HOLDOUT).nonzero()[0].tolist()}
        arguments |= {"test": (roles == TEST).nonzero()[0].tolist()}
        arguments |= {"banned": [name for name in state.banned if name in state.tree.schema.names]}
        arguments.pop("costs", None)
        lines.append(
            f"start = tw.Tree.from_json({' '.join(state.tree.to_json().split(chr(10)))!r})"
        )
        lines.append(call("b = tw.Builder", arguments).replace("(", "(table, start=start, ", 1))
    lines += [call(f"b.{step.edit}", step.arguments) for step in steps[first + 1 :]]
    return "\n".join(lines) + "\n"
