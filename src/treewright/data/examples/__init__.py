"""The example tables that ship with Treewright."""

from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

from treewright.errors import DataError, not_among

if TYPE_CHECKING:
    import polars as pl


class Example(NamedTuple):
    """An example's target, and whose data it is."""

    target: str
    credit: str


EXAMPLES = {
    "marketing": Example("Outcome", "The promotion table of the decisiontrees.net tutorial."),
    "iris": Example("species", "R. A. Fisher's iris flowers, from the UCI repository."),
    "credit": Example(
        "class", "German credit data by Hans Hofmann, Universität Hamburg, from the UCI repository."
    ),
    "concrete": Example(
        "strength", "Concrete compressive strength by I-Cheng Yeh, from the R package modeldata."
    ),
}


def example(name: str) -> "pl.DataFrame":
    """Return "marketing", "iris", "credit" or "concrete". The target is the last column."""
    from treewright.reading.read import read_table  # noqa: PLC0415

    if name not in EXAMPLES:
        raise DataError(not_among("example", name, EXAMPLES))
    with resources.as_file(resources.files(__name__) / f"{name}.csv") as path:
        return read_table(path, text=["Date"] * (name == "marketing"))  # the tutorial's are labels
