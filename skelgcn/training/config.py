"""Everything that can be set for a run. Importable without torch."""

from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from jsonargparse import ArgumentError, ArgumentParser

from skelgcn.config_files import OTHER_MODELS, Settings
from skelgcn.errors import InputError, plain_complaint
from skelgcn.formats.options import ReadOptions
from skelgcn.runtime import Runtime
from skelgcn.transforms.recipe import Augmentation, Preprocessing, stream_name

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Optimiser:
    name: Literal["sgd", "adamw", "muon"] = "sgd"
    """SGD has Nesterov momentum of 0.9. Muon moves the channel-mixing weights, and leaves the rest to AdamW."""
    rate: float = 0.1
    """Peak learning rate."""
    schedule: Literal["cosine", "steps"] = "cosine"
    """A cosine to zero, step by step, or a fall by ten at each of `drops`."""
    drops: list[int] = field(default_factory=list)
    """Epochs, from 0."""
    warm_up: float = 0.0
    """Epochs over which the rate rises."""
    decay: float = 5e-4
    """Weight decay."""
    decay_by_name: dict[str, float] = field(default_factory=dict)
    """Other decays, for parameters whose names end with these keys."""
    averaging: float = 0.0
    """Save a moving average of the weights, whose memory is this share of the run."""
    pretrain_epochs: int = 10
    """AS-GCN: epochs in which only the actional links learn."""


@dataclass(frozen=True, kw_only=True)
class Loss:
    function: str | None = None
    """Your own, as FILE.py:name: from (clips, classes) logits and target probabilities to a number."""
    label_smoothing: float = 0.0
    """Probability that is spread over all classes."""
    mixup: float = 0.0
    """Largest share of another clip that is blended into each, at most 0.5."""
    distillation: float = 0.9
    """With teachers: their share of the loss."""
    temperature: float = 2.0
    """With teachers: how much the scores are softened."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig(Runtime, ReadOptions):
    data: list[str] = field(default_factory=lambda: ["synthetic"])
    """A store, or anything that `prepare` reads. The default is the built-in synthetic set."""
    split: str | None = None
    """Such as ntu60-xsub, person:NAME or all. The default is the dataset's own."""
    out: str | None = None
    """The run's folder. The default is a new one under runs/."""
    model: str = "stgcn"
    """stgcn, agcn, shiftgcn, msg3d, ctrgcn, stgcnpp, pbgcn, asgcn, dgnn, hybridnet, funnel, or FILE.py:Class."""
    streams: list[str] = field(default_factory=lambda: ["joint"])
    """One network for each of joint, bone, joint_motion and bone_motion; or for a sum, as in joint+bone."""
    convert_to: str | None = None
    """The network's layout, if it is not the data's."""
    epochs: int = 80
    """Passes over the training clips."""
    batch_size: int = 64
    """Clips in a step, over all processes."""
    micro_batch: int | None = None
    """Clips that a process computes at once. A step adds up their gradients. The default is as many as fit."""
    min_epoch_clips: int = 0
    """A smaller training set is repeated until an epoch has this many clips."""
    balance: bool = False
    """Draw every class equally often."""
    emphasis: dict[str, float] = field(default_factory=dict)
    """With --balance: recordings whose names start with a key are drawn that many times as often within their class."""
    background: bool = False
    """Learn 'idle' from the time outside any ranges, or else 'idle' and 'unknown' from generated motion."""
    calibrate: bool = True
    """For a live model: set its threshold on recordings that are held out of the first part of the training."""
    validation: float = 0.0
    """Share of the training side that is held out to choose the epoch. With 0, the last epoch is kept."""
    seed: int = 0
    """Fixes the initial weights, the order of clips and the augmentation."""
    init: str | None = None
    """A checkpoint to fine-tune, or 'default'."""
    add: bool = False
    """With --init: keep its classes, and add the data's."""
    teachers: list[str] = field(default_factory=list)
    """Checkpoints to distil from."""
    resume: bool = False
    """Continue the run in --out."""
    overwrite: bool = False
    """Replace the run in --out."""
    tensorboard: bool = False
    """Also write the history for TensorBoard."""
    network: dict[str, Any] = field(default_factory=dict)
    """The network's own options, as in --network.width 32. docs/models.md lists them."""
    decoder: dict[str, Any] = field(default_factory=dict)
    """How scores become steady labels, as in --decoder.threshold 0.5. docs/live.md lists the settings."""
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    """Preprocessing"""
    augmentation: Augmentation = field(default_factory=Augmentation)
    """Augmentation"""
    optimiser: Optimiser = field(default_factory=Optimiser)
    """The optimiser"""
    loss: Loss = field(default_factory=Loss)
    """The loss"""

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", self.model if ":" in self.model else self.model.lower())
        object.__setattr__(self, "streams", list(dict.fromkeys(map(stream_name, self.streams))))
        limits = {
            "epochs must be at least 1": self.epochs >= 1,
            "batch_size must be at least 1": self.batch_size >= 1,
            "micro_batch must be at least 1": self.micro_batch is None or self.micro_batch >= 1,
            "seed must not be negative": self.seed >= 0,
            "--add needs --init, to know whose classes to keep": bool(self.init) or not self.add,
            "streams must name at least one stream": bool(self.streams),
            "validation must be from 0 to below 1": 0 <= self.validation < 1,
            "optimiser.rate must be above 0": self.optimiser.rate > 0,
            "optimiser.decay must not be negative": self.optimiser.decay >= 0,
            "loss.label_smoothing must be from 0 to 1": 0 <= self.loss.label_smoothing <= 1,
            "loss.mixup must be from 0 to 0.5": 0 <= self.loss.mixup <= 0.5,
        }
        for message in (message for message, holds in limits.items() if not holds):
            raise InputError(f"{message}.")

    def part(self, kind: type[T]) -> T:
        return kind(**{option.name: getattr(self, option.name) for option in fields(kind)})  # type: ignore[arg-type]


LISTS = ("data", "streams", "teachers")


def _refuse_blanks(settings: Settings, defaults: object) -> None:
    for key, value in settings.items():
        default = getattr(defaults, str(key), None)
        if value is None and default is not None:
            raise InputError(f"'{key}' has no value.")
        if isinstance(value, dict) and is_dataclass(default):
            _refuse_blanks(value, default)


@cache
def _parser() -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(TrainConfig)
    return parser


def make_config(settings: Settings) -> TrainConfig:
    """Check the names and types of nested settings, and fill in the defaults."""
    settings = {key: value for key, value in settings.items() if key != OTHER_MODELS}
    settings |= {key: [settings[key]] for key in LISTS if isinstance(settings.get(key), str)}
    _refuse_blanks(settings, TrainConfig())
    try:
        values: dict[str, Any] = _parser().parse_object(settings).as_dict()
    except ArgumentError as error:
        raise InputError(plain_complaint(str(error))) from None
    sections: dict[str, Any] = {f.name: f.type for f in fields(TrainConfig) if is_dataclass(f.type)}
    return TrainConfig(**values | {name: kind(**values[name]) for name, kind in sections.items()})
