"""Telling whoever is waiting how far long work has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[float], None]

_PATIENCE = 0.7
"""Seconds of work before a bar is shown."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(done: float) -> None:
    """Say what share of the present work is done. A listener may raise to cancel the work."""
    listener = _listener.get()
    if listener is not None:
        listener(done)


def is_watched() -> bool:
    """Return whether anyone would hear a report."""
    return _listener.get() is not None


@contextmanager
def watching(listener: Listener | None) -> Iterator[None]:
    """Pass the reports from a block of work to a listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def part(start: float, end: float) -> Iterator[None]:
    """Make a block's reports count as one stretch of the work around it."""
    outer = _listener.get()
    with watching(outer and (lambda done: outer(start + done * (end - start)))):
        yield


@contextmanager
def bar(label: str, wanted: bool) -> Iterator[None]:
    """Show a bar on standard error, or in a notebook, if a block of work turns out to be long."""
    if not wanted:
        yield
        return
    from rich.console import Console  # noqa: PLC0415
    from rich.progress import Progress  # noqa: PLC0415

    console = Console(stderr=True)
    shown = Progress(console=console, transient=console.is_terminal, redirect_stdout=False)
    task, due = shown.add_task(label, total=1), time.monotonic() + _PATIENCE

    def update(done: float) -> None:
        shown.update(task, completed=done)
        if time.monotonic() > due:
            shown.start()

    try:
        with watching(update):
            yield
    finally:
        if shown.live.is_started:
            shown.stop()
