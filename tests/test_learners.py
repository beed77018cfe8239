"""The default tree, costs, permutation tests, linear splits and model trees."""

import itertools
import pickle
import re
import warnings

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from tables import POLICIES, as_floats, at_root, plain, random_table

import treewright as tw
from treewright.learn import permutation

CREDIT = tw.example("credit")
X, Y = CREDIT.drop("class"), CREDIT["class"]


def default(classes, **settings):
    return (tw.TreeClassifier if classes else tw.TreeRegressor)(**settings)


@pytest.mark.parametrize(("rows", "columns"), [(60, 5), (500, 10), (100, 300), (30_000, 5)])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_default_finds_nothing_in_noise(rows, columns, classes):
    stumps = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = {f"x{i}": rng.normal(size=rows) for i in range(columns)}
        table["text"] = rng.integers(8, size=rows).astype(str)
        y = rng.integers(classes, size=rows) if classes else rng.normal(size=rows)
        stumps += default(classes).fit(table, y).get_n_leaves() == 1
    assert stumps >= 9


def test_the_default_ignores_the_order_of_rows_and_the_units_of_columns():
    tree = tw.TreeClassifier().fit(X, Y).tree_
    order = np.random.default_rng(0).permutation(len(Y))
    assert tw.TreeClassifier().fit(X[order], Y[order]).tree_ == tree
    rescaled = X.with_columns(pl.col("credit_amount").log(), pl.col("duration") * 30)
    assert (tw.TreeClassifier().fit(rescaled, Y).apply(rescaled) == tree.apply(X)).all()


@pytest.mark.parametrize("rows", [2000, 40_000])
@pytest.mark.parametrize("classes", [0, 3])
def test_the_default_stays_readable_unless_asked(rows, classes):
    table, y, _ = random_table(0, rows, classes, levels=20)
    assert 8 < default(classes).fit(table, y).get_n_leaves() <= 32
    assert default(classes, max_leaf_nodes=5).fit(table, y).get_n_leaves() <= 5
    assert 32 < default(classes, max_leaf_nodes=128).fit(table, y).get_n_leaves() <= 128


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"costs": {"bad": {"good": 5}}},
        {"algorithm": "cart", "pruning": "none", "costs": {"bad": {"good": 5}}},
    ],
)
def test_a_leaf_minimum_counts_real_rows(settings):
    tree = tw.TreeClassifier(min_samples_leaf=40, **settings).fit(X, Y).tree_
    assert np.bincount(tree.apply(X))[1:].min() >= 40
    assert tree.n_leaves > 3


def test_the_default_reads_a_summary_table_by_its_counts():
    table = {"a": ["x", "x", "y", "y"], "b": [1, 1, 1, 1]}
    tree = tw.TreeClassifier().fit(table, [0, 1, 0, 1], [60_000, 40_000, 40_000, 60_000]).tree_
    assert tree.predict_proba(table)[0].tolist() == [0.6, 0.4]


def test_ids_are_pointed_out_and_left_out_of_the_default():
    iris = tw.example("iris")
    table = iris.drop("species").with_columns(
        n=np.arange(1, 151), customer_id=np.arange(150)[::-1] * 7
    )
    with pytest.warns(
        tw.SuspectColumnWarning, match="looks like an id, so it was left out"
    ) as caught:
        model = tw.TreeClassifier().fit(table, iris["species"])
    assert len(caught) == 2
    assert model.feature_importances_[4:].sum() == 0
    with pytest.warns(tw.SuspectColumnWarning, match="'n' looks like an id, and the tree tests it"):
        plain().fit(table.select("n", "sepal_width"), iris["species"])
    kept = tw.TreeClassifier(kinds={"n": "numeric"}).fit(table.drop("customer_id"), iris["species"])
    assert kept.feature_importances_[4] > 0


