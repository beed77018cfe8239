"""The state file: settings and every row, as a NumPy archive without pickles."""

import zipfile
import zlib
from dataclasses import fields
from typing import Any, BinaryIO

import msgspec
import numpy as np
from msgspec import Struct

from treewright.data.columns import Labels, Numbers, Raw
from treewright.errors import FileError, SettingError
from treewright.files import PathLike, existing
from treewright.incremental.learner import Learner
from treewright.incremental.store import Store
from treewright.model.file import check_header
from treewright.model.outline import expect
from treewright.schema import Kind, Label, level_of
from treewright.settings import ClassSettings, settings_of
from treewright.tree import Tree

FORMAT, VERSION = "treewright.state", 1


class _Column(Struct, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    kind: Kind | None = None
    timezone: str | None = None
    labels: list[Label] = []
    declared: bool = False
    ordered: bool = False


class _About(Struct, forbid_unknown_fields=True):
    format: str
    version: int
    settings: dict[str, Any]
    named: bool
    columns: list[_Column]
    tree: str
    options: dict[str, Any] = {}


def _described(name: str, raw: Raw) -> _Column:
    if isinstance(raw, Numbers):
        return _Column(name, raw.kind, raw.timezone)
    labels = [own if isinstance(own, Label) else level_of(own) for own in raw.labels]
    return _Column(name, None, None, labels, raw.declared, raw.ordered)


def write(learner: Learner, stream: BinaryIO) -> None:
    """Write a learner that has had rows."""
    store, tree = learner.store.trimmed(), learner.tree
    assert tree is not None
    settings = {own.name: getattr(learner.settings, own.name) for own in fields(ClassSettings)}
    if start := settings["start"]:
        settings["start"] = start.to_json()
    if settings["costs"] is not None:
        classes = list(map(level_of, tree.schema.target.classes))
        rows = zip(classes, tree.schema.target.costs, strict=False)
        settings["costs"] = {own: dict(zip(classes, row, strict=True)) for own, row in rows}
    if isinstance(weights := settings["class_weight"], dict):
        settings["class_weight"] = {level_of(own): factor for own, factor in weights.items()}
    columns = list(map(_described, store.names, store.columns, strict=True))
    about = _About(FORMAT, VERSION, settings, store.named, columns, tree.to_json(), learner.options)
    try:
        text = msgspec.json.encode(about, enc_hook=lambda value: value.tolist())
    except TypeError, AttributeError:
        raise SettingError(
            "A setting cannot be saved. Give plain numbers, text and lists."
        ) from None
    arrays = [raw.values if isinstance(raw, Numbers) else raw.codes for raw in store.columns]
    np.savez(stream, *arrays, weights=store.weights, about=np.frombuffer(text, np.uint8))


def _raw(column: _Column, array: Any, count: int) -> Raw:
    expect(array.shape == (count,), "a column is cut short")
    if column.kind is not None:
        return Numbers(array.astype(np.float64), column.kind, column.timezone)
    codes = array.astype(np.int32)
    expect(codes.min() >= -1 and codes.max() < len(column.labels), "a level is unknown")
    return Labels(codes, list(column.labels), column.declared, column.ordered)


def read(path: PathLike) -> Learner:
    """Return a learner as it was written."""
    name, remedy = str(path), "`treewright update` and `save_state` write one."
    try:
        with existing(path).open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            text = check_header(
                archive["about"].tobytes(), name, FORMAT, VERSION, "state file", remedy
            )
            about, weights = (
                msgspec.json.decode(text, type=_About),
                archive["weights"].astype(np.float64),
            )
            expect(weights.ndim == 1 and len(about.columns) > 1, "it has no rows")
            raws = [
                _raw(own, archive[f"arr_{i}"], len(weights)) for i, own in enumerate(about.columns)
            ]
            start = about.settings.get("start")
            settings = settings_of(
                about.settings | {"start": start and Tree.from_json(start)}, True
            )
    except FileError:
        raise
    except (
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        AttributeError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise FileError(f"{name!r} is not a state file, or is damaged. {remedy}") from None
    assert isinstance(settings, ClassSettings)
    store = Store([own.name for own in about.columns], about.named, raws, weights, len(weights))
    return Learner(settings, store, Tree.from_json(about.tree), about.options)
