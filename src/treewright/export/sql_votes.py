"""From a committee's totals in SQL to its prediction and probabilities."""

from typing import NamedTuple

import numpy as np

from treewright.export.plan import Panel
from treewright.export.sql_terms import Terms, in_groups

_FARTHEST = 300
"""Exponents stay within this, since some engines refuse to overflow or underflow."""


class Totals(NamedTuple):
    """An expression for each class's total, or for the number."""

    panel: Panel
    terms: Terms
    totals: list[str]

    def probability(self, position: int) -> str:
        """Return the probability of one class."""
        own, greatest = self.totals[position], self.terms.greatest
        if not self.panel.committee.exponential:
            return f"(-{greatest([f'-{own}', '-1e0'])})"
        limit = str(-_FARTHEST)
        gaps = (
            greatest([f"{t} - {own}", limit]) for k, t in enumerate(self.totals) if k != position
        )
        powers = [f"EXP(-{greatest([f'-{gap}', limit])})" for gap in gaps]
        return f"(1e0 / ({in_groups(['1e0', *powers], ' + '.join)}))"

    def prediction(self) -> str:
        """Return the class or the number."""
        target, number, count = self.panel.target, self.terms.number, len(self.totals)
        if not target.classes:
            return self.totals[0]
        start, merits = target.merits(np.zeros((1, count)))[0], self.totals
        if target.costs:
            chances = [self.probability(k) for k in range(count)]
            merits = [
                " + ".join(
                    [
                        "0",
                        *(
                            f"{number(f)} * {p}"
                            for f, p in zip(own, chances, strict=True)
                            if abs(f) > 1e-18
                        ),
                    ]
                )
                for own in (target.merits(np.eye(count)) - start).T.tolist()
            ]
        sums = [
            f"{own} + {number(first)}" for own, first in zip(merits, start.tolist(), strict=True)
        ]
        return self.terms.largest(sums, [self.terms.label(label) for label in target.classes])

    def added(self) -> dict[str, str]:
        """Return the columns that a SELECT adds."""
        chances = {
            name: self.probability(k) for k, name in enumerate(self.panel.target.chance_names)
        }
        return {"prediction": self.prediction(), **chances}
