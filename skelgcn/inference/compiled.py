"""Handing a computation to onnxruntime, once that will earn back the time that it takes."""

import io
import math
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from skelgcn.console import log, progress
from skelgcn.process import without_native_logs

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
        self._ahead: Callable[[], float] | None = None

    @contextmanager
    def expecting(self, ahead: float | Callable[[], float]) -> Iterator[None]:
        """So many times the work so far is still to come. An expectation inside another changes nothing."""
        outer = self._ahead
        self._ahead = outer or (ahead if callable(ahead) else lambda: ahead)
        try:
            yield
        finally:
            self._ahead = outer

    @contextmanager
    def job(self, task: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """As `progress`. A job of one step says nothing of what lies ahead."""
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            show(steps)

        known = self.expecting(lambda: (total - done) / (done + 1)) if total and total > 1 else nullcontext()
        with progress(task, total) as show, known:
            yield advance

    def pays(self, spent: float, cost: float) -> bool:
        """Whether to give `cost` seconds to speeding up what has taken `spent` so far."""
        if self._compile is not None:
            return self._compile
        ahead = self._ahead() if self._ahead else 1
        return ahead == math.inf or (spent > _TRUSTED_SECONDS and spent * ahead * _SAVED_SHARE > cost)


class _Call(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


class _Graph:
    """A function on onnxruntime, for inputs of the example's shapes."""

    def __init__(self, function: Callable[..., Any], example: tuple[Tensor, ...]) -> None:
        module = _Call(function).eval()
        self._names, file = [f"input{index}" for index in range(len(example))], io.BytesIO()
        torch._C._jit_set_onnx_log_output_stream("stderr")  # A failure prints the whole graph.
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            warnings.catch_warnings(action="ignore"),
            without_native_logs(),
        ):
            copies = tuple(tensor.clone() for tensor in example)
            # The newer exporter takes ten times as long.
            torch.onnx.export(module, copies, file, input_names=self._names, dynamo=False)  # type: ignore[arg-type]
        self._model, self._session, self._cores = file.getvalue(), cache(self._new_session), torch.get_num_threads()
        self._session(1)

    def one(self, *inputs: Tensor, threads: int = 1) -> Any:
        outputs = self._session(threads).run(None, dict(zip(self._names, (x.numpy() for x in inputs), strict=True)))
        return tuple(map(torch.from_numpy, outputs)) if len(outputs) > 1 else torch.from_numpy(outputs[0])

    def each(self, rows: Tensor) -> Tensor:
        """A row for each core scales better than all cores on each row."""
        if len(rows) == 1:
            return self.one(rows, threads=self._cores)
        with ThreadPoolExecutor(self._cores) as pool:
            return torch.cat(list(pool.map(self.one, rows.split(1))))

    def _new_session(self, threads: int) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs, PyTorch needs the cores.
        return onnxruntime.InferenceSession(self._model, options, providers=["CPUExecutionProvider"])


class Compiled:
    """A function of tensors whose weights stay as they are, on a CPU in fp32. Compiling takes `cost` seconds.

    Shapes must not change from call to call, except that `by_rows` takes one input with any number of rows.
    """

    def __init__(self, function: Callable[..., Any], outlook: Outlook, cost: float, by_rows: bool = False) -> None:
        self.outlook, self._cost, self._by_rows, self._routes = outlook, cost, by_rows, [function]
        self._trials: dict[tuple[object, bool], list[float]] = defaultdict(list)
        self._calls, self._spent, self._has_tried = 0, 0.0, False

    def __call__(self, *inputs: Tensor) -> Any:
        if not self._has_tried and self.outlook.pays(self._spent, self._cost):
            self._compile(inputs)
        rows = len(inputs[0]) if self._by_rows else 1
        route = self._route(rows > 1)
        trials = self._trials[route, rows > 1]
        started = time.perf_counter()
        outputs = route(*inputs)
        seconds = time.perf_counter() - started
        trials += [seconds / rows] * (len(trials) < _TRIALS)
        self._spent += seconds * (self._calls > 0)  # The first call is slow for reasons of its own.
        self._calls += 1
        return outputs

    @property
    def has_left_pytorch(self) -> bool:
        """For every kind of call so far, onnxruntime has proved the faster."""
        kinds = {several for _, several in self._trials}
        is_settled = all(len(self._trials[route, own]) == _TRIALS for route in self._routes for own in kinds)
        return len(self._routes) > 1 and is_settled and all(self._route(own) == self._routes[0] for own in kinds)

    def _route(self, several: bool) -> Callable[..., Any]:
        """Which is faster depends on the network and on the processor, so each has a few turns."""
        trials = {route: self._trials[route, several] for route in self._routes}
        return min(trials, key=lambda own: min(trials[own]) if len(trials[own]) == _TRIALS else 0)

    def _compile(self, example: tuple[Tensor, ...]) -> None:
        self._has_tried = True
        try:
            graph = _Graph(self._routes[0], (example[0][:1],) if self._by_rows else example)
        except Exception:  # The exporter and the runtime each fail in their own ways, and only speed is lost.
            log.warning("Compiling failed, so this job runs without it, more slowly.")
        else:
            self._routes.insert(0, graph.each if self._by_rows else graph.one)
