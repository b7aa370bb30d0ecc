"""ST-GCN's graph convolution, and the other ways in which the literature weights its edges."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from skelgcn.errors import InputError
from skelgcn.models.blocks import Conv, Norm
from skelgcn.ops.graph import aggregate, channelwise_aggregate, graph_conv
from skelgcn.skeleton.adjacency import partition

Partition = Literal["uniform", "distance", "spatial", "spatial_true"]
Normalisation = Literal["random_walk", "symmetric", "chebyshev"]
Edges = Literal["none", "scalar", "channel", "attention", "joint", "free"]


@dataclass(frozen=True)
class GraphOptions:
    partition: Partition = "spatial"
    hops: int = 1
    normalisation: Normalisation = "random_walk"
    edges: Edges = "scalar"
    drop_edge: float = 0.0

    def __post_init__(self) -> None:
        if self.normalisation != "random_walk" and self.edges in ("channel", "attention"):
            raise InputError(f"'{self.edges}' edges normalise by a softmax, so not by '{self.normalisation}'.")
        if self.normalisation == "chebyshev" and self.partition != "spatial":
            raise InputError("Chebyshev polynomials take the place of the partition: leave network.partition unset.")

    def subsets(self, parents: tuple[int, ...]) -> Tensor:
        return torch.from_numpy(
            partition(parents, self.partition, 1 if self.normalisation == "chebyshev" else self.hops)
        )


def normalise(subsets: Tensor, kind: str, order: int = 1) -> Tensor:
    """Weights for (subsets, source, target) 0/1 neighbourhoods that include the self-loops."""
    edges = subsets.sum(dim=0)
    if kind == "random_walk":
        return subsets / edges.sum(dim=0)
    identity = torch.eye(len(edges), device=edges.device, dtype=edges.dtype)
    if kind == "chebyshev":
        edges = edges - identity
    scale = edges.sum(dim=0).clamp(min=1).rsqrt()
    if kind == "symmetric":
        return scale[:, None] * subsets * scale
    # A tree is bipartite, so its Laplacian's largest eigenvalue is 2 and the scaled Laplacian is L - I.
    polynomials = [identity, -scale[:, None] * edges * scale]
    while len(polynomials) <= order:
        polynomials.append(2 * polynomials[1] @ polynomials[-1] - polynomials[-2])
    return torch.stack(polynomials)


def subset_conv(x: Tensor, adjacency: Tensor, conv: Conv) -> Tensor:
    """A pointwise convolution for each subset, then aggregation. The bias goes through the graph too."""
    subsets = adjacency.shape[-3]
    assert conv.bias is not None
    bias = adjacency.sum(dim=-2).transpose(-1, -2) @ conv.bias.view(subsets, -1)
    return graph_conv(x, adjacency, conv.weight.view(subsets, -1, x.shape[-1]), bias.unsqueeze(-3))


class FixedEdges(nn.Module):
    """ReLU(BN(graph convolution)), with nothing learnt about the edges."""

    subsets: Tensor
    fixed: Tensor

    def __init__(self, inputs: int, outputs: int, subsets: Tensor, options: GraphOptions) -> None:
        super().__init__()
        self.options = options
        self.register_buffer("subsets", subsets, persistent=False)
        self.register_buffer("fixed", self._normalise(subsets), persistent=False)
        self.norm = Norm(outputs)
        self.add_parameters(inputs, outputs)

    def add_parameters(self, inputs: int, outputs: int) -> None:
        self.conv = Conv(inputs, len(self.fixed) * outputs)

    def convolve(self, x: Tensor, adjacency: Tensor) -> Tensor:
        return subset_conv(x, adjacency, self.conv)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        adjacency = self.fixed
        if self.training and self.options.drop_edge:
            dropped = (torch.rand_like(adjacency[0]) < self.options.drop_edge).triu(1)
            adjacency = self._normalise(self.subsets * ~(dropped | dropped.T))
        return self.norm(self.convolve(x, adjacency), copies, relu=True)

    def _normalise(self, subsets: Tensor) -> Tensor:
        return normalise(subsets, self.options.normalisation, self.options.hops)


class ScalarEdges(FixedEdges):
    """ST-GCN as released: a learnt importance for each edge."""

    def add_parameters(self, inputs: int, outputs: int) -> None:
        super().add_parameters(inputs, outputs)
        self.importance = nn.Parameter(torch.ones_like(self.fixed))

    def convolve(self, x: Tensor, adjacency: Tensor) -> Tensor:
        return super().convolve(x, adjacency * self.importance)


class FreeEdges(FixedEdges):
    """Any two joints may become neighbours."""

    def add_parameters(self, inputs: int, outputs: int) -> None:
        super().add_parameters(inputs, outputs)
        self.offset = nn.Parameter(torch.zeros_like(self.fixed))

    def convolve(self, x: Tensor, adjacency: Tensor) -> Tensor:
        return super().convolve(x, adjacency + self.offset)


class ChannelEdges(FixedEdges):
    """SemGCN: a weight for each edge and channel, with a softmax over a joint's neighbours."""

    def add_parameters(self, inputs: int, outputs: int) -> None:
        super().add_parameters(inputs, outputs)
        self.logits = nn.Parameter(torch.zeros(outputs, *self.fixed.shape[1:]))

    def convolve(self, x: Tensor, adjacency: Tensor) -> Tensor:
        member = adjacency != 0
        weights = self.logits.masked_fill(~member.any(dim=0), -torch.inf).softmax(dim=1)
        return channelwise_aggregate(self.conv(x), weights * member[None, :, None])


class AttentionEdges(FixedEdges):
    """GAT, with one head: in each frame a joint attends to its neighbours."""

    def add_parameters(self, inputs: int, outputs: int) -> None:
        super().add_parameters(inputs, outputs)
        self.attention = nn.Parameter(nn.init.xavier_uniform_(torch.empty(2, outputs)))

    def convolve(self, x: Tensor, adjacency: Tensor) -> Tensor:
        z = self.conv(x).unflatten(-1, (len(adjacency), -1))
        as_source, as_target = F.linear(z, self.attention).unbind(-1)
        scores = F.leaky_relu(as_target[:, :, :, None] + as_source[:, :, None], 0.2).flatten(-2)
        weights = scores.masked_fill(rearrange(adjacency == 0, "k v w -> w (v k)"), -torch.inf).softmax(-1)
        return weights @ z.flatten(2, 3)


class JointEdges(FixedEdges):
    """No weight sharing: each joint mixes its neighbourhood with a matrix of its own."""

    def add_parameters(self, inputs: int, outputs: int) -> None:
        subsets, joints, _ = self.fixed.shape
        self.weight = nn.Parameter(0.02 * torch.randn(joints, subsets * inputs, outputs))

    def convolve(self, x: Tensor, adjacency: Tensor) -> Tensor:
        return torch.einsum("btwc,wcd->btwd", aggregate(x, adjacency), self.weight).contiguous()


EDGES: dict[str, type[FixedEdges]] = {
    "none": FixedEdges,
    "scalar": ScalarEdges,
    "free": FreeEdges,
    "channel": ChannelEdges,
    "attention": AttentionEdges,
    "joint": JointEdges,
}
