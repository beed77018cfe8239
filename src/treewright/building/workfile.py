"""The work file: a builder's setup, sets and history. It names its table, and holds no rows."""

import os
import zlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct

from treewright.arrays import Array, places_in
from treewright.building.edits import UNRECOGNISED, warned
from treewright.building.history import EDITS, Step
from treewright.building.pool import Pool, Setup
from treewright.building.roles import ROLES, UNUSED
from treewright.building.state import State
from treewright.building.table import Source
from treewright.building.tracing import carried_over, counterparts
from treewright.errors import FileError
from treewright.model.file import WORK_FORMAT as FORMAT
from treewright.model.file import check_header
from treewright.model.outline import expect
from treewright.reading.options import LASTING
from treewright.schema import Label, Schema
from treewright.tree import Tree

VERSION = 1

CHANGED = "The table has changed since this work was saved, so the tree was recounted."

_MOST_UNPACKED = 1 << 30


class _Step(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    summary: str
    edit: str = ""
    arguments: dict[str, Any] = {}
    banned: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    stale: bool = False
    replayable: bool = True
    roles: bytes | None = None
    """Absent where they are those of the step before."""
    tree: bytes


class Work(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The file's content."""

    format: str
    version: int
    source: Source
    setup: Setup
    positive: Label | None = None
    edits_since_test: int | None = None
    position: Annotated[int, Meta(ge=0)]
    columns: list[str]
    digest: str
    steps: list[_Step]
    hashes: bytes
    gone_hashes: bytes = b""
    gone_roles: bytes = b""
    """Rows that were once in use, so that they get their sets back if they return."""


class Extras(NamedTuple):
    """What a builder keeps beside its steps."""

    position: int
    positive: Label | None
    edits_since_test: int | None


@lru_cache(16)
def _packed(roles: bytes) -> bytes:
    return zlib.compress(roles, 1)


def encode(pool: Pool, steps: list[Step], extras: Extras) -> bytes:
    """Return the file."""
    stored, roles = [], b""
    for step in steps:
        state = step.state
        step.packed = step.packed or zlib.compress(state.tree.to_json().encode(), 1)
        stored.append(
            _Step(
                summary=step.summary,
                edit=step.edit,
                arguments=step.arguments,
                banned=state.banned,
                caveats=state.caveats,
                stale=step.stale,
                replayable=step.replayable,
                roles=None if state.roles is roles else _packed(state.roles),
                tree=step.packed,
            )
        )
        roles = state.roles
    hashes, digest = pool.table.fingerprint
    work = Work(
        format=FORMAT,
        version=VERSION,
        source=pool.table.source,
        setup=pool.setup,
        columns=pool.table.names,
        digest=digest,
        steps=stored,
        hashes=hashes,
        gone_hashes=pool.gone[0],
        gone_roles=pool.gone[1],
        **extras._asdict(),
    )
    return msgspec.json.format(msgspec.json.encode(work), indent=1) + b"\n"


def _damaged(name: str, error: Exception) -> FileError:
    return FileError(f"{name!r} is damaged: {error}. Restore it from a copy, or start afresh.")


def decode(content: bytes, name: str) -> Work:
    """Read the file, but not yet the trees in it."""
    text = check_header(content, name, FORMAT, VERSION, "work file", "Save one from a builder.")
    try:
        work = msgspec.json.decode(text, type=Work)
        expect(work.position < len(work.steps) and work.steps[0].roles, "steps are missing")
        expect(len(work.hashes) % 4 == 0, "the rows are cut short")
        expect(len(work.gone_hashes) == 4 * len(work.gone_roles), "former rows are cut short")
        expect(max(work.gone_roles, default=0) < len(ROLES), "the sets are wrong")
        for step in work.steps[1:]:
            names = all(name.isidentifier() for name in step.arguments)
            named = names and isinstance(step.arguments.get("at", []), list)
            expect(step.edit in EDITS and named, "a step is not an edit")
    except (ValueError, RecursionError) as error:
        raise _damaged(name, error) from None
    return work


def source_of(work: Work, file: Path) -> Source:
    """Return where a work file's table is: where it was or, if that is gone, beside the file."""
    source = work.source
    if source == Source():
        raise FileError(f"{str(file)!r} was made from a table in memory. Give that table too.")
    if source.path is None or Path(source.path).is_file():
        return source
    beside = file.absolute().with_name(source.path.replace("\\", "/").rpartition("/")[2] or "?")
    if not beside.is_file():
        raise FileError(
            f"{str(file)!r} was made from {source.path!r}, which is not there now. "
            "Give the table too, or put it in the same folder."
        )
    return Source(str(beside), reading=source.reading)


def read_as_before(work: Work, table: Any) -> Any:
    """Give a file those of the options of the work's own file that should hold for it too."""
    if isinstance(table, str | os.PathLike):
        table = Source(str(Path(table).absolute()))
    if not (isinstance(table, Source) and table.path and work.source.path):
        return table
    new, old, kept = (
        Path(table.name.lower()),
        Path(work.source.name.lower()),
        dict(work.source.reading),
    )
    if new.suffix != old.suffix:
        kept = {name: own for name, own in kept.items() if name in (*LASTING, "text")}
    elif new != old:
        kept.pop("footer_rows", None)  # a wrong one would lose rows without a word
    return Source(table.path, reading=kept | table.reading)


def rehash(work: Work, hashes: bytes) -> None:
    """Give the work's rows the hashes that they have when their columns are read another way."""
    old, new, gone = (np.frombuffer(own, "<u4") for own in (work.hashes, hashes, work.gone_hashes))
    gone, present = gone.copy(), np.isin(gone, old)
    gone[present] = new[places_in(old, gone[present])]
    work.hashes, work.gone_hashes = hashes, gone.tobytes()


def _unpacked(packed: bytes) -> bytes:
    unpacker = zlib.decompressobj()
    content = unpacker.decompress(packed, _MOST_UNPACKED)
    expect(unpacker.eof, "a part is cut short, or above the limit of 1 GiB")
    return content


def _on_the_rows(tree: Tree, pool: Pool, roles: bytes) -> Tree | None:
    """Return a stored tree with every column's levels, if it reads the rows by their codes."""
    stored = {position: tree.schema.columns[position] for position in tree.nodes.columns}
    now, target = pool.training(roles, list(stored.values())).schema, tree.schema.target
    if (target.classes, tree.schema.names) != (now.target.classes, now.names):
        return None
    columns = tuple(stored.get(position, column) for position, column in enumerate(now.columns))
    pairs = ((column, now.columns[position]) for position, column in stored.items())
    fits = all((a.kind, a.levels[: len(b.levels)]) == (b.kind, b.levels) for a, b in pairs)
    return Tree(tree.nodes, Schema(target, columns, now.named)) if fits else None


def _trace(work: Work, pool: Pool, roles: bytes) -> tuple[Array, bool]:
    """Return where each row was among the old and the former rows, and whether few are known."""
    table, before = pool.table, np.frombuffer(work.hashes + work.gone_hashes, "<u4").copy()
    # A row that lost its target or weight left its set among the former rows, to match there.
    idle = np.flatnonzero(np.frombuffer(roles[: len(work.hashes) // 4], np.uint8) == UNUSED)
    before[idle[np.isin(before[idle], np.frombuffer(work.gone_hashes, "<u4"))]] ^= 0xFFFFFFFF
    # Without one of its old columns no row can match, so all are known by their places.
    after = table.hashes([column for column in work.columns if column in table.names])
    known = np.isin(after, before).sum()
    return counterparts(before, after), bool(known < min(len(before), len(after)) / 2)


def steps_of(work: Work, pool: Pool, name: str) -> tuple[list[Step], str]:
    """Return the steps on a table, and what to say if that table has changed since."""
    changed, steps, roles = pool.table.fingerprint[1] != work.digest, [], b""
    pool.gone, usable = (work.gone_hashes, work.gone_roles), pool.usable.pieces.rows
    try:
        first = _unpacked(work.steps[0].roles or b"")
        places, lost = _trace(work, pool, first) if changed else (None, False)
        for position, stored in enumerate(work.steps):
            if stored.roles is not None:
                roles = _unpacked(stored.roles)
                codes = np.frombuffer(roles + work.gone_roles, np.uint8)
                fits = 4 * len(roles) == len(work.hashes) and (
                    changed or len(roles) == pool.table.n_rows
                )
                expect(fits and codes.min() == 0 and codes.max() < len(ROLES), "the sets are wrong")
                if places is not None:
                    roles = carried_over(codes, places, usable, pool.seed).tobytes()
            if places is not None and position == work.position:
                gone = ~np.isin(np.arange(len(codes)), places[usable]) & (codes != UNUSED)
                gone &= work.columns == pool.table.names
                hashes = np.frombuffer(work.hashes + work.gone_hashes, "<u4")
                pool.gone = hashes[gone].tobytes(), codes[gone].tobytes()
            tree = Tree.from_json(_unpacked(stored.tree).decode())
            fitting = None if changed or stored.stale else _on_the_rows(tree, pool, roles)
            state, stale = State(fitting or tree, roles, stored.banned, stored.caveats), not fitting
            state = warned(state, UNRECOGNISED) if lost else state
            step = Step(state, stored.summary, stored.edit, stored.arguments, packed=stored.tree)
            steps.append(replace(step, stale=stale, replayable=stored.replayable and not stale))
    except (ValueError, zlib.error) as error:
        raise _damaged(name, error) from None
    return steps, f"{CHANGED} {UNRECOGNISED * lost}".strip() * changed
