"""Numbers as people write them: with either decimal mark, thousands marks and signs of money."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

import polars as pl

_MONEY = r"[$€£¥₹₽₩]|US\$|R\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK|kr|zł|Kč"
_AFFIX = re.compile(rf"({_MONEY}|%)|\d\s([^\W\d_][^\s\d]{{0,5}})$")
_WORD, _DIGIT = re.compile(rf"(?!{_MONEY}|(?i:inf))[A-Za-z]"), re.compile(r"\d")
_GAPS = " \u00a0\u202f\u2009'’"
_MANY = 10
WIDE_DIGIT = "[０-９]"


def affix_of(cells: Iterable[str]) -> str:
    """Return the one sign of money, percent sign or unit that some distinct cells carry, if any."""
    found = [_AFFIX.search(cell) for cell in cells if _DIGIT.search(cell)]
    signs, units = (Counter(own[group] for own in found if own and own[group]) for group in (1, 2))
    if signs:
        return max(sorted(signs), key=signs.__getitem__)
    # A few values such as "2 rooms" are as well left as levels.
    return next(iter(units)) if len(units) == 1 and units.total() == len(found) > _MANY else ""


def _pattern(mark: str, affix: str) -> str:
    """Return what numbers with a decimal mark look like, for both Polars and `re`."""
    point, other = (r"\.", ",") if mark == "." else (",", r"\.")
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+" for gap in (other, f"[{_GAPS}]"))
    grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (mark == ".")  # lakhs and crores
    digits = rf"(?:(?:{grouped}|[0-9]+)(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    extra = rf"(?:\s?{pl.escape_regex(affix)}\s?)?" if affix else ""
    signed = rf"[-+−–]?{extra}{digits}|{extra}[-+−–]{digits}|{extra}\({extra}{digits}{extra}\)"
    return rf"^(?:(?:{signed}){extra}|{extra}{digits}{extra}-|[-+]?(?i:inf|infinity))$"


def fitting(cells: pl.Series, mark: str, affix: str) -> pl.Series:
    """Return which cells are numbers with a decimal mark."""
    return cells.str.contains(_pattern(mark, affix))


def are_mostly_numbers(counts: Counter[str], marks: str) -> bool:
    """Return whether at least half of some counted cells are numbers with one decimal mark."""
    words = sum(count for cell, count in counts.items() if _WORD.match(cell))
    if 2 * words > counts.total() or not _DIGIT.search(text := "".join(counts)):
        return False
    if re.search(WIDE_DIGIT, text):
        counts = Counter(normalize("NFKC", cell) for cell in counts.elements())
    affix = affix_of(counts)
    fits = (filter(re.compile(_pattern(mark, affix)).match, counts) for mark in marks)
    return any(2 * sum(map(counts.__getitem__, own)) >= counts.total() for own in fits)


def plain(cells: pl.Series, mark: str, affix: str) -> pl.Series:
    """Rewrite numbers that fit a decimal mark as Python would write them."""
    other = "," if mark == "." else "."
    cells = cells.str.replace_all(other, "", literal=True)
    cells = cells if mark == "." else cells.str.replace(mark, ".", literal=True)
    cells = cells.str.strip_chars(affix + _GAPS) if len(affix) == 1 else cells
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells
    changes = dict.fromkeys([*_GAPS, ")", *[affix] * bool(affix)], "") | dict.fromkeys("(−–", "-")
    cells = cells.str.replace_many(changes)
    return cells.str.replace(r"^(.*)-$", "-${1}") if cells.str.ends_with("-").any() else cells


def could_be_thousands(cells: pl.Series) -> bool:
    """Return whether every point in some plain numbers might as well be a thousands mark."""

    def unsure(own: pl.Series) -> bool:
        return bool(own.str.contains(r"^[-+]?(?:[0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})$").all())

    return (
        unsure(cells.head(200))
        and bool(cells.str.contains(".", literal=True).any())
        and unsure(cells)
    )
