"""One interpolated frame from each of `frames` equal parts of a clip."""

import torch.nn.functional as F

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Phase, Stage

_WARP_KNOTS = 4


class Uniform(Stage):
    phase = Phase.SAMPLE

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        length, step, frames = clips.durations(), self.steps(clips), self.recipe.frames
        if draw.generator is None:
            return clips.at((step + (draw.sample + 0.5) / draw.samples) * length / frames - 0.5)
        count, crop = len(length), self.augmentation.crop
        kept = (crop + (1 - crop) * draw.share(count, 1)) * length
        progress = (step + draw.share(count, frames)) / frames
        if self.augmentation.warp:
            knots = self.augmentation.warp * draw.normal(count, 1, _WARP_KNOTS)
            pace = F.interpolate(knots, frames, mode="linear")[:, 0].softmax(dim=1)
            progress = pace.cumsum(dim=1) - pace * (step + 1 - progress * frames)
        return clips.at(draw.share(count, 1) * (length - kept) + progress * kept - 0.5)


STAGES = (Uniform,)
