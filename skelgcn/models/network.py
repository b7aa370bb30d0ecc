"""What all the networks share: input normalisation, a chain of blocks, pooling and the classifier."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from skelgcn.errors import InputError
from skelgcn.models.blocks import Norm
from skelgcn.models.bodies import BodyPlan, plan_bodies
from skelgcn.skeleton.layout import Layout


class BlockShape(NamedTuple):
    inputs: int
    outputs: int
    stride: int
    first: bool


def trunk(channels: int, width: int, depth: int) -> list[BlockShape]:
    """Three stages, each later one half as long and twice as wide. Ten blocks are split 4, 3, 3."""
    later = depth // 3
    widths = [width] * (depth - 2 * later) + [2 * width] * later + [4 * width] * later
    return [BlockShape(channels, width, 1, True), *(BlockShape(a, b, b // a, False) for a, b in pairwise(widths))]


class Pretraining(NamedTuple):
    """A part of a network that learns from its own loss before the rest does, and is then frozen."""

    module: nn.Module
    loss: Callable[[Tensor], Tensor]


class Classifier(nn.Module):
    """What training and inference ask of any network. `poses` are (clips, frames, people, joints, channels)."""

    def features(self, poses: Tensor, plan: BodyPlan | None = None) -> Tensor:
        """(clips, features). A plan that was made on the host avoids waiting for the device."""
        raise NotImplementedError

    def logits(self, poses: Tensor, plan: BodyPlan | None = None) -> Tensor:
        raise NotImplementedError

    def logits_and_loss(self, poses: Tensor, plan: BodyPlan | None) -> tuple[Tensor, Tensor | None]:
        """In training, a network may have a loss of its own."""
        return self.logits(poses, plan), None

    def pretraining(self) -> Pretraining | None:
        return None


class Network(Classifier):
    """(N, C, T, V, M) to logits. Inside, tensors are (bodies, frames, joints, channels)."""

    normalises_each_person: ClassVar[bool] = True
    normalises_each_joint: ClassVar[bool] = True
    drops_out_in_blocks: ClassVar[bool] = False

    def __init__(
        self,
        layout: Layout,
        classes: int,
        channels: int,
        people: int,
        blocks: Iterable[nn.Module],
        features: int,
        dropout: float,
        signals: int | None = None,
    ) -> None:
        super().__init__()
        self.layout, self.channels, self.people, self.dropout = layout, channels, people, dropout
        groups = (people if self.normalises_each_person else 1) * (len(layout) if self.normalises_each_joint else 1)
        self.input_norm = Norm(groups * (signals or channels))
        self.blocks = nn.ModuleList(blocks)
        self.head = nn.Linear(features, classes)

    def forward(self, x: Tensor) -> Tensor:
        self._check(x)
        is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
        plan = None if is_traced or x.shape[4] == 1 else plan_bodies(x.ne(0).flatten(1, 3).any(dim=1).cpu().numpy())
        return self.logits(rearrange(x, "n c t v m -> n t m v c"), plan and plan.to(x.device))

    def logits(self, poses: Tensor, plan: BodyPlan | None = None) -> Tensor:
        return self.classify(self.features(poses, plan))

    def features(self, poses: Tensor, plan: BodyPlan | None = None) -> Tensor:
        bodies = self.bodies(poses)
        if plan is None or not self.skips_empty_bodies:
            pooled = self.describe(bodies)
        else:
            pooled = self.describe(bodies.index_select(0, plan.computed), plan.copies).index_select(0, plan.source)
        return pooled.unflatten(0, (-1, poses.shape[2])).mean(dim=1)

    def classify(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return self.head(F.dropout(features, 0.0 if self.drops_out_in_blocks else self.dropout, self.training))

    def signals(self, poses: Tensor) -> Tensor:
        """The inputs of the first block, from coordinates."""
        return poses

    def bodies(self, poses: Tensor) -> Tensor:
        x = self.signals(poses)
        _, _, people, joints, _ = x.shape
        if self.normalises_each_person:
            x = self.input_norm(rearrange(x, "n t m v c -> n t 1 (m v c)").contiguous())
            return rearrange(x, "n t 1 (m v c) -> (n m) t v c", m=people, v=joints).contiguous()
        x = rearrange(x, "n t m v c -> (n m) t v c").contiguous()
        return self.input_norm(x.flatten(2).unsqueeze(2) if self.normalises_each_joint else x).view(x.shape)

    def describe(self, bodies: Tensor, copies: Tensor | None = None) -> Tensor:
        """(bodies, features)."""
        return self.pool(self.encode(bodies, copies), copies)

    def encode(self, bodies: Tensor, copies: Tensor | None) -> Tensor:
        for block in self.blocks:
            bodies = block(bodies, copies)
        return bodies

    def pool(self, encoded: Tensor, copies: Tensor | None = None) -> Tensor:
        """From features for each frame and joint to the body's."""
        return encoded.mean(dim=(1, 2)).to(self.head.weight.dtype)

    @property
    def skips_empty_bodies(self) -> bool:
        # Dropout makes the copies of an empty body differ.
        return not (self.training and self.drops_out_in_blocks and self.dropout)

    def _check(self, x: Tensor) -> None:
        people = self.people if self.normalises_each_person or x.ndim != 5 else x.shape[4]
        if x.ndim != 5 or (x.shape[1], *x.shape[3:]) != (self.channels, len(self.layout), people):
            raise InputError(
                f"This network takes (N, {self.channels}, T, {len(self.layout)}, {people}) tensors "
                f"in layout {self.layout.name}, not {tuple(x.shape)}."
            )
