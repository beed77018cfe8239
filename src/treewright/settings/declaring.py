"""How a setting is declared, checked and read from text."""

import math
from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from treewright.errors import SettingError, listing


@dataclass(frozen=True)
class Allowed:
    """The values that a setting may take."""

    wording: str
    accepts: Callable[[Any], bool]
    parse: Callable[[str], Any]
    """Reads a value as it is typed on a command line."""
    placeholder: str
    choices: tuple[str, ...] = ()


def one_of(*choices: str) -> Allowed:
    """Allow some words."""
    wording = f"one of {listing(choices)}"
    return Allowed(
        wording, lambda value: isinstance(value, str) and value in choices, str, "NAME", choices
    )


def is_number(value: Any) -> bool:
    """Return whether a value is a finite number."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole(least: int) -> Allowed:
    """Allow whole numbers from `least` up."""
    return Allowed(
        f"a whole number of at least {least}",
        lambda value: is_number(value) and isinstance(value, Integral) and int(value) >= least,
        int,
        "N",
    )


def number(wording: str, accepts: Callable[[float], bool]) -> Allowed:
    """Allow the numbers that pass a test."""
    return Allowed(wording, lambda value: is_number(value) and accepts(value), float, "X")


SHARE = number("a share between 0 and 1", lambda value: 0 < value < 1)


def setting(allowed: Allowed, meaning: str, default: Any = None) -> Any:
    """Declare a setting. None leaves the choice to the algorithm."""
    return field(default=default, metadata={"allowed": allowed, "meaning": meaning})


def declared_in(settings: Any) -> dict[str, Field[Any]]:
    """Return the settings that a user may give, by name."""
    return {declared.name: declared for declared in fields(settings) if declared.init}


def require(name: str, value: Any, allowed: Allowed) -> None:
    """Refuse a value that is not allowed."""
    try:
        accepted = allowed.accepts(value)
    except TypeError, ValueError:
        accepted = False
    if not accepted:
        raise SettingError(f"{name} must be {allowed.wording}, not {value!r}.")


def read_setting(declared: Field[Any], text: str, shown_as: str) -> Any:
    """Read a setting as it was typed."""
    allowed = declared.metadata["allowed"]
    try:
        value = allowed.parse(text)
    except ValueError:
        value = text
    require(shown_as, value, allowed)
    return value


def flag_of(name: str) -> str:
    """Return the flag of a setting."""
    return "--" + name.replace("_", "-")
