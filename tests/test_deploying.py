"""Scoring, drift, and the commands that hand a tree over."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier
from tables import POLICIES, plain, random_table
from test_exports import hard_rows

import treewright as tw
from treewright.cli.main import run
from treewright.export.formats import FORMATS

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

CREDIT = tw.example("credit")
X, Y = CREDIT.drop("class"), CREDIT["class"]


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    CREDIT.write_csv("credit.csv")
    plain(max_depth=3).fit(X, Y).tree_.save("m.json")

    def call(line, code=0):
        assert run(line.split()) == code
        return capfd.readouterr()

    return call


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("blanks", [0, 0.3])
def test_each_reason_holds_for_its_row(missing, blanks):
    table, y, _ = random_table(3, 200, blanks=blanks)
    tree = plain(missing=missing, max_depth=4).fit(table, y).tree_
    rows = hard_rows(tree)
    scored = pl.concat([rows, tree.predict_table(rows, reasons=True)], how="horizontal")
    for (reason,), own in scored.group_by("reason"):
        if reason.endswith("blended"):
            assert missing == "fractional"
        else:
            rule = tw.Rules.parse(f"if {reason} then 1; otherwise 0", table, y)
            assert rule.predict(own).all()


@pytest.mark.parametrize("source", ["csv", "parquet"])
@pytest.mark.parametrize("target", ["csv", "parquet", "json"])
def test_a_file_is_scored_in_batches_with_a_count_of_surprises(cli, monkeypatch, source, target):
    monkeypatch.setattr("treewright.reading.stream.BLOCK", 20_000)
    monkeypatch.setattr("treewright.reading.files._BATCH_CELLS", 21 * 70)
    status = (
        CREDIT["checking_status"]
        .clone()
        .scatter([3, 900], "NO CHECKING")
        .scatter([5, 6, 950], "new")
        .scatter([7], None)
    )
    new = CREDIT.with_columns(status)
    getattr(new, f"write_{source}")(f"new.{source}")
    said = cli(f"predict m.json new.{source} --reasons -o out.{target}").err
    scored, expected = (
        getattr(pl, f"read_{target}")(f"out.{target}"),
        tw.load("m.json").predict_table(new, reasons=True),
    )
    assert scored[expected.columns].equals(expected)
    assert scored["checking_status"].equals(status)
    assert said.splitlines()[-1] == "note: 'checking_status': 1 blank, 3 unseen, 2 respelt"
    assert said.count("not seen in training") == 1


def test_a_bad_cell_in_a_late_batch_leaves_the_old_output(cli, monkeypatch):
    monkeypatch.setattr("treewright.reading.stream.BLOCK", 20_000)
    monkeypatch.setattr("treewright.reading.files._BATCH_CELLS", 21 * 70)
    CREDIT.with_columns(CREDIT["duration"].cast(pl.String).scatter([990], "long")).write_csv(
        "new.csv"
    )
    Path("out.csv").write_text("old")
    assert "'long'" in cli("predict m.json new.csv -o out.csv", 1).err
    assert Path("out.csv").read_text() == "old"


def test_drift_against_its_definition(cli):
    tree, new = tw.load("m.json"), CREDIT.filter(pl.col("credit_amount") > 1500)
    then, now = (np.bincount(tree.apply(rows))[1:] / len(rows) for rows in (X, new))
    table = tree.drift(new, new["class"])
    assert table["psi"].to_numpy() == pytest.approx((now - then) * np.log(now / then))
    bad = (new["class"] == "bad").to_numpy()
    assert table["new_rate"].to_numpy() == pytest.approx(
        np.bincount(tree.apply(new), bad)[1:] / (now * len(new))
    )
    assert tree.drift(X)["psi"].sum() == 0
    assert np.isfinite(tree.drift(X[:3])["psi"].sum())
    new.drop("class").write_csv("new.csv")
    assert json.loads(cli("drift m.json new.csv --json").out)["psi"] == pytest.approx(
        table["psi"].sum()
    )
    assert "counts as stable" in cli("drift m.json credit.csv").out


@pytest.mark.parametrize("weights", [{"bad": 10, "good": 1}, "balanced"])
def test_class_weights_are_no_drift(weights):
    numbers, y = X.select("age", "duration"), CREDIT["class"]
    theirs = DecisionTreeClassifier(class_weight=weights, max_depth=3).fit(numbers, y)
    ours = tw.TreeClassifier(class_weight=weights).fit(X, y).tree_
    for tree in (tw.from_sklearn(theirs), ours):
        table = tree.drift(X, y)
        assert table["psi"].sum() == pytest.approx(0)
        assert table["rate"].to_numpy() == pytest.approx(table["new_rate"].to_numpy())
        assert weights == "balanced" or tree.drift(X)["rows"].sum() == pytest.approx(1000)


@pytest.mark.parametrize("name", FORMATS)
def test_export_by_the_ending_of_the_file(cli, name):
    file = Path(f"out{FORMATS[name].suffix}")
    cli(f"export m.json -o {file}")
    expected = tw.load("m.json").export(name)
    assert name == "xlsx" or file.read_bytes() == (
        expected if name == "onnx" else expected.encode()
    )
    assert file.stat().st_size > 500


def test_export_options_and_refusals(cli):
    assert cli("export m.json sql --dialect tsql --table dbo.loans").out.endswith(
        "FROM [dbo].[loans]\n"
    )
    assert "Choose from" in cli("export m.json", 2).err
    assert "also an input" in cli("export m.json sql -o m.json", 1).err
    cli("fit credit.csv -t class --algorithm c45 -o c45.json")
    assert "--unspread" in cli("export c45.json pmml", 1).err
    assert "<TreeModel" in cli("export c45.json pmml --unspread").out


def test_rules_from_a_model_a_table_and_text(cli):
    tree = tw.load("m.json")
    assert cli("rules m.json").out == f"{tree.rules()}\n"
    assert str(tree.rules().prune(X, Y)) in cli("rules m.json credit.csv --prune").out
    learned = tw.RuleClassifier(conflicts="vote").fit(X, Y)
    assert str(learned.rules_) in cli("rules credit.csv -t class --conflicts vote -o r.txt").out
    Path("typed.txt").write_text("if age ≤ 25 then bad\r\nif duration < 12 then good\r\n", "utf-16")
    assert (
        "rules 1, 2 conflict, so bad" in cli("rules typed.txt credit.csv -t class --unsettled").out
    )
    cli("rules typed.txt --example credit -o typed.json")
    assert tw.load("typed.json").rules()[0] == "if age ≤ 25 then bad"
    assert "Give MODEL DATA" in cli("rules m.json --prune", 2).err


def test_reports_from_a_model_and_from_work(cli):
    cli("fit credit.csv -t class -o credit.tree.json")
    cli("report credit.tree.json")
    assert "Held-out" in Path("credit.report.html").read_text(encoding="utf-8")
    b = tw.Builder("credit.csv", "class")
    b.split("age")
    b.save("w.json")
    cli("report w.json -o w.html")
    assert Path("w.html").read_text(encoding="utf-8") == b.report()
    assert "holdout_rate" in cli("export w.json csv").out


def test_a_model_remembers_what_its_cells_meant(cli):
    rows = "-99,a\n" * 20 + '"1,5",b\n' * 20 + "2.000,a\n" * 20
    Path("t.csv").write_text(f"x,y\n{rows}")
    Path("new.csv").write_text("x,id\n-99,1\n1,2\n2.500,3\n")
    cli("fit t.csv -t y --blanks -99 --decimal , -o t.json")
    assert pl.read_csv(cli("predict t.json new.csv").out.encode())["prediction"].to_list() == [
        *"aba"
    ]
    assert tw.read_table("new.csv", like=tw.load("t.json"))["x"].to_list() == [None, 1, 2500]
    Path("new.csv").write_text("x,id\n2.500,1\n0.5,2\n")  # this file shows its own mark
    assert tw.read_table("new.csv", like=tw.load("t.json"))["x"].to_list() == [2.5, 0.5]
    assert 'NULLIF("x", -99)' in cli("export t.json sql").out


def test_the_scale_of_weights_leaves_the_intervals_alone():
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(Y))
    light, heavy = (plain(max_depth=2).fit(X, Y, weights * k).tree_ for k in (2, 1000))
    ends = tw.Tree.from_json(heavy.to_json()).segments().select("rate_low", "rate_high").to_numpy()
    assert ends == pytest.approx(light.segments().select("rate_low", "rate_high").to_numpy(), 1e-5)
    assert np.ptp(ends, axis=1).min() > 0.05
    batches = tw.IncrementalTreeClassifier(max_depth=2).fit(X, Y, weights * 1000)
    ruled = heavy.rules().prune(X, Y).to_tree(X, Y, weights * 1000)
    assert batches.tree_._unit == ruled._unit == heavy._unit
    with pytest.warns(tw.TreewrightWarning, match="weighted, and these are not"):
        heavy.drift(X)
    assert (
        "not those of the real rows"
        in plain(class_weight="balanced", max_depth=1).fit(X, Y).tree_.report()
    )


def test_rows_whose_outcome_is_not_known_yet_are_no_drift():
    tree = plain(max_depth=2).fit(X, Y).tree_
    found = tree.drift(X, Y.clone().scatter((tree.apply(X) == 1).nonzero()[0], None))
    assert found["psi"].sum() == pytest.approx(0)
    assert found["new_rate"].to_list() == [None, *found["rate"][1:]]


def test_update_guards_its_model_and_says_what_is_odd(cli):
    cli("update u.json credit.csv -t class")
    assert "added before" in cli("update u.json credit.csv").err
    CREDIT.with_columns((Y == "bad").cast(pl.Int8)).write_csv("coded.csv")
    assert "as in training" in cli("evaluate u.json coded.csv", 1).err
    assert "new class '0', '1'" in cli("update u.json coded.csv").err
    cli("fit credit.csv -t class --max-depth 1 --no-score -o u.json")
    assert "would be overwritten" in cli("update u.json credit.csv", 1).err
    assert tw.load("u.json").depth == 1


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("rules --example concrete", 2, "Pruned rules are for classes"),
        ("rules m.json credit.csv --conflicts bogus", 2, "conflicts must be"),
        ("rules m.json credit.csv --drop age", 0, "--drop has no effect"),
        ("evaluate --example iris --holdout 0.5", 0, "--holdout has no effect with --method cv"),
        ("export m.json sql --table t --gives leaf", 0, "table has no effect"),
    ],
)
def test_an_option_that_does_not_apply_is_named(cli, line, code, said):
    assert said in cli(line, code).err


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["038.9,a", "250.1,b"], "If they are codes"),
        (["None,a", "1,b", "2,b"], "read 'None' as a blank in 20 rows"),
        (["03/25/66,a", "03/25/01,b"], "years of two digits"),
        (["1,NA", "2,b", "3,a"], "has the class 'NA'"),
    ],
)
def test_a_doubtful_reading_is_named(cli, cells, said):
    Path("t.csv").write_text("\n".join(["x,y", *cells * 20]))
    assert said in cli("fit t.csv -t y --no-score").err
