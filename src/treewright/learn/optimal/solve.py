"""The anytime search: a greedy tree, then better subtrees from the bottom up, then the proof."""

import time
from dataclasses import replace

import numpy as np

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.errors import SettingError, listing
from treewright.kernels.optimal import ANY_SIZE
from treewright.learn.costs import grow_for_costs
from treewright.learn.optimal.lanes import Lanes, Outcome, fits_in
from treewright.learn.optimal.problem import Aim, Posed
from treewright.learn.plan import UNLIMITED, Plan
from treewright.learn.pruning.risks import cheapest, errors
from treewright.learn.recount import recount, rows_below
from treewright.learn.surgery import graft, subtree
from treewright.model.nodes import Address, Nodes
from treewright.model.proof import Proof
from treewright.model.split import Split
from treewright.settings import Settings, described

DEPTH = 3
_FOR_BOUNDS = 0.15
"""The share of the time that is kept for a bound, in case the search cannot finish."""

_GREEDY_ONLY = {"criterion", "missing", "min_samples_leaf", "min_samples_split", "significance"}
_GREEDY_ONLY |= {"min_weight_fraction_leaf", "min_impurity_decrease", "monotonic_cst"}


class _Search:
    """The best tree so far below one node, and what is known of the best that there is."""

    def __init__(
        self,
        data: Dataset,
        plan: Plan,
        settings: Settings,
        limits: tuple[int, int],
        seconds: float,
        total: float,
    ) -> None:
        self.data, self.plan, (self.depth, self.leaves) = data, plan, limits
        smallest = settings.algorithm == "smallest"
        self.aim = Aim(
            smallest, plan.nominal == "values", (settings.ccp_alpha or 0) * total, plan.banned
        )
        self.memory, self.seconds = settings.max_memory << 20, seconds
        greedy = replace(plan, top=None, one_level=False, max_depth=self.depth)
        greedy = replace(greedy, missing="branch" if self.aim.by_value else "learn")
        greedy = replace(greedy, max_leaves=None if self.leaves >= ANY_SIZE else self.leaves)
        nodes = grow_for_costs(data, greedy)
        prices = self.aim.price * np.maximum(nodes.records["branches"] - 1, 0)
        self.nodes = cheapest(nodes, errors(nodes, nodes.stats, data.schema.target), prices)
        self.bound, self.stopped, self.floor, self.start = 0.0, "", 0.0, time.monotonic()

    def errors(self, nodes: Nodes) -> float:
        return float(errors(nodes, nodes.stats, self.data.schema.target)[nodes.is_leaf].sum())

    def loss(self, nodes: Nodes, floor: float) -> float:
        """Return a tree's loss as the kernels count it: beyond what no tree can avoid."""
        if self.aim.smallest:
            return len(nodes) - 1.0
        return self.errors(nodes) - floor + self.aim.price * (nodes.n_leaves - 1)

    def _tree(self, posed: Posed, found: Outcome) -> Nodes:
        def stump(rows: Array) -> Split | None:
            own = Posed(posed.data.take(rows), self.aim)
            best = Lanes(own.problem(), 1, 2, self.memory, 1).search(np.inf, np.inf, lambda _: None)
            return (
                None if best.parts is None else own.outline(best.parts, best.root, stump).splits[0]
            )

        assert found.parts is not None
        outline = posed.outline(found.parts, found.root, stump)
        return recount(outline.nodes(self.data.schema), posed.data, self.plan.threads)

    def _report(self, done: float) -> None:
        progress.report(min(max(done, (time.monotonic() - self.start) / self.seconds), 1))

    def _improve(self, at: Address, posed: Posed, lanes: Lanes, bound: float, share: float) -> bool:
        """Put in a better subtree if one is below a bound. Return whether that is settled."""
        until = self.start + share * self.seconds
        try:
            self.stopped = lanes.search(
                bound, until, lambda done: self._report(done * (not at))
            ).stopped
        finally:
            if lanes.best.parts is not None:
                self.nodes = graft(self.nodes, {at: self._tree(posed, lanes.best)})
        return not self.stopped

    def _lanes(self, posed: Posed, depth: int, leaves: int) -> Lanes | None:
        if min(*posed.shape, depth) < 1 or min(posed.shape[1], leaves) < 2:
            return None
        if not fits_in(posed.shape, self.memory):
            self.stopped = "memory"
            return None
        return Lanes(posed.problem(), depth, leaves, self.memory, self.plan.threads)

    def _polish(self, share: float) -> None:
        """Solve each subtree, the deepest first. That is quick, and lowers the root's bound."""
        first, waiting = self.nodes, [(0, self.data)]
        for node, rows in waiting:
            deep = first.records["depth"][node] + 3 <= self.depth
            for branch, child in enumerate(first.children(node) if deep else ()):
                waiting.append((child, rows_below(first, node, branch, rows, self.plan.threads)))
        for node, rows in waiting[:0:-1]:
            at = first.address_of(node)
            old = subtree(self.nodes, at)
            if time.monotonic() > self.start + share * self.seconds:
                return
            if not len(rows) or (self.aim.smallest and len(old) <= 3):
                continue
            spare = self.leaves - (self.nodes.n_leaves - old.n_leaves)
            posed = Posed(rows, self.aim)
            if lanes := self._lanes(posed, self.depth - len(at), spare):
                self._improve(at, posed, lanes, self.loss(old, posed.unavoidable), share)

    def run(self) -> None:
        """Search until the tree is proven, or time or memory runs out."""
        if not self.aim.smallest and self.loss(self.nodes, 0) == 0:
            return
        posed = Posed(self.data, self.aim)
        self.floor = posed.unavoidable
        self._polish(0.3 if self.aim.smallest else 0.5)
        self.stopped = ""
        lanes = self._lanes(posed, self.depth, self.leaves)
        if lanes is None:
            return
        loss = self.loss(self.nodes, self.floor)
        if not self.aim.smallest and self._improve((), posed, lanes, loss, 1 - _FOR_BOUNDS):
            return
        # A low bound is quick to prove, so bounds are raised step by step.
        while (loss := self.loss(self.nodes, self.floor)) > self.bound * (1 + 1e-9):
            bound = self.bound + 1 if self.aim.smallest else min(1.5 * self.bound + loss / 50, loss)
            if not self._improve((), posed, lanes, bound, 1.0):
                return
            self.bound = bound

    def proof(self) -> Proof:
        """Say how good the tree is."""
        smallest, loss = self.aim.smallest, self.loss(self.nodes, self.floor)
        base = 1.0 if smallest else self.floor
        bound = min(self.bound, loss) if self.stopped else loss
        target = self.data.schema.target
        measure = "cost" if target.costs else "errors" if target.classes else "squared error"
        measure += " with the price of the leaves" * bool(self.aim.price)
        return Proof(
            "nodes" if smallest else measure, loss + base, bound + base, self.floor, self.stopped
        )


