"""Telling whoever is waiting how far long work has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[float], None]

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
