"""Forests and boosting, against their own members, exact growth, scikit-learn and real runtimes."""

import base64
import json
import pickle
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import runtimes
import sqlglot
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier
from tables import POLICIES, plain, random_table
from test_estimators import every_kind
from test_exports import hard_rows

import treewright as tw
from treewright import progress
from treewright.cli.main import run
from treewright.data.encode import encode
from treewright.ensemble import grower
from treewright.export.formats import DIALECTS
from treewright.learn import drawn
from treewright.learn.grow import grow
from treewright.learn.plan import plan_for

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

COSTS = {0: {1: 3.5}}
MODELS = {
    "forest": (3, tw.ForestClassifier, {}),
    "forest of two classes": (2, tw.ForestClassifier, {"n_estimators": 4}),
    "bagged c45 with costs": (3, tw.ForestClassifier, {"algorithm": "c45", "costs": COSTS}),
    "forest of sums": (2, tw.ForestClassifier, {"splits": "linear", "max_features": None}),
    "forest of numbers": (0, tw.ForestRegressor, {}),
    "bagged m5": (0, tw.ForestRegressor, {"algorithm": "m5", "max_leaf_nodes": 4}),
    "adaboost": (4, tw.AdaBoostClassifier, {}),
    "adaboost of c45": (2, tw.AdaBoostClassifier, {"algorithm": "c45"}),
    "boosting": (2, tw.GradientBoostingClassifier, {"subsample": 0.7}),
    "boosting with costs": (4, tw.GradientBoostingClassifier, {"costs": COSTS, "max_depth": 2}),
    "boosting of numbers": (0, tw.GradientBoostingRegressor, {"max_features": 2}),
    "stumps without splits": (2, tw.GradientBoostingClassifier, {"max_depth": 0}),
}


def fitted(name, **more):
    classes, kind, settings = MODELS[name]
    return kind(**{"n_estimators": 6, **settings, **more}).fit(*random_table(1, 150, classes))


def new_rows(model):
    return pl.concat([hard_rows(tree, 10) for tree in list(model)[:3]])


