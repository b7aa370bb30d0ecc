"""Replaying preprocessing, the forward pass and the backward pass as one CUDA graph for each batch shape."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

_EAGER_STEPS = 2  # Compilation and tuning must be over before a capture.


class _Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: tuple[Any, ...]
    output: Tensor
    gradients: list[Tensor | None]


class Replayer:
    """Wraps a function that leaves fresh gradients on `parameters` and returns one detached tensor."""

    def __init__(self, step: Callable[..., Tensor], parameters: list[nn.Parameter]) -> None:
        self._step, self._parameters = step, parameters
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._seen: dict[tuple[object, ...], int] = {}
        self._captured: dict[tuple[object, ...], _Captured] = {}

    def __call__(self, *inputs: Any) -> Tensor:
        shapes = tuple(leaf.shape if isinstance(leaf, Tensor) else leaf for leaf in tree_leaves(inputs))
        self._seen[shapes] = self._seen.get(shapes, 0) + 1
        if self._seen[shapes] <= _EAGER_STEPS:
            return self._eagerly(inputs)
        if shapes not in self._captured:
            self._captured[shapes] = self._capture(inputs)
        captured = self._captured[shapes]
        for static, fresh in zip(tree_leaves(captured.inputs), tree_leaves(inputs), strict=True):
            if isinstance(static, Tensor):
                static.copy_(fresh)
        captured.graph.replay()
        for parameter, gradient in zip(self._parameters, captured.gradients, strict=True):
            parameter.grad = gradient
        return captured.output.clone()

    def _eagerly(self, inputs: tuple[Any, ...]) -> Tensor:
        """A real step, on the stream that the capture will use."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            output = self._step(*inputs)
        torch.cuda.synchronize()
        return output

    def _capture(self, inputs: tuple[Any, ...]) -> _Captured:
        static = tree_map_only(Tensor, torch.clone, inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
            output = self._step(*static)
        return _Captured(graph, static, output, [parameter.grad for parameter in self._parameters])
