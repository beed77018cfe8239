"""Simplifying a tree's rules, after C4.5rules (Quinlan 1993).

Each rule loses the conditions that do not lower its pessimistic error. The rules are put in order
of confidence, and those are kept that, with a default, describe the rows in the fewest bits.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.folds import stratified_holdout
from treewright.errors import DataError, SettingError
from treewright.learn.weights import cost_factors
from treewright.model.condition import InSet, Interval, IsBlank, Or
from treewright.model.paths import Path, as_met
from treewright.rules.rule import Rule, Tester

MOST_RULES = 5000

_MOST_ROWS = 50_000
_MOST_CELLS = 100_000_000
"""Rules times rows. More rows than either limit allows are sampled."""

_THEORY = 0.25
"""What a bit of the rules counts for against a bit of their errors. Rules repeat each other."""

_DEFAULTS_TRIED = 3


class _Rows:
    """The rows that rules are judged on."""

    def __init__(self, data: Dataset, confidence: float) -> None:
        self.data, self.y, self.confidence = data, data.codes, confidence
        self.tester = Tester(data.schema, data.matrix, data.pieces.rows)
        self.tried = cache(lambda condition: _Tried(condition, self))
        self.weight = data.pieces.weight
        if data.schema.target.costs:
            self.weight = self.weight * cost_factors(data)[self.y]

    def pessimism(self, errors: Array, weights: Array) -> Array:
        """Return the upper confidence bound on some error rates."""
        from scipy.special import betaincinv  # noqa: PLC0415

        right = np.maximum(weights - errors, 1e-9)
        return np.asarray(betaincinv(errors + 1, right, 1 - self.confidence))


def _loosenings(condition: Or) -> list[Or | None]:
    """Return the ways to ask less: nothing at all, one bound of two, or blanks as well."""
    first, options = condition.parts[0], list[Or | None]([None])
    alone = not any(isinstance(part, Interval) for part in condition.parts[1:])
    if isinstance(first, Interval) and None not in (first.low, first.high) and alone:
        for loose in (replace(first, low=None), replace(first, high=None)):
            options.append(Or((loose, *condition.parts[1:])))
    if (
        first.subject.has_blanks
        and isinstance(first, Interval | InSet)
        and len(condition.parts) == 1
    ):
        options.append(Or((first, IsBlank(first.subject))))
    return options


class _Tried:
    """A condition, the rows that fail it, and the ways to ask less."""

    def __init__(self, condition: Or, rows: _Rows) -> None:
        self.condition, self._rows, self.fails = condition, rows, ~rows.tester.holds(condition)

    @cached_property
    def looser(self) -> list[_Tried | None]:
        return [self._rows.tried(new) if new else None for new in _loosenings(self.condition)]


def _generalised(conditions: Path, label: int, rows: _Rows) -> tuple[Path, Array]:
    """Loosen one condition at a time, while the pessimistic error does not rise.

    With the conditions come the rows that they cover.
    """
    kept, failed = list(map(rows.tried, conditions)), np.zeros(len(rows.y), np.int16)
    for old in kept:
        failed += old.fails
    while kept:
        near = np.flatnonzero(failed <= 1)
        weight, covered = rows.weight[near], failed[near] == 0
        moves = [(place, new) for place, old in enumerate(kept) for new in old.looser]
        freed = [old.fails[near] for old in kept]
        gained = [freed[p] if new is None else freed[p] > new.fails[near] for p, new in moves]
        amounts = (
            np.array([*gained, covered]) @ np.array([weight * (rows.y[near] != label), weight]).T
        )
        amounts[:-1] += amounts[-1]
        bounds = rows.pessimism(*amounts.T)
        # Letting blanks in makes a rule longer, so it has to help.
        bounds[:-1] += [
            1e-9 if new and len(new.condition.parts) > len(kept[p].condition.parts) else -1e-12
            for p, new in moves
        ]
        if (best := int(bounds.argmin())) == len(moves):
            break
        place, new = moves[best]
        failed -= kept[place].fails
        if new is not None:
            failed += new.fails
        kept[place : place + 1] = [] if new is None else [new]
    return tuple(own.condition for own in kept), failed == 0


def _bits(conditions: Path, rows: _Rows) -> float:
    """Return the bits that state a rule, in any order of its conditions."""
    bits = math.log2(rows.data.width - 1) - math.lgamma(len(conditions) + 1) / math.log(2)
    for first in (condition.parts[0] for condition in conditions):
        bits += math.log2(len(rows.data.schema.columns))
        if isinstance(first, InSet):
            count = len(getattr(first.subject, "levels", ()))
            bits += math.log2(math.comb(count, len(first.levels)))
        elif isinstance(first, Interval):
            bounds = (first.low is not None) + (first.high is not None)
            bits += bounds * (1 + math.log2(len(rows.y)) / 2)
    return max(bits, 1.0)


class _Selection:
    """Some ordered rules, of which a subset is in use."""

    def __init__(self, covers: Array, labels: Array, bits: Array, rows: _Rows) -> None:
        self.covers, self.bits, self.rows, self.labels = covers, bits * _THEORY, rows, labels
        self._by_row = np.zeros((len(rows.y), len(covers) + 1), bool)
        """The rules that cover each row. The default is the last."""
        for rule, cover in enumerate([*covers, slice(None)]):
            self._by_row[:, rule][cover] = True
        self.total, self.other_classes = float(rows.weight.sum()), max(rows.data.width - 2, 1)

    def _exceptions(self, errors: float) -> float:
        errors = min(max(errors, 0.0), self.total)
        # Beyond chance, more errors must not come cheaper.
        known = min(errors, self.total * self.other_classes / (self.other_classes + 1))
        ways = (
            math.lgamma(self.total + 1)
            - math.lgamma(known + 1)
            - math.lgamma(self.total - known + 1)
        )
        return ways / math.log(2) + known * math.log2(self.other_classes) + errors - known

    def best(self, default: int) -> tuple[float, Array]:
        """Drop or restore one rule at a time while that saves bits. Return bits and rules."""
        covers, (y, weight), count = self.covers, (self.rows.y, self.rows.weight), len(self.covers)
        labels, used = np.append(self.labels, default), np.ones(count + 1, bool)
        first = self._by_row.argmax(axis=1)
        errors, changed = float(weight @ (labels[first] != y)), True
        while changed:
            changed = False
            for rule in range(count - 1, -1, -1):
                if used[rule]:
                    own = np.flatnonzero(first == rule)
                    backing = self._by_row[own, rule + 1 :] & used[rule + 1 :]
                    after = rule + 1 + backing.argmax(axis=1)
                else:
                    own = np.flatnonzero(covers[rule] & (first > rule))
                    after = np.full(len(own), rule)
                more = weight[own] @ (labels[after] != y[own]) - weight[own] @ (
                    labels[first[own]] != y[own]
                )
                theory = -self.bits[rule] if used[rule] else self.bits[rule]
                if self._exceptions(errors + more) - self._exceptions(errors) + theory < -1e-9:
                    used[rule], first[own], errors, changed = (
                        not used[rule],
                        after,
                        errors + more,
                        True,
                    )
        return self._exceptions(errors) + float(self.bits @ used[:-1]), used[:-1]


def simplified(rules: Sequence[Rule], data: Dataset, confidence: float, seed: int) -> list[Rule]:
    """Return fewer and shorter rules in order, then a default. They are not yet counted."""
    if not data.classify:
        raise SettingError("Only rules for classes can be pruned. Prune the tree instead.")
    if len(rules) > MOST_RULES:
        raise DataError(
            f"There are {len(rules):,} rules, and the limit for pruning is {MOST_RULES:,}. "
            "Prune the tree first, or set max_leaf_nodes."
        )
    if len(data) > (most := min(_MOST_ROWS, _MOST_CELLS // max(len(rules), 1))):
        data = data.take(stratified_holdout(data, most / len(data), np.random.default_rng(seed)))
    rows, found = _Rows(data, confidence), dict[frozenset[Or], tuple[float, Rule, Array]]()
    for place, rule in enumerate(rules):
        progress.report(place / len(rules))
        conditions, label = tuple(map(as_met, rule.conditions)), int(rule.decision)
        if not all(condition.parts for condition in conditions):
            continue
        conditions, cover = _generalised(conditions, label, rows)
        if conditions and frozenset(conditions) not in found:
            counts = np.bincount(rows.y[cover], rows.weight[cover], data.width - 1)
            if counts.any() and counts.argmax() == label:
                sureness = (counts[label] + 1) / (counts.sum() + 2)
                found[frozenset(conditions)] = (
                    sureness,
                    Rule(conditions, label, action=rule.action),
                    cover,
                )
    ranked = sorted(found.values(), key=lambda own: -own[0])
    kept, totals = [rule for _, rule, _ in ranked], np.bincount(rows.y, rows.weight)
    if not kept:
        return [Rule((), int(totals.argmax()))]
    covers, labels = np.array([cover for *_, cover in ranked]), np.array([r.decision for r in kept])
    selection = _Selection(
        covers, labels, np.array([_bits(r.conditions, rows) for r in kept]), rows
    )
    defaults = np.argsort(-totals, kind="stable")[:_DEFAULTS_TRIED].tolist()
    used, default = min(((selection.best(k), k) for k in defaults), key=lambda own: own[0][0])
    left = ~covers[used[1]].any(axis=0)
    votes = np.bincount(rows.y[left], rows.weight[left], len(totals)) + totals / totals.sum()
    default = int(votes.argmax()) if left.any() else int(totals.argmax())
    return [*(rule for rule, use in zip(kept, used[1], strict=True) if use), Rule((), default)]
