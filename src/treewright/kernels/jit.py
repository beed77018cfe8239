"""How kernels are compiled and cached."""

import gc
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

from treewright.model import nodes

# Without Numba's allocator there is no reference counting, which threads would contend for.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def source_digest(paths: list[Path]) -> str:
    """Return a short fingerprint of the contents of some files."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:12]


_DIGEST = source_digest([*Path(__file__).parent.glob("*.py"), Path(nodes.__file__)])


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # Numba watches only the file that defines a function, not those of its callees. It names
    # the cache after the function, so the digest retires every entry when any source changes.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        logging.getLogger("treewright").debug("No writable folder for compiled code.")
    return cast(F, compiled)


def _callee[F: Callable[..., Any]](function: F, forceinline: bool) -> F:
    compiled = numba.njit(no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)(function)
    template = compiled.get_call_template
    # Numba would compile one version for each constant and each width of integer that is passed.
    compiled.get_call_template = lambda given, named: template(tuple(map(_widened, given)), named)
    return cast(F, compiled)


def _widened(given: Any) -> Any:
    return numba.int64 if isinstance(given, numba.types.Integer) else numba.types.unliteral(given)


def helper[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other compiled functions call."""
    return _callee(function, forceinline=False)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper into each of its callers."""
    return _callee(function, forceinline=True)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache, and shortens it.

    Compiling makes so many objects that Python would spend a tenth of the time searching them.
    """

    announced = paused = False
    underway = 0

    def on_start(self, started: Any) -> None:
        self.underway += 1
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not module.startswith(__package__):
            return
        self.paused |= gc.isenabled()
        gc.disable()
        if not self.announced:
            self.announced = True
            logging.getLogger("treewright").warning(
                "Treewright is compiling code for this machine. This takes some seconds, once."
            )

    def on_end(self, ended: Any) -> None:
        self.underway -= 1
        if self.paused and not self.underway:
            self.paused = False
            gc.enable()


_announcer = _Announcer()
event.register("numba:compile", _announcer)


def is_compiling() -> bool:
    """Return whether any thread is compiling."""
    return _announcer.underway > 0
