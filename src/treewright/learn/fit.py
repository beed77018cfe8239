"""Learning a whole tree from settings."""

from dataclasses import replace
from typing import Any

from treewright import progress
from treewright.data.dataset import Dataset
from treewright.data.folds import held_apart, in_standard_form
from treewright.errors import SuspectColumnWarning, warn
from treewright.learn.assemble import signed
from treewright.learn.auto import learn_default, wants_teacher
from treewright.learn.costs import grow_for_costs
from treewright.learn.m5 import with_equations
from treewright.learn.monotone import monotone
from treewright.learn.optimal.solve import optimal_tree
from treewright.learn.plan import SEARCHES, Plan, criterion_of, plan_for, pruning_of
from treewright.learn.pruning.by_name import prune_on_training_rows
from treewright.learn.pruning.cost_complexity import Subtrees, cross_validated_price, default_risk
from treewright.learn.pruning.pessimistic import collapse
from treewright.learn.pruning.reduced_error import prune_on_held_out
from treewright.learn.recount import recount
from treewright.learn.surgery import hand_made_part
from treewright.learn.suspects import suspects
from treewright.learn.weights import evidence_unit, with_class_weights
from treewright.model.nodes import Nodes
from treewright.model.proof import Proof
from treewright.settings import Settings


def _draws_at_random(settings: Settings) -> bool:
    pruning = pruning_of(settings)
    validates = pruning == "cost_complexity" and settings.ccp_alpha is None
    return (
        validates
        or pruning in ("teacher", "reduced_error")
        or criterion_of(settings) == "permutation"
    )


def _grown(data: Dataset, plan: Plan) -> Nodes:
    nodes = grow_for_costs(data, plan) if plan.grown is None else plan.grown
    return collapse(nodes, data.schema.target) if plan.quinlan else nodes


def _by_cost_complexity(data: Dataset, plan: Plan, settings: Settings) -> Nodes:
    risk = settings.ccp_risk or default_risk(data.schema.target, plan.criterion)

    def subtrees(rows: Dataset) -> Subtrees:
        return Subtrees(_grown(rows, plan), data.schema.target, risk)

    if settings.ccp_alpha is not None:
        return subtrees(data).at(settings.ccp_alpha)
    first = 1 / (settings.ccp_folds + 1)
    with progress.part(0, first):
        whole = subtrees(data)
    with progress.part(first, 1):
        rule = settings.ccp_folds, settings.ccp_rule == "one_se"
        return whole.at(
            cross_validated_price(whole, data, subtrees, *rule, plan.seed, plan.threads)
        )


def _by_reduced_error(data: Dataset, plan: Plan, share: float) -> Nodes:
    if data.size < 2:
        return _grown(data, plan)
    training, held = held_apart(data, share, plan.seed)
    nodes = prune_on_held_out(_grown(training, plan), held, plan.threads)
    return recount(nodes, data, plan.threads)


def doubt(proofs: list[Proof]) -> Proof | None:
    """Return the proof that a fit left, if any, and warn if it falls short."""
    for proof in proofs:
        if not proof.proven or (proof.measure == "nodes" and proof.unavoidable):
            warn(str(proof))
    return proofs[0] if proofs else None


def fit_and_advise(
    data: Dataset, settings: Settings, grown: Nodes | None
) -> tuple[Nodes, Proof | None]:
    """Learn a tree for a person, who is warned of any column that looks like an id or a leak."""
    proofs: list[Proof] = []
    nodes = fit(data, settings, proofs=proofs, grown=grown)
    for note in suspects(nodes, data, settings):
        warn(note, SuspectColumnWarning)
    return nodes, doubt(proofs)


def only_grows(settings: Settings, data: Dataset, plan: Plan) -> bool:
    """Return whether fitting comes to plain growth, which many trees can share."""
    more = plan.max_leaves or plan.quinlan or settings.start or data.schema.target.costs
    return plan.pruning == "none" and settings.algorithm not in (*SEARCHES, "m5") and not more


def fit(
    counted: Dataset,
    settings: Settings,
    top: Nodes | None = None,
    weighed: bool = False,
    **changes: Any,
) -> Nodes:
    """Grow and prune a tree, below any fixed splits. `changes` are made to the plan.

    Rows that are `weighed` have their class weights already.
    """
    if settings.start is not None:
        top = hand_made_part(settings.start.nodes, settings.start.schema, counted.schema)
    if _draws_at_random(settings):
        counted = in_standard_form(counted)
    data = counted if weighed else with_class_weights(counted)
    plan = replace(plan_for(settings, data, top), **changes)
    if settings.algorithm in SEARCHES:
        nodes = optimal_tree(data, plan, settings)
    elif plan.pruning == "teacher":
        plan = replace(plan, unit=evidence_unit(counted, data))
        nodes = learn_default(data, plan, wants_teacher(counted, plan))
    elif plan.pruning == "cost_complexity":
        nodes = _by_cost_complexity(data, plan, settings)
    elif plan.pruning == "reduced_error":
        nodes = _by_reduced_error(data, plan, settings.validation_fraction)
    elif plan.pruning in ("pessimistic", "mdl"):
        nodes = prune_on_training_rows(
            plan.pruning, _grown(data, plan), data, plan.confidence, plan.threads
        )
    else:
        nodes = _grown(data, plan)
    nodes = signed(nodes, settings.algorithm)
    if settings.algorithm == "m5":
        return with_equations(nodes, data, plan.pruning == "m5", plan.threads)
    return monotone(nodes, data.classify, plan.directions)
