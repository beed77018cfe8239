"""Showing a tree."""

from typing import Any

from treewright.cli import terminal
from treewright.errors import counted
from treewright.export.records import node_records
from treewright.export.text import lines
from treewright.tree import Tree

_MOST_LINES = 400


def summary(tree: Tree) -> dict[str, Any]:
    """Return a tree as JSON would hold it."""
    return {
        "target": tree.schema.target.name,
        "classes": tree.schema.target.classes,
        "n_leaves": tree.n_leaves,
        "n_nodes": tree.n_nodes,
        "depth": tree.depth,
        "nodes": node_records(tree.nodes, tree.schema),
    }


def readable_depth(tree: Tree) -> int | None:
    """Return how many levels fit on a few screens, or None if all do."""
    if tree.n_nodes <= _MOST_LINES:
        return None
    return max(int(tree.nodes.records["depth"][_MOST_LINES]) - 1, 1)


def print_tree(tree: Tree, depth: int | None) -> None:
    """Print a tree, or its top levels, and its size."""
    terminal.show(lines(tree.nodes, tree.schema, depth))
    shown = "" if depth is None or depth >= tree.depth else f", shown to depth {depth}"
    terminal.say("", f"{counted(tree.n_leaves, 'leaf')}, depth {tree.depth}{shown}")


def print_subtrees(tree: Tree, as_json: bool) -> None:
    """Print a tree's nested subtrees."""
    table = tree.subtrees()
    if as_json:
        terminal.show_json(table.to_dicts())
    else:
        rows = (
            f"{alpha:>12.6g}  {leaves:>6}  {error:>14.6g}" for alpha, leaves, error in table.rows()
        )
        terminal.say("   ccp_alpha  leaves  training_error", *rows)
