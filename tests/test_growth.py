"""Growth as a whole: sources, threads, limits and constraints."""

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import POLICIES, plain, random_table

import treewright as tw
from treewright import progress
from treewright.learn import binned, grow


def awkward_table(seed, rows, classes):
    """Columns that strain the bins: skewed, mostly zero, sorted, offset, infinite, many levels."""
    rng = np.random.default_rng(seed)
    table, y, w = random_table(seed, rows, classes, levels=12)
    smooth = rng.normal(size=rows) + (y > np.median(y)) / 2
    extra = {
        "smooth": np.where(rng.random(rows) < 0.1, np.nan, smooth),
        "skewed": np.exp(8 * rng.normal(size=rows) + y),
        "zeros": np.where(rng.random(rows) < 0.9, 0, rng.normal(size=rows) + y),
        "sorted": np.arange(rows) + 1_700_000_000,
        "endless": np.where(rng.random(rows) < 0.05, np.inf, rng.normal(size=rows).astype("f4")),
        "constant": np.ones(rows),
        "empty": np.full(rows, np.nan),
        "crowded": rng.integers(0, 300, rows).astype(str),
    }
    return table.with_columns(pl.Series(n, v) for n, v in extra.items()), y, w


def assert_same_tree(one, other):
    for name in ("first", "branches", "column", "blank", "rest"):
        assert np.array_equal(one.nodes.records[name], other.nodes.records[name])
    assert np.array_equal(one.nodes.keys, other.nodes.keys)
    assert np.array_equal(one.nodes.targets, other.nodes.targets)
    assert one.nodes.stats == pytest.approx(other.nodes.stats)


def from_both_sources(monkeypatch, model, *data):
    monkeypatch.setattr(binned, "LARGE_TABLE", 10**9)
    by_sorting = model.fit(*data).tree_
    monkeypatch.setattr(binned, "LARGE_TABLE", 0)
    monkeypatch.setattr(binned, "ROWS_PER_STATISTIC", 20)
    monkeypatch.setattr(grow, "_SORTED_CELLS", 5000)
    return by_sorting, model.fit(*data).tree_


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize(
    ("criterion", "classes"),
    [("gini", 2), ("entropy", 2), ("gini", 6), ("entropy", 4), ("variance", 0)],
)
@pytest.mark.parametrize("seed", range(2))
def test_histograms_give_the_tree_that_sorting_gives(
    monkeypatch, seed, criterion, classes, missing
):
    table, y, w = awkward_table(seed, 40_000 if missing == "learn" else 6000, classes)
    if missing != "learn":
        table = table.drop("crowded")
    model = plain(
        classes, criterion=criterion, missing=missing, max_depth=7, min_samples_leaf=1 + 20 * seed
    )
    assert_same_tree(*from_both_sources(monkeypatch, model, table, y, w))


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize(
    "settings",
    [
        {"splits": "multiway"},
        {"monotonic_cst": {"smooth": 1, "whole": -1}},
        {"max_leaf_nodes": 20},
        {"min_impurity_decrease": 0.001},
    ],
)
def test_histograms_obey_the_other_settings(monkeypatch, settings, classes):
    table, y, w = awkward_table(1, 6000, classes)
    model = plain(classes, max_depth=5, **settings)
    assert_same_tree(*from_both_sources(monkeypatch, model, table.drop("crowded"), y, w))


