"""A live model's whole look at one window as one graph. Beside a pose estimator, Python's own steps cost the most."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skelgcn.inference.compiled import Compiled, Outlook
from skelgcn.inference.live_step import FAR_FUTURE, LiveStep, Look

FRAMES = 128
"""Enough for two seconds at 60 frames a second."""


class _Looking(nn.Module):
    def __init__(self, step: LiveStep) -> None:
        super().__init__()
        self.step = step

    def forward(self, points: Tensor, ages: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.step.look(points, ages))


class Glance:
    """As `LiveStep.look`, for windows of up to `FRAMES`."""

    def __init__(self, step: LiveStep) -> None:
        self._look = Compiled(_Looking(step).eval(), Outlook(compile=True), cost=0)

    def __call__(self, points: Tensor, ages: Tensor) -> Look:
        spare = FRAMES - ages.shape[1]
        points, ages = F.pad(points, (0,) * 7 + (spare,)), F.pad(ages, (0, spare), value=FAR_FUTURE)
        looks = [self._look(*window) for window in zip(points.split(1), ages.split(1), strict=True)]
        return Look(*map(torch.cat, zip(*looks, strict=True)))
