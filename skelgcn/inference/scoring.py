"""Running an ensemble whose weights stay as they are."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skelgcn.devices import Hardware, OutOfMemory, explain_out_of_memory, threads
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.compiled import Outlook
from skelgcn.inference.frozen import Frozen
from skelgcn.models.bodies import plan_bodies
from skelgcn.models.network import Classifier, Network
from skelgcn.skeleton.poses import Poses
from skelgcn.transforms.batches import Batch, pad_batch
from skelgcn.transforms.takes import whole_clip

_BATCH = 64
_CPU_BATCH_POSITIONS = 120_000  # Frames times joints.


class Scored(NamedTuple):
    positions: np.ndarray
    logits: Tensor
    """(streams + 1, clips, classes), on the device. The last is the fusion."""


class Scorer:
    def __init__(self, ensemble: Ensemble, hardware: Hardware) -> None:
        self.ensemble, self.hardware = ensemble.eval().to(hardware.device), hardware
        self.weights_may_change = False
        """Otherwise, on a CPU, the networks are frozen."""
        self.outlook = Outlook(hardware.compile or None if hardware.suits_onnxruntime else False)
        self._frozen: dict[tuple[Network, int], Frozen] = {}

    def batch_size(self, samples: int | None = None) -> int:
        specs = [member.spec for member in self.ensemble.checkpoints]
        largest = max(spec.preprocessing.frames * len(spec.layout) for spec in specs)
        clips = min(_CPU_BATCH_POSITIONS // largest, _BATCH) if self.hardware.device.type == "cpu" else _BATCH
        return max(clips // (samples or max(spec.preprocessing.samples for spec in specs)), 1)

    def score(self, read: Callable[[int], Poses], count: int, samples: int | None = None) -> Iterator[Scored]:
        """Each recording as one whole clip."""
        first, size = 0, self.batch_size(samples)
        while first < count:
            positions = np.arange(first, min(first + size, count))
            recordings = list(map(read, positions.tolist()))
            try:
                with explain_out_of_memory("Lower --samples, or pass --device cpu."):
                    takes = (
                        [whole_clip(poses, m.spec.adapter) for poses in recordings] for m in self.ensemble.checkpoints
                    )
                    logits = self.logits([pad_batch(own, self.hardware.device) for own in takes], samples)
            except OutOfMemory:
                if len(positions) == 1:
                    raise
                size = len(positions) // 2  # Clips are scored independently, so a smaller batch changes nothing.
                continue
            yield Scored(positions, logits)
            first += len(positions)

    def logits(self, batches: list[Batch], samples: int | None = None) -> Tensor:
        """(streams + 1, clips, classes), from a batch for each member."""
        # PyTorch's idle threads spin for some milliseconds, on the cores that onnxruntime then needs.
        is_compiled = self._frozen and all(own.describe.has_left_pytorch for own in self._frozen.values())
        is_little = len(batches[0].occupied) == 1 and not self.weights_may_change
        with (
            torch.inference_mode(),
            self.hardware.autocast(),
            threads(1) if is_compiled and is_little else nullcontext(),
        ):
            pairs = zip(self.ensemble.checkpoints, batches, strict=True)
            streams = torch.cat([member(b.clips, samples, partial(self._run, b.occupied)) for member, b in pairs])
            return torch.cat([streams, self.ensemble.fuse(streams)[None]])

    def _run(self, occupied: np.ndarray, network: Classifier, x: Tensor) -> Tensor:
        if not isinstance(network, Network):
            return network.logits(x)
        if self.weights_may_change or not x.is_cpu:
            plan = plan_bodies(np.tile(occupied, (len(x) // len(occupied), 1)), self.hardware.body_multiple)
            return network.logits(x, plan and plan.to(x.device))
        if (key := (network, x.shape[1])) not in self._frozen:
            self._frozen[key] = Frozen(network, self.outlook)
        return self._frozen[key].logits(x)
