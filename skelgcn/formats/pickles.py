"""Pickles of plain data. Nothing in the file is ever imported or called."""

import pickle
from collections import OrderedDict
from typing import Any

import numpy as np

from skelgcn.errors import InputError
from skelgcn.formats.entries import Entry

MAX_PICKLE_BYTES = 2**34


class _Type:
    """Stands in for `np.dtype`, whose own unpickling can be told that raw bytes are object pointers."""

    def __init__(self, code: str, *_: object) -> None:
        self.numpy = np.dtype(code)
        if self.numpy.kind not in "biufUS":
            raise InputError(f"it holds an array of {self.numpy}, and only numbers and text are read")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.numpy = self.numpy.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        version, shape, kind, by_columns, content = state
        super().__setstate__((version, shape, np.dtype(kind.numpy.str), by_columns, _bytes(content)))


def _bytes(content: str | bytes, encoding: str = "latin1") -> bytes:
    return content.encode("latin1") if isinstance(content, str) else bytes(memoryview(content))


def _from_buffer(content: bytes, kind: _Type, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(content, kind.numpy).reshape(shape, order=order).view(_Array)


_ALLOWED = {
    ("numpy", "dtype"): _Type,
    ("numpy", "ndarray"): None,
    ("numpy.core.multiarray", "_reconstruct"): lambda *_: _Array(0),
    ("numpy.core.multiarray", "scalar"): lambda kind, content: np.frombuffer(_bytes(content), kind.numpy).item(),
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, encoding: _bytes(text),
    ("collections", "OrderedDict"): OrderedDict,
}


# The C unpickler sizes a table by an index in the file, so ten bytes can make it fill 32 GB.
class _DataUnpickler(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        key = (module.replace("numpy._core", "numpy.core"), name)
        if key not in _ALLOWED:
            raise InputError(f"it refers to {module}.{name}, which could run code. Only plain data is read.")
        allowed = _ALLOWED[key]
        # A fresh wrapper, because a pickle can also set attributes on whatever it is handed.
        return allowed and (lambda *arguments: allowed(*arguments))


def read_pickle(entry: Entry) -> Any:
    with entry.open(MAX_PICKLE_BYTES) as file:
        return _DataUnpickler(file, encoding="latin1").load()
