"""Workbooks and JSON Lines, whose cells each have a type of their own."""

import datetime as dt
import json
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl
import python_calamine as calamine

from treewright.errors import FileError, SettingError, listing, not_among
from treewright.reading.cells import Cells, Findings, check_width
from treewright.reading.layout import HEAD, Row, header_of
from treewright.reading.options import Reading, option
from treewright.reading.stream import check_unpacked, whole_text
from treewright.schema import level_of

MOST_CELLS = 100_000_000


def _text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):  # JSON can spell half of a letter
        return cell.encode(errors="replace").decode() if cell else None
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return cell.date().isoformat()
    return json.dumps(cell) if isinstance(cell, list | dict) else level_of(cell)


def _cells(columns: Sequence[Sequence[Any]], lines: Sequence[int]) -> Cells:
    table = {
        str(i): pl.Series([_text(cell) for cell in own], dtype=pl.String)
        for i, own in enumerate(columns)
    }
    stored = {
        str(i): pl.Series([type(cell) in (int, float) for cell in own], dtype=pl.Boolean)
        for i, own in enumerate(columns)
    }
    return Cells(pl.DataFrame(table), pl.Series(lines, dtype=pl.Int64), stored=pl.DataFrame(stored))


def _check_archive(path: Path) -> None:
    """Refuse a workbook that would not fit in memory, before it is opened."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/sheet")):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)', sheet.read(4096))
            width = (
                sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                if corner
                else 0
            )
            if corner and width * int(corner[2]) > MOST_CELLS:
                raise FileError(
                    f"a sheet spans over {MOST_CELLS:,} cells. Delete its far rows and columns"
                )


def _sheet(book: calamine.CalamineWorkbook, wanted: str | int | None) -> calamine.CalamineSheet:
    """Return a sheet by its name or number, or else the largest one that is not hidden."""

    def named(name: str) -> calamine.CalamineSheet:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:
            return book.get_sheet_by_name(name, load_merged_cells=False)

    names, visible = book.sheet_names, calamine.SheetVisibleEnum.Visible
    if wanted is None:
        shown = [own.name for own in book.sheets_metadata if own.visible == visible]
        return max(map(named, shown or names), key=lambda own: own.height * own.width)
    known = {str(place): name for place, name in enumerate(names, 1)}
    known |= {name.casefold(): name for name in names}
    if str(wanted).casefold() not in known:
        raise SettingError(not_among("sheet", wanted, names))
    return named(known[str(wanted).casefold()])


def _rows(sheet: calamine.CalamineSheet) -> list[list[Any]]:
    """Return a sheet's rows. A cell that is merged down a column holds for each of them."""
    rows, (down, across), merges = sheet.to_python(), sheet.start or (0, 0), []
    with suppress(calamine.MergedCellsNotSupported):
        merges = sheet.merged_cell_ranges
    for (top, left), (bottom, right) in merges:
        if left == right and top >= down and 0 <= left - across < sheet.width:
            for row in rows[top - down : bottom - down + 1]:
                row[left - across] = rows[top - down][left - across]
    return rows


def workbook(path: Path, reading: Reading, findings: Findings) -> tuple[Row, Cells]:
    """Return the header and the rows of a sheet."""
    _check_archive(path)
    try:
        with path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        sheet, names = _sheet(book, reading.sheet), book.sheet_names
        rows, first = _rows(sheet), (sheet.start or (0, 0))[0] + 1
    except calamine.CalamineError as error:
        raise FileError(f"it is damaged, cut short or locked ({error}). Save it again") from None
    head = [[_text(cell) for cell in row] for row in rows[:HEAD]]
    if not any(cell and cell.strip() for row in head for cell in row):
        raise FileError(
            f"its sheet {sheet.name!r} is empty. Choose another with {option('sheet', 'NAME')}"
        )
    check_width(len(head[0]))
    place = header_of(head) if reading.header_row is None else max(reading.header_row - first, -1)
    if place >= len(rows):
        raise FileError(f"it has no row {reading.header_row}. Correct {option('header_row', 'N')}")
    findings.about += [f"sheet {sheet.name!r}" + f" of {listing(names)}" * (len(names) > 1)]
    findings.about += [f"names in row {first + place}" if place >= 0 else "no names"]
    header = [_text(cell) if place >= 0 else None for cell in rows[max(place, 0)]]
    columns = list(zip(*rows[place + 1 :], strict=True)) or [()] * len(header)
    return header, _cells(columns, range(first + place + 1, first + len(rows)))


def _constant(word: str) -> float | None:
    return None if word == "NaN" else float(word)


def json_lines(path: Path, reading: Reading, findings: Findings) -> tuple[Row, Cells]:
    """Return the keys and the rows of a file with an object on each line, or a list of objects."""
    text, rows, lines = whole_text(path, reading, findings), list[Any](), list[int]()
    listed = text.lstrip().startswith("[")
    for number, line in enumerate([text] if listed else text.split("\n"), 1):
        try:
            own = json.loads(line if listed else f"[{line}]", parse_constant=_constant)
            if not all(isinstance(row, dict) for row in own):
                raise ValueError("it has no keys")
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            where = getattr(error, "lineno", 1) if listed else number
            raise FileError(f"line {where:,} is not a JSON object ({cause}). Correct it") from None
        rows += own
        lines += range(1, len(own) + 1) if listed else [number] * len(own)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    check_width(len(keys))
    if not keys or len(keys) * len(rows) > 10 * MOST_CELLS:
        raise FileError("it is empty, or its objects share no keys. Export it again")
    return [*map(_text, keys)], _cells([[row.get(key) for row in rows] for key in keys], lines)
