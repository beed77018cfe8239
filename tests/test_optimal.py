"""Optimal and smallest trees, against trying every tree."""

import time
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import treewright as tw
from treewright import progress
from treewright.cli.main import run

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

MARKETING = tw.example("marketing")


def small_table(seed, rows, classes, multiway=False):
    rng = np.random.default_rng(seed)
    share = rng.choice([0, 0.2])

    def with_blanks(values, share):
        return pl.Series(values).scatter(np.flatnonzero(rng.random(rows) < share), None)

    table = {
        "real": with_blanks(rng.normal(size=rows).round(1), share * (not multiway)),
        "whole": rng.integers(4, size=rows),
        "level": with_blanks(rng.choice(list("abcd"), rows), share),
        "flag": with_blanks(rng.choice(["yes", "no"], rows), share),
    }
    table = pl.DataFrame(table).select(rng.permutation(list(table))[: rng.integers(2, 5)].tolist())
    y = rng.permutation(np.arange(rows) % classes) if classes else rng.normal(size=rows)
    return table, y, rng.choice([1, 1, 2, 2.5], rows) if seed % 2 else np.ones(rows)


def every_split(table, rows, multiway):
    """Yield each way to divide some rows."""
    for column in table:
        cells = column.to_list()
        values = sorted({cells[r] for r in rows} - {None})
        blank = [None] * any(cells[r] is None for r in rows)
        if column.dtype == pl.String and multiway:
            ways = [[{v} for v in [*column.drop_nulls().unique(), *blank]], [{*values}, {None}]]
        else:
            if column.dtype == pl.String:
                sides = [own for n in range(len(values) + 1) for own in combinations(values, n)]
            else:
                sides = [values[:n] for n in range(len(values) + 1)]
            ways = [[{*own, *extra}] for own in sides for extra in ([], blank)]
            ways = [[own, {*values, None} - own] for (own,) in ways]
        for way in ways:
            parts = [tuple(r for r in rows if cells[r] in own) for own in way]
            if sum(map(bool, parts)) > 1:
                yield parts


def leaf_loss(rows, y, w, costs):
    y, w = y[list(rows)], w[list(rows)]
    if costs is None:
        return w @ (y - np.average(y, weights=w)) ** 2 if rows else 0
    return (w @ costs[y]).min()


def least_loss(table, y, w, costs, depth, leaves, price, multiway):
    @cache
    def best(rows, depth, leaves):
        losses = [leaf_loss(rows, y, w, costs)]
        for parts in every_split(table, rows, multiway) if depth and leaves != 1 else ():
            shares = (
                [(n, leaves - n) for n in range(1, leaves)] if leaves else [[None] * len(parts)]
            )
            for own in shares:
                below = (best(part, depth - 1, n) for part, n in zip(parts, own, strict=True))
                losses.append(sum(below) + price * (len(parts) - 1))
        return min(losses)

    return best(tuple(range(len(y))), depth, leaves)


def loss_of(tree, table, y, w, costs):
    predicted = tree.predict(table)
    return w @ ((predicted - y) ** 2 if costs is None else costs[y, predicted])


LIMITS = [(1, None), (2, None), (3, None), (4, None), (3, 3), (3, 5), (None, 4), (4, 6)]


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("seed", range(40))
def test_the_least_loss_is_that_of_trying_every_tree(seed, classes):
    rng, (depth, leaves) = np.random.default_rng([seed, classes]), LIMITS[seed % 8]
    multiway, alpha = not leaves and rng.random() < 0.3, rng.choice([0, 0, 0.03])
    table, y, w = small_table(
        seed + 100 * classes, 24 if depth in (1, 2) else 14, classes, multiway
    )
    costs, settings = (1 - np.eye(classes) if classes else None), {}
    if classes and rng.random() < 0.4:
        settings["costs"] = costs = costs * rng.integers(1, 5, costs.shape)
    model = (tw.TreeClassifier if classes else tw.TreeRegressor)(
        algorithm="optimal",
        max_depth=depth,
        max_leaf_nodes=leaves,
        ccp_alpha=alpha or None,
        splits="multiway" if multiway else None,
        **settings,
    )
    tree, price = model.fit(table, y, w).tree_, alpha * w.sum()
    expected = least_loss(table, y, w, costs, depth or 9, leaves, price, multiway)
    found = loss_of(tree, table, y, w, costs) + price * (tree.n_leaves - 1)
    assert found == pytest.approx(expected, abs=1e-9)
    assert (tree.proof.proven, tree.proof.value) == (True, pytest.approx(expected, abs=1e-9))
    assert tree.depth <= (depth or 9)
    assert tree.n_leaves <= (leaves or 999)
    assert tw.Tree.from_json(tree.to_json()) == tree


