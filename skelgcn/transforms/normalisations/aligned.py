"""Centre on the first frame's spine, and turn the spine to +z and the shoulders to +x."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skelgcn.transforms.clips import Clips, transform
from skelgcn.transforms.stage import Draw, Stage


class Centre(Stage):
    space = "world"

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        (origin,) = self.rig.first_seen(clips, "spine")
        return clips.moved(clips.poses - origin[:, None, None, None])


class Align(Stage):
    def forward(self, clips: Clips, draw: Draw) -> Clips:
        hip, spine, left, right = self.rig.first_seen(clips, "hip_centre", "spine", "left_shoulder", "right_shoulder")
        upright = _shortest_rotation(spine - hip, axis=2)
        facing = _shortest_rotation((upright @ (right - left).unsqueeze(-1)).squeeze(-1), axis=0)
        return clips.moved(transform(clips.poses, facing @ upright))


def _shortest_rotation(vectors: Tensor, axis: int) -> Tensor:
    """Rodrigues' matrices. Like the authors', they leave a vector that is parallel to the axis alone."""
    identity = torch.eye(3, device=vectors.device, dtype=vectors.dtype)
    unit = F.normalize(vectors, dim=-1)
    cosine = unit[:, axis, None, None]
    across = unit * (1 - identity[axis])
    skew = identity[axis].view(3, 1) * across.unsqueeze(1) - across.unsqueeze(2) * identity[axis]
    sine_squared = across.square().sum(dim=-1).view(-1, 1, 1)
    rotation = identity + skew + skew @ skew * (1 - cosine) / sine_squared.clamp(min=1e-20)
    parallel = (vectors * (1 - identity[axis])).abs().sum(dim=-1) < 1e-6
    return torch.where(parallel.view(-1, 1, 1), identity, rotation)


STAGES = (Centre, Align)
