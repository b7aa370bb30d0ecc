"""What every preprocessing stage has."""

from enum import IntEnum, auto
from typing import ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from skelgcn.transforms.clips import Clips, Rig
from skelgcn.transforms.recipe import Augmentation, ModelSpace, Preprocessing


class Phase(IntEnum):
    """The order in which stages run."""

    RETIME = auto()
    FILM = auto()
    NORMALISE = auto()
    RESHAPE = auto()
    REFIT = auto()
    DERIVE_EARLY = auto()
    SAMPLE = auto()
    DISTURB = auto()
    DERIVE = auto()


class Draw(NamedTuple):
    """Random choices if it has a generator. Without one, it asks for one fixed `sample` out of `samples`."""

    generator: Generator | None = None
    sample: int = 0
    samples: int = 1
    device: torch.device | None = None

    def share(self, *shape: int) -> Tensor:
        """From 0 to 1."""
        return torch.rand(shape, generator=self.generator, device=self.device)

    def uniform(self, *shape: int) -> Tensor:
        """From -1 to 1."""
        return 2 * self.share(*shape) - 1

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def whole(self, limit: int, *shape: int) -> Tensor:
        return torch.randint(-limit, limit + 1, shape, generator=self.generator, device=self.device)

    def wander(self, clips: int, frames: int, values: int, turns: int = 4) -> Tensor:
        """(clips, frames, values) that change smoothly."""
        return F.interpolate(self.normal(clips, values, turns), frames, mode="linear").mT


class Stage(nn.Module):
    phase: ClassVar[Phase] = Phase.NORMALISE
    space: ClassVar[ModelSpace | None] = None
    """The coordinates that it needs, if any will not do."""

    def __init__(self, rig: Rig, recipe: Preprocessing, augmentation: Augmentation) -> None:
        super().__init__()
        self.rig, self.recipe, self.augmentation = rig, recipe, augmentation

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        raise NotImplementedError

    def steps(self, clips: Clips) -> Tensor:
        """The numbers of the network's frames."""
        return torch.arange(self.recipe.frames, device=clips.poses.device)
