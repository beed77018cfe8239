"""Checking an exercise. A check returns what is still wrong, or nothing; a question its answers."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from treewright.building.builder import Builder
from treewright.errors import counted
from treewright.export.sentences import sentence
from treewright.learn.assemble import over_leaves
from treewright.learn.pruning.risks import errors
from treewright.model.nodes import Address
from treewright.model.paths import path_to
from treewright.workbench.course.figures import Figures, leaders, quarter, scores_at, unavoidable
from treewright.workbench.course.tables import holdout_errors

_NONE = "none of them"
_SLACK = 0.05


class Record(Struct, forbid_unknown_fields=True):
    """How far a student has come on one page."""

    reached: int = 0
    """How many goals are met."""
    visits: int = 0
    """How many nodes reduced-error pruning has looked at."""
    kept: list[tuple[int, float, float]] = []
    """The nodes, training errors and holdout errors of the trees that fitted the training rows."""
    sets: bytes = b""
    """The roles of the rows that those trees were scored with."""


class Attempt(NamedTuple):
    """A student's work on a page."""

    builder: Builder
    figures: Figures
    record: Record

    def where(self, at: Address) -> str:
        """Name a node."""
        tree = self.builder.tree
        return sentence(path_to(tree.nodes, tree.schema, at)) if at else "the root"


def _fits(attempt: Attempt) -> str:
    wrong = attempt.builder.performance()["incorrect"][0]
    if wrong <= unavoidable(attempt.builder._moment) + 1e-9:
        return ""
    return (
        f"The tree gets {counted(round(wrong), 'training row')} wrong. Split a leaf that is mixed."
    )


def _smallest(attempt: Attempt) -> str:
    nodes, least = attempt.builder.tree.n_nodes, attempt.figures.smallest
    larger = f"Your tree has {nodes} nodes, and {least} are enough."
    return _fits(attempt) or larger * (nodes > least)


def _greedy(attempt: Attempt) -> str:
    tree = attempt.builder.tree
    for node in (~tree.nodes.is_leaf).nonzero()[0].tolist():
        at, column = tree.nodes.address_of(node), tree.schema.names[tree.nodes.tested_at(node)[0]]
        if column not in leaders(scores_at(attempt.builder, at), "gain"):
            return f"At {attempt.where(at)}, another column has a higher gain than {column}."
    return "The root has no split yet." * (tree.n_nodes == 1)


def _held(attempt: Attempt) -> str:
    held = len(attempt.builder._moment.holdout)
    return f"The holdout set has {counted(held, 'row')}." * (held < quarter(attempt.builder))


def keep(attempt: Attempt) -> None:
    """Note the scores of a tree that fits the training rows, to compare others with."""
    builder, record = attempt.builder, attempt.record
    if record.sets != (roles := builder._moment.state.roles):
        record.sets, record.kept, record.reached = roles, [], min(record.reached, 1)
    if not _held(attempt) and not _fits(attempt):
        wrong = builder.performance()["incorrect"]
        own = (builder.tree.n_nodes, wrong[0], wrong[1])
        record.kept = sorted({*record.kept, own})


def _two_sizes(attempt: Attempt) -> str:
    sizes = {nodes for nodes, *_ in attempt.record.kept}
    if len(sizes) > 1:
        return ""
    return _held(attempt) or _fits(attempt) or "Both trees have the same size. Build another."


def _pruned(attempt: Attempt) -> str:
    builder, start = attempt.builder, attempt.figures.builder
    now, was = holdout_errors(builder), holdout_errors(start)
    start.prune(method="reduced_error")
    best, fewest = holdout_errors(start), start.tree.n_nodes
    start.undo()
    if attempt.record.visits:
        return "The algorithm has been pruning. Press Reset, and prune by hand first."
    if now < was or (now == best and builder.tree.n_nodes < max(start.tree.n_nodes, fewest + 1)):
        return ""
    scores = f"The tree gets {now:,.0f} holdout rows wrong, and at first it got {was:,.0f}."
    return scores + " A better cut exists." * (best < was)


