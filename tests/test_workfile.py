"""Saved work reopens whole, notices a changed table, and is safe to read."""

import base64
import json
import random
import zlib
from pathlib import Path

import polars as pl
import pytest

import treewright as tw
from treewright.building.table import Source

CREDIT = tw.example("credit")


@pytest.fixture
def saved(tmp_path):
    CREDIT.write_csv(tmp_path / "credit.csv")
    b = tw.Builder(
        tmp_path / "credit.csv", "class", test=0.1, positive="good", costs={"bad": {"good": 3}}
    )
    _, high = b.split("duration", cuts=[24])
    b.note("The policy limit", at=high)
    b.move((b.sets == "holdout").arg_true()[:5], "training")
    b.grow(algorithm="c45", max_depth=2)
    b.ban("age")
    b.undo()
    b.save(tmp_path / "work.json")
    return b, tmp_path / "work.json"


def test_everything_comes_back(saved):
    b, path = saved
    again = tw.Builder.load(path)
    assert (again.tree, again.positive, again.script()) == (b.tree, "good", b.script())
    assert again.history().equals(b.history())
    assert again.sets.equals(b.sets)
    again.redo()
    assert again.banned == ("age",)


def test_work_and_table_may_move_together(saved, tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    saved[1].rename(folder / "work.json")
    (tmp_path / "credit.csv").rename(folder / "credit.csv")
    assert tw.Builder.load(folder / "work.json").tree == saved[0].tree
    (folder / "credit.csv").unlink()
    with pytest.raises(tw.FileError, match="not there now"):
        tw.Builder.load(folder / "work.json")


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.reverse(),
        lambda table: table[100:],
        lambda table: table.with_columns(extra=1),
        lambda table: table.drop("age"),
        lambda table: table.with_columns(age=pl.col("age") + (pl.col("was") % 7 == 0)),
        lambda table: pl.concat(
            [table[:200].with_columns(was=None, age=99).cast(table.schema), table]
        ),
    ],
)
def test_rows_keep_their_sets_when_the_table_changes(saved, tmp_path, change):
    b, path = saved
    changed = change(CREDIT.with_row_index("was"))
    changed.drop("was").write_csv(tmp_path / "credit.csv")
    with pytest.warns(tw.TreewrightWarning, match="has changed"):
        again = tw.Builder.load(path)
    old = changed["was"].is_not_null()
    assert again.sets.filter(old).equals(b.sets.gather(changed["was"].drop_nulls()))
    for _ in range(3):
        training = changed.filter(again.sets == "training")
        assert again.tree == again.tree.recount(training, training["class"])
        exec(again.script(), names := {})
        assert names["b"].tree == again.tree
        again.undo()


def test_a_table_that_lacks_a_tested_column_is_refused(saved):
    with pytest.raises(tw.DataError, match="tests 'duration'"):
        tw.Builder.load(saved[1], CREDIT.drop("duration"))


def test_the_table_is_never_overwritten(saved, tmp_path):
    with pytest.raises(tw.SettingError, match="is the table"):
        saved[0].save(tmp_path / "credit.csv")


def test_version_1_still_opens():
    b = tw.Builder.load(Path(__file__).with_name("version_1.work.json"))
    assert b.history()["leaves"].to_list() == [1, 2, 2, 3, 3]
    assert b.segments().sort("leaf")["action"].to_list() == ["keep", None, None]
    assert b.tree.to_table()["made_by"].drop_nulls().to_list() == ["hand", "c45"]
    assert b.performance()["rows"].to_list() == [105, 45]


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
def test_a_damaged_file_gives_only_our_errors(saved):
    draw, text = random.Random(0), saved[1].read_text()
    junk = [
        None,
        -1,
        7,
        "x",
        [],
        {},
        [[]],
        {"at": 3},
        base64.b64encode(zlib.compress(b"{}")).decode(),
    ]
    refused = 0
    for _ in range(150):
        content = holder = json.loads(text)
        while True:
            key = draw.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (holder[key] and isinstance(holder[key], dict | list)) or draw.random() < 0.2:
                break
            holder = holder[key]
        holder[key] = draw.choice(junk)
        saved[1].write_text(json.dumps(content))
        try:
            compile(tw.Builder.load(saved[1]).script(), "script", "exec")
        except tw.TreewrightError:
            refused += 1
    assert refused > 75
    for content, message in (
        (text[:999], "cut short"),
        (text.replace('"version": 1', '"version": 9'), "Upgrade"),
    ):
        saved[1].write_text(content)
        with pytest.raises(tw.FileError, match=message):
            tw.Builder.load(saved[1])


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
def test_rows_that_leave_and_return_get_their_sets_back(saved):
    b, path = saved
    for rows in (600, 300, 1000):
        again = tw.Builder.load(path, CREDIT[:rows])
        again.save(path)
    assert again.sets.equals(b.sets)


def test_rows_that_cannot_be_traced_are_warned_of(saved):
    with pytest.warns(tw.TreewrightWarning, match="could not be traced"):
        assert tw.Builder.load(saved[1], CREDIT.sort("age").drop("age")).caveats


def test_a_given_file_is_read_as_the_works_own_was(tmp_path):
    CREDIT.with_columns(pl.col("age").replace(30, -999)).write_csv(file := tmp_path / "t.csv")
    b = tw.Builder(Source(str(file), reading={"blanks": ["-999"]}), "class")
    b.split("age", cuts=[25], blank=1)
    b.save(tmp_path / "w.json")
    assert tw.Builder.load(tmp_path / "w.json", file).tree == b.tree
    b = tw.Builder(Source(str(file), reading={"blanks": ["-999"], "footer_rows": 3}), "class")
    b.save(tmp_path / "w.json")
    with pytest.warns(tw.TreewrightWarning, match="has changed"):
        b = tw.Builder.load(tmp_path / "w.json", file.rename(tmp_path / "other.csv"))
    assert (len(b.sets), b._pool.table.source.reading) == (1000, {"blanks": ["-999"]})


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
def test_rows_that_lose_their_target_for_a_time_keep_their_sets(tmp_path):
    b = tw.Builder(CREDIT, "class", test=0.2)
    sets = b.sets
    for table in (CREDIT.with_columns(CREDIT["class"].clone().scatter(range(300), None)), CREDIT):
        b.save(tmp_path / "w.json")
        b = tw.Builder.load(tmp_path / "w.json", table)
    assert b.sets.equals(sets)


def test_a_script_keeps_a_setting_of_none():
    b = tw.Builder(Source(example="iris"), "species", max_depth=1)
    b.grow(max_depth=None)
    exec(b.script(), names := {})
    assert names["b"].tree.n_leaves == b.tree.n_leaves > 2
