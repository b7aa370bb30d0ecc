"""How many clips a training step can compute at once."""

import torch
from torch import Tensor

from skelgcn.devices import working_memory
from skelgcn.training.objective import Objective
from skelgcn.transforms.clips import Clips

_ACTIVATION_SHARE = 0.65  # The rest is for gradients in flight, the optimiser, cuDNN's workspace and fragmentation.


def clips_that_fit(objective: Objective, clip: Clips) -> int:
    """Goes by what the forward pass of a batch of one keeps for the backward one, with every person's slot computed."""
    kept: dict[int, torch.UntypedStorage] = {}

    def keep(tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        kept[storage._cdata] = storage

    statistics = [(buffer, buffer.clone()) for buffer in objective.buffers()]
    labels = torch.zeros(1, dtype=torch.long, device=clip.poses.device)
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda _: labels):
        objective.train()(clip, labels, None)
    for buffer, before in statistics:
        buffer.copy_(before)
    per_clip = sum(storage.nbytes() for storage in kept.values())
    kept.clear()
    if clip.poses.is_cuda:
        torch.cuda.empty_cache()
    return max(int(_ACTIVATION_SHARE * working_memory(clip.poses.device) / per_clip), 1)
