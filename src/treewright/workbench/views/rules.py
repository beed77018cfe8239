"""The Rules tab: the leaves' rules, pruned rules, or typed ones."""

from typing import Any

import numpy as np

from treewright.building.state import Moment
from treewright.data.dataset import Dataset
from treewright.data.whole import needs_all_rows
from treewright.export.sentences import sentence
from treewright.learn.predict import route
from treewright.rules.rule import Tester, tested_by
from treewright.ruleset import Rules
from treewright.schema import level_of
from treewright.settings import ClassSettings
from treewright.workbench.views.tree import key_of

_MOST_LISTED = 1000
_MOST_LEAVES = 200


def rule_list(moment: Moment, kind: str, text: str) -> Rules:
    """Return the leaves' rules, those pruned and settled by "order" or "vote", or "typed" ones."""
    if kind != "leaves" and moment.counted.whole is not None:
        raise needs_all_rows("Pruning or scoring rules", "Show the rules of the leaves")
    if kind == "typed":
        return moment.once((kind, text), lambda: Rules._typed(text, moment.rows(())))
    if kind == "leaves":
        return moment.once(kind, moment.state.tree.rules)
    leaves = rule_list(moment, "leaves", "")
    confidence = getattr(moment.pool.settings, "confidence", ClassSettings.confidence)
    return moment.once(
        kind, lambda: leaves._pruned(moment.rows(()), kind, confidence, moment.pool.seed)
    )


def _readable(moment: Moment, rules: Rules, data: Dataset) -> Dataset:
    """Return held-out or visible rows, with the columns that some rules test."""
    tested = {*tested_by(rules._rules, rules.schema), *moment.nodes.columns}
    return Dataset(data.schema, moment.pool.everything(data.schema, tested).matrix, data.pieces)


def listing(moment: Moment, kind: str, text: str, plain: bool) -> dict[str, Any]:
    """Return some rules and their scores. `plain` ones speak only of values that training met."""
    rules, leaves = rule_list(moment, kind, text), moment.nodes.leaves
    listed = rules.to_table().head(_MOST_LISTED).to_dicts()
    for place, own in enumerate(listed):
        own["prediction"] = (
            level_of(own["prediction"])
            if isinstance(own["prediction"], bool)
            else own["prediction"]
        )
        if plain and (conditions := rules._rules[place].conditions):
            own["conditions"] = sentence(conditions)
        own["at"] = key_of(moment.nodes.address_of(leaves[place])) if kind == "leaves" else None
    sets = {"training": moment.counted, "holdout": _readable(moment, rules, moment.holdout)}
    scores = {
        name: str(rules._score(data))
        for name, data in sets.items()
        if len(data) and kind != "leaves"
    }
    return {
        "rules": listed,
        "count": len(rules),
        "conditions": rules.n_conditions,
        "scores": scores,
        "text": str(rules),
    }


def covered(moment: Moment, rules: Rules, place: int, data: Dataset) -> Dataset:
    """Return those of some rows that meet a rule. Place -1 gives those where rules conflict."""
    rows = _readable(moment, rules, data)
    tester = Tester(rows.schema, rows.matrix, rows.pieces.rows)
    if 0 <= place < len(rules._tests):
        return data.take(tester.covered(rules._tests[place].conditions))
    agreed, conflict = rules._statuses(rules._firing(tester))
    return data.take(conflict if place < 0 else ~(agreed | conflict))


def leaves_of(moment: Moment, rules: Rules, place: int) -> list[str]:
    """Return the leaves that a rule's training rows are in."""
    rows = covered(moment, rules, place, moment.visible(False))
    leaves = np.unique(route(moment.nodes, rows.matrix, 1, rows.pieces.rows).leaves)
    return [key_of(moment.nodes.address_of(leaf)) for leaf in leaves[:_MOST_LEAVES]]
