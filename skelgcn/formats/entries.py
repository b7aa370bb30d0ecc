"""The files in folders and zips, treated alike. Nothing is ever unpacked to disk under its own name."""

import os
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from skelgcn.errors import InputError, blame

MAX_CLIP_BYTES = 2**28
MAX_DATASET_BYTES = 2**36

_CLUTTER = ("__macosx", "thumbs.db", "desktop.ini")


class Entry(NamedTuple):
    source: Path
    """The folder, zip or single file that was named."""
    name: str
    """The path within it, with forward slashes."""
    zipped: bool = False
    alone: bool = False
    """The user named this very file."""

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(unicodedata.normalize("NFC", self.name.replace("\\", "/")))

    @property
    def suffix(self) -> str:
        return "." + self.name.rpartition(".")[2].lower()

    @property
    def folder(self) -> "Entry":
        """The folder that it is in, as the place of a clip that is made of many files."""
        if "/" in self.name or self.zipped:
            return self._replace(name=str(self.path.parent))
        return Entry(self.source.resolve().parent, self.source.resolve().name, alone=True)

    @property
    def size(self) -> int:
        return _archive(self.source).getinfo(self.name).file_size if self.zipped else Path(str(self)).stat().st_size

    def __str__(self) -> str:
        return str(self.source / self.name)

    def open(self, limit: int = MAX_CLIP_BYTES) -> IO[bytes]:
        if (size := self.size) > limit:
            raise InputError(f"{size:,} bytes is over the limit of {limit:,}. Divide the recording.")
        return _archive(self.source).open(self.name) if self.zipped else (self.source / self.name).open("rb")

    def start(self, size: int) -> bytes:
        """For telling formats apart. A damaged file has none, and is reported when it is read."""
        try:
            with blame(self), self.open(MAX_DATASET_BYTES) as file:
                return file.read(size)
        except InputError:
            return b""

    def count(self, mark: bytes) -> int:
        with self.open() as file:
            return sum(block.count(mark) for block in iter(lambda: file.read(2**20), b""))

    def count_lines(self) -> int:
        return self.count(b"\n") or self.count(b"\r")

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A real path, for libraries that need one."""
        if not self.zipped:
            yield self.source / self.name
            return
        with TemporaryDirectory() as folder, self.open(MAX_DATASET_BYTES) as file:
            path = Path(folder, "file" + self.suffix)
            with path.open("wb") as copy:
                copy.writelines(iter(lambda: file.read(2**20), b""))
            yield path


def list_entries(source: Path) -> list[Entry]:
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    if source.is_file():
        return (
            _zip_entries(source) if source.suffix.lower() == ".zip" else [Entry(source.parent, source.name, alone=True)]
        )
    entries, visited = [], set()
    for folder, children, files in os.walk(source, followlinks=True):
        visited.add(Path(folder).resolve())
        children[:] = sorted(c for c in children if not _is_clutter(c) and Path(folder, c).resolve() not in visited)
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(source).parts)
        for file in sorted(file for file in files if not _is_clutter(file)):
            is_zip = file.lower().endswith(".zip")
            entries += _zip_entries(Path(folder, file)) if is_zip else [Entry(source, prefix + file)]
    return entries


def _zip_entries(path: Path) -> list[Entry]:
    with blame(path, "a whole zip file"):
        names = _archive(path).namelist()
    files = (name for name in sorted(names) if not name.endswith("/"))
    return [Entry(path, name, True) for name in files if not any(map(_is_clutter, name.split("/")))]


def _is_clutter(name: str) -> bool:
    return (name.startswith(".") and name != ".") or name.lower() in _CLUTTER


def _archive(path: Path) -> zipfile.ZipFile:
    # A forked worker must not share its parent's file position, and a rewritten zip is another zip.
    return _open_archive(path, os.getpid(), path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _open_archive(path: Path, process: int, modified: int) -> zipfile.ZipFile:
    try:  # macOS and Linux write names in UTF-8 without saying so.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)
