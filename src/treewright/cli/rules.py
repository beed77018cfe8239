# ruff: noqa: PLC0415
"""`treewright rules`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from treewright.cli import terminal
from treewright.cli.flags import with_reading, with_settings
from treewright.cli.options import (
    Drop,
    Example,
    Json,
    Target,
    Task,
    Weight,
    check_output,
)
from treewright.cli.terminal import deliver
from treewright.errors import SettingError, warn_unused
from treewright.settings import RuleSettings, check

if TYPE_CHECKING:
    from treewright.cli.inputs import Asked, Job
    from treewright.ruleset import Rules

app = typer.Typer()

Found = tuple["Rules", tuple[Any, ...]]
"""Some rules, and any rows to score them on."""


def _of_model(
    saved: Path, asked: "Asked", pruning: dict[str, Any] | None, reading: dict[str, Any]
) -> Found:
    from treewright.cli.inputs import read_rows
    from treewright.tree import load_tree

    tree = load_tree(saved)
    warn_unused("a saved tree", {"--task": asked.task, "--drop": asked.drop})
    if asked.path is None:
        if pruning or asked.example:
            raise SettingError("Pruning rules needs the training rows. Give MODEL DATA.")
        return tree.rules(), ()
    rows = read_rows(asked.path, tree, reading, asked.target, asked.weight)
    return tree.rules().prune(*rows, **pruning) if pruning else tree.rules().recount(*rows), rows


def _typed(file: Path, job: "Job", chosen: dict[str, Any], pruning: dict[str, Any] | None) -> Found:
    from treewright.ruleset import Rules, read_rules

    found = Rules._typed(read_rules(file), job.candidate(chosen).data)
    rows = job.X, job.y, job.weights
    return found.prune(*rows, **pruning) if pruning else found, rows


def _learned(job: "Job", chosen: dict[str, Any]) -> Found:
    from treewright.ruleset import learn_rules

    if not job.classify:
        raise SettingError(
            "Pruned rules are for classes, and the target was taken as numbers. Fit a tree and "
            "give `rules` the model, or add --task classification."
        )
    data, settings, *_ = job.candidate(chosen | {"ensemble": "rules"})
    with terminal.working("Learning"):
        return learn_rules(data, cast(RuleSettings, settings))[1], (job.X, job.y, job.weights)


def _holds_rules(path: Path) -> bool:
    return path.name.lower().endswith((".rules", ".rules.txt")) or path.name == "rules.txt"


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
    from treewright.model.file import is_saved

    paths = paths or []
    check_output(output, *paths)
    check(RuleSettings(conflicts=conflicts))
    given = paths and (len(paths) > 1 or example or is_saved(paths[0]) or _holds_rules(paths[0]))
    first, *others = paths if given else [None, *paths]
    if len(others) > 1 or (first and chosen.keys() - {"kinds", "confidence"}):
        raise SettingError("Give MODEL, RULES DATA, or DATA. Settings are for learning from DATA.")
    asked = Asked(others[0] if others else None, example, target, task, weight, drop)
    confidence = chosen.get("confidence", RuleSettings.confidence)
    pruning = {"conflicts": conflicts, "confidence": confidence} if prune else None
    if first is None:
        found, rows = _learned(
            asked.read(chosen.get("kinds"), reading), chosen | {"conflicts": conflicts}
        )
    elif first.suffix.lower() == ".json":
        found, rows = _of_model(first, asked, pruning, reading)
    else:
        found, rows = _typed(first, asked.read(chosen.get("kinds"), reading), chosen, pruning)
    if first and not prune:
        warn_unused("given rules, unless they are pruned", {"--conflicts": conflicts != "order"})
    if not rows and (unsettled or (output and output.suffix.lower() == ".json")):
        raise SettingError("That needs rows. Give MODEL DATA.")
    if output is not None:
        as_tree = output.suffix.lower() == ".json"
        deliver(found.to_tree(*rows).to_json() if as_tree else f"{found}\n", output)
    print_rules(found, rows, unsettled, json)
