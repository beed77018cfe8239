"""The command line, as a user meets it."""

import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest

import treewright as tw
from treewright.cli.main import run


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tw.example("credit").write_csv("credit.csv")

    def call(*arguments, code=0):
        assert run([str(argument) for argument in arguments]) == code
        return capsys.readouterr()

    return call


@pytest.mark.parametrize("name", ["marketing", "iris", "credit", "concrete"])
def test_every_example_prints_a_tree_and_a_held_out_score(cli, name):
    output = cli("fit", "--example", name).out
    assert "leaf 1)" in output
    assert "cross-validation" in output
    assert "\x1b" not in output


def test_the_main_job(cli, reference):
    data = reference / "arff/credit-g.arff"
    fitted = cli("fit", data, "--target", "class", "-o", "m.json").out
    assert str(tw.load("m.json")) in fitted
    assert str(tw.load("m.json")) in cli("show", "m.json").out
    scored = pl.read_csv(io.StringIO(cli("predict", "m.json", data).out))
    assert scored["prediction"].to_list() == tw.load("m.json").predict(tw.read_table(data)).tolist()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_predict_keeps_the_input_and_agrees_with_python(cli, suffix):
    cli("fit", "credit.csv", "-t", "class", "-o", "m.json", "--algorithm", "c45", "--no-score")
    cli("predict", "m.json", "credit.csv", "-o", f"out.{suffix}")
    table, scored = tw.example("credit"), tw.read_table(f"out.{suffix}")
    expected = tw.TreeClassifier(algorithm="c45").fit(table.drop("class"), table["class"]).tree_
    assert tw.load("m.json") == expected
    assert scored[table.columns].equals(table.cast(scored[table.columns].schema))
    assert scored.drop(table.columns).equals(expected.predict_table(table))
    again = json.loads(cli("predict", "m.json", f"out.{suffix}", "--json").out)
    assert again[0]["tree_prediction"] == again[0]["prediction"]


def test_scoring_does_not_guess_the_kinds_again(cli, tmp_path):
    (tmp_path / "train.csv").write_text("code,y\n" + "007,a\n7,b\n" * 20)
    (tmp_path / "new.csv").write_text("code,cost\n7,1.50\n")
    cli("fit", "train.csv", "-t", "y", "-o", "m.json")
    assert cli("predict", "m.json", "new.csv").out.splitlines()[1].startswith("7,1.50,b,")


def test_flags_reach_the_settings(cli):
    flags = "--max-depth 2 --class-weight bad=3 --monotonic-cst duration=-1"
    flags += " --kinds housing=rent<own<for_free"
    arguments = [flag.replace("_", " ") for flag in flags.split()]
    report = json.loads(
        cli(
            "fit",
            "credit.csv",
            "-t",
            "class",
            "--drop",
            "age",
            "-o",
            "m.json",
            "--json",
            *arguments,
        ).out
    )
    columns = {column.name: column for column in tw.load("m.json").schema.columns}
    assert report["depth"] == 2
    assert report["nodes"][0]["n_bad"] == 900
    assert report["nodes"] == json.loads(cli("show", "m.json", "--json").out)["nodes"]
    assert columns["housing"].levels == ("rent", "own", "for free")
    assert "age" not in columns


def test_the_task_is_said_and_can_be_chosen(cli):
    arguments = ["fit", "credit.csv", "-t", "existing_credits", "--no-score"]
    assert "as 4 classes" in cli(*arguments).out
    assert "as a number" in cli(*arguments, "--task", "regression").out


