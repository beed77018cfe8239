"""A random forest that makes up and labels extra rows, for a small tree to learn from.

A few hundred rows leave a tree guessing at every cut. A forest guesses far better, and can be asked
about as many rows as we like (Breiman and Shang 1996, Bucilă, Caruana and Niculescu-Mizil 2006).
"""

import math

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.divide import Pieces
from treewright.kernels.matrix import Matrix
from treewright.learn.grow import grow
from treewright.learn.plan import Plan
from treewright.learn.predict import route
from treewright.model.nodes import WEIGHT, Nodes
from treewright.parallel import each
from treewright.schema import Column, Schema

TREES = 64
MADE_UP_ROWS = 10_000

_ROWS_PER_TREE = 4000
_NEIGHBOURHOOD = 25
"""A made-up row mixes two real ones that share a node of at least this many rows."""

_JITTER = 0.5
_REAL_ROW = 2
"""How many made-up rows one real row counts for."""

_LEAST_CHANCE = 0.03
_SURE = 3.0
"""The forest must beat the plain average, on rows it has not seen, by so many standard errors."""

_POWERS = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0)


def _ranked(data: Dataset) -> tuple[Dataset, list[Array]]:
    """Return the rows with ranks in place of numbers, and the value of each column's ranks.

    The teacher sees nothing else, so a change of unit changes nothing that it says.
    """
    ranks, scales = np.empty((len(data.schema.columns), len(data))), []
    for position, column in enumerate(data.schema.columns):
        values = data.values(position)
        scale = (
            np.arange(len(column.levels)) if column.levels else np.unique(values[values == values])
        )
        ranks[position] = np.where(values == values, scale.searchsorted(values), np.nan)
        scales.append(np.append(scale, np.nan))
    columns = tuple(c if c.levels else Column(c.name, "numeric") for c in data.schema.columns)
    pieces = data.pieces._replace(rows=np.arange(len(data), dtype=np.uint32))
    return Dataset(Schema(data.schema.target, columns), Matrix(ranks, len(data)), pieces), scales


