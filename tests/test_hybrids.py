"""Hybrids start as their tree, have right gradients, and help where they should."""

import pickle
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
from tables import plain, random_table
from test_estimators import every_kind
from test_exports import hard_rows

import treewright as tw
from treewright.data.encode import encode
from treewright.hybrid.fuzzy import FuzzyTree
from treewright.hybrid.network import EntropyNet

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

REFINED = [tw.EntropyNetClassifier, tw.FuzzyTreeClassifier]


def slanted(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return pl.DataFrame(X, list("abc")), X.sum(axis=1) + rng.normal(size=rows) / 3 > 0


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", REFINED)
def test_before_training_it_is_the_tree(kind, seed):
    model = kind(algorithm="cart", pruning="none", max_depth=6, max_iter=0)
    model.fit(*random_table(seed, 200, 3, blanks=0.3))
    rows = hard_rows(model.tree_).with_columns(pl.col(pl.Float64).round(9))
    assert model.predict_proba(rows) == pytest.approx(model.tree_.predict_proba(rows), abs=1e-12)
    assert (model.predict(rows) == model.tree_.predict(rows)).all()


@pytest.mark.parametrize("kind", [partial(EntropyNet, banned=()), FuzzyTree])
def test_gradients_match_differences(kind):
    X, y, _ = random_table(2, 80, 3)
    settings, rng = plain(max_depth=3), np.random.default_rng(0)
    data = encode(X, y, None, settings)
    model = kind(settings.fit(X, y).tree_.nodes, data)
    model.soften()
    for own in model.parameters:
        own[...] += rng.normal(size=own.shape) / 10
    inputs, slopes = model.inputs(data.matrix, data.pieces.rows), rng.normal(size=(80, 3))
    for own, gradient in zip(model.parameters, model.forward(inputs)[1](slopes), strict=True):
        step, ends = rng.normal(size=own.shape) * 1e-7, []
        for sign in (1, -2):
            own[...] += sign * step
            ends.append((model.forward(inputs)[0] * slopes).sum())
        own[...] += step
        assert (ends[0] - ends[1]) / 2 == pytest.approx((gradient * step).sum(), 1e-4)


@pytest.mark.parametrize("kind", REFINED)
def test_refining_helps_on_a_slanted_border_and_not_on_a_step(kind):
    model, (X, y) = kind().fit(*slanted(400, 0)), slanted(4000, 1)
    assert model.score(X, y) > (model.tree_.predict(X) == y).mean() + 0.02
    assert kind().fit(X, X["a"] > 0.3).score(X, X["a"] > 0.3) > 0.998


def test_the_printed_fuzzy_rules_are_the_model():
    model, X = tw.FuzzyTreeClassifier(max_leaf_nodes=6).fit(*slanted(400, 0)), slanted(200, 1)[0]
    chance = 0
    for rule in model.rules_:
        degree = 1
        for name, full, none in re.findall(r"(\w) [≤≥] (\S+) \(fading to (\S+)\)", rule):
            degree *= ((X[name].to_numpy() - float(none)) / (float(full) - float(none))).clip(0, 1)
        chance += degree * float((re.findall(r"true ([\d.]+)%", rule) or [0])[0]) / 100
    assert model.n_iter_ > 0
    assert chance == pytest.approx(model.predict_proba(X)[:, 1], abs=6e-4)


def test_only_the_rows_of_small_leaves_go_to_evolved_rules():
    (X, y), new = slanted(500, 0), slanted(500, 1)[0]
    model = tw.DisjunctClassifier(pruning="none").fit(X, y)
    sizes = np.bincount(model.tree_.apply(X))
    small = sizes[model.tree_.apply(new)] <= 10
    assert 0 < small.sum() < 400
    expected = np.where(small, model.rules_.predict(new), model.tree_.predict(new))
    assert (model.predict(new) == expected).all()
    assert len(model.rules_) > 1
    assert str(tw.DisjunctClassifier(pruning="none").fit(X, y).rules_) == str(model.rules_)


def test_evolution_finds_a_planted_rule():
    X = pl.DataFrame(np.random.default_rng(0).integers(0, 8, (400, 12)))
    y = (X["column_3"] > 2) & (X["column_7"] <= 5)
    model = tw.DisjunctClassifier(small_leaf=400).fit(X, y)
    assert model.score(X, y) == 1


@pytest.mark.parametrize("kind", [*REFINED, tw.DisjunctClassifier])
def test_every_kind_of_column(kind):
    table, _ = every_kind(300)
    y = (table["day"].dt.day() + table["whole"] > 10).fill_null(False)
    assert kind().fit(table, y).score(table, y) > 0.9


@pytest.mark.parametrize("kind", REFINED)
def test_other_shapes_of_split_are_refused(kind):
    with pytest.raises(tw.SettingError, match="splits='binary'"):
        kind(algorithm="c45").fit(*random_table(0, 200))


@pytest.mark.parametrize("kind", [*REFINED, tw.DisjunctClassifier])
def test_a_pickle_predicts_alike_from_columns_that_the_tree_does_not_test(kind):
    credit = tw.example("credit")[:400]
    model = kind(max_depth=4).fit(credit.drop("class"), credit["class"])
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.predict_proba(credit) == model.predict_proba(credit)).all()
