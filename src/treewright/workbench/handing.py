"""The commands for rules, and for files to take away."""

from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from treewright.building.builder import Builder
from treewright.export.formats import DIALECTS, FORMATS
from treewright.ruleset import Rules
from treewright.workbench.session import Commands, Session
from treewright.workbench.views import rules as views

COMMANDS = Commands()


class RuleChoice(Struct, forbid_unknown_fields=True):
    """A list of rules, and the place of one in it."""

    kind: Literal["leaves", "order", "vote", "typed"]
    text: str = ""
    place: int = 0


def _listed(session: Session, choice: RuleChoice) -> Rules:
    return views.rule_list(session.work._moment, choice.kind, choice.text)


@COMMANDS.reads
def rules(session: Session, choice: RuleChoice, plain: bool = False) -> dict[str, Any]:
    """Return a list of rules."""
    return views.listing(session.work._moment, choice.kind, choice.text, plain)


@COMMANDS.reads
def rule_leaves(session: Session, choice: RuleChoice) -> list[str]:
    """Return the leaves that a rule's rows are in."""
    return views.leaves_of(session.work._moment, _listed(session, choice), choice.place)


@COMMANDS.changes
def use_rules(session: Session, text: str) -> None:
    """Put the tree of some rules in place of the present one."""
    session.work.use_rules(text)


@COMMANDS.tells
def formats(session: Session) -> dict[str, Any]:
    """Return what there is to export."""
    return {
        "formats": [(name, own.title, own.meaning) for name, own in FORMATS.items()],
        "dialects": DIALECTS,
    }


@COMMANDS.reads
def download(
    session: Session,
    what: str,
    dialect: str = "standard",
    unspread: bool = False,
    choice: RuleChoice | None = None,
) -> dict[str, str]:
    """Return a file for the browser to save, in base 64."""
    builder, tree = session.builder, session.tree
    stem = Path(builder._pool.table.source.name).stem if builder else "tree"
    if unspread:
        builder, tree = builder and builder._unspread(), tree.unspread()
    source = builder or tree
    choice = None if unspread and choice and choice.kind == "leaves" else choice
    options = {"dialect": dialect, "table": stem} if what == "sql" else {}
    files: dict[str, tuple[str, Callable[[], str | bytes]]] = {
        "work": (".work.json", lambda: Builder._to_bytes(session.work)),
        "script": ("_edits.py", lambda: Builder.script(session.work)),
        "model": (".tree.json", tree.to_json),
        "text": (".tree.txt", tree.to_text),
        "rules": (
            ".rules.txt",
            lambda: f"{_listed(session, choice) if choice else tree.rules()}\n",
        ),
        "report": (".report.html", source.report),
    }
    suffix, make = files.get(what) or (
        FORMATS[what].suffix if what in FORMATS else "",
        lambda: source.export(what, **options),
    )
    content = make()
    return {
        "name": stem + suffix,
        "content": b64encode(content.encode() if isinstance(content, str) else content).decode(),
    }
