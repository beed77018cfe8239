"""From what a person says of a split to the split itself."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from treewright.building.state import Moment
from treewright.data.dataset import MOST_ROWS, Dataset
from treewright.data.match import level_codes, number_in
from treewright.errors import SettingError, listing, not_among
from treewright.export.words import bound
from treewright.learn.appraise import Appraisal, Counts, appraise, gains_of, level_stats
from treewright.learn.search import criterion_code
from treewright.learn.surgery import check_order
from treewright.model.condition import rectangle
from treewright.model.nodes import WEIGHT, Address
from treewright.model.split import Split
from treewright.schema import LEVELLED, Column, level_of
from treewright.settings import MISSING

MOST_CUTS = 1000
_SHAPES = ("cuts", "groups", "three_way", "polygon", "rectangle", "line")


class Wish(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The arguments of `Builder.split`."""

    column: Any
    cuts: Any = None
    groups: Any = None
    three_way: Any = None
    polygon: Any = None
    rectangle: Any = None
    line: Any = None
    blank: Any = None
    settings: dict[str, Any] = {}


def _listed(name: str, given: Any, least: int = 1, most: int = MOST_CUTS) -> list[Any]:
    single = isinstance(given, str | Mapping) or not hasattr(given, "__iter__")
    items = [given] if single else list(given)
    if not least <= len(items) <= most:
        raise SettingError(f"{name} needs from {least} to {most:,} items, not {len(items):,}.")
    return items


def column_named(moment: Moment, name: Any) -> Column:
    """Return a column that the tree may test."""
    schema = moment.schema
    if not isinstance(name, str) or name not in schema.names:
        if isinstance(name, str) and name in moment.pool.table.names:
            raise SettingError(f"{name!r} is the target, the weight or dropped. Choose another.")
        raise SettingError(not_among("column", name, schema.names))
    return schema.columns[schema.positions[name]]


def cut_as_given(column: Column, cut: float) -> float | str:
    """Return a cut in the form in which a person would give it."""
    if column.kind == "numeric":
        return int(cut) if cut.is_integer() and abs(cut) < 1e15 else cut
    return bound(column, cut)


def _by_cuts(cuts: Sequence[float], **source: Any) -> Split:
    ordered = tuple(sorted(set(cuts)))
    count = len(ordered) + 1
    return Split(**source, cuts=ordered, branches=tuple(range(count)), blank=(0.0,) * count)


def _levels(moment: Moment, column: Column, labels: list[Any]) -> list[str]:
    """Return the levels that some labels mean. They may be ones that only held-out rows have."""
    levels, in_table = [], None
    for label, (code, _) in zip(labels, level_codes(labels, column), strict=True):
        known = 0 <= code < len(column.levels)
        if not known:
            in_table = in_table or moment.pool.table.levels(column.name)
            if column.kind != "nominal" or level_of(label) not in in_table:
                raise SettingError(f"{column.name!r}: {not_among('level', label, column.levels)}")
        levels.append(column.levels[code] if known else level_of(label))
    return levels


def _by_groups(moment: Moment, rows: Dataset, column: Column, given: Any) -> tuple[Split, Any]:
    """Return a split by groups of levels, and the group that names None, if any does."""
    if column.kind not in LEVELLED:
        raise SettingError(f"{column.name!r} has no levels to group. Give cuts, or set its kind.")
    groups = [_listed("A group", group, most=MOST_ROWS) for group in _listed("groups", given)]
    branch_of: dict[str | None, int] = {}
    for branch, group in enumerate(groups):
        named = _levels(moment, column, [label for label in group if label is not None])
        for level in [*named, *[None] * (None in group)]:
            if branch_of.setdefault(level, branch) != branch:
                raise SettingError(f"{level!r} is in two groups. Put it in one.")
    weights = level_stats(rows, moment.schema.positions[column.name])[:-1, WEIGHT]
    present = [column.levels[code] for code in weights.nonzero()[0]]
    left_out = [level for level in present if level not in branch_of]
    if left_out and len(groups) > 1:
        raise SettingError(f"The groups leave out {listing(left_out)}. Put each in a group.")
    rest = 1 if len(groups) == 1 else None  # one group is set against everything else
    if rest:
        branch_of = dict.fromkeys(column.levels, rest) | branch_of
    blank, order = branch_of.pop(None, None), {level: i for i, level in enumerate(column.levels)}
    levels = sorted(map(str, branch_of), key=lambda level: order.get(level, len(order)))
    branches, count = (*(branch_of[level] for level in levels), rest), max(len(groups), 2)
    return Split(
        column=column.name, levels=tuple(levels), branches=branches, blank=(0.0,) * count
    ), blank


