"""CSV and its kin. Polars reads a block if it is regular, and the `csv` module if it is not."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import polars as pl

from treewright.errors import FileError
from treewright.parallel import ahead
from treewright.reading.cells import MOST_CELL, Cells, Findings, check_width
from treewright.reading.layout import HEAD, Row, header_of, usual_width
from treewright.reading.options import Reading, option
from treewright.reading.stream import Block, as_one_block, blocks, encoding_of, tally

Schema = dict[str, pl.DataType]

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SNIFFED = 6000


def _records(
    lines: Iterator[str], delimiter: str, first: int, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL))
    reader, start = (
        csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict),
        first,
    )
    try:
        for row in reader:
            yield start, row
            start = first + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise FileError(
                f"a cell on line {start:,} passes the limit of {MOST_CELL:,} characters. Shorten it"
            ) from None
        raise FileError(
            f"a quote on line {start:,} is not closed. Close it, or double a quote inside a cell"
        ) from None


def _lines(block: bytes, delimiter: str) -> Iterator[str]:
    """Yield a block's lines, without the spaces that may follow a quoted cell."""
    spaces = re.compile(f'" +(?={re.escape(delimiter)}|$)')
    return (
        spaces.sub('"', line) if '" ' in line else line
        for line in io.TextIOWrapper(io.BytesIO(block), "utf-8")
    )


def _delimiter(lines: list[str], path: Path) -> str:
    sample = "".join(line[:_SNIFFED] for line in lines)
    outside = re.sub(r'"[^"]*"', "", sample)
    present = [own for own in _DELIMITERS if own in outside]
    if "\t" in present and ".tsv" in path.name.lower():
        return "\t"
    if len(present) < 2:
        return (present or [","])[0]
    # The sniffer is given lines that have a delimiter, which a title or a note may lack.
    counts = {own: sum(own in line for line in lines) for own in present}
    likely = [own for own in present if counts[own] == max(counts.values())]
    if len(likely) == 1:
        return likely[0]
    from clevercsv import Sniffer  # noqa: PLC0415

    text = "".join(line for line in lines if all(own in line for own in likely))
    text = text[: text.rfind("\n", 0, _SNIFFED) + 1 or _SNIFFED]
    dialect = Sniffer().sniff(text, delimiters=likely)
    return str(dialect.delimiter) if dialect and dialect.delimiter else likely[-1]


def _slowly(block: bytes, delimiter: str, first: int, schema: Schema) -> Cells:
    found, width = list(_records(_lines(block, delimiter), delimiter, first)), len(schema)
    # Empty cells beyond the last column are only trailing delimiters.
    fields = [len(row) if len(row) <= width or any(row[width:]) else width for _, row in found]
    rows = [row if len(row) == width else [*row, *[""] * width][:width] for _, row in found]
    table = pl.DataFrame(rows, dict.fromkeys(schema, pl.String), orient="row").select(
        pl.all().replace("", None)
    )
    return Cells(
        table,
        pl.Series([line for line, _ in found], dtype=pl.Int64),
        pl.Series(fields, dtype=pl.Int64),
    )


def _after(block: Block, lines: int) -> int:
    start = 0
    for _ in range(lines):
        start = block.find(b"\n", start) + 1 or len(block)
    return start


