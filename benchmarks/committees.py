"""The accuracy of ensembles, and of each hybrid beside its tree, by 10-fold cross-validation.

python benchmarks/committees.py [--reference FOLDER] [MODEL ...]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import public_tables, reference_tables
from sklearn.utils.parallel import Parallel, delayed

import treewright as tw

MODELS = {
    "forest": tw.ForestClassifier,
    "adaboost": tw.AdaBoostClassifier,
    "boosting": tw.GradientBoostingClassifier,
    "disjuncts": tw.DisjunctClassifier,
    "network": tw.EntropyNetClassifier,
    "fuzzy": tw.FuzzyTreeClassifier,
}


def on_fold(name, X, y, test):
    """Return a model's scores on one fold, and those of any tree that it starts from."""
    warnings.simplefilter("ignore")
    model, scores = MODELS[name](n_jobs=1).fit(X[~test], y[~test]), {}
    truth = y[test][:, None] == model.classes_
    for prefix, own in {"": model, "tree ": getattr(model, "tree_", model)}.items():
        misses = ((own.predict_proba(X[test]) - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)
        scores[f"{prefix}accuracy"] = 100 * np.mean(own.predict(X[test]) == y[test])
        scores[f"{prefix}brier"] = misses.mean()
    return scores


def main():
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, metavar="FOLDER")
    parser.add_argument("models", nargs="*", default=MODELS)
    arguments = parser.parse_args()
    folder = arguments.reference
    tables = dict(reference_tables(folder / "classification") if folder else public_tables(True))
    for name in arguments.models:
        means = {}
        for table, (X, y, folds) in tables.items():
            jobs = (delayed(on_fold)(name, X, y, folds == fold) for fold in np.unique(folds))
            means[table] = pd.DataFrame(Parallel(-1)(jobs)).mean()
        scores = pd.DataFrame(means).T
        gains = scores["accuracy"] - scores["tree accuracy"]
        print(name, scores.mean().round(3).to_dict(), flush=True)
        if gains.any():
            print(f"  gains {gains.min():.1f} to {gains.max():.1f}; {(gains > 0).sum()} above 0")


if __name__ == "__main__":
    main()
