"""Inputs that break other tree tools."""

import datetime as dt
import math
import operator
import pickle
import re

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from tables import POLICIES, plain

import treewright as tw

ALGORITHMS = ["auto", "cart", "c45", "id3", "chaid"]
HALVES = [0] * 20 + [1] * 20


def halves(u, v):
    return pl.DataFrame({"x": [u] * 20 + [v] * 20}, strict=False)


def fitted(table, y=HALVES, **settings):
    return tw.TreeClassifier(**settings).fit(table, y).tree_


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("u", "v"),
    [
        (1700000000, 1700000030),
        (1e-9, 3e-9),
        (0.0011, 0.0013),
        (1234.56781, 1234.56789),
        (1.0, math.inf),
        (-math.inf, 1.0),
        (-math.inf, math.inf),
        (1e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (0.0, 5e-324),
        (1.0, math.nextafter(1, 2)),
        (2**53 - 1, 2**53),
    ],
)
def test_two_numbers_get_one_split_whose_printed_rule_is_exact(u, v, algorithm):
    tree = fitted(halves(u, v), algorithm=algorithm)
    assert tree.predict(halves(u, v)).tolist() == HALVES
    assert tree.n_leaves == 2
    sign, cut = re.search(r"x ([≤<]) (\S+)", str(tree)).groups()
    below = operator.le if sign == "≤" else operator.lt
    assert math.isfinite(float(cut))
    assert below(u, float(cut))
    assert not below(v, float(cut))


@pytest.mark.parametrize(
    ("u", "v", "rule"),
    [
        (0.0011, 0.0013, "x ≤ 0.0012 "),
        (1234.56781, 1234.56789, "x ≤ 1234.56785 "),
        (0.1, 0.2, "x ≤ 0.15 "),
        (1e-9, 3e-9, "x ≤ 2e-09 "),
        (81, 123, "x ≤ 100 "),
        (dt.date(2024, 1, 1), dt.date(2024, 1, 4), "x ≤ 2024-01-02 "),
        (
            dt.datetime(2024, 1, 1, 9),
            dt.datetime(2024, 1, 1, 9, 0, 1),
            "x ≤ 2024-01-01 09:00:00.500000 ",
        ),
        (dt.datetime(2024, 1, 1, 9, 7), dt.datetime(2024, 1, 21, 9), "x ≤ 2024-01-11 00:00:00 "),
        (dt.time(8, 50), dt.time(13, 5), "x ≤ 11:00:00 "),
        (dt.timedelta(hours=1), dt.timedelta(hours=3), "x ≤ 2:00:00 "),
        (False, True, "x = false "),
        (5, None, "x is blank "),
        ("a", None, "x is blank "),
    ],
)
def test_the_cut_is_the_plainest_near_the_middle(u, v, rule):
    tree = fitted(halves(u, v))
    assert rule in str(tree)
    assert tree.predict(halves(u, v)).tolist() == HALVES


@pytest.mark.parametrize(
    "table",
    [
        halves(2**53, 2**53 + 1),
        pl.DataFrame({"x": [None] + [2**53] * 19 + [2**53 + 1] * 20}),
        pd.DataFrame({"x": pd.array([None] + [2**53] * 19 + [2**53 + 1] * 20, "Int64")}),
        {"x": [2**70] * 20 + [2**70 + 1] * 20},
        {"x": np.array([2**63] * 20 + [2**63 + 1] * 20, np.uint64)},
    ],
)
def test_integers_that_floats_would_merge_are_refused_by_name(table):
    with pytest.raises(tw.DataError, match="'x' has integers beyond"):
        fitted(table)
    assert fitted(table, kinds={"x": "nominal"}).predict(table).tolist() == HALVES


