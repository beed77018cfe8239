"""One column of any library, as numbers or as labels."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from treewright.arrays import Array
from treewright.errors import DataError
from treewright.schema import Kind

_EXACT = 2**53
READABLE = frozenset(map(np.dtype, (np.float64, np.float32, np.int64)))
"""The types of numbers that kernels read without a copy."""


@dataclass(frozen=True)
class Numbers:
    """Numbers, or dates and times as numbers. NaN is a blank."""

    values: Array
    kind: Kind = "numeric"
    timezone: str | None = None
    integers: Array | None = None
    """The values that are not blank, where they came as integers."""

    def take(self, rows: Array | slice) -> Numbers:
        """Return some rows."""
        values = self.values[rows]
        return replace(
            self, values=values, integers=values if values.dtype == np.int64 else self.integers
        )

    def merges_integers(self) -> bool:
        """Return whether different integers are too large to differ as floats."""
        whole = self.integers
        if (
            whole is None
            or len(whole) == 0
            or -_EXACT <= int(whole.min()) <= int(whole.max()) <= _EXACT
        ):
            return False
        distinct = np.unique(whole)
        return len(np.unique(distinct.astype(np.float64))) < len(distinct)


@dataclass(frozen=True)
class Labels:
    """Positions in a list of labels. -1 is a blank."""

    codes: Array
    labels: list[Any]
    declared: bool = False
    """Whether the user gave the list, so that its order and its unused labels count."""
    ordered: bool = False

    @property
    def are_truths(self) -> bool:
        """Whether there is no label but true and false."""
        return all(isinstance(label, bool) for label in self.labels)

    def take(self, rows: Array | slice) -> Labels:
        """Return some rows."""
        return replace(self, codes=self.codes[rows])

    def looked_up(self, table: list[Any] | Array, blank: Any, dtype: Any) -> Array:
        """Return each row's entry in a table that has one for each label."""
        entries = np.empty(len(table) + 1, dtype)
        entries[:-1], entries[-1] = table, blank
        return entries.take(self.codes)

    def counts(self) -> Array:
        """Return how many rows have each label."""
        return np.bincount(self.codes + np.int64(1), minlength=len(self.labels) + 1)[1:]


Raw = Numbers | Labels


def as_labels(raw: Raw) -> Labels:
    """Return a column with each distinct value as a label."""
    if isinstance(raw, Labels):
        return raw
    values = raw.values
    if values.dtype == np.int64 and len(values) and int(values.max()) - int(values.min()) < 1 << 16:
        low = values.min()
        shifted = values - low if low else values
        present = np.bincount(shifted) > 0
        codes = shifted if present.all() else (present.cumsum() - 1).take(shifted)
        return Labels(codes, (present.nonzero()[0] + low).tolist())
    known = values == values
    exact = (
        raw.integers
        if raw.integers is not None and len(raw.integers) == known.sum()
        else values[known]
    )
    distinct = np.unique(exact)
    codes = np.full(len(values), -1, np.int32)
    codes[known] = distinct.searchsorted(exact)
    if raw.kind == "numeric":
        return Labels(codes, distinct.tolist())
    unit = {"date": "M8[D]", "datetime": "M8[us]"}.get(raw.kind, "m8[us]")
    return Labels(
        codes, [str(moment) for moment in distinct.astype(np.int64).astype(unit).tolist()]
    )


def is_blank(value: Any) -> bool:
    """Return whether a Python value stands for no value: None, NaN, NaT, NA or empty text."""
    if isinstance(value, str):
        return not value.strip()
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA refuses to be true or false
        return True


def _from_codes(name: str, codes: Array, labels: list[Any]) -> Raw:
    """Settle what a column of Python objects holds."""
    labels = [
        label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
        for label in labels
    ]
    column = without_labels(Labels(codes, labels))
    kinds = {type(label) for label in column.labels}
    if all(issubclass(kind, int) and kind is not bool for kind in kinds) and kinds:
        series = pl.Series(name, column.labels, pl.Int128)
    elif bool not in kinds and all(issubclass(kind, Real | Decimal) for kind in kinds):
        series = pl.Series(name, [float(label) for label in column.labels], pl.Float64)
    elif kinds == {np.datetime64}:
        series = pl.Series(name, np.array(column.labels, "M8[us]"))
    elif any(
        all(issubclass(kind, family) for kind in kinds)
        for family in (dt.date, dt.time, dt.timedelta)
    ):
        timed = any(issubclass(kind, dt.datetime) for kind in kinds)
        moments = [
            dt.datetime.combine(m, dt.time()) if timed and type(m) is dt.date else m
            for m in column.labels
        ]
        series = pl.Series(name, moments)
    else:
        return column
    return from_polars(series.gather(pl.Series(column.codes, dtype=pl.Int64).replace(-1, None)))