@pytest.mark.parametrize("name", MODELS)
def test_an_ensemble_is_the_sum_of_its_members(name):
    model = fitted(name).ensemble_
    rows, count = new_rows(model), len(model.start)
    totals = np.tile(model.start, (len(rows), 1))
    for index, (tree, weight) in enumerate(zip(model, model.weights, strict=True)):
        assert str(tw.Tree.from_json(tree.to_json())) == str(tree)
        if model.method == "adaboost":
            totals += weight * (tree.predict(rows)[:, None] == model.classes)
        elif len(tree.classes):
            totals += weight * tree.predict_proba(rows)
        else:
            totals[:, 1 if count == 2 else index % count] += weight * tree.predict(rows)
    if count == 1:
        assert model.predict(rows) == pytest.approx(totals[:, 0])
        return
    totals = totals if model.method == "forest" else np.exp(totals)
    assert model.predict_proba(rows) == pytest.approx(totals / totals.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("runtime", ["duckdb", "sqlite", *runtimes.SERVERS, "onnx"])
@pytest.mark.parametrize("name", MODELS)
def test_exports_say_what_predict_says(name, runtime, request):
    model, execute = fitted(name).ensemble_, runtimes.runner(runtime, request)
    if runtime == "onnx" and any(tree.nodes.spreads for tree in model):
        with pytest.raises(tw.TreewrightError, match="unspread"):
            model.export("onnx")
        model = model.unspread()
    rows = runtimes.storable(runtime, new_rows(model))
    found = execute(model, rows)
    for column in model.predict_table(rows):
        assert found[column.name].to_list() == pytest.approx(column.to_list(), 1e-10, 1e-12)


@pytest.mark.parametrize("name", ["forest", "adaboost", "boosting", "boosting with costs"])
def test_sql_as_one_expression(name):
    import duckdb  # noqa: PLC0415

    model = fitted(name, n_estimators=3).ensemble_
    rows = new_rows(model)
    texts = [model.export("sql", dialect="duckdb", **own) for own in ({}, {"label": 1})]
    found = duckdb.from_arrow(rows.to_arrow()).query("t", f"SELECT {', '.join(texts)} FROM t")
    predicted, chances = zip(*found.fetchall(), strict=True)
    assert list(predicted) == model.predict(rows).tolist()
    assert chances == pytest.approx(model.predict_proba(rows)[:, 1])
    for dialect in DIALECTS[4:]:
        assert sqlglot.parse_one(model.export("sql", dialect=dialect, table="t"), dialect=dialect)
    with pytest.raises(tw.SettingError, match="'sql' or 'onnx'"):
        model.export("svg")


@pytest.mark.parametrize("name", MODELS)
def test_saving_pickling_and_threads_change_nothing(name, tmp_path, monkeypatch):
    model = fitted(name, n_jobs=1)
    model.ensemble_.save(tmp_path / "m.json")
    loaded, rows = tw.load(tmp_path / "m.json"), new_rows(model.ensemble_)
    assert list(loaded) == model.estimators_
    assert loaded.predict_table(rows).equals(model.ensemble_.predict_table(rows))
    assert pickle.loads(pickle.dumps(model)).ensemble_ == loaded
    for limit in ("_LEAST_ROWS", "_LEAST_WORDS", "_HISTOGRAM_BYTES"):
        monkeypatch.setattr(grower, limit, 1)
        assert fitted(name, n_jobs=3).ensemble_ == loaded
    assert model.feature_importances_.sum() == pytest.approx(int(loaded.n_leaves > len(loaded)))


def test_a_file_of_version_1_opens():
    model = tw.load(Path(__file__).with_name("version_1.ensemble.json"))
    iris = tw.example("iris")
    assert (model.method, len(model)) == ("boosting", 6)
    assert (model.predict(iris) == iris["species"].to_numpy()).mean() > 0.95


@pytest.mark.parametrize("name", ["bagged c45 with costs", "bagged m5", "forest of sums"])
def test_a_damaged_file_is_refused_or_harmless(name, tmp_path):
    model, rng, refused = fitted(name, n_estimators=2).ensemble_, np.random.default_rng(0), 0
    rows = new_rows(model)
    for _ in range(150):
        content = json.loads(model.to_json())
        field = rng.choice([*list(content["arrays"])[:10], "targets"])
        cells = bytearray(zlib.decompress(base64.b64decode(content["arrays"][field])))
        cells[rng.integers(len(cells))] = rng.choice([1, 2, 127, 255])
        content["arrays"][field] = base64.b64encode(zlib.compress(cells)).decode()
        (tmp_path / "m.json").write_text(json.dumps(content))
        try:
            loaded = tw.load(tmp_path / "m.json")
        except tw.FileError:
            refused += 1
        else:
            assert len(loaded.predict(rows)) == len(rows)
            assert all(map(str, loaded))
    assert refused > 100


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("missing", POLICIES)
def test_sorting_on_demand_grows_the_presorted_trees(classes, missing, monkeypatch):
    X, y, w = random_table(3, 3000, classes, weighted=False)
    X = X.with_columns(fine=np.random.default_rng(0).normal(size=len(y)))
    settings = plain(classes, missing=missing, max_depth=9)
    data = encode(X, y, w, settings)
    plan = replace(plan_for(settings, data), max_features=1, redraws=True)
    found = grow(data, plan)
    monkeypatch.setattr(drawn, "suits", lambda _: False)
    expected = grow(data, plan)
    assert len(found) > 50
    assert found.keys.tolist() == expected.keys.tolist()
    assert found.stats == pytest.approx(expected.stats)


def test_a_node_draws_on_past_constant_columns():
    X = np.zeros((200, 30))
    X[:, 17] = np.arange(200) % 7
    forest = tw.ForestClassifier(n_estimators=5, max_features=1).fit(X, X[:, 17] > 2)
    assert all(tree.nodes.columns == [17] for tree in forest.estimators_)


def test_a_unanimous_forest_says_exactly_one():
    X = np.arange(100.0)[:, None] ** 2
    assert tw.ForestClassifier().fit(X, X[:, 0] > 900).predict_proba(X).max() == 1


def test_out_of_bag_scores_are_honest():
    X, y, _ = random_table(0, 1500, 2)
    forest = tw.ForestClassifier(oob_score=True).fit(X[:750], y[:750])
    assert forest.oob_score_ == pytest.approx(forest.score(X[750:], y[750:]), abs=0.05)
    noise = np.random.default_rng(0).normal(size=(400, 5))
    forest = tw.ForestRegressor(oob_score=True).fit(noise[:, 1:], noise[:, 0])
    assert forest.oob_score_ < 0 < 0.5 < forest.score(noise[:, 1:], noise[:, 0])


@pytest.mark.parametrize("classes", [2, 3])
def test_adaboost_is_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(400, 4))
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=400), [0, 1][: classes - 1])
    peer = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=15).fit(
        X, y
    )
    model = tw.AdaBoostClassifier(n_estimators=15, max_depth=2).fit(X, y)
    assert model.ensemble_.weights == pytest.approx(peer.estimator_weights_)
    assert (model.predict(X) == peer.predict(X)).all()