@pytest.mark.filterwarnings("error")
def test_a_leak_is_pointed_out_and_honest_columns_are_not():
    with pytest.warns(tw.SuspectColumnWarning, match="'written_off' alone predicts"):
        tw.TreeClassifier().fit(X.with_columns(written_off=Y == "bad"), Y)
    concrete = tw.example("concrete")
    with pytest.warns(tw.SuspectColumnWarning, match="'psi' alone predicts"):
        tw.TreeRegressor().fit(concrete.rename({"strength": "psi"}), concrete["strength"] / 145)
    for name in ("iris", "credit"):
        tw.TreeClassifier().fit(tw.example(name)[:, :-1], tw.example(name)[:, -1])


@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45", "chaid"])
def test_costs_lower_the_held_out_cost(algorithm):
    costs = {"bad": {"good": 5}}
    aware = tw.evaluate(tw.TreeClassifier(algorithm=algorithm, costs=costs), X, Y, folds=5)
    (_, missed), (refused, _) = tw.evaluate(
        tw.TreeClassifier(algorithm=algorithm), X, Y, folds=5
    ).confusion
    assert aware.cost == pytest.approx((5 * aware.confusion[0][1] + aware.confusion[1][0]) / 1000)
    assert aware.cost < 0.85 * (5 * missed + refused) / 1000
    assert aware.baseline_cost == pytest.approx(0.7)


def test_costs_steer_growth_and_decisions_but_not_counts(tmp_path):
    tree = plain(max_depth=3, costs={"bad": {"good": 5}}).fit(X, Y).tree_
    weighted = plain(max_depth=3, class_weight={"bad": 5}).fit(X, Y).tree_
    assert (tree.apply(X) == weighted.apply(X)).all()
    assert (tree.predict(X) == np.where(tree.predict_proba(X)[:, 0] >= 1 / 6, "bad", "good")).all()
    assert tree.nodes.stats[0].tolist() == [1000, 300, 700]
    tree.save(tmp_path / "m.json")
    assert tw.load(tmp_path / "m.json") == tree
    assert tree.predict_table(X)["prediction"].to_list() == tree.predict(X).tolist()
    printed = {int(leaf): name for name, leaf in re.findall(r"→ (\w+): .*leaf (\d+)", str(tree))}
    assert [printed[leaf] for leaf in tree.apply(X)] == tree.predict(X).tolist()


@pytest.mark.parametrize(
    "costs",
    [
        {("bad", "good"): 5},
        [[0, 5], [1, 0]],
        np.array([[0, 5], [1, 0]]),
        pd.DataFrame({"good": [0, 5], "bad": [1, 0]}, index=["good", "bad"]),
    ],
)
def test_every_form_of_cost_matrix(costs):
    assert plain(max_depth=0, costs=costs).fit(X, Y).tree_.schema.target.costs == ((0, 5), (1, 0))


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"Bad": {"good": 5}}, "no class 'Bad'. Did you mean 'bad'"),
        ({"bad": 5}, "actual: "),
        ([[0, 1]], "square table"),
        ({"bad": {"good": np.inf}}, "finite"),
    ],
)
def test_a_wrong_cost_matrix_is_refused(costs, message):
    with pytest.raises(tw.SettingError, match=message):
        tw.TreeClassifier(costs=costs).fit(X, Y)


def permutation_p_values(table, y, **settings):
    source, found = at_root(table, y, criterion="permutation", **settings)
    return permutation.permutation_p_values(source, found, np.empty((0, 2)))[0]


@pytest.mark.parametrize("seed", range(3))
def test_exact_permutation_tests_repeat_the_search_for_the_cut(seed):
    table, y, _ = random_table(seed, rows=8, levels=3)
    w, expected = np.ones(8), []
    for series in table:
        shape = "groups" if series.dtype == pl.String else "threshold"
        options = list(oracle.partitions(shape, as_floats(series), y, w, "chi2", "learn", 1))
        shuffles = [
            y,
            *(np.isin(range(8), ones) for ones in itertools.combinations(range(8), y.sum())),
        ]
        real, *others = (
            max(oracle.gain("chi2", b, shuffle, w) for b in options) for shuffle in shuffles
        )
        expected.append(np.mean(np.array(others) >= real - 1e-9))
    assert permutation_p_values(table, y, algorithm="cart") == pytest.approx(expected)


