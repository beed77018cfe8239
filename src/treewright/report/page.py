"""The report: one HTML page for a manager or an auditor. It holds no rows, and runs no script."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from importlib import resources
from importlib.metadata import version
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.errors import DataError, counted
from treewright.evaluation.compare import Finished, on_test_rows
from treewright.evaluation.price import verdict
from treewright.evaluation.report import Evaluation
from treewright.export.plan import Exported
from treewright.export.segments import positive_of, segment_table
from treewright.export.sentences import sentence
from treewright.export.svg import Picture
from treewright.export.text import rounded, spread_of
from treewright.export.words import amount, figure, name_of
from treewright.learn.recount import held_out_stats
from treewright.learn.weights import with_class_weights
from treewright.model.file import HELD_OUT
from treewright.model.nodes import MAKERS, WEIGHT, Nodes, Remark
from treewright.model.paths import paths
from treewright.model.split import subject_at
from treewright.schema import level_of
from treewright.tree import Tree

MOST_LEAVES = 5000

_MOST_CLASSES = 8
"""A confusion matrix of more classes would not fit across a page."""

_GIVEN = "given rows"
_WEIGHTED = (
    "The classes were weighted, so these rows, rates and lifts are not those of the real rows. "
    "For real ones, use costs in place of class_weight."
)

_PART_DEPTH, _PART_LEAVES = 4, 12
"""A larger tree is drawn in parts, each of which fits on a page."""


@dataclass(frozen=True)
class Evidence:
    """What is known of a tree beyond its own counts."""

    evaluations: Sequence[Evaluation] = ()
    held_stats: Array | None = None
    caveats: Sequence[str] = ()
    steps: Sequence[str] = ()
    price: Evaluation | None = None


def _tag(name: str, text: object, style: str = "") -> str:
    return f"<{name}{f' class={style}' * bool(style)}>{escape(str(text))}</{name}>"


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table. A head that starts with # is of a column of figures."""
    styles = ["figure" * head.startswith("#") for head in heads]
    top = "".join(
        _tag("th", head.removeprefix("#"), s) for head, s in zip(heads, styles, strict=True)
    )
    body = (
        "".join(_tag("td", cell, s) for cell, s in zip(row, styles, strict=True)) for row in rows
    )
    return (
        f"<table><thead><tr>{top}</tr></thead>\n"
        + "".join(f"<tr>{row}</tr>\n" for row in body)
        + "</table>"
    )


def _part(nodes: Nodes, root: int) -> list[int]:
    """Return the inner nodes at which the part that starts at a node ends."""
    depths, order, leaves, ends = nodes.records["depth"], [root], 1, []
    for node in order:
        children = nodes.children(node)
        fits = (
            depths[node] - depths[root] < _PART_DEPTH and leaves + len(children) - 1 <= _PART_LEAVES
        )
        if children and (fits or node == root):
            order += children
            leaves += len(children) - 1
        elif children:
            ends.append(node)
    return ends


def _pictures(tree: Tree, where: dict[int, str]) -> list[str]:
    picture, roots, figures = Picture(Exported(tree.nodes, tree.schema)), [0], []
    for number, root in enumerate(roots, 1):
        ends = _part(tree.nodes, root)
        labels = {end: f"See part {len(roots) + i}" for i, end in enumerate(ends, 1)}
        roots += ends
        caption = f"<figcaption><b>Part {number}:</b> {escape(where[root])}</figcaption>" * (
            len(roots) > 1
        )
        figures.append(f"<figure>{caption}{picture.draw(root, labels, legend=root == 0)}</figure>")
    return figures


def _segments(tree: Tree, positive: int | None, evidence: Evidence) -> list[str]:
    table = segment_table(tree.nodes, tree.schema, positive, evidence.held_stats, tree._unit)
    word, spread, held = (
        "mean" if positive is None else "rate",
        spread_of(tree.nodes),
        evidence.held_stats is not None,
    )
    name = (
        "Mean" if positive is None else f"Rate of {level_of(tree.schema.target.classes[positive])}"
    )

    def rate(value: float | None) -> str:
        return (
            "–" if value is None else rounded(value, spread) if positive is None else f"{value:.1%}"
        )

    def said(own: dict[str, Any]) -> str:
        plain = positive is None and not tree.nodes.terms
        text = rate(own["prediction"]) if plain else level_of(own["prediction"])
        return f"{text} → {own['action']}" if own["action"] else text

    rows = (
        [
            own["leaf"],
            own["rule"],
            said(own),
            amount(own["rows"]),
            rate(own[word]),
            f"{rate(own[f'{word}_low'])} to {rate(own[f'{word}_high'])}",
            *[rate(own.get(f"holdout_{word}"))] * held,
            "–" if own["lift"] is None else f"{own['lift']:.2f}",
        ]
        for own in table.iter_rows(named=True)
    )
    heads = [
        "#Leaf",
        "Segment",
        "Prediction",
        "#Rows",
        f"#{name}",
        "#95% interval",
        *["#Held out"] * held,
        "#Lift",
    ]
    return [
        _tag("p", f"The leaves, highest {word} first, with their training rows.", "soft"),
        *[_tag("p", _WEIGHTED, "caveat")] * bool(tree.schema.target.class_weight),
        _table(heads, rows),
    ]


