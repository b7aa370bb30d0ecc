"""Centre on the first person's first pose, in units of that person's mean radius. Any layout will do."""

import torch

from skelgcn.transforms.clips import Clips, first
from skelgcn.transforms.stage import Draw, Stage


class ByBodySize(Stage):
    def forward(self, clips: Clips, draw: Draw) -> Clips:
        position, seen = clips.poses[:, :, 0] * self.rig.spatial, clips.present[:, :, 0]
        centres = position.sum(dim=2) / seen.sum(dim=2).clamp(min=1)
        spread = ((position - centres.unsqueeze(2)) * seen).square().sum(dim=(1, 2, 3))
        radius = (spread / seen.sum(dim=(1, 2, 3)).clamp(min=1)).sqrt().clamp(min=1e-6).view(-1, 1, 1, 1, 1)
        origin = first(centres, seen.amax(dim=2))[:, None, None, None]
        return clips.moved((clips.poses - origin) / torch.where(self.rig.spatial, radius, 1))


STAGES = (ByBodySize,)
