"""From a batch of poses to the loss."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from skelgcn.devices import Hardware
from skelgcn.errors import InputError
from skelgcn.inference.checkpoint import Checkpoint, Ensemble
from skelgcn.models.bodies import BodyPlan
from skelgcn.training.config import TrainConfig
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.pipeline import Pipeline
from skelgcn.transforms.stage import Draw

LossFunction = Callable[[Tensor, Tensor], Tensor]


class Objective(nn.Module):
    def __init__(
        self,
        student: Checkpoint,
        teachers: list[Checkpoint],
        config: TrainConfig,
        hardware: Hardware,
        loss: LossFunction | None = None,
    ) -> None:
        super().__init__()
        for name, teacher in zip(config.teachers, teachers, strict=True):
            _check_teacher(name, teacher, student)
            teacher.requires_grad_(False).eval().to(hardware.device)
        self.student, self.teachers = student, teachers  # A plain list keeps the teachers out of training.
        self.fuse = Ensemble(teachers).fuse if teachers else None
        self.pipeline = Pipeline(student.spec.input_layout, student.spec.preprocessing, config.augmentation)
        # A CUDA graph follows the device's own generator without being told.
        device = hardware.device
        self.generator = torch.cuda.default_generators[device.index] if device.type == "cuda" else Generator(device)
        self.config, self.hardware, self.loss = config, hardware, loss or F.cross_entropy

    def inputs(self, clips: Clips) -> list[Tensor]:
        """The student's streams, then each teacher's. A teacher that preprocesses alike sees the same view."""
        alike = [t for t in self.teachers if t.spec.preprocessing == self.student.spec.preprocessing]
        streams = [stream for member in (self.student, *alike) for stream in member.spec.streams]
        shared = iter(self.pipeline(clips, streams, Draw(self.generator)))
        inputs = [next(shared) for _ in self.student.spec.streams]
        for teacher in self.teachers:
            own = iter(shared if teacher in alike else teacher.inputs(clips))
            inputs += [next(own) for _ in teacher.spec.streams]
        return inputs

    def forward(self, clips: Clips, labels: Tensor, plan: BodyPlan | None) -> tuple[Tensor, Tensor]:
        """The loss summed over the streams, and the share of clips that they get right."""
        settings, classes = self.config.loss, len(self.student.spec.classes)
        inputs = self.inputs(clips)
        target = torch.full((len(labels), classes), settings.label_smoothing / classes, device=labels.device)
        target.scatter_(1, labels.unsqueeze(1), 1 - settings.label_smoothing * (1 - 1 / classes))
        if settings.mixup:
            share = settings.mixup * torch.rand(len(labels), generator=self.generator, device=labels.device)
            *inputs, target = (x.lerp(x.roll(1, 0), share.view(-1, *[1] * (x.ndim - 1))) for x in (*inputs, target))
        networks = self.student.networks
        with self.hardware.autocast():
            outputs = [network.logits_and_loss(x, plan) for network, x in zip(networks, inputs, strict=False)]
            taught = self._teach(inputs[len(networks) :], plan)
        losses = []
        for logits, own_loss in outputs:
            loss = self.loss(logits, target)
            if taught is not None:
                softened = (logits / settings.temperature).log_softmax(dim=1)
                divergence = F.kl_div(softened, taught, reduction="batchmean") * settings.temperature**2
                loss = loss.lerp(divergence, settings.distillation)
            losses.append(loss if own_loss is None else loss + own_loss)
        right = torch.stack([logits.argmax(dim=1) == labels for logits, _ in outputs])
        return torch.stack(losses).sum(), right.float().mean()

    @torch.no_grad()
    def _teach(self, inputs: list[Tensor], plan: BodyPlan | None) -> Tensor | None:
        if self.fuse is None:
            return None
        networks = [network for teacher in self.teachers for network in teacher.networks]
        fused = self.fuse([network.logits(x, plan) for network, x in zip(networks, inputs, strict=True)])
        return (fused / self.config.loss.temperature).softmax(dim=1)


def _check_teacher(name: str, teacher: Checkpoint, student: Checkpoint) -> None:
    def traits(member: Checkpoint) -> dict[str, object]:
        spec, recipe = member.spec, member.spec.preprocessing
        window = recipe.on_windows and (recipe.frames, recipe.seconds)
        dimensions = spec.input_layout.dimensions
        return {
            "classes": spec.classes,
            "layout": (spec.layout.joints, dimensions),
            "people": recipe.people,
            "windows": window,
        }

    for trait, value in traits(student).items():
        if traits(teacher)[trait] != value:
            raise InputError(f"Teacher {name} and the student must have the same {trait}.")
