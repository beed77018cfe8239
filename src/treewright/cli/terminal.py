"""Output: coloured on a terminal, plain when piped. Users' text is never read as markup."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from treewright import progress
from treewright.errors import SettingError, printable
from treewright.files import written

if TYPE_CHECKING:
    from rich.console import Console

_STYLES = {
    "frame": "dim",
    "outcome": "bold cyan",
    "detail": "dim",
    "note": "dim italic",
    "strong": "bold",
}


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console  # noqa: PLC0415

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def show(lines: Iterable[Iterable[tuple[str, str]]]) -> None:
    """Print lines made of parts, each with a role that decides its colour."""
    if not sys.stdout.isatty():
        sys.stdout.write("".join("".join(text for _, text in line) + "\n" for line in lines))
        return
    from rich.text import Text  # noqa: PLC0415

    for line in lines:
        _console(False).print(
            Text.assemble(*((text, _STYLES.get(role, "")) for role, text in line))
        )


def say(*lines: str) -> None:
    """Print plain lines."""
    show([("plain", line)] for line in lines)


def show_json(content: object) -> None:
    """Print something as JSON."""
    print(msgspec.json.format(msgspec.json.encode(content)).decode())


def complain(kind: str, message: str) -> None:
    """Print an error or a warning on one line of standard error."""
    line = printable(message)
    if not sys.stderr.isatty():
        print(f"{kind}: {line}", file=sys.stderr)
        return
    from rich.text import Text  # noqa: PLC0415

    _console(True).print(
        Text.assemble((f"{kind}: ", "bold red" if kind == "error" else "yellow"), line)
    )


def working(label: str) -> AbstractContextManager[None]:
    """Show a bar on the terminal if a block of work turns out to be long."""
    return progress.bar(label, sys.stderr.isatty())


def deliver(content: str | bytes, output: Path | None) -> None:
    """Write something to a file, or print it."""
    if output is not None:
        written(content, output)
        complain("note", f"Wrote {output}")
    elif isinstance(content, str):
        print(content.rstrip("\n"))
    elif sys.stdout.isatty():
        raise SettingError("That format is not text. Name a file with -o.")
    else:
        sys.stdout.buffer.write(content)
