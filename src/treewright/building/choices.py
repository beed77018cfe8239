"""Splits set side by side: the candidates of a node, and a given split against the best."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from treewright.building.given import Wish, best_of
from treewright.building.state import Moment
from treewright.building.working import Working, working
from treewright.errors import SettingError
from treewright.export.sentences import sentence
from treewright.export.text import branch_texts
from treewright.export.words import brief
from treewright.learn.appraise import Appraisal, Counts, Scores, appraise
from treewright.learn.candidates import stability
from treewright.model.nodes import Address
from treewright.model.paths import path_to
from treewright.model.split import split_at
from treewright.settings.declaring import require, whole

SAMPLES = 50
MOST_SAMPLES = 10_000


def stabilities(
    moment: Moment, at: Address, samples: Any, chosen: Mapping[str, Any]
) -> dict[str, float]:
    """Return how often each column's split is the best, over bootstrap samples of a node."""
    samples = SAMPLES if samples is True else samples
    require("stability", samples, whole(1))
    if samples > MOST_SAMPLES:
        raise SettingError(f"stability is {samples:,} samples, and the limit is {MOST_SAMPLES:,}.")
    if not moment.candidates(at, chosen):
        return {}
    shares = stability(moment.rows(at), moment.plan(at, chosen), samples)
    return dict(zip(moment.schema.names, shares.tolist(), strict=True))


def candidate_table(
    moment: Moment, at: Address, samples: Any, chosen: Mapping[str, Any]
) -> pl.DataFrame:
    """Return a node's candidates, best first."""
    types = {"column": pl.String, "split": pl.String, "branches": pl.Int64}
    rows = [
        (split.column, " | ".join(branch_texts(split, moment.schema)), len(split.blank), *scores)
        for split, _, scores in moment.candidates(at, chosen)
    ]
    table = pl.DataFrame(rows, types | dict.fromkeys(Scores._fields, pl.Float64), orient="row")
    if samples is False:
        return table
    shares = stabilities(moment, at, samples, chosen)
    return table.with_columns(
        stability=pl.Series([shares[c] for c in table["column"]], dtype=pl.Float64)
    )


class Sacrifice(NamedTuple):
    """What a split gives up against the best candidate at its node."""

    criterion: str
    score: float
    best_score: float
    best_column: str | None
    best_split: str | None
    given_up: float
    """The share of the best score that is lost; below 0 if the split beats every candidate."""


def sacrifice(moment: Moment, at: Address, own: Appraisal, chosen: Mapping[str, Any]) -> Sacrifice:
    """Set a split against the best candidate."""
    criterion, listed = moment.plan(at, chosen).criterion, moment.candidates(at, chosen)
    # A split that the search would find pays for that search, as the candidates do.
    own = next((candidate for candidate in listed if candidate.split == own.split), own)
    score = own.scores.under(criterion)
    if not listed:
        return Sacrifice(criterion, score, 0.0, None, None, 0.0)
    best, top = listed[0].split, listed[0].scores.under(criterion)
    lost = round(1 - score / top, 12) + 0.0 if top > 0 else 0.0
    text = " | ".join(branch_texts(best, moment.schema))
    return Sacrifice(criterion, score, top, best.column, text, lost)


def present_split(moment: Moment, at: Address) -> Appraisal:
    """Return the split that a node has, with its numbers."""
    split = split_at(moment.nodes, moment.schema, moment.nodes.node_at(at))
    if split is None or moment.rows(at).size == 0:
        raise SettingError(f"The node {at} divides no rows. Choose one that has a split.")
    return appraise(split, Counts.of(split, moment.rows(at)))


def worked(moment: Moment, at: Address, column: str | None, chosen: Mapping[str, Any]) -> Working:
    """Return the arithmetic behind a column's candidate, or behind the node's own split."""
    if column is None:
        result = present_split(moment, at)
    else:
        result = best_of(moment, at, Wish(column=column, settings=dict(chosen)))
    split, schema = result.split, moment.schema
    where = sentence(path_to(moment.nodes, schema, at)) if at else "All rows"
    title = f"{where}, split by {' and '.join(split.columns)}"
    counts = Counts.of(split, moment.rows(at))
    return working(title, branch_texts(split, schema, brief), result, counts, schema.target)
