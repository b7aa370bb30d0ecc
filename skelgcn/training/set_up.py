"""From settings and data to a model and the examples that it will learn from."""

from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import torch

from skelgcn.console import log
from skelgcn.data.exposure import Exposure
from skelgcn.data.splits import Split, hold_out
from skelgcn.data.store import Store
from skelgcn.devices import choose_hardware, seed_torch
from skelgcn.errors import InputError
from skelgcn.inference.catalogue import load_checkpoint
from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.inference.spec import ModelSpec, Provenance, roles_of
from skelgcn.models.network import Network
from skelgcn.models.registry import Model, model_name
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.space import Picture
from skelgcn.training.adding import Adder, keep_classes
from skelgcn.training.config import TrainConfig
from skelgcn.training.decoder import choose_decoder
from skelgcn.training.examples import Examples
from skelgcn.training.objective import LossFunction
from skelgcn.training.trainer import Trainer
from skelgcn.transforms.adapter import Adapter
from skelgcn.transforms.pipeline import needed_space
from skelgcn.transforms.recipe import ModelSpace

_CALIBRATION_SHARE = 0.2


class Code(NamedTuple):
    """A user's own."""

    model: Model | None = None
    loss: LossFunction | None = None


class Sides(NamedTuple):
    """The training side, divided again."""

    train: np.ndarray
    validation: Split
    """Its test side chooses the epoch, and may be empty."""
    calibration: Split
    """Its test side sets a live model's threshold: the validation side, or recordings that are trained on last."""


def divide(config: TrainConfig, store: Store, split: Split) -> Sides:
    held = split.validation
    if config.validation and not len(held) and len(split.train):
        held = hold_out(store, split.train, config.validation)
    train = np.setdiff1d(split.train, held)
    validation = Split("validation", train, held, split.classes)
    if not (config.calibrate and config.preprocessing.on_windows) or "threshold" in config.decoder or len(train) < 2:
        return Sides(train, validation, replace(validation, test=held[:0]))
    if len(held):
        return Sides(train, validation, validation)
    for by_person in (True, False):
        withheld = hold_out(store, train, _CALIBRATION_SHARE, by_person)
        labels = [
            set(store.labels[store.spans_of(side)].tolist()) for side in (withheld, np.setdiff1d(train, withheld))
        ]
        if labels[0] <= labels[1]:
            return Sides(train, validation, replace(validation, test=withheld))
    return Sides(train, validation, validation)


def make_examples(config: TrainConfig, store: Store, split: Split, sides: Sides, initial: ModelSpec | None) -> Examples:
    layout = initial.layout if initial else get_layout(config.convert_to or store.layout)
    space = initial.space if initial else _space(config, store)
    adapter = Adapter(layout, space, config.preprocessing, keeps_depth=config.augmentation.camera > 0)
    withheld = np.intersect1d(sides.calibration.test, sides.train)
    classes = initial.classes if initial and config.add else split.classes
    decoder = choose_decoder(config, initial, store, sides.train)
    lag = max(decoder.lag - decoder.smoothing, 0)  # The smoothing makes up the rest of the delay.
    return Examples(store, sides.train, classes, adapter, config, lag, withheld)


def set_up(
    config: TrainConfig,
    store: Store,
    split: Split,
    sides: Sides,
    initial: Checkpoint | None = None,
    code: Code | None = None,
) -> Trainer:
    code, initial_spec = code or Code(), initial.spec if initial else None
    examples = make_examples(config, store, split, sides, initial_spec)
    teachers = [load_checkpoint(name, code.model) for name in config.teachers]
    inherited = [member.spec for member in (initial, *teachers) if member]
    roles = roles_of(examples.classes, examples.pair_labels())
    decoder = choose_decoder(config, initial_spec, store, sides.train)
    spec = ModelSpec(
        model=model_name(config.model),
        options=config.network,
        layout=examples.adapter.layout,
        space=examples.adapter.space,
        preprocessing=config.preprocessing,
        streams=config.streams,
        classes=examples.classes,
        roles=roles,
        decoder=decoder,
        exposure=reduce(
            or_, (own.exposure for own in inherited), Exposure.of(store, np.union1d(split.train, split.validation))
        ),
        provenance=Provenance(
            dataset=store.dataset,
            split=split.name,
            licence=next(filter(None, (own.provenance.licence for own in inherited)), None),
        ),
    )
    clips = config.epochs * examples.steps_per_epoch * examples.batch_size
    hardware = choose_hardware(config, training=True, clips=clips)
    seed_torch(config.seed, hardware.device)
    model = Checkpoint(spec, code.model)
    if initial:
        _inherit(model, initial, str(config.init), config.add)
    return (Adder if config.add else Trainer)(model, teachers, examples, config, hardware, code.loss)


def _space(config: TrainConfig, store: Store) -> ModelSpace:
    """What the normalisation needs, or else what the data has."""
    if space := needed_space(config.preprocessing):
        return space
    kind = store.kinds[0]
    in_world = kind.with_world or (kind.axes == 3 and not isinstance(kind.space, Picture))
    return (
        "world" if in_world and not (config.convert_to and get_layout(config.convert_to).dimensions == 2) else "picture"
    )


def _inherit(model: Checkpoint, initial: Checkpoint, name: str, keeps_classes: bool) -> None:
    weights, own, classes = initial.state_dict(), model.state_dict(), (model.spec.classes, initial.spec.classes)
    if classes[0] != classes[1]:
        change = "Added to" if keeps_classes else "Replaced"
        log.info("%s the head of %s: %d classes instead of %d.", change, name, *map(len, classes))
        if isinstance(model.networks[0], Network):
            weights |= {key: torch.zeros_like(tensor) for key, tensor in own.items() if ".head." in key}
        else:
            weights |= {
                key: tensor for key, tensor in own.items() if key in weights and weights[key].shape != tensor.shape
            }
    if {key: tensor.shape for key, tensor in weights.items()} != {key: tensor.shape for key, tensor in own.items()}:
        raise InputError(
            f"{name} is a {initial.spec.model} on {', '.join(initial.spec.streams)}. To fine-tune it, "
            "leave the model, its size, the streams and the number of people as they are."
        )
    model.load_state_dict(weights)
    if keeps_classes:
        keep_classes(model, initial, name)
