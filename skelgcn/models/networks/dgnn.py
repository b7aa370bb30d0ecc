"""DGNN (Shi, Zhang, Cheng and Lu 2019), as in the one public implementation, which is unofficial."""

import torch
from torch import Tensor, nn

from skelgcn.models.blocks import Conv, ConvNorm, Norm, initialise_he, shortcut
from skelgcn.models.network import BlockShape, Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.ops.graph import graph_conv
from skelgcn.skeleton.layout import Layout


def incidence(parents: tuple[int, ...]) -> Tensor:
    """(2, joints, bones): each bone's source and target, divided by the joint's degree.

    Bone v runs from its parent to joint v, and the root's is a loop.
    """
    target = torch.eye(len(parents))
    matrices = torch.stack([target[list(parents)].T, target])
    return matrices / matrices.sum(dim=(0, 2)).unsqueeze(1) + 1e-6


class Update(nn.Module):
    """One side's new features, from its own and from the other side's, gathered along both directions."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = (3 * inputs) ** -0.5
        self.weight = nn.Parameter(torch.empty(3, outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))
        self.norm = Norm(outputs)

    def forward(self, own: Tensor, other: Tensor, adjacency: Tensor, copies: Tensor | None) -> Tensor:
        y = graph_conv(other, adjacency, self.weight[1:], self.bias) + nn.functional.linear(own, self.weight[0])
        return self.norm(y, copies, relu=True)


class DirectedBlock(nn.Module):
    """Joints and bones travel side by side on the channel axis, and share the temporal layers."""

    def __init__(self, shape: BlockShape, initial: Tensor) -> None:
        super().__init__()
        self.incidence = nn.Parameter(initial.clone())
        self.joints, self.bones = (Update(shape.inputs, shape.outputs) for _ in range(2))
        self.temporal = ConvNorm(Conv(shape.outputs, shape.outputs, 9, shape.stride))
        self.residual = None if shape.first else shortcut(shape.inputs, shape.outputs, shape.stride, taps=9)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        joints, bones = (side.contiguous() for side in x.chunk(2, dim=-1))
        updated = (
            self.joints(joints, bones, self.incidence.transpose(1, 2), copies),
            self.bones(bones, joints, self.incidence, copies),
        )
        sides = [
            self.temporal(new, copies, None if self.residual is None else self.residual(old, copies), relu=True)
            for old, new in zip((joints, bones), updated, strict=True)
        ]
        return torch.cat(sides, dim=-1)


class DGNN(Network):
    parents: Tensor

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
        parents = layout.toolbox_parents
        shapes = trunk(channels, width, depth)
        blocks = [DirectedBlock(shape, incidence(parents)) for shape in shapes]
        super().__init__(layout, classes, channels, people, blocks, 2 * shapes[-1].outputs, dropout, 2 * channels)
        self.register_buffer("parents", torch.tensor(parents), persistent=False)
        initialise_he(self, self.head)

    def signals(self, poses: Tensor) -> Tensor:
        return torch.cat([poses, poses - poses.index_select(3, self.parents)], dim=-1)


NETWORK = DGNN
