"""The folder in which work is saved as it goes, and dropped tables are kept."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from treewright.building.pool import Setup
from treewright.building.table import Source
from treewright.errors import FileError
from treewright.files import replacing

_MOST_RECENT = 12
_NAME = re.compile(r"[0-9a-f]{12}-[0-9a-f]{4}-[0-9a-f]{8}")


class _About(msgspec.Struct):
    source: Source
    setup: Setup
    position: int


def key_for(*parts: object) -> str:
    """Return the start of the names of the work that began from some files."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


class Shelf:
    """Only its owner can read it. `TREEWRIGHT_HOME` moves it."""

    def __init__(self) -> None:
        home = os.environ.get("TREEWRIGHT_HOME") or platformdirs.user_data_dir("treewright", False)
        self.home = Path(home).absolute()

    def folder(self, name: str) -> Path:
        """Return one of the shelf's folders, making it if need be."""
        try:
            (self.home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(
                f"Cannot write in {str(self.home)!r}: {error.strerror}. "
                "Set TREEWRIGHT_HOME to another folder."
            ) from None
        return self.home / name

    def file(self, name: str) -> Path:
        """Return the file of some work."""
        if not _NAME.fullmatch(name):
            raise FileError(f"There is no saved work {name!r}. Choose from the list.")
        return self.home / "work" / f"{name}.json"

    def saved(self, key: str = "") -> Iterator[tuple[Path, _About]]:
        """Yield the work that began from some files, or all work, the latest first."""
        files = [file for file in self.home.glob(f"work/{key}*.json") if _NAME.fullmatch(file.stem)]
        for file in sorted(files, key=lambda file: -file.stat().st_mtime_ns):
            try:
                yield file, msgspec.json.decode(file.read_bytes(), type=_About)
            except OSError, ValueError:
                continue

    def recent(self) -> list[dict[str, Any]]:
        """Describe the latest work."""
        return [
            {
                "id": file.stem,
                "name": about.source.name,
                "target": about.setup.target,
                "steps": about.position,
                "when": file.stat().st_mtime,
            }
            for _, (file, about) in zip(range(_MOST_RECENT), self.saved(), strict=False)
        ]

    def forget(self, name: str) -> None:
        """Delete some work, and any dropped table that no work needs now."""
        self.file(name).unlink(missing_ok=True)
        needed = {Path(about.source.path or "").parent for _, about in self.saved()}
        for folder in set(self.home.glob("tables/*/")) - needed:
            shutil.rmtree(folder, ignore_errors=True)

    def keep(self, received: Path, name: str) -> Path:
        """Move a dropped file to its lasting place, which depends only on its content and name."""
        with received.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        safe = re.sub(r"[^\w .()+,-]", "_", name)[-60:].lstrip(". ") or "table"
        self.folder("tables")
        file = self.folder(f"tables/{digest}") / safe
        return file if file.exists() else received.replace(file)


class Autosave:
    """Writes one piece of work. If another run has written that file since, it starts a new one."""

    def __init__(self, shelf: Shelf, key: str, file: Path | None = None) -> None:
        self._shelf, self.key, self._file = shelf, key, file
        self._stamp = Source(str(file)).stamp()

    def write(self, content: bytes) -> None:
        """Save the work."""
        folder = self._shelf.folder("work")
        if self._file is None or Source(str(self._file)).stamp() != self._stamp:
            self._file = folder / f"{self.key}-{secrets.token_hex(4)}.json"
        with replacing(self._file) as stream:
            stream.write(content)
        self._stamp = Source(str(self._file)).stamp()
