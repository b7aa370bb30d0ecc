"""Replaying preprocessing, the forward pass and the backward pass as one CUDA graph for each batch shape."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

_EAGER_STEPS = 2  # Compilation and tuning must be over before a capture.


class _Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor
    gradients: list[Tensor | None]


class Replayer:
    """Wraps a function that leaves fresh gradients on `parameters` and returns one detached tensor."""

    def __init__(self, step: Callable[..., Tensor], parameters: list[nn.Parameter]) -> None:
        self._step, self._parameters = step, parameters
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._seen: dict[tuple[torch.Size, ...], int] = {}
        self._captured: dict[tuple[torch.Size, ...], _Captured] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in inputs)
        self._seen[shapes] = self._seen.get(shapes, 0) + 1
        if self._seen[shapes] <= _EAGER_STEPS:
            return self._eagerly(inputs)
        if shapes not in self._captured:
            self._captured[shapes] = self._capture(inputs)
        captured = self._captured[shapes]
        for static, fresh in zip(captured.inputs, inputs, strict=True):
            static.copy_(fresh)
        captured.graph.replay()
        for parameter, gradient in zip(self._parameters, captured.gradients, strict=True):
            parameter.grad = gradient
        return captured.output.clone()

    def _eagerly(self, inputs: tuple[Tensor, ...]) -> Tensor:
        """A real step, on the stream that the capture will use."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            output = self._step(*inputs)
        torch.cuda.synchronize()
        return output

    def _capture(self, inputs: tuple[Tensor, ...]) -> _Captured:
        static = [tensor.clone() for tensor in inputs]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
            output = self._step(*static)
        return _Captured(graph, static, output, [parameter.grad for parameter in self._parameters])
