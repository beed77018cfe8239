"""A tree's settings, declared once. The estimators' parameters and the CLI's flags follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from treewright.errors import SettingError, listing, not_among
from treewright.settings.declaring import (
    SHARE,
    Allowed,
    declared_in,
    is_number,
    number,
    one_of,
    require,
    setting,
    whole,
)


def _pairs(text: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    pairs = (item.rpartition("=") for item in text.split(","))
    return {name.strip(): parse(value.strip()) for name, _, value in pairs}


def split_words(splits: str | Sequence[str]) -> list[str]:
    """Return the words of the `splits` setting."""
    return [word.strip() for word in splits.split(",")] if isinstance(splits, str) else list(splits)


def _are_splits(value: Any) -> bool:
    return isinstance(value, str | list | tuple) and all(w in SPLITS for w in split_words(value))


def _are_directions(value: Any) -> bool:
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return False
    return all(v in (-1, 0, 1) for v in (value.values() if isinstance(value, Mapping) else value))


def _are_kinds(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        kind in ("numeric", "nominal", "ordered") if isinstance(kind, str) else len(kind) > 0
        for kind in value.values()
    )


def _are_class_weights(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(is_number(weight) and weight >= 0 for weight in value.values())
    return isinstance(value, str) and value == "balanced"


ALGORITHMS = ("auto", "cart", "c45", "id3", "chaid", "m5", "optimal", "smallest", "incremental")
SPLITS = ("binary", "multiway", "merged", "groups", "threshold", "intervals", "three_way", "linear")
PRUNING = ("none", "teacher", "cost_complexity", "pessimistic", "reduced_error", "mdl")
MISSING = ("learn", "branch", "majority", "impute", "fractional")

TASK = one_of("classification", "regression")
_WEIGHT = number("a weight of at least 1, or a share between 0 and 1", lambda value: value > 0)


@dataclass(kw_only=True, eq=False, repr=False)
class Settings:
    """How to learn a tree, for classes or for numbers."""

    _on_cluster = True

    algorithm: str = setting(
        one_of(*ALGORITHMS), "A preset of criterion, splits, missing and pruning.", "auto"
    )
    criterion: str | None = setting(
        one_of("gini", "entropy", "gain_ratio", "chi2", "permutation", "variance"),
        "How splits are scored.",
    )
    splits: str | Sequence[str] | None = setting(
        Allowed(f"one or more of {listing(SPLITS)}", _are_splits, str, "NAME,.."),
        "The shapes of splits.",
    )
    missing: str | None = setting(one_of(*MISSING), "Where blanks go.")
    pruning: str | None = setting(one_of(*PRUNING), "How the grown tree is cut back.")
    max_depth: int | None = setting(whole(0), "The most tests on the way to a leaf.")
    max_leaf_nodes: int | None = setting(whole(1), "The most leaves; the best splits come first.")
    min_samples_leaf: float | None = setting(_WEIGHT, "The least weight in a leaf.")
    min_samples_split: float | None = setting(_WEIGHT, "The least weight in a node that is split.")
    min_weight_fraction_leaf: float = setting(
        number("a share from 0 to 0.5", lambda value: 0 <= value <= 0.5),
        "The least share of all the weight in a leaf.",
        0.0,
    )
    min_impurity_decrease: float = setting(
        number("a number of at least 0", lambda value: value >= 0),
        "The least gain of a split, times its node's share of the weight.",
        0.0,
    )
    significance: float | None = setting(
        number("a number above 0 and at most 1", lambda value: 0 < value <= 1),
        "The largest p-value at which chi2 and permutation split, and merged levels stay apart.",
    )
    ccp_alpha: float | None = setting(
        number("a number of at least 0", lambda value: value >= 0),
        "The price of a leaf in cost-complexity pruning; cross-validated by default.",
    )
    ccp_risk: str | None = setting(
        one_of("gini", "entropy", "errors"),
        "What that price is set against: the criterion's impurity by default, errors with costs.",
    )
    ccp_folds: int = setting(whole(2), "The folds that choose the price of a leaf.", 5)
    ccp_rule: str = setting(
        one_of("best", "one_se"),
        "Take the best price, or the highest within one standard error of it.",
        "best",
    )
    validation_fraction: float = setting(
        SHARE, "The share of rows that reduced-error pruning holds out.", 1 / 3
    )
    time_limit: float = setting(
        number("a number of seconds above 0", lambda value: value > 0),
        "The seconds after which a search for the optimal or smallest tree settles.",
        30.0,
    )
    max_memory: int = setting(whole(1), "The megabytes that such a search may take.", 2048)
    max_terms: int = setting(whole(2), "The most columns in a linear split.", 3)
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = setting(
        Allowed(
            "1, -1 or 0 for each column, by name or in order",
            _are_directions,
            lambda text: _pairs(text, int),
            "COLUMN=1,..",
        ),
        "Columns with which the prediction may only rise (1) or only fall (-1).",
    )
    kinds: Mapping[str, str | Sequence[Any]] | None = setting(
        Allowed(
            "'numeric', 'nominal', 'ordered' or the levels in order, by column name",
            _are_kinds,
            lambda text: _pairs(text, lambda kind: kind.split("<") if "<" in kind else kind),
            "COLUMN=KIND,..",
        ),
        "Columns to read as another kind. On a command line, write levels as size=S<M<L.",
    )
    start: Any = setting(
        Allowed(
            "a Tree, such as a Builder's tree or one from load",
            lambda value: hasattr(value, "nodes") and hasattr(value, "schema"),
            str,
            "MODEL",
        ),
        "A tree whose hand-made splits are kept. The rest is learned.",
    )
    n_jobs: int | None = setting(
        Allowed(
            "a whole number other than 0",
            lambda value: isinstance(value, Integral) and value != 0,
            int,
            "N",
        ),
        "Threads to use; all cores by default. The tree does not depend on it.",
    )
    random_state: int | None = setting(whole(0), "The seed of anything drawn at random.")


@dataclass(kw_only=True, eq=False, repr=False)
class ClassSettings(Settings):
    """How to learn a tree for classes."""

    class_weight: Mapping[Any, float] | str | None = setting(
        Allowed(
            "'balanced', or a weight of at least 0 by class",
            _are_class_weights,
            lambda text: text if "=" not in text else _pairs(text, float),
            "CLASS=X,..",
        ),
        "A factor on the weight of each class's rows.",
    )
    costs: Any = setting(
        Allowed(
            "a cost by actual class and then by predicted class",
            lambda value: not isinstance(value, str) and hasattr(value, "__len__"),
            lambda text: {tuple(pair.split(":", 1)): x for pair, x in _pairs(text, float).items()},
            "ACTUAL:PREDICTED=X,..",
        ),
        "The cost of each kind of mistake. Those not named cost 1.",
    )
    confidence: float = setting(
        number("a number above 0 and at most 0.5", lambda value: 0 < value <= 0.5),
        "The confidence level of pessimistic pruning; less prunes more.",
        0.25,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class RuleSettings(ClassSettings):
    """How to learn a tree, and then rules from it."""

    _on_cluster = False

    algorithm: str = setting(one_of(*ALGORITHMS), "The preset of the tree.", "c45")
    conflicts: str = setting(one_of("order", "vote"), "How rules that differ are settled.", "order")


@dataclass(kw_only=True, eq=False, repr=False)
class IncrementalSettings(ClassSettings):
    """How to learn a tree from rows that come in batches."""

    _on_cluster = False

    algorithm: str = setting(one_of(*ALGORITHMS), "The preset of the tree.", "incremental")


DECLARED = declared_in(ClassSettings)


def copied(source: Settings, kind: type[Settings] | None = None) -> Settings:
    """Return some settings as plain ones of a kind; by default, those of one tree."""
    kind = kind or (ClassSettings if isinstance(source, ClassSettings) else Settings)
    return kind(**{name: getattr(source, name) for name in declared_in(kind)})


def check(settings: Any) -> None:
    """Refuse any setting whose value is not allowed."""
    for declared in declared_in(settings).values():
        if (value := getattr(settings, declared.name)) is not declared.default:
            require(declared.name, value, declared.metadata["allowed"])


def refuse_promises(settings: Settings, model: str, monotone: bool) -> None:
    """Refuse decided leaves, and monotone columns unless the model can be `monotone`."""
    remarks = settings.start.nodes.remarks.values() if settings.start is not None else ()
    if any(own.decision is not None for own in remarks):
        raise SettingError(
            f"start has a leaf with a decision, which {model} would not keep. Take it away."
        )
    given = settings.monotonic_cst
    if (
        not monotone
        and given is not None
        and any(dict(given).values() if hasattr(given, "keys") else given)
    ):
        raise SettingError(f"monotonic_cst cannot bind {model}. Leave it out, or fit one tree.")


def check_one(name: str, value: Any) -> None:
    """Refuse a value that one setting does not allow."""
    if value is not DECLARED[name].default:
        require(name, value, DECLARED[name].metadata["allowed"])


def settings_of(chosen: Mapping[str, Any], classify: bool) -> Settings:
    """Return checked settings for a task."""
    kind = ClassSettings if classify else Settings
    known = [field.name for field in fields(kind)]
    for name in chosen:
        if name not in known and hasattr(ClassSettings, name):
            raise SettingError(
                f"{name} is for classes, and the target was taken as numbers. "
                "Leave it out, or set task='classification'."
            )
        if name not in known:
            raise SettingError(not_among("setting", name, known))
    check(settings := kind(**chosen))
    return settings


def described(settings: Settings) -> dict[str, str]:
    """Return the algorithm or ensemble, and each setting that shapes it and was changed."""
    changed = {
        declared.name: "a given tree" if declared.name == "start" else str(value)
        for declared in fields(settings)
        if (value := getattr(settings, declared.name)) is not None
        and declared.name not in ("n_jobs", "verbose")
        and repr(value) != repr(declared.default)
    }
    if method := getattr(settings, "method", None):
        return {"ensemble": method, **changed}
    return {"algorithm": settings.algorithm, **changed}
