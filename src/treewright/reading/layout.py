"""Finding the table among titles, empty rows, notes and totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.errors import FileError, counted, warn
from treewright.reading.cells import Cells, Findings, repeated
from treewright.reading.kinds import BLANK_WORDS, place_of
from treewright.reading.options import Reading, option

Row = Sequence[str | None]

HEAD = 80
"""The header is looked for in this many rows."""

_TAIL = 30
_NARROW = 3
_SHORT = 20_000
_FIGURE = re.compile(r"[\s($€£+−-]*\d[\d\s.,:/'%$€£)eE+T-]*")
_SUM = r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|totale|totaal|sum|summe|gesamt)"
_TOTAL = rf"(?i)^\s*{_SUM}(?:\s*[:(].*|\s*)$"
MEAN = r"(?i)^\s*(?:average|mean)(?:\s*[:(].*|\s*)$"
_A_WORD = r"(?i)^\s*(?:average|mean|total|sum)\s*$"
_OF_A_GROUP = rf"{_TOTAL}|{MEAN}|\s(?:sub-?)?total:?\s*$|^\s*(?:sub-?)?total\s"


def _filled(row: Row) -> int:
    cells = list(filter(None, row))
    return len(cells) - sum(map(str.isspace, cells))


def _is_figure(cell: str | None) -> bool:
    return bool(cell and len(cell) < 40 and _FIGURE.fullmatch(cell))


def _under_figures(rows: Sequence[Row], place: int) -> list[str]:
    """Return those of a row's cells that have mostly figures below them."""
    below, found = [row for row in rows[place + 1 : place + 21] if _filled(row)], []
    for column, cell in enumerate(rows[place][:200]):
        cells = [
            own
            for row in below
            for own in row[column : column + 1]
            if own and own.strip() not in BLANK_WORDS
        ]
        if (
            cell
            and cell.strip() not in BLANK_WORDS
            and sum(map(_is_figure, cells)) > 0.75 * len(cells)
        ):
            found.append(cell)
    return found


def _is_heading(rows: Sequence[Row], place: int) -> bool:
    cells = _under_figures(rows, place) if place < len(rows) else []
    return bool(cells) and not any(map(_is_figure, cells))