def _evaluation(result: Evaluation) -> list[str]:
    own, heading = (
        result.models[0],
        f"{result.method.partition(':')[0]}, {counted(result.rows, 'row')}",
    )
    classify = own.accuracy is not None

    def main(value: float | None) -> str | None:
        return None if value is None else f"{value:.1%}" if classify else figure(value)

    others = {
        "AUC": own.auc,
        "Brier score": own.brier,
        "Cost per row": own.cost,
        "MAE": own.mae,
        "R²": own.r2,
    }
    figures = {
        "Accuracy" if classify else "RMSE": main(own.accuracy if classify else own.rmse),
        "95% interval": " to ".join(str(main(end)) for end in own.interval),
        "On training rows": main(own.training),
        f"Always the {'commonest class' if classify else 'mean'}": main(own.baseline),
        **{name: figure(value) for name, value in others.items() if value is not None},
    }
    shown = {name: text for name, text in figures.items() if text}
    parts = [
        _tag("h3", f"On the {heading}"),
        *[_tag("p", "These scores hold only if all of these rows are new to the tree.")]
        * (result.method == _GIVEN),
        _table([f"#{name}" for name in shown], [list(shown.values())]),
    ]
    names, wide = [level_of(one.label) for one in own.classes], len(own.classes) > _MOST_CLASSES
    rows = [
        [
            name,
            *([] if wide else map(amount, counts)),
            main(one.precision) or "–",
            main(one.recall) or "–",
        ]
        for name, counts, one in zip(names, own.confusion, own.classes, strict=True)
    ]
    heads = [
        "Actual class",
        *([] if wide else (f"#Predicted {name}" for name in names)),
        "#Precision",
        "#Recall",
    ]
    parts += [_table(heads, rows)] * classify
    if own.gains:
        heads = ["Likeliest rows", *(f"#{gain.share:.0%}" for gain in own.gains)]
        found = [
            f"Share of {level_of(own.positive)} found",
            *(f"{gain.gain:.0%}" for gain in own.gains),
        ]
        parts.append(_table(heads, [found, ["Lift", *(f"{gain.lift:.2f}" for gain in own.gains)]]))
    return parts


def _rules(tree: Tree) -> list[str]:
    rules = tree.rules()
    about = " ".join(line.removeprefix("# ") for line in rules._preamble())
    exact = "They are exact: they also say where blanks and values that training never met go."
    numbered = [(place, text) for place, text in enumerate(rules, 1)]
    return [_tag("p", f"{about} {exact}", "soft"), _table(["#Leaf", "Rule"], numbered)]


def _makers(tree: Tree, where: dict[int, str]) -> str:
    nodes, rows = tree.nodes, []
    for node, text in where.items():
        remark = nodes.remarked.get(node, Remark())
        if not nodes.is_leaf[node]:
            maker = {"hand": "A person", "rules": "Given rules", "": "Unknown"}
            name = MAKERS[nodes.records["maker"][node]]
            what = f"Split by {name_of(subject_at(nodes, tree.schema, node))}"
            rows.append((text, what, maker.get(name, f"Algorithm {name}"), remark.note))
        elif remark != Remark():
            parts = [f"Predict {level_of(remark.decision)}"] * (remark.decision is not None)
            rows.append(
                (
                    text,
                    "; ".join(filter(None, [*parts, remark.action])) or "Note",
                    "A person",
                    remark.note,
                )
            )
    return (
        _table(["At", "Choice", "Made by", "Note"], rows)
        if rows
        else _tag("p", "The tree has no split.")
    )


def _price(price: Evaluation | None) -> list[str]:
    if price is None:
        return []
    scores = {
        "Accuracy": ("accuracy", ".1%"),
        "AUC": ("auc", ".3f"),
        "Brier score": ("brier", ".3f"),
    }
    scores |= {"Cost per row": ("cost", ""), "RMSE": ("rmse", ""), "R²": ("r2", ".3f")}
    scores["Leaves"] = "leaves", ",.0f"

    def cell(value: float, style: str) -> str:
        return format(value, style) if style else figure(value)

    shown = {h: own for h, own in scores.items() if getattr(price.models[0], own[0]) is not None}
    rows = (
        (model.name, *(cell(getattr(model, name), style) for name, style in shown.values()))
        for model in price.models
    )
    about = "A forest and boosting, which nobody can read, learned from the same rows and columns."
    return [
        _tag("p", f"{about} All are scored on the {price.method}. {verdict(price)}"),
        _table(["Model", *(f"#{head}" for head in shown)], rows),
    ]


