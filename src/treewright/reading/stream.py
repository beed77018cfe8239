"""A file as blocks of UTF-8, each of whole lines."""

import codecs
import gzip
from collections.abc import Iterator
from pathlib import Path

from treewright.errors import FileError
from treewright.files import text_of
from treewright.reading.cells import Findings
from treewright.reading.options import Reading, option

BLOCK = 32 << 20
MOST_LINE = 64 << 20
FREE_TO_UNPACK, MOST_PACKING = 256 << 20, 200
"""Beyond this many bytes, a file may unpack to this many times its size."""

_SAMPLE = 1 << 16
_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def check_unpacked(size: int, packed: int) -> None:
    """Refuse a file that unpacks to far more than any table does."""
    if size > max(FREE_TO_UNPACK, MOST_PACKING * packed):
        raise FileError(f"it unpacks to over {MOST_PACKING} times its size. Unpack it first")


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as raw:
        packed, total = raw.read(2) == b"\x1f\x8b", 0
        raw.seek(0)
        stream = gzip.GzipFile(fileobj=raw) if packed else raw
        while chunk := stream.read(size):
            total += len(chunk)
            check_unpacked(total * packed, raw.tell())
            yield chunk


def encoding_of(path: Path, reading: Reading, findings: Findings) -> str:
    """Return a file's encoding, going by the first stretch of it that is not plain ASCII."""
    encoding = reading.encoding
    if encoding is None:
        sample = next(
            (c for c in _chunks(path, _SAMPLE) if not c.isascii() or c.count(0) > 99), b""
        )
        if len(sample) == _SAMPLE and not sample.startswith(
            (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        ):
            sample = sample.strip(bytes(range(128, 256))) or sample  # not half of a letter
        found = text_of(sample)
        if found is None or 10 * sum(c < " " and not c.isspace() for c in found[0][:2000]) > len(
            found[0][:2000]
        ):
            raise FileError(f"it is not text. Save it as CSV, or set {option('encoding', 'NAME')}")
        encoding = found[1]
    findings.about.append(_NAMES.get(encoding, encoding))
    return encoding


def _as_utf8(path: Path, encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    same = codecs.lookup(encoding).name in ("utf-8", "cp1252")
    for chunk in _chunks(path, BLOCK):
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
    odd = b'"' in block and block.count(b'"', 0, end) % 2
    for _ in range(1000 if odd else 0):
        before = block.rfind(b"\n", 0, max(block.rfind(b'"', 0, end), 0)) + 1
        if block.count(b'"', before, end) % 2:
            return before if len(block) - before < BLOCK else last
        end = before
    return last


def blocks(path: Path, encoding: str) -> Iterator[bytes]:
    """Yield a file's text, with one kind of line end and no byte order mark."""
    rest, first = b"", True
    for chunk in _as_utf8(path, encoding):
        block = chunk.removeprefix(codecs.BOM_UTF8) if first else rest + chunk
        split, first = block.endswith(b"\r"), False
        if b"\r" in block:
            block = (
                block[: len(block) - split].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                + b"\r" * split
            )
        end = _end_of_rows(block) if len(chunk) >= BLOCK // 4 else 0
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
