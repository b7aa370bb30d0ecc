"""Operators across joints. Adjacency is indexed [source, target]."""

from typing import Any

import torch
from einops import rearrange
from torch import Tensor

from skelgcn.ops import backend
from skelgcn.ops.temporal import pointwise

_CONVOLVE_FROM_JOINTS = 64  # On graphs this large oneDNN beats MKL, despite a change of layout.
_CPU_GRADIENT_VALUES = 2**21


def graph_conv(x: Tensor, adjacency: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """y[b,t,w,d] = bias + sum over k, v, c of x[b,t,v,c] * adjacency[k,v,w] * weight[k,d,c].

    The adjacency may have a leading axis of bodies. The bias is (d,), (w, d) or (b, 1, w, d).
    """
    if backend.fused:
        from skelgcn.ops.kernels import graph

        if graph.fits(x):
            y = graph.graph_conv(x, adjacency, weight)
            return y if bias is None else y + bias.to(y.dtype)
    gathered = aggregate(x, adjacency)
    mixing = rearrange(weight, "k d c -> d (k c)")
    if bias is None or bias.ndim == 1:
        return pointwise(gathered, mixing, bias)
    y = pointwise(gathered, mixing)
    return y + bias.to(y.dtype)


def aggregate(x: Tensor, adjacency: Tensor) -> Tensor:
    """Each joint's neighbourhood sums, with the subsets side by side: (b, t, w, k * c)."""
    # With rows in (target, subset) order the product lands in its final layout, with no transposition.
    rows = rearrange(adjacency, "... k v w -> ... 1 (w k) v")
    large = adjacency.ndim == 3 and x.shape[2] >= _CONVOLVE_FROM_JOINTS
    if large and x.is_cpu and not (torch.is_autocast_enabled("cpu") or backend.is_exporting()):
        gathered = torch.conv2d(x.flatten(0, 1).unsqueeze(-1), rows[0, :, :, None, None])
    elif torch.is_grad_enabled() and rows.requires_grad:
        gathered = _SharedByFrames.apply(rows, x)
    else:
        gathered = rows @ x
    return gathered.reshape(*x.shape[:2], adjacency.shape[-1], -1)


def channelwise_aggregate(z: Tensor, adjacency: Tensor) -> Tensor:
    """Aggregate (b, t, v, k * c) features over a graph for each channel, given as (b or 1, k, c, v, w)."""
    by_channel = rearrange(z, "b t v (k c) -> b c t (k v)", k=adjacency.shape[1])
    return (by_channel @ rearrange(adjacency, "b k c v w -> b c (k v) w")).permute(0, 2, 3, 1).contiguous()


class _SharedByFrames(torch.autograd.Function):
    """`rows @ x`. Autograd would make the rows' gradient for every frame before summing, which takes gigabytes."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, x: Tensor) -> Tensor:
        ctx.save_for_backward(rows, x)
        return rows @ x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        rows, x = (tensor.to(grad.dtype) for tensor in ctx.saved_tensors)
        if x.is_cpu and not torch.compiler.is_compiling():  # A few bodies at a time stay in the cache.
            size = max(_CPU_GRADIENT_VALUES // (grad[0].numel() // x.shape[3] * x.shape[2]), 1)
            by_body = torch.cat(
                [(g @ own.mT).sum(dim=1) for g, own in zip(grad.split(size), x.split(size), strict=True)]
            )
        else:
            by_body = torch.einsum("btwc,btvc->bwv", grad, x)
        return by_body.unsqueeze(1).sum_to_size(rows.shape), rows.mT @ grad
