"""Learning whatever some settings ask for: one tree, or a committee."""

from treewright.data.dataset import Dataset
from treewright.ensemble.adaboost import adaboost
from treewright.ensemble.boosting import boosting
from treewright.ensemble.forest import forest
from treewright.errors import DataError
from treewright.learn.fit import fit
from treewright.model.committee import Model
from treewright.settings import Settings, refuse_promises
from treewright.settings.ensembles import (
    AdaBoostSettings,
    BoostingSettings,
    EnsembleSettings,
    ForestSettings,
)


def fit_model(data: Dataset, settings: Settings, banned: tuple[int, ...] = ()) -> Model:
    """Learn a tree or a committee. Only a committee can be told to leave out `banned` columns."""
    if isinstance(settings, EnsembleSettings):
        refuse_promises(settings, "an ensemble", monotone=True)
    if isinstance(settings, ForestSettings):
        return forest(data, settings, banned)
    if isinstance(settings, AdaBoostSettings | BoostingSettings):
        if len(data.schema.target.classes) == 1:
            raise DataError(
                "Every row has the one class, so there is nothing to boost. Add others."
            )
        if isinstance(settings, AdaBoostSettings):
            return adaboost(data, settings, banned)
        return boosting(data, settings, banned)
    assert not banned
    return fit(data, settings)
