"""Treewright: small, exact decision trees that people can read, steer and deploy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treewright.assess import evaluate as evaluate
    from treewright.building.builder import Builder as Builder
    from treewright.data.examples import example as example
    from treewright.ensembles import Ensemble as Ensemble
    from treewright.ensembles import load as load
    from treewright.errors import DataError as DataError
    from treewright.errors import FileError as FileError
    from treewright.errors import SettingError as SettingError
    from treewright.errors import SuspectColumnWarning as SuspectColumnWarning
    from treewright.errors import TreewrightError as TreewrightError
    from treewright.errors import TreewrightWarning as TreewrightWarning
    from treewright.estimators.ensembles import AdaBoostClassifier as AdaBoostClassifier
    from treewright.estimators.ensembles import ForestClassifier as ForestClassifier
    from treewright.estimators.ensembles import ForestRegressor as ForestRegressor
    from treewright.estimators.ensembles import (
        GradientBoostingClassifier as GradientBoostingClassifier,
    )
    from treewright.estimators.ensembles import (
        GradientBoostingRegressor as GradientBoostingRegressor,
    )
    from treewright.estimators.hybrids import DisjunctClassifier as DisjunctClassifier
    from treewright.estimators.hybrids import EntropyNetClassifier as EntropyNetClassifier
    from treewright.estimators.hybrids import FuzzyTreeClassifier as FuzzyTreeClassifier
    from treewright.estimators.trees import IncrementalTreeClassifier as IncrementalTreeClassifier
    from treewright.estimators.trees import RuleClassifier as RuleClassifier
    from treewright.estimators.trees import TreeClassifier as TreeClassifier
    from treewright.estimators.trees import TreeRegressor as TreeRegressor
    from treewright.evaluation.report import Evaluation as Evaluation
    from treewright.reading.read import read_table as read_table
    from treewright.ruleset import Rules as Rules
    from treewright.takeover import from_sklearn as from_sklearn
    from treewright.tree import Tree as Tree
    from treewright.tree import smallest_tree as smallest_tree

__version__ = "0.2.0"

# Names load on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "AdaBoostClassifier": "estimators.ensembles",
    "Builder": "building.builder",
    "DataError": "errors",
    "DisjunctClassifier": "estimators.hybrids",
    "Ensemble": "ensembles",
    "EntropyNetClassifier": "estimators.hybrids",
    "Evaluation": "evaluation.report",
    "FileError": "errors",
    "ForestClassifier": "estimators.ensembles",
    "ForestRegressor": "estimators.ensembles",
    "FuzzyTreeClassifier": "estimators.hybrids",
    "GradientBoostingClassifier": "estimators.ensembles",
    "GradientBoostingRegressor": "estimators.ensembles",
    "IncrementalTreeClassifier": "estimators.trees",
    "RuleClassifier": "estimators.trees",
    "Rules": "ruleset",
    "SettingError": "errors",
    "SuspectColumnWarning": "errors",
    "Tree": "tree",
    "TreeClassifier": "estimators.trees",
    "TreeRegressor": "estimators.trees",
    "TreewrightError": "errors",
    "TreewrightWarning": "errors",
    "evaluate": "assess",
    "example": "data.examples",
    "from_sklearn": "takeover",
    "load": "ensembles",
    "read_table": "reading.read",
    "smallest_tree": "tree",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treewright' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"treewright.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