class Teacher:
    """A forest on some rows, calibrated on the rows that each tree left out."""

    def __init__(self, data: Dataset, plan: Plan) -> None:
        self._schema, self._declared_classes = data.schema, data.declared_classes
        data, self._scales = _ranked(data)
        self._data, self._plan = data, plan
        self._random = np.random.default_rng(plan.seed)
        rows, y, weight = data.pieces
        draws = self._random.poisson(min(1, _ROWS_PER_TREE / len(data)), (TREES, len(data)))
        draws[~draws.any(axis=1)] = 1
        self._forest = self._grow(
            [Pieces(rows[d > 0], y[d > 0], (d * weight)[d > 0]) for d in draws]
        )
        self._leaves = self._leaves_of(data.matrix, rows)
        truth = np.eye(data.width - 1)[data.codes] if data.classify else y[:, None]
        self._prior = np.average(truth, axis=0, weights=weight)
        unseen = draws == 0
        votes = sum(
            self._forest.values[own] * out[:, None]
            for own, out in zip(self._leaves, unseen, strict=True)
        )
        voters = unseen.sum(axis=0)[:, None]
        guesses = np.where(voters > 0, votes / np.maximum(voters, 1), self._prior)
        agreement = weight * ((guesses - self._prior) * (truth - self._prior)).sum(axis=1)
        self.knows_something = bool(
            agreement.mean() > _SURE * agreement.std() / math.sqrt(len(data))
        )
        """Whether the forest does better than chance."""
        losses = [
            weight @ ((self._sharpened(guesses, p) - truth) ** 2).sum(axis=1) for p in _POWERS
        ]
        self._power = _POWERS[int(np.argmin(losses))]

    def _grow(self, samples: list[Pieces]) -> Nodes:
        data, plan = self._data, self._plan
        columns = len(data.schema.columns) - len(plan.banned)
        least = float(data.pieces.weight.min() if data.classify else 2 * data.pieces.weight.mean())
        forest = Plan(
            "gini" if data.classify else "variance",
            "groups",
            "threshold",
            "learn",
            max_depth=32,
            min_leaf=least,
            min_split=2 * least,
            banned=plan.banned,
            max_features=max(round(math.sqrt(columns)), 0 if data.classify else columns // 2),
            seed=plan.seed,
            threads=plan.threads,
        )
        return grow(data, forest, samples)

    def _leaves_of(self, matrix: Matrix, rows: Array) -> Array:
        def one(tree: int) -> Array:
            return route(self._forest, matrix, 1, rows, tree).leaves

        return np.array(each(one, range(TREES), self._plan.threads))

    def _sharpened(self, guesses: Array, power: float) -> Array:
        """Move guesses away from the average, or towards it. Forests are seldom sure enough."""
        sharpened: Array = self._prior + power * (guesses - self._prior)
        if self._data.classify:
            sharpened = self._prior * ((guesses + 0.002) / (self._prior + 1e-9)) ** power
            sharpened /= sharpened.sum(axis=1, keepdims=True)
        return sharpened

    def _neighbours(self, anchors: Array) -> Array:
        """Return, for each of some rows, a row that some tree keeps together with it."""
        forest, random, n_rows = self._forest, self._random, len(self._data)
        light = forest.stats[:, WEIGHT] < _NEIGHBOURHOOD * self._data.pieces.weight.mean()
        up = np.where(
            light & (forest.records["parent"] >= 0),
            forest.records["parent"],
            np.arange(len(forest)),
        )
        for _ in range(5):
            up = up[up]
        homes = up[self._leaves].ravel()
        order, sizes = homes.argsort(kind="stable"), np.bincount(homes)
        own = homes[random.integers(TREES, size=len(anchors)) * n_rows + anchors]
        neighbours: Array = (
            order[(sizes.cumsum() - sizes)[own] + random.integers(sizes[own])] % n_rows
        )
        return neighbours

    def _mixed(self, column: int, anchors: Array, neighbours: Array) -> Array:
        """Return a column's real ranks, then made-up ones near an anchor's or its neighbour's."""
        real, random = self._data.values(column), self._random
        swapped = random.random(len(anchors)) < 0.5
        one, other = real[np.where(swapped, (neighbours, anchors), (anchors, neighbours))]
        if not self._data.schema.columns[column].levels:
            shifts = np.rint(random.normal(0, _JITTER, len(one)) * np.nan_to_num(other - one))
            one = (one + shifts).clip(0, len(self._scales[column]) - 2)
        return np.append(real, one)

    def lesson(self) -> Dataset:
        """Return the real rows and the made-up ones, which together weigh what the real ones do."""
        data, (_, y, weight) = self._data, self._data.pieces
        anchors = np.resize(self._random.permutation(len(data)), MADE_UP_ROWS)
        neighbours = self._neighbours(anchors)
        columns = [
            self._mixed(column, anchors, neighbours) for column in range(len(data.schema.columns))
        ]
        matrix = Matrix(columns, len(data) + MADE_UP_ROWS)
        rows = np.arange(matrix.n_rows, dtype=np.uint32)
        made_up = rows[len(data) :]
        votes = sum(
            self._forest.values.take(own, axis=0) for own in self._leaves_of(matrix, made_up)
        )
        labels = self._sharpened(np.asarray(votes) / TREES, self._power)
        if data.classify:  # a made-up row becomes one piece for each class that it might have
            labels[
                labels
                < _LEAST_CHANCE * np.minimum(10 * self._prior, labels.max(axis=1, keepdims=True))
            ] = 0
            row, label = labels.nonzero()
            shares = (labels / labels.sum(axis=1, keepdims=True))[row, label]
            extra = Pieces(made_up[row], label.astype(np.float64), shares * weight[anchors[row]])
        else:
            extra = Pieces(made_up, labels[:, 0].clip(y.min(), y.max()), weight[anchors])
        pieces = Pieces.joined([Pieces(rows[: len(data)], y, weight * _REAL_ROW), extra])
        pieces.weight[:] *= weight.sum() / pieces.weight.sum()
        positions = (np.nan_to_num(ranks, nan=-1).astype(np.int64) for ranks in columns)
        values = [scale[ranks] for scale, ranks in zip(self._scales, positions, strict=True)]
        return Dataset(self._schema, Matrix(values, len(rows)), pieces, self._declared_classes)
