"""The pages of the course, as `pages.toml` declares them, and their text."""

import re
from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import Any

import msgspec
from msgspec import Struct

type Edit = tuple[str, dict[str, Any]]
"""A method of the builder, and its arguments."""

type Span = tuple[str, str]
"""Some text, and whether it is "plain", "strong" or "math"."""

_MARKED = re.compile(r"\*\*(.+?)\*\*|\$(.+?)\$|([^*$]+)")
_FIGURE = re.compile(r"\[\[(\w+) ?([^\]]*)\]\]")


class Goal(Struct, frozen=True, forbid_unknown_fields=True):
    """One thing to achieve, with the name of what checks it."""

    text: str
    hint: str
    check: str


class Try(Struct, frozen=True, forbid_unknown_fields=True):
    """A button that makes some edits to a tree of one leaf."""

    label: str
    edits: list[Edit]
    seed: int = 0


class Parts(Struct, frozen=True, forbid_unknown_fields=True):
    """Which parts of the workbench a page shows, and how."""

    scores: list[str] | None = None
    """The scores beside each column, if the columns are offered to split by."""
    side: str = ""
    dock: tuple[str, ...] = ("Rows",)
    badge: str = ""
    new_row: bool = False
    steps: bool = False
    moves: bool = False


class Page(Struct, frozen=True, forbid_unknown_fields=True):
    """A lesson or, if it has goals, an exercise."""

    id: str
    title: str
    table: str
    text: str
    task: str = ""
    start: list[Edit] = []
    parts: Parts = msgspec.field(default_factory=Parts)
    tries: list[Try] = []
    readout: str = ""
    knob: list[str] = []
    """The name of a choice that the readout depends on, then its options."""
    goals: list[Goal] = []


@cache
def all_pages() -> list[Page]:
    """Return the pages in order."""
    content = (resources.files(__package__) / "pages.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, list[Page]])["page"]


def spans(text: str, figure: Callable[[str, str], str]) -> list[Span]:
    """Divide a paragraph by its marks, then fill in each [[figure]], which is never marked up."""
    return [
        (kind, _FIGURE.sub(lambda found: figure(found[1], found[2]), own))
        for parts in _MARKED.findall(" ".join(text.split()))
        for kind, own in zip(("strong", "math", "plain"), parts, strict=True)
        if own
    ]
