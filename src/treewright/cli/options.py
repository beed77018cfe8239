"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from treewright.errors import FileError

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved tree.")]
Data = Annotated[
    Path | None,
    typer.Argument(
        metavar="DATA", help="A table in any supported format, or - for standard input."
    ),
]
Target = Annotated[
    str | None, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
Example = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="In place of DATA: marketing, iris, credit or concrete."),
]
Task = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="classification or regression; guessed from the target by default."
    ),
]
Weight = Annotated[str | None, typer.Option(metavar="COLUMN", help="A column of row weights.")]
Drop = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
]
Positive = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The class of interest; the rarest by default.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Do not resume earlier work.")]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Any free one by default.")]
Browser = Annotated[bool, typer.Option(help="Open the page in a browser.")]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Work on a Dask cluster, or on a 'local' one. DATA may then be a pattern.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse a place to write before any work is done."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise FileError(f"Cannot write {str(output)!r}. Name a file in a folder that exists.")
    if output.exists() and any(
        given and given.exists() and output.samefile(given) for given in inputs
    ):
        raise FileError(f"{str(output)!r} is also an input. Choose another name for the output.")
