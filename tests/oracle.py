"""A slow splitter that tries everything, and a slow router. They share no code with the engine."""

import itertools
import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
from scipy import stats

from treewright.model.condition import InPolygon, InSet, Interval, IsBlank, NotInSet, Or
from treewright.model.split import walk

SPREAD = "spread"


def impurity(criterion, y, w):
    """Return the weight times the textbook impurity."""
    total = w.sum()
    if total <= 0:
        return 0.0
    if criterion == "variance":
        return float(w @ (y - w @ y / total) ** 2)
    shares = np.array([w[y == k].sum() / total for k in np.unique(y)])
    if criterion == "gini":
        return total * (1 - shares @ shares)
    return total * stats.entropy(shares, base=2)


def gain(criterion, branch, y, w):
    """Score a partition. Rows whose branch is -1 are left out."""
    known = branch >= 0
    branch, y, w = branch[known], y[known], w[known]
    if criterion == "chi2":
        table = [
            [w[(branch == b) & (y == k)].sum() for k in np.unique(y)] for b in np.unique(branch)
        ]
        return stats.chi2_contingency(table, correction=False).statistic
    parts = sum(impurity(criterion, y[branch == b], w[branch == b]) for b in np.unique(branch))
    return impurity(criterion, y, w) - parts


def typical(x, w, nominal):
    values = np.unique(x[~np.isnan(x)])
    weights = np.array([w[x == v].sum() for v in values])
    if nominal:
        return values[np.argmax(weights >= weights.max() - 1e-9)]
    return values[np.argmax(weights.cumsum() >= weights.sum() / 2 - 1e-9)]


def placements(branch, x, w, missing, nominal, min_leaf):
    """Yield the partitions that a policy allows, given the branches of the known rows."""
    blank, count = branch < 0, branch.max() + 1
    if not blank.any() or missing == "fractional":
        yield branch
        return
    weights = np.array([w[branch == b].sum() for b in range(count)])
    places = [np.argmax(weights >= weights.max() - 1e-9)]
    if missing == "learn":
        places = range(count)
    elif missing == "branch" and w[blank].sum() >= min_leaf - 1e-9:
        places = [count]
    elif missing == "impute":
        places = [branch[x == typical(x, w, nominal)][0]]
    for place in places:
        yield np.where(blank, place, branch)


def by_cells(x, cells):
    values = np.unique(x[~np.isnan(x)])
    branch = np.full(len(x), -1)
    for value, cell in zip(values, cells, strict=True):
        branch[x == value] = cell
    return branch


def by_cuts(x, *cuts):
    count = len(np.unique(x[~np.isnan(x)]))
    return by_cells(x, [sum(i >= cut for cut in cuts) for i in range(count)])


def heavy_enough(branch, w, min_leaf):
    return [w[branch == b].sum() >= min_leaf - 1e-9 for b in range(branch.max() + 1)]


def best_on_known(options, criterion, y, w, min_leaf):
    options = [branch for branch in options if all(heavy_enough(branch, w, min_leaf))]
    gains = [gain(criterion, branch, y, w) for branch in options]
    return next((b for b, g in zip(options, gains, strict=True) if g >= max(gains) - 1e-9), None)


def fayyad_irani(x, y, w, min_leaf, first=True):
    """Return the values at which new intervals start."""
    values = np.unique(x)
    cuts = [by_cuts(x, i) for i in range(1, len(values))]
    branch = best_on_known(cuts, "entropy", y, w, min_leaf)
    if branch is None:
        return []
    total, sides = w.sum(), [branch == 0, branch == 1]

    def spread(rows):
        return len(np.unique(y[rows])) * impurity("entropy", y[rows], w[rows]) / w[rows].sum()

    delta = math.log2(3 ** len(np.unique(y)) - 2) - spread(branch >= 0) + sum(map(spread, sides))
    if not first and gain("entropy", branch, y, w) <= math.log2(max(total - 1, 1)) + delta + 1e-9:
        return []
    below, above = (fayyad_irani(x[s], y[s], w[s], min_leaf, False) for s in sides)
    return [*below, x[sides[1]].min(), *above]


