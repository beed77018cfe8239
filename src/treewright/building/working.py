"""The arithmetic behind a split's scores, with the numbers filled in."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.learn.appraise import Appraisal, Counts
from treewright.learn.recount import pooled
from treewright.model.nodes import MEAN, SQUARES, WEIGHT
from treewright.schema import Target, level_of

_MOST_TERMS = 24
_PLAIN = {r"\log_2": "log₂", r"\times": "×", r"\cdots": "…", "^2": "²", r"\left": "", r"\right": ""}


class Line(NamedTuple):
    """One quantity: the score that it belongs to, its name, its sum in LaTeX, and its value."""

    topic: str
    name: str
    formula: str
    value: float

    @property
    def latex(self) -> str:
        """The sum with its result."""
        return " = ".join(filter(None, [self.formula, _decimal(self.value)]))

    def __str__(self) -> str:
        text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", self.latex)
        for command, sign in _PLAIN.items():
            text = text.replace(command, sign)
        return f"{self.name}: {text}"


@dataclass(frozen=True, repr=False)
class Working:
    """A split's contingency `table`, and the `lines` that lead from it to each score."""

    title: str
    table: pl.DataFrame
    lines: tuple[Line, ...]

    def __getitem__(self, name: str) -> float:
        """Return a quantity by its name."""
        return {line.name: line.value for line in self.lines}[name]

    def cells(self) -> list[list[str]]:
        """Return the table as text, with its heading."""
        rows = [[label, *map(_amount, counts)] for label, *counts in self.table.rows()]
        return [self.table.columns, *rows]

    def __repr__(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        table = [
            "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:], strict=True)])
            for first, *others in cells
        ]
        return "\n".join([self.title, "", *table, "", *map(str, self.lines)])

    def _repr_markdown_(self) -> str:
        def text(own: str) -> str:
            return re.sub(r"[^\w ]", lambda sign: f"&#{ord(sign[0])};", own).replace("_", "&#95;")

        head, *rows = ("| " + " | ".join(map(text, row)) + " |" for row in self.cells())
        sums = (f"{text(line.name)}: ${html.escape(line.latex)}$" for line in self.lines)
        return "\n\n".join(
            [text(self.title), "\n".join([head, "|---" * self.table.width, *rows]), *sums]
        )


def _decimal(value: float) -> str:
    return f"{value + 0.0:.4f}" if not 0 < abs(value) < 5e-5 else f"{value:.1e}"


def _amount(value: float) -> str:
    return _decimal(value).removesuffix(".0000")


def _share(part: float, whole: float) -> str:
    return rf"\frac{{{_amount(part)}}}{{{_amount(whole)}}}"


def _joined(sign: str, terms: Iterable[str]) -> str:
    listed = [term for _, term in zip(range(_MOST_TERMS + 1), terms, strict=False)]
    return f" {sign} ".join(listed[:_MOST_TERMS] + [r"\cdots"] * (len(listed) > _MOST_TERMS))


def _entropy(topic: str, name: str, counts: Array) -> Line:
    counts, total = counts[counts > 0], counts.sum()
    terms = (rf"{_share(own, total)} \log_2 {_share(own, total)}" for own in counts)
    value = float(counts @ np.log2(total / counts) / total)
    return Line(topic, name, "-" + _joined("-", terms), value)


def _impurity(topic: str, of: str, stats: Array) -> Line:
    if topic == "Information gain":
        return _entropy(topic, f"Entropy of {of}", stats[1:])
    total = stats[WEIGHT]
    if topic == "Variance decrease":
        return Line(
            topic, f"Variance of {of}", _share(stats[SQUARES], total), stats[SQUARES] / total
        )
    terms = (rf"\left({_share(own, total)}\right)^2" for own in stats[1:] if own)
    value = float(1 - ((stats[1:] / total) ** 2).sum())
    return Line(topic, f"Gini impurity of {of}", f"1 - {_joined('-', terms)}", value)


def _decrease(
    topic: str, labels: list[str], table: Array, whole: Array, unknown: float
) -> list[Line]:
    """Return an impurity before the split, in each branch and after it, and then its decrease."""
    before = _impurity(topic, "the known rows" if unknown else "the node", whole)
    branches = [_impurity(topic, label, own) for label, own in zip(labels, table, strict=True)]
    pairs, total = list(zip(table[:, WEIGHT], branches, strict=True)), whole[WEIGHT]
    terms = (rf"{_share(rows, total)} \times {_decimal(own.value)}" for rows, own in pairs)
    after = sum(rows * own.value for rows, own in pairs) / total
    gap = f"{_decimal(before.value)} - {_decimal(after)}"
    return [
        before,
        *branches[:_MOST_TERMS],
        Line(
            topic, f"{before.name.partition(' of ')[0]} after the split", _joined("+", terms), after
        ),
        Line(
            topic,
            topic,
            rf"{_share(total, total + unknown)} \times ({gap})" if unknown else gap,
            max(before.value - after, 0) * total / (total + unknown),
        ),
    ]


def _chi2(name: str, seen: Array, expected: Array) -> Line:
    pairs = zip(seen.ravel(), expected.ravel(), strict=True)
    terms = (rf"\frac{{({_amount(o)} - {_amount(e)})^2}}{{{_amount(e)}}}" for o, e in pairs)
    value = float(((seen - expected) ** 2 / expected).sum())
    return Line("Chi-squared", name, _joined("+", terms), value)


def _for_classes(
    labels: list[str], table: Array, whole: Array, unknown: float, p_value: float
) -> Iterator[Line]:
    yield from (gain := _decrease("Information gain", labels, table, whole, unknown))
    sizes = table[:, WEIGHT]
    yield (split := _entropy("Gain ratio", "Split information", np.append(sizes, unknown)))
    ratio = rf"\frac{{{_decimal(gain[-1].value)}}}{{{_decimal(split.value)}}}"
    yield Line("Gain ratio", "Gain ratio", ratio, gain[-1].value / (split.value or 1))
    yield from _decrease("Gini decrease", labels, table, whole, unknown)
    present, topic = whole[1:] > 0, "Chi-squared"
    seen, totals = table[:, 1:][:, present], whole[1:][present]
    expected = np.outer(sizes, totals) / whole[WEIGHT]
    first = rf"{_amount(sizes[0])} \times {_share(totals[0], whole[WEIGHT])}"
    yield Line(topic, "Expected in the first cell", first, expected[0, 0])
    yield _chi2("Pearson's χ²", seen, expected)
    freedom = (len(sizes) - 1) * (len(totals) - 1)
    yield Line(topic, f"p-value, at {freedom} degree{'s' * (freedom != 1)} of freedom", "", p_value)
    equal = np.outer(sizes, np.ones(len(totals))) / len(totals)
    yield _chi2("χ² against equal class shares", seen, equal)


def working(
    title: str, labels: list[str], result: Appraisal, counts: Counts, target: Target
) -> Working:
    """Work a split's scores out. Blanks that are shared among the branches stay apart."""
    shared = result.split.blank_branch is None
    table, unknown = (counts.known, float(counts.blank[WEIGHT])) if shared else (result.stats, 0.0)
    filled = table[:, WEIGHT] > 0
    labels, table = [own for own, has in zip(labels, filled, strict=True) if has], table[filled]
    whole = pooled(table, counts.classify)
    shown = np.vstack([table, whole, *[counts.blank] * bool(unknown)])
    if target.classes:
        names, columns = [*map(level_of, target.classes), "rows"], [*shown.T[1:], shown[:, WEIGHT]]
        lines = list(_for_classes(labels, table, whole, unknown, result.scores.p_value))
    else:
        names, columns = (
            ["rows", "mean", "squared deviations"],
            list(shown.T[[WEIGHT, MEAN, SQUARES]]),
        )
        lines = _decrease("Variance decrease", labels, table, whole, unknown)
    named = {"branch": pl.Series([*labels, "total", *["blank"] * bool(unknown)])}
    for name, column in zip(names, columns, strict=True):
        named[f"{name} " if name in named else name] = pl.Series(column)
    return Working(title, pl.DataFrame(named), tuple(lines))
