"""What each call of the builder means."""

import datetime as dt
import pickle

import numpy as np
import oracle
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from tables import POLICIES, as_floats, random_table

import treewright as tw

CREDIT, IRIS, MARKETING = (tw.example(name) for name in ("credit", "iris", "marketing"))


@pytest.fixture
def b():
    return tw.Builder(CREDIT, "class")


def column_at(b, at):
    split = b.tree.split(b.tree.nodes.index_of(at))
    return split and split.column


def test_the_textbook_candidates():
    listed = tw.Builder(MARKETING, "Outcome", holdout=0).candidates(splits="multiway")
    scores = listed.select("gain", "gain_ratio", "gini", "chi2", "p_value")
    assert listed["column"].to_list() == [
        "Date",
        "District",
        "Income",
        "House Type",
        "Previous Customer",
    ]
    assert scores.row(0) == pytest.approx([0.6007, 0.1807, 0.2925, 8.9185, 0.5399], abs=5e-5)
    assert scores.row(1) == pytest.approx([0.2467, 0.1564, 0.1163, 3.5467, 0.1698], abs=5e-5)
    exact = tw.Builder(MARKETING, "Outcome", holdout=0, criterion="permutation", splits="multiway")
    assert exact.candidates()["p_adjusted"][:2].to_list() == pytest.approx(
        [0.2657, 0.3007], abs=5e-5
    )


def test_the_textbook_rectangle():
    b = tw.Builder(IRIS, "species", holdout=0)
    b.split(("petal_length", "petal_width"), rectangle=[(5.05, 0.75), (2.5, 1.75)])
    assert b.tree.nodes.stats[1:, 1:].tolist() == [[0, 48, 2], [50, 2, 48]]
    assert "inside [2.5, 5.05] × [0.75, 1.75] → versicolor" in str(b.tree)


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("criterion", ["entropy", "gini", "chi2", "variance"])
def test_candidates_are_the_best_by_brute_force(criterion, missing):
    X, y, w = random_table(POLICIES.index(missing), 60, 0 if criterion == "variance" else 3)
    b = tw.Builder(X.with_columns(y=y, w=w), "y", weight="w", holdout=0, min_samples_leaf=1)
    for row in b.candidates(criterion=criterion, missing=missing).iter_rows(named=True):
        shape = "groups" if row["column"] == "level" else "threshold"
        options = oracle.partitions(shape, as_floats(X[row["column"]]), y, w, criterion, missing, 1)
        best = max(oracle.gain(criterion, branch, y, w) for branch in options)
        own = row["chi2"] if criterion == "chi2" else row.get(criterion, row["gain"]) * w.sum()
        assert own == pytest.approx(best)
        b.split(row["column"], criterion=criterion, missing=missing)
        assert b.versus_best(
            criterion="entropy" if b.positive is not None else None
        ).score == pytest.approx(row["gain"])


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio", "gini", "chi2", "variance"])
def test_candidates_from_bins_are_exact_for_every_column(criterion, monkeypatch):
    X, y, _ = random_table(3, 25_000, 0 if criterion == "variance" else 3)
    noise = np.random.default_rng(0).normal(size=(2, 25_000))
    table = X.with_columns(y=y, a=noise[0], b=noise[1] + y / 9)

    def listed():
        found = tw.Builder(table, "y", holdout=0).candidates(criterion=criterion)
        return found.sort("column").select("split", "gain")

    binned = listed()
    monkeypatch.setattr("treewright.learn.binned.LARGE_TABLE", 10**9)
    assert_frame_equal(binned, listed(), rel_tol=1e-9)


def test_stability_and_what_a_split_gives_up(b):
    listed = b.candidates(stability=True)
    assert listed["stability"].sum() == pytest.approx(1)
    assert listed["stability"][0] > 0.9
    b.split("checking_status")
    assert b.versus_best().given_up == 0
    b.split("age", cuts=[40])
    training = CREDIT.filter(b.sets == "training")
    branch, y = (training["age"] > 40).to_numpy() * 1, training["class"].to_numpy()
    gain = oracle.gain("entropy", branch, y, np.ones(700)) / 700
    assert b.versus_best().given_up == pytest.approx(1 - gain / listed["gain"][0])


