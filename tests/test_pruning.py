"""Pruners, against brute force over every subtree."""

import itertools
import math

import numpy as np
import oracle
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import POLICIES, plain, random_table

import treewright as tw
from treewright.learn.pruning import mdl

COSTS = {0: {1: 4}, 2: {0: 0.5}}


def every_subtree(tree, node=0):
    """Return the leaves of every way to prune below a node."""
    record = tree.nodes.records[node]
    children = range(record["first"], record["first"] + record["branches"])
    below = itertools.product(*(every_subtree(tree, child) for child in children))
    return [[node]] + ([list(itertools.chain(*parts)) for parts in below] if children else [])


def losses_as_leaves(tree, table, y, w):
    """Return what each node would lose on some rows as a leaf."""
    target, losses = tree.schema.target, []
    for node, part in sorted(oracle.reach(tree, table)[0].items()):
        values = tree.nodes.values[node]
        if target.classes:
            each = target.cost_matrix[y, np.argmin((values @ target.cost_matrix).round(12))]
        else:
            each = (y - values[0]) ** 2
        losses.append((part * w) @ each)
    return np.array(losses)


def best_of(tree, losses, price=0):
    return min((round(losses[s].sum() + price * len(s), 8), len(s)) for s in every_subtree(tree))


def small_tree(seed, classes, costs):
    table, y, w = random_table(seed, 160, classes)
    settings = {"missing": POLICIES[seed % 5], "splits": ["binary", "three_way"][seed % 3 == 0]}
    model = plain(classes, max_leaf_nodes=12, **settings, **({"costs": costs} if costs else {}))
    return (
        model.fit(table[:90], y[:90], w[:90]).tree_,
        (table[:90], y[:90], w[:90]),
        (table[90:], y[90:], w[90:]),
    )


TASKS = [(0, None), (2, None), (3, None), (3, COSTS)]


@pytest.mark.parametrize(("classes", "costs"), TASKS)
@pytest.mark.parametrize("seed", range(10))
def test_reduced_error_finds_the_smallest_subtree_with_the_fewest_errors(seed, classes, costs):
    tree, _, held = small_tree(seed, classes, costs)
    pruned = tree.prune("reduced_error", *held)
    loss = losses_as_leaves(pruned, *held)[pruned.nodes.is_leaf].sum()
    assert (loss, pruned.n_leaves) == pytest.approx(best_of(tree, losses_as_leaves(tree, *held)))


@pytest.mark.parametrize(("classes", "costs"), TASKS)
@pytest.mark.parametrize("seed", range(10))
def test_each_nested_subtree_is_the_best_over_its_range_of_prices(seed, classes, costs):
    tree, training, held = small_tree(seed, classes, costs)
    losses = losses_as_leaves(tree, *training) / training[2].sum()
    path = tree.subtrees(*held, ccp_risk="errors")
    ends = [*path["ccp_alpha"][1:], 10]
    assert path["leaves"][-1] == 1
    for (alpha, leaves, training_error, error), end in zip(path.rows(), ends, strict=True):
        for price in (alpha, (alpha + end) / 2, end - 1e-6):
            assert best_of(tree, losses, price) == pytest.approx(
                (training_error + price * leaves, leaves), abs=2e-8
            )
        pruned = tree.prune("cost_complexity", ccp_alpha=alpha, ccp_risk="errors")
        assert pruned.n_leaves == leaves
        assert losses_as_leaves(pruned, *held)[pruned.nodes.is_leaf].sum() / held[
            2
        ].sum() == pytest.approx(error)
    chosen = tree.prune("cost_complexity", *held, ccp_risk="errors")
    assert (
        chosen.n_leaves == path.filter(path["error"] <= path["error"].min() + 1e-9)["leaves"].min()
    )


@pytest.mark.parametrize("criterion", ["gini", "entropy", "variance"])
@pytest.mark.parametrize("alpha", [0.004, 0.02])
def test_ccp_alpha_means_what_it_does_in_scikit_learn(criterion, alpha):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4)).astype("f4")
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=600)
    shared = {"ccp_alpha": alpha, "min_samples_leaf": 10}
    if criterion == "variance":
        ours, theirs = tw.TreeRegressor(algorithm="cart", **shared), DecisionTreeRegressor(**shared)
    else:
        y, shared = y > 0, {"criterion": criterion, **shared}
        ours, theirs = (
            tw.TreeClassifier(algorithm="cart", **shared),
            DecisionTreeClassifier(**shared),
        )
    assert ours.fit(X, y).get_n_leaves() == theirs.fit(X, y).get_n_leaves() > 1
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("seed", range(5))
def test_mdl_finds_the_shortest_description(seed, classes):
    tree = plain(classes, max_leaf_nodes=12).fit(*random_table(seed, 500, classes)).tree_

    def bits(tree, leaves):
        inner, parents = set(), tree.nodes.records["parent"]
        for node in leaves:
            while (node := parents[node]) >= 0:
                inner.add(node)
        as_leaf, as_split = (
            mdl.leaf_bits(tree.nodes.stats, classes > 0),
            mdl.split_bits(tree.nodes, tree.schema),
        )
        return (1 + as_leaf[leaves]).sum() + (1 + as_split[list(inner)]).sum()

    pruned = tree.prune("mdl")
    assert pruned.n_leaves > 1
    assert bits(pruned, pruned.nodes.is_leaf.nonzero()[0]) == pytest.approx(
        min(bits(tree, s) for s in every_subtree(tree))
    )


