"""Running commands in threads, so that a long one can report its progress and be cancelled."""

import logging
import threading
from collections.abc import Callable
from itertools import count
from typing import Any

from treewright import progress
from treewright.errors import TreewrightError, collecting
from treewright.kernels.jit import is_compiling

PATIENCE = 0.2
"""Seconds for which a caller is kept waiting before it is told to ask again."""

_MOST_KEPT = 256
_in_job = threading.local()


class Stale(TreewrightError):
    """The page asked about a revision that has been replaced."""


class _Cancelled(Exception):
    pass


def in_job() -> bool:
    """Return whether the present thread is running a command."""
    return hasattr(_in_job, "running")


class _Job:
    def __init__(self, work: Callable[[], Any]) -> None:
        self.done, self.cancelled, self.progress = threading.Event(), False, 0.0
        self.reply: dict[str, Any] = {}
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _hear(self, done: float) -> None:
        self.progress = done
        if self.cancelled:
            raise _Cancelled

    def _run(self, work: Callable[[], Any]) -> None:
        _in_job.running = True
        try:
            with progress.watching(self._hear), collecting() as warnings:
                self.reply = {"result": work(), "warnings": warnings}
        except _Cancelled:
            self.reply = {"error": "Cancelled. Nothing was changed.", "cancelled": True}
        except TreewrightError as error:
            self.reply = {"error": str(error), "stale": isinstance(error, Stale)}
        except MemoryError:
            self.reply = {"error": "There is not enough memory. Nothing was changed."}
        except Exception as error:
            logging.getLogger("treewright").exception("A command failed.")
            self.reply = {"error": f"That failed through a fault in Treewright ({error!r})."}
        finally:
            self.done.set()


class Jobs:
    """The commands whose replies have not been fetched yet."""

    def __init__(self) -> None:
        self._jobs: dict[int, _Job] = {}
        self._numbers = count(1)

    def start(self, work: Callable[[], Any]) -> dict[str, Any]:
        """Begin some work. Return its reply or, if it is slow, the number to wait on."""
        number = next(self._numbers)
        self._jobs[number] = _Job(work)
        for old in [old for old in list(self._jobs) if old < number - _MOST_KEPT]:
            if (job := self._jobs.get(old)) and job.done.is_set():  # its page has gone
                self._jobs.pop(old, None)
        return self.wait(number)

    def wait(self, number: int, cancel: bool = False) -> dict[str, Any]:
        """Return a job's reply, or how far it has come."""
        job = self._jobs.get(number)
        if job is None:
            return {"error": "That job is over.", "stale": True}
        job.cancelled |= cancel
        if not job.done.wait(PATIENCE):
            return {"job": number, "progress": job.progress, "compiling": is_compiling()}
        self._jobs.pop(number, None)
        return job.reply
