"""pyskl: a frame from each of equal bins, with the streams derived first."""

import numpy as np
import torch
from torch import Tensor

from skelgcn.interop.samplings._shared import EvenFrames, UnmaskedStreams
from skelgcn.transforms.clips import Clips, Rig
from skelgcn.transforms.recipe import Augmentation, Preprocessing
from skelgcn.transforms.stage import Draw, Phase, Stage

_TABLE_LENGTH = 300
_SAMPLES = 10


class EarlyStreams(UnmaskedStreams):
    phase = Phase.DERIVE_EARLY

    def lengths(self, clips: Clips) -> Tensor:
        return clips.lengths()


class Bins(Stage):
    phase = Phase.SAMPLE
    draws_crop = True
    table: Tensor

    def __init__(self, rig: Rig, recipe: Preprocessing, augmentation: Augmentation) -> None:
        super().__init__(rig, recipe, augmentation)
        self.register_buffer("table", torch.from_numpy(_test_frames(recipe.frames, self.draws_crop)), persistent=False)

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        length, step, frames = clips.lengths(), self.steps(clips), self.recipe.frames
        if draw.generator is None:
            listed = self.table[draw.sample % _SAMPLES][length.squeeze(1).clamp(max=_TABLE_LENGTH)]
            even = ((step + (draw.sample + 0.5) / draw.samples) * length / frames).long()
            return clips.take(torch.where(length <= _TABLE_LENGTH, listed.long(), even))
        looped = ((draw.share(len(length), 1) * length).long() + step) % length
        skips = draw.share(len(length), frames + 1).argsort().argsort() < length - frames
        low, high = step * length // frames, (step + 1) * length // frames
        binned = low + (draw.share(len(length), frames) * (high - low)).long()
        longer = torch.where(length < 2 * frames, step + skips.cumsum(dim=1)[:, :-1], binned)
        return clips.take(torch.where(length < frames, looped, longer))


def _test_frames(frames: int, draws_crop: bool) -> np.ndarray:
    """[sample, length] gives the frames that pyskl or mmaction2 test on. They reseed for every clip."""
    table = np.zeros((_SAMPLES, _TABLE_LENGTH + 1, frames), np.int32)  # DDP has no int16.
    step, random = np.arange(frames), np.random.RandomState()
    for length in range(1, _TABLE_LENGTH + 1):
        random.seed(255)
        for sample in range(_SAMPLES):
            if draws_crop:
                random.rand()
            if length < frames:
                start = sample if length < _SAMPLES else sample * length // _SAMPLES
                table[sample, length] = (start + step) % length
            elif length < 2 * frames:
                skips = random.choice(frames + 1, length - frames, replace=False)
                table[sample, length] = step + np.bincount(skips, minlength=frames + 1).cumsum()[:-1]
            else:
                bounds = np.arange(frames + 1) * length // frames
                table[sample, length] = bounds[:-1] + random.randint(np.diff(bounds))
    return table


STAGES = (EvenFrames, EarlyStreams, Bins)