def without_labels(column: Labels, unwanted: Callable[[Any], bool] = is_blank) -> Labels:
    """Return a column with blanks in place of some labels."""
    kept = np.array([not unwanted(label) for label in column.labels], bool)
    if kept.all():
        return column
    codes = column.looked_up(np.where(kept, kept.cumsum() - 1, -1), -1, np.int32)
    return replace(
        column, codes=codes, labels=[v for v, keep in zip(column.labels, kept, strict=True) if keep]
    )


def from_numpy(name: str, values: Array) -> Raw:
    """Read a one-dimensional array."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    kind = values.dtype.kind
    if kind == "f":
        return Numbers(values if values.dtype in READABLE else values.astype(np.float64))
    if kind in "iu":
        fits = values.dtype.itemsize < 8 or kind == "i" or values.max(initial=0) < 2**63
        return Numbers(values.astype(np.int64 if fits else np.float64, copy=False), integers=values)
    if kind == "b":
        return Labels(values.astype(np.int32), [False, True])
    if kind in "Mm":
        daily = kind == "M" and np.datetime_data(values.dtype)[0] in "YMWD"
        return from_polars(pl.Series(name, values.astype("M8[D]" if daily else f"{kind}8[us]")))
    if kind in "UST":
        return from_polars(
            pl.Series(name, values.astype(str) if kind == "S" else values.tolist(), pl.String)
        )
    if kind == "c":
        raise DataError(f"Complex data not supported: give column {name!r} as real numbers.")
    seen: dict[Any, int] = {}
    codes = [seen.setdefault(v if v.__hash__ else str(v), len(seen)) for v in values.tolist()]
    return _from_codes(name, np.array(codes, np.int32), list(seen))


def from_polars(series: pl.Series) -> Raw:
    """Read a Polars series."""
    dtype = series.dtype
    if dtype == pl.Boolean:
        return Labels(series.cast(pl.Int32).fill_null(-1).to_numpy(), [False, True])
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        declared = isinstance(dtype, pl.Enum)
        if not isinstance(dtype, pl.Enum):
            dtype = pl.Enum(series.unique().drop_nulls().cast(pl.String))
        codes = series.cast(dtype).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return without_labels(Labels(codes, dtype.categories.to_list(), declared))
    if dtype.is_integer():
        known = series.drop_nulls()
        if dtype in (pl.Int128, pl.UInt128):
            narrow = known.cast(pl.Int64, strict=False)
            whole = np.array(known.to_list(), object) if narrow.has_nulls() else narrow.to_numpy()
        else:
            whole = known.to_numpy()
        if len(known) == len(series) and whole.dtype != object:
            return from_numpy(series.name, whole)
        return Numbers(series.cast(pl.Float64).to_numpy(), integers=whole)
    if dtype.is_numeric() or dtype == pl.Null:
        return Numbers((series if dtype == pl.Float32 else series.cast(pl.Float64)).to_numpy())
    if dtype.is_temporal():
        return _from_temporal(series)
    if dtype == pl.Object:
        return from_numpy(series.name, series.to_numpy())
    raise DataError(
        f"Column {series.name!r} holds {dtype}, which a tree cannot test. "
        "Drop it, or turn it into numbers, text or dates."
    )


def _from_temporal(series: pl.Series) -> Numbers:
    dtype = series.dtype
    kind: Kind
    if isinstance(dtype, pl.Datetime):
        return Numbers(
            series.dt.epoch("us").cast(pl.Float64).to_numpy(), "datetime", dtype.time_zone
        )
    if dtype == pl.Date:
        kind, counts = "date", series.to_physical()
    elif dtype == pl.Time:
        kind, counts = "time", series.to_physical() // 1000
    else:
        kind, counts = "duration", series.dt.total_microseconds()
    return Numbers(counts.cast(pl.Float64).to_numpy(), kind)


def from_pandas(name: str, series: Any) -> Raw:
    """Read a pandas series, without needing PyArrow."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_numpy(name, series.to_numpy())
    if dtype.name == "category":
        codes, labels = series.array.codes, dtype.categories.tolist()
        return without_labels(Labels(codes, labels, True, bool(dtype.ordered)))
    if getattr(dtype, "tz", None) is not None:
        instants = from_numpy(name, series.dt.tz_convert("UTC").dt.tz_localize(None).to_numpy())
        assert isinstance(instants, Numbers)
        return replace(instants, timezone=str(dtype.tz))
    if dtype.kind == "f":
        return from_numpy(name, series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "iu":
        known = series.dropna().to_numpy(dtype.numpy_dtype)
        if len(known) == len(series):
            return from_numpy(name, known)
        return Numbers(series.to_numpy(np.float64, na_value=np.nan), integers=known)
    try:
        codes, distinct = series.factorize()
    except TypeError:  # cells such as lists cannot be hashed
        return from_numpy(name, series.to_numpy())
    return _from_codes(name, codes, distinct.tolist())
