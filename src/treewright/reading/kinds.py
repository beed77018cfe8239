"""Typing text: what a column of cells holds, and its values."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

import polars as pl

from treewright.errors import DataError
from treewright.reading import numbers, times
from treewright.reading.options import Reading, option
from treewright.reading.spellings import TRUTHS, without
from treewright.schema import Kind

BLANK_WORDS = (
    *("", "?", ".", "-", "--", "–", "—", "\\N"),
    *("NA", "N/A", "n/a", "na", "N.A.", "n.a.", "NaN", "nan", "NaT", "null", "NULL", "None"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
)
"""These are blanks among numbers and dates. Among text, they are levels like any other."""

_SAMPLE = 300
_MANY = 10
_EXAMPLES: dict[Kind, str] = {
    "numeric": "a number",
    "date": "a date such as 2024-12-31",
    "datetime": "a date and time such as 2024-12-31 23:59:00",
    "time": "a time such as 23:59:00",
    "duration": "a span such as 26:00:00",
}
_SHORT = 20_000
_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|$)){4}")
_TIMES: dict[Kind, float] = {"datetime": 0.5, "time": 0.1, "duration": 0.5}
"""The kinds of time in the order they are tried, and the share of cells that may not fit each."""
_QUESTIONS = {
    "decimal": ("the decimal mark is a point or a comma", "."),
    "dates": ("the day or the month comes first", "dmy"),
}


class Attempt(NamedTuple):
    """A column read one way."""

    values: pl.Series
    misfits: pl.Series = pl.Series(dtype=pl.UInt32)
    """The positions of the cells that are neither values nor blanks."""


class Guess(NamedTuple):
    """A column read in each way that fits it best, by the value of an option."""

    kind: Kind
    question: str
    attempts: Mapping[str, Attempt]
    """With one key, the column settles its question. With the key "", it does not raise it."""

    @property
    def evidence(self) -> dict[str, str]:
        """What the column says about its file."""
        key, *others = self.attempts
        return {self.question: key} if key and not others else {}


def _attempt(values: pl.Series, cells: pl.Series) -> Attempt:
    complete = values.null_count() == cells.null_count()
    return (
        Attempt(values)
        if complete
        else Attempt(values, (values.is_null() & cells.is_not_null()).arg_true())
    )


def _best(kind: Kind, question: str, attempts: dict[str, Attempt]) -> Guess:
    fewest = min(len(attempt.misfits) for attempt in attempts.values())
    best = {key: attempt for key, attempt in attempts.items() if len(attempt.misfits) == fewest}
    first, *others = best.values()
    same = others and others[0].values.equals(first.values)
    return Guess(kind, question, {"": first} if same else best)


def _whole_if_so(values: pl.Series, text: pl.Series) -> pl.Series:
    head = values.head(_SAMPLE)
    if not (head == head.floor()).all() or not (values == values.floor()).all():
        return values
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() > values.null_count() and (values.abs() < 2**53).all():
        whole = values.cast(pl.Int64)
    return whole if whole.null_count() == values.null_count() else values


def _sample(cells: pl.Series) -> pl.Series:
    """Return some cells from all over a column."""
    return cells.gather_every(len(cells) // _SAMPLE) if len(cells) >= 2 * _SAMPLE else cells


def _counted(cells: pl.Series, blanks: list[str]) -> Counter[str]:
    """Count a few cells without their outer spaces. Python is done before a query could start."""
    counts = Counter(map(str.strip, filter(None, cells.to_list())))
    for word in counts.keys() & blanks:
        del counts[word]
    return counts


def _plain_numbers(cells: pl.Series, stored: pl.Series | None, reading: Reading) -> Guess | None:
    """Read numbers, if all are written as Python would, and their points cannot be thousands."""
    head = cells.head(_SAMPLE)
    for dtype in (pl.Int64, pl.Float64) if reading.decimal != "," else (pl.Int64,):
        if head.cast(dtype, strict=False).null_count() > head.null_count():
            continue
        if (values := cells.cast(dtype, strict=False)).null_count() > cells.null_count():
            continue
        marked = False
        if dtype == pl.Float64:
            written = cells if stored is None else cells.filter(~stored)
            if not reading.decimal and numbers.could_be_thousands(written):
                return None
            values = _whole_if_so(values.fill_nan(None), cells)
            marked = values.dtype == pl.Float64 and written.str.contains(".", literal=True).any()
        return Guess("numeric", "decimal", {"." if marked else "": Attempt(values)})
    return None


def _with_mark(
    cells: pl.Series, stored: pl.Series | None, mark: str, affix: str, reading: Reading
) -> Attempt:
    fits, text = numbers.fitting(cells, mark, affix), numbers.plain(cells, mark, affix)
    text = text if fits.all() else text.set(~fits.fill_null(False), None)
    text = text if stored is None else cells.zip_with(stored, text)
    values = text.cast(pl.Float64, strict=False)
    if affix == "%" and not reading.percent:
        bare = values.is_between(0, 1, "none") & ~cells.str.contains("%")
        if bare.any():
            raise DataError(
                f"Column {cells.name!r} holds percentages, and also {cells.filter(bare)[0]!r}. "
                f"Say whether 12% is 0.12 or 12, as with {option('percent', 'fraction')}."
            )
    if affix == "%" and reading.percent == "fraction":
        hundredths = (text + "e-2").cast(pl.Float64, strict=False).fill_null(values / 100)
        values = hundredths.zip_with(cells.str.contains("%").fill_null(False), values)
        text += "%"
    return _attempt(_whole_if_so(values, text), cells)


def _numbers(cells: pl.Series, stored: pl.Series | None, reading: Reading) -> Guess:
    """Read numbers. Those that a workbook `stored` as numbers say nothing about decimal marks."""
    if found := _plain_numbers(cells, stored, reading):
        return found
    sample = _sample(cells if cells.count() > len(cells) / 10 else cells.drop_nulls()).drop_nulls()
    written = sample if stored is None else _sample(cells.filter(~stored))
    affix, attempts = numbers.affix_of(set(sample.to_list())), {}
    fits = {mark: numbers.fitting(written, mark, affix).sum() for mark in reading.decimal or ".,"}
    for mark in sorted(fits, key=fits.__getitem__, reverse=True):
        attempts[mark] = _with_mark(cells, stored, mark, affix, reading)
        if len(misfits := attempts[mark].misfits):
            if cells.gather(misfits).str.contains(numbers.WIDE_DIGIT).any():
                return _numbers(cells.str.normalize("NFKC"), stored, reading)
        elif min(fits.values()) < fits[mark]:  # the other mark cannot do as well
            break
    return _best("numeric", "decimal", dict(sorted(attempts.items(), reverse=True)))


def _times(cells: pl.Series, kind: Kind, reading: Reading) -> Guess:
    distinct, dated = cells.unique(), kind in ("date", "datetime")
    ordered = dated and distinct.str.contains(r"^\D*\d\d?[-/.] ?\d\d?[-/.]").any()
    # Nobody who writes a date with points puts the month first.
    orders = ["dmy"] if distinct.str.contains(times.DOTTED).all() else ["dmy", "mdy"]
    orders = [reading.dates] if reading.dates else orders
    attempts = {
        o: _attempt(times.read_as(cells, kind, o), cells) for o in (orders if ordered else [""])
    }
    return _best(kind, "dates", attempts)


def read_as(
    cells: pl.Series, kind: Kind, reading: Reading, stored: pl.Series | None = None
) -> Guess:
    """Read text as numbers, dates or times."""
    if not reading.blanks:
        if kind == "numeric" and (found := _plain_numbers(cells, stored, reading)):
            return found
        if kind in ("date", "datetime") and (values := times.iso(cells)) is not None:
            return Guess(kind, "dates", {"": _attempt(values, cells)})
    cells = without(cells, [*BLANK_WORDS, *reading.blanks])
    return _numbers(cells, stored, reading) if kind == "numeric" else _times(cells, kind, reading)


def _are_truths(words: Iterable[str]) -> bool:
    """Return whether words are true and false. Yes and no alone are good names for levels."""
    own = {word.lower() for word in words}
    return own <= TRUTHS.keys() and (own == {"t", "f"} or any(len(word) > 3 for word in own))


def _truths(cells: pl.Series) -> pl.Series | None:
    words = {word: word.lower() for word in cells.drop_nulls().unique()}
    if not _are_truths(words):
        return None
    return cells.replace_strict(
        {word: TRUTHS[low] for word, low in words.items()}, return_dtype=pl.Boolean
    )


def _are_codes(cells: pl.Series) -> bool:
    """Return whether some whole numbers have leading zeros, as 007 does."""
    odd = cells.filter(cells < "1")  # spaces and zeros sort first
    return odd.str.contains(r"^\s*0\d").any() and not cells.str.contains(r"\d[.,]\d*[1-9]").any()


def _are_long_codes(sample: Collection[str]) -> bool:
    """Return whether some cells are network addresses, or have more digits than a number keeps."""
    digits = "".join(sample)
    whole = digits.isascii() and digits.isdigit() and max(map(Decimal, sample)) >= 2**63
    return whole or all(map(_ADDRESS.fullmatch, sample))


def _bare_counts(cells: pl.Series) -> Guess | None:
    """Read a short column of whole numbers that are written as Python would.

    Each of the other checks costs more to start than to run, and a table may have thousands.
    """
    if len(cells) > _SHORT or not cells.count() or (cells[0] or "")[:1].isalpha():
        return None
    values = cells.cast(pl.Int64, strict=False)
    if values.count() < cells.count() or not values.cast(pl.String).equals(cells):
        return None
    return Guess("numeric", "decimal", {"": Attempt(values)})


def guess(cells: pl.Series, reading: Reading, stored: pl.Series | None = None) -> Guess | None:
    """Return the kind that most of a column's cells fit, or None for text."""
    if not reading.blanks and (found := _bare_counts(cells)):
        return found
    words = [*BLANK_WORDS, *reading.blanks]
    counts = _counted(_sample(cells), words)
    if counts.total() <= _MANY and len(cells) >= 2 * _SAMPLE:
        counts = _counted(without(cells, words).drop_nulls().head(_SAMPLE), words)
    if _are_truths(counts) and (truths := _truths(without(cells, words))) is not None:
        return Guess("boolean", "", {"": Attempt(truths)})
    marks = (reading.decimal or ".,") + "." * (stored is not None and stored.any())
    if numbers.are_mostly_numbers(counts, marks):
        if _are_long_codes(counts):
            return None
        found = read_as(cells, "numeric", reading, stored)
        whole = next(iter(found.attempts.values())).values.dtype == pl.Int64
        return None if whole and _are_codes(cells) else found
    for kind, slack in _TIMES.items() if times.may_be_times(counts) else ():
        sample = pl.Series(cells.name, list(counts.elements()))
        trial = next(iter(read_as(sample, kind, reading).attempts.values()))
        if len(trial.misfits) <= slack * len(sample):
            return read_as(cells, kind, reading)
    return None


