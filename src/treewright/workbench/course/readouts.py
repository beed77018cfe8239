"""The small live tables beside the text. Each is a heading, then rows."""

from collections.abc import Callable

import numpy as np

from treewright.building.builder import Builder
from treewright.building.choices import stabilities
from treewright.data.dataset import Dataset
from treewright.evaluation.compare import Candidate, by_resampling
from treewright.evaluation.trials import Design
from treewright.learn.candidates import candidates
from treewright.workbench.course.goals import Attempt, rival

type Readout = list[list[str]]

_SHUFFLES = 40
_HEADING = ["tree", "nodes", "training ✓", "✗", "holdout ✓", "✗"]


def _scored(name: str, builder: Builder, nodes: int = 0, *wrong: float) -> list[str]:
    """Return a row of right and wrong counts: the builder's tree's, or another's on its rows."""
    sets = builder.performance()
    pairs = zip(sets["rows"], wrong or sets["incorrect"], strict=True)
    counts = [f"{count:,.0f}" for rows, own in pairs for count in (rows - own, own)]
    return [name, f"{nodes or builder.tree.n_nodes:,}", *counts, *["–"] * (4 - len(counts))]


def _size(attempt: Attempt, knob: str) -> Readout:
    width = 6 if len(attempt.builder._moment.holdout) else 4
    return [_HEADING[:width], _scored("this one", attempt.builder)[:width]]


def _kept(attempt: Attempt, knob: str) -> Readout:
    builder = attempt.builder
    kept = [_scored("fitted", builder, *own) for own in attempt.record.kept]
    return [_HEADING, _scored("this one", builder), *kept]


def _versus_start(attempt: Attempt, knob: str) -> Readout:
    return [_HEADING, _scored("at first", attempt.figures.builder), _scored("now", attempt.builder)]


def _versus_rival(attempt: Attempt, knob: str) -> Readout:
    shown = [_scored("CART", rival(attempt))] if attempt.record.reached else []
    return [_HEADING, _scored("yours", attempt.builder), *shown]


def _chance(attempt: Attempt, knob: str) -> Readout:
    moment, random = attempt.builder._moment, np.random.default_rng(0)
    data, plan, root = moment.rows(()), moment.plan((), {}), attempt.figures.root
    gains = dict.fromkeys(root["column"], 0.0)
    for _ in range(_SHUFFLES):
        pieces = data.pieces._replace(y=random.permutation(data.pieces.y))
        for split, _, scores in candidates(Dataset(data.schema, data.matrix, pieces), plan):
            gains[str(split.column)] += scores.gain / _SHUFFLES
    rows = root.select("column", "branches", "gain").rows()
    body = [[name, str(count), f"{gain:.2f}", f"{gains[name]:.2f}"] for name, count, gain in rows]
    return [["column", "values", "gain", "if shuffled"], *body]


def _mistakes(attempt: Attempt, knob: str) -> Readout:
    report = attempt.builder.evaluate()
    classes = [str(label) for label in attempt.builder.tree.classes]
    rows = zip(classes, report.confusion, strict=True)
    return [
        ["holdout", *(f"called {own}" for own in classes)],
        *([f"really {own}", *(f"{count:,.0f}" for count in row)] for own, row in rows),
    ]


def _estimates(attempt: Attempt, knob: str) -> Readout:
    moment = attempt.builder._moment
    given = {"": Candidate(moment.counted, moment.settings({}))}
    methods = {"holdout": "holdout", "cv": "cross-validation", "loo": "leave-one-out"}
    found = {
        name: by_resampling(given, Design(method, seed=int(knob))).models[0]
        for method, name in (methods | {"bootstrap": "bootstrap"}).items()
    }
    rows = [
        [name, f"{own.accuracy:.1%}", f"{own.interval[0]:.0%} to {own.interval[1]:.0%}"]
        for name, own in found.items()
    ]
    training = ["training rows", f"{found['holdout'].training:.1%}", ""]
    return [["scored by", "accuracy", "95% interval"], training, *rows]


def _equations(attempt: Attempt, knob: str) -> Readout:
    tree = attempt.builder.tree
    rules = tree.rules().to_table()["prediction"].to_list() if tree.nodes.terms else []
    listed = [[f"Leaf {place}: {text}"] for place, text in enumerate(rules, 1)]
    return [["The equations"], *listed] if listed else []


def _winners(attempt: Attempt, knob: str) -> Readout:
    moment = attempt.builder._moment
    nodes = moment.nodes
    at = (int(nodes.stats[nodes.children(0), 0].argmax()),) if len(nodes) > 1 else ()
    shares = sorted(stabilities(moment, at, True, {}).items(), key=lambda pair: -pair[1])
    return [["best second split", "in resamples"], *([c, f"{own:.0%}"] for c, own in shares[:3])]


READOUTS: dict[str, Callable[[Attempt, str], Readout]] = {
    "size": _size,
    "kept": _kept,
    "versus start": _versus_start,
    "versus rival": _versus_rival,
    "chance": _chance,
    "mistakes": _mistakes,
    "estimates": _estimates,
    "equations": _equations,
    "winners": _winners,
}