def _by_ranges(moment: Moment, column: Column, wish: Wish) -> Split:
    """Return a split at cuts, or in three."""
    if column.kind in ("nominal", "boolean"):
        raise SettingError(f"{column.name!r} has no order to cut. Give groups.")
    name, given = ("cuts", wish.cuts) if wish.cuts is not None else ("three_way", wish.three_way)
    listed = _listed(name, given, least=int(name != "cuts" or wish.blank != "branch"))
    if column.levels:
        listed = [column.levels.index(level) for level in _levels(moment, column, listed)]
    cuts = sorted(number_in(column, cut) for cut in listed)
    if name == "three_way":
        if len(cuts) > 2:
            raise SettingError("three_way is one value, or the two ends of the middle range.")
        first = math.nextafter(cuts[0], -math.inf) if column.kind == "numeric" else cuts[0] - 1
        cuts = [first, cuts[-1]]
    split = _by_cuts(cuts, column=column.name)
    if not column.levels:
        return split
    branches = np.searchsorted(split.cuts, range(len(column.levels))).tolist()
    return replace(split, cuts=(), levels=column.levels, branches=(*branches, None))


def numeric_column(moment: Moment, name: Any) -> Column:
    """Return a column that a sum or a shape may use."""
    column = column_named(moment, name)
    if column.kind != "numeric":
        raise SettingError(f"{name!r} is {column.kind}. Sums and shapes need numeric columns.")
    return column


def _tidy(number: float) -> float:
    """Drop the rounding noise from a difference or a product of typed numbers."""
    return float(f"{number:.12g}") + 0.0


def _in_plane(moment: Moment, wish: Wish, shape: str) -> Split:
    """Return a split by a polygon, a rectangle or a line."""
    names, given = _listed("column", wish.column), _listed(shape, getattr(wish, shape))
    if len(names) != 2 or names[0] == names[1]:
        raise SettingError(f"A {shape} lies over two different columns. Give them as (x, y).")
    x, y = (numeric_column(moment, name) for name in names)
    pairs = [_listed("A point", point) for point in given]
    if any(len(pair) != 2 for pair in pairs):
        raise SettingError(f"Each point of a {shape} is (x, y).")
    points = [(number_in(x, a), number_in(y, b)) for a, b in pairs]
    if shape == "polygon":
        points = points[:-1] if points[0] == points[-1] else points
        if len(set(points)) < 3:
            raise SettingError("A polygon needs at least three different corners.")
    elif len(points) != 2 or points[0] == points[1]:
        raise SettingError(f"A {shape} is given by two different points: [(x, y), (x, y)].")
    (x0, y0), (x1, y1) = points[:2]
    if shape == "line":
        a, b = max((y1 - y0, x0 - x1), (y0 - y1, x1 - x0))
        if a == 0 or b == 0:
            return _by_cuts([y0 if b else x0], column=y.name if b else x.name)
        a, b = _tidy(a), _tidy(b)
        cut = number_in(x, _tidy(a * x0 + b * y0))
        return _by_cuts([cut], terms=((a, x.name), (b, y.name)))
    if shape == "rectangle":
        points = list(rectangle((x0, x1), (y0, y1)))
    return Split(plane=(x.name, y.name), corners=tuple(points), branches=(0, 1), blank=(0.0, 0.0))


def _by_sum(moment: Moment, wish: Wish) -> Split:
    if wish.cuts is None or not wish.column:
        raise SettingError("A weighted sum needs columns and cuts: {'a': 1, 'b': -2}, cuts=[0].")
    columns = [numeric_column(moment, name) for name in wish.column]
    terms = tuple((number_in(column, wish.column[column.name]), column.name) for column in columns)
    return _by_cuts([number_in(columns[0], cut) for cut in _listed("cuts", wish.cuts)], terms=terms)