def place_of(lines: pl.Series | None, position: int) -> str:
    """Say where in its file a cell is."""
    return "" if lines is None else f" on line {lines[position]:,}"


def settled(
    found: Guess, cells: pl.Series, evidence: Mapping[str, str], lines: pl.Series | None
) -> Attempt:
    """Choose among a column's readings by what the rest of its file says."""
    if found.question == "dates":
        times.doubt_century(cells, next(iter(found.attempts.values())).values)
    if len(found.attempts) == 1:
        return next(iter(found.attempts.values()))
    one, other = found.attempts.values()
    position = int(one.values.ne_missing(other.values).arg_max() or 0)
    if (key := evidence.get(found.question)) in found.attempts:
        return found.attempts[str(key)]
    if len(one.misfits) and not one.misfits.equals(other.misfits):
        first, second = sorted(
            min(set(a.misfits) - set(b.misfits)) for a, b in ((one, other), (other, one))
        )
        raise DataError(
            f"Column {cells.name!r} holds both {cells[first]!r}{place_of(lines, first)} and "
            f"{cells[second]!r}{place_of(lines, second)}. Write them all in one way."
        )
    if found.question == "decimal" and "." in cells[position] and "points" not in evidence:
        return one
    question, value = _QUESTIONS[found.question]
    raise DataError(
        f"Column {cells.name!r} holds {cells[position]!r}{place_of(lines, position)}, and "
        f"nothing in the file shows whether {question}. Say which, as with "
        f"{option(found.question, value)}."
    )