def test_a_changed_split_keeps_the_subtrees_that_still_apply(b):
    low, high = b.split("duration", cuts=[24])
    b.split("duration", cuts=[12], at=low)
    b.split("age", cuts=[30], at=(*low, 0))
    b.split("housing", at=high)
    b.split("duration", cuts=[40])
    assert [column_at(b, at) for at in (low, (*low, 0), high)] == ["duration", "age", "housing"]
    b.split("duration", cuts=[10])  # the cut at 12 no longer divides anything
    assert [column_at(b, at) for at in (low, high)] == ["age", "housing"]
    b.split("duration", cuts=[10, 48])
    assert [column_at(b, (i,)) for i in range(3)] == ["age", "housing", None]
    b.split("own_telephone")
    assert column_at(b, (1,)) is None


def test_regrouping_keeps_subtrees_whatever_the_order_of_the_groups(b):
    b.split("age", cuts=[30], at=b.split("housing", groups=[["own"]])[0])
    b.split("housing", groups=[["rent"], ["own", "for free"]])
    assert (column_at(b, (0,)), column_at(b, (1,))) == (None, "age")


def test_where_blanks_go():
    table = {"x": [1] * 30 + [2] * 20 + [None] * 10, "y": ["a"] * 30 + ["b"] * 30}
    b = tw.Builder(table, "y", holdout=0)
    expected = {None: [30, 30], 0: [40, 20], "majority": [40, 20], "impute": [40, 20]}
    for blank, rows in (expected | {"branch": [30, 20, 10], "fractional": [36, 24]}).items():
        b.split("x", cuts=[1], blank=blank)
        assert b.tree.nodes.stats[1:, 0].tolist() == rows
    b.split("x", cuts=[], blank="branch")
    assert b.segments().sort("leaf")["rule"].to_list() == ["x is not blank", "x is blank"]


def test_cuts_are_given_in_a_columns_own_terms():
    days = [dt.date(2024, 1, 1) + dt.timedelta(i) for i in range(40)]
    times = [dt.datetime(2024, 1, 1, tzinfo=dt.UTC) + dt.timedelta(hours=i) for i in range(40)]
    table = {"day": days, "at": times, "size": list("SMLX") * 10, "y": [0, 1] * 20}
    b = tw.Builder(table, "y", holdout=0, kinds={"size": list("SMLX")})
    for column, shape, rows in [
        ("day", {"cuts": [days[9], "2024-01-15"]}, [10, 5, 25]),
        ("day", {"three_way": np.datetime64("2024-01-05")}, [4, 1, 35]),
        ("at", {"cuts": times[2]}, [3, 37]),
        ("size", {"cuts": ["S", "L"]}, [10, 20, 10]),
    ]:
        b.split(column, **shape)
        assert b.tree.nodes.stats[1:, 0].tolist() == rows
    exec(b.script(), names := {"table": table})
    assert names["b"].tree == b.tree


def test_a_group_may_name_a_level_that_only_the_holdout_has():
    b = tw.Builder({"x": list("aabbc"), "y": [0, 0, 1, 1, 1]}, "y", holdout=[4])
    b.split("x", groups=[["a"], ["b", "c"]])
    assert b.performance()["accuracy"].to_list() == [1, 1]
    b.undo()
    assert b.performance()["accuracy"].to_list() == [0.5, 0]


def test_limits_count_from_the_node_and_each_split_names_its_maker(b):
    low, high = b.split("duration", cuts=[24])
    b.grow(low, algorithm="id3", max_depth=1)
    b.grow(high, algorithm="cart", pruning="none", max_leaf_nodes=3)
    makers = b.tree.to_table()["made_by"].drop_nulls().to_list()
    assert makers == ["hand", "id3", "cart", "cart"]
    leaves = b.tree.n_leaves
    b.grow(levels=1)
    assert b.tree.n_leaves == 2 * leaves


def test_growing_from_a_node_is_fitting_its_rows(b):
    _, high = b.split("duration", cuts=[12])
    b.grow(high, algorithm="c45")
    rows = CREDIT.filter(b.sets == "training", pl.col("duration") > 12)
    alone = tw.TreeClassifier(algorithm="c45").fit(rows.drop("class"), rows["class"]).tree_
    assert b.tree.predict(rows).tolist() == alone.predict(rows).tolist()


def test_a_banned_column_is_never_used(b):
    b.ban("checking_status", "duration")
    b.grow(algorithm="id3")
    assert not {"checking_status", "duration"} & {
        *b.tree.to_table()["column"],
        *b.candidates()["column"],
    }
    assert tw.Builder(CREDIT.with_row_index("id"), "class").banned == ("id",)


