"""The file of an ensemble: JSON, with its many nodes packed a field at a time."""

import zlib
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from treewright.arrays import Array, offsets, ranges
from treewright.errors import FileError
from treewright.model.committee import Committee, Method
from treewright.model.file import ENSEMBLE_FORMAT, check_header, check_schema
from treewright.model.nodes import MAKERS, NODE, SPREAD, WEIGHT, Nodes, Term
from treewright.model.outline import expect
from treewright.schema import Column, Schema, Target

VERSION = 1
MOST_NODES = 200_000_000

_SPLIT = ("branches", "column", "by_level", "n_keys", "rest", "blank", "n_terms", "polygon")
_FIELDS = (*_SPLIT, "fixed", "maker", "share")
_Count = Annotated[int, Meta(ge=0, le=MOST_NODES)]


class _Member(Struct, omit_defaults=True, forbid_unknown_fields=True):
    weight: float
    nodes: Annotated[int, Meta(ge=1, le=MOST_NODES)]
    terms: tuple[tuple[_Count, tuple[_Count, ...], float], ...] = ()


class _File(Struct, forbid_unknown_fields=True):
    format: str
    version: int
    about: dict[str, str]
    method: Method
    target: Target
    named: bool
    columns: tuple[Column, ...]
    importances: list[float]
    start: list[float]
    members: Annotated[list[_Member], Meta(min_length=1)]
    arrays: dict[str, bytes]


def encode(committee: Committee, schema: Schema, about: dict[str, str]) -> bytes:
    """Return the file of a committee."""
    members = committee.members
    arrays = {name: [member.records[name] for member in members] for name in _FIELDS}
    for name in ("keys", "targets", "stats", "values"):
        arrays[name] = [getattr(member, name).ravel() for member in members]
    weights = committee.weights.tolist()
    content = _File(
        ENSEMBLE_FORMAT,
        VERSION,
        about,
        committee.method,
        schema.target,
        schema.named,
        schema.trimmed(set(committee.columns)).columns,
        committee.importances.tolist(),
        committee.start.tolist(),
        [_Member(w, len(member), member.terms) for w, member in zip(weights, members, strict=True)],
        {name: zlib.compress(np.concatenate(own).data, 1) for name, own in arrays.items()},
    )
    return msgspec.json.format(msgspec.json.encode(content)) + b"\n"


def _array(file: _File, name: str, dtype: np.dtype, count: int) -> Array:
    expect(0 <= count <= 8 * MOST_NODES and name in file.arrays, f"{name} is missing")
    size = count * dtype.itemsize
    content = zlib.decompressobj().decompress(file.arrays[name], size + 1)
    expect(len(content) == size, f"{name} has the wrong length")
    array = np.frombuffer(content, dtype)
    expect(not np.isnan(array).any(), f"{name} has a blank")
    return array


def _within(values: Array, low: int, end: Array | int, what: str) -> None:
    expect(bool(((low <= values) & (values < end)).all()), f"{what} is out of range")


def _linked(records: Array) -> None:
    """Fill in how a tree's nodes, in breadth-first order, are related."""
    branches = records["branches"].astype(np.int64)
    firsts = offsets(branches) + 1
    grows = (firsts[:-1] > np.arange(len(records))).all()
    expect(bool(firsts[-1] == len(records) and grows), "some nodes do not form a tree")
    keys = offsets((records["n_keys"] + records["n_terms"]).astype(np.int64))
    records["first"], records["keys_at"] = firsts[:-1] * (branches > 0), keys[:-1] * (branches > 0)
    records["parent"] = np.append(-1, np.arange(len(records)).repeat(branches))
    start, end, depth = 0, 1, 0
    while start < end:
        records["depth"][start:end] = depth
        start, end, depth = end, firsts[end], depth + 1


