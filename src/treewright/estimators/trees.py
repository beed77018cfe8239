"""The estimators of one tree, and of its rules."""

from typing import Any, Self, cast

from sklearn.base import RegressorMixin

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.estimators.base import Classifier, Estimator, check_target
from treewright.evaluation.trials import Other
from treewright.files import PathLike, replacing
from treewright.incremental import state
from treewright.incremental.changes import Change, changes
from treewright.incremental.learner import Learner
from treewright.learn.assemble import importances
from treewright.learn.plan import criterion_of
from treewright.learn.search import criterion_code
from treewright.rules.rule import Firing
from treewright.ruleset import Rules, learn_rules
from treewright.settings import (
    ClassSettings,
    IncrementalSettings,
    RuleSettings,
    Settings,
    check,
    copied,
    described,
)
from treewright.tree import Tree


class _TreeEstimator(Estimator):
    """What the estimators of one tree share."""

    tree_: Tree

    def _learn(self, data: Dataset, settings: Settings) -> None:
        self.tree_ = Tree._learned(data, settings)

    def _fitted(self) -> Tree:
        self._require("tree_")
        return self.tree_

    def apply(self, X: Any) -> Array:
        """Return the number of each row's leaf, as printed."""
        return self._answer(X, "leaf")

    def get_depth(self) -> int:
        """Return the most tests on the way to a leaf."""
        return self._fitted().depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._fitted().n_leaves

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the gain of all splits."""
        tree, classify = self._fitted(), isinstance(self, ClassSettings)
        code = criterion_code(criterion_of(cast(Settings, self)), classify)
        return importances(tree.nodes, code, self.n_features_in_)


class TreeClassifier(Classifier, ClassSettings, _TreeEstimator):
    """A decision tree for classes. Text, dates and blanks need no preparation.

    >>> import treewright as tw
    >>> table = tw.example("iris")
    >>> model = tw.TreeClassifier(algorithm="c45").fit(table.drop("species"), table["species"])
    >>> model.tree_.n_leaves
    5
    """


def _identity(settings: Settings) -> tuple[Any, ...]:
    return described(settings), settings.start, settings.n_jobs


class IncrementalTreeClassifier(IncrementalSettings, TreeClassifier):
    """A tree that takes its rows in batches, and is always the tree of all the rows so far.

    >>> import treewright as tw
    >>> iris, model = tw.example("iris"), tw.IncrementalTreeClassifier()
    >>> for batch in (iris[:100], iris[100:]):
    ...     model = model.partial_fit(batch.drop("species"), batch["species"])
    >>> model.classes_.tolist()
    ['setosa', 'versicolor', 'virginica']
    """

    def _add(self, learner: Learner, X: Any, y: Any, sample_weight: Any) -> Self:
        check_target(y)
        before = learner.tree
        self.tree_ = learner.add(X, y, sample_weight, type(self).__name__)
        self._learner, self._before = learner, before
        return self._knowing(self.tree_.schema)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget any earlier rows, and learn from these."""
        return self._add(Learner(self._settings()), X, y, sample_weight)

    def _settings(self) -> ClassSettings:
        check(self)
        return cast(ClassSettings, copied(self))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add some rows. `classes` is not needed: any batch may bring new ones."""
        learner, settings = getattr(self, "_learner", None), self._settings()
        if learner is None or _identity(settings) != _identity(learner.settings):
            earlier = (learner.store, learner.tree, learner.options) if learner else ()
            learner = Learner(settings, *earlier)
        return self._add(learner, X, y, sample_weight)

    @property
    def changes_(self) -> list[Change]:
        """How the last batch changed the tree."""
        tree = self._fitted()
        return [] if self._before is None else changes(self._before, tree)

    def save_state(self, path: PathLike) -> None:
        """Write the settings and every row so far. To share the model, use `tree_.save`."""
        self._fitted()
        with replacing(path) as stream:
            state.write(self._learner, stream)

    @classmethod
    def load_state(cls, path: PathLike) -> Self:
        """Go on from what `save_state`, or `treewright update`, wrote."""
        learner = state.read(path)
        model = cls(**vars(learner.settings))
        assert learner.tree is not None
        model._learner, model._before, model.tree_ = learner, None, learner.tree
        return model._knowing(model.tree_.schema)


class RuleClassifier(Classifier, RuleSettings, _TreeEstimator):
    """A few short rules, `rules_`, pruned from the rules of a tree, `tree_`.

    >>> import treewright as tw
    >>> table = tw.example("iris")
    >>> tw.RuleClassifier().fit(table.drop("species"), table["species"]).rules_[0]
    'if petal_width ≤ 0.6 then setosa'
    """

    rules_: Rules

    def _learn(self, data: Dataset, settings: Settings) -> None:
        self.tree_, self.rules_ = learn_rules(data, self)

    def _as_other(self) -> Other:
        return self.rules_._as_other()

    def _fire(self, X: Any) -> Firing:
        self._fitted()
        return self.rules_._fire(X, type(self).__name__)

    def predict(self, X: Any) -> Array:
        """Return each row's class."""
        firing = self._fire(X)
        return self.rules_._predicted(firing)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each of `classes_`."""
        firing = self._fire(X)
        return self.rules_._chances(firing)

    def apply(self, X: Any) -> Array:
        """Return the number of the rule that decides each row. The default has the last."""
        return self._fire(X).decider + 1


class TreeRegressor(RegressorMixin, Settings, _TreeEstimator):  # type: ignore[misc]
    """A decision tree for numbers. Text, dates and blanks need no preparation.

    >>> import treewright as tw
    >>> table = tw.example("concrete")
    >>> model = tw.TreeRegressor(max_leaf_nodes=4).fit(table.drop("strength"), table["strength"])
    >>> model.tree_.n_leaves
    4
    """