def test_sampled_permutation_tests_are_seeded_and_near_the_exact_ones(monkeypatch):
    table = tw.example("marketing")
    exact = permutation_p_values(table[:, :-1], table[:, -1], algorithm="id3")
    monkeypatch.setattr(permutation, "EXACT", 1)
    runs = [
        permutation_p_values(table[:, :-1], table[:, -1], algorithm="id3", random_state=s)
        for s in [0, *range(20)]
    ]
    assert runs[0].tolist() == runs[1].tolist() != runs[2].tolist()
    assert np.mean(runs, axis=0) == pytest.approx(exact, abs=0.04)


@pytest.mark.parametrize("classes", [0, 2])
def test_the_permutation_criterion_stops_at_noise_and_resists_many_levels(classes):
    rng = np.random.default_rng(1)
    table = {"many": rng.integers(120, size=200).astype(str), "signal": rng.integers(2, size=200)}
    y = table["signal"] + rng.normal(size=200)
    y = y > 0.5 if classes else y
    assert plain(classes, max_depth=1).fit(table, y).tree_.split().column == "many"
    assert plain(classes, criterion="permutation").fit(table, y).tree_.to_table()[
        "column"
    ].to_list() == [None, "signal", "signal"]


def oblique(rows=600, blanks=0.0):
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 1, (rows, 5)) * [1000, 10, 1, 1, 1]
    signal = values[:, 0] - 100 * values[:, 1]
    values[rng.random(values.shape) < blanks] = np.nan
    return pl.DataFrame(values, ["income", "debt", "a", "b", "c"]).fill_nan(None), signal


@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45"])
def test_a_linear_split_finds_a_slanted_boundary_with_just_its_columns(algorithm):
    table, signal = oblique()
    tree = (
        tw.TreeClassifier(algorithm=algorithm, splits="linear", max_depth=1)
        .fit(table, signal > 100)
        .tree_
    )
    weights = {name: weight for weight, name in tree.split().terms}
    assert weights.keys() == {"income", "debt"}
    assert weights["debt"] / weights["income"] == pytest.approx(-100, rel=0.08)
    assert (tree.predict(table) == (signal > 100)).mean() > 0.98
    rule = re.search(r"─ (.*≤ \S+)", str(tree))[1].replace("×", "*").replace("≤", "<=")
    assert [eval(rule, row) for row in table.to_dicts()] == (tree.apply(table) == 1).tolist()


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("classes", [0, 3])
def test_linear_splits_survive_blanks_pruning_and_the_file(missing, classes):
    table, signal = oblique(blanks=0.03)
    y = np.digitize(signal, [-200, 200]) if classes else signal
    pruning = "pessimistic" if classes else "mdl"
    tree = plain(classes, splits="linear", missing=missing, pruning=pruning).fit(table, y).tree_
    assert tree.nodes.records["n_terms"].max() in (2, 3)
    assert pickle.loads(pickle.dumps(tree)) == tree
    values = tree.predict_proba(table) if classes else tree.predict(table)[:, None]
    assert values == pytest.approx(oracle.values_by_conditions(tree, table))
    parts = oracle.reach(tree, table)[0]
    assert tree.nodes.stats[:, 0] == pytest.approx(
        [parts[node].sum() for node in range(tree.n_nodes)]
    )


def test_a_plain_cut_is_kept_where_it_is_enough():
    table, _ = oblique()
    assert plain(splits="linear").fit(table, table["a"] > 0.5).tree_.split().column == "a"


