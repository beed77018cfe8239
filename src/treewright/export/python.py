"""A tree as a Python module that needs only the standard library."""

import inspect
from typing import Any

from treewright.errors import printable
from treewright.export import runtime
from treewright.export.plan import Exported, bounds
from treewright.export.words import moment_of
from treewright.model.condition import (
    InPolygon,
    InSet,
    Interval,
    IsBlank,
    NotInSet,
    Or,
    Point,
    Subject,
    Sum,
    Test,
)
from treewright.reading.kinds import BLANK_WORDS
from treewright.reading.markers import marker_texts, marker_values
from treewright.reading.spellings import TRUTHS
from treewright.schema import TIMES, Column

_MOST_NESTED = 16
"""Deeper nodes get functions of their own, so that any tree can be compiled."""

_HEAD = '''"""A decision tree, exported by Treewright. It needs only the standard library.

predict(row), predict_proba(row), leaf(row) and action(row) take a dict of values by column name.
None, NaN and empty text are blanks.
"""
'''


def _subject(subject: Subject) -> str:
    if isinstance(subject, Sum):
        return " + ".join(f"{weight!r} * {_subject(column)}" for weight, column in subject.terms)
    if isinstance(subject, Point):
        return f"{_subject(subject.x)}, {_subject(subject.y)}"
    return f"x[{subject.name!r}]"


def _bound(subject: Subject, value: float) -> str:
    if not isinstance(subject, Column) or subject.kind not in TIMES:
        return repr(int(value) if value.is_integer() and abs(value) < 1e15 else value)
    if subject.kind == "duration":
        return f"{int(value):_}"
    return f"count_of({subject.kind!r}, {str(moment_of(subject, value))!r})"


def _test(test: Test) -> str:
    own = _subject(test.subject)
    if isinstance(test, IsBlank):
        return f"blank({own})"
    if isinstance(test, InPolygon):
        inside = f"inside({own}, {list(test.corners)!r})"
        return inside if test.inside else f"not blank({own}) and not {inside}"
    if isinstance(test, Interval):
        found = [(sign, _bound(test.subject, value)) for sign, value in bounds(test)]
        if len(found) == 2:
            return f"{found[0][1]} {found[0][0].replace('>', '<')} {own} {' '.join(found[1])}"
        return f"{own} {'==' if found[0][0] == '=' else found[0][0]} {found[0][1]}"
    listed = ", ".join(map(repr, test.levels))
    if isinstance(test, InSet):
        return f"{own} == {listed}" if len(test.levels) == 1 else f"{own} in {{{listed}}}"
    return f"{own} not in {{{listed}, None}}" if listed else f"not blank({own})"


def _condition(condition: Or) -> str:
    match condition.parts:
        case (NotInSet(subject, levels), IsBlank()) if levels:
            return f"{_subject(subject)} not in {{{', '.join(map(repr, levels))}}}"
    return " or ".join(map(_test, condition.parts)) or "False"


def _functions(tree: Exported) -> list[str]:
    """Return the tests. Each function gives a leaf, another function, or shares of several."""
    nodes, lines, starts = tree.nodes, [], [0]

    def name(node: int) -> str:
        if nodes.is_leaf[node]:
            return str(nodes.leaf_numbers[node])
        starts.append(node)
        return f"node_{node}"

    for start in starts:
        lines += ["", "", f"def {f'node_{start}' if start else 'root'}(x):"]
        waiting: list[tuple[int, int] | str] = [(start, 1)]
        while waiting:
            if isinstance(item := waiting.pop(), str):
                lines.append(item)
                continue
            (node, depth), indent = item, "    " * item[1]
            if nodes.is_leaf[node]:
                said = tree.target.classes[tree.decisions[node]] if tree.target.classes else None
                note = "" if said is None else f"  # {printable(str(said))}"
                lines.append(f"{indent}return {name(node)}{note}")
                continue
            _, branches, spread = tree.fork(node)
            block: list[tuple[int, int] | str] = []
            names = (
                [name(b.child) for b in branches] if spread.parts or depth == _MOST_NESTED else []
            )
            for place, (child, condition, _) in enumerate(branches):
                is_other = place == 1 and len(branches) == 2 and not spread.parts
                block.append(indent + ("else:" if is_other else f"if {_condition(condition)}:"))
                calls = names and not nodes.is_leaf[child]
                block.append(f"{indent}    return {names[place]}" if calls else (child, depth + 1))
            if spread.parts:
                shares = (
                    f"{n}: {b.share!r}" for n, b in zip(names, branches, strict=True) if b.share
                )
                block.append(f"{indent}return {{{', '.join(shares)}}}")
            waiting += reversed(block)
    return lines


def _table(name: str, rows: dict[Any, Any]) -> list[str]:
    return (
        [f"{name} = {{", *(f"    {key!r}: {value!r}," for key, value in rows.items()), "}"]
        if rows
        else [f"{name} = {{}}"]
    )


def python(tree: Exported) -> str:
    """Return the module's source."""
    nodes, target, leaves = tree.nodes, tree.target, {}
    merits, actions = target.merits(tree.votes) if target.classes else None, tree.nodes.actions
    for leaf in tree.nodes.leaves:
        own: dict[str, Any] = {"values": tree.votes[leaf].tolist()}
        if merits is not None:
            own = {
                "prediction": target.classes[tree.decisions[leaf]],
                "values": nodes.values[leaf].tolist(),
            }
            own |= {"merits": merits[leaf].tolist()} if nodes.spreads else {}
        leaves[int(nodes.leaf_numbers[leaf])] = own | (
            {"action": actions[leaf]} if leaf in actions else {}
        )
    terms = [
        (column.name, [column.levels[code] for code in term.levels], term.blank)
        for term in nodes.terms
        for column in [tree.schema.columns[term.column]]
    ]
    columns = {c.name: (c.kind, list(c.levels) or c.timezone) for c in tree.columns}
    blanks = tree.schema.blanks
    markers = {
        c.name: [*marker_texts(c, blanks), *marker_values(c.kind, blanks)] for c in tree.columns
    }
    imports, _, code = inspect.getsource(runtime).partition(runtime.MARK)
    lines = [
        _HEAD,
        imports[imports.index("import ") : imports.index("\nMARK")].strip(),
        *_functions(tree),
        "",
        "",
        f"TARGET = {target.name!r}",
        f"CLASSES = {list(target.classes)!r}",
        "# Each column's kind, with its levels or its time zone.",
        *_table("COLUMNS", columns),
        "# A leaf's values are its class probabilities, or a number and a factor for each term.",
        *_table("LEAVES", leaves),
        f"TERMS = {terms!r}",
        f"TRUTHS = {TRUTHS!r}",
        f"BLANK_WORDS = {BLANK_WORDS!r}",
        "# The words, numbers and dates that stood for a blank in training.",
        *_table("MARKERS", markers if blanks else {}),
    ]
    return "\n".join(lines) + "\n" + code.rpartition(runtime.MARK)[2]
