"""Scoring a file, a batch of rows at a time."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from treewright.cli import terminal
from treewright.data.match import Surprises
from treewright.errors import FileError, SettingError, counted, listing
from treewright.export.plan import fresh
from treewright.export.sheets import defused
from treewright.export.table import prediction_table
from treewright.files import replacing
from treewright.fitted import Fitted
from treewright.reading.scoring import Scored, scoring_for

Batches = Iterable[pl.DataFrame]


def _delimited(separator: str) -> Callable[[Batches, BinaryIO], None]:
    def write(batches: Batches, stream: BinaryIO) -> None:
        for place, batch in enumerate(batches):
            stream.write(batch.write_csv(separator=separator, include_header=place == 0).encode())

    return write


def _json(batches: Batches, stream: BinaryIO) -> None:
    joint = "["
    for batch in (batch for batch in batches if batch.height):
        stream.write((joint + batch.write_json()[1:-1]).encode())
        joint = ","
    stream.write(b"[]" if joint == "[" else b"]")


def _parquet(batches: Batches, stream: BinaryIO) -> None:
    # Polars cannot add to a Parquet file, but can stream several into one.
    beside = Path(stream.name).parent if Path(stream.name).is_file() else None
    with tempfile.TemporaryDirectory(dir=beside, prefix=".parts") as folder:
        parts = []
        for place, batch in enumerate(batches):
            parts.append(Path(folder, str(place)))
            batch.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(stream)


_WRITERS = {".csv": _delimited(","), ".tsv": _delimited("\t"), ".parquet": _parquet, ".json": _json}


def _tally(surprises: Surprises) -> Iterator[str]:
    for name in sorted({*+surprises.blanks, *surprises.unseen, *surprises.respelt}):
        parts = [counted(surprises.blanks[name], "blank")]
        for noun, found in (("unseen", surprises.unseen), ("respelt", surprises.respelt)):
            parts.append(f"{sum(found.get(name, {}).values()):,} {noun}")
        yield f"{name!r}: {', '.join(parts)}"


def score_file(
    model: Fitted[Any],
    path: Path,
    output: Path | None,
    as_json: bool,
    reasons: bool,
    reading: dict[str, Any],
) -> None:
    """Write a file's cells as they were, followed by the predictions, and say what was odd."""
    suffix = ".json" if as_json else ".csv" if output is None else output.suffix.lower() or ".csv"
    if as_json and output is not None and output.suffix.lower() in _WRITERS.keys() - {".json"}:
        raise SettingError(f"--json does not fit the name {str(output)!r}. Leave one of them out.")
    if suffix not in _WRITERS:
        raise FileError(
            f"Cannot write {str(output)!r}. Its name should end in one of {listing(_WRITERS)}."
        )
    surprises, sizes = Surprises(counts_blanks=True), []

    opened = scoring_for(model, path, reading)

    def scored(batch: Scored) -> pl.DataFrame:
        cells, arrivals = batch.cells, model._route(batch.values, None, surprises=surprises)
        for column in prediction_table(model.schema, arrivals, reasons):
            name = fresh(column.name, set(cells.columns))
            cells = cells.with_columns(
                (defused(column) if suffix in (".csv", ".tsv") else column).alias(name)
            )
        sizes.append(cells.height)
        return cells

    try:
        with nullcontext(sys.stdout.buffer) if output is None else replacing(output) as stream:
            _WRITERS[suffix](map(scored, opened), stream)
    except pl.exceptions.PolarsError as error:
        raise FileError(
            f"Cannot write these columns as {suffix}: {error}. Write .parquet."
        ) from None
    surprises.report()
    notes = [*opened.notes, *_tally(surprises)]
    if output is not None:
        clean = (
            ""
            if len(notes) > len(opened.notes)
            else ", with no blank, unseen or respelt value in a tested column"
        )
        notes.insert(0, f"Wrote {counted(sum(sizes), 'row')} to {output}{clean}")
    for note in notes:
        terminal.complain("note", note)
