"""pyskl: map the picture to [-1, 1], and zero the joints with next to no score."""

import torch

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Stage


class UnitPicture(Stage):
    space = "shares"

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        position = (2 * clips.poses - 1) * (clips.poses[..., 2:] > 0.01)
        return clips.moved(torch.where(self.rig.spatial, position, clips.poses))


STAGES = (UnitPicture,)
