"""C4.5's pair of files: .names declares the columns, and .data or .test holds the rows."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from treewright.errors import FileError, listing
from treewright.reading.cells import Findings, check_width
from treewright.reading.layout import names_of
from treewright.reading.options import Reading, option
from treewright.reading.stream import whole_text

_PIECE = re.compile(r"\\(.)|(\|.*)|([,:]|\.(?=\s|\||$))|([^\\|,:.]+|.)")
_CLASS = "class"


def _pieces(line: str) -> list[tuple[str, str]]:
    """Return a line without its comment, as pairs of a sign and text, one of which is empty."""
    return [
        (sign, escaped + text)
        for escaped, comment, sign, text in _PIECE.findall(line)
        if not comment
    ]


def _tidy(names: list[str]) -> list[str]:
    return [" ".join(name.split()) for name in names]


def _entries(text: str) -> Iterator[tuple[int, list[str], bool]]:
    """Yield each declaration's line, its names, and whether a colon follows the first of them."""
    names, colon, start = [""], False, 0
    for number, line in enumerate([*text.split("\n"), "."], 1):
        for sign, own in [*_pieces(line), ("\n", "")]:
            start = start or (number if own.strip() else 0)
            if sign == "," or (sign == ":" and len(names) == 1):
                colon |= sign == ":"
                names.append("")
            elif sign == "." or (sign == "\n" and names[-1].strip()):  # a list may go on below
                yield from [(start, _tidy(names), colon)] if start else []
                names, colon, start = [""], False, 0
            else:
                names[-1] += sign + own


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line and its cells. A row may end with a full stop."""
    for number, line in enumerate(text.split("\n"), 1):
        cells = [""]
        for sign, own in _pieces(line) if "\\" in line or "|" in line else ():
            cells[-1:] = [cells[-1], ""] if sign == "," else [cells[-1] + sign + own]
        cells = _tidy(cells if "\\" in line or "|" in line else line.split(","))
        if cells != [""]:
            yield number, [*cells[:-1], cells[-1].removesuffix(".").strip()]


def _declared(text: str, name: str) -> list[tuple[str, list[str]]]:
    entries = list(_entries(text))
    for line, names, colon in entries[1:]:
        if not colon or not all(names):
            raise FileError(
                f"line {line} of {name} is not of the form `name: continuous.` or `name: a, b.` "
                f"If that file is only a description, use {option('format', 'csv')} on the data"
            )
    if len(entries) < 2 or entries[0][2]:
        raise FileError(f"{name} should list the classes, and then the columns. Correct it")
    columns = [(names[0], names[1:]) for _, names, _ in entries[1:]]
    check_width(len(columns))
    classes = entries[0][1]
    # C5.0 names one of the columns instead.
    return (
        columns
        if len(classes) == 1 and classes[0] in dict(columns)
        else [*columns, (_CLASS, classes)]
    )


def _typed(cells: pl.Series, kind: list[str], lines: list[int]) -> pl.Series:
    if kind == ["continuous"]:
        values, wanted = cells.cast(pl.Float64, strict=False), "a number"
    elif kind == ["date"]:
        values, wanted = (
            cells.str.replace_all("/", "-").str.to_date("%Y-%m-%d", strict=False),
            "a date",
        )
    elif len(kind) == 1 and re.fullmatch(r"discrete \d+|label|time|timestamp", kind[0]):
        return cells
    else:
        levels = list(dict.fromkeys(level.removeprefix("[ordered] ") for level in kind))
        values, wanted = cells.cast(pl.Enum(levels), strict=False), f"one of {listing(levels)}"
    if (wrong := values.is_null() & cells.is_not_null()).any():
        place = wrong.arg_true()[0]
        raise FileError(
            f"column {cells.name!r} holds {cells[place]!r} on line {lines[place]:,}, which "
            f"is not {wanted}. Correct it"
        )
    return values


def c45_table(path: Path, reading: Reading, findings: Findings) -> pl.DataFrame:
    """Read the rows of a .data or .test file, given either that or its .names."""
    names, data = (
        path.with_suffix(".names"),
        path.with_suffix(".data") if path.suffix == ".names" else path,
    )
    for absent in (own for own in (names, data) if not own.is_file()):
        raise FileError(f"it needs {absent.name} beside it. Put both in one folder")
    columns = _declared(whole_text(names, reading, Findings()), names.name)
    rows = list(_rows(whole_text(data, reading, findings)))
    for line, cells in rows:
        if len(cells) != len(columns):
            raise FileError(
                f"line {line:,} has {len(cells)} cells, where {names.name} declares "
                f"{len(columns)}. Correct it"
            )
    lines, titles = [line for line, _ in rows], names_of([name for name, _ in columns], findings)
    return pl.DataFrame(
        [
            _typed(
                pl.Series(
                    title,
                    [None if row[i] in ("?", "N/A", "") else row[i] for _, row in rows],
                    pl.String,
                ),
                kind,
                lines,
            )
            for i, (title, (_, kind)) in enumerate(zip(titles, columns, strict=True))
            if kind != ["ignore"]
        ]
    )