@pytest.mark.parametrize("multiway", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_the_smallest_tree_is_that_of_trying_every_tree(seed, multiway):
    classes = 2 + seed % 3 // 2
    table, y, w = small_table(seed, 12, classes, multiway)
    costs = 1 - np.eye(classes)

    @cache
    def best(rows):
        """Return the fewest errors, and then the fewest nodes."""
        options = [(leaf_loss(rows, y, w, costs), 1)]
        for parts in every_split(table, rows, multiway):
            errors, nodes = map(sum, zip(*map(best, parts), strict=True))
            options.append((errors, nodes + 1))
        return min(options)

    tree = tw.smallest_tree(table, y, w, splits="multiway" if multiway else "binary")
    errors, nodes = best(tuple(range(len(y))))
    assert (loss_of(tree, table, y, w, costs), tree.n_nodes) == (errors, nodes)
    assert (tree.proof.proven, tree.proof.unavoidable) == (True, errors)


def test_the_marketing_table_and_a_contradiction():
    X, y = MARKETING.drop("Date", "Outcome"), MARKETING["Outcome"]
    tree = tw.smallest_tree(X, y)
    assert (tree.n_nodes, tree.split().column) == (8, "District")
    with pytest.warns(tw.TreewrightWarning, match="so 1 cannot be fitted"):
        tw.smallest_tree(pl.concat([X, X[0]]), [*y, "Responded"])


@pytest.mark.parametrize(
    ("name", "depth", "errors"),
    [("diabetes", 3, 151), ("segment-challenge", 3, 185), ("ionosphere", 3, 19), ("glass", 4, 18)],
)
def test_contrees_optima_on_any_number_of_threads(reference, name, depth, errors):
    table = tw.read_table(reference / "arff" / f"{name}.arff")
    X, y = table[:, :-1], table[:, -1]
    one, three = (
        tw.TreeClassifier(algorithm="optimal", max_depth=depth, n_jobs=n).fit(X, y).tree_
        for n in (1, 3)
    )
    assert one == three
    assert (one.predict(X) != y.to_numpy()).sum() == errors


def hard(**settings):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 12)), rng.integers(2, size=3000)
    greedy = tw.TreeClassifier(algorithm="cart", pruning="none", max_depth=6).fit(X, y)
    with pytest.warns(tw.TreewrightWarning, match="Not proven") as said:
        model = tw.TreeClassifier(algorithm="optimal", max_depth=6, **settings).fit(X, y)
    proof = model.tree_.proof
    assert proof.bound < proof.value == (model.predict(X) != y).sum()
    assert model.score(X, y) >= greedy.score(X, y)
    assert model.tree_.about["search"] == str(said[0].message)
    return proof


def test_the_search_settles_when_time_runs_out():
    assert hard(time_limit=0.5).stopped == "time"


def test_the_search_settles_when_memory_runs_out():
    assert hard(max_memory=1, time_limit=1).stopped in ("memory", "time")
    X = np.random.default_rng(0).normal(size=(20_000, 12))
    tree = (
        tw.TreeClassifier(algorithm="optimal", max_depth=2, max_memory=1)
        .fit(X, X[:, 0] * X[:, 1] > 0)
        .tree_
    )
    assert (tree.proof.stopped, tree.proof.proven) == ("memory", False)


def test_the_search_survives_an_interrupt():
    heard, start = [], time.monotonic()

    def listen(done):
        if time.monotonic() > start + 0.5 and len(heard) > 30:
            raise KeyboardInterrupt
        heard.append(done)

    with progress.watching(listen):
        assert hard().stopped == "interrupt"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"min_samples_leaf": 5}, "cannot honour 'min_samples_leaf'"),
        ({"pruning": "mdl"}, "cannot honour 'pruning'"),
        ({"splits": "intervals"}, "'binary' or 'multiway'"),
        ({"splits": "multiway", "max_leaf_nodes": 4}, "only of two-way splits"),
        ({"algorithm": "smallest", "max_depth": 2}, "use 'optimal'"),
    ],
)
def test_what_the_search_cannot_honour_is_refused(settings, words):
    with pytest.raises(tw.SettingError, match=words):
        tw.TreeClassifier(**{"algorithm": "optimal", **settings}).fit(
            MARKETING[:, :-1], MARKETING[:, -1]
        )


def test_the_best_subtree_below_a_hand_made_split():
    credit = tw.example("credit")
    b = tw.Builder(credit, "class", holdout=0, banned="checking_status")
    _, long = b.split("duration", cuts=[24])
    b.grow(long, algorithm="optimal", max_depth=2)
    rows = credit.filter(pl.col("duration") > 24)
    alone = tw.TreeClassifier(algorithm="optimal", max_depth=2)
    alone.fit(rows.drop("class", "checking_status"), rows["class"])
    assert (b.tree.predict(rows) != rows["class"].to_numpy()).sum() == alone.tree_.proof.value
    assert b.tree.to_table()["made_by"].drop_nulls().to_list()[:2] == ["hand", "optimal"]
    assert "proven" in b.history()["edit"][-1]


def test_on_the_command_line(capfd):
    assert run(["fit", "--example", "marketing", "--algorithm", "smallest", "--no-score"]) == 0
    assert "Nodes: 8. It is proven" in capfd.readouterr().out
