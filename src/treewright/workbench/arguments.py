"""What a page sends, in the terms of the builder."""

from dataclasses import Field
from typing import Annotated, Any

from msgspec import Meta, structs

from treewright.building.given import Wish, column_named, cut_as_given
from treewright.building.state import Moment, address_of
from treewright.data.match import number_in
from treewright.errors import SettingError, not_among
from treewright.model.nodes import Address
from treewright.settings import DECLARED
from treewright.settings.declaring import read_setting
from treewright.workbench.session import Session

type Key = Annotated[str, Meta(pattern=r"^(\d{1,9}(\.\d{1,9})*)?$")]


type Typed = dict[str, str]
"""Settings as they are typed into a form."""


def address_at(session: Session, at: str) -> Address:
    """Return the address that a page's key stands for."""
    nodes = session.tree.nodes
    return address_of([int(branch) for branch in at.split(".") if branch], nodes)


def node_at(session: Session, at: str) -> tuple[Moment, Address]:
    """Return the present state, and the address of a key."""
    return session.work._moment, address_at(session, at)


def settings_typed(typed: Typed | None) -> dict[str, Any]:
    """Read the settings of a form."""
    for name in (typed or {}).keys() - DECLARED.keys():
        raise SettingError(not_among("setting", name, DECLARED))
    return {
        name: read_setting(DECLARED[name], text, name)
        for name, text in (typed or {}).items()
        if text
    }


def wish_as_given(moment: Moment, wish: Wish, settings: Typed | None) -> Wish:
    """Return a wish with its settings read, and its cuts in their column's own terms."""
    changes: dict[str, Any] = {"settings": settings_typed(settings)}
    for name in ("cuts", "three_way"):
        if isinstance(given := getattr(wish, name), list):
            column = column_named(moment, wish.column)
            changes[name] = [cut_as_given(column, number_in(column, own)) for own in given]
    return structs.replace(wish, **changes)


def before_picking(session: Session) -> int:
    """Return the step whose subtrees are on offer: one pick may take the place of another."""
    builder = session.work
    step = builder._steps[builder._position]
    picked = step.edit == "prune" and step.arguments.keys() == {"method", "ccp_alpha"}
    return builder._position - (picked and not builder._steps[builder._position - 1].stale)


def form_field(declared: Field[Any], value: Any = None) -> dict[str, Any]:
    """Describe a setting, or an option of the reader, for a form."""
    about = declared.metadata
    return {
        "name": declared.name,
        "meaning": about["meaning"],
        "choices": about["allowed"].choices,
        "value": value,
    }
