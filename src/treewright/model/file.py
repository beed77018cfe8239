"""The model file: versioned JSON with one line for each column and each node."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from treewright.errors import FileError
from treewright.files import contents
from treewright.model.nodes import MAKERS, MEAN, SQUARES, WEIGHT, Nodes, Remark, Term
from treewright.model.outline import Names, Outline, expect, pinned
from treewright.model.split import Split, split_at
from treewright.schema import Column, Schema, Target

FORMAT = "treewright.tree"
WORK_FORMAT = "treewright.work"
ENSEMBLE_FORMAT = "treewright.ensemble"
VERSION = 1
HELD_OUT = "held-out score"
"""Where `about` keeps the score that was printed when the tree was fitted."""

UNIT = "weight of one case"
"""Where it keeps what intervals divide the counts by, if that is not 1."""

_Amount = Annotated[float, Meta(ge=0)]
_Unit = Annotated[float, Meta(gt=0)]


class _Header(Struct):
    format: str
    version: int


class _Node(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    id: int
    split: Split | None = None
    by: str = ""
    children: tuple[int, ...] = ()
    weight: _Amount
    counts: tuple[_Amount, ...] = ()
    mean: float = 0.0
    squares: _Amount = 0.0
    value: tuple[float, ...]
    remark: Remark | None = None


class _Term(Struct, omit_defaults=True, forbid_unknown_fields=True):
    column: str
    blank: float
    levels: tuple[str, ...] = ()


class _File(_Header, kw_only=True, forbid_unknown_fields=True):
    about: dict[str, str] = {}
    banned: tuple[str, ...] = ()
    target: Target
    named: bool = True
    columns: tuple[Column, ...]
    terms: tuple[_Term, ...] = ()
    nodes: Annotated[list[_Node], Meta(min_length=1)]


def noted_unit(unit: float) -> dict[str, str]:
    """Return the weight that is worth one case, for `about`."""
    return {} if (text := f"{unit:.6g}") == "1" else {UNIT: text}


def unit_in(about: dict[str, str]) -> float:
    """Read what `noted_unit` wrote."""
    return msgspec.json.decode(about.get(UNIT, "1"), type=_Unit)


def encode(nodes: Nodes, schema: Schema, about: dict[str, str], banned: tuple[str, ...]) -> bytes:
    """Return the file of a tree."""
    records = []
    rows = zip(
        nodes.records["first"].tolist(), nodes.stats.tolist(), nodes.values.tolist(), strict=True
    )
    for index, (first, stats, value) in enumerate(rows):
        record = _Node(
            id=index, split=split_at(nodes, schema, index), weight=stats[WEIGHT], value=value
        )
        record.remark = nodes.remarked.get(index)
        if record.split is not None:
            record.by = MAKERS[nodes.records["maker"][index]]
            record.children = tuple(range(first, first + len(record.split.blank)))
        if schema.target.classes:
            record.counts = stats[1:]
        else:
            record.mean, record.squares = stats[MEAN], stats[SQUARES]
        records.append(record)
    content = _File(
        FORMAT,
        VERSION,
        about=about,
        banned=banned,
        target=schema.target,
        named=schema.named,
        columns=schema.trimmed(set(nodes.columns)).columns,
        terms=tuple(_named(term, schema.columns[term.column]) for term in nodes.terms),
        nodes=records,
    )
    lines = []
    for name, item in msgspec.structs.asdict(content).items():
        if item in ((), {}):
            continue
        if isinstance(item, list | tuple):
            text = b"[\n    " + b",\n    ".join(map(_line, item)) + b"\n  ]"
        else:
            text = _line(item)
        lines.append(b'  "%s": %s' % (name.encode(), text))
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def _named(term: Term, column: Column) -> _Term:
    return _Term(column.name, term.blank, tuple(column.levels[code] for code in term.levels))


def _line(item: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(item), indent=0)


def format_of(content: bytes) -> tuple[str, int]:
    """Return the format and the version of one of Treewright's files; "" if it is none."""
    try:
        header = msgspec.json.decode(content.decode("utf-8-sig"), type=_Header)
    except ValueError, RecursionError:
        return "", 0
    return header.format, header.version


