"""What every estimator shares."""

import warnings
from abc import abstractmethod
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.distributed.door import encode_anywhere
from treewright.fitted import Fitted
from treewright.schema import Schema
from treewright.settings import Settings, check


def check_target(y: Any) -> None:
    """Warn, as scikit-learn does, of a target in the shape of a table."""
    if not hasattr(y, "columns") and getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=3)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that is its own settings, and learns a tree or an ensemble."""

    @abstractmethod
    def _learn(self, data: Dataset, settings: Settings) -> None: ...

    @abstractmethod
    def _fitted(self) -> Fitted[Any]: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table, its target and, optionally, a weight for each row."""
        settings = cast(Settings, self)
        check(settings)
        check_target(y)
        self._learn(encode_anywhere(X, y, sample_weight, settings), settings)
        return self._knowing(self._fitted().schema)

    def _knowing(self, schema: Schema) -> Self:
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, object)
        return self

    def _require(self, attribute: str) -> None:
        if attribute not in vars(self):
            check_is_fitted(self, attribute)

    def _answer(self, X: Any, what: str) -> Array:
        return cast(Array, self._fitted()._answer(X, what, self.n_jobs, type(self).__name__))

    def predict(self, X: Any) -> Array:
        """Return each row's class or number."""
        return self._answer(X, "prediction")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """An estimator of classes."""

    @property
    def classes_(self) -> Array:
        """The classes, sorted."""
        return self._fitted().classes

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each of `classes_`."""
        return self._answer(X, "chances")
