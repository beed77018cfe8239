"""Flags made from the declared settings."""

import functools
import inspect
import shlex
from collections.abc import Callable, Mapping
from dataclasses import Field
from typing import Annotated, Any

import typer

from treewright.errors import SettingError, not_among
from treewright.reading.options import OPTIONS
from treewright.settings import DECLARED, ClassSettings, RuleSettings, Settings
from treewright.settings.declaring import declared_in, flag_of, read_setting
from treewright.settings.ensembles import ENSEMBLES, EXTRA

_ALL = DECLARED | EXTRA
_TYPED = declared_in(RuleSettings) | _ALL
_KINDS: dict[str, tuple[type[Settings] | None, type[Settings]]] = {
    **ENSEMBLES,
    "rules": (None, RuleSettings),
}
_OF_THE_JOB = ("kinds", "class_weight", "costs", "monotonic_cst", "n_jobs", "random_state")


def parse_setting(name: str, text: str) -> Any:
    """Read a setting as it was typed."""
    if name == "start":
        from treewright.tree import load_tree  # noqa: PLC0415

        return load_tree(text)
    return read_setting(_TYPED[name], text, flag_of(name))


def parse_settings(text: str) -> dict[str, Any]:
    """Read settings written as `c45 max-depth=3`. A lone word is an algorithm or a kind."""
    try:
        words = shlex.split(text)
    except ValueError:
        raise SettingError(f"{text!r} has a quote that is not closed.") from None
    chosen: dict[str, Any] = {}
    for word in words:
        if word in _KINDS:
            chosen["ensemble"] = word
            continue
        typed, value = word.split("=", 1) if "=" in word else ("algorithm", word)
        name = typed.lstrip("-").replace("-", "_")
        if word.replace("-", "_") in _TYPED:
            raise SettingError(f"{word!r} needs a value. Write {word}=VALUE.")
        if name not in _TYPED:
            raise SettingError(not_among("setting", typed, _TYPED))
        chosen[name] = parse_setting(name, value)
    return chosen


def compared(chosen: dict[str, Any], text: str) -> dict[str, Any]:
    """Return a command's settings with some changes. Another kind of model keeps only the job."""
    changes = parse_settings(text)
    method = changes.get("ensemble", None if "algorithm" in changes else chosen.get("ensemble"))
    if method == chosen.get("ensemble"):
        return chosen | changes
    return {name: value for name, value in chosen.items() if name in _OF_THE_JOB} | changes


def settings_from(chosen: dict[str, Any], classify: bool) -> Settings:
    """Return the settings for a task."""
    given = dict(chosen)
    method = given.pop("ensemble", None)
    kinds = _KINDS[method] if method else (Settings, ClassSettings)
    kind, known = kinds[classify], declared_in(kinds[1])
    owner = {None: "one tree", "rules": "--compare rules"}.get(method, f"--ensemble {method}")
    for name in given.keys() - known:
        remedy = "Leave it out" + ", or change --ensemble" * (name in EXTRA)
        raise SettingError(f"{flag_of(name)} is not a setting of {owner}. {remedy}.")
    for flag in map(flag_of, given.keys() - declared_in(kind)) if kind else [owner]:
        raise SettingError(
            f"{flag} is for classes, and the target was taken as numbers. "
            "Leave it out, or add --task classification."
        )
    assert kind is not None
    return kind(**given)


def _with_flags(
    command: Callable[..., None],
    into: str,
    declared: Mapping[str, Field[Any]],
    parse: Callable[[str, str], Any],
) -> Callable[..., None]:
    """Replace one of a command's parameters by a flag for each of some declared fields."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        typed = {name: given.pop(name) for name in declared}
        command(
            **{into: {n: parse(n, text) for n, text in typed.items() if text is not None}}, **given
        )

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != into]
    for name, field in declared.items():
        allowed, meaning = field.metadata["allowed"], field.metadata["meaning"]
        if allowed.wording.startswith("one o"):
            meaning += f" It is {allowed.wording}."
        option = typer.Option(flag_of(name), help=meaning, metavar=allowed.placeholder)
        annotation = Annotated[str | None, option]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `chosen` parameter by one flag for each setting."""
    return _with_flags(command, "chosen", DECLARED, parse_setting)


def with_ensembles(command: Callable[..., None]) -> Callable[..., None]:
    """Do the same, with the settings of ensembles too."""
    return _with_flags(command, "chosen", _ALL, parse_setting)


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `reading` parameter by one flag for each option of the reader."""
    return _with_flags(
        command,
        "reading",
        OPTIONS,
        lambda name, text: read_setting(OPTIONS[name], text, flag_of(name)),
    )
