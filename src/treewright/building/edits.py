"""The edits. Each takes a moment and returns the next state, with every count up to date."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from treewright import progress
from treewright.building.pool import Pool
from treewright.building.roles import HOLDOUT, ROLES, TEST, TRAINING, UNUSED
from treewright.building.state import Moment, State
from treewright.classes import class_position
from treewright.data.dataset import Dataset
from treewright.data.inherit import with_levels_of
from treewright.data.summaries import counts_cases
from treewright.data.target import encode_costs
from treewright.data.whole import needs_all_rows
from treewright.errors import SettingError, not_among, warn
from treewright.learn.assemble import cut_back
from treewright.learn.fit import fit
from treewright.learn.monotone import monotone
from treewright.learn.plan import UNLIMITED
from treewright.learn.pruning.by_name import pruned
from treewright.learn.recount import held_out_stats, recount
from treewright.learn.surgery import (
    check_order,
    fixed_part,
    graft,
    rehomed,
    subtree,
    way_to,
    with_remark,
)
from treewright.learn.weights import with_class_weights
from treewright.model.nodes import WEIGHT, Address, Nodes, Remark
from treewright.model.outline import Outline
from treewright.model.proof import Proof
from treewright.model.split import Split, split_at
from treewright.rules.rule import tested_by
from treewright.ruleset import Rules
from treewright.schema import Schema
from treewright.settings import ClassSettings
from treewright.settings.declaring import number, one_of, require, whole
from treewright.tree import Tree

MOST_TEXT = 10_000

PRUNED_ON_HOLDOUT = "The tree's size was chosen with the holdout rows in view."
MOVED = "Some holdout rows helped to choose splits before they were moved."
UNRECOGNISED = "The table changed so much that its rows could not be traced to their old sets."
STARTED = "The tree was made elsewhere, and may have been trained on these holdout rows."
STARTED_ON_TEST = "The tree was made elsewhere, and may have been trained on these test rows."


def _with_nodes(moment: Moment, nodes: Nodes, schema: Schema | None = None) -> State:
    schema = schema or moment.schema
    nodes = monotone(nodes, moment.pool.classify, schema.directions)
    caveats = moment.state.caveats if len(nodes) > 1 else ()
    return replace(moment.state, tree=Tree(nodes, schema), caveats=caveats)


def warned(state: State, caveat: str) -> State:
    """Note why a held-out score may flatter the tree."""
    applies = state.tree.n_nodes > 1 and caveat not in state.caveats
    return replace(state, caveats=(*state.caveats, caveat)) if applies else state


def recounted(pool: Pool, state: State) -> State:
    """Count the state's training rows into its splits, wherever the tree was counted before."""
    earlier = state.tree.schema
    outline = Outline.of(state.tree.nodes, earlier)
    tested = [earlier.columns[position] for position in state.tree.nodes.columns]
    data = pool.training(state.roles, tested).knowing(outline.splits)
    classes, old = data.schema.target.classes, earlier.target
    costs = {
        (actual, predicted): cost
        for actual, row in old.named_costs.items()
        for predicted, cost in row.items()
        if actual in classes and predicted in classes
    }
    target = structs.replace(data.schema.target, costs=encode_costs(costs or None, classes))
    data = replace(data, schema=structs.replace(data.schema, target=target))
    nodes = recount(rehomed(outline, earlier, data.schema), with_class_weights(data), pool.threads)
    pool.everything(
        data.schema, ()
    )  # a cell that cannot be read is refused now, not at the next look
    nodes = monotone(nodes, data.classify, data.schema.directions)
    return replace(state, tree=Tree(nodes, data.schema))


