"""NumPy files, read without pickles and without trusting the size that they claim."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.formats.entries import MAX_CLIP_BYTES, MAX_DATASET_BYTES, Entry


class ArrayFile:
    """An open .npy file whose header has been checked."""

    def __init__(self, file: IO[bytes], limit: int = MAX_CLIP_BYTES) -> None:
        self._file = file
        first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        self.shape, self._by_columns, self._type = read_header(file)
        if self._type.kind not in "biuf":
            raise InputError(f"it holds {self._type} values, not numbers")
        if min(self.shape, default=0) < 0 or self._bytes(self.shape) > limit:
            raise InputError(f"an array of shape {self.shape} is over the limit of {limit:,} bytes")

    def read(self) -> np.ndarray:
        return self._next(self.shape[::-1]).T if self._by_columns else self._next(self.shape)

    def rows(self) -> Iterator[np.ndarray]:
        """One index of the first axis at a time, in flat memory."""
        if self._by_columns:
            return iter(self.read())
        if self._bytes(self.shape[1:]) > MAX_CLIP_BYTES:
            raise InputError(f"a clip of shape {self.shape[1:]} is over the limit of {MAX_CLIP_BYTES:,} bytes")
        return (self._next(self.shape[1:]) for _ in range(self.shape[0]))

    def _bytes(self, shape: tuple[int, ...]) -> int:
        return math.prod(shape) * self._type.itemsize

    def _next(self, shape: tuple[int, ...]) -> np.ndarray:
        content = self._file.read(self._bytes(shape))
        if len(content) < self._bytes(shape):
            raise InputError(f"the array of shape {self.shape} is cut off")
        return np.frombuffer(content, self._type).reshape(shape)


@contextmanager
def open_npz(entry: Entry) -> Iterator[zipfile.ZipFile]:
    with entry.open(MAX_DATASET_BYTES) as file, zipfile.ZipFile(file) as archive:
        yield archive


def npy_shape(entry: Entry) -> tuple[int, ...]:
    """A damaged file has none, and is reported when it is read."""
    try:
        with blame(entry), entry.open(MAX_DATASET_BYTES) as file:
            return ArrayFile(file, MAX_DATASET_BYTES).shape
    except InputError:
        return ()


def npz_names(entry: Entry) -> set[str]:
    """The arrays in an .npz. A damaged one has none, and is reported when it is read."""
    try:
        with blame(entry), open_npz(entry) as archive:
            return {name.removesuffix(".npy") for name in archive.namelist()}
    except InputError:
        return set()
