"""Time ensembles beside their peers, in one run: python benchmarks/ensembles.py [CASE ...]

Each model is fitted on the first rows of a seeded table, and predicts the next 100,000.
"""

import sys

import lightgbm
import numpy as np
import pandas as pd
import tables
import ydf
from sklearn import ensemble, metrics
from sklearn.tree import DecisionTreeClassifier
from speed import THREADS, best_time

import treewright as tw

TESTED = 100_000


class Ydf:
    """YDF's forest of unpruned trees, with the methods of an estimator."""

    def __init__(self, trees=100):
        self.trees = trees

    def fit(self, X, y):
        learner = ydf.RandomForestLearner(
            label="y",
            num_trees=self.trees,
            max_depth=-1,
            min_examples=1,
            num_threads=THREADS,
            compute_oob_performances=False,
        )
        self.model = learner.train(pd.DataFrame(X).add_prefix("x").assign(y=y), verbose=0)

    def predict_proba(self, X):
        chance = self.model.predict(pd.DataFrame(X).add_prefix("x"), num_threads=THREADS)
        return np.stack([1 - chance, chance], axis=1)


def forests():
    """Return forests of 100 unpruned trees."""
    return {
        "Treewright": tw.ForestClassifier(n_jobs=THREADS),
        "scikit-learn": ensemble.RandomForestClassifier(n_jobs=THREADS, random_state=0),
        "YDF": Ydf(),
    }


def adaboosts():
    """Return AdaBoosts of 100 trees of depth 3."""
    tree = DecisionTreeClassifier(max_depth=3)
    return {
        "Treewright": tw.AdaBoostClassifier(n_jobs=THREADS),
        "scikit-learn": ensemble.AdaBoostClassifier(tree, n_estimators=100),
    }


def boosters():
    """Return 100 rounds of 31 leaves."""
    return {
        "Treewright": tw.GradientBoostingClassifier(n_jobs=THREADS),
        "LightGBM": lightgbm.LGBMClassifier(n_jobs=THREADS, verbose=-1),
    }


CASES = {
    "forest": (forests, tables.numeric, 50_000),
    "small-forest": (forests, tables.numeric, 1000),
    "adaboost": (adaboosts, tables.numeric, 200_000),
    "boosting": (boosters, tables.numeric, 1_000_000),
    "mixed": (boosters, tables.mixed, 1_000_000),
    "medium": (boosters, tables.numeric, 50_000),
    "small": (boosters, tables.mixed, 1000),
}


def measure(model, X, y, rows):
    """Return the seconds to fit and to predict, the accuracy and the log loss."""
    train, test = X[:rows], X[rows:]
    fit = best_time(lambda: model.fit(train, y[:rows]))
    predict, chances = best_time(lambda: model.predict_proba(test)), model.predict_proba(test)
    accuracy = (chances.argmax(axis=1) == y[rows:]).mean()
    return fit, predict, accuracy, metrics.log_loss(y[rows:], chances)


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        models, table, rows = CASES[case]
        X, y = table(rows + TESTED)
        models()["Treewright"].set_params(n_estimators=2).fit(X[:rows], y[:rows])  # compiles
        for name, model in models().items():
            fit, predict, accuracy, loss = measure(model, X, y, rows)
            print(
                f"{case:13}{name:13}fit {fit:7.3f} s  predict {predict:6.3f} s  "
                f"accuracy {accuracy:.2%}  log loss {loss:.4f}",
                flush=True,
            )
