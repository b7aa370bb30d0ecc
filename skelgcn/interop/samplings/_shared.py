"""What the toolkits' samplings have in common."""

import torch
from torch import Tensor

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Phase, Stage
from skelgcn.transforms.streams import Streams


class EvenFrames(Stage):
    """They count frames and know no times, so frames that come at other times are first put on a grid."""

    phase = Phase.RETIME

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        if clips.times is None or self.recipe.on_windows:
            return clips
        step = torch.arange(clips.horizon, device=clips.poses.device)
        inside, even = (
            (step < clips.durations())[..., None, None, None],
            clips.at(step.expand(clips.poses.shape[0], -1)),
        )
        return even._replace(poses=even.poses * inside, present=even.present * inside)


class UnmaskedStreams(Streams):
    """They subtract missing joints as zeros."""

    def difference(self, first: Clips, second: Clips) -> Tensor:
        return self.with_mean_scores(first, second)
