"""The public `Rules`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.encode import encode, encode_like, require_known
from treewright.data.frames import column_of, frame_of
from treewright.data.match import match
from treewright.data.target import classifies
from treewright.errors import FileError, TreewrightError, counted
from treewright.evaluation.trials import Other
from treewright.export.sentences import sentence
from treewright.export.words import figure
from treewright.files import PathLike, contents, text_of, written
from treewright.kernels.matrix import Matrix
from treewright.learn.predict import route
from treewright.learn.recount import recount, root_stats
from treewright.learn.weights import as_cases, evidence_unit, with_class_weights
from treewright.model.file import noted_unit
from treewright.model.nodes import MEAN
from treewright.parallel import thread_count
from treewright.reading.options import noted
from treewright.rules import wording
from treewright.rules.parse import parse
from treewright.rules.rule import CONFLICTS, Firing, Rule, Tester, counted_on, leaf_rules, tested_by
from treewright.rules.simplify import simplified
from treewright.rules.to_tree import outline_of
from treewright.schema import Schema
from treewright.settings import ClassSettings, RuleSettings, Settings, check_one, refuse_promises
from treewright.settings.declaring import one_of, require
from treewright.settings.ensembles import plain_settings
from treewright.tree import Tree

_MOST_LEAVES = 2000


class Score(NamedTuple):
    """How some rules do on some rows."""

    accuracy: float | None
    rmse: float | None
    rows: int
    conflicts: int
    uncovered: int

    def __str__(self) -> str:
        main = (
            f"RMSE {figure(self.rmse or 0)}"
            if self.accuracy is None
            else f"accuracy {self.accuracy:.1%}"
        )
        unsettled = f"{self.conflicts:,} in conflict and {self.uncovered:,} uncovered"
        return f"{main}; of {counted(self.rows, 'row')}, {unsettled}"


class Rules(Sequence[str]):
    """Rules that print as sentences. Get them from `Tree.rules`, `Rules.prune` or `Rules.parse`.

    >>> import treewright as tw
    >>> iris = tw.example("iris")
    >>> text = "if petal_length < 2 then setosa; if petal_width <= 1.7 then versicolor"
    >>> tw.Rules.parse(text, iris.drop("species"), iris["species"])[1]
    'if petal_width ≤ 1.7 then versicolor'
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        schema: Schema,
        total: Sequence[float],
        conflicts: str = "order",
        tree: Tree | None = None,
    ) -> None:
        """Take the rules of a tree's leaves, or else rules that end with a default."""
        self.schema, self.conflicts, self._total, self._tree = schema, conflicts, total, tree
        self._rules = tuple(rules)
        self._tests = self._rules if tree else self._rules[:-1]
        self._terms = tree.nodes.terms if tree else ()

    @staticmethod
    def _of_tree(tree: Tree) -> Rules:
        return Rules(
            leaf_rules(tree.nodes, tree.schema),
            tree.schema,
            tree.nodes.stats[0].tolist(),
            tree=tree,
        )

    @staticmethod
    def _counted(rules: Sequence[Rule], conflicts: str, data: Dataset) -> Rules:
        total = root_stats(data).tolist()
        return Rules(counted_on(rules, conflicts, data), data.schema, total, conflicts)

    @staticmethod
    def _typed(text: str, data: Dataset) -> Rules:
        rules, default, conflicts = parse(text, data.schema)
        if default is None:  # whatever suits the rows that no rule covers
            counted = counted_on([*rules, Rule((), 0)], "order", data)
            stats = np.array([counted[-1].stats])
            if not stats[0, 0]:
                stats = root_stats(data)[None]
            target = data.schema.target
            default = Rule(
                (),
                int(target.decide(stats[:, 1:] / stats[0, 0])[0])
                if data.classify
                else float(stats[0, MEAN]),
            )
        return Rules._counted([*rules, default], conflicts, data)

    @staticmethod
    def parse(
        rules: str | os.PathLike[str],
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        task: str | None = None,
        kinds: Any = None,
    ) -> Rules:
        """Read rules from text, or from the file at a `Path`, and score them on some rows."""
        check_one("kinds", kinds)
        classify = classifies("task", task, column_of(y, "y"))
        data = encode(X, y, sample_weight, (ClassSettings if classify else Settings)(kinds=kinds))
        return Rules._typed(rules if isinstance(rules, str) else read_rules(Path(rules)), data)

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        data = encode_like(self.schema, tested_by(self._rules, self.schema), X, y, sample_weight)
        require_known(data, self.schema)
        return with_class_weights(data)

    def _pruned(self, data: Dataset, conflicts: str, confidence: float, seed: int = 0) -> Rules:
        require("conflicts", conflicts, one_of(*CONFLICTS))
        check_one("confidence", confidence)
        return Rules._counted(simplified(self._tests, data, confidence, seed), conflicts, data)

    def prune(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        conflicts: str = "order",
        confidence: float = ClassSettings.confidence,
    ) -> Rules:
        """Return fewer and shorter rules, with a default, judged on the training rows.

        Rules may then overlap. `conflicts` is "order" or "vote".
        """
        return self._pruned(self._rows(X, y, sample_weight), conflicts, confidence)

    def _with_default(self) -> list[Rule]:
        """Return the rules, then a default. A tree's is for rows that it would spread."""
        if self._tree is None:
            return list(self._rules)
        return [*self._rules, Rule((), self._tree.nodes.decisions(self.schema.target)[0].item())]

    def recount(self, X: Any, y: Any, sample_weight: Any = None) -> Rules:
        """Return the same rules with the support, confidence and lift of other rows."""
        data = self._rows(X, y, sample_weight)
        counted = Rules._counted(self._with_default(), self.conflicts, data)
        if self._tree is None:
            return counted
        rules = (
            replace(old, stats=new.stats)
            for old, new in zip(self._rules, counted._rules, strict=False)
        )
        return Rules(list(rules), self.schema, counted._total, tree=self._tree)

    def _as_tree(self, data: Dataset) -> Tree:
        outline = outline_of(self._rules, self.conflicts, self.schema.target)
        return Tree(recount(outline.nodes(self.schema), data, thread_count(None)), self.schema)

    def to_tree(self, X: Any, y: Any, sample_weight: Any = None) -> Tree:
        """Return a tree that predicts what the rules do, with the counts of some rows.

        A tree's own rules give back that tree, with the counts that it has.
        """
        if self._tree is not None:
            return self._tree
        rows = self._rows(X, y, sample_weight)
        about = noted_unit(evidence_unit(rows, rows)) | noted({"blanks": self.schema.blanks})
        return self._as_tree(rows)._noting(about)

    def _as_other(self) -> Other:
        def answer(matrix: Matrix, rows: Array) -> tuple[Array, Array]:
            firing = self._firing(Tester(self.schema, matrix, rows))
            return self._chances(firing), self._decisions(firing).astype(np.int64)

        longest = max(len(rule.conditions) for rule in self._rules)
        return Other(tested_by(self._rules, self.schema), answer, len(self._rules), longest)

    def _firing(self, tester: Tester) -> Firing:
        return Firing.of(self._with_default(), self.conflicts, tester)

    def _fire(self, rows: Any, owner: str = "the rules") -> Firing:
        frame, tested = frame_of(rows), tested_by(self._rules, self.schema)
        matrix = match(frame, self.schema, tested, thread_count(None), owner)
        return self._firing(Tester(self.schema, matrix, np.arange(frame.n_rows, dtype=np.uint32)))

    def _statuses(self, firing: Firing) -> tuple[Array, Array]:
        """Mark the rows in which the rules that fire agree, and those in which they conflict."""
        low, high = np.full(len(firing.decider), np.inf), np.full(len(firing.decider), -np.inf)
        for rule, rows in zip(self._tests, firing.covered, strict=True):
            low[rows], high[rows] = (
                np.minimum(low[rows], rule.decision),
                np.maximum(high[rows], rule.decision),
            )
        return low == high, low < high

    def _score(self, data: Dataset) -> Score:
        firing = self._firing(Tester(data.schema, data.matrix, data.pieces.rows))
        (agreed, conflict), (rows, y, weight) = self._statuses(firing), data.pieces
        if self._tree is None:
            predicted = self._decisions(firing)
        else:
            predicted = route(self._tree.nodes, data.matrix, 1, rows).predictions(self.schema)
        mean = float(
            np.average(predicted == y if data.classify else (predicted - y) ** 2, weights=weight)
        )
        accuracy, rmse = (mean, None) if data.classify else (None, mean**0.5)
        return Score(
            accuracy, rmse, len(data), int(conflict.sum()), int((~agreed & ~conflict).sum())
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Score:
        """Return the accuracy or RMSE on some rows, and how many are in conflict or uncovered."""
        return self._score(
            encode_like(self.schema, tested_by(self._rules, self.schema), X, y, sample_weight)
        )

    def _decisions(self, firing: Firing) -> Array:
        return np.array([rule.decision for rule in self._rules])[firing.decider]

    def _predicted(self, firing: Firing) -> Array:
        decisions = self._decisions(firing)
        return (
            self.schema.target.labels[decisions.astype(int)]
            if self.schema.target.classes
            else decisions
        )

    def predict(self, rows: Any) -> Array:
        """Return each row's class or number."""
        return self._tree.predict(rows) if self._tree else self._predicted(self._fire(rows))

    def _chances(self, firing: Firing) -> Array:
        return np.array([rule.values for rule in self._rules])[firing.decider]

    def predict_proba(self, rows: Any) -> Array:
        """Return the class probabilities of the rule that decides each row."""
        if not self.schema.target.classes:
            raise TreewrightError("These rules predict numbers, not classes. Use predict.")
        return self._tree.predict_proba(rows) if self._tree else self._chances(self._fire(rows))

    def apply(self, rows: Any) -> pl.DataFrame:
        """Return each row's `prediction`, the `rules` that fire, and its `status`.

        That is "agreed", "conflict" where the rules that fire differ, or "uncovered".
        """
        firing = self._fire(rows)
        pairs = pl.DataFrame(
            {
                "row": np.concatenate([*firing.covered, np.zeros(0, np.int64)]),
                "rule": np.arange(1, len(self._tests) + 1).repeat(
                    [len(own) for own in firing.covered]
                ),
            }
        )
        predicted = self._tree.predict(rows) if self._tree else self._predicted(firing)
        table = pl.DataFrame({"row": np.arange(len(predicted)), "prediction": predicted.tolist()})
        table = table.join(
            pairs.group_by("row").agg(rules="rule"), "row", "left", maintain_order="left"
        )
        status = np.select(list(self._statuses(firing)), ["agreed", "conflict"], "uncovered")
        return table.with_columns(pl.col("rules").fill_null([]), status=pl.Series(status))

    def unsettled(self, rows: Any) -> pl.DataFrame:
        """Return the rows of `apply` in which rules conflict, or none fires."""
        return self.apply(rows).filter(pl.col("status") != "agreed")

    @property
    def n_conditions(self) -> int:
        """The number of conditions in all the rules."""
        return sum(len(rule.conditions) for rule in self._rules)

    def _figures(self, rule: Rule) -> dict[str, float | None]:
        return wording.figures(rule, self._total, bool(self.schema.target.classes))

    def to_table(self) -> pl.DataFrame:
        """Return one row for each rule. A default comes last, and has no number."""
        rows = [
            {
                "rule": place if place <= len(self._tests) else None,
                "conditions": sentence(rule.conditions, exact=True)
                if rule.conditions
                else "otherwise",
                "n_conditions": len(rule.conditions),
                "prediction": wording.outcome(rule, self.schema, self._terms),
                **self._figures(rule),
                "action": rule.action or None,
            }
            for place, rule in enumerate(self._rules, 1)
        ]
        types = {"rule": pl.Int64, "action": pl.String, "lift": pl.Float64}
        return pl.DataFrame(rows, schema_overrides=types, infer_schema_length=None)

    def _preamble(self) -> list[str]:
        if self._tree is None:
            if self.conflicts == "vote":
                return ["by vote  # each rule that fires adds its confidence to its class"]
            return ["# The first rule that fires decides."]
        if not self._tree.nodes.spreads:
            return ["# Exactly one rule fires, so their order does not matter."]
        return [
            "# At most one rule fires. If none does, the row has a blank or an unlisted value,",
            "# and the tree blends the rules that it could have met. Text cannot hold that blend:",
            "# when these rules are read back, all such rows get one default.",
        ]

    def __str__(self) -> str:
        lines = []
        for place, (rule, text) in enumerate(zip(self._rules, self, strict=True), 1):
            number = f"{place}. " if rule.conditions else ""
            lines.append(f"{number}{text}  # {wording.remark(self._figures(rule))}")
        return "\n".join([*self._preamble(), *lines])

    __repr__ = __str__

    def save(self, path: PathLike) -> None:
        """Write the rules as text that `parse` reads."""
        written(f"{self}\n", path)

    def __len__(self) -> int:
        return len(self._rules)

    def __iter__(self) -> Iterator[str]:
        return (wording.statement(rule, self.schema, self._terms) for rule in self._rules)

    @overload
    def __getitem__(self, place: int) -> str: ...
    @overload
    def __getitem__(self, place: slice) -> list[str]: ...
    def __getitem__(self, place: int | slice) -> str | list[str]:
        if isinstance(place, slice):
            return list(self)[place]
        return wording.statement(self._rules[place], self.schema, self._terms)


def read_rules(path: PathLike) -> str:
    """Return the text of a file of rules."""
    text = text_of(contents(path))
    if text is None:
        raise FileError(f"{str(path)!r} is not text. Save the rules as a plain text file.")
    return text[0]


def learn_rules(data: Dataset, settings: RuleSettings) -> tuple[Tree, Rules]:
    """Return a tree, and the rules that are pruned from it."""
    refuse_promises(settings, "pruned rules", monotone=False)
    own = plain_settings(settings)
    if len(data) > _MOST_LEAVES and own.algorithm != "auto":
        own.max_leaf_nodes = own.max_leaf_nodes or _MOST_LEAVES
    tree = Tree._learned(data, own)
    rows, seed = as_cases(data), own.random_state or 0
    return tree, tree.rules()._pruned(rows, settings.conflicts, settings.confidence, seed)
