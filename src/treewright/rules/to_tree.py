"""The tree that predicts what some rules do."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from treewright.errors import DataError
from treewright.model.condition import Or
from treewright.model.nodes import MAKERS, Address, Remark
from treewright.model.outline import Outline
from treewright.model.split import Split
from treewright.rules.cells import Cells, key_of
from treewright.rules.rule import Rule
from treewright.schema import Target

MOST_LEAVES = 10_000

_MOST_WORK = 6_000_000
"""How many times a rule may be set against a test: about a second's worth."""

_OFFERING = 4
"""The first so many rules at a node offer their conditions as tests."""

Needs = dict[int, int]
"""The cells in which each subject must lie, by the subject's number."""


@dataclass
class _Node:
    possible: Needs
    live: list[tuple[int, Needs]]
    """The rules that may yet fire, each with what it still needs."""
    split: Split | None = None
    children: list[_Node] = field(default_factory=list)
    outcome: tuple[float, str] | None = None


class _Builder:
    def __init__(self, rules: Sequence[Rule], conflicts: str) -> None:
        self.rules, self.by_vote, self.work = rules, conflicts == "vote", 0
        self.outcomes = [(rule.decision, rule.action) for rule in rules]
        grouped: dict[Hashable, list[Or]] = {}
        usable = [
            (i, rule) for i, rule in enumerate(rules[:-1]) if all(c.parts for c in rule.conditions)
        ]
        for condition in dict.fromkeys(c for _, rule in usable for c in rule.conditions):
            grouped.setdefault(key_of(condition), []).append(condition)
        self.cells = [Cells(conditions) for conditions in grouped.values()]
        masks = {
            condition: (subject, self.cells[subject].mask(condition))
            for subject, conditions in enumerate(grouped.values())
            for condition in conditions
        }
        self.root = _Node({}, [])
        for place, rule in usable:
            needs: Needs = {}
            for subject, mask in map(masks.__getitem__, rule.conditions):
                needs[subject] = needs.get(subject, -1) & mask
            if all(needs.values()):
                unmet = {s: mask for s, mask in needs.items() if mask != self.cells[s].everything}
                self.root.live.append((place, unmet))

    def _settled(self, node: _Node) -> tuple[float, str] | None:
        """Return what every row at a node gets, if no further test could change it."""
        fired = [place for place, needs in node.live if not needs]
        if fired and not self.by_vote:
            node.live = [rule for rule in node.live if rule[0] <= fired[0]]
        outcomes = {self.outcomes[place] for place, _ in node.live}
        outcomes |= set() if fired else {self.outcomes[-1]}
        if len(outcomes) == 1:
            return outcomes.pop()
        if len(fired) < len(node.live):
            return None
        votes: dict[float, float] = {}
        for rule in (self.rules[place] for place in fired):
            votes[rule.decision] = votes.get(rule.decision, 0) + rule.vote
        winner = max(sorted(votes), key=votes.__getitem__)
        return next(self.outcomes[place] for place in fired if self.outcomes[place][0] == winner)

    def _best_test(self, node: _Node) -> tuple[int, int]:
        """Return the test that sends the fewest rules both ways; of those that tie, the first."""
        offers = {
            (subject, test & possible): possible
            for _, needs in islice((rule for rule in node.live if rule[1]), _OFFERING)
            for subject, mask in needs.items()
            for possible in [node.possible.get(subject, self.cells[subject].everything)]
            for test in self.cells[subject].tests(mask)
            if test & possible not in (0, possible)
        }
        best, least = (0, 0), len(node.live) + 1
        for (subject, inside), possible in offers.items():
            outside, both = possible & ~inside, 0
            for _, needs in node.live:
                self.work += 1
                mask = needs.get(subject, possible)
                both += bool(mask & inside and mask & outside)
                if both >= least:
                    break
            else:
                best, least = (subject, inside), both
            if least == 0:
                break
        return best

    def expand(self, node: _Node) -> None:
        """Give a node its outcome, or a split and two children."""
        node.outcome = self._settled(node)
        if node.outcome is None:
            subject, inside = self._best_test(node)
            possible = node.possible.get(subject, self.cells[subject].everything)
            node.split = self.cells[subject].split(inside, possible)
            for side in (inside, possible & ~inside):
                child = _Node(node.possible | {subject: side}, [])
                for place, needs in node.live:
                    if subject in needs and not side & ~needs[subject]:
                        child.live.append((place, {s: m for s, m in needs.items() if s != subject}))
                    elif side & needs.get(subject, side):
                        child.live.append((place, needs))
                node.children.append(child)
            self.work += 4 * len(node.live)
        node.live, node.possible = [], {}


def outline_of(rules: Sequence[Rule], conflicts: str, target: Target) -> Outline:
    """Return the splits, and a decision for each leaf. The last rule is the default."""
    builder = _Builder(rules, conflicts)
    made = [builder.root]
    for node in made:
        builder.expand(node)
        made += node.children
        if len(made) > 2 * MOST_LEAVES or builder.work > _MOST_WORK:
            raise DataError(
                f"As a tree, these rules pass the limit of {MOST_LEAVES:,} leaves, or take too "
                "long to sort out: rules on other columns repeat below each. Use fewer rules."
            )
    for node in reversed(made):
        if node.children and node.children[0].outcome == node.children[1].outcome is not None:
            node.outcome, node.split, node.children = node.children[0].outcome, None, []
    listed: list[tuple[_Node, Address]] = [(builder.root, ())]
    remarks = {}
    for node, at in listed:
        listed += [(child, (*at, branch)) for branch, child in enumerate(node.children)]
        if node.outcome is not None:
            decision, action = node.outcome
            remarks[at] = Remark(
                "", action, target.classes[int(decision)] if target.classes else decision
            )
    return Outline(
        [node.split for node, _ in listed], [MAKERS.index("rules")] * len(listed), remarks
    )
