"""Reading rules in the syntax that they are printed in."""

import math
from dataclasses import replace
from typing import NamedTuple, NoReturn

from treewright.classes import class_position
from treewright.data.match import level_codes, number_in
from treewright.errors import DataError, TreewrightError, not_among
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
    rectangle,
)
from treewright.model.paths import Path, extended
from treewright.rules.cells import key_of
from treewright.rules.rule import Rule
from treewright.rules.tokens import Statement, statements
from treewright.schema import LEVELLED, Column, Schema, level_of

MOST_RULES = 50_000

_MOST_PARTS = 1000
_MIRRORED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}
_NUMBERS = Column("a number", "numeric")


class Typed(NamedTuple):
    """What some text says."""

    rules: list[Rule]
    default: Rule | None
    conflicts: str


class _Reader:
    """Reads one statement from left to right."""

    def __init__(self, statement: Statement, schema: Schema) -> None:
        self.line, self.tokens, self.schema, self.at = statement.line, statement.tokens, schema, 0

    def _text(self, place: int) -> str:
        token = self.tokens[place]
        return self.line[token.start : token.end] if token.kind == "phrase" else token.text

    def sign(self, ahead: int = 0) -> str | None:
        """Return a coming sign or keyword, without taking it."""
        tokens = self.tokens[self.at + ahead : self.at + ahead + 1]
        return tokens[0].text if tokens and tokens[0].kind == "sign" else None

    def takes(self, *signs: str) -> bool:
        """Take some signs if they come next."""
        found = all(self.sign(ahead) == sign for ahead, sign in enumerate(signs))
        self.at += found * len(signs)
        return found

    def fail(self, wanted: str) -> NoReturn:
        """Say what should have come next."""
        found = repr(self._text(self.at)[:60]) if self.at < len(self.tokens) else "the end"
        raise DataError(f"expected {wanted}, but found {found}.")

    def needs(self, sign: str) -> None:
        """Take a sign that must come next."""
        if not self.takes(sign):
            self.fail(repr(sign))

    def value(self, wanted: str = "a value") -> str:
        """Take a name, a number or a level."""
        if self.at >= len(self.tokens) or self.sign():
            self.fail(f"{wanted} (in quotes, if it holds a keyword or a sign)")
        self.at += 1
        return self._text(self.at - 1)

    def _find(self, name: str) -> Column | None:
        names, columns = self.schema.names, self.schema.columns
        if name in self.schema.positions:
            return columns[self.schema.positions[name]]
        alike = [
            c for own, c in zip(names, columns, strict=True) if own.casefold() == name.casefold()
        ]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str, numeric: bool = False) -> Column:
        """Return the column of a name."""
        if (column := self._find(name)) is None:
            raise DataError(not_among("column", name, self.schema.names))
        if numeric and column.kind != "numeric":
            raise DataError(f"{name!r} is {column.kind}. Sums and shapes need numeric columns.")
        return column

    def _subject(self) -> Subject:
        terms, sign = [], -1.0 if self.takes("-") else 1.0
        while True:
            name, weight = self.value("a column"), sign
            if self.takes("×"):
                weight, name = sign * number_in(_NUMBERS, name), self.value("a column")
            elif name.startswith("-") and not self._find(name):
                weight, name = -sign, name[1:] or self.value("a column")
            terms.append((weight, name))
            if self.sign() not in ("+", "-"):
                break
            sign, self.at = 1.0 if self.sign() == "+" else -1.0, self.at + 1
        if len(terms) == 1 and weight == 1:
            return self.column(name)
        return Sum(tuple((weight, self.column(name, numeric=True)) for weight, name in terms))

    def _levels(self, subject: Subject, labels: list[str]) -> tuple[str, ...]:
        assert isinstance(subject, Column)
        codes = [code for code, _ in level_codes(labels, subject)]
        for label, code in zip(labels, codes, strict=True):
            if not 0 <= code < len(subject.levels):
                raise DataError(f"in {subject.name!r}: {not_among('level', label, subject.levels)}")
        return tuple(subject.levels[code] for code in sorted(set(codes)))

    def _among(self, subject: Subject, labels: list[str], wanted: bool) -> list[Test]:
        if isinstance(subject, Column) and subject.kind in LEVELLED:
            return [(InSet if wanted else NotInSet)(subject, self._levels(subject, labels))]
        own = subject if isinstance(subject, Column) else _NUMBERS
        values = sorted({number_in(own, label) for label in labels})
        if wanted:
            return [Interval(subject, value, value, True, True) for value in values]
        ends = zip([None, *values], [*values, None], strict=True)
        return [Interval(subject, low, high, False, False) for low, high in ends]

    def _compared(self, subject: Subject, bounds: list[tuple[str, str]]) -> Test:
        own = subject if isinstance(subject, Column) else _NUMBERS
        if own.kind in ("nominal", "boolean"):
            raise DataError(f"{own.name!r} has no order. Use =, ≠ or in.")
        test = Interval(subject)
        for sign, text in bounds:
            value = (
                own.levels.index(self._levels(own, [text])[0])
                if own.levels
                else number_in(own, text)
            )
            if (test.high if sign in "<≤" else test.low) is not None:
                raise DataError("a range has one lower bound and one upper, as in 1 < x ≤ 5.")
            if sign in "<≤":
                test = replace(test, high=value, includes_high=sign == "≤")
            else:
                test = replace(test, low=value, includes_low=sign == "≥")
        if not own.levels:
            return test
        start = 0 if test.low is None else int(test.low) + (not test.includes_low)
        end = None if test.high is None else int(test.high) + test.includes_high
        return InSet(subject, own.levels[start:end])

    def _pair(self, opening: str, closing: str) -> tuple[str, str]:
        self.needs(opening)
        first = self.value()
        self.needs(",")
        second = self.value()
        self.needs(closing)
        return first, second

    def _numbers(self, opening: str, closing: str) -> tuple[float, float]:
        first, second = self._pair(opening, closing)
        return number_in(_NUMBERS, first), number_in(_NUMBERS, second)

    def _shape(self) -> Test:
        point = Point(*(self.column(name, numeric=True) for name in self._pair("(", ")")))
        if self.takes("is", "blank"):
            return IsBlank(point)
        inside = self.takes("inside")
        if not inside:
            self.needs("outside")
        if self.sign(1) != "(":
            across = self._numbers("[", "]")
            self.needs("×")
            return InPolygon(point, rectangle(across, self._numbers("[", "]")), inside)
        self.needs("[")
        corners = [self._numbers("(", ")")]
        while self.takes(","):
            corners.append(self._numbers("(", ")"))
        self.needs("]")
        if len(corners) < 3:
            raise DataError("a polygon needs at least three corners.")
        return InPolygon(point, tuple(corners), inside)

    def _test(self, earlier: Subject | None) -> list[Test]:
        if earlier is not None and (self.takes("blank") or self.takes("is", "blank")):
            return [IsBlank(earlier)]
        if self.sign() == "(":
            return [self._shape()]
        negated, bounds, start = self.takes("not"), [], self.at
        if (sign := self.sign(1)) in _MIRRORED:  # the subject may stand after a bound
            first = self.value("a column")
            ranged = self.sign(2) in ("×", "+", "-", *_MIRRORED) or self.sign(1) == "-"
            self.at += 1
            if ranged or (
                not self._find(first.removeprefix("-"))
                and not self._find(first)
                and self.at < len(self.tokens)
                and self._find(self._text(self.at))
            ):
                bounds.append((_MIRRORED[sign], first))
            else:
                self.at = start
        subject = self._subject()
        if (sign := self.sign()) in _MIRRORED and not negated:
            self.at += 1
            bounds.append((sign, self.value()))
        if bounds and not negated:
            return [self._compared(subject, bounds)]
        if negated or self.sign() in (None, "and", "or", "then", ")"):
            if getattr(subject, "kind", None) == "boolean" or not negated or self.sign() != "in":
                return self._among(subject, [self._truth(subject, not negated)], True)
            self.fail("`not` after the column, as in x not in {a, b}")
        return self._membership(subject)

    def _truth(self, subject: Subject, wanted: bool) -> str:
        """Return the value that a column on its own, or after `not`, stands for."""
        kind, levels = getattr(subject, "kind", None), getattr(subject, "levels", ())
        words = ("true", "yes", "1") if wanted else ("false", "no", "0")
        named = [level for level in levels if level.casefold() in words]
        if not named and kind != "numeric":
            self.fail("a comparison")
        return named[0] if named else words[-1]

    def _membership(self, subject: Subject) -> list[Test]:
        if self.takes("is", "blank"):
            return [IsBlank(subject)]
        if self.takes("is", "not", "blank"):
            return [NotInSet(subject, ())]
        for signs, wanted in (
            (("=",), True),
            (("≠",), False),
            (("is", "not"), False),
            (("is",), True),
        ):
            if self.takes(*signs):
                return self._among(subject, [self.value()], wanted)
        wanted = not self.takes("not")
        if not self.takes("in"):
            self.fail("one of ≤ < > ≥ = ≠, in, not in, or is blank")
        closing = {"{": "}", "(": ")", "[": "]"}.get(self.sign() or "") or self.fail("'{'")
        self.at += 1
        labels = [self.value()]
        while self.takes(","):
            labels.append(self.value())
        self.needs(closing)
        return self._among(subject, labels, wanted)

    def _condition(self) -> tuple[Or, bool]:
        """Return a condition, and whether it has an `or` outside brackets."""
        if self.takes("never"):
            return Or(()), False
        bracketed = self.sign(2) != "," and self.takes("(")
        parts, choices = self._test(None), False
        while self.takes("or") and len(parts) <= _MOST_PARTS:
            parts, choices = parts + self._test(parts[0].subject), True
        if len(parts) > _MOST_PARTS:
            raise DataError(f"a condition may have up to {_MOST_PARTS:,} choices.")
        shapes = {key_of(Or((part,))) for part in parts if not isinstance(part, IsBlank)}
        if len({part.subject for part in parts}) > 1 or len(shapes) > 1:
            raise DataError("`or` joins tests of one column. For two columns, write two rules.")
        if bracketed:
            self.needs(")")
        return Or(tuple(parts)), choices and not bracketed

    def conditions(self) -> Path:
        """Take the conditions of a rule, up to `then`."""
        found = [self._condition()]
        while self.takes("and") and len(found) < _MOST_PARTS:
            found.append(self._condition())
        if len(found) > 1 and any(loose for _, loose in found):
            raise DataError("`and` beside `or` needs brackets, as in (x ≤ 5 or blank) and y = 1.")
        self.takes(",")
        self.needs("then")
        path: Path = ()
        for condition, _ in found:
            path = extended(path, condition)
        return path

    def rule(self, conditions: Path) -> Rule:
        """Take the prediction and any action."""
        target = self.schema.target
        if self.sign(1) in ("=", "is") and self.value().casefold() != target.name.casefold():
            raise DataError(f"a rule predicts {target.name!r}. Name that, or give only the value.")
        self.at += self.sign() in ("=", "is")
        negated, text = self.takes("not"), self.value("a prediction")
        action = self.value("an action") if self.takes("→") else ""
        if self.at < len(self.tokens):
            self.fail("the end of the rule")
        if not target.classes:
            number = number_in(Column(target.name, "numeric"), text) if not negated else math.nan
            return (
                Rule(conditions, number, action=action)
                if number == number
                else self.fail("a number")
            )
        return Rule(conditions, self._class(text, negated), action=action)

    def _class(self, text: str, negated: bool) -> int:
        target = self.schema.target
        known = Column(target.name, "nominal", tuple(map(level_of, target.classes)))
        for label in (text, text.removesuffix(".")):
            options = [f"not {label}"] * negated + [label]
            if label == target.name:  # the name of a target that is true or false
                options += ["true", "yes", "1"]
            for place, option in enumerate(options):
                position = class_position(option, target.classes)
                position = level_codes([option], known)[0][0] if position is None else position
                if 0 <= position < len(target.classes) and not (negated and place):
                    return position
                if 0 <= position < len(target.classes) == 2:
                    return 1 - position
        numeric = all(type(label) in (int, float) for label in target.classes)
        raise DataError(
            not_among("class", "not " * negated + text, target.classes)
            + " To predict a number, set the task to 'regression'." * numeric
        )


