"""Names, values and conditions in one dialect of SQL.

sqlglot writes everything that differs between dialects. Operators, which do not, are joined as
text, since a syntax tree for each of thousands of tests would take seconds.
"""

import math
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import batched
from typing import Any

from sqlglot import Dialect, exp

from treewright.export.plan import bounds, is_coded, loose_levels, loosened, stands_for_its_number
from treewright.export.words import moment_of
from treewright.model.condition import (
    InPolygon,
    InSet,
    Interval,
    IsBlank,
    NotInSet,
    Or,
    Point,
    Subject,
    Sum,
    Test,
)
from treewright.model.nodes import Term
from treewright.model.paths import gathered
from treewright.reading.markers import marker_texts, marker_values
from treewright.schema import Column, Schema

_WITH_NAN = ("duckdb", "postgres", "spark", "snowflake", "bigquery")
_TEXT = ("nominal", "ordered")
_EXACTLY = {"mysql": "CAST({} AS BINARY)", "tsql": "({} COLLATE Latin1_General_BIN2)"}
"""The usual collations of these engines would take one level for another, as Sao for São."""

_TEXT_TYPES = {
    "standard": "VARCHAR(255)",
    "mysql": "CHAR",
    "tsql": "NVARCHAR(255)",
    "bigquery": "STRING",
    "spark": "STRING",
}
_MOST_ARGUMENTS = 100


