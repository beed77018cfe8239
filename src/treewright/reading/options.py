"""What a person can say about how a file is to be read."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from treewright.errors import SettingError, not_among
from treewright.settings import check
from treewright.settings.declaring import Allowed, one_of, setting, whole

FORMATS = ("csv", "workbook", "parquet", "jsonl", "arff", "c45", "spss", "sas", "stata")


def _is_encoding(name: Any) -> bool:
    try:
        return "a".encode(codecs.lookup(name).name) != b""
    except LookupError:
        return False


def _words(meaning: str, placeholder: str) -> Any:
    allowed = Allowed(
        "a list of text",
        lambda value: not isinstance(value, str) and all(isinstance(own, str) for own in value),
        lambda text: [word.strip() for word in text.split(",")],
        placeholder,
    )
    return setting(allowed, meaning, ())


@dataclass(kw_only=True, frozen=True)
class Reading:
    """None leaves the choice to the reader."""

    format: str | None = setting(one_of(*FORMATS), "The file's format; by default, from its name.")
    encoding: str | None = setting(
        Allowed("an encoding such as 'cp1250'", _is_encoding, str, "NAME"),
        "The text's encoding; by default UTF-8, UTF-16 or Windows-1252, as fits.",
    )
    delimiter: str | None = setting(
        Allowed(
            "one ASCII character, or 'tab'",
            lambda value: (
                value == "tab" or (len(value) == 1 and value.isascii() and value not in '"\r\n')
            ),
            lambda text: "tab" if text == "\\t" else text,
            "CHAR",
        ),
        "What separates the cells.",
    )
    sheet: str | int | None = setting(
        Allowed(
            "a sheet's name or number", lambda value: isinstance(value, str | int), str, "NAME"
        ),
        "A workbook's sheet, by name or by number from 1; by default the largest.",
    )
    header_row: int | None = setting(
        whole(0), "The line with the column names, from 1; 0 for none."
    )
    footer_rows: int | None = setting(
        whole(0), "How many rows at the end to leave out, in place of finding notes and totals."
    )
    decimal: str | None = setting(one_of(".", ","), "The decimal mark.")
    dates: str | None = setting(one_of("dmy", "mdy"), "Whether the day or the month comes first.")
    percent: str | None = setting(one_of("number", "fraction"), "Whether 12% is 12 or 0.12.")
    blanks: Sequence[str] = _words("More words that stand for a blank.", "WORD,..")
    text: Sequence[str] = _words(
        "Columns to keep as text, even if they look like numbers.", "COLUMN,.."
    )
    spellings: str | None = setting(
        one_of("merge", "keep"), "Whether a stray YES among Yes is merged with it."
    )


OPTIONS = {declared.name: declared for declared in fields(Reading)}


def reading_of(given: Mapping[str, Any]) -> Reading:
    """Return checked options."""
    for name in given.keys() - OPTIONS.keys():
        raise SettingError(not_among("option", name, OPTIONS))
    check(reading := Reading(**given))
    return reading


def option(name: str, value: str) -> str:
    """Word an option for both Python and the command line."""
    return f"--{name.replace('_', '-')} {value} (in Python, {name}=)"
