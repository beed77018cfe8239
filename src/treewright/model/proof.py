"""What a search for the best tree has established."""

from collections.abc import Sequence
from typing import NamedTuple

_CAUSES = {
    "time": "Time ran out; raise time_limit, or give fewer rows or columns.",
    "memory": "Memory ran out; raise max_memory, or give fewer rows or columns.",
    "interrupt": "The search was interrupted.",
}


def _amount(value: float) -> str:
    return f"{value:,.6g}" if value < 1e6 else f"{value:,.0f}"


class Proof(NamedTuple):
    """The tree has `value` of some `measure`, and no tree within the limits has below `bound`."""

    measure: str
    value: float
    bound: float
    unavoidable: float
    """The errors of any tree, where rows differ only in their targets."""
    stopped: str = ""
    """Why the search ended early: "time", "memory" or "interrupt"."""

    @property
    def proven(self) -> bool:
        """Whether no tree within the limits is better."""
        return not self.stopped or self.bound >= self.value

    @staticmethod
    def of_all(proofs: Sequence[Proof]) -> Proof:
        """Add up the proofs of some subtrees."""
        _, values, bounds, losses, _ = zip(*proofs, strict=True)
        stopped = min((own.stopped for own in proofs if own.stopped), default="")
        return Proof(proofs[0].measure, sum(values), sum(bounds), sum(losses), stopped)

    def __str__(self) -> str:
        own = f"{self.measure.capitalize()}: {_amount(self.value)}."
        if self.proven:
            text = f"{own} It is proven that no tree within the limits does better."
        else:
            text = f"{own} Not proven: the best may be as low as {_amount(self.bound)}. "
            text += _CAUSES[self.stopped]
        if self.measure == "nodes" and self.unavoidable:
            text += (
                f" Some rows contradict others, so {_amount(self.unavoidable)} cannot be fitted."
            )
        return text
