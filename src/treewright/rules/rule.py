"""Rules, and which of them decides a row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.kernels.divide import send
from treewright.kernels.matrix import Matrix
from treewright.learn.appraise import cell_stats
from treewright.model.condition import Or, columns_of
from treewright.model.nodes import WEIGHT, Nodes, Remark
from treewright.model.outline import Outline
from treewright.model.paths import Path, leaf_paths
from treewright.rules.cells import Cells
from treewright.schema import Schema

CONFLICTS = ("order", "vote")

_MANY_ROWS = 20_000


@dataclass(frozen=True)
class Rule:
    """If all the conditions hold, predict something. The last rule of a list has none."""

    conditions: Path
    decision: float
    """A position among the classes, or a number."""
    stats: tuple[float, ...] = ()
    """The statistics of the rows that meet the rule; for a default, of those that meet none."""
    values: tuple[float, ...] = ()
    """Class probabilities, or a number and the factors of an equation."""
    action: str = ""

    @property
    def vote(self) -> float:
        """The confidence, after Laplace's correction."""
        return (self.stats[1 + int(self.decision)] + 1) / (self.stats[WEIGHT] + 2)


def leaf_rules(nodes: Nodes, schema: Schema) -> list[Rule]:
    """Return a rule for each leaf, in the order of the leaves' numbers."""
    decisions = nodes.decisions(schema.target).tolist()
    values = (nodes if schema.target.classes else nodes.voting(schema.target)).values.tolist()
    return [
        Rule(
            path,
            decisions[leaf],
            tuple(nodes.stats[leaf].tolist()),
            tuple(values[leaf]),
            nodes.remarked.get(leaf, Remark()).action,
        )
        for leaf, path in leaf_paths(nodes, schema).items()
    ]


def tested_by(rules: Iterable[Rule], schema: Schema) -> list[int]:
    """Return the columns that some rules need."""
    subjects = {part.subject for rule in rules for c in rule.conditions for part in c.parts[:1]}
    return sorted({schema.positions[c.name] for subject in subjects for c in columns_of(subject)})


class Tester:
    """Applies conditions to some rows, by the same routing as a tree."""

    def __init__(self, schema: Schema, matrix: Matrix, rows: Array) -> None:
        self._schema, self._matrix, self.rows = schema, matrix, rows
        self._stumps: dict[Or, Nodes | bool] = {}

    def holds(self, condition: Or, among: Array | None = None) -> Array:
        """Return whether a condition holds in each row, or in those at some positions."""
        if condition not in self._stumps:
            cells = Cells([condition]) if condition.parts else None
            mask = cells.mask(condition) if cells else 0
            if cells is None or mask in (0, cells.everything):
                self._stumps[condition] = bool(mask)
            else:
                split = cells.split(mask, cells.everything)
                self._stumps[condition] = Outline.stump(split).nodes(self._schema)
        stump, rows = self._stumps[condition], self.rows if among is None else self.rows[among]
        if isinstance(stump, bool):
            return np.full(len(rows), stump)
        branches = np.empty(len(rows), np.int32)
        send(stump.records[0], stump.keys, stump.targets, self._matrix.layout, rows, branches)
        return np.asarray(branches == 0)

    def covered(self, conditions: Path) -> Array:
        """Return the positions of the rows in which all of some conditions hold."""
        if len(self.rows) > _MANY_ROWS:  # the condition that rules out most goes first
            sample = np.arange(0, len(self.rows), len(self.rows) // 256)
            conditions = tuple(sorted(conditions, key=lambda own: self.holds(own, sample).sum()))
        among = (
            np.flatnonzero(self.holds(conditions[0])) if conditions else np.arange(len(self.rows))
        )
        for condition in conditions[1:]:
            among = among[self.holds(condition, among)]
        return among


class Firing(NamedTuple):
    """Which rows each rule covers, apart from the default, and the rule that decides each row."""

    covered: list[Array]
    decider: Array

    @staticmethod
    def of(rules: Sequence[Rule], conflicts: str, tester: Tester) -> Firing:
        """Apply some rules, the last of which is the default."""
        covered = [tester.covered(rule.conditions) for rule in rules[:-1]]
        decider, turns = np.full(len(tester.rows), len(covered)), list(range(len(covered)))
        winners = None
        if conflicts == "vote":
            votes = np.zeros((len(decider), len(rules[0].stats) - 1))
            for rule, rows in zip(rules, covered, strict=False):
                votes[rows, int(rule.decision)] += rule.vote
            winners = votes.argmax(axis=1)
        for turn in reversed(turns):
            rows = covered[turn]
            decider[rows if winners is None else rows[winners[rows] == rules[turn].decision]] = turn
        return Firing(covered, decider)


def counted_on(rules: Sequence[Rule], conflicts: str, data: Dataset) -> list[Rule]:
    """Return some rules, the last of which is the default, with the figures of some rows."""
    tester = Tester(data.schema, data.matrix, data.pieces.rows)
    covered = Firing.of(rules, "order", tester)
    groups = [*covered.covered, np.flatnonzero(covered.decider == len(rules) - 1)]
    stats = [cell_stats(np.zeros(len(rows), np.int64), 1, data.take(rows))[0] for rows in groups]
    counted = [replace(r, stats=tuple(own.tolist())) for r, own in zip(rules, stats, strict=True)]
    if not data.classify:
        return [replace(rule, values=(rule.decision,)) for rule in counted]
    decider = (
        covered.decider if conflicts == "order" else Firing.of(counted, conflicts, tester).decider
    )
    decided, prior = cell_stats(decider, len(rules), data)[:, 1:], data.class_totals()
    for place, rule in enumerate(counted):
        # The rows that a rule decides speak for it best; failing that, all that it covers.
        own = np.eye(len(prior))[int(rule.decision)]
        options = (
            np.array([decided[place], stats[place][1:], stats[place][1:]]) + prior / prior.sum()
        )
        options[-1] += own
        chances = options / options.sum(axis=1, keepdims=True)
        agreeing = data.schema.target.decide(chances) == rule.decision
        counted[place] = replace(rule, values=tuple(chances[agreeing.argmax()].tolist()))
    return counted
