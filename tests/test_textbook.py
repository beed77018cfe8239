"""The promotion table's textbook values, and Weka's J48 trees."""

import json
import re

import numpy as np
import pytest
from tables import at_root

import treewright as tw
from treewright.learn.permutation import permutation_p_values
from treewright.learn.rank import log2_p_values

MARKETING = tw.example("marketing")
X, Y = MARKETING.drop("Outcome"), MARKETING["Outcome"]


def test_the_scores_at_the_root():
    entropy, gini, chi2 = (
        at_root(X, Y, algorithm="id3", criterion=c)[1] for c in ("entropy", "gini", "chi2")
    )
    source = at_root(X, Y, algorithm="id3", criterion="permutation")[0]
    scores = [
        entropy["gain"] / 14,
        entropy["information"],
        entropy["gain"] / 14 / entropy["information"],
        gini["gain"] / 14,
        chi2["gain"],
        2 ** log2_p_values(chi2, source.stats, True),
        permutation_p_values(source, chi2, np.empty((0, 2))),
    ]
    assert np.vstack(scores).T.round(4).tolist() == [
        [0.6007, 3.3249, 0.1807, 0.2925, 8.9185, 0.5399, 1.0000],
        [0.2467, 1.5774, 0.1564, 0.1163, 3.5467, 0.1698, 0.3007],
        [0.0500, 1.5774, 0.0317, 0.0306, 0.9333, 0.6271, 0.8002],
        [0.1518, 1.0000, 0.1518, 0.0918, 2.8000, 0.0943, 0.2657],
        [0.0481, 0.9852, 0.0488, 0.0306, 0.9333, 0.3340, 0.5804],
    ]


@pytest.mark.parametrize(
    ("criterion", "column"), [("entropy", "Date"), ("gain_ratio", "Date"), ("chi2", "Income")]
)
def test_only_p_values_resist_the_date(criterion, column):
    assert (
        tw.TreeClassifier(algorithm="id3", criterion=criterion).fit(X, Y).tree_.split().column
        == column
    )


def test_the_id3_tree():
    tree = tw.TreeClassifier(algorithm="id3").fit(X.drop("Date"), Y).tree_
    assert str(tree).splitlines() == [
        "Outcome  (Responded: 9 of 14)",
        "├─ District = Rural → Responded: 100%  (4 of 4, leaf 1)",
        "├─ District = Suburban *  (Nothing: 3 of 5)",
        "│  ├─ Income = High * → Nothing: 100%  (3 of 3, leaf 2)",
        "│  └─ Income = Low → Responded: 100%  (2 of 2, leaf 3)",
        "└─ District = Urban  (Responded: 3 of 5)",
        "   ├─ Previous Customer = No * → Responded: 100%  (3 of 3, leaf 4)",
        "   └─ Previous Customer = Yes → Nothing: 100%  (2 of 2, leaf 5)",
        "* also takes blanks and unlisted values, unless a branch beside it names them.",
    ]
    assert (tree.n_nodes, tree.n_leaves, tree.depth) == (8, 5, 2)


def test_a_larger_tree_fits_the_training_rows_as_well_and_the_held_out_rows_worse():
    held = np.isin(np.arange(1, 15), [2, 5, 7, 11])
    training, test = (X.filter(~held), Y.filter(~held)), (X.filter(held), Y.filter(held))
    small = tw.TreeClassifier(algorithm="id3").fit(X.drop("Date"), Y).tree_
    assert tw.evaluate(small, *training).accuracy == tw.evaluate(small, *test).accuracy == 1
    b = tw.Builder(X.with_columns(Y), Y.name, holdout=held, splits="multiway")
    no, yes = b.split("Previous Customer")
    detached, _, terrace = b.split("House Type", at=no)
    b.split("District", at=detached)
    b.split("Income", at=terrace)
    b.split("District", at=b.split("House Type", at=yes)[2])
    large = b.tree
    assert tw.evaluate(large, *training).accuracy == 1
    weights = dict(large.to_table().select("leaf", "weight").rows())
    assert [weights[leaf] == 0 for leaf in large.apply(test[0])] == [True, False, False, True]
    assert (large.predict(test[0]) == test[1].to_numpy())[1:3].tolist() == [True, False]
    learned = tw.Tree.from_json(large.to_json().replace('"by": "hand"', '"by": "id3"'))
    assert large.prune("reduced_error", *test) == large
    assert learned.prune("reduced_error", *test).n_leaves < large.n_leaves


J48_FILES = """breast-cancer contact-lenses credit-g diabetes glass ionosphere
iris labor segment-challenge soybean vote weather.nominal weather.numeric"""

# J48 will not cut between values 1e-5 apart, and glass's RI has five decimals. With RI multiplied
# by 100,000, Weka 3.6.14 gives this tree, pruned and unpruned.
GLASS_WITHOUT_THE_GAP = {"leaves": 26, "size": 51, "training_errors": 13}


@pytest.mark.parametrize("pruned", ["pruned", "unpruned"])
@pytest.mark.parametrize("name", J48_FILES.split())
def test_c45_gives_j48s_tree(reference, name, pruned):
    table = tw.read_table(reference / "arff" / f"{name}.arff")
    rows, y = table[:, :-1], table[:, -1]
    model = tw.TreeClassifier(algorithm="c45", pruning=None if pruned == "pruned" else "none")
    tree = model.fit(rows, y).tree_
    errors = int((tree.predict(rows) != y.to_numpy()).sum())
    ours = {"leaves": tree.n_leaves, "size": tree.n_nodes, "training_errors": errors}
    if name == "glass":
        assert ours == GLASS_WITHOUT_THE_GAP
        return
    assert ours == json.loads((reference / "j48/summary.json").read_text())[name][pruned]
    printed = (
        reference / "j48" / ("" if pruned == "pruned" else "unpruned") / f"{name}.txt"
    ).read_text()
    nodes = tree.to_table()
    assert nodes["column"][1:].to_list() == re.findall(r"^[| ]*(\S+) (?:=|<=|>) ", printed, re.M)
    weights = [float(weight) for weight in re.findall(r" \(([\d.]+)[/)]", printed)]
    assert nodes.drop_nulls("leaf")["weight"].to_list() == pytest.approx(weights, abs=0.0051)
    cuts = [cut for node in nodes["node"] if (split := tree.split(node)) for cut in split.cuts]
    ordered = sorted(float(cut) for cut in re.findall(r" <= (-?[\d.]+)", printed))
    assert sorted(cuts) == pytest.approx(ordered, abs=1.1e-5)
