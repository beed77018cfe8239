"""Rows in any order and any batches give the tree of all the rows at once."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import random_table

import treewright as tw
from treewright.cli.main import run
from treewright.incremental import keeper, learner

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

CREDIT = tw.example("credit")
X, Y = CREDIT.drop("class"), CREDIT["class"]
LOCAL = [
    {"pruning": "none", "max_depth": 4},
    {"pruning": "none", "criterion": "entropy", "missing": "majority", "max_depth": 5},
    {"algorithm": "id3"},
    {"pruning": "mdl", "missing": "impute"},
    {"pruning": "pessimistic", "min_samples_leaf": 7, "missing": "branch"},
    {"algorithm": "cart", "ccp_alpha": 0.004, "min_samples_leaf": 3},
]


@pytest.fixture
def by_counts(monkeypatch):
    """Make even small tables follow their batches by the counts at the nodes."""
    monkeypatch.setattr(learner, "LEAST_ROWS", 0)
    monkeypatch.setattr(learner, "LARGEST_BATCH", 1)
    monkeypatch.setattr(keeper, "FEW_ROWS", 12)


def at_once(model, *rows):
    return tw.TreeClassifier(**model.get_params()).fit(*rows).tree_


@pytest.mark.parametrize("seed", range(60))
def test_every_batch_leaves_the_batch_tree(by_counts, seed):
    rng, classes = np.random.default_rng(seed), 2 + seed % 5 // 2
    table, y, _ = random_table(
        seed, 900, classes, levels=rng.choice([3, 14]), blanks=rng.choice([0, 0.2])
    )
    table = table.with_columns(fine=rng.normal(size=900) + (y == 1), noise=rng.normal(size=900))
    weights = rng.integers(1, 4, 900) if seed % 4 == 0 else np.ones(900)
    order = np.argsort(table["fine"].to_numpy()) if seed % 7 == 0 else rng.permutation(900)
    table, y, weights = table[order], y[order], weights[order]
    model, start, followed = tw.IncrementalTreeClassifier(**LOCAL[seed % 6]), 0, 0
    for end in [*np.unique(rng.integers(1, 880, 12)), *range(890, 901)]:
        model.partial_fit(table[start:end], y[start:end], sample_weight=weights[start:end])
        assert model.tree_ == at_once(model, table[:end], y[:end], weights[:end])
        start, followed = end, followed + (model._learner._keeper is not None)
    assert followed > 10


def test_a_small_batch_reads_few_rows():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(42_000, 6))
    y = table[:, 0] + table[:, 1] * table[:, 2] + rng.normal(size=42_000) > 0
    model, read = tw.IncrementalTreeClassifier(max_depth=4).fit(table[:40_000], y[:40_000]), [0]
    for start in range(40_000, 40_600, 20):
        model.partial_fit(table[start : start + 20], y[start : start + 20])
        read.append(model._learner._keeper.counts.rows_read)
    assert np.median(np.diff(read)) < table.size / 20
    assert model.tree_ == at_once(model, table[:40_600], y[:40_600])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"algorithm": "c45"},
        {"max_leaf_nodes": 5},
        {"class_weight": "balanced"},
    ],
)
def test_new_levels_classes_and_kinds(by_counts, settings):
    batches = [
        ({"a": [None, None], "b": ["m", "m"]}, ["q", "q"]),
        ({"a": ["y", "x"] * 9, "b": ["m", "n"] * 9}, ["q", "r"] * 9),
        ({"b": ["a", None] * 9, "a": [None, "w"] * 9}, ["p", "r"] * 9),
        ({"a": [None], "b": ["n"]}, ["r"]),
    ]
    model = tw.IncrementalTreeClassifier(**settings)
    for count, batch in enumerate(batches, 1):
        rows = {name: [v for own, _ in batches[:count] for v in own[name]] for name in "ab"}
        y = [label for _, own in batches[:count] for label in own]
        assert model.partial_fit(*batch).tree_ == at_once(model, rows, y)
    assert model.classes_.tolist() == ["p", "q", "r"]


def test_what_changed_is_reported():
    model = tw.IncrementalTreeClassifier(pruning="none").fit({"x": [1, 2, 9]}, list("aab"))
    assert model.changes_ == model.partial_fit({"x": [1]}, ["a"]).changes_ == []
    model.partial_fit({"x": [7]}, ["a"])
    assert list(map(str, model.changes_)) == ["At the root: [x ≤ 6 | x > 6] is now [x ≤ 8 | x > 8]"]
    assert model.partial_fit({"x": [9, 9]}, ["a", "a"]).changes_[0].after == "a leaf for a"


def test_a_failed_batch_changes_nothing(by_counts, monkeypatch):
    model = tw.IncrementalTreeClassifier().fit(X[:800], Y[:800]).partial_fit(X[800:850], Y[800:850])
    tree = model.tree_
    for rows in (X[:9].drop("age"), X[:9].with_columns(age=pl.lit("old")), X[:5]):
        with pytest.raises(tw.DataError):
            model.partial_fit(rows, Y[:9])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keeper.Keeper, "_revise", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        model.partial_fit(X[:99], Y[:99])
    assert model.tree_ is tree
    assert model.partial_fit(X[850:], Y[850:]).tree_ == at_once(model, X, Y)


def test_the_state_is_saved_apart_and_resumed(tmp_path):
    settings = {"costs": {"bad": {"good": 2}}, "kinds": {"installment_commitment": "nominal"}}
    model = tw.IncrementalTreeClassifier(**settings).fit(X[:600], Y[:600])
    model.save_state(tmp_path / "s.npz")
    resumed = tw.IncrementalTreeClassifier.load_state(tmp_path / "s.npz")
    assert resumed.tree_ == model.tree_
    for own in (resumed, pickle.loads(pickle.dumps(model))):
        assert own.partial_fit(X[600:], Y[600:]).tree_ == at_once(model, X, Y)
    for content in (b"", b"{}", (tmp_path / "s.npz").read_bytes()[:-99]):
        (tmp_path / "bad.npz").write_bytes(content)
        with pytest.raises(tw.FileError, match="not a state file"):
            tw.IncrementalTreeClassifier.load_state(tmp_path / "bad.npz")


def test_a_state_of_the_first_version_opens():
    model = tw.IncrementalTreeClassifier.load_state(Path(__file__).with_name("version_1.rows.npz"))
    table = tw.example("marketing")
    model.partial_fit(table[10:, :-1], table[10:, -1])
    assert model.tree_ == at_once(model, table[:, :-1], table[:, -1])


def test_on_the_command_line(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    CREDIT[:500].write_csv("a.csv")
    CREDIT[500:].with_columns(pl.col("housing", "class").str.to_uppercase()).write_csv(
        "b.csv", separator=";"
    )
    CREDIT[:5].with_columns(age=pl.lit("old")).write_csv("bad.csv")
    assert run(["update", "m.json", "a.csv", "-t", "class", "--max-depth", "3"]) == 0
    saved = [Path(name).read_bytes() for name in ("m.json", "m.rows.npz")]
    assert run(["update", "m.json", "bad.csv"]) == 1
    assert run(["update", "m.json", "b.csv", "--max-depth", "2"]) == 2
    assert [Path(name).read_bytes() for name in ("m.json", "m.rows.npz")] == saved
    capfd.readouterr()
    assert run(["update", "m.json", "b.csv", "--json"]) == 0
    said = json.loads(capfd.readouterr().out)
    assert (said["added"], said["rows"], bool(said["changes"])) == (500, 1000, True)
    assert tw.load("m.json") == at_once(tw.IncrementalTreeClassifier(max_depth=3), X, Y)
    Path("m.rows.npz").unlink()
    assert run(["update", "m.json", "b.csv"]) == 1
    assert "no rows beside it" in capfd.readouterr().err


def test_later_files_are_read_as_the_first_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = "1,1.10,TRUE,2\n-999,A2,FALSE,3\n" * 9, "-999,1.10,0,2\n4,1.1,1,5\n" * 7
    for name, rows in (("a.csv", first), ("b.csv", second)):
        Path(name).write_text(f"x,code,y,w\n{rows}")
    assert run(["update", "m.json", "a.csv", "-t", "y", "--weight", "w", "--blanks", "-999"]) == 0
    assert run(["update", "m.json", "b.csv"]) == 0
    model = tw.IncrementalTreeClassifier.load_state("m.rows.npz")
    assert model.classes_.tolist() == [False, True]
    assert model.tree_.nodes.stats[0].tolist() == [94, 41, 53]
    assert "x is blank" in str(model.tree_)
    assert model._learner.store.columns[1].labels.count("1.1") == 1


def test_truths_and_whole_classes_keep_their_types():
    model = tw.IncrementalTreeClassifier().partial_fit({"x": [True, False] * 5}, [1, 0] * 5)
    model.partial_fit({"x": [1, 0] * 5}, [1.0, 2.0] * 5)
    assert model.tree_.schema.columns[0].kind == "boolean"
    assert (model.classes_.tolist(), model.classes_.dtype.kind) == ([0, 1, 2], "i")
    with pytest.raises(tw.DataError, match="continuous"):
        model.partial_fit({"x": [1]}, [0.5])
    with pytest.raises(tw.DataError, match="Earlier rows had 'x'"):
        model.partial_fit({"z": [1]}, [0])


@pytest.mark.parametrize("odd", ["blank text", "shares", "new level"])
def test_a_small_batch_is_read_as_the_whole_table_would_be(odd):
    rng = np.random.default_rng(0)
    x, y, weights, settings = (
        rng.integers(-3, 3, 6030),
        rng.integers(2, size=6030),
        np.ones(6030),
        {},
    )
    table = first = pd.DataFrame({"x": x})
    y = np.where(rng.random(6030) < 0.8, x % 2, y)
    if odd == "blank text":
        table = first = pd.DataFrame({"x": [*map(str, x[:6000]), *[None] * 30]})
        settings = {"kinds": {"x": "numeric"}}
    elif odd == "shares":
        weights[:6000] = 0.5
    else:
        x[:6000][x[:6000] == 0] = 1
        table = pd.DataFrame({"x": pd.Categorical(x, ordered=True)})
        first = pd.DataFrame({"x": pd.Categorical(x[:6000], ordered=True)})
    model = tw.IncrementalTreeClassifier(**settings)
    model.partial_fit(first[:6000], y[:6000], sample_weight=weights[:6000])
    model.partial_fit(table[6000:], y[6000:], sample_weight=weights[6000:])
    assert model.tree_ == tw.IncrementalTreeClassifier(**settings).fit(table, y, weights).tree_
