"""Reaching a cluster, and reading files on it."""

import asyncio
import glob
import logging
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import polars as pl
from dask.bytes import read_bytes
from dask.delayed import delayed
from distributed import Client, KilledWorker, LocalCluster
from distributed.comm import connect

from treewright.data.encode import encode_table
from treewright.data.frames import frame_of
from treewright.data.match import level_codes
from treewright.errors import DataError, FileError, TreewrightError, collecting, warn_unused
from treewright.parallel import thread_count
from treewright.reading.guessing import load_table
from treewright.reading.options import Reading, noted
from treewright.reading.scoring import Scoring
from treewright.schema import Column, Target
from treewright.settings import Settings

PATIENCE = 5
"""The seconds that a scheduler has to answer, and then to have a worker."""

_BLOCK = 64 << 20


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that is open but silent."""
    (await connect(address, timeout=PATIENCE)).abort()


def _local(n_jobs: int | None) -> Any:
    # Workers inherit this, so that Ctrl-C reaches only the command, which then stops them.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return LocalCluster(
            n_workers=thread_count(n_jobs),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def connected(address: str, n_jobs: int | None) -> Iterator[None]:
    """Work on the cluster at an address, or on a "local" one that listens only on loopback."""
    # Dask would turn a column of dates, or of booleans with blanks, into text.
    with dask.config.set({"dataframe.convert-string": False}), ExitStack() as stack:
        where: Any = address
        if address == "local":
            stack.enter_context(where := _local(n_jobs))
        try:
            if address != "local":
                asyncio.run(asyncio.wait_for(_greet(address), PATIENCE))
            client = stack.enter_context(Client(where, timeout=PATIENCE))
        except OSError, ValueError:
            raise TreewrightError(
                f"No Dask scheduler answers at {address!r}. Check the address, which looks like "
                "tcp://host:8786, or use --cluster local."
            ) from None
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise TreewrightError(
                f"The cluster at {address!r} has no workers. Start some."
            ) from None
        try:
            yield
        except KilledWorker:
            raise TreewrightError(
                "Workers kept dying on one part. Give them more memory, or use smaller files."
            ) from None


@contextmanager
def _as_file(content: bytes, suffix: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"block{suffix}")).write_bytes(content)
        yield path


def _respelt(cells: pl.Series, column: Column) -> pl.Series:
    """Spell each cell that can mean only one of a column's levels as that level."""
    labels = cells.drop_nulls().unique().to_list()
    found = zip(labels, level_codes(labels, column), strict=True)
    changes = {label: column.levels[code] for label, (code, respelt) in found if respelt}
    return cells.replace(changes) if changes else cells


def _block(
    content: bytes,
    header: bytes,
    name: str,
    reading: Reading,
    columns: list[Column],
    shown: dict[str, str],
) -> Any:
    with _as_file(header + content, Path(name).suffix) as path, collecting():
        try:
            table = Scoring(path, asdict(reading), columns, noted(shown)).whole()
        except DataError as error:
            raise DataError(
                f"In a block of {name!r}, read by the kinds of the first block: {error} "
                "If the column is text, say so with --text."
            ) from None
    if table.columns != [column.name for column in columns]:
        raise DataError("The files differ in their columns, or have lines above the names.")
    if reading.spellings != "keep":
        nominal = (own for own in columns if own.kind == "nominal")
        table = table.with_columns(_respelt(table[own.name], own) for own in nominal)
    return table.to_pandas(date_as_object=True)


def _text(files: list[str], reading: Reading) -> Any:
    """Read delimited text in blocks, each by the kinds of the first."""
    suffix, blocks = Path(files[0]).suffix, read_bytes(files, delimiter=b"\n", blocksize=_BLOCK)[1]
    with _as_file(first := blocks[0][0].compute(), suffix) as path:
        table, _, shown = load_table(path, reading)
    columns = list(encode_table(frame_of(table[:1000]), None, Target(""), Settings())[0].columns)
    parts = []
    for file, own in zip(files, blocks, strict=True):
        with Path(file).open("rb") as stream:
            header = stream.readline(len(first))
        parts += [
            delayed(_block)(block, header * bool(place), file, reading, columns, shown)
            for place, block in enumerate(own)
        ]
    return dd.from_delayed(parts, meta=table[:0].to_pandas(date_as_object=True), verify_meta=False)


def read_spread(pattern: str, reading: Reading) -> Any:
    """Open Parquet or delimited files, named by a pattern or a folder, as a Dask table."""
    whole = str(Path(pattern).absolute())
    files = [whole] if Path(whole).exists() else sorted(glob.glob(whole))  # noqa: PTH207
    if Path(whole).is_dir() and not any(Path(whole).rglob("*.p*q*")):
        files = sorted(str(own) for own in Path(whole).glob("[!._]*") if own.is_file())
    if not files:
        raise FileError(f"No file matches {pattern!r}. Check the name, and quote a pattern.")
    suffixes = {".parquet" if Path(file).is_dir() else Path(file).suffix.lower() for file in files}
    if len(suffixes) == 1 and suffixes < {".csv", ".tsv", ".txt"}:
        return _text(files, reading)
    if not suffixes <= {".parquet", ".pq"}:
        raise FileError(f"A cluster reads Parquet, CSV or TSV files of one kind, not {pattern!r}.")
    warn_unused("Parquet on a cluster", {"--blanks": reading.blanks})
    try:
        return dd.read_parquet(files if len(files) > 1 else files[0], split_row_groups="adaptive")
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot read {pattern!r} as Parquet: {error}") from None
