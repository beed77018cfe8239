"""The session of `treewright open`, which also opens files and saves work as it goes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from treewright.building import workfile
from treewright.building.builder import Builder
from treewright.building.history import plain
from treewright.building.pool import Setup
from treewright.building.setting_up import with_setup
from treewright.building.table import Source, Table
from treewright.data.examples import EXAMPLES
from treewright.errors import (
    DataError,
    FileError,
    SettingError,
    TreewrightError,
    not_among,
    warn,
    warn_unused,
)
from treewright.files import contents
from treewright.model.file import WORK_FORMAT, format_of, is_saved
from treewright.reading.options import OPTIONS, recalled
from treewright.reading.read import with_text
from treewright.settings.declaring import flag_of, read_setting
from treewright.tree import Tree, load_tree
from treewright.workbench import commands
from treewright.workbench.arguments import form_field
from treewright.workbench.session import Commands, Session
from treewright.workbench.shelf import Autosave, Shelf, key_for
from treewright.workbench.views.setup import overview

COMMANDS = Commands(commands.COMMANDS)

_FEW_ROWS = 30
"""A table of fewer rows has none to spare, so by default none is held out."""


def _key_of(opened: object, wanted: Mapping[str, Any]) -> str:
    """Name work by the files, then by the options, that it began with."""
    return f"{key_for(opened)}-{key_for(sorted(plain(wanted).items()))[:4]}"


def _table_for(source: Source, wanted: Mapping[str, Any], model: Tree | None) -> Table:
    """Read a table as any model's own was read."""
    reading, usual = recalled(model.about if model and source.path else {}, source.reading)
    try:
        return Table(structs.replace(source, reading=reading), wanted.get("kinds"))
    except DataError:  # the model may settle a doubt, or the fault may be in a dropped column
        if not (usual or wanted.get("drop")):
            raise
    reading = with_text(usual | reading, None, wanted.get("drop", ()))
    return Table(structs.replace(source, reading=reading), wanted.get("kinds"))