def test_m5_recovers_two_lines():
    rng = np.random.default_rng(0)
    table = {
        "x": rng.uniform(0, 10, 2000),
        "group": rng.choice(["a", "b"], 2000),
        "noise": rng.normal(size=2000),
    }
    truth = np.where(table["group"] == "a", 2 * table["x"], 50 - 3 * table["x"])
    tree = tw.TreeRegressor(algorithm="m5").fit(table, truth + rng.normal(size=2000)).tree_
    assert tree.n_leaves <= 6
    assert np.abs(tree.predict(table) - truth).mean() < 0.2


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
@pytest.mark.parametrize("missing", POLICIES)
def test_m5s_printed_equations_are_its_predictions(missing):
    table, y, w = random_table(5, 800, classes=0)
    tree = tw.TreeRegressor(algorithm="m5", missing=missing).fit(table, y, w).tree_
    assert pickle.loads(pickle.dumps(tree)) == tree
    new, text = random_table(9, 100, levels=6, blanks=0.3)[0], str(tree)
    stand_ins = dict(re.findall(r"[:;] ([^:;]+) as (\S+\d|\d)", text.splitlines()[-1]))
    assert stand_ins.keys() <= {"real", "whole"}
    assert "level[" in text

    def term(name, row):
        if name.startswith("level"):
            listed = [part.split(": ") for part in name[6:-1].split("; ")]
            amounts = {level: n for levels, n in listed for level in levels.split(", ")}
            return amounts.get(row["level"], amounts["blank or unlisted"])
        return stand_ins[name] if row[name] is None else row[name]

    parts, expected = oracle.reach(tree, new)[0], np.zeros(100)
    for node, equation in tree.to_table().drop_nulls("leaf").select("node", "prediction").rows():
        assert f"→ {equation}  (" in text
        for i, row in enumerate(new.to_dicts()):
            numbers = re.sub(
                r"level\[.*?\]|real|whole", lambda m, row=row: f"({term(m[0], row)})", equation
            )
            expected[i] += parts[node][i] * eval(numbers.replace("×", "*"))
    assert tree.predict(new) == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "columns"), [(400, 2), (5000, 20), (30_000, 4)])
@pytest.mark.parametrize("classes", [0, 2])
def test_the_default_finds_an_exclusive_or(rows, columns, classes):
    table = np.random.default_rng(0).normal(size=(rows, columns))
    y = ((table[:, 0] > 0) ^ (table[:, 1] > 0.02)).astype(int)
    model = default(classes).fit(table, y)
    assert model.score(table, y) > 0.95
    assert model.get_n_leaves() <= 10


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("rows", [500, 25_000])
def test_weights_and_copied_rows_do_not_turn_noise_into_evidence(classes, rows):
    rng = np.random.default_rng(0)
    table, y = rng.normal(size=(rows, 5)), rng.integers(2, size=rows)
    for weights in (np.full(rows, 2), rng.integers(500, 3000, rows), rng.uniform(500, 3000, rows)):
        assert default(classes).fit(table, y, weights).get_n_leaves() == 1
    assert (
        default(classes).fit(table[:500].repeat(3, axis=0), y[:500].repeat(3)).get_n_leaves() == 1
    )


def test_a_real_column_in_order_is_kept_with_a_warning():
    table = {"age": range(100), "noise": np.random.default_rng(0).normal(size=100)}
    with pytest.warns(tw.SuspectColumnWarning, match="the tree tests it"):
        assert tw.TreeRegressor().fit(table, np.arange(100.0)).tree_.split().column == "age"


def test_m5_gives_one_equation_for_a_line_and_follows_a_trend_in_dates():
    y = np.arange(100.0)
    assert "y → -10 + x  (" in str(tw.TreeRegressor(algorithm="m5").fit({"x": y + 10}, y).tree_)
    days = pd.DataFrame({"day": pd.date_range("2020", periods=100)})
    assert tw.TreeRegressor(algorithm="m5").fit(days, y).score(days, y) > 0.99


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_many_rows_at_once_go_where_few_do(algorithm, missing):
    table, y, w = random_table(3, 600, levels=30)
    model = tw.TreeClassifier(algorithm=algorithm, missing=missing, pruning="none", max_depth=4)
    tree, new = model.fit(table, y, w).tree_, random_table(4, 6000, levels=40, blanks=0.2)[0]
    assert tree.nodes.records["by_level"].any()
    with warnings.catch_warnings(action="ignore"):
        parts = [tree.predict_table(part) for part in new.iter_slices(1000)]
        assert tree.predict_table(new).equals(pl.concat(parts))


