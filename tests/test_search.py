"""Every criterion, shape of split and policy for blanks, against brute force."""

import itertools
import math

import numba
import numpy as np
import oracle
import polars as pl
import pytest
from scipy import stats
from tables import POLICIES, as_floats, plain, random_table

import treewright as tw
from treewright.kernels.score import log2
from treewright.learn.significance import log2_p_value

SHAPES = {
    "binary": ("groups", "threshold"),
    "multiway,three_way": ("values", "three_way"),
    "groups,intervals": ("groups", "intervals"),
}
SCORES = [("gini", 2), ("gini", 3), ("entropy", 2), ("entropy", 4), ("variance", 0)]


def made_partition(tree, node, direct, rows):
    record = tree.nodes.records[node]
    branch = np.full(len(rows), -1)
    for b in range(record["branches"]):
        branch[direct[record["first"] + b]] = b
    return branch[rows]


def offers(table, rows, y, w, splits, criterion, missing, min_leaf):
    for series in table:
        shape, x = SHAPES[splits][series.dtype != pl.String], as_floats(series)[rows]
        yield list(
            oracle.partitions(shape, x, y, w, criterion, missing, min_leaf, series.name == "whole")
        )


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize(("criterion", "classes"), SCORES)
@pytest.mark.parametrize("splits", SHAPES)
def test_every_node_has_the_best_split_and_the_right_counts(splits, criterion, classes, missing):
    if "intervals" in splits and not classes:
        splits = "binary"
    for seed in range(4):
        table, y, weights = random_table(seed + 10 * classes, rows=30, classes=classes)
        min_leaf = [1, 1, 4, 5][seed]
        settings = {"criterion": criterion, "splits": splits, "missing": missing}
        model = plain(classes, max_depth=3, min_samples_leaf=min_leaf, **settings)
        tree = model.fit(table, y, weights).tree_
        parts, direct = oracle.reach(tree, table)
        for node, part in parts.items():
            rows = part > 0
            own_y, w = y[rows], (weights * part)[rows]
            if classes:
                expected = [w.sum(), *(w[own_y == k].sum() for k in range(classes))]
            else:
                expected = [
                    w.sum(),
                    w @ own_y / (w.sum() or 1),
                    oracle.impurity("variance", own_y, w),
                ]
            assert tree.nodes.stats[node] == pytest.approx(expected, abs=1e-9)
            if (
                tree.nodes.records["depth"][node] == 3
                or len(set(own_y)) < 2
                or w.sum() < 2 * min_leaf
            ):
                assert tree.nodes.is_leaf[node]
                continue
            offered = offers(table, rows, own_y, w, splits, criterion, missing, min_leaf)
            gains = [oracle.gain(criterion, b, own_y, w) for b in itertools.chain(*offered)]
            assert tree.nodes.is_leaf[node] == (not gains)
            if gains:
                made = oracle.gain(criterion, made_partition(tree, node, direct, rows), own_y, w)
                assert made == pytest.approx(max(gains), abs=1e-8)


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("splits", SHAPES)
@pytest.mark.parametrize("criterion", ["chi2", "gain_ratio"])
def test_each_columns_best_split_under_the_ranking_criteria(criterion, splits, missing):
    score = "chi2" if criterion == "chi2" else "entropy"
    for seed in range(4):
        table, y, w = random_table(seed, rows=30, classes=2 + seed // 2)
        rows = np.ones(len(y), bool)
        for name, offered in zip(
            table.columns, offers(table, rows, y, w, splits, score, missing, 1), strict=True
        ):
            model = plain(max_depth=1, criterion=criterion, splits=splits, missing=missing)
            tree = model.fit(table[[name]], y, w).tree_
            made = made_partition(tree, 0, oracle.reach(tree, table)[1], rows)
            best = max(oracle.gain(score, branch, y, w) for branch in offered)
            assert oracle.gain(score, made, y, w) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(20))
def test_gain_ratio_ranks_the_columns_of_at_least_average_gain(seed):
    table, y, w = random_table(seed, rows=50, classes=3)
    gains, ratios = [], []
    for series in table:
        shape = "values" if series.dtype == pl.String else "threshold"
        options = oracle.partitions(shape, as_floats(series), y, w, "entropy", "fractional", 1)
        best = max(options, key=lambda branch: round(oracle.gain("entropy", branch, y, w), 9))
        gains.append(oracle.gain("entropy", best, y, w) / w.sum())
        ratios.append(gains[-1] / (oracle.impurity("entropy", best, w) / w.sum()))
    expected = np.argmax(np.where(np.array(gains) >= np.mean(gains) - 1e-3, ratios, -1))
    model = plain(max_depth=1, criterion="gain_ratio", splits="multiway", missing="fractional")
    assert model.fit(table, y, w).tree_.split().column == table.columns[expected]


@pytest.mark.parametrize("seed", range(20))
def test_chi2_ranks_by_bonferroni_adjusted_p_value(seed):
    table, y, w = random_table(seed, rows=50, classes=3, blanks=0)
    adjusted = []
    for series in table:
        shape = "groups" if series.dtype == pl.String else "threshold"
        options = oracle.partitions(shape, as_floats(series), y, w, "chi2", "learn", 1)
        statistics = [oracle.gain("chi2", branch, y, w) for branch in options]
        adjusted.append(stats.chi2.sf(max(statistics), 2) * len(statistics))
    best = min(adjusted)
    tree = plain(max_depth=1, criterion="chi2").fit(table, y, w).tree_
    assert tree.split().column == table.columns[np.argmin(adjusted)]
    if best < 0.9:
        for factor, leaves in ((1.001, 2), (0.999, 1)):
            model = plain(max_depth=1, criterion="chi2", significance=best * factor)
            assert model.fit(table, y, w).tree_.n_leaves == leaves


