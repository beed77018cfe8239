"""Evaluation, against scikit-learn's metrics and against chance."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from tables import plain, random_table

import treewright as tw
from treewright.data.encode import encode
from treewright.ensemble.fit import fit_model
from treewright.evaluation import trials
from treewright.settings import ClassSettings


def two_parts(classes):
    table, y, w = random_table(1, 600, classes)
    return (table[:300], y[:300], w[:300]), (table[300:], y[300:], w[300:])


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_for_classes_match_scikit_learns(classes):
    training, (table, y, w) = two_parts(classes)
    model = plain(max_depth=4).fit(*training)
    result = tw.evaluate(model.tree_, table, y, sample_weight=w, positive=1)
    predicted, chances = model.predict(table), model.predict_proba(table)
    weighted = {"sample_weight": w}
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        y, predicted, **weighted, average=None
    )
    assert result.accuracy == pytest.approx(metrics.accuracy_score(y, predicted, **weighted))
    assert result.brier == pytest.approx(
        metrics.brier_score_loss(y, chances, scale_by_half=False, **weighted)
    )
    ranked = chances if classes > 2 else chances[:, 1]
    assert result.auc == pytest.approx(
        metrics.roc_auc_score(y, ranked, multi_class="ovr", **weighted)
    )
    assert np.array(result.confusion) == pytest.approx(
        metrics.confusion_matrix(y, predicted, **weighted)
    )
    assert [c.precision for c in result.classes] == pytest.approx(precision)
    assert [c.recall for c in result.classes] == pytest.approx(recall)
    refitted = tw.evaluate(model, *training[:2], sample_weight=training[2], test=(table, y, w))
    assert (refitted.accuracy, refitted.leaves) == (result.accuracy, model.get_n_leaves())
    assert refitted.training == pytest.approx(model.score(*training))


def test_scores_for_numbers_match_scikit_learns():
    training, (table, y, w) = two_parts(0)
    model = plain(0, max_depth=4).fit(*training)
    result, predicted = tw.evaluate(model.tree_, table, y, sample_weight=w), model.predict(table)
    scores = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    assert [result.rmse, result.mae, result.r2] == pytest.approx(
        [s(y, predicted, sample_weight=w) for s in scores]
    )
    assert result.interval[0] < result.rmse < result.interval[1] < result.baseline


def test_the_interval_is_wilsons_and_repeats_do_not_narrow_it():
    table, y, _ = random_table(0, 200)
    once, often = (tw.evaluate(plain(max_depth=2), table, y, repeats=n) for n in (1, 5))
    expected = stats.binomtest(round(once.accuracy * 200), 200).proportion_ci(method="wilson")
    assert once.interval == pytest.approx(expected)
    assert np.diff(often.interval) == pytest.approx(np.diff(once.interval), rel=0.1)
    assert np.sum(often.confusion) == pytest.approx(200)


def test_gains_and_lift():
    table, y = {"x": [1] * 20 + [0] * 80}, [1] * 15 + [0] * 5 + [1] * 10 + [0] * 70
    result = tw.evaluate(plain().fit(table, y).tree_, table, y)
    assert result.positive == 1
    assert [g.gain for g in result.gains] == pytest.approx([0.3, *np.linspace(0.6, 1, 9)])
    assert result.gains[0].lift == pytest.approx(3)


def test_leave_one_out_matches_refitting_by_hand():
    table, y, _ = random_table(0, 40, blanks=0)
    X = table.drop("level").to_numpy()
    predicted = cross_val_predict(plain(max_depth=2), X, y, cv=LeaveOneOut())
    assert tw.evaluate(plain(max_depth=2), X, y, method="loo").accuracy == pytest.approx(
        (predicted == y).mean()
    )


def noise(rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 8)), rng.integers(2, size=rows)


def test_the_bootstrap_mixes_in_the_training_score():
    # The known weakness of the method: a tree that memorises noise scores 0.632 / 2 + 0.368.
    assert tw.evaluate(plain(), *noise(400), method="bootstrap").accuracy == pytest.approx(
        0.684, abs=0.03
    )


@pytest.mark.parametrize("method", ["cv", "holdout"])
@pytest.mark.parametrize(
    "settings", [{"algorithm": "auto"}, {"algorithm": "cart"}, {"algorithm": "id3"}]
)
def test_noise_scores_as_chance(method, settings):
    design = {"folds": 4} if method == "cv" else {"method": method}
    results = [
        tw.evaluate(tw.TreeClassifier(**settings), *noise(500, seed), **design) for seed in range(4)
    ]
    assert np.mean([r.accuracy for r in results]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([r.auc for r in results]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("method", trials.METHODS)
def test_no_fold_trains_on_its_test_rows(method):
    data, fitted = encode(*noise(30), None, ClassSettings()), []

    def learn(rows, settings):
        fitted.append(rows)
        return fit_model(rows, settings)

    folds = trials.folds_of(data, trials.Design(method, folds=3, repeats=2))
    trials.run(learn, data, ClassSettings(algorithm="cart"), folds, 1)
    for fold, rows in zip(folds, fitted, strict=True):
        assert sorted([*set(rows.pieces.rows), *fold.test]) == list(range(30))


def test_folds_are_stratified():
    data = encode({"x": range(100)}, [0] * 80 + [1] * 20, None, ClassSettings())
    for design, expected in (
        (trials.Design("cv", 5), [16, 4]),
        (trials.Design("holdout"), [24, 6]),
    ):
        assert all(
            np.bincount(data.codes[fold.test]).tolist() == expected
            for fold in trials.folds_of(data, design)
        )


def test_models_are_compared_on_the_same_folds_on_any_number_of_threads():
    table, y, _ = random_table(0, 300)
    models = {"deep": plain(max_depth=4), "same": plain(max_depth=4), "stump": plain(max_depth=0)}
    result = tw.evaluate(models, table, y, n_jobs=1)
    assert result == tw.evaluate(models, table, y, n_jobs=3)
    assert result["same"].difference == (0, 0)
    assert result["stump"].difference[1] < 0
    assert result["stump"].accuracy == result.baseline
    assert result.to_table()["name"].to_list() == list(models)
    assert tw.evaluate([plain(max_depth=1)], table, y).name == "cart pruning=none max_depth=1"


@pytest.mark.parametrize("method", ["cv", "holdout", "loo"])
def test_a_rare_class_is_named_and_the_columns_stay_aligned(method):
    table, y = {"x": [1] * 10 + [2] + [3] * 10}, list("a" * 10 + "b" + "c" * 10)
    with pytest.warns(tw.TreewrightWarning, match="the class 'b'"):
        result = tw.evaluate(tw.TreeClassifier(), table, y, method=method)
    assert [result.classes[k].recall for k in (0, 2)] == [1, 1]
    assert not result.classes[1].recall


def test_a_class_new_to_the_tree_counts_as_a_mistake():
    tree = plain().fit({"x": [1, 2]}, ["a", "b"]).tree_
    result = tw.evaluate(tree, {"x": [1, 2, 2, 2]}, ["a", "B", "b", "new"])
    assert result.accuracy == 0.75
    assert "new" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 50}, "folds is 50, but there are only 40 rows"),
        ({"folds": 1}, "at least 2"),
        ({"method": "kfold"}, "one of 'cv', 'holdout', 'loo', 'bootstrap'"),
        ({"method": "holdout", "holdout": 30}, "between 0 and 1"),
        ({"repeats": 10**6}, "the limit is"),
        ({"positive": 7}, "no class 7"),
        ({"test": pl.DataFrame()}, r"test must be \(X, y\)"),
    ],
)
def test_an_impossible_design_is_refused(options, message):
    with pytest.raises(tw.SettingError, match=message):
        tw.evaluate(plain(), *random_table(0)[:2], **options)


def test_the_baseline_ignores_class_weights_and_all_models_share_the_costs():
    table, y = {"x": range(100)}, np.arange(100) % 4 == 0
    models = [
        plain(max_depth=0, class_weight={"True": 9}),
        plain(max_depth=0, costs={(True, False): 2}),
    ]
    result = tw.evaluate(models, table, y, folds=5)
    assert (result.accuracy, result.baseline) == (0.25, 0.75)
    assert [scores.cost for scores in result.models] == [0.75, 0.5]


def test_leave_one_out_gives_no_auc():
    assert tw.evaluate(plain(max_depth=0), *noise(30), method="loo").auc is None


@pytest.mark.parametrize(
    "model",
    [
        tw.RuleClassifier(conflicts="vote"),
        tw.DisjunctClassifier(generations=3),
        tw.FuzzyTreeClassifier(max_iter=5),
    ],
)
def test_rules_and_hybrids_are_scored_as_they_predict(model):
    table = tw.example("credit")
    X, y = table.drop("class"), table["class"]
    result = tw.evaluate(model, X[:700], y[:700], test=(X[700:], y[700:]))
    assert not hasattr(model, "tree_")
    both = tw.evaluate([tw.TreeClassifier(), model], X, y, folds=2)
    assert 0.6 < both.models[1].accuracy < both.models[1].training
    assert result.accuracy == pytest.approx(model.fit(X[:700], y[:700]).score(X[700:], y[700:]))


@pytest.mark.parametrize("method", ["cv", "holdout", "bootstrap"])
def test_copies_of_a_row_are_not_held_out_from_it(method):
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.random((300, 4)), (4, 1)), np.tile(rng.integers(2, size=300), 4)
    model = tw.TreeClassifier(algorithm="cart", pruning="none")
    result = tw.evaluate(model, X, y, method=method, repeats=2)
    assert result.accuracy < (0.76 if method == "bootstrap" else 0.62)
    sets = tw.Builder(np.column_stack([X, y]), "x4").sets.to_numpy().reshape(4, -1)
    assert (sets == sets[0]).all()
    assert (sets[0] == "holdout").sum() == 90


def test_trees_that_know_other_classes_share_the_class_of_interest():
    iris = tw.example("iris")
    trees = [tw.TreeClassifier().fit(own[:, :4], own["species"]).tree_ for own in (iris, iris[50:])]
    result = tw.evaluate(trees, iris[:, :4], iris["species"], positive="virginica")
    assert [own.positive for own in result.models] == ["virginica"] * 2


@pytest.mark.parametrize("times", [1, 50])
def test_a_summary_table_scores_as_its_cases_do(times):
    cases = tw.example("credit").select("checking_status", "housing", "class")
    table = cases.group_by(cases.columns, maintain_order=True).len()
    given = table[:, :2], table["class"], table["len"] * times
    result = tw.evaluate(tw.TreeClassifier(), *given[:2], sample_weight=given[2])
    assert (result.rows, result.accuracy) == (len(table), pytest.approx(0.71, abs=0.015))
    assert tw.TreeClassifier(algorithm="cart").fit(*given).tree_.n_leaves > 2
    for class_weight in (None, "balanced"):
        forest = tw.ForestClassifier(n_estimators=20, oob_score=True, class_weight=class_weight)
        assert forest.fit(*given).oob_score_ > 0.65
    with pytest.warns(tw.TreewrightWarning, match="only whole rows"):
        tw.Builder(table, "class", weight="len")


@pytest.mark.parametrize("heaviest", [50, 3000])
@pytest.mark.parametrize("measured", [False, True])
def test_whole_survey_weights_leak_nothing(measured, heaviest):
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(1000, 6)).astype(float), rng.integers(2, size=1000)
    if measured:
        X = np.column_stack([rng.normal(size=1000), X[:, 0] > 1])
    weights = rng.integers(heaviest // 5, heaviest, size=1000)
    forest = tw.ForestClassifier(n_estimators=20, oob_score=True)
    assert tw.evaluate(forest, X, y, sample_weight=weights, folds=3).accuracy < 0.57
    assert forest.fit(X, y, weights).oob_score_ < 0.57


def test_rare_rows_of_a_large_summary_are_not_pruned_away():
    grid = np.array([(a, b) for a in range(4) for b in range(4)])
    y = grid[:, 0] == grid[:, 1]
    model = tw.TreeClassifier(algorithm="cart").fit(grid, y, np.where(y, 50, 100_000))
    assert (model.predict(grid) == y).all()
