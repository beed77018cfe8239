"""Opening and writing files, with errors that a person can act on."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from treewright.errors import FileError, listing

type PathLike = str | os.PathLike[str]
MOST_BYTES = 1 << 30


def existing(path: PathLike) -> Path:
    """Return the path of a file that can be read, or say what is there instead."""
    file = Path(path)
    try:
        if not file.is_fifo():  # opening a pipe would use it up
            file.open("rb").close()
    except FileNotFoundError:
        folder = file.parent
        if not folder.is_dir():
            raise FileError(f"There is no folder {str(folder)!r}. Check the path.") from None
        alike = sorted(other.name for other in folder.iterdir() if other.suffix == file.suffix)
        nearby = f"That folder has {listing(alike, 12)}." if alike else "Check the path."
        raise FileError(f"There is no file {str(file)!r}. {nearby}") from None
    except OSError as error:
        raise FileError(f"Cannot read {str(file)!r}: {error.strerror}.") from None
    return file


def contents(path: PathLike) -> bytes:
    """Return the bytes of a model file, a work file or a file of rules."""
    file = existing(path)
    if file.stat().st_size > MOST_BYTES:
        raise FileError(
            f"{str(file)!r} is above the limit of 1 GiB. Check that it is the right file."
        )
    return file.read_bytes()


def text_of(content: bytes) -> tuple[str, str] | None:
    """Return some bytes as text, with the name of their encoding; None if they are not text."""
    from charset_normalizer import from_bytes  # noqa: PLC0415

    fitting = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    # Bytes are seldom valid UTF-8 by accident, however odd the text then looks.
    best = min(fitting, key=lambda own: own.encoding != "utf_8" or "\0" in str(own), default=None)
    return None if best is None else (str(best), best.encoding)


def written[Content: str | bytes](content: Content, path: PathLike | None) -> Content:
    """Write text or bytes to a path, if there is one, and return them."""
    if path is not None:
        with replacing(path) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
    return content


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write a file whole or not at all: what was there stays until the new one is complete."""
    file = Path(path)
    draft = None
    try:
        if file.exists() and not file.is_file():  # a device or a pipe cannot be replaced
            with file.open("wb") as stream:
                yield stream
            return
        file = file.resolve()
        draft = file.with_name(f".{secrets.token_hex(6)}.part")
        with draft.open("xb") as stream:
            if file.exists():
                draft.chmod(file.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    except OSError as error:
        raise FileError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from None
    finally:
        if draft is not None and draft.exists():
            draft.unlink()