@pytest.mark.parametrize("blank", [0, "fractional"])
def test_a_decision_overrides_predictions_but_not_probabilities(b, blank):
    _, high = b.split("duration", cuts=[6], blank=blank)
    rows = {"duration": [5, 30, None]}
    chances = b.tree.predict_proba(rows)
    b.decide("bad", at=high, action="refer")
    b.grow(at=(), algorithm="id3", max_depth=1)
    assert b.tree.predict(rows).tolist() == ["good", "bad", "bad" if blank else "good"]
    assert (b.tree.predict_proba(rows) == chances).all()
    assert b.tree.predict_table(rows)["action"][:2].to_list() == [None, "refer"]
    assert "→ bad, by hand → refer" in str(b.tree)
    assert b.evaluate().accuracy == b.performance()["accuracy"][1] < 0.5


def test_segments_against_the_rows(b):
    b.grow(algorithm="cart", pruning="none", max_leaf_nodes=6)
    segments = b.segments(mean="age", sum=["credit_amount"])
    rows = CREDIT.with_columns(leaf=b.tree.apply(CREDIT), bad=pl.col("class") == "bad", set=b.sets)
    assert segments["rate"].is_sorted(descending=True)
    assert segments["cumulative_gain"][-1] == pytest.approx(1)
    for own in segments.iter_rows(named=True):
        training, held = (rows.filter(leaf=own["leaf"], set=s) for s in ("training", "holdout"))
        interval = stats.binomtest(training["bad"].sum(), len(training)).proportion_ci(
            method="wilson"
        )
        assert (own["rate_low"], own["rate_high"]) == pytest.approx(interval, abs=1e-6)
        assert (own["holdout_rate"], own["lift"]) == pytest.approx(
            (held["bad"].mean(), training["bad"].mean() / 0.3)
        )
        assert own["mean of age"] == pytest.approx(training["age"].mean())
        assert own["sum of credit_amount"] == pytest.approx(training["credit_amount"].sum())
        assert len(b.rows(own["at"])) == len(training) + len(held)


def test_the_interval_of_a_mean():
    concrete = tw.example("concrete")
    own = tw.Builder(concrete, "strength", holdout=0).segments().row(0, named=True)
    interval = stats.ttest_1samp(concrete["strength"], 0).confidence_interval()
    assert (own["mean_low"], own["mean_high"]) == pytest.approx(interval)


def test_the_test_set_stays_sealed_until_it_is_opened():
    b = tw.Builder(CREDIT, "class", test=0.2)
    assert b.sets.value_counts().sort("set")["count"].to_list() == [500, 300, 200]
    sealed = (b.sets == "test").arg_true()
    assert not set(sealed) & set(b.rows())
    assert "test" not in b.performance()["set"]
    with pytest.raises(tw.SettingError, match="test set"):
        b.move(sealed[0], "training")
    b.split("age")
    assert b.open_test().accuracy == b.performance()["accuracy"][2]
    b.undo()
    assert "test" in b.performance()["set"]


def test_subtrees_keep_hand_made_splits_and_can_be_picked(b):
    b.split("age", cuts=[50], at=b.split("own_telephone")[0])
    b.grow(algorithm="cart", pruning="none", max_depth=5)
    subtrees = b.subtrees()
    assert subtrees["leaves"][-1] == 3
    for price, leaves, _, error in subtrees.rows():
        b.prune(ccp_alpha=price)
        assert (b.tree.n_leaves, 1 - b.performance()["accuracy"][1]) == pytest.approx(
            (leaves, error)
        )
        b.undo()


def test_a_monotone_column_stays_monotone():
    b = tw.Builder(CREDIT, "class", monotonic_cst={"duration": -1})
    b.split("duration", cuts=[8])
    b.grow(algorithm="cart", pruning="none", max_depth=6)
    chances = [b.tree.predict_proba(CREDIT.with_columns(duration=d))[:, 1] for d in range(0, 70, 3)]
    assert (np.diff(chances, axis=0) <= 1e-12).all()
    with pytest.raises(tw.SettingError, match="one cut"):
        b.split("duration", cuts=[12, 24])


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
@pytest.mark.parametrize(
    "settings",
    [{"algorithm": name} for name in ("auto", "cart", "c45", "chaid")]
    + [
        {"pruning": "mdl"},
        {"pruning": "reduced_error"},
        {"max_leaf_nodes": 1},
        {"costs": {"bad": {"good": 5}}},
    ],
    ids=str,
)
def test_start_keeps_hand_made_splits_in_every_fold(b, settings):
    b.grow(max_leaf_nodes=2)
    b.split("purpose", groups=[["retraining", "new car"]], at=(0,))
    b.split(("age", "duration"), polygon=[(20, 5), (60, 5), (40, 50)], at=(0, 1))
    b.grow(at=(1,), algorithm="id3", max_depth=2)
    other = CREDIT.filter(pl.col("purpose") != "retraining")[:, ::-1].to_pandas()
    model = pickle.loads(pickle.dumps(clone(tw.TreeClassifier(start=b.tree, **settings))))
    folds = cross_validate(
        model, other.drop(columns="class"), other["class"], cv=2, return_estimator=True
    )
    for tree in (fitted.tree_ for fitted in folds["estimator"]):
        for at in [(), (0,), (0, 1)]:
            ours, theirs = (own.split(own.nodes.index_of(at)) for own in (b.tree, tree))
            assert theirs.with_blank(()) == ours.with_blank(()) or set(theirs.levels) == set(
                ours.levels
            )
        assert "retraining" in tree.to_table().filter(node=3)["condition"][0]
        assert "id3" not in tree.to_table()["made_by"]


