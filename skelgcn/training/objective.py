"""From a batch of poses to the loss."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from skelgcn.checkpoint import Checkpoint, fuse
from skelgcn.data.preprocess import Preprocessor
from skelgcn.devices import Hardware
from skelgcn.errors import InputError
from skelgcn.models.bodies import BodyPlan
from skelgcn.training.config import TrainConfig


class Objective(nn.Module):
    def __init__(
        self, student: Checkpoint, teachers: list[Checkpoint], config: TrainConfig, hardware: Hardware, normalised: bool
    ) -> None:
        super().__init__()
        for name, teacher in zip(config.teachers, teachers, strict=True):
            _check_teacher(name, teacher, student)
            teacher.requires_grad_(False).eval().to(hardware.device)
        self.student, self.teachers = student, teachers  # A plain list keeps the teachers out of training.
        self.preprocessor = Preprocessor(student.layout, student.preprocessing, config.augmentation)
        # A CUDA graph follows the device's own generator without being told.
        device = hardware.device
        self.generator = torch.cuda.default_generators[device.index] if device.type == "cuda" else Generator(device)
        self.config, self.hardware, self.normalised = config, hardware, normalised

    def inputs(self, poses: Tensor) -> list[Tensor]:
        """The student's streams, then each teacher's. A teacher that preprocesses alike sees the same view."""
        alike = [t for t in self.teachers if t.preprocessing == self.student.preprocessing]
        streams = [stream for member in (self.student, *alike) for stream in member.streams]
        shared = iter(self.preprocessor(poses, streams, self.generator, self.normalised))
        inputs = [next(shared) for _ in self.student.streams]
        for teacher in self.teachers:
            own = iter(shared if teacher in alike else teacher.preprocessor(poses, teacher.streams))
            inputs += [next(own) for _ in teacher.streams]
        return inputs

    def forward(self, poses: Tensor, labels: Tensor, plan: BodyPlan | None) -> tuple[Tensor, Tensor]:
        """The loss summed over the streams, and the share of clips that they get right."""
        settings = self.config.loss
        inputs = self.inputs(poses)
        target = torch.zeros(len(labels), len(self.student.classes), device=labels.device)
        target.scatter_(1, labels.unsqueeze(1), 1)
        if settings.mixup:
            share = settings.mixup * torch.rand(len(labels), generator=self.generator, device=labels.device)
            *inputs, target = (x.lerp(x.roll(1, 0), share.view(-1, *[1] * (x.ndim - 1))) for x in (*inputs, target))
        streams = len(self.student.streams)
        with self.hardware.autocast():
            outputs = [network.run(x, plan) for network, x in zip(self.student.networks, inputs, strict=False)]
            taught = self._teach(inputs[streams:], plan) if self.teachers else None
        losses = []
        for logits, own_loss in outputs:
            loss = F.cross_entropy(logits, target, label_smoothing=settings.label_smoothing)
            if taught is not None:
                softened = (logits / settings.temperature).log_softmax(dim=1)
                divergence = F.kl_div(softened, taught, reduction="batchmean") * settings.temperature**2
                loss = loss.lerp(divergence, settings.distillation)
            losses.append(loss if own_loss is None else loss + own_loss)
        right = torch.stack([logits.argmax(dim=1) == labels for logits, _ in outputs])
        return torch.stack(losses).sum(), right.float().mean()

    @torch.no_grad()
    def _teach(self, inputs: list[Tensor], plan: BodyPlan | None) -> Tensor:
        networks = [network for teacher in self.teachers for network in teacher.networks]
        logits = torch.stack([network.run(x, plan)[0] for network, x in zip(networks, inputs, strict=True)])
        fused = fuse(logits, [weight for teacher in self.teachers for weight in teacher.weights])
        return (fused / self.config.loss.temperature).softmax(dim=1)


def _check_teacher(name: str, teacher: Checkpoint, student: Checkpoint) -> None:
    def traits(member: Checkpoint) -> dict[str, object]:
        return {"classes": member.classes, "layout": member.layout, "people": member.preprocessing.people}

    for trait, value in traits(student).items():
        if traits(teacher)[trait] != value:
            raise InputError(f"Teacher {name} and the student must have the same {trait}.")
