"""Opening a file of any format as its header and its rows."""

import atexit
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

import polars as pl

from treewright.errors import FileError
from treewright.files import PathLike, existing
from treewright.reading import declared, grids, names
from treewright.reading.cells import Cells, Findings, check_width
from treewright.reading.delimited import Delimited
from treewright.reading.layout import Row, body, without_headers
from treewright.reading.options import Reading
from treewright.schema import Column

_ENDINGS = {
    "workbook": ".xlsx .xlsm .xlsb .ods",
    "parquet": ".parquet .pq",
    "jsonl": ".jsonl .ndjson .json",
    "arff": ".arff",
    "c45": ".names",
    "spss": ".sav .zsav .por",
    "sas": ".sas7bdat .xpt",
    "stata": ".dta",
}
_STARTS = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1": "parquet",
    b"$FL2": "spss",
}
_TITLES = {
    "workbook": "a workbook",
    "parquet": "Parquet",
    "jsonl": "JSON Lines",
    "c45": "C4.5",
    "stata": "Stata",
}
_BATCH_CELLS = 1_000_000


@cache
def _spooled(stream: BinaryIO) -> Path:
    """Keep standard input in a file, which can be read twice."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with (folder / "input").open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return folder / "input"


def _format_of(file: Path) -> str:
    ending = Path(file.name.lower().removesuffix(".gz")).suffix
    if ending in (".data", ".test") and file.with_suffix(".names").is_file():
        return "c45"
    with file.open("rb") as stream:  # many a bank's .xls is really text
        start = _STARTS.get(stream.read(4), "csv")
    return next((name for name, own in _ENDINGS.items() if ending in own.split()), start)


class Opened:
    """A file whose format is known, and whose rows can be read any number of times."""

    def __init__(self, path: PathLike, reading: Reading, known: Sequence[Column] = ()) -> None:
        """`known` are the columns of a model that is to score the file."""
        self._known = known
        self.name, self.reading, self.findings = (
            "standard input" if str(path) == "-" else str(path),
            reading,
            Findings(),
        )
        if str(path) == "-":
            self._file = _spooled(sys.stdin.buffer)
        else:
            self._file = existing(path)
            self._file = self._file if self._file.is_file() else _spooled(self._file.open("rb"))
        self._format = reading.format or _format_of(self._file)
        self._title = _TITLES.get(self._format, self._format.upper())
        self.findings.about.append(self._title.removeprefix("a "))
        self.delimited: Delimited | None = None
        self._whole: Cells | None = None
        with self._errors():
            self.header = self._open()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Say which file could not be read. The readers' own errors only say why."""
        opening = f"Cannot read {self.name!r} as {self._title}"
        try:
            yield
        except FileError as error:
            raise FileError(f"{opening}: {error}.") from None
        except (
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
            OSError,
            EOFError,
            zlib.error,
            zipfile.BadZipFile,
        ) as error:
            cause = (str(error).strip() or "?").splitlines()[0].rstrip(".")
            raise FileError(
                f"{opening}: it is damaged or cut short ({cause}). Save it again."
            ) from None

    def _open(self) -> Row:
        file, given = self._file, (self._file, self.reading, self.findings)
        if file.stat().st_size == 0:
            raise FileError("it is empty. Export it again")
        if self._format == "csv":
            self.delimited = Delimited(*given)
            return self.delimited.header
        if self._format in ("workbook", "jsonl"):
            header, self._whole = (
                grids.workbook if self._format == "workbook" else grids.json_lines
            )(*given)
            return header
        if self._format == "parquet":
            header = list(pl.scan_parquet(file, glob=False).collect_schema())
        else:
            reader = {"arff": declared.arff_table, "c45": names.c45_table}.get(self._format)
            self._whole = Cells(
                reader(*given) if reader else declared.statistical_table(*given, self._known)
            )
            header = self._whole.table.columns
        check_width(len(header))
        return header

    @property
    def is_typed(self) -> bool:
        """Whether the file says what kind each column is."""
        return self._format not in ("csv", "workbook", "jsonl")

    @property
    def is_for_people(self) -> bool:
        """Whether the file may have titles, notes and totals."""
        return self._format in ("csv", "workbook")

    def _parquet(self, whole: bool) -> Iterator[Cells]:
        lazy = pl.scan_parquet(self._file, glob=False)
        size = max(_BATCH_CELLS // max(len(self.header), 1), 1)
        if whole or lazy.select(pl.len()).collect().item() <= size:
            yield Cells(lazy.collect())
        else:
            yield from map(Cells, lazy.collect_batches(chunk_size=size))

    def _body(self, rows: Iterable[Cells], scoring: bool) -> Iterator[Cells]:
        rows = (without_headers(own, self.header, self.findings) for own in rows)
        return body(rows, self.reading, self.findings, scoring)

    def batches(self, scoring: bool, floats: frozenset[int] = frozenset()) -> Iterator[Cells]:
        """Yield the table's rows, in at least one batch. Untyped columns are named by position."""
        with self._errors():
            if self.delimited is not None:
                rows = self.delimited.batches() if scoring else [self.delimited.whole(floats)]
                yield from self._body(rows, scoring)
            elif self._whole is None:
                yield from self._parquet(not scoring)
            elif self.is_for_people:
                yield from self._body([self._whole], scoring)
            else:
                yield self._whole
