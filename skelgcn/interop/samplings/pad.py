"""ST-GCN and its followers: the frames as they are, then padding."""

import math

import torch
from torch import Tensor

from skelgcn.interop.samplings._shared import EvenFrames
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Phase, Stage
from skelgcn.transforms.streams import Streams


class Pad(Stage):
    """A longer clip is thinned, where the authors would cut it."""

    phase = Phase.SAMPLE

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        step, frames = self.steps(clips), self.recipe.frames
        if draw.generator is not None:
            window = min(self.augmentation.window or frames, frames)
            step = (draw.share(len(clips.poses), 1) * (frames - window + 1)).long() + step[:window]
        return clips.take(step * clips.lengths().clamp(min=frames) // frames)


class PlainStreams(Streams):
    """Missing joints are subtracted as zeros, and scores are subtracted too."""

    def difference(self, first: Clips, second: Clips) -> Tensor:
        return first.poses - second.poses


class RandomMove(Stage):
    """ST-GCN's turn, zoom and shift that change through the clip. Missing joints and padding move too."""

    phase = Phase.DISTURB

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        if not self.augmentation.move:
            return clips
        count, frames = clips.poses.shape[:2]
        time = torch.linspace(0, 1, frames, device=clips.poses.device).view(1, -1, 1, 1)

        def path(steps: int, size: float) -> Tensor:
            first, last = size * draw.whole(steps, 2, count, 1, 1, 1)
            return first + time * (last - first)

        angle, scale = path(2, math.radians(5)), 1 + path(1, 0.1)
        cosine, sine = scale * angle.cos(), scale * angle.sin()
        x, y, score = clips.poses.unbind(-1)
        moved = [cosine * x - sine * y + path(2, 0.1), sine * x + cosine * y + path(2, 0.1), score]
        return clips._replace(poses=torch.stack(moved, dim=-1))


STAGES = (EvenFrames, Pad, RandomMove, PlainStreams)
