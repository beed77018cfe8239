"""A tree as a neural network: Sethi's entropy net (1990)."""

import numpy as np

from treewright.arrays import Array, offsets, softmax
from treewright.data.dataset import Dataset
from treewright.hybrid.descent import Backward, Soft
from treewright.hybrid.gates import Gates, centre_and_scale
from treewright.kernels.matrix import Matrix
from treewright.model.nodes import Nodes
from treewright.rules.rule import Tester

_MOST_LEVELS = 64
"""A column with more levels is an input only if the tree tests it."""

_STEEPNESS = 2.0
_FARTHEST = 100.0


class EntropyNet(Soft):
    """A unit for each test, an AND unit for each leaf, and an OR unit for each class.

    A number is two inputs: its standard score, and whether it is blank. A column of levels has an
    input for each, one for any other value, and one for a blank.
    """

    def __init__(self, nodes: Nodes, data: Dataset, banned: tuple[int, ...]) -> None:
        self._gates = gates = Gates.of(nodes, data.schema)
        columns, self.hard = data.schema.columns, True
        few = (
            c
            for c, own in enumerate(columns)
            if len(own.levels) <= _MOST_LEVELS and c not in banned
        )
        self.columns = sorted({*few, *nodes.columns})
        self._levels = [len(columns[c].levels) for c in self.columns]
        self._at = offsets(np.array(self._levels, np.int64) + 2)
        self._scales = [centre_and_scale(data, c) for c in self.columns]
        self._reach = np.full(len(self.columns), _FARTHEST)
        tests, biases = np.zeros((self._at[-1], len(gates.cuts))), np.zeros(len(gates.cuts))
        for test, (column, cut) in enumerate(zip(gates.columns.tolist(), gates.cuts, strict=True)):
            place = self.columns.index(column)
            cells = np.append(np.arange(self._levels[place] + 1.0), np.nan)
            matrix = Matrix([cells] * len(columns), len(cells))
            tester = Tester(data.schema, matrix, np.arange(len(cells), dtype=np.uint32))
            sides = 2.0 * tester.holds(gates.conditions[test][1]) - 1
            if not self._levels[place]:
                # Without a cut, the test is of blank against the rest.
                biases[test] = sides[0] if np.isnan(cut) else -self._standard(place, cut)
                sides = np.array([not np.isnan(cut), sides[1] - biases[test]])
                self._reach[place] = max(self._reach[place], 2 * abs(biases[test]))
            tests[self._at[place] : self._at[place + 1], test] = sides
        depths, sure = np.abs(gates.turns).sum(axis=1), np.log(np.maximum(gates.chances, 1e-300))
        self.parameters = [tests, biases, gates.turns.T.copy(), 1 - depths, sure, 0 * sure[0]]
        """The weights and the biases of each layer in turn."""

    def _standard(self, place: int, values: Array) -> Array:
        centre, scale = self._scales[place]
        with np.errstate(over="ignore"):
            return np.asarray((values - centre) / scale)

    def inputs(self, matrix: Matrix, rows: Array) -> Array:
        inputs = np.zeros((len(rows), self._at[-1]))
        for place, column in enumerate(self.columns):
            values, first, levels = (
                matrix.values(column, rows),
                self._at[place],
                self._levels[place],
            )
            if levels:
                cells = np.nan_to_num(np.minimum(values, levels), nan=levels + 1).astype(np.intp)
                inputs[np.arange(len(rows)), first + cells] = 1
            else:
                scores = self._standard(place, values).clip(-self._reach[place], self._reach[place])
                inputs[:, first], inputs[:, first + 1] = np.nan_to_num(scores), np.isnan(values)
        return inputs

    def soften(self) -> None:
        self.hard, self.parameters[4] = False, self._gates.logits()

    def _fire(self, sums: Array) -> Array:
        return np.where(sums > 0, 1.0, -1.0) if self.hard else np.tanh(_STEEPNESS * sums)

    def forward(self, inputs: Array) -> tuple[Array, Backward]:
        tests, test_biases, ands, and_biases, ors, or_biases = self.parameters
        passed = self._fire(inputs @ tests + test_biases)
        reached = (1 + self._fire(passed @ ands + and_biases)) / 2
        chances = softmax(reached @ ors + or_biases)

        def backward(slopes: Array) -> list[Array]:
            at_or = chances * (slopes - (slopes * chances).sum(axis=1, keepdims=True))
            at_and = at_or @ ors.T * (2 * _STEEPNESS) * reached * (1 - reached)
            at_test = at_and @ ands.T * _STEEPNESS * (1 - passed**2)
            layers = (inputs, at_test), (passed, at_and), (reached, at_or)
            return [own for below, at in layers for own in (below.T @ at, at.sum(axis=0))]

        return chances, backward