def parse(text: str, schema: Schema) -> Typed:
    """Read rules about the columns and the target of a schema."""
    rules, default, conflicts = list[Rule](), None, "order"
    for statement in statements(text):
        reader = _Reader(statement, schema)
        try:
            if reader.sign(1) == "if" and reader.value("'if'").rstrip(".:").strip("0123456789"):
                reader.at = 0
            if len(rules) == MOST_RULES:
                raise DataError(f"there may be up to {MOST_RULES:,} rules.")
            if len(statement.tokens) == 1 and not reader.sign():
                if reader.value().casefold().split() != ["by", "vote"] or not schema.target.classes:
                    reader.at = 0
                    reader.fail("'if' or 'otherwise', or for classes 'by vote'")
                conflicts = "vote"
            elif default is not None:
                raise DataError("nothing can follow `otherwise`. Put that line last.")
            elif reader.takes("if") or reader.takes("else", "if"):
                rules.append(reader.rule(reader.conditions()))
            elif reader.takes("otherwise") or reader.takes("else"):
                default = reader.rule(())
            else:
                reader.fail("'if' or 'otherwise'")
        except TreewrightError as error:
            raise DataError(f"Line {statement.number}: {error}") from None
    if not rules and default is None:
        raise DataError("There is no rule. Write one a line, as in: if age ≤ 30 then good")
    return Typed(rules, default, conflicts)
