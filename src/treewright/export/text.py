"""A tree as indented text."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

from treewright.errors import printable
from treewright.export.words import amount, equation, label, quoted, words
from treewright.model.condition import InPolygon, InSet, Interval, IsBlank, NotInSet, Or
from treewright.model.nodes import MEAN, SQUARES, WEIGHT, Nodes, Remark
from treewright.model.outline import Outline
from treewright.model.split import Split, Step, walk
from treewright.schema import Schema, level_of

type Role = Literal["frame", "condition", "outcome", "detail", "note"]
type Line = list[tuple[Role, str]]

NOTES = {
    "*": "* also takes blanks and unlisted values, unless a branch beside it names them.",
    "~": "~ blanks and unlisted values are shared among these branches, in proportion to size.",
}


def branch_words(step: Step, wording: Callable[[Or], str] = words) -> tuple[str, str]:
    """Return a branch's words and its footnote mark.

    Blanks are named where training met them; what training never met is left to the mark.
    """
    assert step.split is not None
    parts = step.condition.parts
    if not any(isinstance(part, Interval | InSet | InPolygon) for part in parts):
        shown = parts
    else:
        shown = tuple(
            part
            for part in parts
            if not isinstance(part, NotInSet | IsBlank)
            or (isinstance(part, IsBlank) and part.subject.has_blanks)
        )
    marked = len(shown) < len(parts)
    if marked and not any(isinstance(part, NotInSet) for part in parts) and step.split.levels:
        shown, marked = parts, False  # the mark belongs to the branch that takes unlisted values
    mark = "~" if step.split.blank_branch is None else "*" if marked else ""
    return wording(Or(shown)) or "no value", mark


def rounded(value: float, spread: float) -> str:
    """Round a prediction to four digits of the spread among the predictions."""
    if value == 0 or spread == 0:
        return f"{value:,.10g}"
    digits = min(
        max(math.floor(math.log10(abs(value))) - math.floor(math.log10(spread)) + 4, 1), 17
    )
    return f"{float(f'{value:.{digits}g}'):,.15g}"


def spread_of(nodes: Nodes) -> float:
    """Return how far apart the means of a tree's nodes are, or else its rows."""
    means = nodes.stats[nodes.stats[:, WEIGHT] > 0, MEAN].tolist() or [0.0]
    return float(max(means) - min(means)) or math.sqrt(
        nodes.stats[0, -1] / (nodes.stats[0, WEIGHT] or 1)
    )


def _figures(nodes: Nodes, node: int, chosen: int | None, spread: float) -> str:
    """Return what the training rows at a node say: how many have a class, or their mean."""
    stats = nodes.stats[node].tolist()
    weight = stats[WEIGHT]
    if weight == 0:
        return "no rows"
    if chosen is not None:
        return f"{amount(stats[1 + chosen])} of {amount(weight)}"
    if len(nodes) > 1 and not nodes.stats[0, SQUARES]:  # a boosted tree does not know them
        return f"mean {rounded(stats[MEAN], spread)}, n={amount(weight)}"
    deviation = float(f"{math.sqrt(stats[SQUARES] / weight):.3g}")
    return f"mean {rounded(stats[MEAN], spread)}, sd {deviation:,g}, n={amount(weight)}"


def node_figures(nodes: Nodes, schema: Schema, node: int, chosen: int | None, spread: float) -> str:
    """Return what the training rows at an inner node say."""
    figures = _figures(nodes, node, chosen, spread)
    return figures if chosen is None else f"{label(schema.target.classes[chosen])}: {figures}"


def outcome_words(
    nodes: Nodes, schema: Schema, node: int, chosen: int | None, spread: float
) -> tuple[str, str]:
    """Return what a leaf predicts, and the figures behind that."""
    figures, values = _figures(nodes, node, chosen, spread), nodes.values[node].tolist()
    name = "" if chosen is None else label(schema.target.classes[chosen])
    remark = nodes.remarked.get(node, Remark())
    if remark.decision is not None:
        predicted = f"{label(remark.decision)}, by hand"
    elif chosen is not None:
        chance = values[chosen]
        predicted = f"{name}: {'>99%' if 0.995 <= chance < 1 else f'{chance:.0%}'}"
    elif nodes.terms:
        predicted = equation(values, nodes.terms, schema)
    else:
        predicted = rounded(values[0], spread)
        figures = figures.removeprefix(f"mean {predicted}, ")
    if remark.action:
        predicted += f" → {quoted(remark.action)}"
    return predicted, f"{figures}, leaf {nodes.leaf_numbers[node]}"


def notes(nodes: Nodes, schema: Schema, marks: set[str]) -> Iterator[str]:
    """Yield the footnotes of a tree in which some marks appear."""
    yield from (NOTES[mark] for mark in sorted(marks))
    if schema.target.class_weight:
        yield "Counts and probabilities are weighted by class."
    if schema.target.costs:
        yield "Each leaf names the cheapest prediction, which need not be the likeliest class."
    if schema.directions is not None:
        names = ", ".join(quoted(column.name) for column in schema.columns if column.monotone)
        yield f"Predictions are held monotone in {names}, so they may differ from the counts."
    if numbers := [term for term in nodes.terms if not term.levels]:
        stand_ins = (f"{quoted(schema.names[t.column])} as {level_of(t.blank)}" for t in numbers)
        yield f"In the equations, a blank counts: {'; '.join(stand_ins)}."


def lines(nodes: Nodes, schema: Schema, max_depth: int | None = None) -> Iterator[Line]:
    """Yield the lines of a tree in parts, so that a terminal can colour each by its role."""
    spread = spread_of(nodes)
    decisions = nodes.decisions(schema.target).tolist() if schema.target.classes else None
    rails: list[str] = []
    marks = set()
    for step in walk(nodes, schema):
        if max_depth is not None and step.depth > max_depth:
            continue
        if step.split is None:
            line: Line = [("condition", quoted(schema.target.name))]
        else:
            last = step.branch == len(step.split.blank) - 1
            del rails[step.depth - 1 :]
            text, mark = branch_words(step)
            line = [("frame", "".join(rails) + ("└─ " if last else "├─ ")), ("condition", text)]
            rails.append("   " if last else "│  ")
            if mark:
                marks.add(mark)
                line.append(("detail", f" {mark}"))
        chosen = None if decisions is None else decisions[step.node]
        if nodes.is_leaf[step.node]:
            predicted, figures = outcome_words(nodes, schema, step.node, chosen, spread)
            line += [("frame", " → "), ("outcome", predicted), ("detail", f"  ({figures})")]
        else:
            line.append(("detail", f"  ({node_figures(nodes, schema, step.node, chosen, spread)})"))
        if step.depth == max_depth and not nodes.is_leaf[step.node]:
            line.append(("detail", " …"))
        if note := nodes.remarked.get(step.node, Remark()).note:
            line.append(("note", f"  # {' '.join(printable(note).split())}"))
        yield line
    for note in notes(nodes, schema, marks):
        yield [("note", note)]


def text(nodes: Nodes, schema: Schema, max_depth: int | None = None) -> str:
    """Return a tree as plain text."""
    return "\n".join("".join(part for _, part in line) for line in lines(nodes, schema, max_depth))


def branch_texts(split: Split, schema: Schema, wording: Callable[[Or], str] = words) -> list[str]:
    """Word each branch of a split as the printed tree would."""
    steps = list(walk(Outline.stump(split).nodes(schema), schema))
    return [branch_words(step, wording)[0] for step in steps[1:]]
