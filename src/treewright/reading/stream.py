"""A file as blocks of UTF-8, each of whole lines."""

import codecs
import gzip
import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from treewright.errors import FileError
from treewright.files import text_of
from treewright.reading.cells import Findings
from treewright.reading.options import Reading, option

BLOCK = 8 << 20
MOST_LINE = 64 << 20
FREE_TO_UNPACK, MOST_PACKING = 256 << 20, 200
"""Beyond this many bytes, a file may unpack to this many times its size."""

_SAMPLE = 1 << 16
_CACHED = 1 << 18
_PACKED = b"\x1f\x8b"
_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def check_unpacked(size: int, packed: int) -> None:
    """Refuse a file that unpacks to far more than any table does."""
    if size > max(FREE_TO_UNPACK, MOST_PACKING * packed):
        raise FileError(f"it unpacks to over {MOST_PACKING} times its size. Unpack it first")


Block = bytes | mmap.mmap


def tally(block: Block, letter: str, start: int = 0) -> int:
    """Count a letter in a block, several times as fast as `bytes.count` does."""
    codes = np.frombuffer(block, np.uint8)
    parts = (codes[at : at + _CACHED] for at in range(start, len(codes), _CACHED))
    return sum(int(np.count_nonzero(part == ord(letter))) for part in parts)


def _mapped(path: Path) -> mmap.mmap | None:
    """Return a file's bytes where they lie, unless they are packed."""
    with path.open("rb") as raw:
        start = raw.read(2)
        usable = start not in (b"", _PACKED)
        return mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) if usable else None


def _only_crlf(block: Block) -> bool:
    """Return whether a line feed follows every carriage return."""
    codes = np.frombuffer(block, np.uint8)
    parts = (codes[at : at + _CACHED + 1] for at in range(0, len(codes), _CACHED))
    return block[-1:] != b"\r" and not any(((p[:-1] == 13) & (p[1:] != 10)).any() for p in parts)


def as_one_block(path: Path, encoding: str) -> mmap.mmap | None:
    """Return a whole file, if Polars can read it as it is."""
    block = _mapped(path) if codecs.lookup(encoding).name == "utf-8" else None
    if block is None or block[-1:] == b"\x1a":
        return None
    return block if block.find(b"\r") < 0 or _only_crlf(block) else None


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as raw:
        packed, total = raw.read(2) == _PACKED, 0
        raw.seek(0)
        stream = gzip.GzipFile(fileobj=raw) if packed else raw
        while chunk := stream.read(size):
            total += len(chunk)
            check_unpacked(total * packed, raw.tell())
            yield chunk


def _telling_sample(path: Path) -> bytes:
    """Return the first stretch of a file that is not plain ASCII."""
    whole = _mapped(path)
    if whole and whole.find(b"\0", 0, _SAMPLE) < 0 and np.frombuffer(whole, np.uint8).max() < 128:
        return b""
    chunks = _chunks(path, _SAMPLE)
    sample = next((c for c in chunks if not c.isascii() or (0 in c and c.count(0) > 99)), b"")
    if len(sample) < _SAMPLE or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return sample
    return sample.strip(bytes(range(128, 256))) or sample  # not half of a letter


def encoding_of(path: Path, reading: Reading, findings: Findings) -> str:
    """Return a file's encoding."""
    encoding = reading.encoding
    if encoding is None:
        sample = _telling_sample(path)
        text, encoding = (text_of(sample) or ("", "")) if sample else ("", "utf_8")
        controls = sum(letter < " " and not letter.isspace() for letter in text[:2000])
        if not encoding or 10 * controls > len(text[:2000]):
            raise FileError(f"it is not text. Save it as CSV, or set {option('encoding', 'NAME')}")
    findings.about.append(_NAMES.get(encoding, encoding))
    return encoding


def _as_utf8(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    same = codecs.lookup(encoding).name in ("utf-8", "cp1252")
    for chunk in _chunks(path, size):
        if same and chunk.isascii() and not decoder.getstate()[0]:
            yield chunk
            continue
        try:
            yield decoder.decode(chunk).encode()
        except UnicodeError as error:
            near = getattr(error, "object", b"")[max(getattr(error, "start", 0) - 20, 0) :][:30]
            raise FileError(
                f"{near!r} is not {encoding}. Set {option('encoding', 'NAME')}"
            ) from None
    if decoder.getstate()[0]:
        raise FileError("it ends in the middle of a letter, so it is cut short. Save it again")


def _end_of_rows(block: bytes) -> int:
    """Return the end of the last line that is not inside a quoted cell, as far as can be told."""
    end = last = block.rfind(b"\n") + 1
    odd = b'"' in block and (tally(block, '"') - block.count(b'"', end)) % 2
    for _ in range(1000 if odd else 0):
        before = block.rfind(b"\n", 0, max(block.rfind(b'"', 0, end), 0)) + 1
        if block.count(b'"', before, end) % 2:
            return before if len(block) - before < MOST_LINE // 2 else last
        end = before
    return last


def blocks(path: Path, encoding: str, small: bool = False) -> Iterator[bytes]:
    """Yield a file's text, with one kind of line end and no byte order mark."""
    rest, first, size = b"", True, min(BLOCK, 1 << 20) if small else BLOCK
    for chunk in _as_utf8(path, encoding, size):
        block = chunk.removeprefix(codecs.BOM_UTF8) if first else rest + chunk
        split, first = block.endswith(b"\r"), False
        if b"\r" in (body := block[: len(block) - split]):
            body = body.replace(b"\r", b"") if _only_crlf(body) else body.replace(b"\r\n", b"\n")
            block = body.replace(b"\r", b"\n") + b"\r" * split
        end = _end_of_rows(block) if len(chunk) >= size // 4 else 0
        if len(block) - end > MOST_LINE:
            raise FileError(
                f"a line is longer than the limit of {MOST_LINE >> 20} MiB. Check the file"
            )
        rest = block[end:]
        if end:
            yield block[:end]
    if rest := rest.rstrip(b"\x1a"):
        yield rest.removesuffix(b"\r").removesuffix(b"\n") + b"\n"


def whole_text(path: Path, reading: Reading, findings: Findings) -> str:
    """Return all of a file's text."""
    return b"".join(blocks(path, encoding_of(path, reading, findings))).decode()
