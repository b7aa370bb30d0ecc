"""Runs a function in a process where the CPU build of torch seems to have a CUDA device. See `device.py`."""

import ctypes
import importlib
import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path


def build_guard(folder):
    torch = Path(find_spec("torch").origin).parent
    source, library = Path(__file__).with_name("guard.cpp"), folder / "guard.so"
    flags = [f"-I{torch}/include", f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-lc10", "-ltorch_cpu"]
    subprocess.run(["g++", "-std=c++20", "-shared", "-fPIC", source, *flags, "-o", library], check=True)
    return library


class PretendProcess(ProcessPoolExecutor):
    def __init__(self, guard):
        # The guard must be in place before torch is imported.
        super().__init__(1, multiprocessing.get_context("spawn"), _load, (str(guard),))

    def run(self, function, *arguments, **card):
        """`function(*arguments)` on a fresh `Card(**card)`."""
        return self.submit(_call, function.__module__, function.__name__, arguments, card).result()


def _load(guard):
    ctypes.CDLL(guard)


def _call(module, name, arguments, card):
    from pretend_cuda.device import Card

    function = getattr(importlib.import_module(module), name)
    with Card(**card).plugged_in():
        return function(*arguments)
