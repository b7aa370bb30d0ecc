"""CTR-GCN (Chen et al. 2021), as released."""

import math

import torch
from einops import rearrange
from torch import Tensor, nn

from skelgcn.models.blocks import Conv, MultiBranch, Norm, initialise_he, residual_block, shortcut
from skelgcn.models.network import BlockShape, Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.ops.graph import channelwise_aggregate
from skelgcn.skeleton.adjacency import directed_graph
from skelgcn.skeleton.layout import Layout


class RefinedGraph(nn.Module):
    """A learnt graph, refined for each body and channel from the differences between joints."""

    def __init__(self, shape: BlockShape, initial: Tensor) -> None:
        super().__init__()
        inputs, outputs = shape.inputs, shape.outputs
        relations = 8 if shape.first else max(inputs // 8, 1)
        self.shared = nn.Parameter(initial.clone())  # Indexed [subset, target, source], as the authors do.
        self.alpha = nn.Parameter(torch.zeros(1))
        self.embed = Conv(inputs, 6 * relations, parts=6)
        self.values = Conv(inputs, 3 * outputs, parts=3)
        self.refine_weight = nn.Parameter(torch.randn(3, outputs, relations) * math.sqrt(2 / outputs))
        self.refine_bias = nn.Parameter(torch.zeros(3, outputs))
        self.norm = Norm(outputs, scale=1e-6)
        self.skip = shortcut(inputs, outputs)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        # The mean over time commutes with a pointwise convolution, and taking it first is far cheaper.
        embedded = self.embed(x.mean(dim=1, keepdim=True))
        target, source = rearrange(embedded, "b 1 v (k side r) -> side b k r v", k=3, side=2)
        relations = (target[:, :, :, None, :] - source[..., None]).tanh()
        # The bias and the shared graph join as two more relations, so that one product writes the result.
        constants = torch.stack([torch.ones_like(self.shared), self.shared.transpose(1, 2)], dim=1)
        relations = torch.cat([relations, constants.to(relations.dtype).expand(x.shape[0], -1, -1, -1, -1)], dim=2)
        bias = self.refine_bias.unsqueeze(-1)
        weight = torch.cat([self.alpha * self.refine_weight, self.alpha * bias, torch.ones_like(bias)], dim=-1)
        graphs = (weight @ relations.flatten(-2)).unflatten(-1, relations.shape[-2:])
        y = channelwise_aggregate(self.values(x), graphs)
        return self.norm(y, copies, self.skip(x, copies), relu=True)


class CTRGCN(Network):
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
        blocks = []
        for shape in shapes:
            temporal = MultiBranch(shape.outputs, shape.outputs, shape.stride, taps=5, dilations=2)
            for norm in (temporal.entry.norm, temporal.norm):
                nn.init.normal_(norm.weight, mean=1, std=0.02)
            blocks.append(residual_block(shape, RefinedGraph(shape, graph), temporal))
        super().__init__(layout, classes, channels, people, blocks, shapes[-1].outputs, dropout)
        initialise_he(self, self.head)


NETWORK = CTRGCN
