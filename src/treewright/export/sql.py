"""A tree as SQL: one flat WHEN for each leaf, and a weighted sum for rows that are spread."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from treewright.arrays import Array
from treewright.classes import class_position
from treewright.errors import SettingError, listing, not_among
from treewright.export.formats import DIALECTS
from treewright.export.plan import Exported
from treewright.export.sql_terms import Terms, in_groups
from treewright.settings import one_of, require

OUTPUTS = ("prediction", "probability", "leaf", "action", "select")

_OTHER_NAMES = {"postgresql": "postgres", "t-sql": "tsql", "sqlserver": "tsql", "mssql": "tsql"}
_MOST_NESTED = 60


class _Query:
    def __init__(self, tree: Exported, dialect: str) -> None:
        self.tree, self.terms, self.nodes = tree, Terms(dialect), tree.nodes

    @cached_property
    def _whens(self) -> dict[int, str]:
        return {
            leaf: in_groups([self.terms.condition(own) for own in path], " AND ".join)
            for leaf, path in self.tree.paths.items()
            if all(condition.parts for condition in path)
        }

    @cached_property
    def _factors(self) -> dict[int, str]:
        """The part of a row at its parent that comes to each node."""
        depths = self.nodes.records["depth"]
        if depths[-1] > _MOST_NESTED:
            raise self.tree.refusal(
                "SQL",
                int(depths.searchsorted(_MOST_NESTED + 1)),
                f"is over {_MOST_NESTED} levels down in a tree that shares blanks among branches",
                "Use tree.unspread() or --unspread, or set max_depth.",
            )
        factors = {}
        for node in np.flatnonzero(~self.nodes.is_leaf).tolist():
            _, branches, spread = self.tree.fork(node)
            for child, condition, share in branches:
                shared = f" WHEN {self.terms.condition(spread)} THEN {self.terms.number(share)}"
                shared = shared if spread.parts and share else ""
                factors[child] = (
                    f"CASE WHEN {self.terms.condition(condition)} THEN 1{shared} ELSE 0 END"
                )
        return factors

    def _blend(self, amounts: Array) -> str:
        """Return the sum of an amount over the leaves, each times its part of the row."""
        sums = {
            leaf: self.terms.number(float(amounts[leaf]))
            for leaf in self.tree.leaves
            if amounts[leaf]
        }
        height = dict.fromkeys(self.tree.leaves, 0)
        for node in np.flatnonzero(~self.nodes.is_leaf)[::-1].tolist():
            # With the tallest child first, a parser needs one place for each level.
            children = sorted(self.nodes.children(node), key=lambda child: -height[child])
            height[node] = height[children[0]] + 1
            if parts := [f"{sums.pop(c)} * {self._factors[c]}" for c in children if c in sums]:
                sums[node] = f"({in_groups(parts, ' + '.join)})"
        return sums.get(0, "0")

    def _case(self, answer: Callable[[int], str], spread: Callable[[], str]) -> str:
        if len(self.nodes) == 1:
            return answer(0)
        lines = [f"  WHEN {when} THEN {answer(leaf)}" for leaf, when in self._whens.items()]
        return "\n".join(
            ["CASE", *lines, *([f"  ELSE {spread()}"] if self.nodes.spreads else []), "END"]
        )

    def _largest(self, amounts: list[str], answers: list[str]) -> str:
        """Return the answer of the first of the largest amounts."""
        if len(amounts) == 1:
            return answers[0]
        if len(amounts) > 3:
            pairs = zip(amounts, answers, strict=True)
            whens = "".join(f"\n    WHEN {amount} THEN {answer}" for amount, answer in pairs)
            return f"CASE {self.terms.greatest(amounts)}{whens}\n  END"
        tests = (
            " AND ".join(f"{amount} >= {other}" for other in amounts[i + 1 :])
            for i, amount in enumerate(amounts[:-1])
        )
        whens = "".join(f"\n    WHEN {test} THEN {answers[i]}" for i, test in enumerate(tests))
        return f"CASE{whens}\n    ELSE {answers[-1]}\n  END"

    def _numbers(self, values: Array) -> str:
        """Return a number or an equation, given a row of factors for each node."""
        terms = [self.terms.term(term, self.tree.schema) for term in self.nodes.terms]

        def total(factors: list[str]) -> str:
            products = (
                f"{f} * {term}" for f, term in zip(factors[1:], terms, strict=False) if f != "0"
            )
            return " + ".join([factors[0], *products])

        rows = values.tolist()
        case = self._case(
            lambda leaf: total([self.terms.number(value) for value in rows[leaf]]),
            lambda: total([self._blend(column) for column in values.T]),
        )
        return self.terms.as_double(case)

    def prediction(self) -> str:
        """Return the class or the number."""
        target = self.tree.target
        if not target.classes:
            return self._numbers(self.tree.votes)
        labels = [self.terms.label(label) for label in target.classes]

        def spread() -> str:
            start = target.merits(np.zeros((1, len(labels))))[0]
            merits = (target.merits(self.tree.votes) - start).T
            merits = np.where(np.abs(merits) < 1e-18, 0, merits)
            sums = [
                f"{self._blend(own)} + {self.terms.number(float(first))}"
                for own, first in zip(merits, start, strict=True)
            ]
            return self._largest(sums, labels)

        return self._case(lambda leaf: labels[self.tree.decisions[leaf]], spread)

    def probability(self, position: int) -> str:
        """Return the probability of one class."""
        return self._numbers(self.nodes.values[:, [position]])

    def by_leaf(self, answer: Callable[[int], str]) -> str:
        """Return something of each row's leaf; of a spread row, the leaf with its largest piece."""

        def spread() -> str:
            parts = {0: self.terms.as_double("1")}
            for node, parent in enumerate(self.nodes.records["parent"].tolist()[1:], 1):
                parts[node] = f"{parts[parent]} * {self._factors[node]}"
            leaves = self.tree.leaves
            return self._largest(
                [parts[leaf] for leaf in leaves], [answer(leaf) for leaf in leaves]
            )

        return self._case(answer, spread)

    def leaf(self) -> str:
        """Return the leaf's number."""
        return self.by_leaf(lambda leaf: str(self.nodes.leaf_numbers[leaf]))

    def action(self) -> str:
        """Return the leaf's action."""
        actions = self.tree.actions()
        return self.by_leaf(lambda leaf: self.terms.label(actions.get(leaf))) if actions else "NULL"

    def select(self, table: str) -> str:
        """Return every column of a table, then the tree's."""
        added = {"prediction": self.prediction()}
        added |= {name: self.probability(k) for k, name in enumerate(self.tree.chance_names)}
        added |= {"leaf": self.leaf()} | ({"action": self.action()} if self.tree.actions() else {})
        taken, items = (
            {name.casefold() for name in [*self.tree.schema.names, self.tree.target.name]},
            ["*"],
        )
        for wanted, text in added.items():
            name = wanted
            while name.casefold() in taken:
                name = f"tree_{name}"
            taken.add(name.casefold())
            items.append(f"{text} AS {self.terms.name(name)}")
        source = ".".join(map(self.terms.name, table.split(".")))
        return "SELECT\n" + ",\n".join(items) + f"\nFROM {source}"


def sql(
    tree: Exported,
    *,
    dialect: str = "standard",
    output: str | None = None,
    label: object = None,
    table: str | None = None,
) -> str:
    """Return an expression for one output, or a whole SELECT from a table."""
    dialect = _OTHER_NAMES.get(str(dialect).lower(), str(dialect).lower())
    output = output or ("select" if table else "prediction" if label is None else "probability")
    require("dialect", dialect, one_of(*DIALECTS))
    require("output", output, one_of(*OUTPUTS))
    query, classes = _Query(tree, dialect), tree.target.classes
    if output == "select":
        return query.select(str(table or "data"))
    if output != "probability":
        return {"prediction": query.prediction, "leaf": query.leaf, "action": query.action}[
            output
        ]()
    if not classes:
        raise SettingError(
            "This tree predicts numbers, so it has no probability. Leave output out."
        )
    position = 1 if label is None else class_position(label, classes)
    if label is None and len(classes) != 2:
        raise SettingError(f"Say whose probability with label. Choose from {listing(classes)}.")
    if position is None:
        raise SettingError(f"label: {not_among('class', label, classes)}")
    return query.probability(position)
