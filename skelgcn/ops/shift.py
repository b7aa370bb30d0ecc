"""Shift-GCN's two shifts."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from skelgcn.ops import backend
from skelgcn.ops.temporal import temporal_conv

_MAX_CONVOLUTION_REACH = 16


def joint_shift(x: Tensor, direction: int) -> Tensor:
    """y[b,t,w,c] = x[b,t,(w + direction * c) mod V,c]."""
    return _JointShift.apply(x, direction) if x.requires_grad else _rotate_joints(x, direction)


def _rotate_joints(x: Tensor, direction: int) -> Tensor:
    if backend.fused:
        from skelgcn.ops.kernels.shift import rotate_joints

        return rotate_joints(x, direction)
    joints, channels = x.shape[2:]
    channel = torch.arange(channels, device=x.device)
    source = torch.arange(joints * channels, device=x.device).view(joints, -1) + direction * channels * channel
    flat, source = x.flatten(2), source.flatten() % (joints * channels)
    if backend.is_exporting():  # onnxruntime is quick only at moving whole rows.
        return flat.transpose(1, 2).index_select(1, source).transpose(1, 2).reshape(x.shape)
    return flat.gather(2, source.expand_as(flat)).view(x.shape)  # Along one flat axis it is three times as fast.


class _JointShift(torch.autograd.Function):
    """A permutation, so its gradient is the opposite shift rather than a scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, direction: int) -> Tensor:
        ctx.direction = direction
        return _rotate_joints(x, direction)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _rotate_joints(grad, -ctx.direction), None


def temporal_shift(x: Tensor, position: Tensor, stride: int) -> Tensor:
    """Read channel c at frame stride * t + position[c], interpolating, with zeros outside the clip.

    As in the authors' kernel, a strided shift reads half a frame later, and only the sign of the
    position's gradient is passed on.
    """
    position = (_SignedGradient.apply(position) if torch.is_grad_enabled() else position) + (stride > 1) / 2
    if backend.fused:
        from skelgcn.ops.kernels.shift import InterpolateFrames

        return InterpolateFrames.apply(x, position, stride)
    if x.is_cpu and not torch.compiler.is_compiling():
        reach = position.detach().abs().max().item() + 1
        if reach <= _MAX_CONVOLUTION_REACH:
            return _as_convolution(x, position, stride, int(reach))
    return reference_temporal_shift(x, position, stride)


def reference_temporal_shift(x: Tensor, position: Tensor, stride: int) -> Tensor:
    frames = x.shape[1]
    whole = position.detach().floor()
    source = torch.arange(0, frames, stride, device=x.device).view(-1, 1, 1) + whole.long()
    padded = F.pad(x, (0, 0, 0, 0, 1, 1))
    first, second = (
        padded.gather(1, (index + 1).clamp(0, frames + 1).expand(x.shape[0], -1, x.shape[2], -1))
        for index in (source, source + 1)
    )
    return (first + (position - whole) * (second - first)).to(x.dtype)


def _as_convolution(x: Tensor, position: Tensor, stride: int, reach: int) -> Tensor:
    """The same shift as a depthwise convolution with two non-zero taps, which a CPU vectorises."""
    whole = position.detach().floor().unsqueeze(1)
    fraction = position.unsqueeze(1) - whole
    tap = torch.arange(-reach, reach + 1)
    weight = (tap == whole) * (1 - fraction) + (tap == whole + 1) * fraction
    return temporal_conv(x, weight[:, None, :, None], stride=stride, groups=len(position))


class _SignedGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, position: Tensor) -> Tensor:
        return position.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return torch.where(grad == 0, 0.0001, 0.01 * grad.sign())
