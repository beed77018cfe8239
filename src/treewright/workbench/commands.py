"""The commands that edit a tree, beside those that look at it."""

from typing import Annotated

from msgspec import Meta, structs

from treewright.building.edits import MOST_TEXT
from treewright.building.given import Wish
from treewright.workbench import looking
from treewright.workbench.arguments import (
    Key,
    Typed,
    address_at,
    before_picking,
    node_at,
    settings_typed,
    wish_as_given,
)
from treewright.workbench.session import Commands, Session
from treewright.workbench.views.tree import key_of

COMMANDS = Commands(looking.COMMANDS)


@COMMANDS.changes
def split(session: Session, at: Key, wish: Wish, settings: Typed | None = None) -> None:
    """Split a node."""
    moment, address = node_at(session, at)
    given = structs.asdict(wish_as_given(moment, wish, settings))
    chosen = given.pop("settings")
    by_hand = any(given[name] is not None for name in given.keys() - {"column", "blank"})
    session.work.split(
        **given, at=address, **({} if by_hand and wish.blank is not None else chosen)
    )


@COMMANDS.changes
def grow(
    session: Session, at: Key, levels: int | None = None, settings: Typed | None = None
) -> str | None:
    """Grow from a node, and say so if that added nothing."""
    builder = session.work
    before = builder.tree.n_nodes
    if proof := builder.grow(address_at(session, at), levels=levels, **settings_typed(settings)):
        return str(proof)
    if builder.tree.n_nodes != before or builder.tree.nodes.terms:
        return None
    if (
        levels is None
        and session.drawing.nodes.is_leaf[builder.tree.nodes.index_of(address_at(session, at))]
    ):
        return (
            "No split here earns its place. Use One level, or pick a candidate, to make one anyway."
        )
    return "The tree has as many nodes as before."


@COMMANDS.changes
def step(session: Session, at: Key, settings: Typed | None = None) -> dict[str, str] | str:
    """Make an algorithm's next split, and say where."""
    made = session.work.step(address_at(session, at), **settings_typed(settings))
    return "The algorithm has no more splits to make." if made is None else {"at": key_of(made)}


@COMMANDS.changes
def prune(session: Session, at: Key, method: str | None = None) -> str | None:
    """Prune a node, and say so if that removed nothing."""
    before = session.work.tree.n_nodes
    session.work.prune(address_at(session, at), method=method)
    return "There was nothing to prune." if session.work.tree.n_nodes == before else None


@COMMANDS.changes
def pick(session: Session, price: Annotated[float, Meta(ge=0)] | None) -> None:
    """Take one of the nested subtrees or, without a price, the whole tree."""
    session.work.jump(before_picking(session))
    if price is not None:
        session.work.prune(ccp_alpha=price)


@COMMANDS.changes
def decide(session: Session, at: Key, prediction: str | float | None, action: str) -> None:
    """Give a leaf its prediction and action."""
    session.work.decide(prediction, at=address_at(session, at), action=action or None)


@COMMANDS.changes
def note(session: Session, at: Key, text: str) -> None:
    """Give a node its note."""
    builder, address = session.work, address_at(session, at)
    last = builder._steps[builder._position]
    again = (
        last.edit == "note"
        and last.arguments.get("at", []) == list(address)
        and len(text) <= MOST_TEXT
    )
    if again and builder._position + 1 == len(builder._steps):
        builder.undo()  # a note is sent as it is typed, but is one step
    builder.note(text, at=address)


@COMMANDS.changes
def ban(session: Session, column: str, banned: bool) -> None:
    """Ban a column, or let it in again."""
    (session.work.ban if banned else session.work.unban)(column)


@COMMANDS.changes
def costs(session: Session, matrix: list[list[float]] | None) -> None:
    """Set the costs of mistakes."""
    session.work.set_costs(matrix)


@COMMANDS.changes
def move(session: Session, rows: list[int], to: str) -> None:
    """Move rows between the sets."""
    session.work.move(rows, to)


@COMMANDS.changes
def jump(session: Session, step: int) -> None:
    """Go to a step of the history."""
    session.work.jump(step)


@COMMANDS.changes
def undo(session: Session) -> None:
    """Go back one step."""
    session.work.undo()


@COMMANDS.changes
def redo(session: Session) -> None:
    """Go forward one step."""
    session.work.redo()


@COMMANDS.changes
def positive(session: Session, label: str) -> None:
    """Choose the class of interest."""
    session.work.positive = label


@COMMANDS.changes
def open_test(session: Session) -> None:
    """Unseal the test set."""
    session.work.open_test()
