"""Running the workbench, and the course."""

import threading
import time
import webbrowser
from pathlib import Path
from typing import Any

from treewright.building.builder import Builder
from treewright.building.table import Source
from treewright.cli import cluster, terminal
from treewright.cli.inputs import Asked, required_target
from treewright.errors import SettingError
from treewright.files import existing
from treewright.model.file import is_saved
from treewright.workbench.commands import COMMANDS
from treewright.workbench.course.session import Course
from treewright.workbench.course.tables import Tables
from treewright.workbench.desk import Desk
from treewright.workbench.server import serve
from treewright.workbench.session import Session
from treewright.workbench.shelf import Shelf, key_for
from treewright.workbench.warm import warm_up


def _on_cluster(
    paths: list[Path], wanted: dict[str, Any], reading: dict[str, Any], fresh: bool
) -> Session:
    """Return a session on some files, which goes on from any earlier work on them."""
    if len(paths) != 1:
        raise SettingError("With --cluster, give one file or one quoted pattern.")
    given = dict(wanted)
    table = cluster.table_at(paths[0], given.get("kinds"), given.pop("drop", []), reading)
    required_target(given.get("target"), table.columns)
    key, folder = key_for(paths[0].absolute(), sorted(wanted.items())), Shelf().folder("cluster")
    file = max(folder.glob(f"{key}-*.json"), default=None)
    builder = Builder.load(file, table) if file and not fresh else Builder(table, **given)
    file = file if file and not fresh else folder / f"{key}-{time.time_ns()}.json"
    builder._listeners.append(lambda: builder.save(file))
    return Session(COMMANDS, builder)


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
    if cluster.in_use.get():
        _serve(_on_cluster(paths, wanted, reading, fresh), "workbench", port, browser)
        return
    saved = [path for path in paths if is_saved(path)]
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
        job = Asked(path, None, target, "classification", None, drop).read(None, reading)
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
