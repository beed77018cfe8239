"""Model trees: an equation in each leaf (Quinlan 1992, Wang and Witten 1997)."""

from dataclasses import replace

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.score import VARIANCE
from treewright.learn.assemble import cut_back, importances, renumber
from treewright.learn.draft import Draft
from treewright.learn.predict import term_values
from treewright.learn.recount import levels
from treewright.model.nodes import MEAN, SQUARES, WEIGHT, Nodes, Term

_SETTLED = 0.05
"""A node is not split once its deviation is below this share of the root's."""

_SMOOTHING = 15
"""How many rows a parent's equation counts for against a child's."""

_MOST_TERMS = 96
_MOST_SETS = 24
_DIGITS = 4


def _rounded(value: float, digits: int = _DIGITS) -> float:
    return float(f"{value:.{digits}g}")


def _terms_of(column: int, data: Dataset) -> list[Term]:
    """Return a number as one term, and levels as nested sets in the order of their mean targets."""
    described, values, (_, y, weight) = (
        data.schema.columns[column],
        data.values(column),
        data.pieces,
    )
    known = np.abs(values) < 1e100
    if not known.any() or not (described.levels or described.kind == "numeric"):
        return []
    values, y, weight = values[known], y[known], weight[known]
    if not described.levels:
        return [Term(column, (), _rounded(np.average(values, weights=weight), 6))]
    codes = values.astype(np.int64)
    totals = np.bincount(codes, weight)
    order = totals.nonzero()[0]
    if described.kind != "ordered":
        order = order[
            np.argsort(np.bincount(codes, weight * y)[order] / totals[order], kind="stable")
        ]
    starts = np.unique(np.linspace(1, len(order) - 1, min(len(order) - 1, _MOST_SETS)).astype(int))
    # Either side of a boundary says the same, so the shorter list is the one printed.
    sets = [order[start:] if 2 * start >= len(order) else order[:start] for start in starts]
    return [
        Term(column, tuple(sorted(s.tolist())), round(float(totals[s].sum() / totals.sum()), 2))
        for s in sets
    ]


def _moments(nodes: Nodes, data: Dataset, terms: list[Term], threads: int) -> tuple[Array, Array]:
    """Return each node's sums of products of 1, the terms and the target, and their centres."""
    centres = np.array([0, *(term.blank for term in terms), nodes.stats[0, MEAN]])
    sums = np.zeros((len(nodes), len(centres), len(centres)))
    for frontier in levels(Draft.of(nodes, data), data, threads, keep_shares=True):
        for place in nodes.is_leaf[frontier.ids].nonzero()[0].tolist():
            rows, y, weight = frontier.pieces_of(place)
            columns = [term_values(term, data.schema, data.matrix, rows) for term in terms]
            design = np.array([np.ones(len(y)), *columns, y]) - centres[:, None]
            sums[frontier.ids[place]] = (design * weight) @ design.T
    for node in range(len(nodes) - 1, 0, -1):
        sums[nodes.records["parent"][node]] += sums[node]
    return sums, centres


def _inflated(squares: float, weight: float, parameters: float, penalty: int) -> float:
    """Return M5's estimate of the error on new rows, from the squared error on training rows."""
    factor = (weight + penalty * parameters) / (weight - parameters) if weight > parameters else 1e6
    return float(np.sqrt(max(squares, 0) / weight)) * factor


def _equation(sums: Array, offered: Array, variance: float) -> tuple[Array, float]:
    """Return a node's equation and squared error, after dropping terms that do not pay."""
    weight = sums[0, 0]
    centred = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / weight
    spreads = centred.diagonal()[:-1]
    kept = (offered & (spreads > 1e-10 * sums.diagonal()[1:-1])).nonzero()[0]
    scales = np.sqrt(spreads[kept])
    products = centred[kept, -1] / scales
    inverse = np.linalg.inv(
        centred[np.ix_(kept, kept)] / np.outer(scales, scales) + 1e-8 * np.eye(len(kept))
    )
    alive, floor = np.ones(len(kept), bool), 1e-7 * variance * weight
    best, factors, least = np.inf, np.zeros(len(sums) - 1), 0.0
    for count in range(len(kept), -1, -1):
        slopes = (inverse @ products) * alive
        squares = max(centred[-1, -1] - slopes @ products, floor)
        estimate = _inflated(squares, weight, count + 1, 1)
        if (count == 0 or weight > count + 1) and estimate <= best:
            best, least, factors[1 + kept] = estimate, squares, slopes / scales
        if count:
            drop = np.where(
                alive, slopes**2 / np.maximum(inverse.diagonal(), 1e-300), np.inf
            ).argmin()
            inverse, alive[drop] = (
                inverse - np.outer(inverse[drop], inverse[drop]) / inverse[drop, drop],
                False,
            )
    factors[0] = (sums[0, -1] - factors[1:] @ sums[0, 1:-1]) / weight
    return factors, least


def _offers(nodes: Nodes, terms: list[Term]) -> tuple[Array, Array]:
    """Mark the terms whose columns are tested at or below each node, and those tested above it."""
    columns, parents = np.array([term.column for term in terms], np.int64), nodes.records["parent"]
    below, above = np.zeros((2, len(nodes), len(terms)), bool)
    for node in (~nodes.is_leaf).nonzero()[0].tolist():
        below[node] = np.isin(columns, nodes.tested_at(node))
    for node in range(1, len(nodes)):
        above[node] = above[parents[node]] | below[parents[node]]
    for node in range(len(nodes) - 1, 0, -1):
        below[parents[node]] |= below[node]
    return below, above


