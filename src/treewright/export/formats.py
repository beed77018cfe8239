"""The formats that a tree exports to. Each loads its libraries only when it is asked for."""

import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from treewright.errors import SettingError, TreewrightError, not_among

if TYPE_CHECKING:
    from treewright.export.plan import Exported, Panel


class Format(NamedTuple):
    """A format's file ending, and the module whose function of the same name writes it."""

    suffix: str
    module: str
    title: str
    meaning: str


FORMATS = {
    "sql": Format(".sql", "sql", "SQL", "A SELECT that scores a table"),
    "python": Format(".py", "python", "Python module", "Scores a dict, with no dependencies"),
    "pmml": Format(".pmml", "pmml", "PMML", "A TreeModel, version 4.4"),
    "onnx": Format(".onnx", "onnx", "ONNX", "A TreeEnsemble in doubles"),
    "svg": Format(".svg", "svg", "SVG", "A picture"),
    "dot": Format(".dot", "diagrams", "Graphviz", "A picture's source"),
    "mermaid": Format(".mmd", "diagrams", "Mermaid", "A picture's source, for Markdown"),
    "csv": Format(".csv", "segments", "Segments, CSV", "One row for each leaf"),
    "xlsx": Format(".xlsx", "segments", "Segments, Excel", "One row for each leaf"),
}
DIALECTS = (
    "standard",
    "duckdb",
    "sqlite",
    "postgres",
    "mysql",
    "tsql",
    "bigquery",
    "snowflake",
    "spark",
)


SQL_OUTPUTS = ("prediction", "probability", "leaf", "action", "select")


def _writer(name: str) -> Callable[..., str | bytes]:
    if not isinstance(name, str) or (name := name.lower()) not in FORMATS:
        raise SettingError(not_among("format", name, FORMATS))
    try:
        module = import_module(f"treewright.export.{FORMATS[name].module}")
    except ModuleNotFoundError as error:
        raise TreewrightError(
            f"The format {name!r} needs a library. Run: pip install {error.name}"
        ) from None
    return cast(Callable[..., str | bytes], getattr(module, name))


def options_of(name: str) -> list[str]:
    """Return the options that a format takes."""
    return list(inspect.signature(_writer(name)).parameters)[1:]


def check_options(name: str, options: Iterable[str], spelt: Callable[[str], str] = repr) -> None:
    """Refuse an option that a format does not take. `spelt` writes one as the user does."""
    known = options_of(name)
    for option in set(options) - set(known):
        takes = ", ".join(map(spelt, known)) or "none"
        raise SettingError(f"The format {name!r} has no option {spelt(option)}. It takes {takes}.")


def export(tree: "Exported | Panel", name: str, options: dict[str, Any]) -> str | bytes:
    """Return a tree in a format."""
    check_options(name, options)
    name = name.lower()
    if hasattr(tree, "committee") and name not in ("sql", "onnx"):
        raise SettingError(
            f"An ensemble exports as 'sql' or 'onnx'. Only one tree does as {name!r}."
        )
    return _writer(name)(tree, **options)
