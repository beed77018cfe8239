"""Reading new rows by a tree's own column kinds and levels."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.data.columns import Labels, Numbers, Raw, as_labels, from_polars, without_labels
from treewright.data.frames import Frame, column_of
from treewright.errors import DataError, SettingError, counted, listing, warn
from treewright.kernels.matrix import Matrix
from treewright.parallel import GRAIN, each
from treewright.reading.kinds import BLANK_WORDS, parse
from treewright.reading.markers import marker_texts, marker_values
from treewright.reading.spellings import TRUTHS, folded, truths_of
from treewright.schema import LEVELLED, Column, Schema, is_numeral, level_of

_DAY = 86_400_000_000
_FEW = 5
_MOST_NOTED = 1000


def _in_zone(values: Array, source: str | None, target: str | None) -> Array:
    """Convert between instants and the clock times of the zone that one side has."""
    moments = pl.Series(values).fill_nan(None).cast(pl.Int64).cast(pl.Datetime("us"))
    if source is None:
        moments = moments.dt.replace_time_zone(target, ambiguous="earliest", non_existent="null")
    else:
        moments = moments.dt.replace_time_zone("UTC").dt.convert_time_zone(source)
        moments = moments.dt.replace_time_zone(None)
    return moments.dt.epoch("us").cast(pl.Float64).to_numpy()


def as_numbers(raw: Raw, column: Column) -> Array:
    """Return the values of a column that is known to hold numbers, dates or times."""
    if isinstance(raw, Labels):
        if raw.are_truths and column.kind == "numeric":
            return raw.looked_up(raw.labels, np.nan, np.float64)
        used = raw.counts() > 0
        cells = [str(label) if use else None for label, use in zip(raw.labels, used, strict=True)]
        parsed = from_polars(parse(pl.Series(column.name, cells, pl.String), column.kind))
        return raw.looked_up(as_numbers(parsed, column), np.nan, np.float64)
    values = raw.values
    if {raw.kind, column.kind} <= {"date", "datetime"}:
        if raw.kind == "date":
            values = values * _DAY
        if (raw.timezone is None) != (column.timezone is None):
            values = _in_zone(values, raw.timezone, column.timezone)
        return np.floor(values / _DAY) if column.kind == "date" else values
    if raw.kind != column.kind and (values == values).any():
        raise DataError(
            f"Column {column.name!r} holds {raw.kind} values, but held {column.kind} values in "
            "training. Convert it."
        )
    return values


def number_in(column: Column, value: Any) -> float:
    """Read a cut, a bound or a corner in a column's own terms."""
    try:
        if column.kind != "numeric" and not isinstance(value, Real):
            value = as_numbers(column_of([value], column.name), column)[0]
        number = float(value)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    if not math.isfinite(number):
        wanted = "finite number" if column.kind == "numeric" else column.kind
        raise SettingError(f"{value!r} does not suit {column.name!r}. Give a {wanted}.")
    return number + 0.0 if column.kind == "numeric" else float(math.floor(number))


def _as_number(text: str) -> str | None:
    return level_of(float(text)) if is_numeral(text) else None


@lru_cache(maxsize=256)
def _indexes(levels: tuple[str, ...]) -> tuple[dict[str, int], ...]:
    """Index levels by their text, their numeric value and their loose text; -1 if ambiguous."""
    exact = {level: code for code, level in enumerate(levels)}
    by_number: dict[str, int] = {}
    loose: dict[str, int] = {}
    for level, code in exact.items():
        for index, key in ((by_number, _as_number(level)), (loose, folded(level))):
            if key is not None:
                index[key] = -1 if key in index else code
    if truths := truths_of(levels):  # yes is also true
        loose = {word: truths.index(truth) for word, truth in TRUTHS.items() if word.isalpha()}
    return exact, by_number, loose


def level_codes(labels: Iterable[Any], column: Column) -> list[tuple[int, bool]]:
    """Return each label's code, one past the levels if it is new, and whether it was respelt."""
    indexes = _indexes(column.levels)
    exact = indexes[0]
    return [
        (exact[label], False)
        if type(label) is str and label in exact
        else _level_code(label, column, indexes)
        for label in labels
    ]


def _level_code(
    label: Any, column: Column, indexes: tuple[dict[str, int], ...]
) -> tuple[int, bool]:
    exact, by_number, loose = indexes
    text = level_of(label)
    if text in exact:
        return exact[text], False
    number = _as_number(text.strip())
    if column.kind == "boolean" and number in ("0", "1"):
        return int(number), False
    if number is not None and by_number.get(number, -1) >= 0:
        return by_number[number], False
    if loose.get(folded(text), -1) >= 0:
        return loose[folded(text)], column.kind != "boolean" and not isinstance(label, bool)
    if text.strip() in BLANK_WORDS and (column.kind == "boolean" or len(by_number) == len(exact)):
        return -1, False
    return len(column.levels), False