def test_a_rare_class_is_named_and_scoring_finishes(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "1,a\n" * 10 + "2,b\n" + "3,c\n" * 10)
    output = cli("fit", "t.csv", "-t", "y", "--json")
    assert json.loads(output.out)["classes"] == ["a", "b", "c"]
    assert "the class 'b'" in output.err


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("fit credits.csv -t class", 1, "no file 'credits.csv'. That folder has 'credit.csv'"),
        ("fit . -t class", 1, "Cannot read '.'"),
        ("fit credit.csv", 2, "--target. Choose from 'checking_status'"),
        ("fit credit.csv -t clas", 1, "Did you mean 'class'"),
        ("fit", 2, "--example with one of 'marketing'"),
        ("fit --example irs", 1, "Did you mean 'iris'"),
        ("fit --example iris --algorithm j48", 2, "--algorithm must be one of 'auto', 'cart'"),
        ("fit --example iris --max-depth deep", 2, "a whole number of at least 0, not 'deep'"),
        ("fit --example iris --max-dept 2", 2, "--max-depth"),
        ("fit --example concrete --class-weight balanced", 2, "is for classes"),
        ("fit credit.csv -t class -o credit.csv", 1, "also an input"),
        ("fit credit.csv -t class -o nowhere/m.json", 1, "folder that exists"),
        ("show credit.csv", 1, "not a Treewright model"),
        ("evaluate --example iris --folds 200", 2, "only 150 rows"),
        ("evaluate --example iris --costs setosa:rose=2", 2, "no class 'rose'"),
        ("evaluate --example iris --costs setosa=2", 2, "ACTUAL:PREDICTED=COST"),
        ("evaluate --example concrete --compare rules", 2, "--compare rules is for classes"),
        ("evaluate --example iris --compare conflicts=vote", 2, "not a setting of one tree"),
        ("evaluate --example iris --compare depth=2", 2, "Did you mean 'max_depth'"),
        ("fit --example iris --algorithm m5", 2, "for a numeric target"),
        ("predict", 2, "MODEL"),
        ("grow", 2, "grow"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, code, message):
    output = cli(*arguments.split(), code=code)
    assert output.out == ""
    assert message in output.err
    assert output.err.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", b""),
        ("t.csv", b"a,y\n"),
        ("t.csv", b"a,y\n1,2,3\n"),
        ("t.csv", b"\xff\x00\x01"),
        ("t.parquet", b"PAR1"),
        ("t.arff", b"@data\n1"),
        ("t.arff", b""),
        ("t.xyz", b"a,y"),
    ],
)
def test_an_unreadable_file_gets_one_line(cli, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert cli("fit", name, "-t", "y", code=1).err.count("\n") == 1


def modules_after(*arguments):
    script = (
        f"import sys; from treewright.cli.main import run; run({arguments!r}); print(*sys.modules)"
    )
    return set(
        subprocess.check_output(
            [sys.executable, "-X", "utf8", "-c", script], encoding="utf-8"
        ).split()
    )


def test_commands_load_only_what_they_need(cli):
    assert "sklearn" not in modules_after("fit", "--example", "iris", "-o", "m.json")
    assert not {"sklearn", "numba", "polars"} & modules_after("show", "m.json")
    assert not {"sklearn", "numba", "polars", "numpy"} & modules_after("--help")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour(cli):
    cli("fit", "--example", "iris", "-o", "m.json")
    ours, theirs = os.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run(
        [sys.executable, "-m", "treewright", "show", "m.json"],
        stdout=theirs,
        env={**environment, "TERM": "xterm"},
        check=True,
    )
    assert b"\x1b[" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_evaluate_compares_settings_as_python_does(cli):
    arguments = [
        "evaluate",
        "credit.csv",
        "-t",
        "class",
        "--algorithm",
        "chaid",
        "--folds",
        3,
        "--costs",
        "bad:good=5",
    ]
    rules = ["--compare", "rules conflicts=vote"]
    report = json.loads(cli(*arguments, "--compare", "c45 max-depth=2", *rules, "--json").out)
    table, costs = tw.example("credit"), {"bad": {"good": 5}}
    models = [
        tw.TreeClassifier(algorithm="chaid", costs=costs),
        tw.TreeClassifier(algorithm="c45", max_depth=2, costs=costs),
        tw.RuleClassifier(conflicts="vote", costs=costs),
    ]
    expected = tw.evaluate(models, table.drop("class"), table["class"], folds=3)
    assert [model["cost"] for model in report["models"]] == [
        model.cost for model in expected.models
    ]
    assert all(
        word in cli(*arguments).out for word in ("Accuracy", "AUC", "Recall", "Lift", "Cost")
    )


@pytest.mark.parametrize(
    ("name", "target"),
    [("credit", "class"), ("credit", "existing_credits"), ("concrete", "strength")],
)
def test_evaluate_on_a_test_file_and_of_a_saved_tree_agree(cli, name, target):
    table = tw.example(name)
    table[:700].write_csv("train.csv")
    table[700:].write_csv("test.csv")
    settings = ["train.csv", "-t", target, "--algorithm", "c45"]
    cli("fit", *settings, "-o", "m.json", "--no-score")
    saved = json.loads(cli("evaluate", "m.json", "test.csv", "--json").out)["models"][0]
    refitted = json.loads(cli("evaluate", *settings, "--test", "test.csv", "--json").out)["models"][
        0
    ]
    assert saved["interval"] == refitted["interval"]
    assert json.loads(cli("show", "m.json", "--subtrees", "--json").out)[-1]["leaves"] == 1


def test_fit_points_out_ids_and_leaks(cli):
    table = tw.example("credit").with_row_index("customer_id")
    table.with_columns(defaulted=table["class"] == "bad").write_csv("t.csv")
    warnings = cli("fit", "t.csv", "-t", "class").err.splitlines()[2:]  # after how it was read
    assert len(warnings) == 2
    assert "'customer_id' looks like an id" in warnings[0]
    assert "'defaulted' alone predicts" in warnings[1]
