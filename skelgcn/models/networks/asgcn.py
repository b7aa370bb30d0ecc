"""AS-GCN (Li et al. 2019), as released."""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from skelgcn.models.actional_links import LINK_TYPES, ActionalLinks
from skelgcn.models.blocks import Block, Conv, ConvNorm, Norm, initialise_small_normal, residual_block
from skelgcn.models.bodies import BodyPlan
from skelgcn.models.edges import normalise, subset_conv
from skelgcn.models.network import BlockShape, Network, Pretraining, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.skeleton.adjacency import partition
from skelgcn.skeleton.layout import Layout

_ACTIONAL_WEIGHT = 0.5
_PREDICTION_WEIGHT = 0.01
_LAST_TAPS = 5


class LinkedGraph(nn.Module):
    """Structural links of several hops, beside each body's own actional links."""

    fixed: Tensor

    def __init__(self, inputs: int, outputs: int, fixed: Tensor) -> None:
        super().__init__()
        self.register_buffer("fixed", fixed, persistent=False)
        self.importance = nn.Parameter(torch.ones_like(fixed))
        self.conv = Conv(inputs, (len(fixed) + LINK_TYPES) * outputs)
        self.norm = Norm(outputs)

    def forward(self, x: Tensor, copies: Tensor | None, links: Tensor) -> Tensor:
        structural = (self.fixed * self.importance).expand(x.shape[0], -1, -1, -1)
        adjacency = torch.cat([structural, _ACTIONAL_WEIGHT * links], dim=1)
        return self.norm(subset_conv(x, adjacency, self.conv), copies, relu=True)


def _block(shape: BlockShape, graph: Tensor, dropout: float, taps: int = 9) -> Block:
    temporal = ConvNorm(Conv(shape.outputs, shape.outputs, taps, shape.stride), dropout)
    return residual_block(shape, LinkedGraph(shape.inputs, shape.outputs, graph), temporal)


class PosePredictor(nn.Module):
    """Shrinks the features to one frame, and from it predicts how the last pose will change."""

    def __init__(self, features: int, channels: int, horizon: int, graph: Tensor, dropout: float) -> None:
        super().__init__()
        width, outputs = features // 2, horizon * channels
        self.blocks = nn.ModuleList(
            [
                _block(BlockShape(features, width, 1, False), graph, dropout),
                *(_block(BlockShape(width, width, 2, False), graph, dropout, taps) for taps in (9, 9, 9, 3)),
            ]
        )
        self.last_graph = LinkedGraph(width, width, graph)
        self.collapse = ConvNorm(Conv(_LAST_TAPS * width, width), dropout)
        self.pose_graph = LinkedGraph(width + channels, outputs, graph)
        self.pose = ConvNorm(Conv(outputs, outputs), dropout)

    def forward(self, x: Tensor, last_pose: Tensor, links: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, None, links)
        # The authors' 290 frames leave exactly five. Other lengths are stretched to five.
        x = self.last_graph(x, None, links)[:, torch.arange(_LAST_TAPS, device=x.device) * x.shape[1] // _LAST_TAPS]
        x = self.collapse(rearrange(x, "b t v c -> b 1 v (c t)").contiguous(), None, relu=True)
        change = self.pose(self.pose_graph(torch.cat([x, last_pose.to(x.dtype)], dim=-1), None, links), None)
        predicted = last_pose.repeat(1, 1, 1, change.shape[-1] // last_pose.shape[-1]) + change
        # As released: the last pose is repeated frame by frame, and the sum is read channel by channel.
        return rearrange(predicted, "b 1 v (c t) -> b t v c", c=last_pose.shape[-1])


class ASGCN(Network):
    normalises_each_person = False
    drops_out_in_blocks = True

    def __init__(
        self,
        layout: Layout,
        classes: int,
        channels: int,
        people: int,
        *,
        width: Width = 64,
        depth: Count = 9,
        dropout: Share = 0.0,
        hops: Count = 4,
        link_frames: Count = 50,
        horizon: Count = 10,
    ) -> None:
        graph = normalise(torch.from_numpy(partition(layout.parents, "spatial", hops)), "random_walk")
        shapes = trunk(channels, width, depth)
        blocks = [_block(shape, graph, dropout) for shape in shapes]
        super().__init__(layout, classes, channels, people, blocks, shapes[-1].outputs, dropout)
        self.horizon = horizon
        self.predictor = PosePredictor(shapes[-1].outputs, channels, horizon, graph, dropout)
        initialise_small_normal(self)
        self.links = ActionalLinks(len(layout), channels, max(link_frames, 2), 2 * shapes[0].outputs)

    @property
    def skips_empty_bodies(self) -> bool:
        return not self.training  # Each body draws its own links.

    def pretraining(self) -> Pretraining:
        return Pretraining(self.links, lambda poses: self.links.loss(_as_bodies(self._past(poses))))

    def bodies(self, poses: Tensor) -> Tensor:
        """The links are inferred from raw coordinates, so those travel beside the normalised ones."""
        past = self._past(poses)
        return torch.cat([super().bodies(past), _as_bodies(past)], dim=-1)

    def encode(self, bodies: Tensor, copies: Tensor | None) -> Tensor:
        return self._encode(bodies, copies)[0]

    def logits_and_loss(self, poses: Tensor, plan: BodyPlan | None) -> tuple[Tensor, Tensor | None]:
        people, horizon = poses.shape[2], self.horizon
        encoded, links = self._encode(self.bodies(poses), None)
        logits = self.classify(self.pool(encoded).unflatten(0, (-1, people)).mean(dim=1))
        if poses.shape[1] <= horizon:
            return logits, None
        bodies = _as_bodies(poses)
        predicted = self.predictor(encoded, bodies[:, -horizon - 1 : -horizon], links)
        return logits, _PREDICTION_WEIGHT * F.mse_loss(predicted[::people], bodies[::people, -horizon:])

    def _encode(self, bodies: Tensor, copies: Tensor | None) -> tuple[Tensor, Tensor]:
        x, raw = (part.contiguous() for part in bodies.chunk(2, dim=-1))
        links = self.links(raw).detach()
        for block in self.blocks:
            x = block(x, copies, links)
        return x, links

    def _past(self, poses: Tensor) -> Tensor:
        return poses[:, : max(poses.shape[1] - self.horizon, 1)]


def _as_bodies(poses: Tensor) -> Tensor:
    return rearrange(poses, "n t m v c -> (n m) t v c")


NETWORK = ASGCN
