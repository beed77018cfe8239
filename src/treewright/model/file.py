"""The model file: versioned JSON with one line for each column and each node."""

import math
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from treewright.errors import FileError
from treewright.model.nodes import MEAN, NODE, SPREAD, SQUARES, WEIGHT, Nodes, Term
from treewright.model.split import Split, split_at
from treewright.schema import LEVELLED, Column, Schema, Target

FORMAT = "treewright.tree"
VERSION = 1

_Amount = Annotated[float, Meta(ge=0)]


class _Header(Struct):
    format: str
    version: int


class _Node(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    id: int
    split: Split | None = None
    children: tuple[int, ...] = ()
    weight: _Amount
    counts: tuple[_Amount, ...] = ()
    mean: float = 0.0
    squares: _Amount = 0.0
    value: tuple[float, ...]


class _Term(Struct, omit_defaults=True, forbid_unknown_fields=True):
    column: str
    blank: float
    levels: tuple[str, ...] = ()


class _File(_Header, kw_only=True, forbid_unknown_fields=True):
    target: Target
    named: bool = True
    columns: tuple[Column, ...]
    terms: tuple[_Term, ...] = ()
    nodes: Annotated[list[_Node], Meta(min_length=1)]


def encode(nodes: Nodes, schema: Schema) -> bytes:
    """Return the file of a tree."""
    records = []
    rows = zip(
        nodes.records["first"].tolist(), nodes.stats.tolist(), nodes.values.tolist(), strict=True
    )
    for index, (first, stats, value) in enumerate(rows):
        record = _Node(
            id=index, split=split_at(nodes, schema, index), weight=stats[WEIGHT], value=value
        )
        if record.split is not None:
            record.children = tuple(range(first, first + len(record.split.blank)))
        if schema.target.classes:
            record.counts = stats[1:]
        else:
            record.mean, record.squares = stats[MEAN], stats[SQUARES]
        records.append(record)
    content = _File(
        FORMAT,
        VERSION,
        target=schema.target,
        named=schema.named,
        columns=schema.columns,
        terms=tuple(_named(term, schema.columns[term.column]) for term in nodes.terms),
        nodes=records,
    )
    lines = []
    for name, item in msgspec.structs.asdict(content).items():
        if item == ():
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


def decode(content: bytes, name: str) -> tuple[Nodes, Schema]:
    """Read a tree's file. Everything that routing relies on is checked here."""
    try:
        text = content.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
    except (ValueError, RecursionError):
        header = None
    if header is None or header.format != FORMAT:
        raise FileError(
            f"{name!r} is not a Treewright model, or is cut short. "
            "Make one with `treewright fit -o` or `tree.save`."
        )
    if header.version > VERSION:
        raise FileError(
            f"{name!r} has format version {header.version}, and this Treewright reads up to "
            f"{VERSION}. Upgrade Treewright."
        )
    try:
        file = msgspec.json.decode(text, type=_File)
        schema = Schema(file.target, file.columns, file.named)
        _check_schema(schema)
        return _Reader(schema).nodes(file.nodes, file.terms), schema
    except ValueError as error:
        raise FileError(f"{name!r} is damaged: {error}. Restore it or fit it again.") from None


def _expect(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _check_schema(schema: Schema) -> None:
    classes = schema.target.classes
    _expect(len(set(classes)) == len(classes), "a class is repeated")
    _expect(len(set(schema.names)) == len(schema.columns), "a column is repeated")
    shape = [len(row) for row in schema.target.costs]
    _expect(shape in ([], [len(classes)] * len(classes)), "the costs do not fit the classes")
    weights = schema.target.class_weight
    _expect(isinstance(weights, str) or len(weights) in (0, len(classes)), "wrong class weights")
    for column in schema.columns:
        _expect(len(set(column.levels)) == len(column.levels), f"{column.name!r} repeats a level")


class _Reader:
    """Turns a file's records into arrays."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.positions = {name: position for position, name in enumerate(schema.names)}
        self.codes = [{level: i for i, level in enumerate(c.levels)} for c in schema.columns]
        self.keys: list[float] = []
        self.targets: list[int] = []

    def column(
        self, name: str | None, levels: tuple[str, ...], as_number: bool
    ) -> tuple[int, list[int]]:
        """Return the position of a column and the codes of some of its levels."""
        _expect(name in self.positions, "an unknown column")
        position = self.positions[str(name)]
        levelled = self.schema.columns[position].kind in LEVELLED
        _expect(not (as_number if levelled else levels), "a test of the wrong kind")
        _expect(all(level in self.codes[position] for level in levels), "an unknown level")
        return position, [self.codes[position][level] for level in levels]

    def split(self, split: Split) -> tuple[int, ...]:
        """Store a split's keys, and return its part of a node's record."""
        summed = [self.column(name, (), True)[0] for _, name in split.terms]
        _expect(not (summed and (split.column or split.levels)), "both a sum and a column")
        name = split.terms[0][1] if summed else split.column
        position, codes = self.column(name, split.levels, bool(split.cuts))
        keys, count = list(split.cuts or codes), len(split.blank)
        _expect(count >= 2 and len(split.branches) == len(keys) + 1, "too few or too many branches")
        _expect(all(b is None or 0 <= b < count for b in split.branches), "an unknown branch")
        _expect(min(split.blank) >= 0 and math.isclose(sum(split.blank), 1), "wrong blank shares")
        blank = SPREAD if split.blank_branch is None else split.blank_branch
        *branches, rest = [blank if branch is None else branch for branch in split.branches]
        keyed = list(zip(keys, branches, strict=True))
        keyed = sorted(keyed) if codes else keyed
        _expect(all(a[0] < b[0] for a, b in pairwise(keyed)), "cuts or levels out of order")
        at = len(self.keys)
        self.keys += [key for key, _ in keyed] + [weight for weight, _ in split.terms]
        self.targets += [branch for _, branch in keyed] + summed
        return position, bool(codes), at, len(keyed), rest, blank, len(summed)

    def term(self, term: _Term) -> Term:
        """Return a term of the leaves' equations."""
        position, codes = self.column(term.column, term.levels, not term.levels)
        return Term(position, tuple(codes), term.blank)

    def nodes(self, listed: list[_Node], terms: tuple[_Term, ...]) -> Nodes:
        """Return the whole tree."""
        classes, records = len(self.schema.target.classes), []
        _expect(not (classes and terms), "it has both classes and equations")
        inherited = [(-1, 0, 1.0)]  # each node's parent, depth and share
        for index, node in enumerate(listed):
            try:
                _expect(node.id == index < len(inherited), "the wrong id, or no parent")
                _expect(len(node.counts) == classes, "the wrong number of counts")
                _expect(
                    len(node.value) == (classes or 1 + len(terms)), "the wrong number of values"
                )
                first, shares = len(inherited), node.split.blank if node.split else ()
                _expect(node.children == tuple(range(first, first + len(shares))), "wrong children")
                test = (first, len(shares), *self.split(node.split)) if node.split else (0,) * 9
            except ValueError as error:
                raise ValueError(f"node {index} has {error}") from None
            inherited += [(index, inherited[index][1] + 1, share) for share in shares]
            records.append((*test, *inherited[index]))
        _expect(len(inherited) == len(listed), "some nodes are missing")
        return Nodes(
            np.array(records, NODE),
            np.array(self.keys, np.float64),
            np.array(self.targets, np.int32),
            np.array([(n.weight, *(n.counts if classes else (n.mean, n.squares))) for n in listed]),
            np.array([node.value for node in listed]),
            tuple(map(self.term, terms)),
        )
