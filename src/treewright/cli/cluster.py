# ruff: noqa: PLC0415
"""The `--cluster` option."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from treewright.cli.options import Cluster
from treewright.errors import SettingError, TreewrightError

in_use = ContextVar("in_use", default=False)


def with_cluster(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the option, and keep the cluster for as long as it runs."""

    @functools.wraps(command)
    def run(*, cluster: str | None, **given: Any) -> None:
        if cluster is None:
            return command(**given)
        if given.get("example") or not (given.get("data") or given.get("paths")):
            raise SettingError("--cluster reads files. Name them in place of an example.")
        if not all(map(find_spec, ("distributed", "pandas", "pyarrow"))):
            raise TreewrightError('--cluster needs Dask. In a clone, run: pip install ".[dask]"')
        from treewright.distributed.cluster import connected

        token = in_use.set(True)
        try:
            with connected(cluster, given["chosen"].get("n_jobs")):
                return command(**given)
        finally:
            in_use.reset(token)

    option = inspect.Parameter(
        "cluster", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Cluster
    )
    parameters = [*inspect.signature(command).parameters.values(), option]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def table_at(pattern: Path, kinds: Any, drop: list[str], reading: dict[str, Any]) -> Any:
    """Open some files as a Dask table, without the columns to drop."""
    from treewright.distributed.cluster import read_spread
    from treewright.errors import DataError, not_among
    from treewright.reading.options import reading_of
    from treewright.reading.read import with_text

    table = read_spread(str(pattern), reading_of(with_text(reading, kinds, drop)))
    for name in set(drop) - set(table.columns):
        raise DataError(not_among("column", name, table.columns))
    return table.drop(columns=drop) if drop else table