def _settings(tree: Tree) -> str:
    target, names = tree.schema.target, tree.schema.names
    rows = [(name, text) for name, text in tree.about.items() if name != HELD_OUT]
    rows += [
        (f"cost of predicting {level_of(predicted)} for {level_of(actual)}", level_of(cost))
        for actual, costs in target.named_costs.items()
        for predicted, cost in costs.items()
        if cost != (actual != predicted)
    ]
    tested = [names[position] for position in tree.nodes.columns]
    named = {*tested, *tree.banned}
    others = [name for name in names if name not in named]
    lists = {"columns tested": tested, "columns banned": tree.banned, "other columns": others}
    return _table(
        ["Setting", "Value"],
        [*rows, *((name, ", ".join(own)) for name, own in lists.items() if own)],
    )


def _headline(tree: Tree, evidence: Evidence) -> str:
    facts = {"Leaves": f"{tree.n_leaves:,}", "Columns tested": str(len(tree.nodes.columns))}
    facts["Training rows"] = amount(tree.nodes.stats[0, WEIGHT])
    for result in evidence.evaluations:
        own, kind = result.models[0], result.method.partition(":")[0]
        score = f"{own.accuracy:.1%}" if own.accuracy is not None else figure(own.rmse or 0)
        facts[f"{'RMSE' if own.accuracy is None else 'Accuracy'}, {kind}"] = score
    return (
        "<dl>"
        + "".join(
            f"<div>{_tag('dt', name)}{_tag('dd', text)}</div>" for name, text in facts.items()
        )
        + "</dl>"
    )


def page(tree: Tree, evidence: Evidence, positive: Any, title: str | None) -> str:
    """Return the report."""
    if tree.n_leaves > MOST_LEAVES:
        raise DataError(
            f"The tree has {tree.n_leaves:,} leaves. Prune it to {MOST_LEAVES:,} for a report."
        )
    target = tree.schema.target
    where = {step.node: sentence(path) for step, _, path in paths(tree.nodes, tree.schema)}
    title = title or f"A decision tree for {target.name}"
    task = f"one of {counted(len(target.classes), 'class')}" if target.classes else "a number"
    scores = [part for result in evidence.evaluations for part in _evaluation(result)]
    if HELD_OUT in tree.about:
        scores.append(
            _tag("p", f"When it was fitted, its settings scored as follows. {tree.about[HELD_OUT]}")
        )
    missing = "No other rows were given, so every figure here is of the training rows."
    sections = {
        "The tree": _pictures(tree, where),
        "Segments": _segments(tree, positive_of(tree.nodes, tree.schema, positive), evidence),
        "Evaluation": scores or [_tag("p", missing, "caveat")],
        "The price of readability": _price(evidence.price),
        "Rules": _rules(tree),
        "Who chose each split": [_makers(tree, where)],
        "Settings": [_settings(tree)],
        "Steps": [_table(["#Step", "Edit"], enumerate(evidence.steps, 1))] * bool(evidence.steps),
    }
    body = [
        _tag("h1", title),
        _tag(
            "p",
            f"It predicts {target.name} as {task}. Made with Treewright {version('treewright')}.",
            "soft",
        ),
        _headline(tree, evidence),
        *(_tag("p", caveat, "caveat") for caveat in evidence.caveats),
        *(part for name, parts in sections.items() if parts for part in (_tag("h2", name), *parts)),
    ]
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    head = '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
    head += '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    head += '<link rel="icon" href="data:,">\n'
    return (
        f"{head}{_tag('title', title)}\n<style>{style}</style></head>\n<body>\n"
        + "\n".join(body)
        + "\n</body></html>\n"
    )


def tree_report(
    tree: Tree, rows: Dataset | None, price: Evaluation | None, positive: Any, title: str | None
) -> str:
    """Return the report of a tree, with an evaluation on any rows that are given."""
    if rows is None:
        return page(tree, Evidence(), positive, title)
    known = rows.schema.target.classes == tree.schema.target.classes
    stats = held_out_stats(tree.nodes, with_class_weights(rows), 1) if known else None
    seen = stats is not None and np.allclose(stats[:, WEIGHT], tree.nodes.stats[:, WEIGHT])
    method = "training rows" if seen else _GIVEN
    result = on_test_rows({"tree": Finished(tree.nodes, rows)}, positive, method=method)
    caveats = [
        "The evaluation is on the rows that the tree learned from, so it is too good."
    ] * seen
    return page(
        tree,
        Evidence([result], None if seen else stats, caveats=caveats, price=price),
        positive,
        title,
    )
