"""The settings of ensembles and hybrids, declared as those of a tree are."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from treewright.settings import ALGORITHMS, DECLARED, ClassSettings, Settings, copied
from treewright.settings.declaring import (
    SHARE,
    Allowed,
    declared_in,
    number,
    one_of,
    setting,
    whole,
)

MOST_TREES = 100_000

_TREES = Allowed(
    f"a whole number from 1 to {MOST_TREES:,}",
    lambda value: whole(1).accepts(value) and value <= MOST_TREES,
    int,
    "N",
)
_UP_TO_ALL = number("a number above 0 and at most 1", lambda value: 0 < value <= 1)
RATE = number("a number above 0 and at most 10", lambda value: 0 < value <= 10)
_COLUMNS = Allowed(
    "'auto', 'sqrt', 'log2', 'all', a number of columns, or a share of them",
    lambda value: (
        value in (None, "auto", "sqrt", "log2", "all")
        or whole(1).accepts(value)
        or _UP_TO_ALL.accepts(value)
    ),
    lambda text: int(text) if text.isdigit() else float(text),
    "N",
)
_SWITCH = Allowed(
    "True or False",
    lambda value: value in (True, False),
    lambda text: {"true": True, "false": False}.get(text.lower(), text),
    "true",
)
_DRAWN = "How many columns each split of an ensemble draws to choose from."
_SHRINKS = "The factor on each round of boosting."


def with_default(name: str, value: Any) -> Any:
    """Give a tree's setting another default."""
    declared = DECLARED[name]
    allowed: Allowed = declared.metadata["allowed"]
    widened = replace(allowed, accepts=lambda own: own is declared.default or allowed.accepts(own))
    return setting(widened, declared.metadata["meaning"], value)


def _fixed(value: Any = None) -> Any:
    """Take a tree's setting away from the user."""
    return field(default=value, init=False)


@dataclass(kw_only=True, eq=False, repr=False)
class EnsembleSettings(Settings):
    """How to learn many trees. The settings of a tree apply to each."""

    _on_cluster = False

    method: ClassVar[str]
    algorithm: str = setting(one_of(*ALGORITHMS), "The preset of each tree.", "cart")
    n_estimators: int = setting(_TREES, "The trees of a forest, or the rounds of boosting.", 100)
    verbose: bool = setting(_SWITCH, "Show a progress bar.", False)


@dataclass(kw_only=True, eq=False, repr=False)
class ForestSettings(EnsembleSettings):
    """How to learn a forest."""

    method = "forest"
    max_features: int | float | str | None = setting(_COLUMNS, _DRAWN, "auto")
    oob_score: bool = setting(
        _SWITCH,
        "Score a forest on the rows that each tree left out.",
        False,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassSettings(ForestSettings, ClassSettings):
    """How to learn a forest for classes."""


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostSettings(EnsembleSettings, ClassSettings):
    """How to learn by AdaBoost."""

    method = "adaboost"
    max_depth: int | None = with_default("max_depth", 3)
    learning_rate: float = setting(RATE, _SHRINKS, 1.0)
    variant: str = setting(one_of("samme", "m1"), "AdaBoost's rule for many classes.", "samme")


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingSettings(EnsembleSettings):
    """How to learn by gradient boosting."""

    method = "boosting"
    max_leaf_nodes: int | None = with_default("max_leaf_nodes", 31)
    learning_rate: float = setting(RATE, _SHRINKS, 0.1)
    subsample: float = setting(
        _UP_TO_ALL, "The share of rows in a round of gradient boosting.", 1.0
    )
    max_features: int | float | str | None = setting(_COLUMNS, _DRAWN)
    max_bins: int = setting(
        Allowed(
            "a whole number from 2 to 255", lambda n: whole(2).accepts(n) and n <= 255, int, "N"
        ),
        "The most bins of a numeric column in gradient boosting.",
        255,
    )
    l2_regularization: float = setting(
        number("a number of at least 0", lambda value: value >= 0),
        "Added to the hessian of each leaf in gradient boosting, which shortens its step.",
        1.0,
    )
    n_iter_no_change: int | None = setting(
        whole(1), "Stop gradient boosting after so many rounds that do not help held-out rows."
    )
    validation_fraction: float = setting(SHARE, "The share of rows held out for that.", 0.1)
    algorithm: str = _fixed("cart")
    criterion: str | None = _fixed()
    splits: str | None = _fixed()
    missing: str | None = _fixed()
    pruning: str | None = _fixed()
    significance: float | None = _fixed()
    ccp_alpha: float | None = _fixed()
    ccp_risk: str | None = _fixed()
    ccp_folds: int = _fixed(Settings.ccp_folds)
    ccp_rule: str = _fixed(Settings.ccp_rule)
    time_limit: float = _fixed(Settings.time_limit)
    max_memory: int = _fixed(Settings.max_memory)
    max_terms: int = _fixed(Settings.max_terms)
    start: Any = _fixed()


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingClassSettings(BoostingSettings, ClassSettings):
    """How to learn by gradient boosting, for classes."""

    confidence: float = _fixed(ClassSettings.confidence)


ENSEMBLES: dict[str, tuple[type[EnsembleSettings] | None, type[EnsembleSettings]]] = {
    "forest": (ForestSettings, ForestClassSettings),
    "adaboost": (None, AdaBoostSettings),
    "boosting": (BoostingSettings, BoostingClassSettings),
}
"""Each method's settings for numbers, and for classes."""


@dataclass
class _Choice:
    ensemble: str | None = setting(one_of(*ENSEMBLES), "Learn many trees in place of one.")


EXTRA = declared_in(_Choice) | {
    name: declared
    for _, kind in ENSEMBLES.values()
    for name, declared in declared_in(kind).items()
    if name not in (*DECLARED, "verbose")
}
"""What a command takes for ensembles alone."""


def plain_settings(model: Settings) -> Settings:
    """Return a copy of an estimator's settings, without the estimator."""
    if isinstance(model, EnsembleSettings):
        return copied(model, ENSEMBLES[model.method][isinstance(model, ClassSettings)])
    return copied(model)
