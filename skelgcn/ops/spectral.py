"""A long convolution along time as products of spectra, which takes a quarter of the multiplications."""

import math
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

TILE = 25
"""Output frames that are computed together. It divides the 300, 150 and 75 frames of the papers' stages."""


def spectral_conv(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    """`temporal_conv` without dilation or groups."""
    frames, joints, outputs, inputs, taps = map(int, (*x.shape[1:3], *weight.shape[:3]))  # A trace gives tensors.
    kept, own_taps = math.ceil(frames / stride), math.ceil(taps / stride)
    tiles = math.ceil(kept / TILE)
    analysis, kernel, synthesis = (torch.from_numpy(m).to(weight.dtype) for m in _transforms(own_taps))
    planes, span = analysis.shape
    # With a stride, the frames that lie between are further channels of an unstrided convolution.
    weight = F.pad(weight[..., 0], (0, stride * own_taps - taps))
    spectra = kernel @ rearrange(weight, "d c (j s) -> j (d s c)", s=stride)
    padded = F.pad(x, (0, 0, 0, 0, taps // 2, stride * (tiles * TILE + own_taps - 1) - frames - taps // 2))
    by_joint = rearrange(padded, "b (t s) v c -> b v t (s c)", s=stride)
    windows = torch.stack([by_joint[:, :, start : start + span] for start in range(0, kept, TILE)], dim=1)
    z = _each(analysis, windows.flatten(0, 2)).view(-1, tiles, joints, planes * stride * inputs)
    z = F.conv2d(z.permute(0, 3, 1, 2), spectra.view(planes * outputs, stride * inputs, 1, 1), groups=planes)
    y = _each(synthesis, z.permute(0, 2, 3, 1).reshape(-1, planes, outputs))
    y = rearrange(y, "(b n v) t d -> b (n t) v d", n=tiles, v=joints)[:, :kept]
    return y.contiguous() if bias is None else y + bias.to(y.dtype)


def _each(matrix: Tensor, x: Tensor) -> Tensor:
    """`matrix @ x`, which PyTorch would otherwise do by transposing x."""
    return matrix @ x if torch.jit.is_tracing() else matrix.expand(x.shape[0], -1, -1) @ x


@cache
def _transforms(taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For an odd number of taps: y = synthesis @ ((kernel @ w) * (analysis @ x)).

    This is the Fourier transform, with each complex product made of three real ones.
    """
    span = TILE + taps - 1
    angles = 2 * math.pi / span * np.outer(np.arange(1, span // 2 + 1), np.arange(span))
    cos, sin, one = np.cos(angles), np.sin(angles), np.ones((1, span))
    analysis = np.concatenate([one, cos - sin, cos, sin])
    kernel = np.concatenate([one, cos, sin - cos, cos + sin])[:, :taps]
    synthesis = np.concatenate([one, 2 * (cos - sin), -2 * sin, 2 * cos])[:, :TILE].T / span
    return analysis, kernel, np.ascontiguousarray(synthesis)
