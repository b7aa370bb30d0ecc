"""Handing a computation to onnxruntime, once that will earn back the time that it takes."""

import io
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from skelgcn.console import log, progress

_SAVED_SHARE = 1 / 3  # Of PyTorch's time.
_TRIALS = 4
_TRUSTED_SECONDS = 0.2  # Less is too little to judge a job's length by.


def import_onnxruntime() -> Any:
    """Left alone, it writes a device identifier and queues usage events for Microsoft."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has a channel of its own.
    return onnxruntime


class Outlook:
    """How much work lies ahead. Outside a job of known length, as much again as has been done."""

    def __init__(self, compile: bool | None = None) -> None:
        """`compile` settles the matter."""
        self._compile = compile
        self._total: int | None = None
        self._done = 0

    @contextmanager
    def job(self, task: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """As `progress`. A job of one step, or one inside another, says nothing of what lies ahead."""
        with progress(task, total) as show:
            if not total or total == 1 or self._total is not None:
                yield show
                return

            def advance(steps: int) -> None:
                self._done += steps
                show(steps)

            self._total, self._done = total, 0
            try:
                yield advance
            finally:
                self._total = None

    def pays(self, spent: float, cost: float) -> bool:
        """Whether to give `cost` seconds to speeding up what has taken `spent` so far."""
        if self._compile is not None:
            return self._compile
        ahead = 1 if self._total is None else (self._total - self._done) / (self._done + 1)
        return spent > _TRUSTED_SECONDS and spent * ahead * _SAVED_SHARE > cost


class _Graph:
    """A module on onnxruntime, for inputs of the example's shapes."""

    def __init__(self, module: nn.Module, example: tuple[Tensor, ...]) -> None:
        self._names, file = [f"input{index}" for index in range(len(example))], io.BytesIO()
        with torch.inference_mode(False), torch.no_grad(), warnings.catch_warnings(action="ignore"):
            copies = tuple(tensor.clone() for tensor in example)
            # The newer exporter takes ten times as long.
            torch.onnx.export(module, copies, file, input_names=self._names, dynamo=False)  # type: ignore[arg-type]
        self._model, self._session = file.getvalue(), cache(self._new_session)
        self._session(1)

    def one(self, *inputs: Tensor, threads: int = 1) -> Any:
        outputs = self._session(threads).run(None, dict(zip(self._names, (x.numpy() for x in inputs), strict=True)))
        return tuple(map(torch.from_numpy, outputs)) if len(outputs) > 1 else torch.from_numpy(outputs[0])

    def each(self, rows: Tensor) -> Tensor:
        """A row for each core scales better than all cores on each row."""
        if len(rows) == 1:
            return self.one(rows, threads=torch.get_num_threads())
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return torch.cat(list(pool.map(self.one, rows.split(1))))

    def _new_session(self, threads: int) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs, PyTorch needs the cores.
        return onnxruntime.InferenceSession(self._model, options, providers=["CPUExecutionProvider"])


class Compiled:
    """A module whose weights stay as they are, on a CPU in fp32. Compiling it takes about `cost` seconds.

    Shapes must not change from call to call, except that `by_rows` takes one input with any number of rows.
    """

    def __init__(self, module: nn.Module, outlook: Outlook, cost: float, by_rows: bool = False) -> None:
        self._module, self._outlook, self._cost, self._by_rows = module, outlook, cost, by_rows
        self._routes: list[Callable[..., Any]] = [module]
        self._trials: dict[tuple[object, bool], list[float]] = defaultdict(list)
        self._calls, self._spent, self._has_tried = 0, 0.0, False

    def __call__(self, *inputs: Tensor) -> Any:
        if not self._has_tried and self._outlook.pays(self._spent, self._cost):
            self._compile(inputs)
        rows = len(inputs[0]) if self._by_rows else 1
        # Which is faster depends on the network and on the processor, so each has a few turns.
        trials = {route: self._trials[route, rows > 1] for route in self._routes}
        route = min(trials, key=lambda own: min(trials[own]) if len(trials[own]) == _TRIALS else 0)
        started = time.perf_counter()
        outputs = route(*inputs)
        seconds = time.perf_counter() - started
        trials[route] += [seconds / rows] * (len(trials[route]) < _TRIALS)
        self._spent += seconds * (self._calls > 0)  # The first call is slow for reasons of its own.
        self._calls += 1
        return outputs

    def _compile(self, example: tuple[Tensor, ...]) -> None:
        self._has_tried = True
        try:
            graph = _Graph(self._module, (example[0][:1],) if self._by_rows else example)
        except Exception:  # The exporter and the runtime each fail in their own ways, and only speed is lost.
            log.warning("Compiling failed, so this job runs without it, more slowly.")
        else:
            self._routes.insert(0, graph.each if self._by_rows else graph.one)