def test_histograms_survive_targets_of_very_different_sizes(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    y = 1e12 * (X[:, 0] > 1) + (X[:, 1] > 0.3) + X[:, 2] / 4
    y[0] = 1e17
    assert_same_tree(*from_both_sources(monkeypatch, plain(0, max_depth=6), X, y))


@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45", "id3", "chaid"])
@pytest.mark.parametrize("classes", [0, 3])
def test_the_tree_does_not_depend_on_the_threads(algorithm, classes):
    table, y, w = awkward_table(1, 30_000, classes)
    models = (
        plain(classes, algorithm=algorithm, pruning=None, max_depth=5, n_jobs=n) for n in (1, 2, 5)
    )
    assert len({model.fit(table.drop("crowded"), y, w).tree_ for model in models}) == 1


@pytest.mark.parametrize("criterion", ["gini", "entropy", "variance"])
@pytest.mark.parametrize(
    ("rows", "limits"),
    [
        (500, {}),
        (30_000, {"max_depth": 5}),
        (3000, {"max_leaf_nodes": 25}),
        (3000, {"min_samples_leaf": 60}),
        (3000, {"min_samples_split": 400}),
        (3000, {"min_impurity_decrease": 0.004}),
    ],
)
def test_cart_reaches_scikit_learns_impurity(criterion, rows, limits):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 6)).astype("f4")
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=rows)
    w = None if any(name.startswith("min_samples") for name in limits) else rng.uniform(1, 2, rows)
    if criterion == "variance":
        peer = DecisionTreeRegressor(**limits)
    else:
        y, peer = np.digitize(y, [-1, 1]), DecisionTreeClassifier(criterion=criterion, **limits)
    ours = plain(criterion != "variance", criterion=criterion, **limits).fit(X, y, w)
    theirs = peer.fit(X, y, w)
    method = "predict" if criterion == "variance" else "predict_proba"
    assert getattr(ours, method)(X) == pytest.approx(getattr(theirs, method)(X))
    if limits:
        assert ours.get_n_leaves() == theirs.get_n_leaves()
    if "min_samples_leaf" in limits:  # tiny leaves can be cut off by several columns alike
        assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


@pytest.mark.parametrize("most", range(1, 12))
def test_a_limit_on_leaves_holds_for_many_branches(most):
    table, y, w = random_table(0, 300, 3)
    tree = plain(splits="multiway", max_leaf_nodes=most).fit(table, y, w).tree_
    assert tree.n_leaves <= most
    assert tree.n_leaves >= most - 5


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45", "chaid"])
@pytest.mark.parametrize("classes", [0, 2])
def test_monotone_columns_never_turn_the_prediction(classes, algorithm, missing):
    table, y, w = random_table(3, 600, classes)
    constraints = {"real": 1, "whole": -1}
    model = plain(
        classes, algorithm=algorithm, pruning=None, missing=missing, monotonic_cst=constraints
    )
    model.fit(table, y, w)
    assert model.tree_.n_leaves > 2
    for name, direction in constraints.items():
        tables = (table.with_columns(pl.lit(v).alias(name)) for v in np.linspace(-3, 6, 40))
        curves = [model.predict_proba(t)[:, 1] if classes else model.predict(t) for t in tables]
        assert (direction * np.diff(curves, axis=0) >= -1e-12).all()


def test_growth_reports_rising_progress():
    reports = []
    with progress.watching(reports.append):
        plain().fit(*random_table(0, 30_000))
    assert reports == sorted(reports)
    assert reports[0] < 0.5 < 0.99 < reports[-1]


def test_class_weights_act_as_sample_weights():
    table, y, _ = random_table(0, 200, 3)
    by_class = plain(class_weight={0: 3, 2: 2}).fit(table, y).tree_
    assert by_class.nodes == plain().fit(table, y, np.array([3, 1, 2])[y]).tree_.nodes
    assert by_class.recount(table, y) == by_class
    balanced = plain(class_weight="balanced").fit(table[:150], np.minimum(y[:150], 1)).tree_
    assert balanced.nodes.stats[0] == pytest.approx([150, 75, 75])
    with pytest.raises(tw.SettingError, match="no class 7"):
        plain(class_weight={7: 2}).fit(table, y)


def test_weights_that_are_shares_give_the_unweighted_tree():
    table, y, _ = random_table(0, 200)
    model = tw.TreeClassifier(algorithm="c45")
    assert_same_tree(model.fit(table, y).tree_, model.fit(table, y, np.full(200, 1 / 200)).tree_)
