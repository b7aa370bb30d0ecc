"""mmaction2: map the picture to [-1, 1], which leaves a recorded person's missing joints in its corner."""

import torch

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Stage


class UnmaskedUnitPicture(Stage):
    space = "shares"

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        frame = torch.arange(clips.poses.shape[1], device=clips.poses.device)
        recorded = clips.present.amax(dim=(1, 3), keepdim=True) * (frame < clips.lengths())[..., None, None, None]
        return clips._replace(poses=torch.where(self.rig.spatial, 2 * clips.poses - 1, clips.poses) * recorded)


STAGES = (UnmaskedUnitPicture,)
