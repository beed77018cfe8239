"""The model file: versioned JSON with one line for each column and each node."""

import math
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from treewright.errors import FileError
from treewright.model.nodes import MEAN, NODE, SPREAD, SQUARES, WEIGHT, Nodes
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


class _File(_Header, kw_only=True, forbid_unknown_fields=True):
    target: Target
    named: bool = True
    columns: tuple[Column, ...]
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
        nodes=records,
    )
    lines = []
    for name, item in msgspec.structs.asdict(content).items():
        if isinstance(item, list | tuple):
            text = b"[\n    " + b",\n    ".join(map(_line, item)) + b"\n  ]"
        else:
            text = _line(item)
        lines.append(b'  "%s": %s' % (name.encode(), text))
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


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
        return _assemble(file.nodes, schema), schema
    except ValueError as error:
        raise FileError(f"{name!r} is damaged: {error}. Restore it or fit it again.") from None


def _expect(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _check_schema(schema: Schema) -> None:
    classes = schema.target.classes
    _expect(len(set(classes)) == len(classes), "a class is repeated")
    _expect(len(set(schema.names)) == len(schema.columns), "a column is repeated")
    for column in schema.columns:
        _expect(len(set(column.levels)) == len(column.levels), f"{column.name!r} repeats a level")


def _keyed(split: Split, column: Column, codes: dict[str, int]) -> list[tuple[float, int | None]]:
    """Return a split's ascending keys, each with its branch."""
    _expect(
        not (split.cuts if column.kind in LEVELLED else split.levels), "a test of the wrong kind"
    )
    _expect(all(level in codes for level in split.levels), "an unknown level")
    keys = list(split.cuts) or [float(codes[level]) for level in split.levels]
    _expect(len(split.branches) == len(keys) + 1, "the wrong number of branches")
    _expect(
        all(b is None or 0 <= b < len(split.blank) for b in split.branches), "an unknown branch"
    )
    _expect(
        min(split.blank) >= 0 and math.isclose(sum(split.blank), 1), "blank shares that are not 1"
    )
    keyed = list(zip(keys, split.branches, strict=False))
    if split.levels:
        keyed.sort(key=lambda pair: pair[0])
    _expect(all(a[0] < b[0] for a, b in pairwise(keyed)), "cuts or levels out of order")
    return keyed


def _assemble(listed: list[_Node], schema: Schema) -> Nodes:
    positions = {name: position for position, name in enumerate(schema.names)}
    codes = [{level: code for code, level in enumerate(c.levels)} for c in schema.columns]
    classes = len(schema.target.classes)
    inherited = [(-1, 0, 1.0)]  # each node's parent, depth and share
    records, keys, targets = [], list[float](), list[int]()
    for index, node in enumerate(listed):
        try:
            _expect(node.id == index < len(inherited), "the wrong id, or no parent")
            _expect(len(node.counts) == classes, "the wrong number of counts")
            _expect(len(node.value) == max(classes, 1), "the wrong number of values")
            split, first, test = node.split, len(inherited), (0,) * 9
            count = len(split.blank) if split else 0
            _expect(node.children == tuple(range(first, first + count)), "the wrong children")
            if split is not None:
                _expect(count >= 2, "fewer than two branches")
                _expect(split.column in positions, "an unknown column")
                position = positions[split.column]
                keyed = _keyed(split, schema.columns[position], codes[position])
                blank = SPREAD if split.blank_branch is None else split.blank_branch
                *branches, rest = [
                    blank if b is None else b for b in (*(b for _, b in keyed), split.branches[-1])
                ]
                test = (
                    first,
                    count,
                    position,
                    bool(split.levels),
                    len(keys),
                    len(keyed),
                    rest,
                    blank,
                    0,
                )
                keys += [key for key, _ in keyed]
                targets += branches
                inherited += [(index, inherited[index][1] + 1, share) for share in split.blank]
        except ValueError as error:
            raise ValueError(f"node {index} has {error}") from None
        records.append((*test, *inherited[index]))
    _expect(len(inherited) == len(listed), "some nodes are missing")
    stats = [(n.weight, *(n.counts if classes else (n.mean, n.squares))) for n in listed]
    values = np.array([node.value for node in listed])
    return Nodes(
        np.array(records, NODE),
        np.array(keys),
        np.array(targets, np.int32),
        np.array(stats),
        values,
    )
