"""What an evaluation finds."""

from msgspec import Struct

from treewright.schema import Label

type Range = tuple[float, float]


class ClassScore(Struct, frozen=True):
    """How well one class is found. A score is None if it has no rows to be measured on."""

    label: Label
    rows: float
    precision: float | None
    recall: float | None


class Gain(Struct, frozen=True):
    """What the rows that rank highest for the class of interest hold."""

    share: float
    gain: float
    """The share of that class's rows that are among them."""
    lift: float


class Scores(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One model's scores on held-out rows. Those of the other task are None.

    `interval`, `baseline`, `training` and `difference` are of the accuracy, or of the RMSE.
    """

    name: str
    interval: Range
    baseline: float
    """The score of always predicting the training rows' commonest class, or their mean."""
    training: float | None
    difference: Range | None = None
    """A 95% interval for this model's score less the first model's, paired row by row."""
    leaves: float
    depth: float
    accuracy: float | None = None
    brier: float | None = None
    auc: float | None = None
    cost: float | None = None
    baseline_cost: float | None = None
    confusion: tuple[tuple[float, ...], ...] = ()
    """Rows by actual class (outer) and predicted class (inner), averaged over repeats."""
    classes: tuple[ClassScore, ...] = ()
    positive: Label | None = None
    gains: tuple[Gain, ...] = ()
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
