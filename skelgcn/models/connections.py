"""Ways to join ST-GCN's blocks that keep a deep network's joints from becoming alike.

A stage is a run of blocks with one width and length.
"""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor, nn

from skelgcn.models.network import BlockShape

Connections = Literal["residual", "pairnorm", "jknet", "gcnii", "dense"]

_INITIAL_SHARE = 0.1


class Chain:
    """As released: each block reads the one before it."""

    def __init__(self, shapes: list[BlockShape]) -> None:
        self.shapes, self.features = shapes, shapes[-1].outputs

    def graph_unit(self, graph: nn.Module) -> nn.Module:
        return graph

    def encode(self, blocks: Iterable[nn.Module], x: Tensor, copies: Tensor | None) -> Tensor:
        for block in blocks:
            x = block(x, copies)
        return x


class _PairNormed(nn.Module):
    def __init__(self, graph: nn.Module) -> None:
        super().__init__()
        self.graph = graph

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        y = self.graph(x, copies)
        centred = y - y.mean(dim=2, keepdim=True)
        return centred * (centred.square().sum(dim=3, keepdim=True).mean(dim=2, keepdim=True) + 1e-6).rsqrt()


class PairNorm(Chain):
    """Zhao and Akoglu 2020: after each graph convolution, a frame's joints are centred and scaled to one spread."""

    def graph_unit(self, graph: nn.Module) -> nn.Module:
        return _PairNormed(graph)


class JumpingKnowledge(Chain):
    """Xu et al. 2018: the classifier reads every block."""

    def __init__(self, shapes: list[BlockShape]) -> None:
        self.shapes, self.features = shapes, sum(shape.outputs for shape in shapes)

    def encode(self, blocks: Iterable[nn.Module], x: Tensor, copies: Tensor | None) -> Tensor:
        pooled = []
        for block in blocks:
            x = block(x, copies)
            pooled.append(x.mean(dim=(1, 2), keepdim=True))
        return torch.cat(pooled, dim=-1)


class _WithInitial(nn.Module):
    def __init__(self, graph: nn.Module) -> None:
        super().__init__()
        self.graph = graph

    def forward(self, x: Tensor, copies: Tensor | None, initial: Tensor | None = None) -> Tensor:
        y = self.graph(x, copies)
        return y if initial is None else y + _INITIAL_SHARE * (initial - y)


class InitialResidual(Chain):
    """GCNII (Chen et al. 2020): a share of each graph convolution's output is that of its stage's first block."""

    def graph_unit(self, graph: nn.Module) -> nn.Module:
        return _WithInitial(graph)

    def encode(self, blocks: Iterable[nn.Module], x: Tensor, copies: Tensor | None) -> Tensor:
        initial = None
        for block, shape in zip(blocks, self.shapes, strict=True):
            x = block(x, copies, None if _opens_stage(shape) else initial)
            initial = x if _opens_stage(shape) else initial
        return x


class Dense(Chain):
    """DeepGCNs (Li et al. 2019): a block reads all the outputs of a stage so far, side by side."""

    def __init__(self, shapes: list[BlockShape]) -> None:
        self.shapes, self.features = [], shapes[0].inputs
        for shape in shapes:
            self.shapes.append(shape._replace(inputs=self.features))
            self.features = shape.outputs + (0 if _opens_stage(shape) else self.features)

    def encode(self, blocks: Iterable[nn.Module], x: Tensor, copies: Tensor | None) -> Tensor:
        for block, shape in zip(blocks, self.shapes, strict=True):
            x = block(x, copies) if _opens_stage(shape) else torch.cat([x, block(x, copies)], dim=-1)
        return x


def _opens_stage(shape: BlockShape) -> bool:
    return shape.first or shape.stride > 1


CONNECTIONS: dict[str, type[Chain]] = {
    "residual": Chain,
    "pairnorm": PairNorm,
    "jknet": JumpingKnowledge,
    "gcnii": InitialResidual,
    "dense": Dense,
}
