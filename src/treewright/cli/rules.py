# ruff: noqa: PLC0415
"""`treewright rules`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from treewright.errors import SettingError

if TYPE_CHECKING:
    from treewright.ruleset import Rules

app = typer.Typer()


def _rules_of(
    saved: Path,
    data: Path | None,
    example: str | None,
    target: str | None,
    weight: str | None,
    pruning: dict[str, Any] | None,
    reading: dict[str, Any],
) -> tuple["Rules", tuple[Any, ...]]:
    from treewright.cli.inputs import read_rows
    from treewright.tree import load_tree

    tree = load_tree(saved)
    if data is None:
        if pruning or example:
            raise SettingError("Pruning rules needs the training rows. Give MODEL DATA.")
        return tree.rules(), ()
    rows = read_rows(data, tree, reading, target, weight)
    rules = tree.rules().prune(*rows, **pruning) if pruning else tree.rules().recount(*rows)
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
    from treewright.model.file import is_saved
    from treewright.ruleset import Rules, learn_rules, read_rules
    from treewright.settings import RuleSettings, check

    paths = paths or []
    check_output(output, *paths)
    first = (
        paths[0]
        if paths
        and (len(paths) > 1 or example or is_saved(paths[0]) or paths[0].suffix.lower() == ".rules")
        else None
    )
    data = paths[-1] if len(paths) > bool(first) else None
    if len(paths) > 2 or (first and chosen.keys() - {"kinds", "confidence"}):
        raise SettingError("Give MODEL, RULES DATA, or DATA. Settings are for learning from DATA.")
    confidence = chosen.get("confidence", RuleSettings.confidence)
    pruning = {"conflicts": conflicts, "confidence": confidence} if prune else None
    if first and first.suffix.lower() == ".json":
        found, rows = _rules_of(first, data, example, target, weight, pruning, reading)
    else:
        job = Asked(data, example, target, task, weight, drop).read(chosen.get("kinds"), reading)
        rows, encoded = (job.X, job.y, job.weights), job.candidate(chosen).data
        if first is None:
            check(settings := RuleSettings(**chosen, conflicts=conflicts))
            with terminal.working("Learning"):
                found = learn_rules(encoded, settings)[1]
        else:
            found = Rules._typed(read_rules(first), encoded)
            found = found.prune(*rows, **pruning) if pruning else found
    if not rows and (unsettled or (output and output.suffix.lower() == ".json")):
        raise SettingError("That needs rows. Give MODEL DATA.")
    if output is not None:
        as_tree = output.suffix.lower() == ".json"
        deliver(found.to_tree(*rows).to_json() if as_tree else f"{found}\n", output)
    print_rules(found, rows, unsettled, json)