def _check_member(nodes: Nodes, levels: Array) -> None:
    """Check everything that routing and wording rely on."""
    inner, leaves = nodes.records[~nodes.is_leaf], nodes.records[nodes.is_leaf]
    expect(not any(leaves[name].any() for name in _SPLIT), "a leaf has a split")
    _within(inner["column"], 0, len(levels), "a column")
    _within(inner["maker"], 0, len(MAKERS), "a maker")
    for name in ("rest", "blank"):
        _within(inner[name], SPREAD, inner["branches"], "a branch")
    expect(bool(((inner["rest"] >= 0) | (inner["blank"] == SPREAD)).all()), "a value has no branch")
    keys, own = ranges(inner["keys_at"], inner["n_keys"]), inner.repeat(inner["n_keys"])
    _within(nodes.targets[keys], 0, own["branches"], "a branch")
    listed = own["by_level"] != 0
    expect(bool((listed == (levels[own["column"]] > 0)).all()), "a test does not fit its column")
    _within(nodes.keys[keys][listed], 0, levels[own["column"][listed]], "a level")
    terms = ranges(inner["keys_at"] + inner["n_keys"], inner["n_terms"])
    _within(nodes.targets[terms], 0, len(levels), "a column")
    expect(bool((inner["n_terms"][inner["polygon"] != 0] >= 6).all()), "a polygon has no area")
    expect(bool((nodes.stats[:, WEIGHT] >= 0).all()), "a weight is negative")
    for term in nodes.terms:
        fits = term.column < len(levels) and all(c < levels[term.column] for c in term.levels)
        expect(fits, "a term is out of range")


def _committee(file: _File) -> Committee:
    classes, sizes = len(file.target.classes), np.array([member.nodes for member in file.members])
    expect(len(file.start) == (classes or 1), "the start does not fit the classes")
    expect(len(file.importances) == len(file.columns), "the importances do not fit the columns")
    expect(classes > 0 or file.method != "adaboost", "it has no classes")
    classes *= file.method != "boosting"
    starts = offsets(sizes)
    fields = {name: _array(file, name, NODE[name], starts[-1]) for name in _FIELDS}
    for name in ("branches", "n_keys", "n_terms"):
        _within(fields[name], 0, MOST_NODES, name)
    keys_at = offsets(fields["n_keys"].astype(np.int64) + fields["n_terms"])[starts]
    values_at = offsets(sizes * [classes or 1 + len(member.terms) for member in file.members])
    double, width = np.dtype(np.float64), classes + 1 if classes else 3
    keys = _array(file, "keys", double, keys_at[-1])
    targets = _array(file, "targets", np.dtype(np.int32), keys_at[-1])
    stats = _array(file, "stats", double, starts[-1] * width).reshape(-1, width)
    values = _array(file, "values", double, values_at[-1])
    levels, members = np.array([len(column.levels) for column in file.columns]), []
    for index, (start, end) in enumerate(pairwise(starts.tolist())):
        records = np.zeros(end - start, NODE)
        for name, field in fields.items():
            records[name] = field[start:end]
        _linked(records)
        own, terms = slice(*keys_at[index : index + 2]), file.members[index].terms
        said = values[values_at[index] : values_at[index + 1]].reshape(end - start, -1)
        parts = keys[own], targets[own], stats[start:end], said
        members.append(Nodes(records, *parts, tuple(Term(*term) for term in terms)))
        _check_member(members[-1], levels)
        plain = not (terms or members[-1].spreads)
        expect(
            plain or (file.method == "forest" and not (terms and classes)), "a tree is not plain"
        )
    weights = np.array([member.weight for member in file.members])
    return Committee(
        file.method, tuple(members), weights, np.array(file.start), np.array(file.importances)
    )


def decode(content: bytes, name: str) -> tuple[Committee, Schema, dict[str, str]]:
    """Read a committee's file."""
    text = check_header(content, name, ENSEMBLE_FORMAT, VERSION, "ensemble", "Fit it again.")
    try:
        file = msgspec.json.decode(text, type=_File)
        check_schema(schema := Schema(file.target, file.columns, file.named))
        return _committee(file), schema, file.about
    except (ValueError, zlib.error) as error:
        raise FileError(f"{name!r} is damaged: {error}. Restore it or fit it again.") from None