def _recurs(rows: Sequence[Row], place: int) -> bool:
    """Return whether any of a row's cells comes again below it, as levels do and names do not."""
    cells = {(column, cell) for column, cell in enumerate(rows[place]) if cell}
    return any(cells.intersection(enumerate(row)) for row in rows[place + 1 :])


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of cells among rows that are more than a title."""
    full = (row for row in rows if _filled(row[:9]) > 1 or _filled(row) > 1)
    counts = Counter(map(len, full)) or Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def header_of(rows: Sequence[Row]) -> int:
    """Return which of a file's first rows holds the column names."""
    width, filled = usual_width(rows), [_filled(row) for row in rows]
    least = max(min(2, max(filled)), 0.6 * sorted(filled)[len(filled) * 3 // 4])
    found = next(place for place, count in enumerate(filled) if count)
    for place in (place for place, count in enumerate(filled) if count >= least):
        later = range(place + 1, min(place + 13, len(rows)))
        starts = [own for own in later if filled[own] and not filled[own - 1]]
        fuller = [own for own in later if filled[own] > filled[place]][:1]
        padded = not _filled(rows[place][-1:])
        better = any(
            filled[own] >= filled[place]
            and (
                _is_heading(rows, own)
                or len(rows[place]) < width - 1
                or (padded and own in starts and filled[own] > filled[place])
            )
            for own in (*starts, *fuller)
        )
        if not better:
            found = place
            break
    cells, above = _under_figures(rows, found), rows[found - 1] if found else ()
    numeric = bool(cells) and all(map(_is_figure, cells))
    if (
        len(above) == width
        and _filled(above if numeric else above[1:])
        and (numeric or _recurs(rows, found))
    ):
        return found - 1  # most of the names are empty
    if numeric and (len(set(cells)) < len(cells) or any(re.search(r"\d[.,]\d", c) for c in cells)):
        raise FileError(
            "its first row looks like data, not like column names. Add names, or use "
            f"{option('header_row', '0')} for none, or 1 if those are the names"
        )
    return found


def names_of(header: Row, findings: Findings) -> list[str]:
    """Return distinct names, without spare spaces."""
    given = [" ".join(unicodedata.normalize("NFC", cell or "").split()) for cell in header]
    taken, turns, names = set(given), Counter[str](), []
    for place, own in enumerate(given, 1):
        name = own or f"column_{place}"
        turns[name] += 1
        while (turns[own] > 1 or not own) and name in taken:
            name = f"{own}_{turns[own]}" if own else f"{name}_"
            turns[own] += name in taken
        if own and name != own:
            findings.notes.append(f"Another column named {own!r} is now {name!r}.")
        taken.add(name)
        names.append(name)
    return names


def _empty_places(columns: Iterable[pl.Series], height: int) -> pl.Series:
    """Return the positions of the rows that are empty in some columns."""
    places = None
    for column in sorted(columns, key=lambda own: (own.dtype == pl.String, own.null_count())):
        if places is None and column.dtype == pl.String:
            spaced = column < "!"  # spaces sort before any other sign
            if not (spaced.has_nulls() or spaced.any()):
                return pl.Series(dtype=pl.UInt32)
            places = spaced.fill_null(True).arg_true()
        own = column if places is None else column.gather(places)
        blank = (
            own.str.strip_chars().fill_null("") == "" if own.dtype == pl.String else own.is_null()
        )
        places = blank.arg_true() if places is None else places.filter(blank)
        if not len(places):
            break
    return pl.int_range(height, eager=True) if places is None else places


def _marked(places: pl.Series, height: int) -> pl.Series:
    marks = repeated(False, height)
    return marks.scatter(places, True) if len(places) else marks


def _empty_rows(table: pl.DataFrame) -> pl.Series:
    return _marked(_empty_places(table, table.height), table.height)


def _is_note(row: Row, above: Sequence[Row], regular: bool) -> bool:
    """Return whether a row at the end is a note. A `regular` one has the table's width."""
    column, text = next((i, cell.strip()) for i, cell in enumerate(row) if cell and cell.strip())
    data = [place for place, own in enumerate(above) if _filled(own) > 1]
    if not data or _is_figure(text) or text in BLANK_WORDS:
        return False
    apart = any(not _filled(own) for own in above[data[-1] :])
    wordy = any(len((above[place][column] or "").split()) > 1 for place in data) and regular
    prose = len(text.split()) > 2 and not wordy
    prose |= text[0] in "#*`(" or bool(re.search(r"(?i): |\d rows?\b", text))
    alone = _filled(row) == 1 and not any(cell for place in data for cell in above[place][:column])
    if not regular:
        return prose or apart or alone
    figures = all(_is_figure(above[place][column]) for place in data if above[place][column])
    return alone and (apart or figures or (prose and len(row) > _NARROW))


def _footer(tail: Cells) -> int:
    """Return how many of some last rows are notes, or empty."""
    last = tail.table.row(-1) if len(tail) and tail.fields is None else ()
    if _filled([str(cell) for cell in last if cell is not None]) > 1:
        return 0
    rows, fields = tail.table.cast(pl.String).rows(), tail.with_fields().to_list()
    for place in range(len(rows) - 1, -1, -1):
        if _filled(rows[place]) and not _is_note(
            rows[place], rows[:place], fields[place] == tail.table.width
        ):
            return len(rows) - 1 - place
    return len(rows)


def _are_means(column: pl.Series, rows: Array, labelled: Array) -> bool:
    """Return whether most of some rows hold the mean of the unlabelled rows above them."""
    digits = column.cast(pl.String).str.replace_all(r"[^\d,.-]", "")
    above = labelled - np.arange(len(labelled))
    ends = above[labelled.searchsorted(rows)]
    starts = np.append(0, above)[above.searchsorted(ends)]
    for thousands in ",.":
        text = digits.str.replace_all(thousands, "", literal=True).str.replace(",", ".")
        values = text.cast(pl.Float64, strict=False).to_numpy()
        data, own = np.delete(values, labelled), values[rows]
        sums, counts = (np.append(0, np.nancumsum(part)) for part in (data, data == data))
        means = (sums[ends] - sums[starts]) / np.maximum(counts[ends] - counts[starts], 1)
        fits = np.isclose(own, means, 0.02) | (own == np.floor(means + 0.5))
        if len(np.unique(data)) > 1 and (fits & (own != 0)).mean() > 0.75:
            return True
    return False


def _levels(table: pl.DataFrame, column: pl.Series, labelled: pl.Series) -> set[int]:
    """Return the rows whose label, such as "average", is a value like any other."""
    labels, kept = column.gather(labelled), set[int]()
    for label in labels.filter(labels.str.contains(_A_WORD)).unique():
        rows = labelled.filter(labels == label).cast(pl.Int64).to_numpy()
        among = labelled.cast(pl.Int64).to_numpy()
        if (column == label).sum() <= len(rows) + 2:  # no row with other text has it
            rating = len(rows) > 2 and re.match(MEAN, label)
            if not rating or any(_are_means(own, rows, among) for own in table):
                continue
            warn(f"Rows labelled {label!r} hold no mean of those above, so they are kept as data.")
        kept.update(rows.tolist())
    return kept


def _totals(cells: Cells, at_end: bool) -> pl.Series:
    """Mark the rows that are labelled as totals, and have no other text."""
    height, places = len(cells), set[int]()
    text = [c for c in cells.table if c.dtype == pl.String and c.null_count() < height]
    titled = text[:2] if cells.table.width > 1 else []
    if height <= _SHORT:  # reading every label is quicker than finding the rows to look at
        titled = [column for column in titled if column.str.contains(_OF_A_GROUP).any()]
    wordy = [
        c for c in text if titled and not any(map(_is_figure, c.head(500).drop_nulls().head(5)))
    ]
    for column in titled:
        if others := [c for c in wordy if c is not column]:
            bare = _empty_places(others, height)
            found = bare.filter(column.gather(bare).str.contains(_OF_A_GROUP))
            places |= set(found) - _levels(cells.table, column, found)
        if at_end and column.tail(2).str.contains(_TOTAL).any():
            labelled = set(column.str.contains(_TOTAL).arg_true()) - places
            words = {(c[place] or "").strip().title() for c in others for place in labelled}
            last = min(labelled, default=height) >= height - 2
            places |= labelled if last and words <= {*BLANK_WORDS, "All"} else set()
    return _marked(pl.Series(sorted(places), dtype=pl.Int64), height)


def without_headers(cells: Cells, header: Row, findings: Findings) -> Cells:
    """Leave out rows that repeat the header, as in files that were joined."""
    named = [(column, name) for column, name in zip(cells.table, header, strict=True) if name]
    again = repeated(len(named) > 1, len(cells))
    for column, name in sorted(named, key=lambda pair: pair[0].dtype == pl.String):
        if column.dtype != pl.String or not (again := again & (column == name)).any():
            return cells
    if not again.any():
        return cells
    where = place_of(cells.lines, again.arg_true()[0])
    findings.notes.append(f"Left out the names where they come again, first{where}.")
    return cells[~again.fill_null(False)]


def _checked(cells: Cells, scoring: bool, at_end: bool, reading: Reading) -> Cells:
    """Leave out empty rows and totals, and refuse a row with the wrong number of cells."""
    width, empty = cells.table.width, _empty_rows(cells.table)
    if width == 1 or (scoring and width <= _NARROW):  # there, a row may well be all blanks
        empty &= cells.with_fields() < width * (width > 1)
    cells = cells[~empty] if empty.any() else cells
    if reading.footer_rows is None and (totals := _totals(cells, at_end)).any():
        leave_out_totals(int(totals.sum()), place_of(cells.lines, totals.arg_true()[0]))
        cells = cells[~totals]
    if cells.fields is not None and (wrong := (cells.fields != width) & (cells.fields > 0)).any():
        place = wrong.arg_true()[0]
        count = cells.fields[place]
        remedy = (
            "Put quotes around a cell that holds the delimiter"
            if count > width
            else "Add the missing cells"
        )
        raise FileError(
            f"the row{place_of(cells.lines, place)} has {counted(count, 'cell')}, where the "
            f"header has {width}. {remedy}, or set {option('delimiter', 'CHAR')}"
        )
    return replace(cells, fields=None)


def leave_out_totals(count: int, where: str) -> None:
    """Say that totals were found."""
    warn(
        f"Left out {counted(count, 'row')} of totals{where}. To keep every row, use "
        f"{option('footer_rows', '0')}."
    )


def body(
    batches: Iterable[Cells], reading: Reading, findings: Findings, scoring: bool
) -> Iterator[Cells]:
    """Yield the rows of the table, in at least one batch, from the rows below its header."""
    held, tail = None, _TAIL + (reading.footer_rows or 0)
    for batch in batches:
        if held is not None and len(held) > 4 * tail:
            yield _checked(held[: len(held) - tail], scoring, False, reading)
            held = held[len(held) - tail :]
        held = batch if held is None else Cells.joined([held, batch])
    assert held is not None
    end = len(held) - _footer(held[-_TAIL:]) if reading.footer_rows is None else len(held)
    dropped = held[end:]
    if len(dropped) and len(filled := (~_empty_rows(dropped.table)).arg_true()):
        findings.notes.append(
            f"Left out a note{place_of(dropped.lines, filled[0])}, below the table."
        )
    elif scoring and 1 < held.table.width <= _NARROW:
        end = len(held)
    last = _checked(held[:end], scoring, True, reading) if not reading.footer_rows else held
    if reading.footer_rows:
        kept = (~_empty_rows(held.table)).arg_true()[: -reading.footer_rows]
        last = _checked(held[: kept[-1] + 1 if len(kept) else 0], scoring, True, reading)
    yield last