def visiting_order(builder: Builder) -> list[Address]:
    """Return a tree's inner nodes, each after all that are below it."""
    nodes = builder.tree.nodes
    return [nodes.address_of(n) for n in (~nodes.is_leaf).nonzero()[0].tolist()[::-1]]


def visit(attempt: Attempt) -> tuple[Address, str]:
    """Take the next step of reduced-error pruning from the first tree, and say what it weighed."""
    builder, record, order = (
        attempt.builder,
        attempt.record,
        visiting_order(attempt.figures.builder),
    )
    record.visits = record.visits % len(order) + 1 if order else 0
    builder.jump(0)
    at: Address = ()
    said = "The tree is one leaf, so there is nothing to prune."
    for at in order[: record.visits]:
        moment, where = builder._moment, attempt.where(at)
        wrong = errors(moment.nodes, moment.held_stats, moment.schema.target)
        node = moment.nodes.index_of(at)
        split, leaf = over_leaves(moment.nodes, wrong)[node], wrong[node]
        if leaf <= split:
            builder.prune(at)
        said = (
            f"Step {record.visits} of {len(order)}, at {where}. Holdout errors: {split:,.0f} with "
            f"the split, {leaf:,.0f} as a leaf. So it {'is pruned' if leaf <= split else 'stays'}."
        )
    return at, said


def _visited(attempt: Attempt) -> str:
    left = len(visiting_order(attempt.figures.builder)) - attempt.record.visits
    return f"The algorithm has {counted(left, 'node')} left to look at." * (left > 0)


def rival(attempt: Attempt) -> Builder:
    """Return the algorithm's tree on the same training rows."""
    builder = attempt.figures.tables.builder("plane")
    builder.grow()
    return builder


def _drawn(attempt: Attempt) -> str:
    builder, tree = attempt.builder, attempt.builder.tree
    if not tree.nodes.records["n_terms"].any():
        return "The tree has no drawn split yet."
    simple = attempt.figures.tables.builder("plane")
    simple.grow(pruning="none", max_leaf_nodes=len(tree.classes))
    own, wanted = builder.performance()["accuracy"][0], simple.performance()["accuracy"][0] - _SLACK
    if round(own, 2) >= round(wanted, 2):
        return ""
    return f"Your tree gets {own:.0%} of the training rows right. Reach {wanted:.0%}."


CHECKS: dict[str, Callable[[Attempt], str]] = {
    "fits": _fits,
    "smallest": _smallest,
    "greedy": _greedy,
    "greedy and fits": lambda attempt: _greedy(attempt) or _fits(attempt),
    "held": _held,
    "held and fits": lambda attempt: _held(attempt) or _fits(attempt),
    "two sizes": _two_sizes,
    "pruned": _pruned,
    "visited": _visited,
    "drawn": _drawn,
}


class Question(NamedTuple):
    """Some answers to choose from, and those that are right."""

    options: list[str]
    right: list[str]


def _best_by(score: str) -> Callable[[Attempt], Question]:
    def ask(attempt: Attempt) -> Question:
        root = attempt.figures.root
        return Question(root["column"].to_list(), leaders(root, score))

    return ask


def _mattering(attempt: Attempt) -> Question:
    tree, label = attempt.builder.tree, attempt.figures.tables.label
    others, node = [name for name in tree.schema.names if name != label], 0
    while (split := tree.split(node)) and split.column == label:
        node = tree.nodes.children(node)[split.branches[-1] or 0]
    tested = list(split.columns) if split else [_NONE]
    return Question([*others, _NONE], tested)


def _better(gap: float, *options: str) -> Question:
    return Question([*options, "they tie"], [options[gap > 0] if gap else "they tie"])


QUESTIONS: dict[str, Callable[[Attempt], Question]] = {
    "best ratio": _best_by("gain_ratio"),
    "best p": _best_by("p_adjusted"),
    "mattering": _mattering,
    "better size": lambda a: _better(
        a.record.kept[0][2] - a.record.kept[-1][2] if a.record.kept else 0,
        "the smaller",
        "the larger",
    ),
    "better maker": lambda a: _better(
        holdout_errors(a.builder) - holdout_errors(rival(a)), "mine", "the algorithm's"
    ),
}
