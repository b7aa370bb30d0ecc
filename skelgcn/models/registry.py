"""Building a network: one of ours by name, or a user's own."""

import copy
from typing import Any

from torch import nn

from skelgcn.errors import InputError
from skelgcn.files import PathLike
from skelgcn.models.network import Classifier
from skelgcn.models.options import checked_options
from skelgcn.models.outside import Outside, find_code
from skelgcn.plugins import MODELS
from skelgcn.skeleton.layout import Layout, get_layout

Model = str | type[nn.Module] | nn.Module
"""A built-in network's name, FILE.py:Class, module:Class, a class, or a module that is already built."""


def create_model(
    name: Model,
    *,
    layout: Layout | PathLike = "ntu25",
    classes: int = 60,
    channels: int = 3,
    people: int = 2,
    **options: Any,
) -> Classifier:
    """An untrained `nn.Module` from (N, C, T, V, M) to logits. docs/models.md lists each network's options."""
    if isinstance(name, nn.Module):
        module = copy.deepcopy(name)
    else:
        kind = network_class(name)
        module = kind(
            get_layout(layout),
            classes,
            channels,
            people,
            **checked_options(model_name(name).lstrip(":"), kind, options),
        )
    return module if isinstance(module, Classifier) else Outside(module, classes)


def network_class(model: str | type[nn.Module]) -> type[nn.Module]:
    if not isinstance(model, str):
        return model
    kind = find_code(model) if ":" in model else MODELS.load(model.lower()).NETWORK
    if not callable(kind):
        raise InputError(f"{model} is not a class. Name one that derives from torch.nn.Module.")
    return kind


def model_name(model: Model) -> str:
    """What a checkpoint records. Outside code is ':Class', since where it lay says nothing on another machine."""
    if isinstance(model, str):
        return f":{model.rpartition(':')[2]}" if ":" in model else model.lower()
    return f":{(model if isinstance(model, type) else type(model)).__name__}"
