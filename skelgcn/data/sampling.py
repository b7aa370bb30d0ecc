"""Turning clips of any length into the network's number of frames."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from skelgcn.data.clips import Clips
from skelgcn.data.recipe import Augmentation, Preprocessing

_TOOLBOX_TABLE_LENGTH = 300
_TOOLBOX_SAMPLES = 10
_WARP_KNOTS = 4


class Sampler(nn.Module):
    """Random with a generator. Without one, it gives fixed sample `index` out of `count`."""

    table: Tensor

    def __init__(self, preprocessing: Preprocessing, augmentation: Augmentation) -> None:
        super().__init__()
        self.kind, self.frames, self.augmentation = preprocessing.sampling, preprocessing.frames, augmentation
        if self.kind in ("pyskl", "mmaction2"):
            table = toolbox_test_frames(self.frames, draws_crop=self.kind == "pyskl")
            self.register_buffer("table", torch.from_numpy(table), persistent=False)

    def forward(self, clips: Clips, generator: Generator | None, index: int = 0, count: int = 1) -> Clips:
        length = clips.lengths()
        step = torch.arange(self.frames, device=length.device)
        if generator is None:
            return self._fixed(clips, length, step, index, count)
        return self._random(clips, length, step, generator)

    def _padded(self, length: Tensor, step: Tensor) -> Tensor:
        """The frames as they are, then padding. A longer clip is thinned, where the authors would cut it."""
        return step * length.clamp(min=self.frames) // self.frames

    def _fixed(self, clips: Clips, length: Tensor, step: Tensor, index: int, count: int) -> Clips:
        phase = (index + 0.5) / count
        match self.kind:
            case "pad":
                return clips.take(self._padded(length, step))
            case "ucla":
                return clips.take(step * (length - 1) // max(self.frames - 1, 1))
            case "resize":
                return self._resize(clips, length // 40, length - 2 * (length // 40), step)
            case "window":
                start = (length - self.frames).clamp(min=0) * phase + (length - self.frames).clamp(max=0)
                return clips.take((start.round().long() + step).clamp(min=0))
            case "pyskl" | "mmaction2":
                listed = self.table[index % _TOOLBOX_SAMPLES][length.squeeze(1).clamp(max=_TOOLBOX_TABLE_LENGTH)]
                even = ((step + phase) * length / self.frames).long()
                return clips.take(torch.where(length <= _TOOLBOX_TABLE_LENGTH, listed.long(), even))
        return _interpolate(clips, (step + phase) * length / self.frames - 0.5, length)

    def _random(self, clips: Clips, length: Tensor, step: Tensor, generator: Generator) -> Clips:
        def draw(count: int = 1) -> Tensor:
            return torch.rand(len(length), count, generator=generator, device=length.device)

        frames, crop = self.frames, self.augmentation.crop
        match self.kind:
            case "pad":
                window = min(self.augmentation.window or frames, frames)
                start = (draw() * (frames - window + 1)).long()
                return clips.take(self._padded(length, start + step[:window]))
            case "ucla":
                # The authors draw without replacement from 100 copies of the frames.
                copies = torch.arange(100 * clips.poses.shape[1] + frames, device=length.device)
                keys = draw(len(copies)).masked_fill(copies >= (100 * length).clamp(min=frames), 2)
                return clips.take((keys.topk(frames, largest=False).indices % length).sort().values)
            case "resize":
                kept = ((crop + (1 - crop) * draw()) * length).long().clamp(min=frames).minimum(length)
                return self._resize(clips, (draw() * (length - kept + 1)).long(), kept, step)
            case "window":
                speed = (1 + self.augmentation.speed) ** (2 * draw() - 1)
                end = length - 1 - draw() * (length - 1 - speed * (frames - 1)).clamp(min=0)
                return _interpolate(clips, end - speed * step.flip(0), length)
            case "pyskl" | "mmaction2":
                looped = ((draw() * length).long() + step) % length
                skips = draw(frames + 1).argsort().argsort() < length - frames
                low, high = step * length // frames, (step + 1) * length // frames
                binned = low + (draw(frames) * (high - low)).long()
                longer = torch.where(length < 2 * frames, step + skips.cumsum(dim=1)[:, :-1], binned)
                return clips.take(torch.where(length < frames, looped, longer))
        kept = (crop + (1 - crop) * draw()) * length
        progress = (step + draw(frames)) / frames
        if self.augmentation.warp:
            knots = torch.randn(len(length), 1, _WARP_KNOTS, generator=generator, device=length.device)
            pace = F.interpolate(self.augmentation.warp * knots, frames, mode="linear")[:, 0].softmax(dim=1)
            progress = pace.cumsum(dim=1) - pace * (step + 1 - progress * frames)
        return _interpolate(clips, draw() * (length - kept) + progress * kept - 0.5, length)

    def _resize(self, clips: Clips, start: Tensor, kept: Tensor, step: Tensor) -> Clips:
        position = ((step + 0.5) * kept / self.frames - 0.5).clamp(min=0)
        return _interpolate(clips, start + position, start + kept, blend_gaps=True)


def _interpolate(clips: Clips, position: Tensor, length: Tensor, blend_gaps: bool = False) -> Clips:
    position = position.clamp(min=0).minimum(length - 1)
    before = position.long()
    first, second = clips.take(before), clips.take((before + 1).minimum(length - 1))
    share = (position - before)[..., None, None, None]
    if not blend_gaps:
        share = torch.where(first.present * second.present > 0, share, (share >= 0.5).to(share.dtype))
    present = first.present + share * (second.present - first.present)
    return Clips(first.poses + share * (second.poses - first.poses), present.gt(0).to(present.dtype))


def toolbox_test_frames(frames: int, draws_crop: bool) -> np.ndarray:
    """[sample, length] gives the frames that pyskl or mmaction2 test on. They reseed for every clip."""
    table = np.zeros((_TOOLBOX_SAMPLES, _TOOLBOX_TABLE_LENGTH + 1, frames), np.int32)  # DDP has no int16.
    step, random = np.arange(frames), np.random.RandomState()
    for length in range(1, _TOOLBOX_TABLE_LENGTH + 1):
        random.seed(255)
        for sample in range(_TOOLBOX_SAMPLES):
            if draws_crop:
                random.rand()
            if length < frames:
                start = sample if length < _TOOLBOX_SAMPLES else sample * length // _TOOLBOX_SAMPLES
                table[sample, length] = (start + step) % length
            elif length < 2 * frames:
                skips = random.choice(frames + 1, length - frames, replace=False)
                table[sample, length] = step + np.bincount(skips, minlength=frames + 1).cumsum()[:-1]
            else:
                bounds = np.arange(frames + 1) * length // frames
                table[sample, length] = bounds[:-1] + random.randint(np.diff(bounds))
    return table
