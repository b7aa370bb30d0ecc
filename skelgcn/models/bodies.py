"""Computing an empty person once.

After the input normalisation, all the empty bodies of one slot are identical. One stand-in per slot is
computed, counted once for each body that it replaces in every batch normalisation, and its features are
handed back to all of them. That is the same function as computing every slot.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skelgcn.devices import send


class BodyPlan(NamedTuple):
    computed: Tensor
    """The slots, out of clips * people, that go through the network."""
    copies: Tensor
    """How many slots each of those stands for."""
    source: Tensor
    """For every slot, the computed body that it takes its features from."""

    def to(self, device: torch.device) -> "BodyPlan":
        return BodyPlan(*(send(part, device) for part in self))


def plan_bodies(occupied: np.ndarray, multiple: int = 1) -> BodyPlan | None:
    """Plan for a (clips, people) mask, or None if nothing can be saved.

    The count is rounded up to `multiple` with bodies that count for nothing, so that compiled code
    meets few shapes.
    """
    slot = np.arange(occupied.size).reshape(occupied.shape)
    stand_in = slot[occupied.argmin(axis=0), np.arange(occupied.shape[1])]
    computed, source, copies = np.unique(
        np.where(occupied, slot, stand_in).ravel(), return_inverse=True, return_counts=True
    )
    padding = -len(computed) % multiple
    if len(computed) + padding >= occupied.size:
        return None
    return BodyPlan(
        torch.from_numpy(np.pad(computed, (0, padding))),
        torch.from_numpy(np.pad(copies, (0, padding))).float(),
        torch.from_numpy(source),
    )
