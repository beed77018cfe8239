"""Taking a table that may or may not be Dask's. Only if it is does this load Dask."""

from collections.abc import Callable
from typing import Any

from treewright.arrays import Array
from treewright.data.dataset import Dataset
from treewright.data.encode import encode
from treewright.data.whole import needs_all_rows
from treewright.parallel import is_spread
from treewright.schema import Target
from treewright.settings import Settings


def encode_anywhere(X: Any, y: Any, sample_weight: Any, settings: Settings) -> Dataset:
    """Encode training data, where it lies."""
    if not is_spread(X):
        return encode(X, y, sample_weight, settings)
    if not settings._on_cluster:
        raise needs_all_rows(type(settings).__name__, "Use TreeClassifier or TreeRegressor")
    from treewright.distributed.table import encode_spread  # noqa: PLC0415

    return encode_spread(X, y, sample_weight, settings)


def by_partition(table: Any, answer: Callable[[Any], Array], name: str, target: Target) -> Any:
    """Return a lazy Dask column of answers, or a table if they are each class's probability."""
    import pandas as pd  # noqa: PLC0415

    def one(part: Any) -> Any:
        said = answer(part)
        if said.ndim == 1:
            return pd.Series(said, part.index, name=name)
        return pd.DataFrame(said, part.index, target.chance_names)

    return table.map_partitions(one, meta=one(table._meta))
