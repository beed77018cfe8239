"""What a picture of a tree says in each node."""

from typing import NamedTuple

from treewright.errors import printable
from treewright.export.text import branch_words, node_figures, notes, outcome_words, spread_of
from treewright.export.words import quoted
from treewright.model.nodes import HAND, WEIGHT, Nodes, Remark
from treewright.model.split import walk
from treewright.schema import Schema


class Card(NamedTuple):
    """One node, in words."""

    condition: str
    outcome: str
    """Empty for an inner node."""
    figures: str
    note: str
    share: float
    by_hand: bool


def cards_of(
    nodes: Nodes, schema: Schema, max_depth: int | None = None
) -> tuple[dict[int, Card], list[str]]:
    """Return the cards in reading order, and the footnotes."""
    cards, marks, spread = {}, set(), spread_of(nodes)
    decisions = nodes.decisions(schema.target).tolist() if schema.target.classes else None
    for step in walk(nodes, schema):
        if max_depth is not None and step.depth > max_depth:
            continue
        node, chosen = step.node, decisions and decisions[step.node]
        text, mark = branch_words(step) if step.split else (quoted(schema.target.name), "")
        marks |= {mark} - {""}
        outcome, figures = "", node_figures(nodes, schema, node, chosen, spread)
        if nodes.is_leaf[node]:
            outcome, figures = outcome_words(nodes, schema, node, chosen, spread)
        cards[node] = Card(
            f"{text} {mark}".strip(),
            outcome,
            figures,
            " ".join(printable(nodes.remarked.get(node, Remark()).note).split()),
            float(nodes.stats[node, WEIGHT] / nodes.stats[0, WEIGHT]),
            bool(nodes.records["maker"][node] == HAND),
        )
    return cards, list(notes(nodes, schema, marks))
