"""Padded batches of actors' poses, on the device."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skelgcn.console import progress
from skelgcn.devices import send, spare_memory
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.takes import Cut, Take

_GPU_FRAME_MULTIPLE = 320
"""On a GPU every NTU or Kinetics batch is padded to the same length, so that one graph serves them all."""
_FAR_ON = 1e9


class Batch(NamedTuple):
    clips: Clips
    occupied: np.ndarray
    """(clips, people), on the host."""


def pad_batch(takes: Sequence[Take], device: torch.device) -> Batch:
    length = _padded_length(max(len(take.points) for take in takes), device)
    points = np.zeros((len(takes), length, *takes[0].points.shape[1:]), np.float32)
    for padded, take in zip(points, takes, strict=True):
        padded[: len(take.points)] = take.points
    cuts = [Cut(np.arange(len(take.points)), take.times) for take in takes]
    return Batch(_clips(send(points, device), takes, cuts), np.asarray(points[..., 3].any(axis=1).any(axis=-1)))


def _padded_length(frames: int, device: torch.device) -> int:
    return frames + -frames % _GPU_FRAME_MULTIPLE if device.type == "cuda" else frames


def _clips(points: Tensor, takes: Sequence[Take], cuts: Sequence[Cut]) -> Clips:
    clips = Clips.of(points, normalised=takes[0].normalised)
    if any(take.solid for take in takes):
        clips = clips._replace(solid=send(np.array([take.solid for take in takes]), points.device))
    if all(cut.times is None for cut in cuts):
        return clips
    times = np.full(points.shape[:2], _FAR_ON, np.float32)
    for padded, cut in zip(times, cuts, strict=True):
        padded[: len(cut.frames)] = np.arange(len(cut.frames)) if cut.times is None else cut.times
    horizon = math.ceil(times[times < _FAR_ON].max()) + 1
    return clips._replace(times=send(times, points.device), horizon=horizon)


class Batches:
    """Reads each batch from disk, until `keep_on_device` finds room for all the takes."""

    def __init__(self, read: Callable[[int], Take], count: int, device: torch.device) -> None:
        self._read, self._count, self._device = read, count, device
        self._frames: Tensor | None = None

    def get(self, positions: np.ndarray, cut: Callable[[int, np.ndarray], Cut] | None = None) -> Batch:
        """`cut` is given a take's position and its times."""
        takes = [self._read(position) if self._frames is None else self._takes[position] for position in positions]
        cuts = [
            cut(position, take.times)
            if cut and take.times is not None
            else Cut(np.arange(len(take.points)), take.times)
            for position, take in zip(positions, takes, strict=True)
        ]
        if self._frames is None:
            own = zip(takes, cuts, strict=True)
            return pad_batch(
                [t._replace(points=t.points[c.frames], times=c.times) for t, c in own] if cut else takes, self._device
            )
        rows = np.zeros((len(cuts), _padded_length(max(len(cut.frames) for cut in cuts), self._device)), int)
        for own_rows, position, own_cut in zip(rows, positions, cuts, strict=True):
            own_rows[: len(own_cut.frames)] = self._starts[position] + own_cut.frames
        return Batch(_clips(self._frames[send(rows, self._device)], takes, cuts), self._occupied[positions])

    def keep_on_device(self, most_frames: int) -> bool:
        """Load every take, if the given upper bound on their frames fits."""
        shape = (most_frames + 1, *self._read(0).points.shape[1:])
        if 4 * np.prod(shape) > spare_memory(self._device):
            return False
        frames = torch.empty(shape, device=self._device)
        frames[0] = 0  # The padding.
        starts, slots, self._takes = [1], [], []
        with progress("Loading", self._count) as advance:
            for first in range(0, self._count, 256):
                takes = [self._read(position) for position in range(first, min(first + 256, self._count))]
                joined = torch.from_numpy(np.concatenate([take.points for take in takes]))
                frames[starts[-1] : starts[-1] + len(joined)] = joined
                starts += (starts[-1] + np.cumsum([len(take.points) for take in takes])).tolist()
                slots += [take.points[..., 3].any(axis=0).any(axis=-1) for take in takes]
                self._takes += [take._replace(points=np.empty((len(take.points), 0))) for take in takes]
                advance(len(takes))
        self._starts, self._occupied, self._frames = starts, np.array(slots), frames
        return True
