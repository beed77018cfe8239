"""All the state behind a page, and the one door to it: `handle`."""

import inspect
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple

import msgspec

from treewright.building.builder import Builder
from treewright.errors import SettingError, TreewrightError, not_among
from treewright.export.segments import positive_of
from treewright.tree import Tree
from treewright.workbench.jobs import Jobs, Stale
from treewright.workbench.views.tree import Drawing


class _Command(NamedTuple):
    function: Callable[..., Any]
    changes: bool
    any_revision: bool


class Commands(dict[str, _Command]):
    """Functions by name. Each takes the session, then arguments that its annotations check."""

    def reads[F: Callable[..., Any]](self, function: F) -> F:
        """Add a command that changes nothing."""
        self[function.__name__] = _Command(function, False, False)
        return function

    def changes[F: Callable[..., Any]](self, function: F) -> F:
        """Add a command that runs alone."""
        self[function.__name__] = _Command(function, True, False)
        return function

    def tells[F: Callable[..., Any]](self, function: F) -> F:
        """Add a command by which a page catches up, whatever revision it has."""
        self[function.__name__] = _Command(function, False, True)
        return function


@cache
def _arguments_of(function: Callable[..., Any]) -> type[msgspec.Struct]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    fields: list[Any] = [
        (p.name, p.annotation, *(() if p.default is p.empty else (p.default,))) for p in parameters
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)


class _Waiting(msgspec.Struct):
    job: int
    cancel: bool = False


class Session:
    """A builder, or a tree without rows, and the commands that a page may give."""

    def __init__(self, commands: Commands, builder: Builder | None = None) -> None:
        self._commands, self._jobs, self.lock = commands, Jobs(), threading.RLock()
        self.revision, self.builder = 0, builder
        self.model: Tree | None = None
        self._drawn: tuple[object, Drawing] | None = None
        if builder is not None:
            builder._listeners.append(self.changed)

    def changed(self) -> None:
        """Note that what a page shows is out of date."""
        self.revision += 1

    def outside(self) -> dict[str, Any] | None:
        """Return what there is to show of files and other work. A notebook has none."""
        return None

    @property
    def work(self) -> Builder:
        """The builder, for a command that needs one."""
        if self.builder is None:
            raise TreewrightError("That needs rows. Open a table first.")
        return self.builder

    @property
    def tree(self) -> Tree:
        """The builder's tree, or else the one without rows."""
        return self.work.tree if self.builder or self.model is None else self.model

    @property
    def drawing(self) -> Drawing:
        """The tree that is on show."""
        shown = self.work._moment if self.builder or self.model is None else self.model
        positive = self.builder._positive if self.builder else None
        drawn = self._drawn
        if drawn is None or drawn[0] != (shown, positive):
            if isinstance(shown, Tree):
                rarest = positive_of(shown.nodes, shown.schema, None)
                drawing = Drawing(shown, None, rarest)
            else:
                drawing = Drawing(shown.state.tree, shown.held_stats, positive)
            self._drawn = drawn = (shown, positive), drawing
        return drawn[1]

    def _run(self, command: _Command, revision: Any, arguments: dict[str, Any]) -> Any:
        own = self.builder._lock if self.builder and command.changes else nullcontext()
        with self.lock if command.changes else nullcontext(), own:
            stale = Stale("The tree was changed elsewhere, so that was not done. Try it again.")
            if revision != self.revision and not command.any_revision:
                raise stale
            try:
                return command.function(self, **arguments)
            except TreewrightError:
                if revision != self.revision and not (command.changes or command.any_revision):
                    raise stale from None
                raise

    def _reply(self, name: Any, arguments: Any) -> dict[str, Any]:
        if not isinstance(arguments, dict):
            raise SettingError("The arguments of a command must be an object.")
        if name == "wait":
            waiting = msgspec.convert(arguments, _Waiting)
            return self._jobs.wait(waiting.job, waiting.cancel)
        if not isinstance(name, str) or name not in self._commands:
            raise SettingError(not_among("command", name, self._commands))
        command, given = self._commands[name], dict(arguments)
        revision = given.pop("revision", None)
        checked = msgspec.structs.asdict(msgspec.convert(given, _arguments_of(command.function)))
        return self._jobs.start(lambda: self._run(command, revision, checked))

    def handle(self, command: Any, arguments: Any) -> str:
        """Run a named command, and return JSON with its `result`, its `error` or its `job`."""
        try:
            reply = self._reply(command, arguments)
        except (TreewrightError, msgspec.ValidationError) as error:
            reply = {"error": str(error)}
        return self._sent(reply)

    def perform(self, work: Callable[[], Any]) -> str:
        """Run other work as a command is run."""
        return self._sent(self._jobs.start(work))

    def _sent(self, reply: dict[str, Any]) -> str:
        reply = reply | {"revision": self.revision}
        return msgspec.json.encode(reply, enc_hook=lambda value: value.tolist()).decode()
