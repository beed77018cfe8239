"""Treewright's errors and warnings. Each message names the cause and the remedy."""

import difflib
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_MOST_LISTED = 25
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


class TreewrightError(ValueError):
    """Something that the user can put right."""


class DataError(TreewrightError):
    """A table, or a column in it, cannot be used."""


class SettingError(TreewrightError):
    """A setting has a value that is not allowed."""


class FileError(TreewrightError):
    """A file cannot be read or written."""


class TreewrightWarning(UserWarning):
    """The work went on, but the data was not quite as expected."""


class SuspectColumnWarning(TreewrightWarning):
    """A column looks like an id, or like a leak of the target."""


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather this thread's warnings in a list, for a page to show."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def warn(message: str, kind: type[TreewrightWarning] = TreewrightWarning) -> None:
    """Issue a warning that points at the first caller outside Treewright."""
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("treewright."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)


def warn_unused(beside: str, options: Mapping[str, object]) -> None:
    """Warn of those of some options that were given, since they do nothing."""
    if given := [name for name, value in options.items() if value]:
        verb = "has" if len(given) == 1 else "have"
        warn(f"{' and '.join(given)} {verb} no effect with {beside}.")


def listing(items: Iterable[object], most: int = _MOST_LISTED) -> str:
    """Quote and join some names or values, leaving out the end of a long list."""
    items = list(items)
    shown = ", ".join(repr(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    plural = {"leaf": "leaves", "class": "classes", "branch": "branches"}.get(noun, noun + "s")
    return f"{count:,} {noun if count == 1 else plural}"


def closest(name: str, names: Collection[str]) -> str:
    """Return the one name that differs only in case or spaces, or else the name as it is."""
    if name in names or not isinstance(name, str):
        return name
    alike = [own for own in names if own.casefold().split() == name.casefold().split()]
    return alike[0] if len(alike) == 1 else name


def not_among(noun: str, name: object, choices: Iterable[object]) -> str:
    """Say that a name is unknown, which one may have been meant, and what there is."""
    choices, name = list(choices), name.item() if hasattr(name, "item") else name
    folded = {str(choice).casefold(): choice for choice in choices}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    guess = f" Did you mean {folded[near[0]]!r}?" if near else ""
    return f"There is no {noun} {name!r}.{guess} Choose from {listing(choices)}."


def printable(text: str) -> str:
    """Return text with spaces in place of line ends and control characters."""
    return "".join(c if c.isprintable() else " " for c in text)