def test_mdls_code_for_classes_is_that_of_sending_them_one_by_one():
    chance = (0.5 / 1) * (1.5 / 2) * (0.5 / 3) * (2.5 / 4)  # a, a, b, a
    assert mdl.leaf_bits(np.array([[4.0, 3, 1]]), True) == pytest.approx([-math.log2(chance)])


def test_pessimistic_pruning_of_a_finished_tree_is_that_of_c45():
    table = tw.example("credit")
    X, y = table.drop("class"), table["class"]
    unpruned = tw.TreeClassifier(algorithm="c45", pruning="none").fit(X, y).tree_
    assert unpruned.prune("pessimistic", X, y) == tw.TreeClassifier(algorithm="c45").fit(X, y).tree_


@pytest.mark.parametrize(
    "pruning", ["teacher", "cost_complexity", "pessimistic", "reduced_error", "mdl"]
)
@pytest.mark.parametrize(("classes", "costs"), TASKS)
@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_every_pruning_shrinks_the_tree_and_shows_the_counts_of_all_real_rows(
    pruning, classes, costs, missing
):
    if pruning == "pessimistic" and not classes:
        with pytest.raises(tw.SettingError, match="is for classes"):
            plain(0, pruning=pruning).fit(*random_table(0, 20, 0))
        return
    table, y, w = random_table(1, 600, classes)
    settings = {"missing": missing, **({"costs": costs} if costs else {})}
    tree = plain(classes, pruning=pruning, **settings).fit(table, y, w).tree_
    assert 1 < tree.n_leaves < plain(classes, **settings).fit(table, y, w).tree_.n_leaves
    parts = oracle.reach(tree, table)[0]
    assert tree.nodes.stats[:, 0] == pytest.approx(
        [parts[node] @ w for node in range(tree.n_nodes)]
    )


@pytest.mark.parametrize("classes", [0, 2])
def test_the_one_standard_error_rule_prefers_smaller_trees(classes):
    def leaves(rule):
        models = (plain(classes, pruning="cost_complexity", ccp_rule=rule) for _ in range(6))
        return np.array(
            [
                m.fit(*random_table(seed, 400, classes)).get_n_leaves()
                for seed, m in enumerate(models)
            ]
        )

    assert (leaves("one_se") <= leaves("best")).all()
    assert leaves("one_se").sum() < leaves("best").sum()


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("reduced_error", "needs held-out rows"),
        ("pessimistic", "needs the training rows"),
        ("cost_complexity", "needs ccp_alpha"),
        ("cut", "must be one of"),
    ],
)
def test_a_pruner_says_what_it_needs(method, message):
    with pytest.raises(tw.SettingError, match=message):
        plain().fit(*random_table(0)).tree_.prune(method)


def test_a_saved_tree_stays_monotone_when_it_is_recounted_or_pruned(tmp_path):
    table, y, _ = random_table(3, 600, 0, blanks=0)
    plain(0, monotonic_cst={"real": 1}).fit(table, y).tree_.save(tmp_path / "m.json")
    tree = tw.load(tmp_path / "m.json")
    for changed in (tree.recount(table[:300], y[:300]), tree.prune("mdl", table, y)):
        curves = [changed.predict(table.with_columns(real=v)) for v in np.linspace(-3, 3, 30)]
        assert np.diff(curves, axis=0).min() >= 0


def test_held_out_blanks_stay_out_of_a_branch_that_had_no_training_rows():
    levels = pl.Enum(["a", "b", "c"])
    train = pl.DataFrame({"x": pl.Series(["b", "c"] * 20, dtype=levels), "z": [0, 0, 1, 1] * 10})
    y = [0, 1, 2, 1] * 10
    tree = tw.TreeClassifier(algorithm="c45").fit(train, y).tree_
    held = pl.DataFrame({"x": ["a", None, None, "b", "b"] * 400, "z": [1, 0, 1, 0, 1] * 400})
    table = tree.drift(held)
    assert table["new_rows"].to_list() == pytest.approx([400, 600, 600, 400])
