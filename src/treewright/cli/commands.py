# ruff: noqa: PLC0415
"""The commands and their options."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treewright import __version__
from treewright.cli import terminal
from treewright.cli.flags import with_settings
from treewright.errors import FileError, counted

if TYPE_CHECKING:
    from treewright.tree import Tree

app = typer.Typer(
    help="Small, exact decision trees. Start with: treewright fit --example credit",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved tree.")]
Data = Annotated[
    Path | None, typer.Argument(metavar="DATA", help="A CSV, TSV, Parquet or ARFF file.")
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
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_MOST_LINES = 400


def _version(asked: bool) -> None:
    if asked:
        print(f"treewright {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Print the help when no command is given."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def _check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse a place to write before any work is done."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise FileError(f"Cannot write {str(output)!r}. Name a file in a folder that exists.")
    if output.exists() and any(
        given and given.exists() and output.samefile(given) for given in inputs
    ):
        raise FileError(f"{str(output)!r} is also an input. Choose another name for the output.")


def _summary(tree: "Tree") -> dict[str, Any]:
    from treewright.export.records import node_records

    return {
        "target": tree.schema.target.name,
        "classes": tree.schema.target.classes,
        "n_leaves": tree.n_leaves,
        "n_nodes": tree.n_nodes,
        "depth": tree.depth,
        "nodes": node_records(tree.nodes, tree.schema),
    }


def _print_tree(tree: "Tree", depth: int | None) -> None:
    from treewright.export.text import lines

    terminal.show(lines(tree.nodes, tree.schema, depth))
    shown = "" if depth is None or depth >= tree.depth else f", shown to depth {depth}"
    terminal.say("", f"{counted(tree.n_leaves, 'leaf')}, depth {tree.depth}{shown}")


@app.command()
@with_settings
def fit(
    data: Data = None,
    *,
    target: Target = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the tree.")
    ] = None,
    example: Example = None,
    task: Task = None,
    weight: Weight = None,
    drop: Drop = None,
    score: Annotated[bool, typer.Option(help="Score the settings on held-out rows.")] = True,
    json: Json = False,
    chosen: dict[str, Any],
) -> None:
    """Learn a tree from a table, and print it with a held-out score."""
    from treewright.cli.inputs import prepare
    from treewright.evaluate.held_out import held_out_score
    from treewright.learn import fit as learner
    from treewright.tree import Tree

    _check_output(output, data)
    job = prepare(data, example, target, task, weight, drop or [], chosen)
    with terminal.working("Growing"):
        tree = Tree(learner.fit(job.data, job.settings), job.data.schema)
    if output is not None:
        tree.save(output)
    with terminal.working("Scoring"):
        result = held_out_score(job.data, job.settings) if score else None
    if json:
        terminal.show_json(
            {
                "rows": len(job.data),
                "score": result,
                "model": output and str(output),
                **_summary(tree),
            }
        )
        return
    classes = tree.schema.target.classes
    terminal.say(
        f"{job.name}: {counted(len(job.data), 'row')}, {counted(len(tree.schema.columns), 'column')}. "
        f"Predicting {tree.schema.target.name!r} as {counted(len(classes), 'class') if classes else 'a number'}.",
        "",
    )
    too_many = tree.n_nodes > _MOST_LINES
    _print_tree(
        tree, max(int(tree.nodes.records["depth"][_MOST_LINES]) - 1, 1) if too_many else None
    )
    if result is not None:
        terminal.say(
            f"Held-out {result.metric} {result.value:.3g} ({result.method}); baseline {result.baseline:.3g}"
        )
    if output is not None:
        terminal.say(f"Saved to {output}")


@app.command()
def show(
    model: Model,
    *,
    depth: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Show only the top levels.")
    ] = None,
    json: Json = False,
) -> None:
    """Print a saved tree."""
    from treewright.tree import load

    tree = load(model)
    if json:
        terminal.show_json(_summary(tree))
    else:
        _print_tree(tree, depth)


@app.command()
def predict(
    model: Model,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The rows to score.")],
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .csv, .tsv, .parquet or .json file to write."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Add a prediction, probabilities and the leaf to each row of a table."""
    from treewright.cli.scoring import score_file
    from treewright.tree import load

    _check_output(output, model, data)
    rows = score_file(load(model), data, output, json)
    if output is not None:
        terminal.complain("note", f"Wrote {counted(rows, 'row')} to {output}")
