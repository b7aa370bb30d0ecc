"""HybridNet (Yang, Zhang, Cai and Xu 2023), as released: blocks of 2s-AGCN, then ResNeSt over frames and joints."""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from skelgcn.errors import InputError
from skelgcn.models.blocks import Conv, ConvNorm, Norm, initialise_he, residual_block, shortcut
from skelgcn.models.network import BlockShape, Network
from skelgcn.models.networks.agcn import AdaptiveGraph
from skelgcn.models.options import Count, Share, Width
from skelgcn.skeleton.adjacency import directed_graph
from skelgcn.skeleton.layout import Layout

_GRAPH_TAPS = (1, 3, 9, 9)
_SIDE_BLOCK = 1
_STRIDES = (1, 2, 2, 1)


def _on_plane(layer: nn.Module, x: Tensor) -> Tensor:
    return layer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class JointMixing(nn.Module):
    """The features, beside a learnt mixture of every joint's."""

    def __init__(self, joints: int, width: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(joints, joints), Norm(width)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        return torch.cat([x, self.norm(self.linear(x.transpose(2, 3)).transpose(2, 3).contiguous(), copies)], dim=-1)


class SplitAttention(nn.Module):
    """Two convolutions' outputs, blended channel by channel with weights that follow from their mean."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        hidden = max(width // 2, 32)
        self.conv = nn.Conv2d(width, 2 * width, 3, padding=dilation, dilation=dilation, groups=4, bias=False)
        nn.init.kaiming_normal_(self.conv.weight, mode="fan_out")
        self.norm = Norm(2 * width)
        self.squeeze = ConvNorm(Conv(width, hidden, groups=2))
        self.excite = Conv(hidden, 2 * width, groups=2)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        first, second = self.norm(_on_plane(self.conv, x), copies, relu=True).chunk(2, dim=-1)
        logits = self.excite(self.squeeze((first + second).mean(dim=(1, 2), keepdim=True), copies, relu=True))
        weights = rearrange(logits, "b 1 1 (group half c) -> half b 1 1 (group c)", group=2, half=2).softmax(dim=0)
        return (weights[0] * first + weights[1] * second).to(first.dtype)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.entry = ConvNorm(Conv(inputs, width, bias=False))
        self.attention = SplitAttention(width, dilation)
        self.exit = ConvNorm(Conv(width, 2 * width, bias=False))
        self.residual = shortcut(inputs, 2 * width, bias=False)
        self.smooth = nn.Identity() if inputs == 2 * width else nn.AvgPool2d(3, stride, 1)
        self.stride = stride

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        y = _on_plane(self.smooth, self.attention(self.entry(x, copies, relu=True), copies))
        return self.exit(y, copies, self.residual(x if self.stride == 1 else _halved(x), copies), relu=True)


def _halved(x: Tensor) -> Tensor:
    """Means of two frames by two joints. An odd one at the end stands alone, whatever the exporter makes of sizes."""
    plane = F.pad(x.permute(0, 3, 1, 2), (0, 1, 0, 1), mode="replicate")
    return F.avg_pool2d(plane, 2).permute(0, 2, 3, 1)


class HybridNet(Network):
    def __init__(
        self,
        layout: Layout,
        classes: int,
        channels: int,
        people: int,
        *,
        width: Width = 64,
        depth: Count = 8,
        dropout: Share = 0.0,
    ) -> None:
        if width % 4:
            raise InputError("HybridNet's network.width must be a multiple of 4.")
        graph = torch.from_numpy(directed_graph(layout.parents))
        blocks: list[nn.Module] = []
        for index, taps in enumerate(_GRAPH_TAPS):
            shape = BlockShape(width if index else channels, width, 1, not index)
            temporal = ConvNorm(Conv(width, width, taps))
            blocks.append(residual_block(shape, AdaptiveGraph(shape.inputs, width, graph), temporal))
        blocks.append(JointMixing(len(layout), width))
        features = 2 * width
        for index in range(depth):
            stage = min(index // 2, 3)
            opens = index == 2 * stage
            dilation = 1 if stage < 3 else 2 if opens else 4
            blocks.append(Bottleneck(features, width * 2**stage, _STRIDES[stage] if opens else 1, dilation))
            features = 2 * width * 2**stage
        super().__init__(layout, classes, channels, people, blocks, width + features, dropout)
        initialise_he(self, self.head)
        nn.init.normal_(self.head.weight, std=(2 / self.head.in_features) ** 0.5)

    def encode(self, bodies: Tensor, copies: Tensor | None) -> Tensor:
        """The classifier also reads an early graph block."""
        pooled = []
        for index, block in enumerate(self.blocks):
            bodies = block(bodies, copies)
            if index in (_SIDE_BLOCK, len(self.blocks) - 1):
                pooled.append(bodies.mean(dim=(1, 2), keepdim=True))
        return torch.cat(pooled, dim=-1)


NETWORK = HybridNet