class Desk(Session):
    """Shows the start screen, a table to set up, a model without rows, or work in progress."""

    def __init__(self) -> None:
        super().__init__(COMMANDS)
        self.shelf, self.notice, self.unsaved = Shelf(), "", ""
        self.table: Table | None = None
        """The table that is being set up."""
        self.wanted: dict[str, Any] = {}
        """The builder's arguments, as far as they are known."""
        self.unread: tuple[Source, str] | None = None
        """A dropped table that could not be read, and why."""
        self.homeless: workfile.Work | None = None
        """Saved work whose table has yet to be found."""
        self._key, self._autosave = "", Autosave(self.shelf, "")
        self._stamp: tuple[int, int] | None = None

    def outside(self) -> dict[str, Any]:
        idle = self.builder is None and self.model is None and self.table is None
        return {
            "examples": [{"name": name, **about._asdict()} for name, about in EXAMPLES.items()],
            "recent": self.shelf.recent() if idle else [],
            "setup": self.table and overview(self.table) | {"wanted": self.wanted},
            "reading": self._reading_form(),
            "waitingFor": self.homeless and self.homeless.source.name,
            "notice": self.notice,
            "unsaved": self.unsaved,
        }

    @property
    def source(self) -> Source | None:
        """The file that is being set up, even if it could not be read."""
        return self.unread[0] if self.unread else self.table.source if self.table else None

    def _reading_form(self) -> dict[str, Any] | None:
        source = self.source
        if source is None or source.path is None or self.builder is not None:
            return None
        values = {
            name: ",".join(own) if isinstance(own, list) else str(own)
            for name, own in source.reading.items()
        }
        error = self.unread and self.unread[1].replace(source.path, source.name)
        return {
            "fields": list(map(form_field, OPTIONS.values())),
            "values": values,
            "error": error,
            "notes": self.table.notes if self.table else [],
        }

    def _save(self) -> None:
        try:
            self._autosave.write(self.work._to_bytes())
            self.unsaved = ""
        except FileError as error:
            self.unsaved = f"Your work is not being saved. {error}"
        self.changed()

    def clear(self) -> None:
        """Go back to the start screen. Any work is on the shelf."""
        self.builder = self.model = self.table = self.homeless = self.unread = None
        self.wanted, self.notice, self._key = {}, "", ""
        self.changed()

    def adopt(self, builder: Builder, autosave: Autosave | None = None, notice: str = "") -> None:
        """Go on with a builder."""
        key = self._key or _key_of(builder._pool.table.source, {})
        self.clear()
        self.builder, self.notice, self._stamp = builder, notice, builder._pool.table.stamp
        self._autosave = autosave or Autosave(self.shelf, key)
        self._key = self._autosave.key
        builder._listeners.append(self._save)
        self._save()

    def restore(
        self,
        work: workfile.Work,
        source: Source,
        name: str,
        autosave: Autosave | None = None,
        notice: str = "",
    ) -> None:
        """Go on with saved work."""
        builder, changed = Builder._restored(work, source, name)
        self.adopt(builder, autosave, changed or notice)

    def resume(self, file: Path, source: Source | None = None) -> None:
        """Go on with work from the shelf."""
        work = workfile.decode(contents(file), str(file))
        notice = "This is your work as you left it." if len(work.steps) > 1 else ""
        autosave = Autosave(self.shelf, file.stem.rpartition("-")[0], file)
        self.restore(work, source or workfile.source_of(work, file), str(file), autosave, notice)

    def begin(self, table: Table, wanted: Mapping[str, Any], start: Tree | None) -> None:
        """Start new work on a table."""
        given = {"holdout": 0.3 if table.n_rows >= _FEW_ROWS else 0, **wanted}
        self.adopt(Builder(table.with_kinds(given.get("kinds")), **given, start=start))

    def take_table(self, source: Source, wanted: Mapping[str, Any], ask: bool) -> None:
        """Join a table to the work or the model that waits for one, or else set it up."""
        if self.homeless is not None:
            self.restore(self.homeless, source, "the saved work")
            return
        known = dict(wanted)
        if self.model is not None:
            task = "classification" if len(self.model.classes) else "regression"
            known, ask = {"target": self.model.schema.target.name, "task": task, **known}, False
        elif source.example in EXAMPLES:
            known.setdefault("target", EXAMPLES[source.example].target)
        table = _table_for(source, known, self.model)
        if "target" in known and not ask:
            self.begin(table, known, self.model)
        else:
            few = {"holdout": 0} if table.n_rows < _FEW_ROWS else {}
            self.builder, self.table, self.wanted = None, table, few | plain(known)
            self.changed()

    def take_json(self, file: Path, source: Source | None) -> None:
        """Open a model, or saved work."""
        content = contents(file)
        if format_of(content)[0] != WORK_FORMAT:
            model = load_tree(file)
            self.builder, self.table, self.homeless, self.model = None, None, None, model
        else:
            work = workfile.decode(content, file.name)
            try:
                source = source or workfile.source_of(work, file)
            except FileError:
                self.clear()
                self.homeless = work
            else:
                self.restore(work, source, file.name)
        self.changed()

    def open(
        self, saved: Path | None, source: Source | None, wanted: Mapping[str, Any], fresh: bool
    ) -> None:
        """Open what a command line names. The latest work that began the same way is resumed."""
        if saved is None and source is None:
            return
        self._key = _key_of((contents(saved), source) if saved else source, wanted)
        for file, about in () if fresh else self.shelf.saved(self._key.partition("-")[0]):
            had, same_command = about.setup.arguments(), file.stem.startswith(self._key)
            if same_command or all(had.get(name) == value for name, value in plain(wanted).items()):
                try:
                    self.resume(file, source if source and source.reading else None)
                except TreewrightError as error:
                    warn(self._failed(f"Your earlier work is kept, but cannot be resumed. {error}"))
                    break
                return
        notice = self.notice
        if saved is not None:
            self.take_json(saved, source)
            if self.builder is not None:
                warn_unused("saved work, which has its own", {flag_of(n): True for n in wanted})
        if source is not None and self.builder is None:
            self.take_table(source, wanted, ask=False)
        self.notice = self.notice or notice

    def _failed(self, message: str) -> str:
        self.notice = message
        self.changed()
        return message

    def follow_file(self) -> None:
        """Recount the work if its file has changed."""
        source = self.builder._pool.table.source if self.builder else Source()
        if source.stamp() in (None, self._stamp) or self.table is not None:
            return
        with self.lock:
            if (stamp := source.stamp()) == self._stamp or self.builder is None:
                return
            self._stamp = stamp
            try:
                work = workfile.decode(self.builder._to_bytes(), source.name)
                self.restore(work, source, source.name, self._autosave)
            except TreewrightError as error:
                self._failed(
                    f"{source.name} has changed, but the rows as they were stay in use. {error}"
                )

    def take_dropped(self, file: Path) -> None:
        """Open a file that was dropped on the page."""
        with self.lock:
            self._key = ""
            if not is_saved(file):
                self.try_table(Source(str(file)))
                return
            try:
                self.take_json(file, None)
            except TreewrightError as error:
                raise type(error)(str(error).replace(str(file), file.name)) from None

    def try_table(self, source: Source) -> None:
        """Take a table or, if it cannot be read, show why beside the options that may help."""
        try:
            self.unread = None
            self.take_table(
                source,
                self.wanted if self.table and self.table.source.path == source.path else {},
                ask=True,
            )
        except TreewrightError as error:
            if self.builder or self.model or self.homeless:
                raise type(error)(str(error).replace(str(source.path), source.name)) from None
            self.table, self.unread = None, (source, str(error))
            self.changed()


