"""Give every body the same bones, turn it to the camera, and keep its travel."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skelgcn.skeleton.anatomy import bone_lengths
from skelgcn.transforms.clips import Clips, Rig, first, transform
from skelgcn.transforms.recipe import Augmentation, Preprocessing
from skelgcn.transforms.stage import Draw, Phase, Stage


class StandardBody(Stage):
    """Travel is relative to where the first person ends."""

    space = "world"
    lengths: Tensor

    def __init__(self, rig: Rig, recipe: Preprocessing, augmentation: Augmentation) -> None:
        super().__init__(rig, recipe, augmentation)
        self.register_buffer("lengths", torch.from_numpy(bone_lengths(rig.layout)), persistent=False)

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        bones, root = self.rig.bones(clips), self.rig.root
        torso = bones[:, :, 0, self.rig.layout.index("mid_shoulder")].norm(dim=-1)
        size = torso.sum(dim=1) / (torso > 0).sum(dim=1).clamp(min=1)
        scale = self.lengths[self.rig.layout.index("mid_shoulder")] / size.clamp(min=1e-6)
        origin = first(clips.poses[:, :, 0, root].flip(1), clips.present[:, :, 0, root].flip(1))
        travel = (clips.poses[:, :, :, root] - origin[:, None, None]) * scale.view(-1, 1, 1, 1)
        posture = self.rig.joints(F.normalize(bones, dim=-1) * self.lengths.unsqueeze(-1))
        return clips.moved(posture + (travel * clips.present[:, :, :, root]).unsqueeze(3))


class FaceCamera(Stage):
    """Turn and level the first person, so that their shoulders and hips lie along x on average."""

    phase = Phase.REFIT

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        sides = [self.rig.path(clips, f"right_{j}") - self.rig.path(clips, f"left_{j}") for j in ("shoulder", "hip")]
        right = F.normalize((sides[0] + sides[1]).sum(dim=1), dim=-1)
        x, _, z = right.unbind(-1)
        back = F.normalize(torch.stack([-z, torch.zeros_like(x), x], dim=-1), dim=-1)
        return clips.moved(transform(clips.poses, torch.stack([right, torch.linalg.cross(back, right), back], dim=1)))


STAGES = (StandardBody, FaceCamera)