def test_adaboost_with_no_error_or_too_many():
    X, y = {"x": np.arange(60.0) ** 1.5}, np.arange(60) // 10
    assert len(tw.AdaBoostClassifier().fit(X, y > 2).estimators_) == 1
    with pytest.warns(tw.TreewrightWarning, match="67% wrong.*samme"):
        stopped = tw.AdaBoostClassifier(max_depth=1, variant="m1").fit(X, y)
    assert len(stopped.estimators_) == 1
    assert stopped.score(X, y) == pytest.approx(1 / 3)
    assert len(tw.AdaBoostClassifier(max_depth=1).fit(X, y).estimators_) > 1
    iris = tw.example("iris")
    late = tw.AdaBoostClassifier(max_depth=4).fit(iris[:, :4], iris["species"]).ensemble_
    assert 1 < len(late) < 100
    assert (late.predict(iris) == late[-1].predict(iris)).all()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("classes", [0, 2])
def test_boosting_takes_newtons_steps_with_exact_trees(seed, classes, monkeypatch):
    """Every value has a bin of its own here, so each round must be the exact weighted tree."""
    monkeypatch.setattr("treewright.ensemble.coding._COMMON", 0)
    X, y, w = random_table(seed, 400, classes, weighted=False)
    kind = tw.GradientBoostingClassifier if classes else tw.GradientBoostingRegressor
    limits = {"max_leaf_nodes": 6, "min_samples_leaf": 15}
    model = kind(n_estimators=4, learning_rate=0.5, l2_regularization=0, **limits).fit(X, y, w)
    scores = np.full(len(y), model.ensemble_.start[-1])
    for tree in model.estimators_:
        guess = 1 / (1 + np.exp(-scores)) if classes else scores
        curvature = guess * (1 - guess) if classes else w
        exact = plain(0, **limits).fit(X, (y - guess) / curvature, curvature / curvature.mean())
        assert tree.predict(X) == pytest.approx(exact.predict(X), abs=1e-5)
        scores += 0.5 * tree.predict(X)


def test_boosting_stops_early_and_bins_many_values_and_levels():
    rng = np.random.default_rng(0)
    codes, x = rng.zipf(1.1, 30_000) % 900, rng.lognormal(size=30_000)
    X, y = {"code": codes.astype(str), "x": x}, (codes % 3 == 1) + np.log(x)
    noisy = y + rng.normal(size=len(y))
    model = tw.GradientBoostingRegressor(n_estimators=500, n_iter_no_change=5).fit(X, noisy)
    assert 10 < len(model.estimators_) < 200
    common = np.bincount(codes)[codes] >= 50
    assert np.abs(model.predict(X) - y)[common].mean() < 0.15
    few = tw.GradientBoostingRegressor(max_bins=4).fit({"x": x}, y)
    assert len(np.unique(few.predict({"x": x}))) == 4


@pytest.mark.parametrize("name", ["forest of two classes", "adaboost of c45", "boosting"])
def test_monotone_columns_stay_monotone(name):
    model = fitted(name, monotonic_cst={"real": 1}, n_estimators=20)
    grid = pl.DataFrame({"real": np.linspace(-3, 3, 61)})
    for row in random_table(5, 20)[0].drop("real").iter_slices(1):
        assert (np.diff(model.predict_proba(grid.join(row, how="cross"))[:, 1]) >= -1e-12).all()