def _heirs(old: Nodes, new: Split, rows: Dataset) -> dict[int, int]:
    """Return, for branches of a changed split, the old branch whose subtree still applies."""
    before, count = split_at(old, rows.schema, 0), len(new.blank)
    assert before is not None
    same_columns = set(before.columns) == set(new.columns)
    alike = (len(before.cuts), bool(before.corners)) == (len(new.cuts), bool(new.corners))
    if same_columns and alike and (new.cuts or new.corners):
        return {branch: branch for branch in range(min(count, len(before.blank)))}
    stump = Outline.stump(new).nodes(rows.schema)
    both = graft(
        Outline.stump(before).nodes(rows.schema), {(b,): stump for b in range(len(before.blank))}
    )
    shared = held_out_stats(both, rows, 1)[1 + len(before.blank) :, WEIGHT].reshape(-1, count)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    likeness, heirs = shared / np.maximum(either, 1e-300), dict[int, int]()
    while likeness.max() > (0 if same_columns else 0.5):
        source, heir = divmod(int(likeness.argmax()), count)
        heirs[heir], likeness[source], likeness[:, heir] = source, 0, 0
    return heirs


def _without_idle_splits(nodes: Nodes, rows: Dataset, threads: int) -> Nodes:
    """Recount, and put the one busy branch in place of each split that no longer divides rows."""
    while True:
        nodes = recount(nodes, rows, threads)
        busy = np.bincount(nodes.records["parent"][1:], nodes.stats[1:, WEIGHT] > 0, len(nodes))
        idle = ((busy < 2) & ~nodes.is_leaf).nonzero()[0]
        if len(idle) == 0:
            return nodes
        parts: dict[Address, Nodes] = {}
        for node in idle.tolist():
            at = nodes.address_of(node)
            if not any(at[:depth] in parts for depth in range(len(at))):
                heaviest = int(nodes.stats[nodes.children(node), WEIGHT].argmax())
                parts[at] = subtree(nodes, (*at, heaviest))
        nodes = graft(nodes, parts)


def _note_only(nodes: Nodes, at: Address) -> dict[Address, Remark]:
    note = nodes.remarks.get(at, Remark()).note
    return {(): Remark(note)} if note else {}


def split(moment: Moment, at: Address, new: Split, filled: int) -> State:
    """Split a node, of whose branches `filled` get rows, and keep the subtrees that still apply."""
    if filled < 2:
        raise SettingError(
            "That split sends every row here down one branch. Move it among the rows."
        )
    rows, old = moment.rows(at).knowing([new]), subtree(moment.nodes, at)
    nodes = Outline.stump(new)._replace(remarks=_note_only(old, ())).nodes(rows.schema)
    if len(old) > 1 + len(old.children(0)) or old.remarks.keys() - {()}:
        heirs = _heirs(old, new, rows) if len(old) > 1 else {}
        nodes = graft(nodes, {(heir,): subtree(old, (source,)) for heir, source in heirs.items()})
    nodes = _without_idle_splits(nodes, rows, moment.pool.threads)
    schema = with_levels_of([new], moment.schema)
    return _with_nodes(moment, graft(moment.nodes, {at: nodes}), schema)


def to_leaf(moment: Moment, at: Address) -> State:
    """Remove all that is below a node."""
    old = subtree(moment.nodes, at)
    if len(old) == 1:
        return moment.state
    leaf = Outline([None], [0], _note_only(old, ())).nodes(moment.schema)
    values = old.values[:1, : leaf.values.shape[1]].copy()
    leaf = replace(leaf, stats=old.stats[:1].copy(), values=values)
    return _with_nodes(moment, graft(moment.nodes, {at: leaf}))


def _grown(
    moment: Moment,
    at: Address,
    chosen: Mapping[str, Any],
    one_level: bool,
    proofs: list[Proof] | None = None,
) -> Nodes:
    settings, below = moment.settings(chosen), subtree(moment.nodes, at)
    if len(below) == 1:  # asking to grow this very leaf overrides its decision
        below = with_remark(below, (), _note_only(below, ()).get((), Remark()))
    top = way_to(moment.nodes, at, below if one_level else fixed_part(below))
    # Limits count from the node, and the plan's count from the root.
    beside = sum(len(top.children(top.node_at(at[:d]))) - 1 for d in range(len(at)))
    if settings.max_depth is not None:
        settings.max_depth += len(at)
    if settings.max_leaf_nodes is not None:
        settings.max_leaf_nodes += beside
    if one_level:
        settings.max_leaf_nodes = settings.max_leaf_nodes or UNLIMITED
        settings.pruning = settings.pruning or (None if settings.ccp_alpha is not None else "none")
    grown = fit(
        moment.counted, settings, top, banned=moment.banned, one_level=one_level, proofs=proofs
    )
    return graft(moment.nodes, {at: subtree(grown, at)})


