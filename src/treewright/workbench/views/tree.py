"""The visible nodes of a tree, and the details of one."""

import math
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.export.records import predictions_of
from treewright.export.segments import rates
from treewright.export.sentences import sentence
from treewright.export.text import NOTES, branch_words, rounded, spread_of
from treewright.export.words import brief, name_of
from treewright.learn.assemble import over_leaves
from treewright.learn.pruning.risks import impurities
from treewright.model.nodes import MAKERS, SQUARES, WEIGHT, Address, Remark
from treewright.model.paths import path_to
from treewright.model.split import Step, subject_at, walk
from treewright.schema import level_of
from treewright.tree import Tree

_SMALL, _TOP, _MOST_OPEN = 90, 16, 1500
"""A tree above the first size starts folded to the second, and unfolds at once up to the third."""

_MOST_FOUND = 500


def key_of(address: Address) -> str:
    """Return the page's name for a node."""
    return ".".join(map(str, address))


def figures(stats: Array, positive: int | None) -> list[dict[str, Any]]:
    """Return the rows, class counts and rate or mean of some nodes or branches."""
    return [
        {"rows": own[WEIGHT], "counts": [] if positive is None else own[1:], "rate": rate}
        for own, rate in zip(stats.tolist(), rates(stats, positive).tolist(), strict=True)
    ]


class Drawing:
    """One tree, worded once for all the looks that the page takes at it."""

    def __init__(self, tree: Tree, held_stats: Array | None, positive: int | None) -> None:
        self.nodes, self.schema, self.positive = tree.nodes, tree.schema, positive
        self.held = np.zeros_like(tree.nodes.stats) if held_stats is None else held_stats
        self.leaves_below = over_leaves(self.nodes, np.ones(len(self.nodes))).astype(int)
        self.predictions, self.spread = (
            predictions_of(self.nodes, self.schema),
            spread_of(self.nodes),
        )
        self.decisions = self.nodes.decisions(self.schema.target)

    @cached_property
    def steps(self) -> dict[int, Step]:
        """Every node's step, in reading order."""
        return {step.node: step for step in walk(self.nodes, self.schema)}

    def _prediction(self, node: int) -> str:
        predicted = self.predictions[node]
        if self.schema.target.classes or self.nodes.terms:
            return level_of(predicted)
        return rounded(predicted, self.spread or abs(predicted))

    def prediction_at(self, address: Address) -> str:
        """Return what a node predicts, in words."""
        return self._prediction(self.nodes.node_at(address))

    def cards(self, listed: list[tuple[int, Address]]) -> list[dict[str, Any]]:
        """Return what the cards of some nodes show."""
        nodes, ids, cards = self.nodes, [node for node, _ in listed], []
        own, held = (figures(stats[ids], self.positive) for stats in (nodes.stats, self.held))
        stats = nodes.stats[ids]
        entropies = impurities(stats, self.schema.target, "entropy") / np.maximum(
            stats[:, 0], 1e-300
        )
        for place, (node, address) in enumerate(listed):
            label, mark = branch_words(self.steps[node]) if node else ("All rows", "")
            remark, is_leaf = nodes.remarked.get(node, Remark()), nodes.is_leaf[node]
            cards.append(
                own[place]
                | {
                    "at": key_of(address),
                    "label": label,
                    "brief": branch_words(self.steps[node], brief)[0] if node else label,
                    "mark": mark,
                    "held": held[place],
                    "prediction": self._prediction(node),
                    "chosen": None if self.positive is None else self.decisions[node],
                    "entropy": entropies[place] + 0.0,
                    "leaf": nodes.leaf_numbers[node],
                    "leaves": self.leaves_below[node],
                    "tests": "" if is_leaf else name_of(subject_at(nodes, self.schema, node)),
                    "by": MAKERS[nodes.records["maker"][node]],
                    "note": remark.note,
                    "action": remark.action,
                    "decision": None if remark.decision is None else level_of(remark.decision),
                }
            )
        return cards

    def visible(
        self, folded: Collection[str], unfolded: Collection[str], whole: bool
    ) -> dict[str, Any]:
        """Return the nodes that are not below a folded one, parents first."""
        large = len(self.nodes) > _SMALL
        open_levels = (
            self.nodes.depth_within(_TOP if large and not whole else _MOST_OPEN) or math.inf
        )
        listed: list[tuple[int, Address]] = [(0, ())]
        for node, address in listed:
            key = key_of(address)
            if key not in folded and (len(address) < open_levels or key in unfolded):
                children = enumerate(self.nodes.children(node))
                listed += [(child, (*address, branch)) for branch, child in children]
        return {"nodes": self.cards(listed), "marks": NOTES, "large": large}

    def search(self, text: str) -> list[str]:
        """Return the nodes whose condition, prediction, action or note has some text."""
        wanted, found = text.strip().casefold(), []
        for node, step in self.steps.items() if wanted else ():
            remark = self.nodes.remarked.get(node, Remark())
            texts = [branch_words(step)[0] if node else "", remark.note, remark.action]
            if self.nodes.is_leaf[node]:
                texts += [self._prediction(node), f"leaf {self.nodes.leaf_numbers[node]}"]
            if any(wanted in own.casefold() for own in texts):
                found.append(key_of(self.nodes.address_of(node)))
            if len(found) == _MOST_FOUND:
                break
        return found

    def details(self, address: Address) -> dict[str, Any]:
        """Return a node's card with its rule, its impurity and its probabilities."""
        node, target = self.nodes.node_at(address), self.schema.target
        stats = self.nodes.stats[node : node + 1]
        weight = stats[0, WEIGHT] or math.nan
        if target.classes:
            kinds = {"entropy": "entropy", "Gini": "gini"}
            impurity = {n: impurities(stats, target, k)[0] / weight + 0.0 for n, k in kinds.items()}
        else:
            variance = stats[0, SQUARES] / weight
            impurity = {"variance": variance, "sd": math.sqrt(variance)}
        return self.cards([(node, address)])[0] | {
            "rule": sentence(path_to(self.nodes, self.schema, address)),
            "impurity": impurity,
            "chances": self.nodes.values[node] if target.classes else [],
            "columns": [
                self.schema.names[c]
                for c in self.nodes.tested_at(node)
                if self.nodes.children(node)
            ],
        }
