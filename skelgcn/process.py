"""Changes to the whole process. Commands make them, and a library call never does."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_MALLOC_TRIM_THRESHOLD, _MALLOC_MMAP_THRESHOLD = -1, -3
_REDIRECTING = threading.Lock()

_is_ours = False


@contextmanager
def as_command() -> Iterator[None]:
    """Failures are reported in one line, so other libraries' own logs are only noise."""
    global _is_ours
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    before, _is_ours = _is_ours, True
    try:
        yield
    finally:
        _is_ours = before


def keep_freed_memory() -> None:
    """Speed up networks on a CPU under Linux, at the price of a process that stays at its peak size.

    glibc hands large blocks back to the system, and every activation then pays its page faults again.
    """
    if platform.libc_ver()[0] == "glibc":
        for option in (_MALLOC_TRIM_THRESHOLD, _MALLOC_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)


def tune_for_networks() -> None:
    if _is_ours:
        keep_freed_memory()


@contextmanager
def without_native_logs() -> Iterator[None]:
    if not _is_ours:
        yield
        return
    with _REDIRECTING:
        sys.stderr.flush()
        saved, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
        os.dup2(sink, 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            os.close(sink)