def grow(
    moment: Moment, at: Address, levels: int | None, chosen: Mapping[str, Any], proofs: list[Proof]
) -> State:
    """Learn the tree below a node afresh, or add some levels to its leaves."""
    if levels is None:
        return _with_nodes(moment, _grown(moment, at, chosen, False, proofs))
    require("levels", levels, whole(1))
    for level in range(levels):
        with progress.part(level / levels, (level + 1) / levels):
            size, state = len(moment.nodes), _with_nodes(moment, _grown(moment, at, chosen, True))
        moment = Moment(moment.pool, state)
        if len(moment.nodes) == size:
            break
    return moment.state


def step(moment: Moment, at: Address, chosen: Mapping[str, Any]) -> tuple[State, Address | None]:
    """Make the first split that `grow` would make and the tree lacks. Say where, if anywhere."""
    old, goal = moment.nodes, _grown(moment, at, chosen, False)
    cut, made, reached = np.ones(len(goal), bool), None, [(0, 0)]
    for node, before in reached:  # level by level, among the splits that both trees have
        wanted, present = split_at(goal, moment.schema, node), split_at(old, moment.schema, before)
        if wanted is not None and present is not None and _same_test(wanted, present):
            cut[node] = False
            reached += zip(goal.children(node), old.children(before), strict=True)
        elif wanted is not None and made is None:
            cut[node], made = False, goal.address_of(node)
    return _with_nodes(moment, cut_back(goal, cut)), made


def _same_test(one: Split, other: Split) -> bool:
    return len(one.blank) == len(other.blank) and one.with_blank(other.blank) == other


def prune(moment: Moment, at: Address, method: str, chosen: Mapping[str, Any]) -> State:
    """Prune the tree below a node by a method."""
    settings = moment.settings(chosen)
    options = {name: getattr(settings, name, None) for name in ("confidence", "n_jobs")}
    options |= {"ccp_alpha": chosen.get("ccp_alpha"), "ccp_risk": moment.risk(settings)}
    own = ClassSettings(**{name: value for name, value in options.items() if value is not None})
    on_holdout = method == "reduced_error" or (
        method == "cost_complexity" and own.ccp_alpha is None
    )
    rows = moment.descend(moment.weighted(moment.holdout), at) if on_holdout else moment.rows(at)
    if method == "pessimistic" and rows.whole is not None:
        raise needs_all_rows("The method 'pessimistic'", "Choose another")
    if rows.size == 0:
        raise SettingError(
            f"No {'holdout' if on_holdout else 'training'} row reaches this node, and {method!r} "
            "needs some. Hold rows out, or choose another method."
        )
    # The rows have their class weights already.
    target = structs.replace(moment.schema.target, class_weight=())
    schema = structs.replace(moment.schema, target=target)
    old = subtree(moment.nodes, at)
    nodes = pruned(method, old, schema, replace(rows, schema=schema), own)
    if len(nodes) == len(old):
        return moment.state
    state = _with_nodes(moment, graft(moment.nodes, {at: nodes}))
    picked = own.ccp_alpha is not None and len(moment.holdout) > 0  # as `subtrees` shows them
    return warned(state, PRUNED_ON_HOLDOUT) if on_holdout or picked else state


def from_rules(moment: Moment, text: str) -> State:
    """Put the tree of some typed rules in place of the whole tree."""
    if not isinstance(text, str):
        raise SettingError(f"Give the rules as text, not {text!r}.")
    if moment.counted.whole is not None:
        raise needs_all_rows("Reading typed rules", "Make the splits by hand")
    rules = Rules._typed(text, moment.rows(()))
    for position in set(tested_by(rules._rules, rules.schema)).intersection(moment.banned):
        raise SettingError(f"{moment.schema.names[position]!r} is banned. Lift the ban to use it.")
    tree = rules._as_tree(moment.rows(()))
    for node in range(tree.n_nodes if moment.schema.directions is not None else 0):
        if (own := tree.split(node)) is not None:
            check_order(own, moment.schema)
    return _with_nodes(moment, tree.nodes)


