"""A tree as SQL: one flat WHEN for each leaf, and a weighted sum for rows that are spread."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from treewright.arrays import Array
from treewright.classes import class_position
from treewright.errors import SettingError, listing, not_among, warn_unused
from treewright.export import plan
from treewright.export.formats import DIALECTS, SQL_OUTPUTS
from treewright.export.plan import Exported, Panel
from treewright.export.sql_terms import Terms, in_groups
from treewright.export.sql_votes import Totals
from treewright.settings.declaring import one_of, require

_OTHER_NAMES = {"postgresql": "postgres", "t-sql": "tsql", "sqlserver": "tsql", "mssql": "tsql"}
_MOST_NESTED = 60
MOST_LEAVES = 100_000


class _Query:
    def __init__(self, tree: Exported, terms: Terms) -> None:
        self.tree, self.terms, self.nodes = tree, terms, tree.nodes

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
            for leaf in self.tree.nodes.leaves
            if amounts[leaf]
        }
        height = dict.fromkeys(self.tree.nodes.leaves, 0)
        for node in np.flatnonzero(~self.nodes.is_leaf)[::-1].tolist():
            # With the tallest child first, a parser needs one place for each level.
            children = sorted(self.nodes.children(node), key=lambda child: -height[child])
            height[node] = height[children[0]] + 1
            if parts := [f"{sums.pop(c)} * {self._factors[c]}" for c in children if c in sums]:
                sums[node] = f"({in_groups(parts, ' + '.join)})"
        return sums.get(0, "0")

    def _case(
        self, answer: Callable[[int], str], spread: Callable[[], str], usual: str | None = None
    ) -> str:
        if len(self.nodes) == 1:
            return answer(0)
        answers = ((when, answer(leaf)) for leaf, when in self._whens.items())
        lines = [f"  WHEN {when} THEN {own}" for when, own in answers if own != usual]
        other = spread() if self.nodes.spreads else usual
        return (
            "\n".join(["CASE", *lines, *[f"  ELSE {other}"] * bool(other), "END"])
            if lines
            else str(other)
        )

    def numbers(self, values: Array, sparse: bool = False) -> str:
        """Return a number or an equation, given a row of factors for each node.

        If `sparse`, the leaves that say 0 are left to an ELSE.
        """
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
            "0" if sparse and not self.nodes.spreads else None,
        )
        return self.terms.as_double(case)

    def prediction(self) -> str:
        """Return the class or the number."""
        target = self.tree.target
        if not target.classes:
            return self.numbers(self.tree.votes)
        labels = [self.terms.label(label) for label in target.classes]

        def spread() -> str:
            start = target.merits(np.zeros((1, len(labels))))[0]
            merits = (target.merits(self.tree.votes) - start).T
            merits = np.where(np.abs(merits) < 1e-18, 0, merits)
            sums = [
                f"{self._blend(own)} + {self.terms.number(float(first))}"
                for own, first in zip(merits, start, strict=True)
            ]
            return self.terms.largest(sums, labels)

        return self._case(lambda leaf: labels[self.tree.decisions[leaf]], spread)

    def probability(self, position: int) -> str:
        """Return the probability of one class."""
        return self.numbers(self.nodes.values[:, [position]])

    def by_leaf(self, answer: Callable[[int], str]) -> str:
        """Return something of each row's leaf; of a spread row, the leaf with its largest piece."""

        def spread() -> str:
            parts = {0: self.terms.as_double("1")}
            for node, parent in enumerate(self.nodes.records["parent"].tolist()[1:], 1):
                parts[node] = f"{parts[parent]} * {self._factors[node]}"
            leaves = self.tree.nodes.leaves
            return self.terms.largest(
                [parts[leaf] for leaf in leaves], [answer(leaf) for leaf in leaves]
            )

        return self._case(answer, spread)

    def leaf(self) -> str:
        """Return the leaf's number."""
        return self.by_leaf(lambda leaf: str(self.nodes.leaf_numbers[leaf]))

    def action(self) -> str:
        """Return the leaf's action."""
        actions = self.tree.nodes.actions
        return self.by_leaf(lambda leaf: self.terms.label(actions.get(leaf))) if actions else "NULL"

    def added(self) -> dict[str, str]:
        """Return the columns that a SELECT adds."""
        added = {"prediction": self.prediction()}
        added |= {name: self.probability(k) for k, name in enumerate(self.tree.target.chance_names)}
        return (
            added
            | {"leaf": self.leaf()}
            | ({"action": self.action()} if self.tree.nodes.actions else {})
        )


def _totals(panel: Panel, terms: Terms) -> Totals:
    """Return the sum over the members for each class, or for the number."""
    committee = panel.committee
    if (leaves := sum(tree.nodes.n_leaves for tree in panel.trees)) > MOST_LEAVES:
        raise SettingError(
            f"SQL takes an ensemble of up to {MOST_LEAVES:,} leaves, and this has {leaves:,}. "
            "Set max_leaf_nodes or n_estimators, or export 'onnx'."
        )
    parts = [[terms.as_double(terms.number(value))] for value in committee.start.tolist()]
    for index, tree in enumerate(panel.trees):
        query, amounts = _Query(tree, terms), committee.amounts(index)
        for k, own in enumerate([amounts] if tree.nodes.terms else amounts.T[:, :, None]):
            parts[committee.place(index) + k] += [query.numbers(own, sparse=True)] * bool(own.any())
    return Totals(panel, terms, [f"({in_groups(own, ' + '.join)})" for own in parts])


def _select(tree: Exported | Panel, terms: Terms, query: _Query | Totals, table: str) -> str:
    """Return every column of a table, then the model's."""
    taken = {name.casefold() for name in [*tree.schema.names, tree.target.name]}

    def fresh(name: str) -> str:
        return terms.name(plan.fresh(name, taken, str.casefold))

    def select(added: Iterable[tuple[str, str]], source: str) -> str:
        return (
            "SELECT\n"
            + ",\n".join(["*", *(f"{text} AS {name}" for name, text in added)])
            + f"\nFROM {source}"
        )

    source = ".".join(map(terms.name, table.split(".")))
    if isinstance(query, Totals) and tree.target.classes:  # each total is then written once
        names = [fresh(f"total{name[1:]}") for name in tree.target.chance_names]
        source = f"({select(zip(names, query.totals, strict=True), source)}) AS totals"
        query = query._replace(totals=names)
    return select(((fresh(name), text) for name, text in query.added().items()), source)


def sql(
    tree: Exported | Panel,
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
    require("output", output, one_of(*SQL_OUTPUTS))
    unused = {
        "table": table and output != "select",
        "label": label is not None and output != "probability",
    }
    warn_unused(f"the output {output!r}", unused)
    terms, classes = Terms(dialect, tree.schema.blanks), tree.target.classes
    query = _totals(tree, terms) if isinstance(tree, Panel) else _Query(tree, terms)
    if output == "select":
        return _select(tree, terms, query, str(table or "data"))
    if output == "prediction":
        return query.prediction()
    if output != "probability":
        if isinstance(query, Totals):
            raise SettingError(f"An ensemble has no {output}. Ask for another output.")
        return query.leaf() if output == "leaf" else query.action()
    if not classes:
        raise SettingError(
            "This model predicts numbers, so it has no probability. Leave output out."
        )
    position = 1 if label is None else class_position(label, classes)
    if label is None and len(classes) != 2:
        raise SettingError(f"Say whose probability with label. Choose from {listing(classes)}.")
    if position is None:
        raise SettingError(f"label: {not_among('class', label, classes)}")
    return query.probability(position)
