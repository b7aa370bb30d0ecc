"""The optimiser, its schedule, and the moving average of the weights."""

import math
from collections import defaultdict

import torch
from torch import Tensor, nn

from skelgcn.training.config import Optimiser
from skelgcn.training.muon import Muon, mixes_channels


def make_optimiser(module: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    alike = defaultdict(list)
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            decay = next((d for end, d in settings.decay_by_name.items() if name.endswith(end)), settings.decay)
            alike[decay, settings.name == "muon" and mixes_channels(name, parameter)].append(parameter)
    groups = [{"params": own, "weight_decay": decay, "matrices": mixes} for (decay, mixes), own in alike.items()]
    if settings.name == "muon":
        return Muon(groups, settings.rate)
    if settings.name == "adamw":
        return torch.optim.AdamW(groups, settings.rate, betas=(0.9, 0.99), fused=True)
    return torch.optim.SGD(groups, settings.rate, momentum=0.9, nesterov=True, foreach=True)


def learning_rate(settings: Optimiser, epoch: float, epochs: int, step_length: float) -> float:
    """The rate for the step that starts at a fractional `epoch` and lasts `step_length` epochs."""
    if settings.schedule == "steps":
        fall, reached = 0.1 ** sum(epoch >= drop for drop in settings.drops), math.floor(epoch) + 1.0
    else:
        fall, reached = (1 + math.cos(math.pi * epoch / epochs)) / 2, epoch + step_length
    return settings.rate * fall * (min(reached / settings.warm_up, 1) if settings.warm_up else 1)


@torch.no_grad()
def update_average(average: list[Tensor], current: list[Tensor], step: int, memory: float) -> None:
    """An exponential average over about `memory` steps, which forgets the start quickly."""
    pairs = [(kept, new) for kept, new in zip(average, current, strict=True) if kept.is_floating_point()]
    torch._foreach_lerp_(*map(list, zip(*pairs, strict=True)), min(max(1 / memory, 10 / (step + 10)), 1))  # type: ignore[call-overload]