def _typical_branch(split: Split, counts: Counts, rows: Dataset) -> int:
    """Return the branch of the commonest level, or of the median."""
    if not split.levels:
        running = counts.known[:, WEIGHT].cumsum()
        return int(running.searchsorted(running[-1] / 2))
    position = rows.schema.positions[str(split.column)]
    levels = rows.schema.columns[position].levels
    commonest = level_stats(rows, position)[:-1, WEIGHT].argmax()
    return split.branches[split.levels.index(levels[commonest])] or 0


def _place_blanks(split: Split, rows: Dataset, where: Any, criterion: str) -> Appraisal:
    """Send blanks to a branch or by a policy, and unlisted levels to the heaviest branch."""
    counts, count = Counts.of(split, rows), len(split.blank)
    weights, has_blanks = counts.known[:, WEIGHT], counts.blank[WEIGHT] > 0
    if not weights.any():
        raise SettingError(f"{listing(split.columns)} is blank in every row here. Choose another.")
    if where == "branch":
        split, count = split.with_blank((0.0,) * (count + 1)), count + 1
        counts, where = Counts.of(split, rows), count - 1
    elif where == "learn" and has_blanks:
        tables = np.array([counts.with_blanks(shares) for shares in np.eye(count)])
        where = int(gains_of(tables, criterion_code(criterion, rows.classify)).argmax())
    elif where == "impute":
        where = _typical_branch(split, counts, rows)
    elif where in ("learn", "majority"):
        where = int(weights.argmax())
    elif where != "fractional" and not (isinstance(where, Integral) and 0 <= int(where) < count):
        raise SettingError(
            f"blank must be a branch from 0 to {count - 1} or one of {listing(MISSING)}, "
            f"not {where!r}."
        )
    spread = where == "fractional"
    shares = np.full(count, 1 / count) if spread else np.eye(count)[int(where)]
    if split.branches[-1] is None and not spread:
        split = replace(split, branches=(*split.branches[:-1], int(weights.argmax())))
    return appraise(split.with_blank(tuple(shares.tolist())), counts)


def best_of(moment: Moment, at: Address, wish: Wish) -> Appraisal:
    """Return the candidate of a wish's column."""
    if not isinstance(wish.column, str):
        raise SettingError("Two columns need a polygon, a rectangle or a line. Give one of them.")
    column, chosen = column_named(moment, wish.column), dict(wish.settings)
    chosen |= {"splits": "three_way"} if wish.three_way is True else {}
    chosen |= {"missing": wish.blank} if wish.blank in MISSING else {}
    for candidate in moment.candidates(at, chosen):
        if candidate.split.column == column.name:
            return candidate
    raise SettingError(
        f"{column.name!r} has no best split here: the rows agree in it or in the target, or are "
        "too few. Choose another column, or give the cuts or groups."
    )


def _check_ban(moment: Moment, wish: Wish) -> None:
    names = wish.column if isinstance(wish.column, Mapping) else _listed("column", wish.column)
    for name in names:
        if name in moment.state.banned:
            raise SettingError(f"{name!r} is banned. Lift the ban to split on it.")


def granted(moment: Moment, at: Address, wish: Wish) -> Appraisal:
    """Return the split that a wish asks for at a node, with its numbers."""
    shapes = [name for name in _SHAPES if getattr(wish, name) is not None]
    if len(shapes) > 1:
        raise SettingError(f"Give only one of {listing(shapes)}.")
    _check_ban(moment, wish)
    rows, plan, blank = moment.rows(at), moment.plan(at, wish.settings), wish.blank
    if rows.size == 0:
        raise SettingError("No training row reaches this node, so it cannot be split.")
    if isinstance(wish.column, Mapping):
        split = _by_sum(moment, wish)
    elif not shapes or wish.three_way is True:
        best = best_of(moment, at, wish)
        if blank is None or blank in MISSING:
            return best
        split = best.split
    elif shapes == ["groups"]:
        split, named = _by_groups(moment, rows, column_named(moment, wish.column), wish.groups)
        blank = blank if named is None else named
    elif shapes[0] in ("cuts", "three_way"):
        split = _by_ranges(moment, column_named(moment, wish.column), wish)
    else:
        split = _in_plane(moment, wish, shapes[0])
    check_order(split, moment.schema)
    if blank is None:
        blank = plan.missing
        if blank == "branch" and not Counts.of(split, rows.knowing([split])).blank[WEIGHT]:
            blank = "majority"
    return _place_blanks(split, rows.knowing([split]), blank, plan.criterion)
