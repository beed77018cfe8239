"""Rules for the rows of a tree's small leaves, by a genetic algorithm (Carvalho and Freitas 2004).

The rows of all small leaves are pooled. One rule is evolved at a time, and its rows are set aside.
"""

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.learn.cuts import place_cuts
from treewright.model.condition import InSet, Interval, Or
from treewright.model.nodes import WEIGHT, Nodes
from treewright.rules.rule import Rule, Tester
from treewright.settings.hybrids import DisjunctSettings

_GENES = 4
"""The most conditions in a rule. A gene is a condition's number, and 0 is no condition."""

_CUTS, _LEVELS = 15, 32
_MOST_ROWS, _MOST_RULES, _LEFT_OVER = 5000, 50, 5
_CROSSOVER, _MUTATION, _BREVITY = 0.8, 0.1, 0.005


def small_leaves(nodes: Nodes, most: float) -> Array:
    """Mark the leaves of at most some weight, unless a person fixed them."""
    light = nodes.is_leaf & (nodes.stats[:, WEIGHT] <= most) & (nodes.records["fixed"] == 0)
    return np.asarray(light & (len(nodes) > 1))


def _conditions(data: Dataset, banned: tuple[int, ...]) -> list[Or]:
    """Return the conditions that a rule may have: each side of some cuts, and common levels."""
    found = []
    for position, column in enumerate(data.schema.columns):
        values = np.sort(data.values(position))
        values, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if position in banned or len(values) < 2:
            continue
        if column.levels:
            common = values[np.argsort(-counts, kind="stable")[:_LEVELS]].astype(int).tolist()
            found += [Or((InSet(column, (column.levels[code],)),)) for code in common]
            continue
        shares = np.arange(1, _CUTS + 1) * counts.sum() / (_CUTS + 1)
        below = np.unique(counts.cumsum().searchsorted(shares).clip(max=len(values) - 2))
        own = np.full(len(below), position)
        for cut in place_cuts(values[below], values[below + 1], own, data, False).tolist():
            found += [
                Or((Interval.between_cuts(column, *ends),)) for ends in ((None, cut), (cut, None))
            ]
    return found


def _evolve(
    holds: Array, classes: Array, settings: DisjunctSettings, random: np.random.Generator
) -> tuple[Array, int]:
    """Return the genes and the class of the fittest rule, given each row's weight in each class."""
    size, bits, totals = settings.population, np.packbits(holds, axis=1), classes.sum(axis=0)

    def fresh() -> Array:
        return random.integers(len(holds), size=(size, _GENES)) * (
            random.random((size, _GENES)) < 0.5
        )

    def judge(genes: Array) -> tuple[Array, Array]:
        """Return sensitivity times specificity, for the commonest class that each rule covers."""
        covered = np.unpackbits(
            np.bitwise_and.reduce(bits[genes], axis=1), axis=1, count=len(classes)
        )
        counts = covered @ classes
        chosen, right = counts.argmax(axis=1), counts.max(axis=1)
        others = np.maximum(totals.sum() - totals[chosen], 1e-300)
        fitness = (
            right / np.maximum(totals[chosen], 1e-300) * (1 - (counts.sum(axis=1) - right) / others)
        )
        return fitness - _BREVITY * (genes > 0).sum(axis=1), chosen

    genes = fresh()
    fitness, chosen = judge(genes)
    for _ in range(settings.generations):
        rivals = random.integers(size, size=(2, 2, size))
        mothers, fathers = genes[np.where(fitness[rivals[0]] >= fitness[rivals[1]], *rivals)]
        crossed = (random.random(genes.shape) < 0.5) & (random.random((size, 1)) < _CROSSOVER)
        children = np.where(crossed, fathers, mothers)
        children = np.where(random.random(genes.shape) < _MUTATION, fresh(), children)
        children[0], genes = genes[fitness.argmax()], children
        fitness, chosen = judge(genes)
    best = genes[fitness.argmax()]
    return np.unique(best[best > 0]), int(chosen[fitness.argmax()])


def evolved(pool: Dataset, settings: DisjunctSettings, banned: tuple[int, ...]) -> list[Rule]:
    """Return rules in order for some rows, and then a default."""
    random, rules = np.random.default_rng(settings.random_state or 0), list[Rule]()
    pool = pool.sample(_MOST_ROWS, random)
    conditions, tester = (
        _conditions(pool, banned),
        Tester(pool.schema, pool.matrix, pool.pieces.rows),
    )
    holds = np.array([np.ones(len(pool), bool), *map(tester.holds, conditions)])
    classes = np.eye(pool.width - 1)[pool.codes] * pool.pieces.weight[:, None]
    while len(classes) > _LEFT_OVER and len(rules) < _MOST_RULES:
        genes, decision = _evolve(holds, classes, settings, random)
        left = ~holds[genes].all(axis=0)
        if left.all() or not left.any():
            break
        rules.append(Rule(tuple(conditions[gene - 1] for gene in genes.tolist()), decision))
        holds, classes = holds[:, left], classes[left]
        progress.report(1 - len(classes) / len(pool))
    shares = classes.sum(axis=0, keepdims=True) / classes.sum()
    return [*rules, Rule((), int(pool.schema.target.decide(shares)[0]))]
