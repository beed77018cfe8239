"""A tree as indented text."""

import math
from collections.abc import Iterator
from typing import Literal, TypeAlias

from treewright.export.words import amount, label, quoted, words
from treewright.model.condition import InSet, Interval, IsBlank, NotInSet, Or
from treewright.model.nodes import SQUARES, WEIGHT, Nodes
from treewright.model.split import Step, walk
from treewright.schema import Schema

Role: TypeAlias = Literal["frame", "condition", "outcome", "detail", "note"]
Line: TypeAlias = list[tuple[Role, str]]

_NOTES = {
    "*": "* also takes blanks and unlisted values, unless a branch beside it names them.",
    "~": "~ blanks and unlisted values are shared among these branches, in proportion to n.",
}


def _branch(step: Step) -> tuple[str, str]:
    """Return a branch's words and its footnote mark.

    Blanks are named where training met them; what training never met is left to the mark.
    """
    assert step.split is not None
    parts = step.condition.parts
    if not any(isinstance(part, Interval | InSet) for part in parts):
        shown = parts
    else:
        shown = tuple(
            part
            for part in parts
            if not isinstance(part, NotInSet | IsBlank)
            or (isinstance(part, IsBlank) and part.column.has_blanks)
        )
    marked = len(shown) < len(parts)
    if marked and not any(isinstance(part, NotInSet) for part in parts) and step.split.levels:
        shown, marked = parts, False  # the mark belongs to the branch that takes unlisted values
    mark = "~" if step.split.blank_branch is None else "*" if marked else ""
    return words(Or(shown)) or "no value", mark


def _number(value: float, spread: float) -> str:
    """Round a prediction to four digits of the spread among the predictions."""
    if value == 0 or spread == 0:
        return f"{value:,.10g}"
    digits = min(
        max(math.floor(math.log10(abs(value))) - math.floor(math.log10(spread)) + 4, 1), 17
    )
    return f"{float(f'{value:.{digits}g}'):,.15g}"


def outcome(nodes: Nodes, schema: Schema, node: int, spread: float) -> tuple[str, str]:
    """Return what a node predicts, and the figures behind that."""
    value, stats = nodes.values[node], nodes.stats[node]
    weight = float(stats[WEIGHT])
    if schema.target.classes:
        best = int(value.argmax())
        percent = f"{value[best]:.0%}" if not 0.995 <= value[best] < 1 else ">99%"
        return label(schema.target.classes[best]), f"{percent}, n={amount(weight)}"
    deviation = f"sd={float(f'{math.sqrt(stats[SQUARES] / weight):.3g}'):,g}, " if weight else ""
    return _number(float(value[0]), spread), f"{deviation}n={amount(weight)}"


def lines(nodes: Nodes, schema: Schema, max_depth: int | None = None) -> Iterator[Line]:
    """Yield the lines of a tree in parts, so that a terminal can colour each by its role."""
    spread = float(nodes.values.max() - nodes.values.min())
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
            text, mark = _branch(step)
            line = [("frame", "".join(rails) + ("└─ " if last else "├─ ")), ("condition", text)]
            rails.append("   " if last else "│  ")
            if mark:
                marks.add(mark)
                line.append(("detail", f" {mark}"))
        predicted, figures = outcome(nodes, schema, step.node, spread)
        if nodes.is_leaf[step.node]:
            line += [("frame", " → "), ("outcome", predicted)]
            line.append(("detail", f"  ({figures}, leaf {nodes.leaf_numbers[step.node]})"))
        else:
            more = " …" if step.depth == max_depth else ""
            between = " " if schema.target.classes else ", "
            line.append(("detail", f"  ({predicted}{between}{figures}){more}"))
        yield line
    for mark in sorted(marks):
        yield [("note", _NOTES[mark])]


def text(nodes: Nodes, schema: Schema, max_depth: int | None = None) -> str:
    """Return a tree as plain text."""
    return "\n".join("".join(part for _, part in line) for line in lines(nodes, schema, max_depth))