@COMMANDS.tells
def pulse(desk: Desk) -> None:
    """Let a page learn the revision, after a look at the table's file."""
    desk.follow_file()


@COMMANDS.changes
def example(desk: Desk, name: str) -> None:
    """Set up an example."""
    if name not in EXAMPLES:
        raise SettingError(not_among("example", name, EXAMPLES))
    desk.take_table(Source(example=name), {}, ask=True)


@COMMANDS.changes
def begin(desk: Desk, setup: Setup) -> None:
    """Start work on the table that was set up. With the same target, the splits and sets stay."""
    if desk.table is None:
        raise TreewrightError("There is no table to set up. Open one first.")
    old, classify = desk.builder, setup.task == "classification"
    if old is None:
        desk.begin(desk.table, desk.wanted | setup.arguments(), None)
    elif (old._pool.setup.target, old._pool.classify) != (setup.target, classify):
        # The command that began the old work should not resume this.
        desk._key = f"{desk._key.partition('-')[0]}-{key_for(setup)[:4]}"
        desk.begin(desk.table, setup.arguments(), None)
    else:
        builder, notice = with_setup(old, setup)
        whole = len(builder._steps) == len(old._steps)  # or else the old history is kept too
        desk.adopt(builder, desk._autosave if whole else None, notice)


@COMMANDS.changes
def reread(desk: Desk, options: dict[str, str]) -> None:
    """Read the table that is being set up with other options."""
    source = desk.source
    if source is None or not options.keys() <= OPTIONS.keys():
        raise SettingError("There is no such table or option. Open a file first.")
    chosen = {
        name: read_setting(OPTIONS[name], text, name) for name, text in options.items() if text
    }
    desk.try_table(structs.replace(source, reading=chosen))


@COMMANDS.changes
def set_up(desk: Desk, again: bool) -> None:
    """Show the setup of the present work, or leave the setup as it was."""
    if again:
        desk.table, desk.wanted = desk.work._pool.table, desk.work._pool.setup.arguments()
        desk.wanted["task"] = "classification" if desk.work._pool.classify else "regression"
    else:
        desk.table = None
    desk.changed()


@COMMANDS.changes
def close(desk: Desk) -> None:
    """Go back to the start screen."""
    desk.clear()


@COMMANDS.changes
def resume(desk: Desk, name: str) -> None:
    """Go on with work from the shelf."""
    desk.resume(desk.shelf.file(name))


@COMMANDS.changes
def forget(desk: Desk, name: str) -> None:
    """Delete work from the shelf."""
    desk.shelf.forget(name)
    desk.changed()


@COMMANDS.tells
def dismiss(desk: Desk) -> None:
    """Put the notice away."""
    desk.notice = ""
