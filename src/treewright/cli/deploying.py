# ruff: noqa: PLC0415
"""The commands that take a finished tree to other people and programs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from treewright.cli import terminal
from treewright.cli.flags import with_reading
from treewright.cli.options import (
    Json,
    Model,
    Positive,
    Target,
    Weight,
    check_output,
)
from treewright.cli.terminal import deliver
from treewright.errors import SettingError, listing, warn_unused
from treewright.export.formats import DIALECTS, FORMATS, SQL_OUTPUTS, check_options
from treewright.settings.declaring import one_of, require

app = typer.Typer()

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="A file to write.")
]
Rows = Annotated[Path, typer.Argument(metavar="DATA", help="A table of new rows.")]


@app.command()
@with_reading
def predict(
    model: Model,
    data: Rows,
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .csv, .tsv, .parquet or .json file to write."
        ),
    ] = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add each row's reason in words.")
    ] = False,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Add a prediction, probabilities and a leaf to each row."""
    from treewright.cli.scoring import score_file
    from treewright.ensembles import load

    check_output(output, model, data)
    score_file(load(model), data, output, json, reasons, reading)


@app.command()
@with_reading
def drift(
    model: Model,
    data: Rows,
    *,
    target: Target = None,
    weight: Weight = None,
    positive: Positive = None,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Compare new rows with the training rows, leaf by leaf."""
    from treewright.cli.display import print_drift
    from treewright.cli.inputs import read_rows
    from treewright.tree import load_tree

    tree = load_tree(model)
    given = read_rows(data, tree, reading, target, weight, needs_target=False)
    print_drift(tree.drift(*given, positive=positive), json)


def _work(path: Path, data: Path | None, reading: dict[str, Any]) -> Any:
    """Return the builder of a work file, and None for any other file."""
    from treewright.files import contents
    from treewright.model.file import WORK_FORMAT, format_of

    if format_of(contents(path))[0] != WORK_FORMAT:
        return None
    from treewright.building.builder import Builder
    from treewright.building.table import Source

    return Builder.load(path, data and Source(str(data.absolute()), reading=reading))


@app.command()
def export(
    model: Model,
    named: Annotated[
        str | None, typer.Argument(metavar="FORMAT", help=f"One of {', '.join(FORMATS)}.")
    ] = None,
    *,
    form: Annotated[
        str | None,
        typer.Option(
            "--format", "-f", metavar="NAME", help="The same; by default, from the ending of -o."
        ),
    ] = None,
    output: Output = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"For SQL: {', '.join(DIALECTS)}.")
    ] = None,
    gives: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For SQL: prediction, probability, leaf, action or select."
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="CLASS", help="For SQL: whose probability.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="For SQL: SELECT from this table.")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="For pictures: only the top levels.")
    ] = None,
    positive: Positive = None,
    unspread: Annotated[
        bool, typer.Option("--unspread", help="Send shared blanks down the heaviest branch.")
    ] = False,
) -> None:
    """Write a tree as SQL, Python, PMML, ONNX, a picture, or a table of segments."""
    from treewright.ensembles import load

    check_output(output, model)
    endings = {own.suffix: name for name, own in FORMATS.items()}
    if form and named and form != named:
        raise SettingError(f"Give one format, not both {named!r} and {form!r}.")
    form = form or named or endings.get(output.suffix.lower() if output else "")
    if form is None:
        raise SettingError(f"Say which format. Choose from {listing(FORMATS)}.")
    given = {
        "dialect": dialect,
        "output": gives,
        "label": label,
        "table": table,
        "max_depth": depth,
        "positive": positive,
    }
    options = {name: value for name, value in given.items() if value is not None}
    flags = {"output": "--gives", "max_depth": "--depth"}
    check_options(form, options, lambda name: flags.get(name, f"--{name}"))
    if gives is not None:
        require("--gives", gives, one_of(*SQL_OUTPUTS))
    builder = _work(model, None, {})
    found = builder.tree if builder else load(model)
    if unspread:
        builder, found = builder and builder._unspread(), found.unspread()
    deliver((builder or found).export(form, None, **options), output)


@app.command()
@with_reading
def report(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL | WORK", help="A saved tree, or saved work.")
    ],
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="Rows to evaluate a tree on.")
    ] = None,
    *,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, beside the model."),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading.")] = None,
    training: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A tree's training rows, to set it beside ensembles."),
    ] = None,
    price: Annotated[
        bool | None,
        typer.Option(help="Set saved work beside ensembles; by default, if that is quick."),
    ] = None,
    target: Target = None,
    weight: Weight = None,
    positive: Positive = None,
    reading: dict[str, Any],
) -> None:
    """Write a report for a manager or an auditor, as one HTML file."""
    from treewright.cli.inputs import read_rows
    from treewright.tree import load_tree

    output = output or model.with_name(
        f"{model.stem.removesuffix('.tree').removesuffix('.work')}.report.html"
    )
    check_output(output, model, data, training)
    if (builder := _work(model, data, reading)) is not None:
        unused = {"--target": target, "--weight": weight, "--training": training}
        warn_unused("saved work, which has its own", unused)
        builder.positive = builder.positive if positive is None else positive
        deliver(builder.report(title=title, price=price), output)
        return
    tree = load_tree(model)
    if (price or training) and not (data and training):
        raise SettingError(
            "To set a tree beside ensembles, give held-out DATA and --training FILE."
        )
    rows, learned = (
        read_rows(path, tree, reading, target, weight, every_column=bool(training)) if path else ()
        for path in (data, training)
    )
    with terminal.working("Reporting"):
        page = tree.report(*rows, positive=positive, title=title, training=learned or None)
    deliver(page, output)
