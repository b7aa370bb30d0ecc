"""ST-GCN on Kinetics: put the picture's centre at zero."""

import torch

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Stage

ACTORS = "score"


class CentrePicture(Stage):
    space = "shares"
    y_sign = 1

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        x, y, score = clips.poses.unbind(-1)
        return clips.moved(torch.stack([x - 0.5, self.y_sign * (y - 0.5), score], dim=-1))


STAGES = (CentrePicture,)