def test_many_copies_of_noise_are_no_evidence():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.random((300, 4)), (90, 1)), np.tile(rng.integers(2, size=300), 90)
    assert tw.TreeClassifier().fit(X, y).tree_.n_leaves == 1


def test_an_exclusive_or_below_the_root_is_found_in_a_large_table():
    bits = np.random.default_rng(0).integers(2, size=(30_000, 3))
    X = bits + np.random.default_rng(1).random(bits.shape) / 2
    y = bits[:, 0] & (bits[:, 1] ^ bits[:, 2])
    assert tw.TreeClassifier().fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("rows", [2000, 19_000, 30_000])
@pytest.mark.parametrize("rate", [0, 0.1])
def test_a_crowd_of_equal_rows_is_many_cases(rows, rate):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4)) * (np.arange(rows) % 2)[:, None]
    y = np.where(X[:, 0] == 0, rng.random(rows) < rate, X[:, 0] > 1)
    assert tw.TreeClassifier().fit(X, y).score(X, y) > 0.98 - rate / 2
    forest = tw.ForestClassifier(n_estimators=10).fit(X, y)
    assert forest.predict_proba(X[:1])[0, 1] == pytest.approx(rate, abs=0.03)
    sets = tw.Builder(np.column_stack([X, y]), "x4").sets
    assert (sets == "holdout").mean() == pytest.approx(0.3, abs=0.001)


def test_minimums_hold_for_real_rows_under_costs():
    credit, costs = tw.example("credit"), {"bad": {"good": 10}}
    X, y = credit.drop("class"), credit["class"]
    model = tw.TreeClassifier(algorithm="c45", splits="binary", min_samples_leaf=30, costs=costs)
    assert model.fit(X, y).tree_.nodes.stats[:, 0].min() >= 30
    model = tw.TreeClassifier(algorithm="cart", pruning="none", min_samples_split=100, costs=costs)
    nodes = model.fit(X, y).tree_.nodes
    assert nodes.stats[~nodes.is_leaf, 0].min() >= 100


@pytest.mark.parametrize("kind", ["RuleClassifier", "FuzzyTreeClassifier", "ForestClassifier"])
def test_what_only_one_tree_can_promise_is_refused(kind):
    b = tw.Builder(credit := tw.example("credit"), "class")
    b.decide("bad", at=b.split("age", cuts=[25])[0])
    for settings in [{"start": b.tree}, {"monotonic_cst": {"age": 1}}][
        : 1 + ("Forest" not in kind)
    ]:
        with pytest.raises(tw.SettingError, match=next(iter(settings))):
            getattr(tw, kind)(**settings).fit(credit.drop("class"), credit["class"])


def test_monotone_columns_in_a_series_go_by_name():
    model = tw.TreeRegressor(monotonic_cst=pd.Series({"b": -1, "a": 1}))
    tree = model.fit({"a": [1, 2, 3], "b": [3, 1, 2]}, [1, 2, 3]).tree_
    assert tree.schema.directions.tolist() == [1, -1]


def test_a_forests_sums_use_only_drawn_columns():
    X = np.random.default_rng(0).normal(size=(300, 6))
    forest = tw.ForestClassifier(n_estimators=30, max_depth=1, max_features=2, splits="linear")
    trees = forest.fit(X, X[:, 0] > X[:, 1]).ensemble_
    assert len({tuple(tree.nodes.columns) for tree in trees}) > 5
