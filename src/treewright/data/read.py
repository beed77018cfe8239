"""Reading a table from a file."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from treewright.data.frames import check_distinct
from treewright.data.parse import stray_cell, typed
from treewright.errors import FileError, TreewrightError, listing, warn
from treewright.files import PathLike, existing
from treewright.parallel import each, thread_count

_LARGE_FILE = 1 << 20
_BATCH_CELLS = 1_000_000


def _scan_delimited(path: Path) -> pl.LazyFrame:
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    # The header is read as a row, because Polars would leave doubled quotes in the names.
    return pl.scan_csv(path, separator=separator, has_header=False, infer_schema=False, glob=False)


def _under_header(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Name the columns by the first row, and leave out the empty lines at the end."""
    held = None
    for batch in batches:
        if held is None:
            names = [name or f"column_{place}" for place, name in enumerate(batch.row(0), 1)]
            check_distinct(names)
        cells = batch[1:] if held is None else pl.concat([held, batch])
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
        end = filled[-1] + 1 if len(filled) else 0
        held = cells[end:]
        yield cells[:end].rename(dict(zip(cells.columns, names, strict=True)))


def _read_delimited(path: Path) -> pl.DataFrame:
    return next(_under_header([_scan_delimited(path).collect()]))


def _read_arff(path: Path) -> pl.DataFrame:
    import arff  # noqa: PLC0415

    try:
        content = arff.loads(path.read_text(encoding="utf-8-sig"))
    except arff.ArffException as error:
        raise ValueError(str(error)) from None
    rows = content["data"]
    columns = []
    for position, (name, declared) in enumerate(content["attributes"]):
        values = [row[position] for row in rows]
        if isinstance(declared, list):
            columns.append(pl.Series(name, values, pl.Enum([*dict.fromkeys(declared)])))
        else:
            columns.append(
                pl.Series(name, values, pl.String if declared == "STRING" else pl.Float64)
            )
    return pl.DataFrame(columns)


_READERS: dict[str, Callable[[Path], pl.DataFrame]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".parquet": lambda path: pl.read_parquet(path, glob=False),
    ".arff": _read_arff,
}


@contextmanager
def _reading(path: PathLike) -> Iterator[Path]:
    """Check a file's name, and turn what goes wrong in reading it into an error that says so."""
    file = existing(path)
    suffix = file.suffix.lower()
    if suffix not in _READERS:
        raise FileError(
            f"Cannot tell the format of {str(file)!r}. "
            f"Its name should end in one of {listing(_READERS)}."
        )
    try:
        yield file
    except TreewrightError:
        raise
    except (pl.exceptions.PolarsError, ValueError, OSError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        if "more fields than" in cause:
            cause = "a line has more cells than the first. Put the column names in the first line"
        raise FileError(f"Cannot read {str(file)!r} as {suffix[1:].upper()}: {cause}.") from None


def read_cells(path: PathLike) -> pl.DataFrame:
    """Return a file's cells as it stores them: in a CSV file, every cell is text."""
    with _reading(path) as file:
        return _READERS[file.suffix.lower()](file)


def read_batches(path: PathLike) -> Iterator[pl.DataFrame]:
    """Yield a file's cells, at least one batch of them, without holding them all."""
    with _reading(path) as file:
        reader = _READERS[file.suffix.lower()]
        if file.stat().st_size < _LARGE_FILE or reader is _read_arff:
            yield reader(file)
            return
        lazy = (
            _scan_delimited(file)
            if reader is _read_delimited
            else pl.scan_parquet(file, glob=False)
        )
        batches = lazy.collect_batches(
            chunk_size=max(_BATCH_CELLS // len(lazy.collect_schema()), 1)
        )
        yield from _under_header(batches) if reader is _read_delimited else batches


def as_text(kinds: Mapping[str, Any] | None) -> list[str]:
    """Return the columns of a file whose cells some `kinds` want as they are written."""
    return [name for name, kind in (kinds or {}).items() if kind == "nominal"]


def read_table(path: PathLike, *, text: Collection[str] = ()) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet or ARFF file. Levels that the file declares become Enum columns.

    Columns named in `text` keep their cells as they are written, even if they look like numbers.
    """
    cells = read_cells(path)
    if _READERS[Path(path).suffix.lower()] is not _read_delimited:
        return cells
    columns = each(
        lambda column: column if column.name in text else typed(column),
        cells.get_columns(),
        thread_count(None),
    )
    for column in columns:
        row = stray_cell(column) if column.dtype == pl.String and column.name not in text else None
        if row is not None:
            warn(
                f"Column {column.name!r} is read as text, because row {row + 1:,} holds "
                f"{column[row]!r}. If it should be numbers, correct or empty such cells."
            )
    return pl.DataFrame(columns)