class Surprises:
    """What new rows held that training did not. It may be kept over several batches of rows."""

    def __init__(self, counts_blanks: bool = False) -> None:
        self.unseen: dict[str, Counter[Any]] = {}
        self.respelt: dict[str, Counter[str]] = {}
        self.blanks, self.counts_blanks, self.rows = Counter[str](), counts_blanks, 0

    def encode(self, raw: Raw, column: Column) -> Array:
        """Return a column's codes, noting what did not match exactly."""
        labelled = as_labels(raw)
        matches = level_codes(labelled.labels, column)
        new = len(column.levels)
        if any(code == new or respelt for code, respelt in matches):
            counts = labelled.counts().tolist()
            for label, (code, respelt), count in zip(labelled.labels, matches, counts, strict=True):
                if count and code == new:
                    unseen = self.unseen.setdefault(column.name, Counter())
                    unseen[label if len(unseen) < _MOST_NOTED else "…"] += count
                elif count and respelt:
                    change = f"{label!r} as {column.levels[code]!r}"
                    self.respelt.setdefault(column.name, Counter())[change] += count
        return labelled.looked_up([code for code, _ in matches], -1, np.int32)

    def note(self, schema: Schema, columns: Sequence[Array | None]) -> None:
        """Count the rows of a batch that have unseen values, and its blanks."""
        unseen = []
        for column, values in zip(schema.columns, columns, strict=True):
            if values is not None and self.counts_blanks:
                blank = values < 0 if column.kind in LEVELLED else values != values
                self.blanks[column.name] += int(blank.sum())
            if values is not None and column.name in self.unseen:
                unseen.append(values == len(column.levels))
        self.rows += int(np.logical_or.reduce(unseen).sum())

    def report(self) -> None:
        """Warn once about new levels, and once about respelt ones."""
        if self.unseen:
            found = "; ".join(
                f"{listing(sorted(v, key=str), _FEW)} in {n!r}"
                for n, v in sorted(self.unseen.items())
            )
            rows = counted(self.rows, "row")
            warn(
                f"{rows} had a value not seen in training ({found}) "
                "and went the way of unlisted values."
            )
        if self.respelt:
            found = "; ".join(
                f"{', '.join(sorted(v)[:_FEW])} in {n!r}" for n, v in sorted(self.respelt.items())
            )
            warn(f"Some values were read as the one level that each can mean: {found}.")


def positions_in(frame: Frame, schema: Schema, wanted: Sequence[int], owner: str) -> Sequence[int]:
    """Return where in a table each of the wanted columns is."""
    if frame.names is not None:
        places = {name: place for place, name in enumerate(frame.names)}
        absent = [schema.columns[c].name for c in wanted if schema.columns[c].name not in places]
        if not absent:
            return [places[schema.columns[c].name] for c in wanted]
        if schema.named:
            raise DataError(
                f"The tree tests {listing(absent)}, which the data lacks. "
                f"The data has {listing(frame.names)}. Add or rename the column."
            )
    if frame.n_columns != len(schema.columns):
        raise DataError(
            f"X has {frame.n_columns} features, but {owner} is expecting {len(schema.columns)} "
            "features as input. Without names, columns are matched by position."
        )
    return wanted


def _without_markers(raw: Raw, column: Column, words: Sequence[str]) -> Raw:
    """Return a column with blanks for the words, numbers and dates that stand for one."""
    if column.kind in LEVELLED or isinstance(raw, Labels):
        texts = set(marker_texts(column, words))
        raw = without_labels(as_labels(raw), lambda label: level_of(label).strip() in texts)
    if column.kind in LEVELLED:
        return raw
    values = as_numbers(raw, column)
    marked = np.isin(values, marker_values(column.kind, words))
    return Numbers(np.where(marked, np.nan, values), column.kind, column.timezone)


def match(
    frame: Frame,
    schema: Schema,
    wanted: Sequence[int],
    threads: int,
    owner: str = "the tree",
    surprises: Surprises | None = None,
) -> Matrix:
    """Encode the wanted columns of new rows as those of the training rows were.

    What was not as in training is noted in `surprises`, or else warned of.
    """
    positions = positions_in(frame, schema, wanted, owner)
    numeric = (schema.columns[c].kind == "numeric" for c in wanted)
    if frame.block is not None and not schema.blanks and all(numeric):
        return Matrix(frame.block.T, frame.n_rows)
    columns: list[Array | None] = [None] * len(schema.columns)
    noted = surprises or Surprises()

    def encode(pair: tuple[int, int]) -> None:
        column, raw = schema.columns[pair[0]], frame.column(pair[1])
        convert = noted.encode if column.kind in LEVELLED else as_numbers
        marked = _without_markers(raw, column, schema.blanks) if schema.blanks else raw
        columns[pair[0]] = convert(marked, column)

    each(encode, list(zip(wanted, positions, strict=True)), threads if frame.n_rows > GRAIN else 1)
    if noted.unseen or noted.counts_blanks:
        noted.note(schema, columns)
    if surprises is None:
        noted.report()
    return Matrix(columns, frame.n_rows)
