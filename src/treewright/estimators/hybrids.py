"""The estimators that start from a tree, `tree_`."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.frames import frame_of
from treewright.data.match import match
from treewright.estimators.base import Classifier
from treewright.evaluation.trials import Other
from treewright.hybrid.descent import refined
from treewright.hybrid.disjuncts import evolved, small_leaves
from treewright.hybrid.fuzzy import FuzzyTree
from treewright.hybrid.network import EntropyNet
from treewright.kernels.matrix import Matrix
from treewright.learn.plan import plan_for
from treewright.learn.predict import route
from treewright.learn.weights import as_cases
from treewright.parallel import thread_count
from treewright.rules.rule import Tester, tested_by
from treewright.ruleset import Rules
from treewright.settings import Settings, refuse_promises
from treewright.settings.ensembles import plain_settings
from treewright.settings.hybrids import DisjunctSettings, RefinedSettings
from treewright.tree import Tree


class _Hybrid(Classifier):
    tree_: Tree

    @abstractmethod
    def _improve(self, tree: Tree, data: Dataset, own: Settings) -> None: ...

    def _learn(self, data: Dataset, settings: Settings) -> None:
        refuse_promises(settings, "a hybrid", monotone=False)
        own = plain_settings(settings)
        tree = Tree._learned(data, own)
        self._improve(tree, data, own)
        # A pickled tree forgets the levels of columns that it does not test.
        self.tree_, self._schema = tree, data.schema

    def _fitted(self) -> Tree:
        self._require("tree_")
        return self.tree_

    @abstractmethod
    def _columns(self) -> list[int]: ...

    @abstractmethod
    def _chances(self, matrix: Matrix, rows: Array) -> Array: ...

    def _as_other(self) -> Other:
        def answer(matrix: Matrix, rows: Array) -> tuple[Array, Array]:
            chances = self._chances(matrix, rows)
            return chances, self._schema.target.decide(chances)

        return Other(self._columns(), answer, self.tree_.n_leaves, self.tree_.depth)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each of `classes_`."""
        self._fitted()
        frame, threads = frame_of(X), thread_count(self.n_jobs)
        matrix = match(frame, self._schema, self._columns(), threads, type(self).__name__)
        return self._chances(matrix, np.arange(frame.n_rows, dtype=np.uint32))

    def predict(self, X: Any) -> Array:
        """Return each row's class."""
        chances = self.predict_proba(X)
        return self.classes_.take(self.tree_.schema.target.decide(chances))


class DisjunctClassifier(DisjunctSettings, _Hybrid):
    """A tree's large leaves, and evolved `rules_` for the rows that reach its small ones."""

    rules_: Rules | None

    def _improve(self, tree: Tree, data: Dataset, own: Settings) -> None:
        rows = as_cases(data)
        self._small = small_leaves(tree.nodes, self.small_leaf)
        pool = rows.take(self._small[route(tree.nodes, rows.matrix, 1, rows.pieces.rows).leaves])
        self.rules_ = None
        if len(pool):
            rules = evolved(pool, self, plan_for(own, rows).banned)
            self.rules_ = Rules._counted(rules, "order", pool)

    def _columns(self) -> list[int]:
        ruled = tested_by(self.rules_._rules, self._schema) if self.rules_ is not None else []
        return sorted({*self.tree_.nodes.columns, *ruled})

    def _chances(self, matrix: Matrix, rows: Array) -> Array:
        arrivals = route(self.tree_.nodes, matrix, thread_count(self.n_jobs), rows)
        chances, small = arrivals.values(self._schema), self._small[arrivals.leaves]
        if (rules := self.rules_) is not None:
            chances[small] = rules._chances(
                rules._firing(Tester(self._schema, matrix, rows[small]))
            )
        return chances


class _Refined(RefinedSettings, _Hybrid):
    _soft: EntropyNet | FuzzyTree

    @property
    def n_iter_(self) -> int:
        """The steps of descent that did best on held-out rows. With 0, the model is the tree."""
        self._fitted()
        return self._soft.steps

    def _columns(self) -> list[int]:
        return self._soft.columns

    def _chances(self, matrix: Matrix, rows: Array) -> Array:
        return self._soft.chances(matrix, rows)


class EntropyNetClassifier(_Refined):
    """A network of three layers that starts as a tree, and is refined by gradient descent."""

    def _improve(self, tree: Tree, data: Dataset, own: Settings) -> None:
        banned = plan_for(own, data).banned
        self._soft = refined(partial(EntropyNet, banned=banned), tree.nodes, data, own, self)

    @property
    def coefs_(self) -> list[Array]:
        """The weights into the tests, the AND units and the OR units."""
        self._fitted()
        return self._soft.parameters[::2]

    @property
    def intercepts_(self) -> list[Array]:
        """The biases of those layers."""
        self._fitted()
        return self._soft.parameters[1::2]


class FuzzyTreeClassifier(_Refined):
    """A tree whose thresholds are ramps, with tuned centres and widths."""

    def _improve(self, tree: Tree, data: Dataset, own: Settings) -> None:
        self._soft = fuzzy = refined(FuzzyTree, tree.nodes, data, own, self)
        fuzzy.settle()
        self.rules_ = fuzzy.rules()
        """A sentence for each leaf."""
