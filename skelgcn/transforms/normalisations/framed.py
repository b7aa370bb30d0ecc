"""For a person in a picture, of whom any part may be out of view.

Joints are taken about the shoulders' midpoint in each frame, and that joint itself keeps the body's travel. Scores
become 1, because no two estimators mean the same by them.
"""

import torch
from torch import Tensor

from skelgcn.transforms.clips import Clips, Rig, first
from skelgcn.transforms.recipe import Augmentation, Preprocessing
from skelgcn.transforms.stage import Draw, Stage

# Each measure of the body's size, in torsos. A picture can only shorten them, so the largest is the truest.
_MEASURES = {
    ("mid_shoulder", "mid_hip"): 1.0,
    ("left_shoulder", "right_shoulder"): 0.7,
    **{(f"{side}_shoulder", f"{side}_elbow"): 0.6 for side in ("left", "right")},
    **{(f"{side}_hip", f"{side}_knee"): 0.9 for side in ("left", "right")},
    ("mid_shoulder", "head"): 0.5,
}
_FARTHEST = 4.0


class Framed(Stage):
    space = "picture"
    ends: Tensor
    usual: Tensor

    def __init__(self, rig: Rig, recipe: Preprocessing, augmentation: Augmentation) -> None:
        super().__init__(rig, recipe, augmentation)
        ends = [[rig.layout.index(joint) for joint in pair] for pair in _MEASURES]
        self.register_buffer("ends", torch.tensor(ends).T.contiguous(), persistent=False)
        self.register_buffer("usual", torch.tensor(list(_MEASURES.values())), persistent=False)

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        points, seen, anchor = clips.poses[..., :2], clips.present, self.rig.layout.index("mid_shoulder")
        one, other = (points[:, :, 0].index_select(2, ends) for ends in self.ends)
        both = seen[:, :, 0, :, 0].index_select(2, self.ends[0]) * seen[:, :, 0, :, 0].index_select(2, self.ends[1])
        lengths = ((one - other).square().sum(dim=-1) * both).sum(dim=1) / both.sum(dim=1).clamp(min=1)
        size = (lengths.sqrt() / self.usual).amax(dim=1).clamp(min=1e-6).view(-1, 1, 1, 1, 1)

        shoulders, anchored = points[:, :, :, anchor : anchor + 1], seen[:, :, :, anchor : anchor + 1]
        origin = first(shoulders[:, :, 0, 0].flip(1), anchored[:, :, 0, 0].flip(1))[:, None, None, None]
        is_anchor = (torch.arange(points.shape[3], device=points.device) == anchor).unsqueeze(1)
        framed = (torch.where(is_anchor, 0.5 * (points - origin), points - shoulders) / size).clamp(
            -_FARTHEST, _FARTHEST
        )
        return clips._replace(present=seen * anchored).moved(torch.cat([framed, seen], dim=-1))


STAGES = (Framed,)
