"""The formats that a tree exports to. Each loads its libraries only when it is asked for."""

import inspect
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from treewright.errors import SettingError, TreewrightError, listing, not_among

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


def export(tree: "Exported | Panel", name: str, options: dict[str, Any]) -> str | bytes:
    """Return a tree in a format."""
    if not isinstance(name, str) or (name := name.lower()) not in FORMATS:
        raise SettingError(not_among("format", name, FORMATS))
    if hasattr(tree, "committee") and name not in ("sql", "onnx"):
        raise SettingError(
            f"An ensemble exports as 'sql' or 'onnx'. Only one tree does as {name!r}."
        )
    try:
        function = getattr(import_module(f"treewright.export.{FORMATS[name].module}"), name)
    except ModuleNotFoundError as error:
        raise TreewrightError(
            f"The format {name!r} needs a library. Run: pip install {error.name}"
        ) from None
    known = list(inspect.signature(function).parameters)[1:]
    for option in options.keys() - known:
        takes = f"It takes {listing(known)}." if known else "It takes none."
        raise SettingError(f"The format {name!r} has no option {option!r}. {takes}")
    content: str | bytes = function(tree, **options)
    return content
