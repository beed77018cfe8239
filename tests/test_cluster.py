"""Tables on a real cluster of worker processes give the trees that they give in memory."""

import gc
import json
import logging
import os
import signal
import socket
import time

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from tables import POLICIES, plain, random_table
from test_estimators import every_kind

import treewright as tw
from treewright import progress
from treewright.cli.main import run
from treewright.distributed import kept, table
from treewright.distributed.cluster import read_spread
from treewright.learn import remote
from treewright.reading.options import Reading
from treewright.workbench.commands import COMMANDS
from treewright.workbench.session import Session

pytestmark = [
    pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **options
        ) as own,
        Client(own) as connected,
    ):
        yield connected


@pytest.fixture
def at_once():
    """The same tasks, without the wait for a scheduler, for tests of many cases."""
    with dask.config.set(scheduler="synchronous"):
        yield


def frame(seed, rows=3000, classes=2, levels=6, weighted=False):
    X, y, w = random_table(seed, rows, classes, levels, weighted, blanks=0.25)
    fine = np.random.default_rng([seed, 1]).normal(size=rows) + (y - y.mean()) / 3
    return X.with_columns(fine=fine, y=y, w=w).to_pandas()


def parted(rows, edges):
    parts = [rows.iloc[a:b] for a, b in zip([0, *edges], [*edges, len(rows)], strict=True)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=rows.iloc[:0])


def fitted(model, rows):
    return model.fit(rows.drop(columns=["y", "w"]), rows["y"], rows["w"]).tree_


def assert_same(found, expected):
    assert found.schema == expected.schema
    assert found.nodes.keys.tolist() == expected.nodes.keys.tolist()
    assert found.nodes.stats == pytest.approx(expected.nodes.stats, 1e-9, 1e-9)
    for field in found.nodes.records.dtype.names:
        assert found.nodes.records[field] == pytest.approx(expected.nodes.records[field], 1e-9)


@pytest.mark.parametrize("missing", POLICIES)
def test_cart_is_the_tree_in_memory_however_the_rows_are_parted(client, missing):
    rows, model = frame(1).sort_values("level"), plain(missing=missing, max_depth=4)
    expected = fitted(model, rows)
    for edges in ([], [0, 1, 700, 700, 2990]):
        assert_same(fitted(model, parted(rows, edges)), expected)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("seed", range(2))
def test_closer_looks_many_levels_weights_and_wide_levels(
    at_once, monkeypatch, seed, missing, classes
):
    monkeypatch.setattr(remote, "FEW_ROWS", 0)
    monkeypatch.setattr(remote, "_MOST_SUMS", 30_000)
    monkeypatch.setattr(table, "SAMPLE", 40)
    rows = frame(seed, 4000, classes, levels=300 if seed and classes < 4 else 6, weighted=seed)
    model = plain(classes, missing=missing, max_depth=6, min_samples_leaf=5)
    assert_same(fitted(model, parted(rows, [1000, 1000, 3100])), fitted(model, rows))


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "id3"},
        {"criterion": "gain_ratio", "missing": "fractional"},
        {"criterion": "entropy", "max_leaf_nodes": 9},
        {"pruning": "mdl", "class_weight": "balanced"},
        {"pruning": "cost_complexity", "ccp_alpha": 0.002},
        {"costs": {0: {1: 4}}, "missing": "fractional"},
        {"monotonic_cst": {"real": 1}, "min_impurity_decrease": 0.0005},
        {"kinds": {"whole": "nominal", "level": [f"v{i:03}" for i in range(7)]}},
    ],
    ids=str,
)
def test_other_settings(at_once, settings):
    rows, model = frame(2), plain(**{"max_depth": 5, **settings})
    assert_same(fitted(model, parted(rows, [900, 2000])), fitted(model, rows))


def test_every_kind_of_column_in_files_on_the_workers(at_once, monkeypatch, tmp_path):
    monkeypatch.setattr(kept.Kept, "held", lambda own: own.spill(tmp_path) or own)
    X, y = every_kind(500)
    rows = X.with_columns(
        y=pl.Series([*"abc", None]).gather(y + (np.arange(500) % 50 == 0)), w=0.5
    ).to_pandas()
    rows = rows.sort_values("text")
    with dask.config.set({"dataframe.convert-string": False}):
        found = fitted(plain(max_depth=6), parted(rows, [100, 490]))
    assert_same(found, fitted(plain(max_depth=6), rows))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"algorithm": "cart", "max_depth": 5, "ccp_rule": "one_se"},
        {"algorithm": "cart", "pruning": "reduced_error", "max_depth": 5},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [tw.TreeClassifier, tw.TreeRegressor])