def _check(plan: Plan, settings: Settings, open_leaves: int) -> None:
    name = f"algorithm {settings.algorithm!r}"
    given = sorted(_GREEDY_ONLY & described(settings).keys()) + ["pruning"] * (
        plan.pruning != "none"
    )
    if given:
        raise SettingError(f"{name} cannot honour {listing(given)}. Leave that out, or use 'cart'.")
    if plan.numeric != "threshold" or plan.nominal == "merged" or plan.max_terms > 1:
        raise SettingError(f"{name} takes splits 'binary' or 'multiway'. Choose one of them.")
    if (plan.max_leaves or UNLIMITED) < UNLIMITED and (plan.nominal == "values" or open_leaves > 1):
        raise SettingError(
            f"{name} can limit the leaves only of two-way splits, and below one node. "
            "Use max_depth, or ccp_alpha for a price."
        )
    sized = {"max_depth", "max_leaf_nodes", "ccp_alpha"} & described(settings).keys()
    if settings.algorithm == "smallest" and (sized or plan.one_level):
        raise SettingError(f"{name} fits every row, at any size. To limit that, use 'optimal'.")


def optimal_tree(data: Dataset, plan: Plan, settings: Settings) -> Nodes:
    """Return the best tree below any given splits. The plan may keep its proof."""
    nodes = plan.top if plan.top is None else recount(plan.top, data, plan.threads)
    leaves = (
        [0]
        if nodes is None
        else (nodes.is_leaf & (nodes.records["fixed"] == 0)).nonzero()[0].tolist()
    )
    _check(plan, settings, len(leaves))
    most = min(plan.max_leaves or ANY_SIZE, ANY_SIZE)
    by_default = settings.algorithm == "optimal" and settings.max_depth is None and most == ANY_SIZE
    parts, proofs, end = {}, [], time.monotonic() + settings.time_limit
    for place, leaf in enumerate(leaves):
        at, rows = () if nodes is None else nodes.address_of(leaf), data
        for depth, branch in enumerate(at):
            assert nodes is not None
            rows = (
                rows_below(nodes, nodes.node_at(at[:depth]), branch, rows, 1) if len(rows) else rows
            )
        depth = min(
            DEPTH if by_default else plan.max_depth - len(at), 1 if plan.one_level else UNLIMITED
        )
        if not len(rows) or depth < 0:
            continue
        spare = most - (nodes.n_leaves - 1 if nodes is not None and most < ANY_SIZE else 0)
        seconds = settings.time_limit if place == 0 else end - time.monotonic()
        seconds = max(seconds / (len(leaves) - place), 1e-3)
        search = _Search(
            rows, plan, settings, (depth, spare), seconds, float(data.pieces.weight.sum())
        )
        try:
            with progress.part(place / len(leaves), (place + 1) / len(leaves)):
                search.run()
        except KeyboardInterrupt:
            if plan.proofs is None:
                raise
            search.stopped, end = "interrupt", 0
        parts[at] = search.nodes
        proofs.append(search.proof())
    if plan.proofs is not None and proofs:
        plan.proofs.append(Proof.of_all(proofs))
    if nodes is None:
        return parts[()]
    return replace(graft(nodes, parts), remarks=nodes.remarks)
