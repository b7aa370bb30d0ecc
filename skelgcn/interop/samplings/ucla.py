"""CTR-GCN on NW-UCLA: evenly spaced frames, or in training a sorted draw."""

import torch

from skelgcn.interop.samplings._shared import EvenFrames, UnmaskedStreams
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Phase, Stage


class SortedDraw(Stage):
    phase = Phase.SAMPLE

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        length, frames = clips.lengths(), self.recipe.frames
        if draw.generator is None:
            return clips.take(self.steps(clips) * (length - 1) // max(frames - 1, 1))
        # The authors draw without replacement from 100 copies of the frames.
        copies = torch.arange(100 * clips.poses.shape[1] + frames, device=length.device)
        keys = draw.share(len(length), len(copies)).masked_fill(copies >= (100 * length).clamp(min=frames), 2)
        return clips.take((keys.topk(frames, largest=False).indices % length).sort().values)


STAGES = (EvenFrames, SortedDraw, UnmaskedStreams)
