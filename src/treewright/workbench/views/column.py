"""One column's rows at a node, as a histogram or as chips, to edit a split on."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.building.given import column_named
from treewright.building.state import Moment
from treewright.data.dataset import Dataset
from treewright.export.words import bound
from treewright.learn.appraise import gains_of, level_stats, running_sides, stats_by
from treewright.learn.recount import pooled
from treewright.learn.search import criterion_code
from treewright.model.condition import Interval
from treewright.model.nodes import WEIGHT, Address
from treewright.model.split import Split, split_at
from treewright.schema import Column
from treewright.workbench.views.tree import figures

_MOST_BARS = 48
_STEPS_PER_BAR = 5
_TIME_STEPS = np.array([1, 1e3, 1e6, 60e6, 3600e6, 86400e6])


def _cuts(split: Split, column: Column) -> dict[str, Any]:
    """Return a split's cuts as the editor holds them. Below, within and above gives its middle."""
    cuts, three_way = list(split.cuts), False
    if len(cuts) == 2 and (middle := Interval.between_cuts(column, *cuts)).includes_low:
        cuts, three_way = sorted({float(middle.low or 0), cuts[1]}), True
    return {"cuts": cuts, "threeWay": three_way}


def step_for(column: Column, values: Array, span: float) -> float:
    """Return the round amount that a dragged cut or corner moves by."""
    rough = max(span / 200, 1e-300)
    if column.kind not in ("numeric", "date"):
        return float(_TIME_STEPS[max(int(_TIME_STEPS.searchsorted(rough, "right")) - 1, 0)])
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * (5 if rough >= 5 * power else 1)
    return max(step, 1.0) if (values[:2000] % 1 == 0).all() else step


def drawable(values: Array) -> Array:
    """Return values whose differences cannot overflow."""
    return values.clip(-1e150, 1e150)


def extent(distinct: Array) -> tuple[float, float]:
    """Return the range to draw for some sorted values. A few far outliers are left beyond it."""
    few = len(distinct) // 200
    low, high = distinct[[few, -1 - few]].tolist()
    reach = (high - low) / 2
    low, high = max(float(distinct[0]), low - reach), min(float(distinct[-1]), high + reach)
    pad = max(abs(low) * 1e-9, 0.5) if low >= high else 0.0
    return low - pad, high + pad


def _histogram(
    rows: Dataset, position: int, criterion: str, positive: int | None
) -> dict[str, Any]:
    column, values = rows.schema.columns[position], rows.values(position)
    finite, edges = drawable(values[np.isfinite(values)]), None
    distinct = np.unique(finite)
    if len(distinct) == 0:
        return {"kind": "empty"}
    low, high = extent(distinct)
    step = step_for(column, finite, high - low)
    if 1 < len(distinct) <= _MOST_BARS:  # a bar for each value, and the curve between them
        half = max(float(np.diff(distinct).min()), (high - low) / _MOST_BARS / 2) / 2
        lefts, rights, cuts, per_bar = (
            distinct - half,
            distinct + half,
            distinct[:-1] / 2 + distinct[1:] / 2,
            1,
        )
    else:
        count, per_bar = int(np.clip(2 * math.sqrt(len(finite)), 8, _MOST_BARS)), _STEPS_PER_BAR
        width = (high - low) / count
        if step == 1:  # bars of whole numbers must each hold as many of them
            width = max(round(width), 1)
            low, count = low - 0.5, int((high - low) // width) + 1
        edges = low + width * np.arange(count * per_bar + 1) / per_bar
        lefts, rights, cuts = edges[:-1:per_bar], edges[per_bar::per_bar], edges[1:-1]

    def cells(part: Dataset) -> Array:
        own = drawable(values if part is rows else part.values(position))
        if edges is None:
            places = cuts.searchsorted(own)
        else:
            places = np.ceil(((own - low) * (per_bar / width)).clip(1, len(cuts) + 1)) - 1
        return np.where(own == own, places, len(cuts) + 1).astype(np.int64)

    stats = stats_by(cells, len(cuts) + 2, rows)
    stats, blanks = stats[:-1], float(stats[-1, WEIGHT])
    bars = figures(pooled(stats.reshape(len(lefts), per_bar, -1), rows.classify), positive)
    gains = gains_of(running_sides(stats, rows.classify), criterion_code(criterion, rows.classify))
    ticks = np.unique(np.round(np.linspace(low, high, 5)[1::2] / step) * step).tolist()
    return {
        "kind": "numbers",
        "bars": [bar | {"from": a, "to": b} for bar, a, b in zip(bars, lefts, rights, strict=True)],
        "curve": np.column_stack([cuts, gains / (stats[:, WEIGHT].sum() + blanks)]),
        "step": step,
        "ticks": None
        if column.kind == "numeric"
        else [(t, bound(column, t).replace(" 00:00:00", "")) for t in ticks],
        "blanks": blanks,
    }


def _chips(
    rows: Dataset, position: int, split: Split | None, positive: int | None
) -> dict[str, Any]:
    column, stats = rows.schema.columns[position], level_stats(rows, position)
    count = len(column.levels)
    branch_of = dict(zip(split.levels, split.branches, strict=False)) if split else {}
    chips: list[dict[str, Any]] = [
        own | {"level": level, "branch": branch_of.get(level) or 0}
        for level, own in zip(column.levels, figures(stats, positive), strict=False)
        if own["rows"] > 0 or (level in branch_of and column.kind == "ordered")
    ]
    if column.kind != "ordered":
        chips.sort(key=lambda chip: -chip["rate"])
    if stats[count, WEIGHT] > 0:
        branch = split.blank_branch if split else 0
        chips.append(figures(stats[count:], positive)[0] | {"level": None, "branch": branch or 0})
    return {"kind": "levels", "chips": chips, "blanks": stats[count, WEIGHT]}


def editor(
    moment: Moment, at: Address, name: str, chosen: Mapping[str, Any], positive: int | None
) -> dict[str, Any]:
    """Return a column's rows at a node, with the node's split of it or else its best."""
    column, rows = column_named(moment, name), moment.rows(at)
    if rows.size == 0:
        return {"kind": "empty"}
    position = moment.schema.positions[name]
    split = split_at(moment.nodes, moment.schema, moment.nodes.node_at(at))
    if not (present := split is not None and split.column == name):
        split = next(
            (c.split for c in moment.candidates(at, chosen) if c.split.column == name), None
        )
    blank: int | str | None = None
    if split is not None and (column.has_blanks or present):
        apart = split.blank_branch is not None and split.blank_branch not in split.branches
        blank = (
            "fractional"
            if split.blank_branch is None
            else "branch"
            if apart
            else split.blank_branch
        )
    shared = {"column": name, "blank": blank}
    if column.levels:
        return shared | _chips(rows, position, split, positive)
    shown = _histogram(rows, position, moment.plan(at, chosen).criterion, positive)
    return shared | shown | _cuts(split or Split(branches=(), blank=()), column)
