"""Words that stand for a blank, and the values that they are in each kind of column."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress

from treewright.schema import Column, Kind

_CODE = re.compile(r"[-+]?[0-9]+(?:\.[0-9]{1,2})?")
_EPOCH = dt.date(1970, 1, 1)


def marker_values(kind: Kind, words: Sequence[str]) -> list[float]:
    """Return the numbers among some words or, as days since 1970, the dates like 9999-12-31."""
    values = [float(word) for word in words if kind == "numeric" and _CODE.fullmatch(word)]
    for word in words:
        if kind == "date" and word.count("-") == 2:
            with suppress(ValueError):
                values.append(float((dt.date.fromisoformat(word) - _EPOCH).days))
    return values


def marker_texts(column: Column, words: Sequence[str]) -> list[str]:
    """Return the words, with the text that a whole number has as a float unless that is a level."""
    floats = (f"{word}.0" for word in words if _CODE.fullmatch(word) and "." not in word)
    return [*words, *(text for text in floats if text not in column.levels)]
