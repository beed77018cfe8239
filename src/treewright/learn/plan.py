"""Presets, and the plan that settings come to on one dataset."""

from dataclasses import dataclass, replace

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.ids import id_columns
from treewright.data.whole import needs_all_rows
from treewright.errors import SettingError
from treewright.model.nodes import Nodes
from treewright.model.proof import Proof
from treewright.parallel import thread_count
from treewright.schema import Target
from treewright.settings import ClassSettings, Settings, split_words
from treewright.settings.ensembles import EnsembleSettings

UNLIMITED = 2**31 - 1
SEARCHES = ("optimal", "smallest")
"""The algorithms that search over whole trees."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that growth and pruning need to be told, with nothing left open."""

    criterion: str
    nominal: str
    """The shape of a split on levels: "groups", "values" or "merged"."""
    numeric: str
    """The shape of a split on numbers: "threshold", "intervals", "three_way" or "merged"."""
    missing: str
    pruning: str = "none"
    max_depth: int = UNLIMITED
    max_leaves: int | None = None
    min_leaf: float = 0.0
    min_split: float = 0.0
    min_gain: float = 0.0
    """In the units of a gain times its node's weight."""
    significance: float = 1.0
    confidence: float = 0.25
    quinlan: bool = False
    """Whether C4.5's rules for cuts, ties and useless subtrees apply."""
    corrected: bool = False
    """Whether a split must pay, in bits, for the number of splits that it was chosen from."""
    doubt: float = 3.0
    """The bits that it must pay beyond that, so that noise seldom can."""
    unit: float = 1.0
    """The weight that amounts to one row's worth of evidence."""
    directions: Array | None = None
    max_terms: int = 1
    """The most columns in a linear split."""
    banned: tuple[int, ...] = ()
    max_features: int | None = None
    """How many columns each node draws at random to choose from."""
    redraws: bool = False
    """Whether a node draws on, if none of those columns can split it, until one can."""
    top: Nodes | None = None
    """Splits to start from. Growth goes on from their leaves, except those that are fixed."""
    grown: Nodes | None = None
    """The tree that growth would give, if it is known, so that only pruning is left."""
    one_level: bool = False
    """Whether growth stops after splitting the leaves that it starts from."""
    every_column: bool = False
    """Whether every column's best split is wanted, not only the winner's."""
    by_value: tuple[int, ...] = ()
    """Columns that get one branch for each level, whatever the other columns get."""
    proofs: list[Proof] | None = None
    """Where a search for the best tree leaves its proof. Only then does it outlive Ctrl-C."""
    seed: int = 0
    threads: int = 1


_PRESETS = {
    "auto": Plan("gini", "groups", "threshold", "learn", "teacher"),
    "cart": Plan("gini", "groups", "threshold", "learn", "cost_complexity"),
    "c45": Plan(
        "gain_ratio", "values", "threshold", "fractional", "pessimistic", min_leaf=2, quinlan=True
    ),
    "id3": Plan("entropy", "values", "threshold", "branch"),
    "chaid": Plan("chi2", "merged", "merged", "learn", min_leaf=5, significance=0.05),
    "m5": Plan("variance", "groups", "threshold", "learn", "m5", min_leaf=2, max_leaves=256),
    "incremental": Plan("gini", "groups", "threshold", "learn", "mdl"),
    "optimal": Plan("gini", "groups", "threshold", "learn"),
    "smallest": Plan("entropy", "values", "threshold", "learn"),
}

_SHAPES = {
    "binary": ("groups", "threshold"),
    "merged": ("merged", "merged"),
    "multiway": ("values", None),
    "groups": ("groups", None),
    "threshold": (None, "threshold"),
    "intervals": (None, "intervals"),
    "three_way": (None, "three_way"),
    "linear": (None, None),
}


def default_leaves(target: Target) -> int:
    """Return the most leaves that the default tree may have."""
    return max(32, 2 * len(target.classes))


def _preset(settings: Settings, classify: bool) -> Plan:
    preset = _PRESETS[settings.algorithm]
    if classify:
        if settings.algorithm == "m5":
            raise SettingError(
                "algorithm 'm5' is for a numeric target. "
                "For classes, choose from 'auto', 'cart', 'c45', 'id3', 'chaid'."
            )
        if settings.criterion == "variance":
            raise SettingError(
                "criterion 'variance' is for a numeric target. "
                "For classes, choose from 'gini', 'entropy', 'gain_ratio', 'chi2', 'permutation'."
            )
        return preset
    if settings.algorithm == "smallest":
        raise SettingError("algorithm 'smallest' is for classes. For a number, use 'optimal'.")
    if settings.criterion not in (None, "variance", "chi2", "permutation"):
        raise SettingError(
            f"criterion {settings.criterion!r} is for classes. "
            "For a numeric target, choose from 'variance', 'chi2', 'permutation'."
        )
    if settings.pruning == "pessimistic":
        raise SettingError(
            "pruning 'pessimistic' is for classes. "
            "For a numeric target, choose from 'cost_complexity', 'reduced_error', 'mdl', 'none'."
        )
    criterion = "chi2" if preset.criterion == "chi2" else "variance"
    pruning = "cost_complexity" if preset.pruning == "pessimistic" else preset.pruning
    return replace(preset, criterion=criterion, pruning=pruning, quinlan=False)


