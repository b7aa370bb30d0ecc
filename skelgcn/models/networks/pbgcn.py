"""PB-GCN (Thakkar and Narayanan 2018), as released."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skelgcn.models.blocks import Block, Conv, ConvNorm, Norm, shortcut
from skelgcn.models.network import Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.ops.graph import graph_conv
from skelgcn.skeleton.adjacency import symmetric_normalisation
from skelgcn.skeleton.layout import Layout

_LANDMARKS = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")


def body_parts(layout: Layout) -> list[list[int]]:
    """Four overlapping parts, each as the joints whose bones it holds.

    On a human they are head, arms, torso and legs. Any other skeleton is split by the limbs at its root.
    """
    bones = [joint for joint, parent in enumerate(layout.parents) if joint != parent]
    if not set(_LANDMARKS) <= set(layout.joints):
        limbs = sorted({layout.lineage(joint)[-2] for joint in bones})
        return [[joint for joint in bones if limb in layout.lineage(joint)] for limb in limbs]
    shoulders, hips = ({layout.index(name) for name in pair} for pair in (_LANDMARKS[:2], _LANDMARKS[2:]))
    torso = {joint for end in shoulders | hips for joint in layout.lineage(end)}
    legs = {joint for joint in bones if hips & set(layout.lineage(joint))}
    arms = {joint for joint in bones if shoulders & set(layout.lineage(joint)[1:])} - legs
    head = set(bones) - torso - legs - arms | shoulders
    return [sorted(part & set(bones)) for part in (head, arms, torso, legs)]


def part_graphs(layout: Layout) -> np.ndarray:
    graphs = [np.eye(len(layout), dtype=np.float32)]
    for part in body_parts(layout):
        edges = np.zeros_like(graphs[0])
        edges[part, [layout.parents[joint] for joint in part]] = 1
        graphs.append(symmetric_normalisation(edges + edges.T))
    return np.stack(graphs)


class PartGraph(nn.Module):
    """A convolution within each part. Their sum fuses the parts at the joints that they share."""

    fixed: Tensor

    def __init__(self, inputs: int, outputs: int, fixed: Tensor, dropout: float) -> None:
        super().__init__()
        self.register_buffer("fixed", fixed, persistent=False)
        self.importance = nn.Parameter(torch.ones_like(fixed))
        self.weight = nn.Parameter(torch.randn(len(fixed), outputs, inputs) * (2 / outputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(len(fixed), outputs))
        self.norm = Norm(outputs)
        self.dropout = dropout

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        y = graph_conv(x, self.fixed * self.importance, self.weight, self.bias.sum(dim=0))
        return F.dropout(self.norm(y, copies, relu=True), self.dropout, self.training)


class RectifiedTemporal(ConvNorm):
    """PB-GCN rectifies before the residual as well as after it."""

    def forward(self, x: Tensor, copies: Tensor | None, residual: Tensor | None = None, relu: bool = False) -> Tensor:
        y = super().forward(x, copies, relu=True)
        return y if residual is None else (y + residual).relu()


class PBGCN(Network):
    drops_out_in_blocks = True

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
        graphs = torch.from_numpy(part_graphs(layout))
        human = set(_LANDMARKS) <= set(layout.joints)
        self.landmarks = [layout.index(name) for name in _LANDMARKS] if human else layout.lineage(0)[-1:]
        signals = channels * (1 + len(self.landmarks))
        shapes = trunk(signals, width, depth)
        blocks = [
            Block(
                PartGraph(inputs, outputs, graphs, dropout),
                RectifiedTemporal(Conv(outputs, outputs, 9, stride)),
                None if first else shortcut(inputs, outputs, stride, bias=False),
            )
            for inputs, outputs, stride, first in shapes
        ]
        super().__init__(layout, classes, channels, people, blocks, shapes[-1].outputs, dropout, signals)
        for module in self.modules():
            if isinstance(module, Conv | nn.Linear):
                nn.init.kaiming_normal_(module.weight, mode="fan_out")

    def signals(self, poses: Tensor) -> Tensor:
        """Displacements to the next frame, and positions relative to the shoulders and hips."""
        filled = poses.abs().amax(dim=(2, 3, 4), keepdim=True) > 0
        inside = (filled.cumsum(dim=1) > 0) & (filled.flip(1).cumsum(dim=1).flip(1) > 0)
        following, continues = (F.pad(part[:, 1:], (0,) * 7 + (1,)) for part in (poses, inside.to(poses.dtype)))
        relative = [poses - poses[:, :, :, joint : joint + 1] for joint in self.landmarks]
        return torch.cat([(following - poses) * inside * continues, *relative], dim=-1)


NETWORK = PBGCN