def test_start_names_a_column_that_the_rows_lack(b):
    b.split("age")
    with pytest.raises(tw.DataError, match="tests 'age'"):
        tw.TreeClassifier(start=b.tree).fit(CREDIT.drop("class", "age"), CREDIT["class"])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda b: b.split("Age"), "Did you mean 'age'"),
        (lambda b: b.split("class"), "is the target"),
        (lambda b: b.split("age", at=(0,)), "is a leaf"),
        (lambda b: b.split("age", at=3), "must be an address"),
        (lambda b: b.split("age", cuts=[500]), "down one branch"),
        (lambda b: b.split("age", cuts=[float("nan")]), "finite number"),
        (lambda b: b.split("age", cuts=["old"]), "finite number"),
        (lambda b: b.split("age", cuts=[]), "needs from 1"),
        (lambda b: b.split("age", cuts=[30], blank=2), "branch from 0 to 1"),
        (lambda b: b.split("age", cuts=[30], groups=[[1]]), "only one of"),
        (lambda b: b.split("age", groups=[[30]]), "no levels"),
        (lambda b: b.split("housing", cuts=[1]), "no order"),
        (lambda b: b.split("housing", groups=[["own"], ["rent"]]), "leave out 'for free'"),
        (lambda b: b.split("housing", groups=[["own"], ["own", "rent"]]), "two groups"),
        (lambda b: b.split("housing", groups=[["owns"]]), "Did you mean 'own'"),
        (lambda b: b.split(("age", "duration")), "need a polygon"),
        (lambda b: b.split(("age", "job"), line=[(0, 0), (1, 1)]), "numeric columns"),
        (lambda b: b.split(("age", "duration"), polygon=[(0, 0), (1, 1)]), "three different"),
        (lambda b: b.grow(algorithm="c50"), "must be one of"),
        (lambda b: b.grow(depth=3), "Did you mean 'max_depth'"),
        (lambda b: b.grow(costs={}), "set_costs"),
        (lambda b: b.prune(method="harsh"), "must be one of"),
        (lambda b: b.decide("ugly"), "no class 'ugly'"),
        (lambda b: b.move([1000], "holdout"), "from 0 to 999"),
        (lambda b: b.move(range(1000), "holdout"), "no rows to train on"),
        (lambda b: b.open_test(), "no test rows"),
        (lambda b: b.segments(mean="job"), "does not hold numbers"),
        (lambda b: tw.Builder(CREDIT, "clas"), "Did you mean 'class'"),
        (lambda b: tw.Builder(CREDIT, "class", holdout=30), "must be a share"),
        (lambda b: tw.Builder(CREDIT, "class", holdout=0.6, test=0.4), "no rows to train on"),
        (lambda b: tw.Builder(CREDIT, "age", costs={}), "is for classes"),
    ],
)
def test_a_bad_edit_says_why_and_changes_nothing(b, edit, message):
    tree = b.tree
    with pytest.raises(tw.TreewrightError, match=message):
        edit(b)
    assert (b.tree, len(b.history())) == (tree, 1)


def test_one_equation_is_a_model_too():
    x = np.random.default_rng(0).normal(size=(2, 300))
    b = tw.Builder({"x": x[0], "y": 2 * x[0] + x[1] / 2}, "y")
    b.grow(algorithm="m5")
    assert b.tree.n_leaves == 1
    assert b.performance()["r2"][1] > 0.9


def test_bans_and_doubts_travel_with_the_work(b):
    b.ban("checking_status")
    b.grow()
    b.prune(method="reduced_error")
    assert "may be too good" in str(b.evaluate())
    start = tw.Tree.from_json(b.tree.to_json())
    fitted = tw.TreeClassifier(start=start).fit(CREDIT.drop("class"), CREDIT["class"]).tree_
    assert "checking_status" not in fitted.to_table()["column"]
