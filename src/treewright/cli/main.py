"""The entry point: runs a command and turns what goes wrong into one line and an exit code."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

import typer

from treewright.cli.commands import app
from treewright.cli.terminal import complain
from treewright.errors import SettingError, TreewrightError, TreewrightWarning

OK, FAILED, MISUSED, INTERRUPTED = 0, 1, 2, 130


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: complain("warning", str(message))
        warnings.simplefilter("default", TreewrightWarning)
        try:
            code = app(list(arguments), prog_name="treewright", standalone_mode=False)
            sys.stdout.flush()
        except typer.TyperException as error:
            complain("error", f"{error.format_message()} See --help for the choices.")
            return MISUSED
        except TreewrightError as error:
            complain("error", str(error))
            return MISUSED if isinstance(error, SettingError) else FAILED
        except MemoryError:
            complain(
                "error",
                "There is not enough memory. Use fewer rows or columns, or set --max-depth.",
            )
            return FAILED
        except KeyboardInterrupt, typer.Abort:
            return INTERRUPTED
    return code if isinstance(code, int) else OK


def main() -> None:
    """Run the program."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    # Imports make a great many objects that last, which Python would search again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(run(sys.argv[1:]))
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
