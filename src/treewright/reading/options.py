"""What a person can say about how a file is to be read."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from treewright.errors import SettingError, not_among
from treewright.settings import check
from treewright.settings.declaring import Allowed, one_of, read_setting, setting, whole

FORMATS = ("csv", "workbook", "parquet", "jsonl", "arff", "c45", "spss", "sas", "stata")
LASTING = ("blanks", "dates", "decimal", "percent", "spellings")
"""The options that say what cells mean, and so hold for later files too."""

_NOTED = "read with "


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


def noted(given: Mapping[str, Any]) -> dict[str, str]:
    """Return the options that say what cells mean, for a model's `about`."""
    lasting = {name: given[name] for name in LASTING if given.get(name)}
    return {
        _NOTED + n: own if isinstance(own, str) else ",".join(own) for n, own in lasting.items()
    }


def recalled(
    about: Mapping[str, str], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Add a model's options to some given ones. With them comes what only settles a doubt."""
    names = (name for name in LASTING if _NOTED + name in about)
    earlier = {name: read_setting(OPTIONS[name], about[_NOTED + name], name) for name in names}
    usual: dict[str, str] = {
        name: earlier.pop(name) for name in ("dates", "decimal") if name in earlier
    }
    blanks = list(dict.fromkeys([*earlier.get("blanks", ()), *reading_of(given).blanks]))
    return {**earlier, **given} | ({"blanks": blanks} if blanks else {}), usual


def noted_blanks(about: Mapping[str, str]) -> tuple[str, ...]:
    """Return the words that stood for a blank in a model's training file."""
    return tuple(recalled(about, {})[0].get("blanks", ())) if _NOTED + "blanks" in about else ()


def option(name: str, value: str) -> str:
    """Word an option for both Python and the command line."""
    return f"--{name.replace('_', '-')} {value} (in Python, {name}=)"
