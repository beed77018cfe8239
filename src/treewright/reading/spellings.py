"""Telling a stray spelling of a level from a level of its own."""

import unicodedata
from collections.abc import Sequence

import polars as pl

from treewright.reading.markers import marker_values

TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "faux", "falso"), False),
}
_SHORTEST_WORD = 4
_FEW = 500
_STRAY = 0.1
"""A spelling with less than this share of the commonest one's rows is a slip."""


def folded(text: str) -> str:
    """Return a label without its case, spare spaces, full stop and form of accents."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain.removesuffix(".") or plain


def truths_of(levels: Sequence[str]) -> list[bool] | None:
    """Return what each of two levels means, if they are a word for true and a word for false."""
    words = [folded(level) for level in levels[:3]]
    truths = [TRUTHS[word] for word in words if word in TRUTHS and word.isalpha()]
    return truths if len(levels) == 2 and sorted(truths) == [False, True] else None


def _strays(group: list[tuple[str, int]]) -> list[str]:
    """Return the spellings to merge into the first of a group, which is the commonest."""
    (usual, most), others = group[0], group[1:]
    rare = [text for text, count in others if count < _STRAY * most or count == 1 < most]
    regular = all(
        text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text, _ in group
    )
    word = len(usual) >= _SHORTEST_WORD or (len(usual) > 1 and folded(usual) in TRUTHS)
    # Where two spellings of a code are both common, case carries the meaning for all of them.
    return [text for text, _ in others] if (word and regular) or len(rare) == len(others) else []


def _merges(cells: pl.Series, forms: pl.DataFrame) -> dict[str, str]:
    """Return the usual spelling for each stray one, given each distinct cell's normal form."""
    key = pl.col("normal").str.normalize("NFKC").str.to_lowercase()
    key = key.str.replace_all(r"\s\s+|[\t\n]", " ").str.strip_suffix(".")
    keys = forms.select(pl.col("normal").drop_nulls().unique()).with_columns(key=key)
    alike = keys.filter(pl.col("key").is_duplicated(), pl.col("key") != "")
    if not alike.height:
        return {}
    counts = cells.alias("cell").value_counts(name="count").join(forms, "cell")
    counts = counts.group_by("normal").agg(pl.col("count").sum()).join(alike, "normal")
    groups: dict[str, list[tuple[str, int]]] = {}
    for text, count, own in counts.sort("count", "normal", descending=True).rows():
        groups.setdefault(own, []).append((text, count))
    return {text: group[0][0] for group in groups.values() for text in _strays(group)}


def without(cells: pl.Series, words: Sequence[str]) -> pl.Series:
    """Return cells without outer spaces, with null for some words."""
    cell = pl.first().str.strip_chars()
    return cells.to_frame().select(pl.when(~cell.is_in(words)).then(cell)).to_series()


def blanked(column: pl.Series, words: Sequence[str]) -> pl.Series:
    """Return a column of any kind with null for some words. Among numbers, -99 is also -99.0."""
    if column.dtype == pl.String:
        return without(column, words)
    if column.dtype in (pl.Enum, pl.Categorical):
        marks = column.cast(pl.String).is_in(words)
    elif column.dtype.is_numeric():
        marks = column.cast(pl.Float64).is_in(marker_values("numeric", words))
    elif column.dtype == pl.Date:
        marks = column.to_physical().cast(pl.Float64).is_in(marker_values("date", words))
    else:
        return column
    return column.to_frame().select(pl.when(~marks).then(column).alias(column.name)).to_series()


def _are_tidy(levels: set[str], blanks: Sequence[str]) -> bool:
    plain = all(own.isascii() and own.isprintable() and own == own.strip() for own in levels)
    return plain and len(set(map(folded, levels))) == len(levels) and not {"", *blanks} & levels


def tidied(
    cells: pl.Series, blanks: Sequence[str], merge: bool
) -> tuple[pl.Series, dict[str, str]]:
    """Return text with one form of each accent and, if asked, with strays merged; and those."""
    distinct = cells.unique()
    if len(distinct) <= _FEW and _are_tidy({*distinct.to_list()} - {None}, blanks):
        return cells, {}
    distinct = distinct.drop_nulls()
    normal = without(distinct, ["", *blanks]).str.normalize("NFC").str.strip_chars("\x00")
    forms = pl.DataFrame({"cell": distinct, "normal": normal})
    merged = _merges(cells, forms) if merge else {}
    normal = normal.replace(merged) if merged else normal
    changed = distinct.ne_missing(normal)
    if changed.any():
        cells = cells.replace(distinct.filter(changed), normal.filter(changed))
    return cells, merged
