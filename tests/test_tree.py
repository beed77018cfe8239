"""A tree's views agree with each other, and its file is safe to read."""

import json
import pickle
import random
from pathlib import Path

import numpy as np
import oracle
import polars as pl
import pytest
from tables import POLICIES, plain, random_table

import treewright as tw
from treewright.files import replacing


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("splits", ["binary", "multiway,three_way", "intervals", "merged"])
@pytest.mark.parametrize("ordered", [False, True])
def test_conditions_predictions_and_the_file_agree(tmp_path, ordered, splits, missing, classes):
    table, y, w = random_table(POLICIES.index(missing), 200, classes)
    kinds = {"level": [f"v{i:03}" for i in range(6)]} if ordered else None
    pruning = "pessimistic" if classes and ordered else "none"
    tree = (
        plain(classes, splits=splits, missing=missing, kinds=kinds, pruning=pruning, max_depth=5)
        .fit(table, y, w)
        .tree_
    )
    new = random_table(99, 300, levels=7, blanks=0.3)[0]
    cuts = np.resize(np.append(tree.nodes.keys, np.nextafter(tree.nodes.keys, 9)), 300)
    new = pl.concat([new, new.with_columns(real=cuts, whole=cuts[::-1])])
    values = tree.predict_proba(new) if classes else tree.predict(new)[:, None]
    assert values == pytest.approx(oracle.values_by_conditions(tree, new))
    tree.save(tmp_path / "m.json")
    assert tw.load(tmp_path / "m.json") == tree
    scored = tree.predict_table(new)
    assert scored["prediction"].to_list() == tree.predict(new).tolist()
    assert scored["leaf"].to_list() == tree.apply(new).tolist()
    parts = oracle.reach(tree, table)[0]
    assert tree.nodes.stats[:, 0] == pytest.approx(
        [parts[node] @ w for node in range(tree.n_nodes)]
    )


def test_leaf_numbers_are_those_printed():
    table, y, _ = random_table(0, 200)
    tree = plain(max_depth=4).fit(table, y).tree_
    for leaf, count in enumerate(np.bincount(tree.apply(table))[1:], 1):
        assert f"of {count}, leaf {leaf})" in str(tree)


def test_the_printed_tree_says_where_blanks_go():
    table = {"x": ["a"] * 30 + ["b"] * 10 + [None] * 10}
    learned = str(plain().fit(table, [0] * 30 + [1] * 20).tree_)
    assert "x = a * →" in learned
    assert "x = b or blank →" in learned
    assert "shared among these branches" in str(
        plain(missing="fractional").fit(table, [0] * 30 + [1] * 20).tree_
    )


def test_a_tree_cannot_be_changed():
    tree = plain().fit(*random_table(0)).tree_
    for copy in (tree, pickle.loads(pickle.dumps(tree))):
        with pytest.raises(ValueError, match="read-only"):
            copy.nodes.records["first"][0] = 99


@pytest.fixture
def saved(tmp_path):
    plain(max_depth=2, missing="fractional").fit(*random_table(2, 80)).tree_.save(
        tmp_path / "m.json"
    )
    return tmp_path / "m.json"


def test_newer_and_foreign_files_are_refused_with_the_remedy(saved):
    content = saved.read_text()
    saved.write_text(content.replace('"version": 1', '"version": 2'))
    with pytest.raises(tw.FileError, match="Upgrade"):
        tw.load(saved)
    for other in (b"", b"{}", b"\x80\x04", content[:300].encode(), b"[" * 100_000):
        saved.write_bytes(other)
        with pytest.raises(tw.FileError, match="not a Treewright model"):
            tw.load(saved)


def test_a_file_saved_again_by_an_editor_still_opens(saved):
    tree = tw.load(saved)
    saved.write_text(
        json.dumps(json.loads(saved.read_text()), indent=8), "utf-8-sig", newline="\r\n"
    )
    assert tw.load(saved) == tree


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
def test_a_damaged_file_is_refused_or_harmless(saved):
    content, rng, refused = saved.read_text(), random.Random(0), 0
    table = random_table(2, 80)[0]
    for _ in range(400):
        holder = document = json.loads(content)
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not holder[key] or not isinstance(holder[key], dict | list) or rng.random() < 0.1:
                break
            holder = holder[key]
        holder[key] = rng.choice(
            [-1, 0, 1, 7, 10**12, 0.5, None, "real", "level", "date", [], [0, 0]]
        )
        saved.write_text(json.dumps(document))
        try:
            tree = tw.load(saved)
            assert str(tree)
            assert len(tree.predict(table)) == 80
        except tw.TreewrightError:
            refused += 1
    assert refused > 200


def test_an_interrupted_write_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(saved) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_version_1_file_keeps_opening():
    tree = tw.load(Path(__file__).with_name("version_1.tree.json"))
    rows = {"petal_length": [1.4, 4.5, None], "petal_width": [0.2, 1.4, None]}
    assert tree.predict(rows)[:2].tolist() == ["setosa", "versicolor"]
    assert tree.predict_proba(rows)[2] == pytest.approx([1 / 3] * 3)


def test_the_file_leaves_out_the_levels_of_columns_that_are_not_tested():
    names = [f"Customer {i}" for i in range(50_000)]
    table = {"name": names, "x": np.arange(50_000) % 7}
    tree = tw.TreeClassifier().fit(table, table["x"] > 2).tree_
    assert "Customer" not in tree.to_json()
    assert tw.Tree.from_json(tree.to_json()) == tree
