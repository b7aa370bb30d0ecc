"""The one rule for outputs.

A command claims each output before it starts. It replaces nothing unless asked, never replaces an input, and puts a
file in place only once that is whole and on disk.
"""

import csv
import errno
import glob
import os
import re
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skelgcn.errors import InputError

_FORMULA_SIGNS = tuple("=+-@\t\r")


@contextmanager
def claim(path: Path, overwrite: bool = False, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """The right to write one file."""
    protect_inputs([path], inputs)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with exclusive(path):
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} already exists. Choose another name, or pass --overwrite.")
        remove_partial(path)
        yield path


@contextmanager
def claim_files(folder: Path, names: list[str], overwrite: bool = False) -> Iterator[Path]:
    """The right to these names in a folder. They are made in the yielded one, and moved up when all are whole."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the name of a folder.")
    with exclusive(folder):
        for path in (folder / name for name in names if os.path.lexists(folder / name) and not overwrite):
            raise InputError(f"{path} already exists. Choose another folder, or pass --overwrite.")
        scratch = folder / ".skelgcn.partial"
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            with _blaming_a_full_disk_on(folder):
                scratch.mkdir(parents=True)
                yield scratch
            for file in [path for path in scratch.rglob("*") if path.is_file()]:
                (place := folder / file.relative_to(scratch)).parent.mkdir(exist_ok=True)
                file.replace(place)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    existing = [path for path in outputs if path.exists()]
    for source in (Path(str(name)) for name in inputs if name is not None) if existing else ():
        for path in existing:
            if source.exists() and path.samefile(source):
                raise InputError(
                    f"{path} is an input of this command, so it cannot also be written. Choose another name."
                )


class Busy(InputError):
    pass


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Keep other commands off a file or folder. The system frees the lock of a process that is killed."""
    from filelock import FileLock, Timeout

    place = path.resolve()
    created = [folder for folder in place.parents if not folder.exists()]
    place.parent.mkdir(parents=True, exist_ok=True)
    # Inside a folder that exists, because its parent may be read-only.
    lock = FileLock(place.parent / f".{place.name}.lock" if os.access(place.parent, os.W_OK) else place / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Busy(f"Another command is writing {path}. Wait for it, or choose another name.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release.
            Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):
            for folder in created:
                folder.rmdir()


def remove_partial(path: Path) -> None:
    """Remove what a killed command left beside a path that is now claimed."""
    pattern = re.escape(f".{path.stem}.") + r"\d+" + re.escape(f".partial{path.suffix}")
    for stale in path.parent.glob(f".{glob.escape(path.stem)}.*.partial*"):
        if re.fullmatch(pattern, stale.name):
            stale.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{threading.get_native_id()}.partial{path.suffix}")
    try:
        with _blaming_a_full_disk_on(path):
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def _blaming_a_full_disk_on(path: Path) -> Iterator[None]:
    """The system names a scratch file, or nothing."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """Write a table in which text that a spreadsheet would run as a formula stays text."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_SIGNS) else cell

    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(inert, row) for row in rows)


def as_written(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_SIGNS) else cell
