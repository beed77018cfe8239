"""Formats that declare their columns: ARFF, and those of SPSS, SAS and Stata."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from treewright.errors import FileError, closest
from treewright.reading.cells import Findings
from treewright.reading.layout import names_of
from treewright.reading.options import Reading
from treewright.reading.stream import whole_text
from treewright.schema import Column, level_of

_ATTRIBUTE = re.compile(
    r"""(?im)^[ \t]*@attribute[ \t]+('(?:[^'\\\n]|\\.)*+'|"[^"\n]*+"|[^\s{]++)[ \t]*(.*)$"""
)
_JAVA = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
}
_JAVA |= {
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%3f",
    "a": "%p",
    "Z": "%z",
}
_STATISTICAL = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".dta": "dta",
    ".xpt": "xport",
    ".sas7bdat": "sas7bdat",
}


def _dates(cells: pl.Series, java: str) -> pl.Series:
    parts = re.sub(r"'([^']*)'|([a-zA-Z])\2*", lambda m: _JAVA.get(m[0], m[1] or m[0]), java)
    values = cells.str.to_datetime(parts, time_unit="us", strict=False)
    if (wrong := values.is_null() & cells.is_not_null()).any():
        raise FileError(
            f"column {cells.name!r} holds {cells.filter(wrong)[0]!r}, which is not a date like "
            f"{java!r}. Correct it"
        )
    return values if re.search("%[HI]", parts) else values.dt.date()


def arff_table(path: Path, reading: Reading, findings: Findings) -> pl.DataFrame:
    """Read an ARFF file. The library knows no dates, so those are declared to it as text."""
    import arff  # noqa: PLC0415

    formats: list[str | None] = []

    def declare(found: re.Match[str]) -> str:
        kind = (
            found[2][: found[2].rfind("}") + 1]
            if found[2].startswith("{")
            else found[2].partition("%")[0]
        )
        word, _, rest = " ".join(kind.split()).partition(" ")
        word = "numeric" if word.lower() == "integer" else word  # the library would cut 2.7 to 2
        dated = word.lower() == "date"
        formats.append(
            (rest[1:-1] if rest[:1] in "'\"" else rest) or "yyyy-MM-dd'T'HH:mm:ss"
            if dated
            else None
        )
        return (
            f"@attribute {found[1]} {'string' if dated else kind if kind.startswith('{') else word}"
        )

    try:
        content = arff.loads(_ATTRIBUTE.sub(declare, whole_text(path, reading, findings)))
    except (arff.ArffException, ValueError, IndexError, OverflowError) as error:
        raise FileError(f"{str(error)[:200].rstrip('.')}. Correct it") from None
    names, columns = names_of([name for name, _ in content["attributes"]], findings), []
    for position, (name, (_, kind), java) in enumerate(
        zip(names, content["attributes"], formats, strict=True)
    ):
        dtype = (
            pl.Enum([*dict.fromkeys(filter(None, kind))])
            if isinstance(kind, list)
            else pl.String
            if kind == "STRING"
            else pl.Float64
        )
        cells = pl.Series(name, [row[position] for row in content["data"]], dtype, strict=False)
        columns.append(_dates(cells, java) if java else cells)
    return pl.DataFrame(columns)


def _labelled(
    column: pl.Series, labels: dict[Any, str], known: Column | None, findings: Findings
) -> pl.Series:
    """Put labels in place of codes if a model knows them so, or else if every value has one."""
    present = column.drop_nulls().unique().to_list()
    bare = [value for value in present if value not in labels]
    if known is not None and (known.levels or known.kind == "numeric"):
        if set(known.levels).isdisjoint(labels.values()):
            return column
    elif bare:
        findings.notes.append(
            f"Column {column.name!r} keeps its codes, since only some have labels."
        )
        return column
    labels = labels | {value: level_of(value) for value in bare}
    levels = dict.fromkeys(
        labels[code] for code in sorted(labels, key=lambda code: (isinstance(code, str), code))
    )
    return column.replace_strict(
        {value: labels[value] for value in present}, default=None, return_dtype=pl.String
    ).cast(pl.Enum(list(levels)))


def statistical_table(
    path: Path, reading: Reading, findings: Findings, known: Sequence[Column]
) -> pl.DataFrame:
    """Read a file of SPSS, SAS or Stata, with its value labels."""
    try:
        import pyreadstat  # noqa: PLC0415
    except ModuleNotFoundError:
        raise FileError("that needs a library. Run: pip install pyreadstat") from None
    usual = {"spss": "sav", "stata": "dta"}.get(str(reading.format), "sas7bdat")
    kind = _STATISTICAL.get(path.suffix.lower(), usual)
    options = {"encoding": reading.encoding} if reading.encoding and kind != "por" else {}
    try:
        table, about = getattr(pyreadstat, f"read_{kind}")(path, output_format="polars", **options)
        labels = about.variable_value_labels
        catalogs = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
        for catalog in [own for own in catalogs if kind == "sas7bdat" and own.is_file()][:1]:
            listed = pyreadstat.read_sas7bcat(catalog, output_format="dict")[1].value_labels
            labels = {
                name: listed[own] for name, own in about.variable_to_label.items() if own in listed
            }
            findings.about.append(f"labels from {catalog.name}")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise FileError(
            f"it is damaged, cut short or of a newer version ({error}). Save it again"
        ) from None
    table = table.fill_nan(None).with_columns(pl.col(pl.String).replace("", None))
    met = {closest(column.name, table.columns): column for column in known}
    return pl.DataFrame(
        [
            _labelled(c, labels[c.name], met.get(c.name), findings) if labels.get(c.name) else c
            for c in table
        ]
    )