def _beaten(nodes: Nodes, sums: Array, offered: Array, variance: float) -> Array:
    """Mark the nodes whose own equation is estimated to do as well as their subtree."""
    records, weights, cut = nodes.records, nodes.stats[:, WEIGHT], np.ones(len(nodes), bool)
    squares, parameters = np.zeros((2, len(nodes)))
    for node in (weights > 0).nonzero()[0][::-1].tolist():
        factors, squares[node] = _equation(sums[node], offered[node], variance)
        parameters[node] = 1 + np.count_nonzero(factors[1:])
        if not nodes.is_leaf[node]:
            below = slice(
                records["first"][node], records["first"][node] + records["branches"][node]
            )
            subtree = squares[below].sum(), parameters[below].sum() + 1
            own = _inflated(squares[node], weights[node], parameters[node], 2)
            if _inflated(subtree[0], weights[node], subtree[1], 2) < own:
                cut[node], (squares[node], parameters[node]) = False, subtree
    return cut


def _smoothed(nodes: Nodes, factors: Array, exact: Array, terms: list[Term]) -> Array:
    """Blend each node's equation with those above it, the more so the fewer rows it has."""
    parents, weights = nodes.records["parent"], nodes.stats[:, WEIGHT, None]
    # An equation that cannot use its own node's column, such as a date, would only flatten trends.
    say = _SMOOTHING * np.isin(nodes.records["column"], [term.column for term in terms])[:, None]
    blended, at = factors.copy(), np.arange(len(nodes))
    while (rising := (at > 0) & ~exact).any():
        weight, above = weights[at[rising]], parents[at[rising]]
        part = np.where(weight > 0, say[above] / np.maximum(weight + say[above], 1e-300), 1)
        blended[rising] = blended[rising] + part * (factors[above] - blended[rising])
        at[rising] = above
    return blended


def _written_out(nodes: Nodes, factors: Array, sums: Array, centres: Array) -> Array:
    """Return the equations as they are printed: few digits, and no term too small to matter."""
    weights = np.maximum(sums[:, 0, :1], 1e-300)
    means = sums[:, 0, 1:-1] / weights
    spreads = np.sqrt(np.maximum(sums.diagonal(0, 1, 2)[:, 1:-1] / weights - means**2, 0))
    deviation = np.sqrt(nodes.stats[0, SQUARES] / nodes.stats[0, WEIGHT])
    slopes = np.where(np.abs(factors[:, 1:]) * spreads > 0.005 * deviation, factors[:, 1:], 0)
    slopes = np.array([[_rounded(slope) for slope in row] for row in slopes.tolist()]).reshape(
        slopes.shape
    )
    at_means = centres[-1] + factors[:, 0] + (factors[:, 1:] * means).sum(axis=1)
    constants = at_means - (slopes * (means + centres[1:-1])).sum(axis=1)
    places = _DIGITS - int(np.floor(np.log10(deviation))) if deviation else 300
    return np.column_stack([[round(c, places) + 0.0 for c in constants.tolist()], slopes])


def with_equations(nodes: Nodes, data: Dataset, prune: bool, threads: int) -> Nodes:
    """Give a tree's leaves equations. With `prune`, a node whose equation does better is a leaf."""
    variances = nodes.stats[:, SQUARES] / np.maximum(nodes.stats[:, WEIGHT], 1e-300)
    if prune:
        nodes = cut_back(nodes, variances < _SETTLED**2 * variances[0])
    shares = importances(nodes, VARIANCE, len(data.schema.columns))
    ranked = sorted(nodes.columns, key=lambda column: -shares[column])[:_MOST_TERMS]
    terms = sorted(
        [term for column in ranked for term in _terms_of(column, data)][:_MOST_TERMS],
        key=lambda term: term.column,
    )
    sums, centres = _moments(nodes, data, terms, threads)
    below, above = _offers(nodes, terms)
    cut = _beaten(nodes, sums, below, variances[0]) & prune
    kept = renumber(nodes.records, cut)[1]
    nodes, sums = cut_back(nodes, cut), sums[kept]
    factors = np.zeros((len(nodes), 1 + len(terms)))
    for node in (nodes.stats[:, WEIGHT] > 0).nonzero()[0].tolist():
        factors[node] = _equation(sums[node], below[kept[node]] | above[kept[node]], variances[0])[
            0
        ]
    # Many rows with one and the same target need no help from their neighbours.
    exact = (nodes.stats[:, SQUARES] == 0) & (nodes.stats[:, WEIGHT] >= _SMOOTHING)
    values = _written_out(nodes, _smoothed(nodes, factors, exact, terms), sums, centres)
    plain = exact | ~nodes.is_leaf
    values[plain], values[plain, 0] = 0, nodes.stats[plain, MEAN]
    used = np.any(values[:, 1:], axis=0, keepdims=True)[0]
    values = values[:, np.append(True, used)]
    return replace(
        nodes,
        values=np.ascontiguousarray(values),
        terms=tuple(t for t, u in zip(terms, used, strict=True) if u),
    )
