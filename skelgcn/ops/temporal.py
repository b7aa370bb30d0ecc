"""Operators along time."""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from skelgcn.ops import backend
from skelgcn.ops.spectral import TILE, spectral_conv

_SPECTRAL_FROM_CHANNELS = 128


def temporal_conv(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, stride: int = 1, dilation: int = 1, groups: int = 1
) -> Tensor:
    """Convolve frames with an (out, in, taps, 1) weight, zero-padded to keep ceil(T / stride) of them."""
    padding = dilation * (int(weight.shape[2]) - 1) // 2
    if dilation == groups == 1 and _spectra_pay(x, weight, stride):
        return spectral_conv(x, weight, bias, stride)
    if x.is_mps:  # Its convolution misreads a slice of channels (PyTorch issue 180984).
        x = x.contiguous()
    if x.is_cpu and torch.is_grad_enabled() and x.shape[2] == 1 and x.shape[0] > 1:
        # oneDNN's gradient is slow on rows of one position, so the bodies take the place of the joints.
        return temporal_conv(x.transpose(0, 2).contiguous(), weight, bias, stride, dilation, groups).transpose(0, 2)
    # The permutations are free: they only present the tensor to cuDNN or oneDNN as channels-last.
    y = F.conv2d(x.permute(0, 3, 1, 2), weight, bias, (stride, 1), (padding, 0), (dilation, 1), groups)
    return y.permute(0, 2, 3, 1)


def _spectra_pay(x: Tensor, weight: Tensor, stride: int) -> bool:
    """A CPU is bound by multiplications. The weights must be transformed too, unless a graph does so once for all."""
    is_large = weight.shape[2] == 9 and weight.shape[1] >= _SPECTRAL_FROM_CHANNELS and x.shape[1] >= 2 * stride * TILE
    return is_large and x.is_cpu and stride <= 2 and (backend.is_exporting() or len(x) > 1)


def pointwise(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Mix channels with an (out, in) weight."""
    if x.is_cuda:
        return F.linear(x, weight, bias)
    # On AMD processors oneDNN's convolution is three times as fast as MKL's matrix product.
    return temporal_conv(x, weight[:, :, None, None], bias)


def max_pool(x: Tensor, stride: int) -> Tensor:
    """The maximum over three frames."""
    return F.max_pool2d(x.permute(0, 3, 1, 2), (3, 1), (stride, 1), (1, 0)).permute(0, 2, 3, 1)


def temporal_branches(x: Tensor, weights: list[Tensor], biases: list[Tensor], stride: int) -> list[Tensor]:
    """Convolve successive groups of channels at dilations 1, 2, ..., and max-pool the channels left over."""
    widths = [weight.shape[1] for weight in weights]
    *groups, rest = x.split([*widths, x.shape[-1] - sum(widths)], dim=-1)
    if backend.fused:
        from skelgcn.ops.kernels import branches

        if widths[0] <= branches.WIDEST_BRANCH:
            y = branches.convolve_branches(x, weights, stride)
            return [y + torch.cat(biases).to(y.dtype), max_pool(rest, stride)]
    outputs = [
        temporal_conv(group, weight, bias, stride, dilation)
        for dilation, (group, weight, bias) in enumerate(zip(groups, weights, biases, strict=True), start=1)
    ]
    return [*outputs, max_pool(rest, stride)]


def frame_windows(x: Tensor, size: int, stride: int) -> Tensor:
    """Join each frame's `size` neighbours into one graph of size * V nodes."""
    padded = F.pad(x, (0, 0, 0, 0, size // 2, size // 2))
    frames = [padded[:, start : start + x.shape[1] : stride] for start in range(size)]
    return rearrange(torch.stack(frames, dim=2), "b t j v c -> b t (j v) c")
