# ruff: noqa: PLC0415
"""The commands and their options."""

from pathlib import Path
from typing import Annotated, Any

import typer

from treewright import __version__
from treewright.cli import deploying, rules, terminal, updating
from treewright.cli.cluster import in_use, with_cluster
from treewright.cli.flags import compared, with_ensembles, with_reading, with_settings
from treewright.cli.options import (
    Browser,
    Data,
    Drop,
    Example,
    Fresh,
    Json,
    Model,
    Port,
    Positive,
    Target,
    Task,
    Weight,
    check_output,
)
from treewright.errors import SettingError, counted
from treewright.settings.declaring import flag_of

app = typer.Typer(
    help="Small, exact decision trees. Start with: treewright fit --example credit",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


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


@app.command()
@with_ensembles
@with_reading
@with_cluster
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
    reading: dict[str, Any],
) -> None:
    """Learn a tree from a table, and print it with a held-out score."""
    from treewright.cli.display import print_model, summary
    from treewright.cli.inputs import Asked
    from treewright.ensembles import learned
    from treewright.evaluation.compare import quick
    from treewright.model.file import HELD_OUT
    from treewright.reading.options import noted
    from treewright.tree import Tree

    check_output(output, data)
    job = Asked(data, example, target, task, weight, drop).read_anywhere(
        chosen.get("kinds"), reading
    )
    candidate = job.candidate(chosen)
    rows, settings = candidate.data, candidate.settings
    with terminal.working("Growing"):
        model = learned(rows, settings)._noting(noted(reading))
    if output is not None:
        model.save(output)
    proof = model.proof if isinstance(model, Tree) else None
    score &= not (proof and proof.stopped == "interrupt")
    with terminal.working("Scoring"):
        result = quick(candidate._replace(model=model._model)) if score else None
    if output is not None and result is not None:
        model._noting({HELD_OUT: result.headline()}).save(output)
    if json:
        saved = output and str(output)
        terminal.show_json(
            {"rows": rows.size, "model": saved, "evaluation": result, **summary(model)}
        )
        return
    task = counted(len(model.classes), "class") if job.classify else "a number"
    size = f"{counted(rows.size, 'row')}, {counted(len(model.schema.columns), 'column')}"
    terminal.say(f"{job.name}: {size}. Predicting {rows.schema.target.name!r} as {task}.", "")
    print_model(model, None, readable=True)
    if model.n_leaves == 1 and settings.algorithm == "auto" and rows.pieces.y.std() > 0:
        terminal.say("No split does better than chance. To fit every row, use --algorithm id3.")
    if proof is not None and proof.proven:
        terminal.say(str(proof))
    if result is not None:
        terminal.show([[("strong", result.headline())]])
    if output is not None:
        terminal.say(f"Saved to {output}")


