"""A tree in the languages of Graphviz and Mermaid."""

import re
import textwrap

from treewright.export.cards import Card, cards_of
from treewright.export.plan import Exported
from treewright.settings.declaring import require, whole

_WIDTH = 36


def _cards(tree: Exported, max_depth: int | None) -> tuple[dict[int, Card], list[str]]:
    if max_depth is not None:
        require("max_depth", max_depth, whole(0))
    return cards_of(tree.nodes, tree.schema, max_depth)


def _lines(*texts: str, width: int = _WIDTH) -> list[str]:
    return [line for text in texts for line in textwrap.wrap(text, width, break_on_hyphens=False)]


def _said(card: Card) -> list[str]:
    return _lines(card.condition, card.outcome and f"→ {card.outcome}", card.figures, card.note)


def _dot_text(lines: list[str]) -> str:
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return (
        '"' + '\\n" + "'.join(escaped) + '"'
        if sum(map(len, lines)) > 4000
        else '"' + "\\n".join(escaped) + '"'
    )


def dot(tree: Exported, *, max_depth: int | None = None) -> str:
    """Return a Graphviz digraph."""
    cards, notes = _cards(tree, max_depth)
    footer = _dot_text(_lines(*notes, width=100))
    lines = [
        "digraph tree {",
        f"  graph [fontname=Helvetica, fontsize=10, label={footer}];",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        '  edge [color="#8a94a3", arrowhead=none];',
    ]
    for node, card in cards.items():
        style = ', fillcolor="#eef1f5"' * bool(card.outcome) + ", penwidth=2" * card.by_hand
        lines.append(f"  n{node} [label={_dot_text(_said(card))}{style}];")
        if node:
            parent = tree.nodes.records["parent"][node]
            lines.append(f"  n{parent} -> n{node} [penwidth={1 + 7 * card.share:.1f}];")
    return "\n".join([*lines, "}\n"])


def _mermaid_text(lines: list[str]) -> str:
    escaped = (
        re.sub(r"[^\w ,.≤≥≠×→=/%{}-]|_", lambda found: f"#{ord(found[0])};", line) for line in lines
    )
    return '"' + "<br>".join(escaped) + '"'


def mermaid(tree: Exported, *, max_depth: int | None = None) -> str:
    """Return a Mermaid flowchart."""
    (cards, notes), lines = _cards(tree, max_depth), ["flowchart TD"]
    for node, card in cards.items():
        above = f"n{tree.nodes.records['parent'][node]} --> " if node else ""
        opening, closing = "()" if card.outcome else "[]"
        lines.append(f"  {above}n{node}{opening}{_mermaid_text(_said(card))}{closing}")
    if notes:
        lines += [
            f"  notes[{_mermaid_text(_lines(*notes))}]",
            "  style notes fill:none,stroke:none",
        ]
    return "\n".join(lines) + "\n"
