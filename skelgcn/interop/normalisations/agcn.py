"""2s-AGCN: loop to 300 frames, centre every frame on the spine, and align."""

import torch

from skelgcn.interop.samplings._shared import EvenFrames
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.normalisations.aligned import Align
from skelgcn.transforms.stage import Draw, Stage

ACTORS = "energy"

_FRAMES = 300


class LoopAndCentre(Stage):
    """Each person's frames are repeated. A longer clip is thinned, where the authors would cut it."""

    space = "world"

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        frames = torch.arange(_FRAMES, device=clips.poses.device) * clips.lengths().clamp(min=_FRAMES) // _FRAMES
        clips = clips.take(frames.unsqueeze(-1) % clips.person_lengths().unsqueeze(1))
        return clips.moved(clips.poses - self.rig.path(clips, "spine")[:, :, None, None])


STAGES = (EvenFrames, LoopAndCentre, Align)
