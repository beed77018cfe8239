"""The estimators of many trees."""

from sklearn.base import RegressorMixin

from treewright import progress
from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.ensembles import OUT_OF_BAG, Ensemble, learned
from treewright.estimators.base import Classifier, Estimator
from treewright.settings import Settings
from treewright.settings.ensembles import (
    AdaBoostSettings,
    BoostingClassSettings,
    BoostingSettings,
    ForestClassSettings,
    ForestSettings,
)
from treewright.tree import Tree


class _EnsembleEstimator(Estimator):
    ensemble_: Ensemble

    def _learn(self, data: Dataset, settings: Settings) -> None:
        with progress.bar("Growing", self.verbose):
            model = learned(data, settings)
        assert isinstance(model, Ensemble)
        self.ensemble_ = model

    def _fitted(self) -> Ensemble:
        self._require("ensemble_")
        return self.ensemble_

    @property
    def estimators_(self) -> list[Tree]:
        """The members."""
        return list(self._fitted())

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the gain of all splits."""
        return self._fitted()._model.importances.copy()


class _Forest(_EnsembleEstimator):
    @property
    def oob_score_(self) -> float:
        """The accuracy or R², with each row judged by the trees that never saw it."""
        if OUT_OF_BAG not in self._fitted().about:
            raise AttributeError("oob_score_ needs a fit with oob_score=True.")
        return float(self.ensemble_.about[OUT_OF_BAG])


class ForestClassifier(Classifier, ForestClassSettings, _Forest):
    """A random forest for classes, or with `max_features=None`, plain bagging.

    >>> import treewright as tw
    >>> iris = tw.example("iris")
    >>> tw.ForestClassifier(oob_score=True).fit(iris[:, :4], iris["species"]).oob_score_ > 0.9
    True
    """


class ForestRegressor(RegressorMixin, ForestSettings, _Forest):  # type: ignore[misc]
    """A random forest for numbers, or with `max_features=None`, plain bagging."""


class AdaBoostClassifier(Classifier, AdaBoostSettings, _EnsembleEstimator):
    """Trees that each attend to the mistakes of those before, and vote by how well they did."""


class GradientBoostingClassifier(Classifier, BoostingClassSettings, _EnsembleEstimator):
    """Trees that each take a step down the log loss."""


class GradientBoostingRegressor(RegressorMixin, BoostingSettings, _EnsembleEstimator):  # type: ignore[misc]
    """Trees that each take a step down the squared error."""
