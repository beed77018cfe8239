"""Opening and writing files, with errors that a person can act on."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from treewright.errors import FileError, listing

PathLike: TypeAlias = str | os.PathLike[str]


def existing(path: PathLike) -> Path:
    """Return the path of a file that can be read, or say what is there instead."""
    file = Path(path)
    try:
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
