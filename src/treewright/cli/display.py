"""Showing a tree."""

from typing import TYPE_CHECKING, Any

from treewright.cli import terminal
from treewright.ensembles import Ensemble
from treewright.errors import counted
from treewright.export.records import node_records
from treewright.export.text import lines
from treewright.export.words import figure, label
from treewright.tree import Tree

if TYPE_CHECKING:
    import polars as pl

    from treewright.ruleset import Rules

_MOST_LINES = 400


def summary(model: Tree | Ensemble) -> dict[str, Any]:
    """Return a tree or an ensemble as JSON would hold it."""
    target = model.schema.target
    shared = {"target": target.name, "classes": target.classes, "n_leaves": model.n_leaves}
    if isinstance(model, Ensemble):
        return shared | {
            "ensemble": model.method,
            "n_trees": len(model),
            "importances": model.importances,
        }
    nodes = node_records(model.nodes, model.schema)
    return shared | {"n_nodes": model.n_nodes, "depth": model.depth, "nodes": nodes}


def print_model(tree: Tree | Ensemble, depth: int | None, readable: bool = False) -> None:
    """Print a tree, or its top levels, and its size; or what an ensemble is made of."""
    if isinstance(tree, Ensemble):
        terminal.say(*str(tree).splitlines(), "")
        return
    depth = tree.nodes.depth_within(_MOST_LINES) if readable else depth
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


def print_rules(rules: "Rules", rows: tuple[Any, ...], unsettled: bool, as_json: bool) -> None:
    """Print rules and how they do on any rows, or else the rows that they leave unsettled."""
    if unsettled or as_json:
        table = rules.unsettled(rows[0]) if unsettled else rules.to_table()
        if as_json:
            terminal.show_json(table.to_dicts())
            return
        for row, predicted, fired, _ in table.rows():
            why = f"rules {', '.join(map(str, fired))} conflict" if fired else "no rule fires"
            terminal.say(f"row {row + 1}: {why}, so {label(predicted)}")
        terminal.say(f"{counted(table.height, 'row')} unsettled")
        return
    parts = (line.rpartition("# ") for line in str(rules).split("\n"))
    terminal.show([("plain", text), ("detail", mark + note)] for text, mark, note in parts)
    if rows:
        terminal.show([[("strong", f"# On these rows: {rules.score(*rows)}")]])


def print_drift(table: "pl.DataFrame", as_json: bool) -> None:
    """Print the comparison of new rows with the training rows."""
    from treewright.evaluation.drift import verdict  # noqa: PLC0415

    index = float(table["psi"].sum())
    if as_json:
        terminal.show_json({"psi": index, "leaves": table.to_dicts()})
        return
    names = [name for name in table.columns if name not in ("leaf", "rule", "rows", "new_rows")]

    def cell(name: str, value: float | None) -> str:
        if value is None:
            return "–"
        return (
            figure(value, 5) if "mean" in name else format(value, ".3f" if name == "psi" else ".1%")
        )

    terminal.say("leaf" + "".join(f"{name.replace('_', ' '):>11}" for name in names) + "  rule")
    for own in table.iter_rows(named=True):
        figures = "".join(f"{cell(name, own[name]):>11}" for name in names)
        terminal.say(f"{own['leaf']:>4}{figures}  {own['rule']}")
    terminal.show([[], [("strong", f"Population stability index {index:.3f}: {verdict(index)}.")]])
