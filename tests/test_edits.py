"""After any sequence of edits, the counts are right, undo restores, and the script rebuilds."""

import itertools
import random

import numpy as np
import oracle
import polars as pl
import pytest
from tables import POLICIES, random_table

import treewright as tw
from treewright.model.nodes import HAND
from treewright.model.paths import paths

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")


def random_split(draw):
    levels = [f"v{i:03}" for i in range(5)]
    draw.shuffle(levels)
    # Corners are sums of powers of two, so that exact and floating-point arithmetic agree.
    points = [(draw.randint(-8, 8) / 4 + 1 / 64, draw.randint(-1, 6)) for _ in range(5)]
    column, shape = draw.choice(
        [
            (draw.choice(["real", "whole", "level"]), {}),
            ("level", {"splits": draw.choice(["multiway", "merged"])}),
            ("real", {"cuts": [round(draw.gauss(), 1) for _ in range(draw.randint(1, 3))]}),
            ("whole", {"three_way": draw.choice([True, 2, (1, 3)])}),
            ("level", {"groups": [levels[:1], levels[1:3], levels[3:]]}),
            ("level", {"groups": [[*levels[:2], None]]}),
            (("real", "whole"), {"polygon": points}),
            (("real", "whole"), {draw.choice(["rectangle", "line"]): points[:2]}),
            ({"real": 2, "whole": -0.5}, {"cuts": [-1]}),
        ]
    )
    return {"column": column, **shape, "blank": draw.choice([None, None, 0, 1, *POLICIES])}


def random_edit(draw, b, classes):
    """Return an edit, and whether it is automatic."""
    at = b.tree.nodes.address_of(draw.randrange(b.tree.n_nodes))
    algorithm = draw.choice(["auto", "cart", "c45", "id3", "chaid", *["m5"] * (not classes)])
    method = draw.choice(["reduced_error", "mdl", "cost_complexity", "pessimistic"])
    edits = [
        *[(lambda: b.split(**random_split(draw), at=at), False)] * 7,
        (lambda: b.grow(at, algorithm=algorithm, max_depth=3), True),
        (lambda: b.grow(at[:1], algorithm=algorithm, max_leaf_nodes=5), True),
        (lambda: b.grow(at, algorithm=algorithm, levels=draw.randint(1, 2)), True),
        (lambda: b.prune(at[:1], method=method), True),
        (lambda: b.prune(ccp_alpha=draw.choice([0.01, 10.0])), True),
        (lambda: b.prune(at), False),
        (lambda: b.decide(1, at=at, action=draw.choice([None, "call"])), False),
        (lambda: b.note('it\'s "so"\nhere', at=at), False),
        (lambda: draw.choice([b.ban, b.unban])("whole"), False),
        (lambda: b.move(draw.sample(range(150), 9), draw.choice(["training", "holdout"])), False),
        (lambda: b.set_costs({0: {1: 4}}), False),
    ]
    return draw.choice(edits)


def by_hand(tree):
    made = (tree.nodes.records["maker"] == HAND).nonzero()[0]
    shapes = {tree.nodes.address_of(node): tree.split(node).with_blank(()) for node in made}
    return shapes, tree.nodes.remarks


def check_counts(b, table, classes):
    tree, segments = b.tree, b.segments()
    for name, column in (("training", "rows"), ("holdout", "holdout_rows")):
        rows = table.filter(b.sets == name)
        y, w, parts = rows["y"].to_numpy(), rows["w"].to_numpy(), oracle.reach(tree, rows)[0]
        weights = np.array([parts[node] * w for node in range(tree.n_nodes)])
        leaves = [tree.nodes.index_of(at) for at in segments["at"].to_list()]
        assert segments[column].to_numpy() == pytest.approx(weights[leaves].sum(axis=1))
        score = b.performance().filter(set=name).row(0, named=True)
        if classes:
            assert score["correct"] == pytest.approx(w @ (tree.predict(rows) == y))
        else:
            assert score["rmse"] ** 2 == pytest.approx(w @ (tree.predict(rows) - y) ** 2 / w.sum())
        if name == "training":
            stats = tree.nodes.stats
            totals = stats[:, 1:] if classes else stats[:, :1] * stats[:, 1:2]
            assert totals == pytest.approx(
                weights @ (np.eye(classes)[y] if classes else y[:, None])
            )


