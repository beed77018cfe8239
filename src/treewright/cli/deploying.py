# ruff: noqa: PLC0415
"""The commands that take a finished tree to other people and programs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treewright.cli import terminal
from treewright.cli.flags import with_reading, with_settings
from treewright.cli.options import (
    Drop,
    Example,
    Json,
    Model,
    Positive,
    Target,
    Task,
    Weight,
    check_output,
)
from treewright.errors import SettingError, listing
from treewright.export.formats import DIALECTS, FORMATS

if TYPE_CHECKING:
    from treewright.ruleset import Rules

app = typer.Typer()

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="A file to write.")
]
Rows = Annotated[Path, typer.Argument(metavar="DATA", help="A table of new rows.")]


def _deliver(content: str | bytes, output: Path | None) -> None:
    from treewright.files import written

    if output is not None:
        written(content, output)
        terminal.complain("note", f"Wrote {output}")
    elif isinstance(content, str):
        print(content.rstrip("\n"))
    elif sys.stdout.isatty():
        raise SettingError("That format is not text. Name a file with -o.")
    else:
        sys.stdout.buffer.write(content)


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


def _rules_of(
    saved: Path,
    data: Path | None,
    example: str | None,
    target: str | None,
    weight: str | None,
    prune: bool,
    conflicts: str,
    reading: dict[str, Any],
) -> tuple["Rules", tuple[Any, ...]]:
    from treewright.cli.inputs import read_rows
    from treewright.tree import load_tree

    tree = load_tree(saved)
    if data is None:
        if prune or example:
            raise SettingError("Pruning rules needs the training rows. Give MODEL DATA.")
        return tree.rules(), ()
    rows = read_rows(data, tree, reading, target, weight)
    rules = tree.rules().prune(*rows, conflicts=conflicts) if prune else tree.rules().recount(*rows)
    return rules, rows


@app.command()
@with_settings
@with_reading
def rules(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL | RULES.txt] [DATA]", help="A saved tree, typed rules, a table."
        ),
    ] = None,
    *,
    target: Target = None,
    example: Example = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop conditions and rules that do not help.")
    ] = False,
    conflicts: Annotated[
        str, typer.Option(metavar="NAME", help="Settle pruned rules by order or by vote.")
    ] = "order",
    unsettled: Annotated[
        bool, typer.Option("--unsettled", help="List the rows where rules conflict or none fires.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Save the rules as text or, to a .json file, as a tree.",
        ),
    ] = None,
    task: Task = None,
    weight: Weight = None,
    drop: Drop = None,
    json: Json = False,
    chosen: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Print a tree's rules, learn pruned rules from a table, or score typed rules."""
    from treewright.cli.display import print_rules
    from treewright.cli.inputs import Asked
    from treewright.ruleset import Rules, learn_rules, read_rules
    from treewright.settings import RuleSettings, check

    paths = paths or []
    check_output(output, *paths)
    first = (
        paths[0]
        if paths and (len(paths) > 1 or example or paths[0].suffix.lower() in (".json", ".rules"))
        else None
    )
    data = paths[-1] if len(paths) > bool(first) else None
    if len(paths) > 2 or (first and chosen.keys() - {"kinds"}):
        raise SettingError("Give MODEL, RULES DATA, or DATA. Settings are for learning from DATA.")
    if first and first.suffix.lower() == ".json":
        found, rows = _rules_of(first, data, example, target, weight, prune, conflicts, reading)
    else:
        job = Asked(data, example, target, task, weight, drop).read(chosen.get("kinds"), reading)
        rows, encoded = (job.X, job.y, job.weights), job.candidate(chosen).data
        if first is None:
            check(settings := RuleSettings(**chosen, conflicts=conflicts))
            with terminal.working("Learning"):
                found = learn_rules(encoded, settings)[1]
        else:
            found = Rules._typed(read_rules(first), encoded)
            found = found.prune(*rows, conflicts=conflicts) if prune else found
    if not rows and (unsettled or (output and output.suffix.lower() == ".json")):
        raise SettingError("That needs rows. Give MODEL DATA.")
    if output is not None:
        as_tree = output.suffix.lower() == ".json"
        _deliver(found.to_tree(*rows).to_json() if as_tree else f"{found}\n", output)
    print_rules(found, rows, unsettled, json)


def _work(path: Path, data: Path | None) -> Any:
    """Return the builder of a work file, and None for any other file."""
    from treewright.files import contents
    from treewright.model.file import WORK_FORMAT, format_of

    if format_of(contents(path))[0] != WORK_FORMAT:
        return None
    from treewright.building.builder import Builder

    return Builder.load(path, data)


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
    builder = _work(model, None)
    found = builder.tree if builder else load(model)
    _deliver(
        (found.unspread() if unspread else builder or found).export(form, None, **options), output
    )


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
    if (builder := _work(model, data)) is not None:
        builder.positive = builder.positive if positive is None else positive
        _deliver(builder.report(title=title, price=price), output)
        return
    tree = load_tree(model)
    if (price or training) and not (data and training):
        raise SettingError(
            "To set a tree beside ensembles, give held-out DATA and --training FILE."
        )
    rows, learned = (
        read_rows(path, tree.schema if training else tree, reading, target, weight) if path else ()
        for path in (data, training)
    )
    with terminal.working("Reporting"):
        page = tree.report(*rows, positive=positive, title=title, training=learned or None)
    _deliver(page, output)