def _quickly(
    block: Block, delimiter: str, first: int, schema: Schema, path: Path | None = None
) -> Cells | None:
    """Read a block if it is regular. A whole file at a `path` is read from its `first` line."""
    start, width = _after(block, skipped := first - 1 if path else 0), len(schema)
    quoted = block.find(b'"', start) >= 0
    if start == len(block) or (
        quoted and (tally(block, '"', start) % 2 or block.find(f'{delimiter} "'.encode()) >= 0)
    ):
        return None
    try:
        table = pl.read_csv(
            path or bytes(block),
            separator=delimiter,
            has_header=False,
            skip_lines=skipped,
            schema=schema,
            missing_columns="insert",
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    unsure = quoted or block[start : start + 1] in b"\r\n"
    if unsure and tally(block, "\n", start) + (block[-1:] != b"\n") != table.height:
        return None
    lines, fields = pl.int_range(first, first + table.height, eager=True), None
    # Polars fills a short row with blanks, so where the last column has any, cells are counted.
    if table.to_series(-1).has_nulls() and (
        quoted or tally(block, delimiter, start) != (width - 1) * table.height
    ):
        if path:
            return None
        text = pl.Series([bytes(block).decode()[:-1]]).str.split("\n").explode()
        text = text.str.replace_all('"[^"]*"', "q") if quoted else text
        fields = (text.str.count_matches(delimiter, literal=True) + (text != "")).cast(pl.Int64)
    return Cells(table, lines, fields)


def _of_fair_size(cells: Cells, size: int) -> Cells:
    if size > MOST_CELL and size > 1000 * len(cells):
        longest = cells.table.select(pl.col(pl.String).str.len_chars().max()).rows()
        if max(filter(None, chain(*longest)), default=0) > MOST_CELL:
            raise FileError(f"a cell passes the limit of {MOST_CELL:,} characters. Shorten it")
    return cells


class Delimited:
    """A file of delimited text, whose header has been found."""

    def __init__(self, path: Path, reading: Reading, findings: Findings) -> None:
        self._path, self._encoding = path, encoding_of(path, reading, findings)
        every = chain.from_iterable(map(io.BytesIO, blocks(path, self._encoding, small=True)))
        lines = [line.decode() for line in islice(every, HEAD + (reading.header_row or 0))]
        if not "".join(lines).strip():
            raise FileError("it is empty. Export it again")
        told = re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE | re.DOTALL)
        lines[0] = "\n" if told else lines[0]
        given = "\t" if reading.delimiter == "tab" else reading.delimiter
        self.delimiter = given or (
            told[1] if told and told[1].isascii() else _delimiter(lines, path)
        )
        found = list(_records(iter(lines), self.delimiter, 1, strict=False))
        rows = [row for _, row in found]
        if not any(cell.strip() for row in rows for cell in row):
            raise FileError("it has no cells that hold anything. Export it again")
        if reading.header_row is None:
            place = header_of(rows)
        else:
            place = next((i for i, (line, _) in enumerate(found) if line >= reading.header_row), -1)
            if place < 0:
                raise FileError(
                    f"it has no line {reading.header_row}. Correct {option('header_row', 'N')}"
                )
        named = reading.header_row != 0
        self.sample: Sequence[Row] = rows[place + named :]
        self._first = (
            found[place + 1][0]
            if named and place + 1 < len(found)
            else len(lines) + 1
            if named
            else 1 + bool(told)
        )
        self.header = self._fitted(rows[place]) if named else [None] * usual_width(rows)
        self._width = len(self.header)
        check_width(self._width)
        findings.about += [_DELIMITERS.get(self.delimiter, repr(self.delimiter))]
        findings.about += [f"names on line {found[place][0]}" if named else "no names"]
        findings.evidence |= {"points": ""} if self.delimiter == ";" else {}

    def _fitted(self, header: list[str]) -> Row:
        """Allow for a delimiter that only the header, or only the rows, end with."""
        width = usual_width(self.sample) or len(header)
        if len(header) > width and not any(header[width:]):
            return header[:width]
        if len(header) == width - 1 and not any(any(row[width - 1 :]) for row in self.sample):
            return [*header, None]
        return header

    def fractional(self) -> set[int]:
        """Return the columns that start with plain numbers, some with a sure decimal point."""
        rows = [row for row in self.sample if len(row) == len(self.header)]
        plain = re.compile(r"(?:(?:-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:e[-+]?\d++)?)?,)*+")
        sure = re.compile(r"^-?0\.|\.(\d\d?|\d{4,})$")
        return {
            place
            for place, cells in enumerate(zip(*rows, strict=True))
            if "." in (text := ",".join(cells))
            and text.count(",") < len(cells)
            and plain.fullmatch(f"{text},")
            and any(sure.search(c) and float(c) % 1 for c in cells)
        }

    def _schema(self, floats: Collection[int]) -> Schema:
        kinds = (pl.Float64() if place in floats else pl.String() for place in range(self._width))
        return {str(place): kind for place, kind in enumerate(kinds)}

    def _by_blocks(self, floats: Collection[int]) -> Iterator[Cells]:
        text, typed = self._schema(()), self._schema(floats)
        line, source = self._first, ahead(blocks(self._path, self._encoding))
        head = next(source)
        for block in chain([head[_after(head, line - 1) :]], source):
            cells = _quickly(block, self.delimiter, line, typed) if floats else None
            cells = cells or _quickly(block, self.delimiter, line, text)
            line, start = line + (len(cells) if cells else tally(block, "\n")), line
            yield _of_fair_size(cells or _slowly(block, self.delimiter, start, text), len(block))

    def batches(self) -> Iterator[Cells]:
        """Yield the rows below the header, as text."""
        return self._by_blocks(())

    def whole(self, floats: Collection[int]) -> Cells:
        """Return all the rows. Some columns are read as floats, if all their cells are."""
        block, typed = as_one_block(self._path, self._encoding), self._schema(floats)
        if block and (cells := _quickly(block, self.delimiter, self._first, typed, self._path)):
            return _of_fair_size(cells, len(block))
        listed = list(self._by_blocks(floats))
        if any(batch.table.schema != typed for batch in listed):
            listed = [replace(batch, table=batch.table.cast(pl.String)) for batch in listed]
        return Cells.joined(listed)
