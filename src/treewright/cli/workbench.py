"""Running the workbench, and the course."""

import threading
import webbrowser
from pathlib import Path
from typing import Any

from treewright.building.table import Source
from treewright.cli import terminal
from treewright.cli.inputs import read_job
from treewright.errors import SettingError
from treewright.files import existing
from treewright.workbench.course.session import Course
from treewright.workbench.course.tables import Tables
from treewright.workbench.desk import Desk
from treewright.workbench.server import serve
from treewright.workbench.session import Session
from treewright.workbench.shelf import Shelf
from treewright.workbench.warm import warm_up


def run_workbench(
    paths: list[Path],
    example: str | None,
    wanted: dict[str, Any],
    reading: dict[str, Any],
    fresh: bool,
    port: int,
    browser: bool,
) -> None:
    """Open what was named, then serve the page until Ctrl-C."""
    saved = [path for path in paths if path.suffix.lower() == ".json"]
    sources = [
        Source(str(existing(path).absolute()), reading=reading)
        for path in paths
        if path not in saved
    ]
    sources += [Source(example=example)] if example is not None else []
    if len(saved) > 1 or len(sources) > 1:
        raise SettingError(
            "Give one table or --example, one saved tree or work file, or one of each."
        )
    if wanted and not sources:
        raise SettingError("These options are for a table. Give DATA or --example too.")
    desk = Desk()
    desk.open(saved[0] if saved else None, sources[0] if sources else None, wanted, fresh)
    _serve(desk, "workbench", port, browser)


def run_course(
    path: Path | None,
    target: str | None,
    drop: list[str],
    reading: dict[str, Any],
    fresh: bool,
    port: int,
    browser: bool,
) -> None:
    """Serve the course or, on a teacher's table, its exercises."""
    if path is None and (target or drop or reading):
        raise SettingError("These options are for a table of your own. Give DATA too.")
    tables = Tables()
    if path is not None:
        job = read_job(path, None, target, "classification", None, drop, {}, reading)
        tables = Tables(job.X.with_columns(job.y), job.y.name)
    _serve(Course(tables, fresh), "course", port, browser)


def _serve(session: Session, name: str, port: int, browser: bool) -> None:
    def announce(address: str) -> None:
        terminal.show([[("plain", f"The {name} is at "), ("strong", address)]])
        print(f"Work is saved as it goes, in {Shelf().home}. Stop with Ctrl-C.", flush=True)
        warm_up()
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    try:
        serve(session, port, announce)
    except KeyboardInterrupt:
        terminal.say("", "Stopped.")
