"""Rules from trees, pruned rules, typed rules, and trees from rules."""

import datetime as dt
import itertools
import json
import pickle
import random

import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import POLICIES, plain, random_table
from test_exports import AWKWARD, hard_rows

import treewright as tw

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

CREDIT = tw.example("credit")
X, Y = CREDIT.drop("class"), CREDIT["class"]
TRUTH = pl.DataFrame(list(itertools.product([False, True], repeat=4)), list("abcd"), orient="row")
OUTCOME = TRUTH.select(
    y=pl.when(pl.col("a") & pl.col("b") | pl.col("c") & pl.col("d"))
    .then(pl.lit("x"))
    .otherwise(pl.lit("not x"))
)["y"]


def test_the_textbook_rules_both_ways():
    rules = tw.Rules.parse("If a and b then x; if c and d then x; otherwise not x", TRUTH, OUTCOME)
    tree = rules.to_tree(TRUTH, OUTCOME)
    assert (tree.n_nodes - tree.n_leaves, tree.n_leaves) == (6, 7)
    assert tree.predict(TRUTH).tolist() == OUTCOME.to_list()
    assert list(tree.rules().prune(TRUTH, OUTCOME)) == [
        "if a = true and b = true then x",
        "if c = true and d = true then x",
        'otherwise "not x"',
    ]


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize(
    "splits", ["binary", "multiway,three_way", "intervals", "merged", "linear"]
)
def test_printed_rules_read_back_and_agree_with_the_tree(splits, missing, classes):
    table, y, w = random_table(POLICIES.index(missing), 200, classes)
    tree = plain(classes, splits=splits, missing=missing, max_depth=4).fit(table, y, w).tree_
    rules, rows = tree.rules(), hard_rows(tree)
    lines = str(rules).split("\n")
    random.Random(0).shuffle(lines)
    typed = tw.Rules.parse("\n".join(lines), table, y, w)
    fired = rules.apply(rows)
    whole = (fired["status"] == "agreed").to_numpy()
    assert len(rules) == tree.n_leaves
    assert whole.all() or missing == "fractional"
    assert fired["rules"].filter(whole).to_list() == tree.apply(rows)[whole, None].tolist()
    assert (typed.predict(rows) == tree.predict(rows))[whole].all()
    assert (typed.to_tree(table, y).predict(rows) == typed.predict(rows)).all()


@pytest.mark.parametrize(
    "values",
    [
        [*AWKWARD[:6], "OR", "Not so", "# 1", "a;b", "1 - 2", "→"],
        [dt.datetime(2024, 3, 1, i, tzinfo=dt.UTC) for i in range(12)],
        [dt.date(2024, 3, 1 + i) for i in range(12)],
        [dt.time(i, 30) for i in range(12)],
        [dt.timedelta(hours=11 * i - 40) for i in range(12)],
        [-1e-7 * i for i in range(12)],
    ],
    ids=lambda values: type(values[0]).__name__,
)
@pytest.mark.parametrize("name", ["-x", "2020", "If so", 'size, "net" [kg]', "two  spaces", "it's"])
def test_awkward_names_and_values_read_back(name, values):
    table, y = {name: values}, [AWKWARD[i % 5 * 2] for i in range(12)]
    rules = plain().fit(table, y).tree_.rules()
    typed = tw.Rules.parse(str(rules), table, y)
    assert (list(typed)[:-1], typed.predict(table).tolist()) == (list(rules), y)


def test_shapes_sums_and_actions_read_back():
    b = tw.Builder(CREDIT, "class", holdout=0)
    inside, outside = b.split(("age", "duration"), polygon=[(20, 5), (60, 5), (40, 50)])
    b.split(("age", "duration"), rectangle=[(25, 6), (45, 24)], at=inside)
    b.split({"age": -1, "duration": 2.5, "credit_amount": -0.01}, cuts=[-20, 10], at=outside)
    b.decide("bad", at=(0, 0), action="refer, at once")
    before, rules = b.tree.predict_table(X), b.tree.rules()
    assert list(tw.Rules.parse(str(rules), X, Y))[:-1] == list(rules)
    b.use_rules(rules)
    assert b.tree.predict_table(X)["prediction", "action"].equals(before["prediction", "action"])
    exec(b.script(), names := {"table": CREDIT})
    assert names["b"].tree == b.tree


def test_figures_and_merged_tests():
    b = tw.Builder(CREDIT, "class", holdout=0)
    b.split("age", cuts=[40], at=b.split("age", cuts=[25], blank=0)[1])
    own = b.tree.rules().to_table().row(1, named=True)
    rows = CREDIT.filter(pl.col("age").is_between(25, 40, "right"))
    confidence = (rows["class"] == "good").mean()
    assert own["conditions"] == "25 < age ≤ 40"
    assert (own["support"], own["confidence"], own["lift"]) == pytest.approx(
        (len(rows) / 1000, confidence, confidence / 0.7)
    )


OVERLAPPING = """
if Duration >= 36 then bad
IF checking_status == 'no checking' THEN class = Good   # a comment
3. if 25 < age and purpose not in (business, “new car”), then good.
if (age <= 22 or age > 70 or blank) and housing != own then bad
"""


