"""Telling a stray spelling of a level from a level of its own."""

import unicodedata

import polars as pl

TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "faux", "falso"), False),
}
_SHORTEST_WORD = 4
_STRAY = 0.1
"""A spelling with less than this share of the commonest one's rows is a slip."""


def folded(text: str) -> str:
    """Return a label without its case, spare spaces, full stop and form of accents."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain.removesuffix(".") or plain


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


def tidied(cells: pl.Series, merge: bool) -> tuple[pl.Series, dict[str, str]]:
    """Return text with one form of each accent and, if asked, with strays merged; and those."""
    counts = cells.drop_nulls().alias("cell").value_counts(name="count")
    normal = pl.col("cell").str.normalize("NFC").str.strip_chars("\x00")
    counts = counts.with_columns(normal=normal)
    changes = dict(
        counts.filter(pl.col("cell") != pl.col("normal")).select("cell", "normal").rows()
    )
    merged: dict[str, str] = {}
    if merge:
        key = pl.col("normal").str.normalize("NFKC").str.to_lowercase()
        key = key.str.replace_all(r"\s\s+|[\t\n]", " ").str.strip_suffix(".")
        totals = counts.group_by("normal").agg(pl.col("count").sum()) if changes else counts
        alike = totals.with_columns(key=key).filter(
            pl.col("key").is_duplicated(), pl.col("key") != ""
        )
        groups: dict[str, list[tuple[str, int]]] = {}
        for own, text, count in alike.sort("count", "normal", descending=True)[
            "key", "normal", "count"
        ].rows():
            groups.setdefault(own, []).append((text, count))
        merged = {text: group[0][0] for group in groups.values() for text in _strays(group)}
    changes = {old: merged.get(new, new) for old, new in changes.items()} | merged
    return cells.replace(changes) if changes else cells, merged
