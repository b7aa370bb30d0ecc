"""The project's own network for small data and live use: a few graph blocks, and then the whole body as one node.

Each joint has weights of its own on the way into that node, so the network knows which joint did what. The wide layers
then run once for a frame and not once for each joint, which is where its speed comes from.
"""

from itertools import islice

import torch
from einops import rearrange
from torch import Tensor, nn

from skelgcn.models.blocks import Block, Conv, ConvNorm, residual_block
from skelgcn.models.network import BlockShape, Network
from skelgcn.models.networks.stgcnpp import LearntGraph
from skelgcn.models.options import Count, Share, Width
from skelgcn.skeleton.adjacency import directed_graph
from skelgcn.skeleton.layout import Layout


class WholeBody(ConvNorm):
    """Joins any joints into one node."""

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:  # type: ignore[override]
        return super().forward(rearrange(x, "b t v c -> b t 1 (v c)"), copies, relu=True)


def joint_block(shape: BlockShape, graph: Tensor) -> Block:
    temporal = ConvNorm(Conv(shape.outputs, shape.outputs, 5, shape.stride))
    return residual_block(shape, LearntGraph(shape.inputs, shape.outputs, graph), temporal)


def body_block(width: int, stride: int) -> Block:
    first, second = WholeBody(Conv(width, width, 3, stride)), ConvNorm(Conv(width, width, 3))
    return residual_block(BlockShape(width, width, stride, False), first, second)


class Funnel(Network):
    normalises_each_person = False
    normalises_each_joint = False  # That would make the jitter of a still joint as loud as a gesture.

    def __init__(
        self,
        layout: Layout,
        classes: int,
        channels: int,
        people: int,
        *,
        width: Width = 32,
        depth: Count = 2,
        dropout: Share = 0.0,
        body_width: Width = 128,
    ) -> None:
        graph = torch.from_numpy(directed_graph(layout.parents))
        shapes = [BlockShape(channels, width, 2, True), *[BlockShape(width, width, 1, False)] * (depth - 1)]
        blocks = [
            *(joint_block(shape, graph) for shape in shapes),
            WholeBody(Conv(len(layout) * width, body_width)),
            *(body_block(body_width, stride) for stride in (1, 2)),
        ]
        super().__init__(layout, classes, channels, people, blocks, body_width, dropout)
        nn.init.zeros_(self.head.weight)
        self.depth = depth

    def encode(self, bodies: Tensor, copies: Tensor | None) -> Tensor:
        for block in islice(self.blocks, self.depth):
            bodies = block(bodies, copies)
        return bodies

    def pool(self, encoded: Tensor, copies: Tensor | None = None) -> Tensor:
        for block in islice(self.blocks, self.depth, None):
            encoded = block(encoded, copies)
        return super().pool(encoded)


NETWORK = Funnel
