"""A fuzzy tree: each threshold becomes a ramp (after Suárez and Lutsko 1999)."""

import numpy as np

from treewright.arrays import Array, softmax
from treewright.data.dataset import Dataset
from treewright.export.sentences import sentence
from treewright.export.words import bound, label, quoted
from treewright.hybrid.descent import Backward, Soft
from treewright.hybrid.gates import Gates, centre_and_scale
from treewright.kernels.matrix import Matrix
from treewright.model.condition import IsBlank
from treewright.model.nodes import Nodes
from treewright.rules.rule import Tester

_FIRST_REACH = 0.5
"""How far a ramp first runs on each side of its cut, in spreads of its column."""

_DIGITS = 3
_TINY = 1e-300


class FuzzyTree(Soft):
    """A row meets each rule to the product of its degrees, which blend the rules' chances."""

    def __init__(self, nodes: Nodes, data: Dataset) -> None:
        self._gates = gates = Gates.of(nodes, data.schema)
        self._schema, self.columns = data.schema, nodes.columns
        spreads = {column: centre_and_scale(data, column)[1] for column in self.columns}
        self._scales = np.array([spreads[column] for column in gates.columns.tolist()])
        self._ramped = np.zeros(len(gates.cuts), bool)
        self._ends: Array | None = None
        sure = np.log(np.maximum(gates.chances, _TINY))
        self.parameters = [np.zeros(len(gates.cuts)), np.zeros(len(gates.cuts)), sure]
        """How far each centre has moved, the logarithm of each reach, and the leaves' logits."""

    def soften(self) -> None:
        self._ramped = ~np.isnan(self._gates.cuts)
        self.parameters[1][:], self.parameters[2] = np.log(_FIRST_REACH), self._gates.logits()

    def ends(self) -> Array:
        """Return where each ramp starts and ends, in its column's units; NaN for a crisp test."""
        if self._ends is not None:
            return self._ends
        moves, reaches = self.parameters[0], np.exp(self.parameters[1])
        ends = self._gates.cuts + self._scales * np.array([moves - reaches, moves + reaches])
        return np.where(self._ramped & (ends[1] > ends[0]), ends, np.nan)

    def settle(self) -> None:
        """Round the ramps to what is printed, so that the rules are the model."""
        ends = self.ends()
        for test in (~np.isnan(ends[0])).nonzero()[0].tolist():
            digits = _DIGITS - 1 - int(np.floor(np.log10(ends[1, test] - ends[0, test])))
            low, high = (round(float(end), digits) for end in ends[:, test])
            if self._schema.columns[self._gates.columns[test]].kind != "numeric":
                low, high = np.floor(low), np.ceil(high)
            ends[:, test] = low, high
        self._ends = ends

    def inputs(self, matrix: Matrix, rows: Array) -> Array:
        """Return, for each row and test, the value and whether it takes the second branch."""
        gates, tester = self._gates, Tester(self._schema, matrix, rows)
        inputs = np.empty((len(rows), 2, len(gates.cuts)))
        for test, column in enumerate(gates.columns.tolist()):
            inputs[:, 0, test] = matrix.values(column, rows)
            inputs[:, 1, test] = tester.holds(gates.conditions[test][1])
        return inputs

    def forward(self, inputs: Array) -> tuple[Array, Backward]:
        (low, high), leaves = self.ends(), softmax(self.parameters[2])
        with np.errstate(over="ignore"):
            along = (inputs[:, 0] - low) / (high - low)
        seconds = np.where(np.isnan(along), inputs[:, 1], along.clip(0, 1))
        sides = [(1 - seconds, self._gates.turns < 0), (seconds, self._gates.turns > 0)]
        logs = sum(np.log(np.maximum(own, _TINY)) @ taken.T for own, taken in sides)
        degrees = np.exp(np.maximum(logs, -200))

        def backward(slopes: Array) -> list[Array]:
            at_log, inside = degrees * (slopes @ leaves.T), (seconds > 0) & (seconds < 1)
            first, second = (at_log @ taken / np.maximum(own, _TINY) for own, taken in sides)
            at_ramp, at_leaf = np.where(inside, second - first, 0), degrees.T @ slopes
            return [
                -at_ramp.sum(axis=0) / (2 * np.exp(self.parameters[1])),
                -(at_ramp * (seconds - 0.5)).sum(axis=0),
                leaves * (at_leaf - (at_leaf * leaves).sum(axis=1, keepdims=True)),
            ]

        return degrees @ leaves, backward

    def _test(self, test: int, second: bool) -> str:
        condition, (low, high) = self._gates.conditions[test][second], self.ends()[:, test].tolist()
        if np.isnan(low):
            return sentence((condition,))
        column = self._schema.columns[self._gates.columns[test]]
        full, none = (bound(column, end) for end in ((high, low) if second else (low, high)))
        blank = column.has_blanks and any(isinstance(part, IsBlank) for part in condition.parts)
        text = f"{quoted(column.name)} {'≥' if second else '≤'} {full} (fading to {none})"
        return f"({text} or blank)" if blank else text

    def rules(self) -> list[str]:
        """Return a sentence for each leaf."""
        target, rules = self._schema.target, []
        for turns, chances in zip(self._gates.turns, softmax(self.parameters[2]), strict=True):
            tests = [
                self._test(test, bool(turns[test] > 0)) for test in turns.nonzero()[0].tolist()
            ]
            likely = [k for k in np.argsort(-chances, kind="stable").tolist() if chances[k] >= 5e-4]
            said = ", ".join(f"{label(target.classes[k])} {chances[k]:.1%}" for k in likely)
            rules.append(f"if {' and '.join(tests)} then {said}" if tests else said)
        return rules
