"""The ONNX operators that turn input columns into the numbers that a tree tests."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from treewright.export.plan import fresh, is_coded, loose_levels, spellings
from treewright.model.condition import Corners, InPolygon, Point, Subject, Sum
from treewright.model.nodes import Term
from treewright.reading.markers import marker_texts, marker_values
from treewright.reading.spellings import folded
from treewright.schema import Column, Schema

ML = "ai.onnx.ml"

_UNITS = {
    "date": "Days since 1970",
    "datetime": "Microseconds since 1970",
    "time": "Microseconds since midnight",
    "duration": "Microseconds",
}


_CASES = (str, str.lower, str.upper, str.title, str.capitalize)
_PADS = ("{}", "{} ", " {}")


def tensor(values: Any, dtype: Any = np.float64) -> TensorProto:
    """Return some values as a tensor."""
    return numpy_helper.from_array(np.array(values, dtype))


def codes_of(column: Column) -> dict[str | None, float]:
    """Number a column's levels from 1. Blanks come next, and then any other value."""
    return {level: float(code) for code, level in enumerate([*column.levels, None], 1)}


class Graph:
    """Every value is a column of shape (rows, 1)."""

    def __init__(self, columns: Sequence[Column], blanks: Sequence[str]) -> None:
        self._blanks = blanks
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []
        self._taken = {column.name for column in columns}
        self.inputs = [
            helper.make_tensor_value_info(
                c.name,
                TensorProto.STRING if c.kind in ("nominal", "ordered") else TensorProto.DOUBLE,
                ["rows", 1],
                _UNITS.get(c.kind, ""),
            )
            for c in columns
        ]
        self.value = cache(self._value)

    def fresh(self, name: str) -> str:
        """Return a name that nothing else has."""
        return fresh(name, self._taken)

    def constant(self, values: Any, dtype: Any = np.float64) -> str:
        """Add a constant, and return its name."""
        self.constants.append(tensor(values, dtype))
        self.constants[-1].name = self.fresh(f"constant_{len(self.constants)}")
        return self.constants[-1].name

    def op(self, kind: str, *inputs: str | float, named: str = "", **attributes: Any) -> str:
        """Add an operator, and return the name of its output."""
        names = [own if isinstance(own, str) else self.constant(own) for own in inputs]
        output = self.fresh(named or f"value_{len(self.nodes)}")
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def all_of(self, kind: str, inputs: Sequence[str]) -> str:
        """Join some values from the left."""
        return reduce(lambda total, own: self.op(kind, total, own), inputs)

    def _coded(self, column: Column) -> str:
        codes = codes_of(column)
        if column.kind == "boolean":
            return self.op(
                "Where",
                self.op("IsNaN", column.name),
                codes[None],
                self.op("Add", column.name, 1.0),
            )
        keys = dict.fromkeys(["", *["nan"] * is_coded(column)], codes[None])
        for level, alike in (loose_levels(column) or {}).items():  # ONNX can trim no text
            cased = {
                f(own) for own in (level, *alike) for f in _CASES if folded(f(own)) == folded(own)
            }
            keys |= {pad.format(own): codes[level] for own in sorted(cased) for pad in _PADS}
        keys |= {own: codes[v] for v in column.levels for own in spellings(column, [v])}
        words = marker_texts(column, self._blanks)
        keys |= {pad.format(word): codes[None] for word in words for pad in _PADS}
        coded = self.op(
            "LabelEncoder",
            column.name,
            domain=ML,
            keys_strings=list(keys),
            values_int64s=[int(code) for code in keys.values()],
            default_int64=len(codes) + 1,
        )
        return self.op("Cast", coded, to=TensorProto.DOUBLE)

    def _side(self, point: Point, corners: Corners) -> str:
        """Return 0 for a point inside a polygon, 1 for one outside, and NaN for a blank."""
        op, x, y, edges, crossings = self.op, self.value(point.x), self.value(point.y), [], []
        for x0, y0, x1, y1 in InPolygon(point, corners).edges:
            turn = op(
                "Sub", op("Mul", x1 - x0, op("Sub", y, y0)), op("Mul", y1 - y0, op("Sub", x, x0))
            )
            box = [
                op(kind, name, end(ends))
                for name, ends in ((x, (x0, x1)), (y, (y0, y1)))
                for kind, end in (("GreaterOrEqual", min), ("LessOrEqual", max))
            ]
            edges.append(self.all_of("And", [op("Equal", turn, 0.0), *box]))
            turned = op("Greater" if y0 < y1 else "Less", turn, 0.0)
            crossings.append(self.all_of("And", [box[2], op("Less", y, max(y0, y1)), turned]))
        inside = self.all_of("Or", [*edges, self.all_of("Xor", crossings)])
        blank = op("Or", op("IsNaN", x), op("IsNaN", y))
        return op("Where", blank, np.nan, op("Where", inside, 0.0, 1.0))

    def _value(self, subject: Subject, corners: Corners = ()) -> str:
        if isinstance(subject, Point):
            return self._side(subject, corners)
        if isinstance(subject, Sum):
            return self.all_of(
                "Add", [self.op("Mul", weight, self.value(c)) for weight, c in subject.terms]
            )
        if subject.levels:
            return self._coded(subject)
        value = subject.name
        for marker in marker_values(subject.kind, self._blanks):
            value = self.op("Where", self.op("Equal", value, marker), np.nan, value)
        return value

    def term(self, term: Term, schema: Schema) -> str:
        """Return what a term of an equation is in each row."""
        column = schema.columns[term.column]
        if not term.levels:
            finite = self.op("Less", self.op("Abs", self.value(column)), np.inf)
            return self.op("Where", finite, self.value(column), term.blank)
        amounts = [0, *np.isin(range(len(column.levels)), term.levels), term.blank, term.blank]
        return self.op(
            "Gather",
            self.constant(amounts),
            self.op("Cast", self.value(column), to=TensorProto.INT64),
        )
