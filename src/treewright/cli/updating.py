# ruff: noqa: PLC0415
"""`treewright update`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from treewright.cli import terminal
from treewright.cli.flags import settings_from, with_reading, with_settings
from treewright.cli.options import Drop, Json, Model, Target, Weight, check_output
from treewright.errors import FileError, SettingError, counted
from treewright.files import replacing
from treewright.settings import ClassSettings, IncrementalSettings

app = typer.Typer()

_MOST_SHOWN = 30
_LASTING = ("blanks", "dates", "decimal", "percent", "spellings")
"""The reading options that say what cells mean, and so hold for later files too."""


@app.command()
@with_settings
@with_reading
def update(
    model: Model,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The new rows.")],
    *,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where all rows are kept; MODEL.rows.npz by default."),
    ] = None,
    target: Target = None,
    weight: Weight = None,
    drop: Drop = None,
    json: Json = False,
    chosen: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Add rows to a tree, and say what changed. The first call starts the tree."""
    from treewright.cli.inputs import Asked, read_rows
    from treewright.incremental import state as states
    from treewright.incremental.changes import changes
    from treewright.incremental.learner import Learner

    state = state or model.with_name(f"{model.name.removesuffix('.json')}.rows.npz")
    check_output(model, data, state)
    check_output(state, data)
    if state.exists():
        if chosen or drop or state.absolute() == model.absolute():
            raise SettingError(f"{str(state)!r} has its settings and columns. Give only the rows.")
        learner = states.read(state)
        assert learner.tree is not None
        earlier = learner.options
        weight = weight or earlier.get("weight")
        reading = {name: earlier[name] for name in _LASTING if name in earlier} | reading
        X, y, weights = read_rows(data, learner.tree.schema, reading, target, weight)
    elif model.exists():
        raise FileError(
            f"{str(model)!r} has no rows beside it in {str(state)!r}. Name them with --state, or "
            "start under a new name: treewright update NEW_MODEL ALL_ROWS --target COLUMN."
        )
    else:
        chosen = {"algorithm": IncrementalSettings.algorithm} | chosen
        job = Asked(data, None, target, "classification", weight, drop).read(
            chosen.get("kinds"), reading
        )
        settings = settings_from(chosen, True)
        assert isinstance(settings, ClassSettings)
        learner, X, y, weights = Learner(settings), job.X, job.y, job.weights
    learner.options = {name: reading[name] for name in _LASTING if name in reading} | {
        "weight": weight
    }
    before, count = learner.tree, learner.store.count
    with terminal.working("Learning"):
        tree = learner.add(X, y, weights, respell=True)
    with replacing(model) as shared, replacing(state) as private:
        states.write(learner, private)
        shared.write(tree.to_json().encode())
    found, rows = [] if before is None else changes(before, tree), learner.store.count
    if json:
        listed = [own._asdict() for own in found]
        terminal.show_json(
            {"added": rows - count, "rows": rows, "leaves": tree.n_leaves, "changes": listed}
        )
        return
    more = [f"And {len(found) - _MOST_SHOWN:,} more."] * (len(found) > _MOST_SHOWN)
    changed = f", and {counted(len(found), 'change')}" if before else ""
    terminal.say(
        f"Added {counted(rows - count, 'row')}, for {rows:,} in all. The tree has "
        f"{counted(tree.n_leaves, 'leaf')}{changed}.",
        *map(str, found[:_MOST_SHOWN]),
        *more,
        f"Saved to {model}. {state} holds every row, so share only the first.",
    )