def in_groups(parts: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    """Join many parts in nested groups, since engines limit arguments and chains of operators."""
    while len(parts) > _MOST_ARGUMENTS:
        parts = [f"({join(group)})" for group in batched(parts, _MOST_ARGUMENTS, strict=False)]
    return join(parts)


def _is_close_call(value: float) -> bool:
    """Return whether a float's decimal lies almost halfway to the next float."""
    return abs(Fraction(repr(value)) - Fraction(value)) > Fraction(math.ulp(value)) * Fraction(
        127, 256
    )


class Terms:
    """Each method returns SQL that is safe inside a larger expression."""

    def __init__(self, dialect: str, blanks: Sequence[str] = ()) -> None:
        self.dialect, self._blanks = dialect, blanks
        self._generator = Dialect.get_or_raise(
            None if dialect == "standard" else dialect
        ).generator()
        self.condition, self.subject = cache(self._condition), cache(self._subject)
        self.literal = cache(self._literal)
        double = (
            "DOUBLE PRECISION" if dialect == "standard" else self._sql(exp.DataType.build("double"))
        )
        self.as_double: Callable[[str], str] = lambda text: f"CAST({text} AS {double})"

    def _sql(self, expression: Any) -> str:
        return str(self._generator.generate(expression, copy=False))

    def name(self, name: str) -> str:
        """Return a quoted identifier."""
        return self._sql(exp.to_identifier(name, quoted=True))

    def _stored(self, column: Column) -> str:
        """Return a column's cell. SQLite lets any column hold text, as it does after an import."""
        cell = self.name(column.name)
        if self.dialect == "sqlite" and column.kind in ("numeric", "duration"):
            # A cast alone would take NA for 0.
            cell = f"(CASE {cell} WHEN CAST({cell} AS NUMERIC) THEN {self.as_double(cell)} END)"
        elif self.dialect == "sqlite":
            cell = f"NULLIF({cell}, '')"
        return self._unmarked(cell, column)

    def _unmarked(self, cell: str, column: Column) -> str:
        """Return a cell, or NULL where it is one of the values that stand for a blank."""
        if column.kind not in _TEXT or not self._blanks:
            for value in marker_values(column.kind, self._blanks):
                cell = f"NULLIF({cell}, {self._bound(column, value)})"
            return cell
        # Codes may be stored as numbers, and levels as an enum.
        cast = is_coded(column) or self.dialect in ("postgres", "duckdb")
        text = f"CAST({cell} AS {_TEXT_TYPES.get(self.dialect, 'TEXT')})" if cast else cell
        text = _EXACTLY.get(self.dialect, "{}").format(f"TRIM({text})")
        listed = ", ".join(map(self.literal, marker_texts(column, self._blanks)))
        return f"(CASE WHEN {text} NOT IN ({listed}) THEN {cell} END)"

    def _double(self, column: Column) -> str:
        return (
            self._stored(column)
            if self.dialect == "sqlite"
            else self.as_double(self._stored(column))
        )

    def number(self, value: float) -> str:
        """Return a number. An exponent makes it a double, where 0.1 would be a decimal."""
        if value == int(value) and abs(value) < 2**53:
            return str(int(value))
        if self.dialect == "sqlite" and 1e-30 < abs(value) < 2**53 and _is_close_call(value):
            # SQLite may round such a decimal to the wrong float, but divides whole numbers exactly.
            top, bottom = value.as_integer_ratio()
            whole, rest = divmod(bottom.bit_length() - 1, 60)
            return f"({top}e0{f' / {2**60}' * whole} / {2**rest})"
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def _literal(self, value: str | None, kind: type = str) -> str:
        if value is None:
            return "NULL"
        if kind is bool:
            return ("1" if value == "true" else "0") if self.dialect == "tsql" else value.upper()
        national = self.dialect == "tsql" and not value.isascii()
        return self._sql(exp.National(this=value) if national else exp.Literal.string(value))

    def label(self, value: object) -> str:
        """Return a class, an action or a number."""
        if isinstance(value, bool):
            return self.literal(str(value).lower(), bool)
        if isinstance(value, int | float):
            return str(value) if isinstance(value, int) else self.number(value)
        return self.literal(value and str(value))

    def greatest(self, parts: Sequence[str]) -> str:
        """Return the largest of some numbers."""
        function = "MAX" if self.dialect == "sqlite" else "GREATEST"
        return in_groups(parts, lambda own: f"{function}({', '.join(own)})" if own[1:] else own[0])

    def largest(self, amounts: list[str], answers: list[str]) -> str:
        """Return the answer of the first of the largest amounts."""
        if len(amounts) == 1:
            return answers[0]
        if len(amounts) > 3:
            pairs = zip(amounts, answers, strict=True)
            whens = "".join(f"\n    WHEN {amount} THEN {answer}" for amount, answer in pairs)
            return f"CASE {self.greatest(amounts)}{whens}\n  END"
        tests = (
            " AND ".join(f"{amount} >= {other}" for other in amounts[i + 1 :])
            for i, amount in enumerate(amounts[:-1])
        )
        whens = "".join(f"\n    WHEN {test} THEN {answers[i]}" for i, test in enumerate(tests))
        return f"CASE{whens}\n    ELSE {answers[-1]}\n  END"

    def _not_nan(self, text: str) -> str:
        if self.dialect not in _WITH_NAN:
            return text
        if self.dialect == "bigquery":  # there, NaN does not equal itself
            return f"IF(IS_NAN({text}), NULL, {text})"
        return f"NULLIF({text}, {self.as_double(self.literal('NaN'))})"

    def _subject(self, subject: Subject) -> str:
        if isinstance(subject, Sum):
            terms = (f"{self.number(w)} * {self._double(c)}" for w, c in subject.terms)
            return self._not_nan(f"({' + '.join(terms)})")
        assert isinstance(subject, Column)
        name = self._stored(subject)
        if subject.kind == "numeric":
            return self._not_nan(name)
        if self.dialect == "sqlite" and subject.kind == "date":
            return f"DATE({name})"
        if self.dialect == "sqlite" and subject.kind == "datetime":  # times are text there
            zoned = f"STRFTIME('%Y-%m-%d %H:%M:%f', {name})"
            return zoned if subject.timezone else f"REPLACE({name}, 'T', ' ')"
        if self.dialect == "bigquery" and is_coded(subject):  # it compares no number with text
            return f"CAST({name} AS STRING)"
        return self._text(subject) if subject.kind in _TEXT and not is_coded(subject) else name

    def _text(self, column: Column) -> str:
        """Return a column of text, tidied if that is safe, in a form that compares exactly."""
        text = self.name(column.name)
        text = f"CONVERT({text} USING utf8mb4)" if self.dialect == "mysql" else text
        text = self._unmarked(text, column)
        if loose_levels(column):  # yes and no may be stored as truths, and levels as an enum
            text = f"CAST({text} AS TEXT)" if self.dialect in ("postgres", "duckdb") else text
            text = f"LOWER(TRIM({text}))"
        return _EXACTLY.get(self.dialect, "{}").format(text)

    def _bound(self, subject: Subject, value: float) -> str:
        if not isinstance(subject, Column) or subject.kind == "numeric":
            return self.number(value)
        if subject.kind == "duration":
            interval = self.dialect in ("standard", "duckdb", "postgres")
            return f"INTERVAL '{int(value)} microseconds'" if interval else str(int(value))
        moment: Any = moment_of(subject, value)
        if self.dialect in ("sqlite", "standard") and subject.kind != "date":
            text = moment.isoformat(timespec="microseconds").replace("T", " ")
        else:
            text = str(moment)
        text += "+00:00" if subject.timezone and self.dialect not in ("sqlite", "mysql") else ""
        if self.dialect in ("sqlite", "standard", "mysql") or subject.kind == "time":
            return self.literal(text)
        kind = "timestamptz" if subject.timezone else subject.kind.replace("datetime", "timestamp")
        return self._sql(exp.cast(exp.Literal.string(text), exp.DataType.build(kind)))

    def _among(self, column: Column, levels: Sequence[str], wanted: bool) -> str:
        kind = bool if column.kind == "boolean" else str
        values = [self.literal(level, kind) for level in loosened(column, levels)]
        if self.dialect == "sqlite":  # a view's column there does not convert to compare
            values += [level for level in levels if stands_for_its_number(column, level)]
        listed = ", ".join(values)
        if len(values) == 1:
            return f"{self.subject(column)} {'=' if wanted else '<>'} {listed}"
        return f"{self.subject(column)} {'IN' if wanted else 'NOT IN'} ({listed})"

    def _polygon(self, test: InPolygon, point: Point) -> str:
        x, y = (self.as_double(self.subject(column)) for column in (point.x, point.y))

        def between(value: str, ends: Sequence[float]) -> str:
            return f"{value} BETWEEN {self.number(min(ends))} AND {self.number(max(ends))}"

        inside = " AND ".join(map(between, (x, y), test.ranges or (), strict=False))
        if not inside:
            edges, crossings = [], []
            for x0, y0, x1, y1 in test.edges:
                dx, dy, a, b, c, d = map(self.number, (x1 - x0, y1 - y0, x0, y0, *sorted((y0, y1))))
                turn = f"{dx} * ({y} - {b}) - {dy} * ({x} - {a})"
                edges.append(f"({turn} = 0 AND {between(x, (x0, x1))} AND {between(y, (y0, y1))})")
                side = f"{y} >= {c} AND {y} < {d} AND {turn} {'>' if y0 < y1 else '<'} 0"
                crossings += [f"CASE WHEN {side} THEN 1 ELSE 0 END"] * (y0 != y1)
            odd = ", ".join(map(str, range(1, len(edges) + 1, 2)))
            crossed = f"{in_groups(['0', *crossings], ' + '.join)} IN ({odd})"
            inside = in_groups([*edges, crossed], " OR ".join)
        return f"{x} IS NOT NULL AND {y} IS NOT NULL AND {'' if test.inside else 'NOT '}({inside})"

    def _test(self, test: Test, with_blanks: bool) -> str:
        subject = test.subject
        if isinstance(subject, Point):
            if isinstance(test, InPolygon):
                return self._polygon(test, subject)
            return f"{self.subject(subject.x)} IS NULL OR {self.subject(subject.y)} IS NULL"
        own = self.subject(subject)
        if isinstance(test, Interval):
            return " AND ".join(
                f"{own} {sign} {self._bound(subject, value)}" for sign, value in bounds(test)
            )
        # Empty text is a blank, but a column of codes may be stored as numbers.
        text = isinstance(subject, Column) and subject.kind in _TEXT
        empty = [""] if isinstance(subject, Column) and text and not is_coded(subject) else []
        if isinstance(test, IsBlank):
            return f"{own} IS NULL" + (f" OR {own} = ''" if empty and not with_blanks else "")
        assert isinstance(test, InSet | NotInSet)
        levels = [*test.levels, *(empty if isinstance(test, NotInSet) and not with_blanks else ())]
        if not levels or not isinstance(subject, Column):
            return f"{own} IS NOT NULL"
        return self._among(subject, levels, isinstance(test, InSet))

    def _condition(self, condition: Or) -> str:
        parts = gathered(condition).parts
        together = {NotInSet, IsBlank} <= set(map(type, parts))
        texts = [self._test(part, together) for part in parts]
        if (
            len(parts) == 2
            and isinstance(parts[1], IsBlank)
            and self.dialect in _WITH_NAN
            and isinstance(parts[0], Interval)
        ):
            return f"COALESCE({texts[0]}, TRUE)"  # which spares a second test for NaN
        bare = len(parts) == 1 and not isinstance(parts[0], IsBlank)
        return texts[0] if bare else f"({in_groups(texts, ' OR '.join) or '1 = 0'})"

    def term(self, term: Term, schema: Schema) -> str:
        """Return what a term of an equation is in a row."""
        column, otherwise = schema.columns[term.column], self.number(term.blank)
        if not term.levels:
            value = self._double(column)
            finite = f"ABS({value}) <= {sys.float_info.max!r}"
            return f"CASE WHEN {finite} THEN {value} ELSE {otherwise} END"
        own = self._among(column, [column.levels[code] for code in term.levels], True)
        known = self._among(column, column.levels, True)
        return self.as_double(f"CASE WHEN {own} THEN 1 WHEN {known} THEN 0 ELSE {otherwise} END")