def test_sizes_that_are_chosen_do_not_depend_on_the_parts(at_once, kind, settings):
    rows = frame(3, 12_000, 2 * (kind is tw.TreeClassifier))
    found, other = (fitted(kind(**settings), parted(rows, edges)) for edges in ([], [50, 7000]))
    assert_same(found, other)
    new, alone = frame(3, 12_000, len(found.classes)), fitted(kind(**settings), rows)
    errors = [np.mean((tree.predict(new) - new["y"]) ** 2) for tree in (found, alone)]
    assert errors[0] == pytest.approx(errors[1], 0.1)


def test_predicting_and_scoring(client):
    rows = frame(4, classes=3)
    spread, model = parted(rows, [0, 1500]), plain(max_depth=3)
    fitted(model, spread)
    assert (model.predict(spread).compute() == model.predict(rows)).all()
    assert (model.predict_proba(spread).compute().to_numpy() == model.predict_proba(rows)).all()
    assert (model.tree_.apply(spread).compute() == model.apply(rows)).all()
    names = ["real", "whole", "level", "fine"]
    found, expected = (tw.evaluate(model, own[names], own["y"], folds=3) for own in (spread, rows))
    assert found.training == pytest.approx(expected.training)
    assert found.interval == pytest.approx(expected.interval, abs=0.03)
    assert np.sum(found.confusion) == found.rows == 3000
    assert "Precision" in str(found)
    test = rows[names][:500], rows["y"][:500]
    found, expected = (
        tw.evaluate(model, own[names], own["y"], test=test) for own in (spread, rows)
    )
    assert (found.accuracy, found.training) == pytest.approx((expected.accuracy, expected.training))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (plain(algorithm="c45"), "algorithm 'c45'"),
        (plain(criterion="chi2"), "criterion 'chi2'"),
        (plain(splits="linear"), "splits 'linear'"),
        (plain(pruning="pessimistic"), "pruning 'pessimistic'"),
        (tw.ForestClassifier(), "ForestClassifier"),
        (tw.RuleClassifier(), "RuleClassifier"),
    ],
)
def test_what_needs_all_rows_is_refused_by_name(at_once, model, name):
    with pytest.raises(tw.SettingError, match=f"{name} needs all rows in one place"):
        fitted(model, parted(frame(0, 100), [50]))


@pytest.mark.parametrize("classes", [0, 3])
def test_the_builder_counts_all_rows_and_lists_a_sample(at_once, monkeypatch, tmp_path, classes):
    monkeypatch.setattr(table, "SAMPLE", 200)
    rows = frame(5, classes=classes).drop(columns="w")
    spread = parted(rows, [1000, 1700])
    builders = [tw.Builder(own, "y", holdout=0) for own in (spread, rows)]
    for b in builders:
        low, high = b.split("real", cuts=[0], blank="fractional")
        b.split("level", groups=[["v000", "v003"]], at=low)
        b.grow(at=high, algorithm="cart", pruning="none", max_depth=2)
        b.split("fine", cuts=[-0.3])
    assert_same(builders[0].tree, builders[1].tree)
    for view in (
        lambda b: b.candidates(at=(1,)).drop("p_adjusted", "logworth"),
        lambda b: b.segments(mean="whole"),
        lambda b: b.performance().drop("mae", strict=False),
    ):
        found, expected = (
            view(b).select(pl.selectors.numeric()).fill_null(0).to_numpy() for b in builders
        )
        assert found == pytest.approx(expected, 1e-4)
    b = tw.Builder(spread, "y", test=0.1)
    b.grow()
    b.prune(method="reduced_error")
    session = Session(COMMANDS, b)

    def ask(command, **arguments):
        reply = json.loads(session.handle(command, {"revision": session.revision, **arguments}))
        while "job" in reply:
            reply = json.loads(session.handle("wait", {"job": reply["job"]}))
        return reply["result"]

    work = ask("state")["work"]
    assert work["sampled"]
    assert sum(work["sets"].values()) == 3000
    assert ask("rows", at="")["total"] < 300
    assert (
        sum(bar["rows"] for bar in ask("editor", at="", column="fine")["bars"])
        == work["sets"]["training"]
    )
    assert ask("scatter", at="", x="real", y="fine")["of"] == work["sets"]["training"]
    assert ask("performance")["sets"][1]["rows"] == pytest.approx(b.evaluate().rows)
    assert "holdout set" in b.report()
    with pytest.raises(tw.SettingError, match="Moving rows"):
        b.move(b.sets.eq("training").arg_true()[:1], to="holdout")
    b.save(tmp_path / "w.json")
    assert_same(tw.Builder.load(tmp_path / "w.json", spread).tree, b.tree)
    with pytest.warns(tw.TreewrightWarning, match="table has changed"):
        fewer = tw.Builder.load(tmp_path / "w.json", parted(rows[:1000], [300]))
    assert 500 < fewer.tree.nodes.stats[0, 0] < 700