def criterion_of(settings: Settings) -> str:
    """Return the criterion that some settings choose or leave to their algorithm."""
    return settings.criterion or _preset(settings, isinstance(settings, ClassSettings)).criterion


def pruning_of(settings: Settings) -> str:
    """Return the pruning that some settings choose. A price for leaves implies its method."""
    if settings.algorithm in SEARCHES:
        return settings.pruning or "none"  # the search itself pays any price
    if settings.ccp_alpha is None:
        return settings.pruning or _preset(settings, isinstance(settings, ClassSettings)).pruning
    if settings.pruning not in (None, "cost_complexity"):
        raise SettingError(
            f"ccp_alpha is for pruning 'cost_complexity', not {settings.pruning!r}. Leave one out."
        )
    return "cost_complexity"


def left_out(settings: Settings, data: Dataset) -> tuple[int, ...]:
    """Return the ids that the default tree, or an ensemble, leaves out. Naming one keeps it."""
    if settings.algorithm != "auto" and not isinstance(settings, EnsembleSettings):
        return ()
    return tuple(c for c in id_columns(data) if data.schema.names[c] not in (settings.kinds or {}))


def plan_for(settings: Settings, data: Dataset, top: Nodes | None = None) -> Plan:
    """Fill in what the settings leave to the algorithm."""
    if isinstance(settings, ClassSettings) and not data.classify:
        raise SettingError("These settings are for classes, and the target was taken as numbers.")
    preset = _preset(settings, data.classify)
    nominal, numeric = preset.nominal, preset.numeric
    words = split_words(settings.splits or ())
    for word in words:
        nominal, numeric = _SHAPES[word][0] or nominal, _SHAPES[word][1] or numeric
    total = data.total_weight

    def weight(given: float | None, otherwise: float) -> float:
        return otherwise if given is None else given * total if given < 1 else given

    # A leaf may be as small as one row, but no smaller, or spread rows would divide for ever.
    min_leaf = weight(settings.min_samples_leaf, preset.min_leaf or min(1.0, data.lightest))
    min_leaf = max(min_leaf, settings.min_weight_fraction_leaf * total)
    max_leaves = settings.max_leaf_nodes or preset.max_leaves
    if settings.algorithm == "auto" and settings.max_leaf_nodes is None:
        max_leaves = default_leaves(data.schema.target)
    if top is not None and max_leaves is not None:
        max_leaves = max(max_leaves, top.n_leaves)
    criterion = criterion_of(settings)
    significance = 0.05 if criterion == "permutation" else preset.significance
    directions = data.schema.directions
    if directions is not None and settings.algorithm == "m5":
        raise SettingError(
            "monotonic_cst cannot bind the equations of 'm5'. Choose another algorithm."
        )
    max_depth = UNLIMITED if settings.max_depth is None else settings.max_depth
    plan = replace(
        preset,
        criterion=criterion,
        nominal=nominal,
        numeric=numeric,
        missing=settings.missing or preset.missing,
        pruning=pruning_of(settings),
        max_depth=int(min(max_depth, (max_leaves or UNLIMITED) - 1)),
        max_leaves=max_leaves,
        min_leaf=float(min_leaf),
        min_split=float(max(weight(settings.min_samples_split, 0.0), 2 * min_leaf)),
        min_gain=settings.min_impurity_decrease * total,
        significance=settings.significance or significance,
        confidence=settings.confidence
        if isinstance(settings, ClassSettings)
        else preset.confidence,
        directions=directions,
        max_terms=settings.max_terms if "linear" in words else 1,
        banned=tuple(
            {
                *left_out(settings, data),
                *(
                    data.schema.positions[name]
                    for name in getattr(settings.start, "banned", ())
                    if name in data.schema.positions
                ),
            }
        ),
        top=top,
        seed=settings.random_state or 0,
        threads=thread_count(settings.n_jobs),
    )
    if data.whole is not None:
        _check_for_cluster(settings, plan)
    return plan


def _check_for_cluster(settings: Settings, plan: Plan) -> None:
    refused = {
        f"algorithm {settings.algorithm!r}": settings.algorithm
        in ("c45", "chaid", "m5", *SEARCHES),
        f"criterion {plan.criterion!r}": plan.criterion in ("chi2", "permutation"),
        f"splits {settings.splits!r}": plan.numeric != "threshold"
        or plan.nominal == "merged"
        or plan.max_terms > 1,
        "pruning 'pessimistic'": plan.pruning == "pessimistic",
    }
    for what in (what for what, is_refused in refused.items() if is_refused):
        raise needs_all_rows(what, "Choose another")