def shapes(shape, x, y, w, criterion, min_leaf, whole):
    """Yield every way in which a shape of split may divide the known rows."""
    known = ~np.isnan(x)
    count = len(np.unique(x[known]))
    if count < 2:
        return
    cuts = [by_cuts(x, i) for i in range(1, count)]
    if shape == "threshold":
        yield from cuts
    elif shape == "values":
        branch = by_cells(x, range(count))
        if sum(heavy_enough(branch, w, min_leaf)) >= 2:
            yield branch
    elif shape == "groups":
        for cells in itertools.product((0, 1), repeat=count - 1):
            if any(cells):
                yield by_cells(x, (*cells, 0)[::-1])
    elif shape == "three_way":
        pairs = [
            p for p in itertools.combinations(range(1, count), 2) if not whole or p[1] == p[0] + 1
        ]
        for options in ([by_cuts(x, *pair) for pair in pairs], cuts):
            if (best := best_on_known(options, criterion, y, w, min_leaf)) is not None:
                yield best
                return
    elif starts := fayyad_irani(x[known], y[known], w[known], min_leaf):
        yield np.where(known, np.searchsorted(starts, x, side="right"), -1)


def partitions(shape, x, y, w, criterion, missing, min_leaf, whole=False):
    """Yield every partition that one column offers."""
    for known in shapes(shape, x, y, w, criterion, min_leaf, whole):
        for branch in placements(known, x, w, missing, shape in ("groups", "values"), min_leaf):
            if shape == "values" or all(heavy_enough(branch, w, min_leaf)):
                yield branch
    blank = np.isnan(x).astype(int)
    if (
        missing in ("learn", "branch")
        and 0 < blank.sum() < len(x)
        and all(heavy_enough(blank, w, min_leaf))
    ):
        yield blank


def in_polygon(corners, point):
    """In exact arithmetic, and with a ray that goes up where the engine's goes right."""
    (x, y), crossings = map(Fraction, point), 0
    corners = [tuple(map(Fraction, corner)) for corner in corners]
    for (x0, y0), (x1, y1) in map(sorted, itertools.pairwise([*corners, corners[0]])):
        if x0 == x1 == x and y0 <= y <= y1:
            return True
        if x0 < x1 and x0 <= x <= x1:
            height = y0 + (y1 - y0) * (x - x0) / (x1 - x0)
            if height == y:
                return True
            crossings += height > y and x < x1
    return crossings % 2 == 1


def holds(condition, value):
    """Apply a condition literally. None is a blank."""
    match condition:
        case Or(parts):
            return any(holds(part, value) for part in parts)
        case InPolygon(_, corners, inside):
            return value is not None and in_polygon(corners, value) == inside
        case IsBlank():
            return value is None
        case InSet(_, levels):
            return value in levels
        case NotInSet(_, levels):
            return value is not None and value not in levels
        case Interval(_, low, high, with_low, with_high):
            return (
                value is not None
                and (low is None or value > low or (with_low and value == low))
                and (high is None or value < high or (with_high and value == high))
            )


def tested(split, table):
    if split.column is not None:
        return table[split.column]
    if split.plane:
        return [None if None in point else point for point in table[list(split.plane)].rows()]
    return sum(weight * table[name] for weight, name in split.terms)


def selected(path, table):
    """Return the rows for which all of some conditions hold."""
    chosen = np.ones(table.height, bool)
    for condition in path:
        subject = condition.parts[0].subject if condition.parts else None
        split = SimpleNamespace(
            column=getattr(subject, "name", None),
            plane=(subject.x.name, subject.y.name) if hasattr(subject, "x") else (),
            terms=[(weight, column.name) for weight, column in getattr(subject, "terms", ())],
        )
        chosen &= [holds(condition, v) for v in tested(split, table)] if subject else False
    return chosen


def reach(tree, table):
    """Return the part of each row that reaches each node, and which rows get there unspread."""
    parts, direct = {0: np.ones(table.height)}, {}
    steps = list(walk(tree.nodes, tree.schema))[1:]
    parents = tree.nodes.records["parent"]
    taken = {}
    for step in steps:
        direct[step.node] = np.array(
            [holds(step.condition, v) for v in tested(step.split, table)], bool
        )
        taken[parents[step.node]] = taken.get(parents[step.node], 0) + direct[step.node]
    for step in steps:
        parent = parents[step.node]
        assert taken[parent][parts[parent] > 0].max(initial=0) <= 1, "two conditions overlap"
        share = np.where(taken[parent] > 0, direct[step.node], step.split.blank[step.branch])
        parts[step.node] = parts[parent] * share
    return parts, direct


def values_by_conditions(tree, table):
    """Predict from the conditions alone."""
    parts = reach(tree, table)[0]
    return sum(
        np.outer(parts[leaf], tree.nodes.values[leaf]) for leaf in tree.nodes.is_leaf.nonzero()[0]
    )
