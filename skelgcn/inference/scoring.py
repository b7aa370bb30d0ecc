"""Scores for whole clips, from one checkpoint or the fusion of several."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skelgcn.checkpoint import Checkpoint, fuse
from skelgcn.data.batches import Batches
from skelgcn.devices import Hardware, OutOfMemory, explain_out_of_memory
from skelgcn.errors import InputError
from skelgcn.models.bodies import plan_bodies
from skelgcn.skeleton.sequence import Sequence

_CPU_BATCH_POSITIONS = 16_000  # Frames times joints. More falls out of the cache and is slower.
_GPU_BATCH = 64


class Scored(NamedTuple):
    positions: np.ndarray
    logits: Tensor
    """(streams + 1, clips, classes), on the device. The last is the fusion."""


class Ensemble:
    """Every member scores the same clip at the same time, so scores cannot be joined in a wrong order."""

    def __init__(self, checkpoints: list[Checkpoint], weights: list[float] | None = None) -> None:
        self.checkpoints, self.classes = checkpoints, checkpoints[0].classes
        if any(checkpoint.classes != self.classes for checkpoint in checkpoints):
            raise InputError("These checkpoints have different classes, so they cannot be fused.")
        self.streams = [stream for checkpoint in checkpoints for stream in checkpoint.streams]
        self.weights = weights or [weight for checkpoint in checkpoints for weight in checkpoint.weights]
        if len(self.weights) != len(self.streams) or min(self.weights) < 0 or not sum(self.weights):
            raise InputError(f"Give one weight, not negative, for each of: {', '.join(self.streams)}.")

    def score(
        self,
        read: Callable[[int], Sequence],
        count: int,
        hardware: Hardware,
        samples: int | None = None,
        normalised: bool = False,
    ) -> Iterator[Scored]:
        sources = [Batches(read, count, member.preprocessor, hardware.device) for member in self.checkpoints]
        counts = [samples or member.preprocessing.samples for member in self.checkpoints]
        largest = max(member.preprocessing.frames * len(member.layout) for member in self.checkpoints)
        on_cpu = hardware.device.type == "cpu"
        size = max((_CPU_BATCH_POSITIONS // largest if on_cpu else _GPU_BATCH) // max(counts), 1)

        @torch.inference_mode()
        def logits_of(positions: np.ndarray) -> Tensor:
            logits = []
            for member, source, views in zip(self.checkpoints, sources, counts, strict=True):
                poses, occupied = source[positions]
                plan = None if on_cpu else plan_bodies(np.tile(occupied, (views, 1)), hardware.body_multiple)
                with hardware.autocast():
                    logits.append(member(poses, views, normalised, plan and plan.to(hardware.device)))
            streams = torch.cat(logits)
            return torch.cat([streams, fuse(streams, self.weights)[None]])

        first = 0
        while first < count:
            positions = np.arange(first, min(first + size, count))
            try:
                with explain_out_of_memory("Lower --samples, or pass --device cpu."):
                    logits = logits_of(positions)
            except OutOfMemory:
                if len(positions) == 1:
                    raise
                size = len(positions) // 2  # Clips are scored independently, so a smaller batch changes nothing.
                continue
            yield Scored(positions, logits)
            first += len(positions)
