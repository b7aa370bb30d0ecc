"""One stream of 2s-AGCN (Shi, Zhang, Cheng and Lu 2019), as released."""

import math

import torch
from einops import rearrange
from torch import Tensor, nn

from skelgcn.models.blocks import Conv, ConvNorm, Norm, initialise_he, residual_block, shortcut
from skelgcn.models.network import Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.ops.graph import graph_conv
from skelgcn.skeleton.adjacency import directed_graph
from skelgcn.skeleton.layout import Layout


class AdaptiveGraph(nn.Module):
    """The skeleton, plus a learnt graph, plus each body's own similarity between joints."""

    fixed: Tensor

    def __init__(self, inputs: int, outputs: int, fixed: Tensor) -> None:
        super().__init__()
        self.register_buffer("fixed", fixed, persistent=False)
        self.offset = nn.Parameter(torch.full_like(fixed, 1e-6))
        self.embed = Conv(inputs, 6 * (outputs // 4), parts=6)
        self.weight = nn.Parameter(torch.randn(3, outputs, inputs) * math.sqrt(2 / (3 * outputs * inputs)))
        self.bias = nn.Parameter(torch.zeros(3, outputs))
        self.norm = Norm(outputs, scale=1e-6)
        self.skip = shortcut(inputs, outputs)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        source, target = rearrange(self.embed(x), "b t v (side k e) -> side b k v (t e)", side=2, k=3)
        similarity = (source @ target.transpose(-1, -2) / source.shape[-1]).softmax(dim=-2)
        y = graph_conv(x, self.fixed + self.offset + similarity, self.weight, self.bias.sum(dim=0))
        return self.norm(y, copies, self.skip(x, copies), relu=True)


class AGCN(Network):
    def __init__(
        self,
        layout: Layout,
        classes: int,
        channels: int,
        people: int,
        *,
        width: Width = 64,
        depth: Count = 10,
        dropout: Share = 0.0,
    ) -> None:
        graph = torch.from_numpy(directed_graph(layout.parents))
        shapes = trunk(channels, width, depth)
        blocks = [
            residual_block(
                shape,
                AdaptiveGraph(shape.inputs, shape.outputs, graph),
                ConvNorm(Conv(shape.outputs, shape.outputs, 9, shape.stride)),
            )
            for shape in shapes
        ]
        super().__init__(layout, classes, channels, people, blocks, shapes[-1].outputs, dropout)
        initialise_he(self, self.head)


NETWORK = AGCN