def check_paths(tree, table):
    """A node's merged conditions select the rows that every test on the way selects."""
    direct, whole = oracle.reach(tree, table)[1], {0: np.ones(table.height, bool)}
    for step, _, path in itertools.islice(paths(tree.nodes, tree.schema), 1, None):
        whole[step.node] = whole[tree.nodes.records["parent"][step.node]] & direct[step.node]
        assert (oracle.selected(path, table) == whole[step.node]).all()


@pytest.mark.parametrize("seed", range(24))
def test_any_sequence_of_edits(seed, tmp_path):
    classes, draw = [2, 3, 0][seed % 3], random.Random(seed)
    X, y, w = random_table(seed, 150, classes)
    table = X.with_columns(y=y, w=w)
    b = tw.Builder(table, "y", weight="w")
    trees = [b.tree]
    while len(trees) < 14:
        edit, automatic = random_edit(draw, b, classes)
        try:
            edit()
        except tw.TreewrightError:
            assert (b.tree, len(b.history())) == (trees[-1], len(trees))
            continue
        if automatic:  # growing a leaf itself lifts its decision, and nothing else is touched
            (splits, remarks), (kept, remaining) = by_hand(trees[-1]), by_hand(b.tree)
            assert kept == splits
            lifted = [at for at in remarks if remarks[at] != remaining.get(at)]
            assert lifted in ([], [tuple(b._steps[-1].arguments.get("at", ()))])
        check_counts(b, table, classes)
        assert tw.Tree.from_json(b.tree.to_json()) == b.tree
        trees.append(b.tree)
    check_paths(b.tree, random_table(99, 100, levels=7)[0])
    names = {"table": table}
    exec(b.script(), names)
    assert names["b"].tree == b.tree
    b.save(tmp_path / "work.json")
    for builder in (b, tw.Builder.load(tmp_path / "work.json", table)):
        assert builder.script() == names["b"].script()
        for tree in trees[::-1]:
            assert builder.tree == tree
            builder.undo()
        for tree in trees:
            assert builder.tree == tree
            check_counts(builder, table, classes)
            builder.redo()


@pytest.mark.parametrize("seed", range(6))
def test_holdout_and_test_rows_reach_neither_candidates_nor_growth(seed):
    classes, rows = [2, 0][seed % 2], 30_000 if seed < 2 else 200
    (X, y, _), (other, z, _) = (random_table(seed + i, rows, classes, 5 + 3 * i) for i in (0, 1))
    table, junk = X.with_columns(y=y), other.with_columns(y=z[::-1])
    held, sealed = np.arange(rows) % 10 < 2, np.arange(rows) % 10 == 2
    mixed = table.with_columns(junk[c.name].zip_with(pl.Series(held | sealed), c) for c in table)
    one, two = (tw.Builder(own, "y", holdout=held, test=sealed) for own in (table, mixed))
    assert one.candidates(stability=5).equals(two.candidates(stability=5))
    training = table.filter(~(held | sealed))
    for algorithm in ("auto", "c45", "cart"):
        for b in (one, two):
            b.grow(algorithm=algorithm, max_depth=4)
        kind = tw.TreeClassifier if classes else tw.TreeRegressor
        alone = kind(algorithm=algorithm, max_depth=4).fit(training.drop("y"), training["y"])
        assert one.tree == two.tree == alone.tree_


@pytest.mark.parametrize("seed", range(4))
def test_a_polygon_holds_its_edges_and_corners(seed):
    draw = random.Random(seed)
    grid = [{"x": x, "y": y, "z": (x + y) % 2} for x in range(-1, 10) for y in range(-1, 10)]
    corners = [(draw.randint(0, 8), draw.randint(0, 8)) for _ in range(3 + seed * 2)]
    b = tw.Builder(grid, "z", holdout=0)
    b.split(("x", "y"), polygon=corners)
    expected = [oracle.in_polygon(corners, (row["x"], row["y"])) for row in grid]
    assert (b.tree.apply(grid) == 1).tolist() == expected
    assert b.tree.apply({"x": [np.inf, 4.0], "y": [4.0, -np.inf]}).tolist() == [2, 2]
