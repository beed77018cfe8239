"""What the commands that learn have in common: a table, its target and its weights."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from treewright.cli import cluster, terminal
from treewright.cli.flags import settings_from
from treewright.data.columns import from_polars
from treewright.data.dataset import Dataset
from treewright.data.encode import encode
from treewright.data.examples import EXAMPLES, example
from treewright.data.target import classifies
from treewright.data.whole import needs_all_rows
from treewright.ensemble.fit import fit_model
from treewright.errors import DataError, SettingError, closest, listing, not_among
from treewright.evaluation.compare import Candidate
from treewright.evaluation.trials import Other
from treewright.files import PathLike
from treewright.fitted import Fitted
from treewright.reading.guessing import load_table
from treewright.reading.options import reading_of
from treewright.reading.read import with_text
from treewright.reading.scoring import Scoring, scoring_for
from treewright.schema import Column, Schema, level_of
from treewright.settings import RuleSettings

if TYPE_CHECKING:
    from treewright.distributed.table import Spread


def _rules(data: Dataset, settings: Any) -> Other:
    from treewright.ruleset import learn_rules  # noqa: PLC0415

    return learn_rules(data, settings)[1]._as_other()


class Job(NamedTuple):
    """A table, divided into what to predict from, what to predict, and the weights."""

    name: str
    X: pl.DataFrame
    y: pl.Series
    weights: pl.Series | None
    classify: bool

    def candidate(self, chosen: dict[str, Any]) -> Candidate:
        """Encode the table for some settings."""
        settings = settings_from(chosen, self.classify)
        data = encode(self.X, self.y, self.weights, settings)
        learn = _rules if isinstance(settings, RuleSettings) else fit_model
        return Candidate(data, settings, None, learn)


class SpreadJob(NamedTuple):
    """The same, of a table on a cluster."""

    name: str
    spread: "Spread"
    classify: bool

    def candidate(self, chosen: dict[str, Any]) -> Candidate:
        """Encode the table for some settings."""
        settings, spread = settings_from(chosen, self.classify), self.spread
        if not settings._on_cluster:
            what = "Learning rules" if isinstance(settings, RuleSettings) else "An ensemble"
            raise needs_all_rows(what, "Fit one tree")
        names = [name for name in spread.names if name not in (spread.target, spread.weight)]
        return Candidate(spread.encoded(names, settings), settings)


def _column(table: pl.DataFrame, name: str) -> pl.Series:
    if (name := closest(name, table.columns)) not in table.columns:
        raise DataError(not_among("column", name, table.columns))
    return table[name]


def required_target(target: str | None, names: Any) -> str:
    """Refuse to go on without a target."""
    if target is None:
        raise SettingError(
            f"Say which column to predict with --target. Choose from {listing(names)}."
        )
    return target


def read_rows(
    path: PathLike,
    model: Fitted[Any] | Schema,
    reading: dict[str, Any],
    target: str | None,
    weight: str | None,
    *,
    needs_target: bool = True,
    every_column: bool = False,
) -> tuple[pl.DataFrame, pl.Series | None, pl.Series | None]:
    """Read test rows, with their targets and weights, by a tree's or a schema's kinds."""
    schema = model if isinstance(model, Schema) else model.schema
    classes, name = schema.target.classes, target or schema.target.name
    numbers = [name] * all(type(label) in (int, float) for label in classes) + [weight] * bool(
        weight
    )
    more = [Column(str(own), "numeric") for own in numbers]
    more += [Column(name, "nominal", tuple(map(level_of, classes)))] * (name not in numbers)
    if isinstance(model, Schema) or every_column:
        about = {} if isinstance(model, Schema) else model.about
        opened = Scoring(path, reading, [*schema.columns, *more], about)
    else:
        opened = scoring_for(model, path, reading, more)
    table = opened.whole()
    for note in opened.notes:
        terminal.complain("note", note)
    wanted = needs_target or target or closest(name, table.columns) in table.columns
    return (
        table,
        _column(table, name) if wanted else None,
        _column(table, weight) if weight else None,
    )


class Asked(NamedTuple):
    """The table that the user pointed at, and the parts of its columns."""

    path: Path | None
    example: str | None
    target: str | None
    task: str | None
    weight: str | None
    drop: list[str] | None

    def read(self, kinds: Any, reading: dict[str, Any]) -> Job:
        """Read the table."""
        path, example_name, target, task, weight, _ = self
        drop = self.drop or []
        if path is not None and example_name is None:
            name = "standard input" if str(path) == "-" else path.name
            table, notes, _ = load_table(path, reading_of(with_text(reading, kinds, drop)))
        elif example_name is not None and path is None:
            name, table, notes = example_name, example(example_name), []
            target = target or EXAMPLES[example_name].target
        else:
            raise SettingError(
                f"Give either a data file or --example with one of {listing(EXAMPLES)}."
            )
        target = required_target(target, table.columns)
        set_aside = [_column(table, c).name for c in (target, *([weight] if weight else []), *drop)]
        kept = [column for column in table.columns if column not in set_aside]
        if not kept:
            raise DataError(f"{name!r} has no column to predict {target!r} from. Add one.")
        if not table.height:
            raise DataError(f"{name!r} has names but no rows. A tree needs at least one.")
        for note in notes:
            terminal.complain("note", note)
        y = _column(table, target)
        classify = classifies("--task", task, from_polars(y))
        return Job(name, table[kept], y, _column(table, weight) if weight else None, classify)

    def read_anywhere(self, kinds: Any, reading: dict[str, Any]) -> Job | SpreadJob:
        """Read the table, on the cluster if there is one."""
        if self.path is None or not cluster.in_use.get():
            return self.read(kinds, reading)
        from treewright.distributed.table import Spread  # noqa: PLC0415

        table = cluster.table_at(self.path, kinds, self.drop or [], reading)
        target = closest(required_target(self.target, table.columns), list(table.columns))
        with terminal.working("Reading"):
            spread = Spread(table, target, self.weight, kinds)
        return SpreadJob(
            self.path.name, spread, classifies("--task", self.task, spread.sample[target])
        )