@pytest.mark.parametrize(
    "kind", [tw.ForestClassifier, tw.AdaBoostClassifier, tw.GradientBoostingClassifier]
)
def test_every_kind_of_column_an_id_and_progress(kind):
    table, y = every_kind()
    heard = []
    with progress.watching(heard.append), pytest.warns(tw.SuspectColumnWarning, match="'id'"):
        model = kind(n_estimators=30, n_jobs=1).fit(table.with_row_index("id"), y)
    assert model.score(table, y) > 0.8
    assert [share > 0 for share in model.feature_importances_] == [False] + [True] * 8
    assert heard == sorted(heard)
    assert heard[-1] == 1


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    credit = tw.example("credit")
    credit.write_csv("c.csv")

    def said(line, code=0):
        assert run(line.split()) == code
        return "".join(capsys.readouterr())

    for method in ("forest", "adaboost", "boosting"):
        text = said(f"fit c.csv --target class --ensemble {method} --n-estimators 5 -o m.json")
        assert "5 trees" in text
        assert "Held-out" in text
        said("predict m.json c.csv -o s.csv")
        assert (pl.read_csv("s.csv")["prediction"] == tw.load("m.json").predict(credit)).all()
        assert "ccuracy" in said("evaluate m.json c.csv")
        assert "leaves" in said("show m.json --member 2 -o t.json")
        assert tw.load("t.json") == tw.load("m.json")[1]
        assert "CASE" in said("export m.json sql")
    assert "holds an ensemble" in said("rules m.json", 1)
    assert "no one reason" in said("predict m.json c.csv --reasons", 2)
    assert "not a setting of one tree" in said("fit --example iris --subsample 0.5", 2)
    assert "not a setting of --ensemble boosting" in said(
        "fit --example iris --ensemble boosting --splits linear", 2
    )
    assert "is for classes" in said("fit --example concrete --ensemble adaboost", 2)
    found = json.loads(
        said("evaluate --example iris --max-depth 1 --compare forest --folds 3 --json")
    )
    assert [(own["name"], own["accuracy"] > 0.9) for own in found["models"]] == [
        ("auto max_depth=1", False),
        ("forest", True),
    ]


def test_the_price_of_readability(tmp_path):
    concrete = tw.example("concrete")
    b = tw.Builder(
        concrete.with_columns(leak="strength"), "strength", holdout=list(range(0, 1030, 3))
    )
    b.ban("leak")
    b.grow(max_leaf_nodes=6)
    held = np.arange(1030) % 3 == 0
    train, test = (
        (own.drop("strength"), own["strength"])
        for own in (concrete.filter(~held), concrete.filter(held))
    )
    price = b.price_of_readability().models
    alone = tw.evaluate(tw.GradientBoostingRegressor(), *train, test=test)
    assert [own.name for own in price] == ["tree", "forest", "boosting"]
    assert price[0].rmse > price[2].rmse == pytest.approx(alone.rmse, 0.02)
    assert f"{price[1].rmse:,.4g}" in b.report()
    assert "price of readability" not in b.report(price=False)
    plain(0, max_depth=2).fit(*train).tree_.save(tmp_path / "m.json")
    for name, rows in (("train.csv", ~held), ("test.csv", held)):
        concrete.filter(rows).write_csv(tmp_path / name)
    files = [str(tmp_path / name) for name in ("m.json", "test.csv", "train.csv")]
    assert run(["report", *files[:2], "--training", files[2]]) == 0
    assert f"{alone.rmse:,.4g}" in (tmp_path / "m.report.html").read_text(encoding="utf-8")
    concrete.write_csv(files[2])
    assert run(["report", *files[:2], "--training", files[2]]) == 1


@pytest.mark.parametrize("kind", ["ordered", "rare", "many", "blanks", "capped"])
def test_boosting_learns_what_bins_could_hide(kind, tmp_path):
    rng, codes = np.random.default_rng(0), np.arange(19_000) % (1000 if kind != "many" else 600)
    x, y = codes.astype(str), rng.integers(2, size=1000)[codes] * 1.0
    if kind == "ordered":
        x, y = pd.Categorical(codes, ordered=True), np.sin(codes / 20)
    elif kind == "blanks":
        x = np.where(y > 0, None, x)
    elif kind == "capped":
        x = np.where(y > 0, 999, rng.random(len(y)))
    X = pd.DataFrame({"x": x})
    model = tw.GradientBoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0)
    predicted = model.fit(X, y).predict(X)
    assert np.corrcoef(predicted, y)[0, 1] > (0.9 if kind == "ordered" else 0.999999)
    for value in np.unique(predicted):  # rows go where they went in training
        assert y[predicted == value].mean() == pytest.approx(value, abs=1e-6)
    model.ensemble_.save(tmp_path / "m.json")
    assert tw.load(tmp_path / "m.json") == model.ensemble_
    assert "sd" not in str(model.estimators_[0])


def test_boosting_sees_a_flag_that_its_sample_lacks(monkeypatch):
    monkeypatch.setattr("treewright.ensemble.coding._SAMPLE", 5)
    x = (np.arange(5000) < 25) * 1.0
    assert tw.GradientBoostingRegressor().fit(x[:, None], x).score(x[:, None], x) > 0.99