def test_forests_and_folds_spread_through_joblib(client):
    X, y, _ = random_table(0, 300)
    forest = tw.ForestClassifier(n_estimators=8)
    expected = forest.fit(X, y).ensemble_, tw.evaluate(plain(), X, y, folds=4).accuracy
    before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    with joblib.parallel_config(backend="dask"):
        assert (
            forest.fit(X, y).ensemble_,
            tw.evaluate(plain(), X, y, folds=4).accuracy,
        ) == expected
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before


def test_the_command_on_parquet_and_text(client, tmp_path, capsys):
    credit = tw.example("credit").cast({pl.Enum: pl.String})
    credit = credit.with_columns(pl.col("duration").cast(pl.Date))
    for place, part in enumerate(credit.iter_slices(400)):
        part.write_parquet(tmp_path / f"{place}.parquet")
        part.write_csv(tmp_path / f"{place}.csv", separator=";")
    expected = plain(max_depth=3).fit(credit.drop("class"), credit["class"]).tree_
    for pattern in ("*.parquet", "*.csv"):
        line = "--target class --algorithm cart --pruning none --max-depth 3"
        line += f" --cluster {client.scheduler.address}"
        scored = ["--no-score"] * (pattern == "*.csv")
        assert (
            run(
                [
                    "fit",
                    str(tmp_path / pattern),
                    *line.split(),
                    "-o",
                    str(tmp_path / "m.json"),
                    *scored,
                ]
            )
            == 0
        )
        assert tw.load(tmp_path / "m.json") == expected
    assert "Held-out accuracy" in capsys.readouterr().out
    for other in ("rules", "forest"):
        assert run(["evaluate", str(tmp_path / pattern), *line.split(), "--compare", other]) == 2
        assert "needs all rows in one place" in capsys.readouterr().err


def test_an_address_that_does_not_answer(monkeypatch, capsys):
    monkeypatch.setattr("treewright.distributed.cluster.PATIENCE", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert run(["fit", "x.parquet", "--target", "y", "--cluster", address]) == 1
    assert "No Dask scheduler answers" in capsys.readouterr().err


def test_parts_that_dask_spills_are_mapped_and_let_go(client):
    def evict(dask_worker):
        while dask_worker.data.fast:
            dask_worker.data.evict()
        return len(kept._spilled)

    rows, model, spilled = frame(7), plain(max_depth=3), []
    with progress.watching(lambda _: spilled.append(sum(client.run(evict).values()))):
        assert_same(fitted(model, parted(rows, [1000, 2000])), fitted(model, rows))
    assert spilled[0] >= 9
    gc.collect()
    deadline = time.monotonic() + 30
    while sum(client.run(evict).values()):
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_a_killed_worker_changes_nothing(client):
    rows, model = frame(6, classes=0, weighted=True), plain(0, max_depth=5)
    spread = dd.from_pandas(rows, npartitions=6)
    expected, victims, levels = fitted(model, spread), list(client.run(os.getpid).values()), []

    def at_each_level(done):
        levels.append(done)
        if len(levels) == 2:
            os.kill(victims[0], signal.SIGKILL)
            time.sleep(0.2)

    with progress.watching(at_each_level):
        assert fitted(model, spread) == expected
    assert victims[0] not in client.run(os.getpid).values()


def test_later_blocks_of_text_are_read_as_the_first_was(client, tmp_path):
    parts = [
        "10,50\tyes\tsmall\n20,25\tno\tother\n" * 30,
        "1.250\tYES\tbig\n" + "2.500\tyes\tbig\n" * 30,
    ]
    (tmp_path / "parts").mkdir()
    for name, text in {"parts/0": parts[0], "parts/1": parts[1], "whole": "".join(parts)}.items():
        (tmp_path / f"{name}.csv").write_text(f"x\tt\ty\n{text}")
    found = read_spread(str(tmp_path / "parts"), Reading()).compute()
    assert found.to_numpy().tolist() == list(
        map(list, tw.read_table(tmp_path / "whole.csv").rows())
    )
    table = dd.from_pandas(found.reset_index(drop=True), npartitions=3)
    with pytest.raises(tw.DataError, match="same parts"):
        tw.TreeClassifier().fit(table[["x"]], table["y"].reset_index(drop=True))