def misfit(cells: pl.Series, kind: Kind, attempt: Attempt, lines: pl.Series | None) -> str:
    """Name the first cell that does not fit a kind."""
    position, more = attempt.misfits[0], len(attempt.misfits) - 1
    wanted = _EXAMPLES["date" if kind == "datetime" and ":" not in cells[position] else kind]
    return (
        f"Column {cells.name!r} holds {cells[position][:80]!r}{place_of(lines, position)}, which "
        f"is not {wanted}{f', and {more:,} more such cells' * bool(more)}."
    )


def is_stray(attempt: Attempt) -> bool:
    """Return whether a column's misfits are slips, and not levels such as "5+" beside 1 to 4."""
    count, values = len(attempt.misfits), attempt.values.drop_nulls()
    varied = values.n_unique() > _MANY
    return (
        10 * count <= len(values)
        if varied
        else (count == 1 and len(values) >= 2 * _MANY) or (count == 1 and values.dtype != pl.Int64)
    )


def parse(cells: pl.Series, kind: Kind) -> pl.Series:
    """Read text as numbers, dates or times, or name the first cell that is not one."""
    attempt = settled(read_as(cells, kind, Reading()), cells, {}, None)
    if len(attempt.misfits):
        raise DataError(f"{misfit(cells, kind, attempt, None)} Correct it or leave the cell empty.")
    return attempt.values