def _text(name: str, given: Any) -> str:
    if not isinstance(given, str | None) or len(given or "") > MOST_TEXT:
        raise SettingError(f"{name} must be text of at most {MOST_TEXT:,} characters.")
    return (given or "").encode(errors="replace").decode().strip()


def decide(moment: Moment, at: Address, prediction: Any, action: str | None) -> State:
    """Give a leaf its prediction and its action, or take them away."""
    nodes, classes = moment.nodes, moment.schema.target.classes
    if not nodes.is_leaf[nodes.index_of(at)]:
        raise SettingError("Only a leaf has a prediction or an action. Prune this node first.")
    if prediction is not None and classes:
        position = class_position(prediction, classes)
        if position is None:
            raise SettingError(not_among("class", prediction, classes))
        prediction = classes[position]
    elif prediction is not None:
        require("prediction", prediction, number("a finite number", lambda _: True))
        prediction = float(prediction)
    remark = Remark(nodes.remarks.get(at, Remark()).note, _text("action", action), prediction)
    return _with_nodes(moment, with_remark(nodes, at, remark))


def note(moment: Moment, at: Address, text: str | None) -> State:
    """Give a node a note, or take it away."""
    remark = structs.replace(moment.nodes.remarks.get(at, Remark()), note=_text("A note", text))
    return _with_nodes(moment, with_remark(moment.nodes, at, remark))


def ban(moment: Moment, columns: Sequence[str], banned: bool) -> State:
    """Keep columns out of new splits, or let them in again."""
    names = moment.schema.names
    for name in columns:
        if name not in names:
            raise SettingError(not_among("column", name, names))
    was = moment.state.banned
    now = tuple(name for name in names if (banned if name in columns else name in was))
    away = (name for name in was if name not in moment.schema.positions)  # they may come back
    return replace(moment.state, banned=(*now, *away))


def set_costs(moment: Moment, costs: Any) -> State:
    """Change the cost of mistakes, and with it what the leaves predict."""
    target = moment.schema.target
    if not target.classes:
        raise SettingError("Costs are for classes, and the target is a number.")
    target = structs.replace(target, costs=encode_costs(costs, target.classes))
    return _with_nodes(moment, moment.nodes, structs.replace(moment.schema, target=target))


def move(moment: Moment, rows: list[int], to: str) -> State:
    """Move rows between the training and the holdout set."""
    require("to", to, one_of(*ROLES[:TEST]))
    roles = moment.roles.copy()
    for role, why in ((TEST, "is in the test set"), (UNUSED, "has no target or no weight")):
        if (stuck := roles[rows] == role).any():
            raise SettingError(f"The row at position {rows[stuck.argmax()]} {why}, so it stays.")
    leaks = to == ROLES[HOLDOUT] and (roles[rows] == TRAINING).any()
    roles[rows] = ROLES.index(to)
    state = recounted(moment.pool, replace(moment.state, roles=roles.tobytes()))
    return warned(state, MOVED) if leaks else state


def first_state(pool: Pool, start: Tree | None) -> State:
    """Return the state in which work begins: one leaf, or the splits of a given tree."""
    roles = pool.first_roles().tobytes()
    schema = pool.training(roles).schema
    if (pool.setup.holdout or pool.setup.test) and counts_cases(pool.training(roles)):
        warn(
            "Each row counts many cases, and only whole rows can be held out, so those scores will "
            "be too poor. Hold out none, and score with `evaluate`, which holds out cases."
        )
    tree = Tree(Outline([None], [0]).nodes(schema), schema)
    if start is not None:
        if bool(start.schema.target.classes) != pool.classify:
            raise SettingError(
                "Only one of start and the target has classes. Set task to match the tree."
            )
        target = start.schema.target if not schema.target.costs else schema.target
        tree = Tree(start.nodes, structs.replace(start.schema, target=target))
    state = recounted(pool, State(tree, roles))
    for role, caveat in ((HOLDOUT, STARTED), (TEST, STARTED_ON_TEST)):
        state = warned(state, caveat) if bytes([role]) in roles else state
    return state
