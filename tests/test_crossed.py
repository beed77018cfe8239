"""Each kind of split, policy for blanks and task, through every later step."""

import numpy as np
import pytest
import runtimes
from tables import POLICIES, plain, random_table
from test_exports import hard_rows

import treewright as tw
from treewright.export.formats import FORMATS
from treewright.learn.pruning.by_name import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

SPLITS = ["binary", "multiway", "three_way", "intervals", "merged", "linear", "polygon"]


def grown(splits, missing, classes):
    X, y, _ = random_table(POLICIES.index(missing), 240, classes, blanks=0.3)
    if splits in ("linear", "polygon"):
        y = np.where((X["real"] + X["whole"] > 2.5).fill_null(False), y.max(), y)
    if splits != "polygon":
        return X, y, plain(classes, splits=splits, missing=missing, max_depth=3).fit(X, y).tree_
    b = tw.Builder(X.with_columns(y=y), "y", holdout=0, missing=missing)
    b.split(("real", "whole"), polygon=[(-1, 0), (1.2, 1), (0.1, 2), (1, 5), (-1.3, 3)])
    b.grow(algorithm="cart", pruning="none", max_depth=3)
    return X, y, b.tree


def assert_sound(tree, rows, total):
    """The counts add up, and the file, the rules and an export all say what the tree says."""
    assert tree.nodes.stats[tree.nodes.is_leaf, 0].sum() == pytest.approx(total)
    assert tw.Tree.from_json(tree.to_json()) == tree
    expected = pytest.approx(tree.predict(rows).tolist())
    assert runtimes.in_python(tree, rows)["prediction"].to_list() == expected
    assert tree.rules().predict(rows).tolist() == expected


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("splits", SPLITS)
def test_a_tree_survives_every_step_or_is_refused_by_name(splits, missing, classes, tmp_path):
    X, y, tree = grown(splits, missing, classes)
    rows, (other, others, _) = hard_rows(tree, 20), random_table(9, 240, classes)
    assert_sound(tree, rows, 240)
    assert_sound(tree.recount(other, others), rows, 240)
    for method in METHODS:
        given = (other, others) if method in ("reduced_error", "cost_complexity") else (X, y)
        if (method, classes) == ("pessimistic", 0):
            with pytest.raises(tw.SettingError, match="'pessimistic' is for classes"):
                tree.prune(method, *given)
        else:
            assert_sound(tree.prune(method, *given), rows, 240)

    b = tw.Builder(X.with_columns(y=y), "y", holdout=0, start=tree, missing=missing)
    assert b.tree.predict(X).tolist() == pytest.approx(tree.predict(X).tolist())
    b.split("whole", cuts=[2.5])
    b.prune(at=(0,))
    b.grow(at=(0,), algorithm="cart", pruning="none", max_depth=1)
    assert_sound(b.tree, rows, 240)
    b.save(tmp_path / "work.json")
    assert tw.Builder.load(tmp_path / "work.json", X.with_columns(y=y)).tree == b.tree

    whole = tree.unspread()
    retyped = tw.Rules.parse(str(whole.rules()), X, y).predict(X)
    assert retyped.tolist() == pytest.approx(whole.predict(X).tolist(), abs=0.01)
    if classes:
        pruned = tree.rules().prune(X, y)
        assert (pruned.to_tree(X, y).predict(rows) == pruned.predict(rows)).all()
    for name in FORMATS:
        if name in ("pmml", "onnx") and tree.nodes.spreads:
            with pytest.raises(tw.TreewrightError, match="shares blanks"):
                tree.export(name)
        else:
            assert tree.export(name)
    assert "Segments" in tree.report(other, others)