def is_saved(path: Path) -> bool:
    """Return whether a file is meant as one of Treewright's own, and not as a table in JSON."""
    if path.suffix.lower() != ".json":
        return False
    content = contents(path)
    return b'"treewright.' in content or not content.strip()


def check_header(content: bytes, name: str, kind: str, newest: int, noun: str, remedy: str) -> str:
    """Return the text of a file, if it is of a format and of a version that can be read."""
    found, version = format_of(content)
    if (found, kind) == (ENSEMBLE_FORMAT, FORMAT):
        raise FileError(
            f"{name!r} holds an ensemble, and this needs one tree. Fit one, or save a member with "
            "`treewright show MODEL --member 1 -o FILE`."
        )
    if found != kind:
        raise FileError(f"{name!r} is not a Treewright {noun}, or is cut short. {remedy}")
    if version > newest:
        raise FileError(
            f"{name!r} has format version {version}, and this Treewright reads up to "
            f"{newest}. Upgrade Treewright."
        )
    return content.decode("utf-8-sig")


def decode(content: bytes, name: str) -> tuple[Nodes, Schema, dict[str, str], tuple[str, ...]]:
    """Read a tree's file. Everything that routing relies on is checked here."""
    remedy = "Make one with `treewright fit -o` or `tree.save`."
    text = check_header(content, name, FORMAT, VERSION, "model", remedy)
    try:
        file = msgspec.json.decode(text, type=_File)
        schema = Schema(file.target, file.columns, file.named)
        check_schema(schema)
        unit_in(file.about)
        return _nodes(file, schema), schema, file.about, file.banned
    except ValueError as error:
        raise FileError(f"{name!r} is damaged: {error}. Restore it or fit it again.") from None


def check_schema(schema: Schema) -> None:
    """Refuse a schema that contradicts itself."""
    classes = schema.target.classes
    expect(len(set(classes)) == len(classes), "a class is repeated")
    expect(len(set(schema.names)) == len(schema.columns), "a column is repeated")
    shape = [len(row) for row in schema.target.costs]
    expect(shape in ([], [len(classes)] * len(classes)), "the costs do not fit the classes")
    weights = schema.target.class_weight
    expect(isinstance(weights, str) or len(weights) in (0, len(classes)), "wrong class weights")
    for column in schema.columns:
        expect(len(set(column.levels)) == len(column.levels), f"{column.name!r} repeats a level")


def _check_node(node: _Node, index: int, first: int, file: _File) -> None:
    classes, branches = file.target.classes, len(node.split.blank) if node.split else 0
    expect(node.id == index, "the wrong id")
    expect(len(node.counts) == len(classes), "the wrong number of counts")
    expect(len(node.value) == (len(classes) or 1 + len(file.terms)), "the wrong number of values")
    expect(node.children == tuple(range(first, first + branches)), "wrong children")
    expect(node.by in MAKERS, "an unknown maker")
    if node.remark is not None:
        decision = node.remark.decision
        fits = decision in classes if classes else isinstance(decision, int | float)
        expect(decision is None or fits, "a decision that is not a value of the target")
        expect(not (branches and node.remark.settles), "both a split and a decision")


def _nodes(file: _File, schema: Schema) -> Nodes:
    listed, classes, first = file.nodes, schema.target.classes, 1
    expect(not (classes and file.terms), "it has both classes and equations")
    for index, node in enumerate(listed):
        try:
            _check_node(node, index, first, file)
        except ValueError as error:
            raise ValueError(f"node {index} has {error}") from None
        first += len(node.children)
    bare = Outline([n.split for n in listed], [MAKERS.index(n.by) for n in listed]).nodes(schema)
    names, terms = Names(schema), []
    for term in file.terms:
        position, codes = names.column(term.column, term.levels, not term.levels)
        terms.append(Term(position, tuple(codes), term.blank))
    stats = [(n.weight, *(n.counts if classes else (n.mean, n.squares))) for n in listed]
    return pinned(
        replace(
            bare,
            stats=np.array(stats),
            values=np.array([node.value for node in listed]),
            terms=tuple(terms),
            remarks={bare.address_of(node.id): node.remark for node in listed if node.remark},
        )
    )