def test_the_cut_and_its_neighbours_go_where_the_condition_says():
    tree = fitted(halves(0.1, 0.2))
    rows = pl.DataFrame({"x": [math.nextafter(0.15, 0), 0.15, math.nextafter(0.15, 1)]})
    assert tree.predict(rows).tolist() == [0, 0, 1]
    assert oracle.values_by_conditions(tree, rows).argmax(axis=1).tolist() == [0, 0, 1]


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "m5"])
@pytest.mark.parametrize(("low", "high"), [(1e9, 1e9 + 1), (1e-9, 3e-9), (0.1, 0.1)])
def test_regression_leaves_are_exact(low, high, algorithm):
    X, y = np.arange(40.0)[:, None], [low] * 20 + [high] * 20
    tree = tw.TreeRegressor(algorithm=algorithm).fit(X, y).tree_
    assert tree.n_leaves == len({low, high})
    assert tree.predict(X).tolist() == y
    printed = [float(value.replace(",", "")) for value in re.findall(r"→ (\S+)", str(tree))]
    assert printed == sorted({low, high})


def test_levels_match_by_label():
    train = pd.DataFrame({"x": pd.Categorical(["a"] * 20 + ["b"] * 20, ["a", "b", "c"])})
    tree = fitted(train)
    assert tree.predict(
        pd.DataFrame({"x": pd.Categorical(["b", "a"], ["z", "b", "a"])})
    ).tolist() == [1, 0]
    assert tree.predict(pl.DataFrame({"x": pl.Series(["b"], dtype=pl.Enum(["b"]))})).tolist() == [1]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("heavy", ["ash", "elm"])
def test_an_unseen_level_takes_the_heavier_branch_with_one_warning(algorithm, heavy):
    other = "elm" if heavy == "ash" else "ash"
    tree = fitted({"x": [heavy] * 30 + [other] * 10}, [0] * 30 + [1] * 10, algorithm=algorithm)
    with pytest.warns(tw.TreewrightWarning, match=r"2 rows .*'fir' in 'x'") as caught:
        chances = tree.predict_proba({"x": ["fir", other, "fir"]})
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert chances[0].tolist() == ([0.75, 0.25] if algorithm == "c45" else [1, 0])


def test_an_unseen_level_is_not_a_blank():
    tree = fitted({"x": ["a"] * 30 + ["b"] * 10 + [None] * 10}, [0] * 30 + [1] * 20)
    with pytest.warns(tw.TreewrightWarning):
        assert tree.predict({"x": ["z", None]}).tolist() == [0, 1]


@pytest.mark.parametrize("levels", [(1, 2), ("1", "2"), (1.0, 2.0), ("1.0", "2.0")])
@pytest.mark.parametrize("scored", [(1, 2), (1.0, 2.0), ("1", "2"), ("1.0", "2.00")])
def test_numeric_levels_match_however_they_are_written(levels, scored):
    tree = fitted(halves(*levels), kinds={"x": "nominal"})
    assert tree.predict({"x": list(scored)}).tolist() == [0, 1]


def test_respelt_levels_are_read_with_a_warning():
    tree = fitted(halves("no", "yes"))
    with pytest.warns(tw.TreewrightWarning, match="'No' as 'no', 'YES ' as 'yes'"):
        assert tree.predict({"x": ["No", "YES "]}).tolist() == [0, 1]
    with pytest.warns(tw.TreewrightWarning, match="not seen"):
        fitted(halves("AA", "aa")).predict({"x": ["Aa"]})


def test_columns_match_by_name():
    table = halves(1, 2).with_columns(unused=0)
    tree = fitted(table)
    assert tree.predict(table.select(extra=9, unused="unused", x="x")).tolist() == HALVES
    assert tree.predict(table.drop("unused")).tolist() == HALVES
    with pytest.raises(tw.DataError, match=r"tests 'x'.*has 'unused'"):
        tree.predict(table.drop("x"))


