"""Shift-GCN (Cheng et al. 2020), as released."""

import math

import torch
from torch import Tensor, nn

from skelgcn.models.blocks import Conv, Norm, initialise_he, residual_block, shortcut
from skelgcn.models.network import Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.ops.shift import joint_shift, temporal_shift
from skelgcn.ops.temporal import pointwise
from skelgcn.skeleton.layout import Layout


class ShiftGraph(nn.Module):
    def __init__(self, inputs: int, outputs: int, joints: int) -> None:
        super().__init__()
        self.mixing = nn.Parameter(torch.randn(inputs, outputs) / math.sqrt(outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.mask = nn.Parameter(torch.zeros(joints, inputs))
        self.norm = Norm(joints * outputs)
        self.skip = shortcut(inputs, outputs)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        masked = joint_shift(x, 1) * (1 + self.mask.tanh()).to(x.dtype)
        y = joint_shift(pointwise(masked, self.mixing.T, self.bias), -1)
        # Every joint and channel has its own statistics.
        flat = (*y.shape[:2], 1, -1)
        return self.norm(y.reshape(flat), copies, self.skip(x, copies).reshape(flat), relu=True).view(y.shape)


class TemporalShift(nn.Module):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.position = nn.Parameter(torch.empty(channels).uniform_(-1, 1))
        # The authors' shift along joints gets no gradient and stays under 3e-10. It counts as a parameter.
        self.joint_position = nn.Parameter(torch.zeros(channels), requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        return temporal_shift(x, self.position, self.stride)


class ShiftTemporal(nn.Module):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.norm = Norm(channels)
        self.shift_in = TemporalShift(channels, 1)
        self.conv = Conv(channels, channels)
        self.shift_out = TemporalShift(channels, stride)
        self.last_norm = Norm(channels)

    def forward(self, x: Tensor, copies: Tensor | None, residual: Tensor | None, relu: bool) -> Tensor:
        x = self.conv(self.shift_in(self.norm(x, copies))).relu()
        return self.last_norm(self.shift_out(x), copies, residual, relu)


class ShiftGCN(Network):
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
        shapes = trunk(channels, width, depth)
        blocks = [
            residual_block(
                shape,
                ShiftGraph(shape.inputs, shape.outputs, len(layout)),
                ShiftTemporal(shape.outputs, shape.stride),
            )
            for shape in shapes
        ]
        super().__init__(layout, classes, channels, people, blocks, shapes[-1].outputs, dropout)
        initialise_he(self, self.head)


NETWORK = ShiftGCN
