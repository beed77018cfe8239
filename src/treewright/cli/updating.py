# ruff: noqa: PLC0415
"""`treewright update`."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import typer

from treewright.cli import terminal
from treewright.cli.flags import settings_from, with_reading, with_settings
from treewright.cli.options import Drop, Json, Model, Target, Weight, check_output
from treewright.errors import FileError, SettingError, counted, listing, warn
from treewright.files import replacing
from treewright.reading.options import LASTING, noted
from treewright.settings import ClassSettings, IncrementalSettings

app = typer.Typer()

_MOST_SHOWN = 30


def _with_digest(earlier: list[str], data: Path) -> list[str]:
    """Add a file to those that were read, and warn if it is among them."""
    if not data.is_file():
        return earlier
    with data.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    if digest in earlier:
        warn(f"The rows of {str(data)!r} were added before, so they now count more than once.")
    return [*earlier, digest]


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
    from treewright.tree import load_tree

    state = state or model.with_name(f"{model.name.removesuffix('.json')}.rows.npz")
    check_output(model, data, state)
    check_output(state, data)
    if state.exists():
        if chosen or drop or state.absolute() == model.absolute():
            raise SettingError(f"{str(state)!r} has its settings and columns. Give only the rows.")
        learner = states.read(state)
        assert learner.tree is not None
        if model.exists() and load_tree(model) != learner.tree:
            raise FileError(
                f"{str(model)!r} is not the tree of the rows in {str(state)!r}, and would be "
                "overwritten. Move one of them away, or give another name."
            )
        earlier = learner.options
        weight = weight or earlier.get("weight")
        reading = {name: earlier[name] for name in LASTING if name in earlier} | reading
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
    digests = _with_digest(learner.options.get("digests", []), data)
    learner.options = {name: reading[name] for name in LASTING if name in reading}
    learner.options |= {"weight": weight, "digests": digests}
    before, count = learner.tree, learner.store.count
    with terminal.working("Learning"):
        tree = learner.add(X, y, weights, respell=True)._noting(noted(reading))
    known = (before or tree).schema.target.classes
    if new := [label for label in tree.schema.target.classes if label not in known]:
        warn(f"These rows bring the new class {listing(new)}, beside {listing(known)}.")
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