@app.command()
@with_ensembles
@with_reading
@with_cluster
def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL] DATA", help="A table, or a saved tree and rows to test it on."
        ),
    ] = None,
    *,
    target: Target = None,
    example: Example = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="cv, holdout, loo or bootstrap.")
    ] = "cv",
    folds: Annotated[int, typer.Option(metavar="N", help="The folds of cv.")] = 10,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Rounds: 1, or 50 bootstraps.")
    ] = None,
    holdout: Annotated[
        float, typer.Option(metavar="X", help="The share that holdout tests on.")
    ] = 0.3,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test on this table instead.")
    ] = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETTINGS",
            help='Also score each of these, as in "c45 max-depth=3", "forest" or "rules".',
        ),
    ] = None,
    positive: Positive = None,
    task: Task = None,
    weight: Weight = None,
    drop: Drop = None,
    json: Json = False,
    chosen: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Score settings on held-out rows, or a saved tree on a table."""
    from treewright.cli.inputs import Asked, read_rows
    from treewright.data.encode import encode_like
    from treewright.ensembles import load
    from treewright.evaluation import compare as comparing
    from treewright.evaluation.trials import Design
    from treewright.model.file import is_saved

    model, data = (paths[:-1], paths[-1]) if paths else ([], None)
    if in_use.get() and (model or test):
        raise SettingError(
            "--cluster scores settings by cv or holdout. Leave out MODEL and --test."
        )
    if model:
        resampled = Design(method, folds, repeats, holdout) != Design()
        if len(model) > 1 or resampled or any((chosen, compare, test, example, task, drop)):
            raise SettingError(
                "A saved tree is scored on one whole table, with no settings or folds. "
                "Give MODEL DATA, with at most --target, --weight and --positive."
            )
        saved = load(str(model[0]))
        given = read_rows(str(data), saved, reading, target, weight)
        finished = comparing.Finished(
            saved._model, encode_like(saved.schema, saved._model.columns, *given)
        )
        result = comparing.on_test_rows({type(saved).__name__.lower(): finished}, positive)
    elif data is not None and is_saved(data):
        raise SettingError("A saved tree needs rows to be scored on. Give MODEL DATA.")
    else:
        design = Design(method, folds, repeats, holdout, chosen.get("random_state", 0))
        design.warn_unused(test is not None, flag_of)
        job = Asked(data, example, target, task, weight, drop).read_anywhere(
            chosen.get("kinds"), reading
        )
        listed = [job.candidate(compared(chosen, text)) for text in ["", *(compare or [])]]
        candidates = comparing.by_name((comparing.name_of(own.settings), own) for own in listed)
        with terminal.working("Scoring"):
            if test is None:
                result = comparing.by_resampling(candidates, design, positive, chosen.get("n_jobs"))
            else:
                schema = listed[0].data.schema
                given = read_rows(test, schema, reading, target, weight)
                trees = {name: comparing.fitted_for(c, *given) for name, c in candidates.items()}
                result = comparing.on_test_rows(trees, positive)
    if json:
        terminal.show_json(result)
    else:
        terminal.say(*str(result).splitlines())


@app.command("open")
@with_settings
@with_reading
@with_cluster
def open_workbench(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL | WORK] [DATA]", help="A table, a saved tree or saved work."
        ),
    ] = None,
    *,
    target: Target = None,
    example: Example = None,
    holdout: Annotated[
        float | None,
        typer.Option(metavar="X", help="The share of rows to hold out; 0.3 by default."),
    ] = None,
    test: Annotated[
        float | None, typer.Option(metavar="X", help="The share of rows to seal for a final test.")
    ] = None,
    task: Task = None,
    weight: Weight = None,
    drop: Drop = None,
    fresh: Fresh = False,
    port: Port = 0,
    browser: Browser = True,
    chosen: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Build a tree by hand and by algorithm, in a browser."""
    from treewright.cli.workbench import run_workbench

    given = {
        "target": target,
        "holdout": holdout,
        "test": test,
        "task": task,
        "weight": weight,
        "drop": drop or None,
    }
    wanted = {name: value for name, value in given.items() if value is not None} | chosen
    if "start" in wanted:
        raise SettingError("To go on from a saved tree, give it first: treewright open MODEL DATA.")
    run_workbench(paths or [], example, wanted, reading, fresh, port, browser)


@app.command()
@with_reading
def learn(
    data: Data = None,
    *,
    target: Target = None,
    drop: Drop = None,
    fresh: Fresh = False,
    port: Port = 0,
    browser: Browser = True,
    reading: dict[str, Any],
) -> None:
    """Take a short course on decision trees, or run its exercises on your own table."""
    from treewright.cli.workbench import run_course

    run_course(data, target, drop or [], reading, fresh, port, browser)


@app.command()
def show(
    model: Model,
    *,
    depth: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Show only the top levels.")
    ] = None,
    subtrees: Annotated[
        bool, typer.Option("--subtrees", help="List the nested subtrees with their size and error.")
    ] = False,
    member: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show one tree of an ensemble.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save that tree.")
    ] = None,
    json: Json = False,
) -> None:
    """Print a saved tree or ensemble."""
    from treewright.cli.display import print_model, print_subtrees, summary
    from treewright.ensembles import Ensemble, load
    from treewright.errors import printable

    check_output(output, model)
    shown = load(model)
    if member is not None:
        count = len(shown) if isinstance(shown, Ensemble) else 1
        if member > count:
            raise SettingError(f"--member must be at most {count:,}, the number of trees.")
        shown = shown[member - 1] if isinstance(shown, Ensemble) else shown
    if isinstance(shown, Ensemble) and (subtrees or output or depth is not None):
        raise SettingError("That is for one tree of the ensemble. Say which with --member.")
    if output is not None:
        shown.save(output)
    if subtrees and not isinstance(shown, Ensemble):
        print_subtrees(shown, json)
    elif json:
        terminal.show_json(summary(shown))
    else:
        print_model(shown, depth)
        if "search" in shown.about:
            terminal.say(printable(shown.about["search"]))


app.add_typer(updating.app)
app.add_typer(rules.app)
app.add_typer(deploying.app)