@pytest.mark.parametrize(("levels", "classes"), [(300, 2), (40, 3), (5000, 2)])
@pytest.mark.parametrize("algorithm", ["auto", "cart", "chaid"])
def test_many_levels(levels, classes, algorithm):
    codes = np.arange(levels * 12) % levels
    y = np.random.default_rng(0).integers(classes, size=levels)[codes]
    tree = fitted({"x": codes.astype(str)}, y, algorithm=algorithm)
    assert tree.n_leaves == classes
    assert (tree.predict({"x": codes.astype(str)}) == y).all()


def test_awkward_names_and_values_survive(tmp_path):
    name, values = (
        'size, "net" [kg]',
        ["a,b", "it's", 'q"x', "größe", "<b>", "=1+1", "a\x1b[0m\nb", "blank"],
    )
    table = pl.DataFrame({name: values * 5})
    table.write_csv(tmp_path / "t.csv")
    fitted(tw.read_table(tmp_path / "t.csv"), values * 5, algorithm="id3").save(tmp_path / "m.json")
    tree = tw.load(tmp_path / "m.json")
    assert tree.schema.columns[0].name == name
    assert tree.predict(table).tolist() == values * 5
    assert r'"size, \"net\" [kg]" = "a,b"' in str(tree)
    assert all(line.isprintable() for line in str(tree).split("\n"))
    assert len(str(tree).splitlines()) == tree.n_nodes + 1


def csv_column(tmp_path, cells):
    (tmp_path / "t.csv").write_text("x,other\n" + "".join(f"{cell},1\n" for cell in cells))
    return tw.read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("pair", [("NA", "None"), ("007", "07")])
def test_csv_text_that_looks_like_something_else_stays_two_levels(tmp_path, pair):
    tree = fitted(csv_column(tmp_path, [pair[0]] * 20 + [pair[1]] * 20))
    assert tree.schema.columns[0].levels == pair
    assert tree.predict({"x": list(pair)}).tolist() == [0, 1]


def test_csv_words_for_blanks_among_numbers(tmp_path):
    assert csv_column(tmp_path, ["1.5", "NA", "n/a", "?", "", "2"])["x"].to_list() == [
        1.5,
        *[None] * 4,
        2,
    ]


SIZES = ["S", "M", "L", "XL"]


@pytest.mark.parametrize(
    ("column", "kinds"),
    [
        (pd.Categorical(SIZES * 20, SIZES, ordered=True), None),
        (SIZES * 20, {"x": SIZES}),
        (pl.Series(SIZES * 20, dtype=pl.Enum(SIZES)), {"x": "ordered"}),
    ],
)
def test_ordered_levels_are_cut_in_order_and_list_only_what_can_arrive(column, kinds):
    tree = fitted({"x": column}, [0, 1, 1, 0] * 20, kinds=kinds)
    conditions = [re.sub(" or .*", "", text) for text in tree.to_table()["condition"][1:]]
    assert conditions == ["x = S", "x in {M, L, XL}", "x in {M, L}", "x = XL"]


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_default_does_not_memorise_rows_by_an_id(classes):
    rng = np.random.default_rng(0)
    real = rng.normal(size=600)
    y = real + rng.normal(size=600)
    y = np.digitize(y, np.linspace(-1, 1, classes - 1) + 0.5) if classes else y
    table = {"id": [f"c{i}" for i in range(600)], "row": np.arange(600), "real": real}
    tree = (tw.TreeClassifier() if classes else tw.TreeRegressor()).fit(table, y).tree_
    assert set(tree.to_table()["column"][1:]) == {"real"}


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("heavy", [1, 2])
def test_a_first_blank_takes_the_heavier_branch(missing, heavy):
    tree = fitted({"x": [heavy] * 30 + [3 - heavy] * 10}, [0] * 30 + [1] * 10, missing=missing)
    assert tree.predict({"x": [None, None]}).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("missing", "expected"),
    [*((policy, [0, 0, 1]) for policy in POLICIES[:4]), ("fractional", [0.4, 20 / 75, 25 / 75])],
)
def test_a_blank_under_each_policy(missing, expected):
    tree = (
        plain(missing=missing)
        .fit({"x": [1] * 30 + [2] * 20 + [3] * 25}, list("A" * 30 + "B" * 20 + "C" * 25))
        .tree_
    )
    blank = pl.DataFrame({"x": [None]})
    assert tree.predict_proba(blank)[0] == pytest.approx(expected)
    assert oracle.values_by_conditions(tree, blank)[0] == pytest.approx(expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("estimator", [tw.TreeClassifier, tw.TreeRegressor])
def test_weights_act_as_copies_and_zero_as_absence(estimator, algorithm):
    table = tw.example("credit")[:300]
    X, y = table.drop("class"), (table["class"] == "bad").cast(int).to_numpy()
    weights = np.random.default_rng(0).choice([0, 1, 1, 1, 20], 300)
    copies = np.arange(300).repeat(weights)
    weighted = estimator(algorithm=algorithm).fit(X, y, weights).tree_
    copied = estimator(algorithm=algorithm).fit(X[copies], y[copies]).tree_
    assert weighted.schema == copied.schema
    assert weighted.to_table()["condition"].to_list() == copied.to_table()["condition"].to_list()
    assert weighted.nodes.values == pytest.approx(copied.nodes.values)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([-1] + [1] * 39, "Row 1 has the weight -1"), ([0] * 40, "zero"), ([np.nan] * 40, "blank")],
)
def test_impossible_weights_are_refused(weights, message):
    with pytest.raises(tw.DataError, match=message):
        tw.TreeClassifier().fit(halves(1, 2), HALVES, weights)


