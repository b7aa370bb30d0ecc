"""ST-GCN++ (Duan, Wang, Chen and Lin 2022), as in pyskl."""

import torch
from torch import Tensor, nn

from skelgcn.models.blocks import Conv, ConvNorm, MultiBranch, Norm, residual_block, shortcut
from skelgcn.models.edges import subset_conv
from skelgcn.models.network import Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.skeleton.adjacency import directed_graph
from skelgcn.skeleton.layout import Layout


class LearntGraph(nn.Module):
    def __init__(self, inputs: int, outputs: int, initial: Tensor) -> None:
        super().__init__()
        self.adjacency = nn.Parameter(initial.clone())
        self.conv = Conv(inputs, len(initial) * outputs)
        self.norm = Norm(outputs)
        self.skip = shortcut(inputs, outputs)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        return self.norm(subset_conv(x, self.adjacency, self.conv), copies, self.skip(x, copies), relu=True)


class MixedBranches(MultiBranch):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__(channels, channels, stride)
        self.mix = ConvNorm(Conv(channels, channels))

    def forward(self, x: Tensor, copies: Tensor | None, residual: Tensor | None = None, relu: bool = False) -> Tensor:
        return self.mix(super().forward(x, copies, relu=True), copies, residual, relu)


class STGCNPlusPlus(Network):
    normalises_each_person = False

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
        graph = torch.from_numpy(directed_graph(layout.toolbox_parents))
        shapes = trunk(channels, width, depth)
        blocks = [
            residual_block(
                shape,
                LearntGraph(shape.inputs, shape.outputs, graph),
                MixedBranches(shape.outputs, shape.stride),
            )
            for shape in shapes
        ]
        super().__init__(layout, classes, channels, people, blocks, shapes[-1].outputs, dropout)
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.zeros_(self.head.bias)


NETWORK = STGCNPlusPlus
