"""A tree as a PMML 4.4 TreeModel."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from treewright.errors import TreewrightError
from treewright.export.plan import Exported, bounds, fresh, loose_levels, loosened, spellings
from treewright.model.condition import (
    InPolygon,
    InSet,
    Interval,
    IsBlank,
    Or,
    Point,
    Subject,
    Sum,
    Test,
)
from treewright.model.nodes import WEIGHT
from treewright.reading.markers import marker_texts, marker_values
from treewright.schema import LEVELLED, Column, level_of

MOST_DEPTH = 200

_OPERATORS = {
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "=": "equal",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TYPES = {bool: "boolean", int: "integer", float: "double", str: "string"}


def _element(tag: str, *children: Element, **attributes: object) -> Element:
    element = Element(tag, {name: level_of(value) for name, value in attributes.items()})
    element.extend(children)
    return element


def _apply(function: str, *arguments: Element | Column | float) -> Element:
    made = _element("Apply", function=function)
    for argument in arguments:
        if isinstance(argument, Element):
            made.append(argument)
        elif isinstance(argument, Column):
            SubElement(made, "FieldRef", field=argument.name)
        else:
            SubElement(made, "Constant", dataType="double").text = repr(float(argument))
    return made


def _side(test: InPolygon, x: Column, y: Column) -> Element:
    """Return 1 for a point inside a polygon, 0 for one outside, and nothing for a blank."""
    edges, crossings = [], []
    for x0, y0, x1, y1 in test.edges:
        turn = _apply(
            "-", _apply("*", x1 - x0, _apply("-", y, y0)), _apply("*", y1 - y0, _apply("-", x, x0))
        )
        box = [
            _apply(operator, column, end(ends))
            for column, ends in ((x, (x0, x1)), (y, (y0, y1)))
            for operator, end in (("greaterOrEqual", min), ("lessOrEqual", max))
        ]
        edges.append(_apply("and", _apply("equal", turn, 0), *box))
        turned = _apply("greaterThan" if y0 < y1 else "lessThan", turn, 0)
        crosses = _apply("and", box[2], _apply("lessThan", y, max(y0, y1)), turned)
        crossings.append(_apply("if", crosses, 1, 0))
    odd = _apply("equal", _apply("modulo", _apply("sum", *crossings), 2), 1)
    known = _apply("and", _apply("isNotMissing", x), _apply("isNotMissing", y))
    return _apply("if", known, _apply("if", _apply("or", *edges, odd), 1, 0))


class _Fields:
    """The fields that predicates test: columns, and those derived from them."""

    def __init__(self, tree: Exported) -> None:
        self.taken, self.derived = (
            {*tree.schema.names, tree.target.name},
            _element("LocalTransformations"),
        )
        self._tidy: dict[Column, str] = {}

    def fresh(self, name: str) -> str:
        """Return a name that no other field has."""
        return fresh(name, self.taken)

    def _tidied(self, column: Column) -> str:
        if column not in self._tidy:
            self._tidy[column] = name = self.fresh(f"{column.name} tidied")
            value = _apply("lowercase", _apply("trimBlanks", column))
            value = _apply("if", _apply("isNotMissing", column), value)
            self.derived.append(
                _element("DerivedField", value, name=name, optype="categorical", dataType="string")
            )
        return self._tidy[column]

    def field(self, subject: Subject, tests: list[Test], node: int) -> str:
        """Return the name of what a node tests."""
        if isinstance(subject, Column):
            return self._tidied(subject) if loose_levels(subject) else subject.name
        if isinstance(subject, Point):
            value = _side(next(t for t in tests if isinstance(t, InPolygon)), subject.x, subject.y)
        else:
            assert isinstance(subject, Sum)
            value, *others = (_apply("*", weight, column) for weight, column in subject.terms)
            for other in others:
                value = _apply("+", value, other)
        name = self.fresh(f"test_{node}")
        self.derived.append(
            _element("DerivedField", value, name=name, optype="continuous", dataType="double")
        )
        return name


def _joined(operator: str, parts: list[Element]) -> Element:
    if len(parts) > 1:
        return _element("CompoundPredicate", *parts, booleanOperator=operator)
    return parts[0] if parts else _element("False")


def _predicate(test: Test, field: str) -> Element:
    def simple(operator: str, **value: object) -> Element:
        return _element("SimplePredicate", field=field, operator=operator, **value)

    if isinstance(test, IsBlank):
        return simple("isMissing")
    if isinstance(test, InPolygon):
        return simple("equal", value=int(test.inside))
    if isinstance(test, Interval):
        return _joined(
            "and", [simple(_OPERATORS[sign], value=value) for sign, value in bounds(test)]
        )
    assert isinstance(test.subject, Column)
    wanted = isinstance(test, InSet)
    levels = loosened(test.subject, spellings(test.subject, test.levels))
    # Scorers disagree on how an array quotes, so only plain levels go into one.
    plain = [level for level in levels if re.fullmatch(r'[^"\\\s]+( [^"\\\s]+)*', level)]
    plain = plain if len(plain) > 1 else []
    singles = sorted(set(levels) - set(plain))
    parts = [simple("equal" if wanted else "notEqual", value=level) for level in singles]
    if plain:
        array = _element("Array", type="string", n=len(plain))
        array.text = " ".join(f'"{level}"' for level in plain)
        operator = "isIn" if wanted else "isNotIn"
        parts.append(_element("SimpleSetPredicate", array, field=field, booleanOperator=operator))
    return _joined("or", parts) if wanted else _joined("and", [simple("isNotMissing"), *parts])


def _node(tree: Exported, node: int, condition: Or | None, field: str) -> Element:
    nodes, classes = tree.nodes, tree.target.classes
    predicate = (
        _element("True")
        if condition is None
        else _joined("or", [_predicate(p, field) for p in condition.parts])
    )
    element = _element(
        "Node",
        predicate,
        id=nodes.leaf_numbers[node] or f"node {node}",
        score=classes[tree.decisions[node]] if classes else tree.decisions[node],
        recordCount=float(nodes.stats[node, WEIGHT]),
    )
    for label, count, chance in zip(
        classes, nodes.stats[node, 1:].tolist(), nodes.values[node].tolist(), strict=False
    ):
        element.append(
            _element("ScoreDistribution", value=label, recordCount=count, probability=chance)
        )
    return element


def _data_field(column: Column, blanks: Sequence[str]) -> Element:
    markers: Sequence[str | float] = marker_values(column.kind, blanks)
    optype, kind = "continuous", "double"
    if column.kind == "boolean":
        optype, kind = "categorical", "boolean"
    elif column.kind in LEVELLED:
        optype, kind, markers = "categorical", "string", ["", *marker_texts(column, blanks)]
    missing = (_element("Value", value=own, property="missing") for own in markers)
    return _element("DataField", *missing, name=column.name, optype=optype, dataType=kind)


def _check(tree: Exported) -> None:
    nodes = tree.nodes
    tree.refuse_spreading("PMML")
    if nodes.terms:
        leaf = next(leaf for leaf in tree.nodes.leaves if nodes.values[leaf, 1:].any())
        remedy = "Export 'sql', 'python' or 'onnx', or fit with another algorithm than 'm5'."
        raise tree.refusal("PMML's TreeModel", leaf, "has an equation", remedy)
    if nodes.depth > MOST_DEPTH:
        node = int(nodes.records["depth"].searchsorted(MOST_DEPTH + 1))
        remedy = "Set max_depth, or export 'sql', 'python' or 'onnx'."
        raise tree.refusal("PMML", node, f"is over {MOST_DEPTH} levels down", remedy)


def pmml(tree: Exported) -> str:
    """Return the document. Times are numbers: days since 1970 for dates, else microseconds."""
    _check(tree)
    fields, target, elements = _Fields(tree), tree.target, {0: _node(tree, 0, None, "")}
    for node in (~tree.nodes.is_leaf).nonzero()[0].tolist():
        subject, branches, _ = tree.fork(node)
        field = fields.field(
            subject, [p for branch in branches for p in branch.condition.parts], node
        )
        for child, condition, _ in branches:
            elements[child] = _node(tree, child, condition, field)
            elements[node].append(elements[child])
    kind = _TYPES[type(target.classes[0])] if target.classes else "double"
    about = {"optype": "categorical" if target.classes else "continuous", "dataType": kind}
    name = target.name if target.name not in tree.schema.names else fields.fresh(target.name)
    values = (_element("Value", value=label) for label in target.classes)
    dictionary = [
        *(_data_field(column, tree.schema.blanks) for column in tree.columns),
        _element("DataField", *values, name=name, **about),
    ]
    outputs = [
        _element("OutputField", name=fields.fresh("prediction"), feature="predictedValue", **about)
    ]
    outputs += [
        _element(
            "OutputField",
            name=fields.fresh(own),
            feature="probability",
            value=label,
            optype="continuous",
            dataType="double",
        )
        for own, label in zip(tree.target.chance_names, target.classes, strict=True)
    ]
    outputs.append(
        _element(
            "OutputField",
            name=fields.fresh("leaf"),
            feature="entityId",
            optype="categorical",
            dataType="string",
        )
    )
    used = [
        _element("MiningField", name=c.name, invalidValueTreatment="asIs") for c in tree.columns
    ]
    model = _element(
        "TreeModel",
        _element("MiningSchema", *used, _element("MiningField", name=name, usageType="target")),
        _element("Output", *outputs),
        *([fields.derived] if len(fields.derived) else []),
        elements[0],
        functionName="classification" if target.classes else "regression",
        missingValueStrategy="none",
        splitCharacteristic="multiSplit",
    )
    header = _element(
        "Header", _element("Application", name="Treewright", version=version("treewright"))
    )
    data = _element("DataDictionary", *dictionary, numberOfFields=len(dictionary))
    document = _element(
        "PMML", header, data, model, xmlns="http://www.dmg.org/PMML-4_4", version="4.4"
    )
    indent(document)
    text = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, "unicode")}\n'
    if found := _NOT_XML.search(text):
        raise TreewrightError(
            f"A name or level holds {found[0]!r}, which XML cannot. Remove it, and fit again."
        )
    return text