def merged_groups(x, y, nominal, significance):
    """Kass's merging, in the plainest way."""
    groups, critical = [[v] for v in np.unique(x)], stats.chi2.isf(significance, len(set(y)) - 1)
    while len(groups) > 2:
        pairs = [
            p for p in itertools.combinations(range(len(groups)), 2) if nominal or p[1] == p[0] + 1
        ]
        sides = [
            np.select([np.isin(x, groups[i]), np.isin(x, groups[j])], [0, 1], -1) for i, j in pairs
        ]
        gaps = [round(oracle.gain("chi2", side, y, np.ones(len(y))), 8) for side in sides]
        if min(gaps) >= critical:
            break
        i, j = pairs[np.argmin(gaps)]
        groups[i] += groups.pop(j)
    return np.select([np.isin(x, group) for group in groups], range(len(groups)))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("name", ["level", "whole"])
def test_chaid_merges_categories_and_adjusts_for_it(name, seed):
    table, y, w = random_table(seed, rows=400, classes=3, levels=7, weighted=False, blanks=0)
    x = as_floats(table[name])
    expected = merged_groups(x, y, name == "level", 0.05)
    tree = tw.TreeClassifier(algorithm="chaid", max_depth=1).fit(table[[name]], y).tree_
    c, r = len(set(x)), expected.max() + 1
    stirling = sum((-1) ** i * math.comb(r, i) * (r - i) ** c for i in range(r)) / math.factorial(r)
    p = stats.chi2.sf(oracle.gain("chi2", expected, y, w), 2 * (r - 1))
    if p * (stirling if name == "level" else math.comb(c - 1, r - 1)) > 0.05:
        assert tree.n_leaves == 1
    else:
        assert (tree.apply(table) - 1 == expected).all()


def test_chaid_gives_blanks_a_branch_only_if_they_differ():
    x = ["a"] * 40 + ["b"] * 40 + [None] * 40
    for blanks, leaves in (([0] * 40, 2), ([0, 1] * 20, 3)):
        model = tw.TreeClassifier(algorithm="chaid").fit({"x": x}, [0] * 40 + [1] * 40 + blanks)
        assert model.tree_.n_leaves == leaves


@pytest.mark.parametrize("classes", [0, 2])
def test_groups_of_many_levels_are_optimal_for_two_classes_and_numbers(classes):
    table, y, w = random_table(1, rows=150, classes=classes, levels=11)
    criterion, x = "gini" if classes else "variance", as_floats(table["level"])
    tree = plain(classes, max_depth=1).fit(table[["level"]], y, w).tree_
    best = max(
        oracle.gain(criterion, b, y, w)
        for b in oracle.partitions("groups", x, y, w, criterion, "learn", 1)
    )
    assert oracle.gain(criterion, tree.apply(table), y, w) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(3))
def test_the_heuristic_for_many_classes_comes_close_to_the_best_groups(seed):
    table, y, w = random_table(seed, rows=200, classes=5, levels=11, blanks=0)
    tree = plain(max_depth=1).fit(table[["level"]], y, w).tree_
    options = oracle.partitions("groups", as_floats(table["level"]), y, w, "gini", "learn", 1)
    assert oracle.gain("gini", tree.apply(table), y, w) >= 0.98 * max(
        oracle.gain("gini", b, y, w) for b in options
    )


def test_three_way_tests_on_long_columns_and_their_wording():
    x = np.random.default_rng(0).uniform(0, 10, 5000)
    tree = plain(splits="three_way").fit({"x": x}, (x > 3) & (x <= 4)).tree_
    assert tree.n_leaves == 3
    assert tree.split().cuts == pytest.approx((3, 4), abs=0.01)
    tree = plain(splits="three_way").fit({"n": [-1, 0, 0, 2, 3]}, list("abbcc")).tree_
    conditions = tree.to_table()["condition"].str.replace(" or blank", "").to_list()
    assert conditions[1:] == ["n < 0", "n = 0", "n > 0"]


def test_intervals_of_a_numeric_target_follow_its_steps():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 2000)
    y = np.array([0, 5, 2, 9])[x.astype(int)] + rng.normal(size=2000) / 4
    tree = plain(0, splits="intervals", max_depth=1).fit({"x": x}, y).tree_
    assert tree.split().cuts == pytest.approx((1, 2, 3), abs=0.02)


def test_our_logarithm_matches_the_librarys():
    values = np.append(np.exp(np.random.default_rng(0).uniform(-300, 300, 2000)), [1, 0.5, 2**0.5])
    compiled = numba.njit(lambda value: log2(value))  # noqa: PLW0108
    assert [compiled(value) for value in values] == pytest.approx(
        np.log2(values), rel=1e-15, abs=1e-15
    )


def test_p_values_keep_their_order_far_into_the_tail():
    statistic = np.array([3.0, 1300, 1400, 5000, 1e7])
    assert log2_p_value(statistic, np.full(5, 2)) == pytest.approx(-statistic / 2 / math.log(2))
    expected = (math.log(2) + stats.norm.logsf(np.sqrt(statistic))) / math.log(2)
    assert log2_p_value(statistic, np.full(5, 1)) == pytest.approx(expected)
