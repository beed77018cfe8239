"""Pruned rules against the "c45" tree that they come from, by 10-fold cross-validation.

python benchmarks/rules.py [--reference FOLDER]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import public_tables, reference_tables

import treewright as tw


def measure(X, y, folds):
    """Return the mean accuracy and size of the tree and of its rules."""
    scores = []
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        model = tw.RuleClassifier().fit(X[train], y[train])
        voting = model.tree_.rules().prune(X[train], y[train], conflicts="vote")
        learners = {"tree": model.tree_, "in order": model, "by vote": voting}
        own = {name: np.mean(own.predict(X[test]) == y[test]) for name, own in learners.items()}
        sizes = model.tree_.rules().n_conditions, model.rules_.n_conditions
        scores.append(own | {"tree's conditions": sizes[0], "rules' conditions": sizes[1]})
    return pd.DataFrame(scores).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, metavar="FOLDER")
    folder = parser.parse_args().reference
    warnings.simplefilter("ignore")
    tables = reference_tables(folder / "classification") if folder else public_tables(True)
    results = pd.DataFrame({name: measure(*rows) for name, rows in tables}).T
    results["share"] = results["rules' conditions"] / results["tree's conditions"]
    results.loc["mean"] = results.mean()
    print(results.round(4).to_string())