def test_conflicts_are_settled_by_order_or_by_vote_and_can_be_listed():
    fires = X.select(
        a=pl.col("duration") >= 36,
        b=pl.col("checking_status") == "no checking",
        c=(pl.col("age") > 25) & ~pl.col("purpose").is_in(["business", "new car"]),
        d=~pl.col("age").is_between(22, 70, "right") & (pl.col("housing") != "own"),
    ).to_numpy()
    says, covered = np.array(["bad", "good", "good", "bad"]), fires.any(axis=1)
    votes = (
        fires
        * ((fires & (Y.to_numpy()[:, None] == says)).sum(axis=0) + 1)
        / (fires.sum(axis=0) + 2)
    )
    by_vote = np.where(votes @ (says == "bad") > votes @ (says == "good"), "bad", "good")
    for text, expected in (
        (OVERLAPPING, says[fires.argmax(axis=1)]),
        (f"by vote{OVERLAPPING}", by_vote),
    ):
        rules = tw.Rules.parse(text, X, Y)
        assert (rules.predict(X) == expected)[covered].all()
        assert (rules.to_tree(X, Y).predict(X) == rules.predict(X)).all()
    conflict = fires[:, [0, 3]].any(axis=1) & fires[:, [1, 2]].any(axis=1)
    assert rules.unsettled(X)["row"].to_list() == np.flatnonzero(conflict | ~covered).tolist()
    assert rules.score(X, Y) == pytest.approx(
        ((rules.predict(X) == Y.to_numpy()).mean(), None, 1000, conflict.sum(), (~covered).sum())
    )


@pytest.mark.parametrize("conflicts", ["order", "vote"])
@pytest.mark.parametrize("seed", range(4))
def test_pruned_rules_their_text_and_their_tree_agree(seed, conflicts):
    table, y, _ = random_table(seed, 300, 2 + seed % 2)
    model = pickle.loads(pickle.dumps(tw.RuleClassifier(conflicts=conflicts).fit(table, y)))
    rules, rows = model.rules_, hard_rows(model.tree_)
    assert rules.n_conditions < model.tree_.rules().n_conditions
    for other in (tw.Rules.parse(str(rules), table, y), rules.to_tree(table, y)):
        assert (other.predict(rows) == model.predict(rows)).all()
    assert (model.predict_proba(rows).argmax(axis=1) == model.predict(rows)).all()


def test_pruned_rules_on_the_reference_tables(reference):
    about = json.loads((reference / "classification/manifest.json").read_text())
    gains = []
    for own in about.values():
        table = tw.read_table(reference / "classification" / own["file"], text=own["nominal"])
        rows, y, scores = table.drop(own["target"], "fold"), table[own["target"]].to_numpy(), []
        for fold in range(10):
            test = (table["fold"] % 10 == fold).to_numpy()
            model = tw.RuleClassifier().fit(rows.filter(~test), y[~test])
            right = [
                (own.predict(rows.filter(test)) == y[test]).mean() for own in (model, model.tree_)
            ]
            scores.append(
                [right[0] - right[1], model.rules_.n_conditions, model.tree_.rules().n_conditions]
            )
        gain, kept, conditions = np.mean(scores, axis=0)
        assert kept <= conditions / 2
        gains.append(gain)
    assert np.mean(gains) >= -0.005


@parametrize_with_checks([tw.RuleClassifier(), tw.RuleClassifier(conflicts="vote")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("if agee < 3 then bad", "Did you mean 'age'"),
        ("if age < 3 bad", "'3 bad' does not suit"),
        ("if age < 3", "expected 'then'"),
        ("if age < old then bad", "finite number"),
        ("if age < 3 then ugly", "no class 'ugly'"),
        ("if housing = castle then bad", "no level 'castle'"),
        ("if housing < own then bad", "no order"),
        ('if housing = "own then bad', "quote is not closed"),
        ("if age < 3 or duration > 3 then bad", "write two rules"),
        ("if age < 3 or age > 9 and duration > 3 then bad", "needs brackets"),
        ("if housing then bad", "expected a comparison"),
        ("when age < 3 then bad", "expected 'if'"),
        ("otherwise good; if age < 3 then bad", "nothing can follow"),
    ],
)
def test_a_syntax_error_names_the_line(line, message):
    with pytest.raises(tw.DataError, match=f"^Line 3: .*{message}"):
        tw.Rules.parse(f"# rules\nif age > 60 then good\n{line}", X, Y)


def test_a_tree_that_would_explode_is_refused():
    table = pl.DataFrame(
        np.random.default_rng(0).normal(size=(50, 80)), [f"x{i}" for i in range(80)]
    )
    text = "\n".join(f"if x{i} > 0 and x{i + 40} > 0 then 1" for i in range(40))
    rules = tw.Rules.parse(f"{text}\notherwise 0", table, np.arange(50) % 2)
    with pytest.raises(tw.DataError, match="limit of 10,000 leaves"):
        rules.to_tree(table, np.arange(50) % 2)


def test_mangled_rules_give_only_our_errors():
    draw, read = random.Random(0), 0
    lines = [
        *OVERLAPPING.strip().split("\n"),
        "if (age, duration) inside [(1, 2), (30, 40), (50, 6)] then bad → call",
        "if -2 < age - 0.5 × duration ≤ 9 and (age, duration) outside [1, 2] × [3, 4] then not bad",
    ]
    words = [
        *" ".join(lines).split(),
        "",
        "nan",
        "1e999",
        '"\\U00110000"',
        "never",
        "is",
        "not",
        "\x00",
        "-",
        "otherwise",
    ]
    data = tw.Builder(CREDIT[:60], "class", holdout=0)
    for _ in range(1500):
        parts = draw.choice(lines).split()
        for _ in range(draw.randint(1, 2)):
            place = draw.randrange(len(parts))
            parts[place : place + draw.randint(0, 2)] = [draw.choice(words)]
        try:
            data.use_rules(" ".join(parts))
            read += 1
        except tw.TreewrightError:
            pass
    assert 20 < read < 1000