@pytest.mark.parametrize("classes", [(3, 7), (False, True), (1.0, 2.0), ("a", "b")])
def test_predictions_have_the_type_of_the_classes(tmp_path, classes):
    fitted(halves(1, 2), [classes[0]] * 20 + [classes[1]] * 20).save(tmp_path / "m.json")
    predicted = tw.load(tmp_path / "m.json").predict({"x": [1, 2]}).tolist()
    assert [(type(label), label) for label in predicted] == [
        (type(label), label) for label in classes
    ]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("estimator", [tw.TreeClassifier, tw.TreeRegressor])
@pytest.mark.parametrize("rows", [1, 40])
def test_a_single_class_or_row_gives_one_leaf(estimator, algorithm, rows):
    table = halves(1, 2)[:rows]
    model = estimator(algorithm=algorithm).fit(table, [4] * rows)
    tree = pickle.loads(pickle.dumps(model.tree_))
    assert "→ 4" in str(tree)
    assert tree.to_table().height == tree.n_leaves == 1
    assert tree.predict_table(table)["prediction"].to_list() == [4] * rows
    assert model.feature_importances_.tolist() == [0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("threads", [1, 4])
def test_the_first_of_two_identical_columns_wins(algorithm, threads):
    x = np.random.default_rng(0).normal(size=50_000)
    tree = fitted({"b": x, "a": x}, x > 0, algorithm=algorithm, n_jobs=threads)
    assert set(tree.to_table()["column"][1:]) == {"b"}


def test_a_tree_1499_deep(tmp_path):
    X, y = np.arange(1500)[:, None], np.arange(1500) % 2
    tree = plain().fit(X, y).tree_
    tree.save(tmp_path / "m.json")
    assert tree.depth == 1499
    assert tw.load(tmp_path / "m.json") == pickle.loads(pickle.dumps(tree)) == tree
    assert len(str(tree).splitlines()) == tree.to_table().height + 1 == 3000
    assert (tree.predict(X) == y).all()
    assert plain(pruning="pessimistic").fit(X, y).tree_.n_leaves < 1500


def test_a_stray_word_among_numbers_is_named(tmp_path):
    with pytest.raises(tw.DataError, match="'x' holds 'ten' on line 42"):
        csv_column(tmp_path, [*range(40), "ten"])
