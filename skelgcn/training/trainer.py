"""The one training loop, for a CPU, a GPU or many."""

import copy
import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from skelgcn.console import progress
from skelgcn.devices import Hardware, gather, rank, seed_torch, send, world_size
from skelgcn.errors import InputError
from skelgcn.inference.checkpoint import Checkpoint, all_finite
from skelgcn.models.bodies import BodyPlan, plan_bodies
from skelgcn.training.config import TrainConfig
from skelgcn.training.examples import Examples
from skelgcn.training.memory import clips_that_fit
from skelgcn.training.objective import LossFunction, Objective
from skelgcn.training.optimisation import learning_rate, make_optimiser, update_average
from skelgcn.training.replay import Replayer
from skelgcn.transforms.batches import Batch, Batches
from skelgcn.transforms.clips import Clips

_STEPS_BETWEEN_CHECKS = 100  # Reading the loss waits for the device.
_PRETRAINING_RATE = 5e-4


class Diverged(InputError):
    pass


class Trainer:
    def __init__(
        self,
        model: Checkpoint,
        teachers: list[Checkpoint],
        examples: Examples,
        config: TrainConfig,
        hardware: Hardware,
        loss: LossFunction | None = None,
    ) -> None:
        self.model, self.examples, self.config, self.hardware = model.to(hardware.device), examples, config, hardware
        self.objective = Objective(model, teachers, config, hardware, loss).to(hardware.device)
        self.batches = Batches(examples.take, len(examples), hardware.device)
        self._random = np.random.default_rng(config.seed)
        self.batches.keep_on_device(examples.most_frames())
        for network in model.networks:
            if part := network.pretraining():
                part.module.requires_grad_(False)
        self.optimiser = make_optimiser(self.objective, config.optimiser)
        self.result = copy.deepcopy(model) if config.optimiser.averaging else model
        """The weights to keep: the model's own, or their moving average."""
        self.parts = self._count_parts()
        """Into how many a process divides its share of a batch."""

    def train_epoch(self, epoch: int, advance: Callable[[int], None]) -> dict[str, float]:
        """An epoch depends only on the seed, its number and the state before it, so a resumed run is exact."""
        config, steps = self.config, self.examples.steps_per_epoch
        self.objective.train()
        totals = torch.zeros(2, device=self.hardware.device)
        for step, positions in enumerate(self.examples.epoch(self.reseed(epoch), epoch)):
            rate = learning_rate(config.optimiser, epoch + step / steps, config.epochs, 1 / steps)
            totals += self.step(positions, rate, epoch * steps + step)
            if (step + 1) % _STEPS_BETWEEN_CHECKS == 0:
                self._check(totals, epoch)
            advance(1)
        loss, accuracy = self._check(totals, epoch) / steps
        return {"loss": float(loss) / len(config.streams), "train_top1": float(accuracy), "rate": rate}

    def step(self, positions: np.ndarray, rate: float, number: int) -> Tensor:
        """Learn from one batch, without waiting for the device. Gives its loss and accuracy."""
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        scores = self._gradients(positions)
        self.optimiser.step()
        if self.result is not self.model:
            memory = self.config.optimiser.averaging * self.config.epochs * self.examples.steps_per_epoch
            average, current = self._averaged
            update_average(average, current, number, memory)
        return scores

    def pretrain(self) -> None:
        """Train the parts that have a loss of their own. Under `torchrun`, the first process's are kept."""
        for stream, network in enumerate(self.model.networks):
            if not (part := network.pretraining()):
                continue
            optimiser = torch.optim.Adam(part.module.requires_grad_().train().parameters(), _PRETRAINING_RATE)
            epochs = self.config.optimiser.pretrain_epochs
            with progress("Pretraining", epochs * self.examples.steps_per_epoch) as advance:
                for epoch in range(epochs):
                    for positions in self.examples.epoch(self.reseed(self.config.epochs + epoch), 0):
                        for some in np.array_split(positions, self.parts):
                            x = self.objective.inputs(self.draw(some).clips)[stream]
                            with self.hardware.autocast():
                                loss = part.loss(x) * (len(some) / len(positions))
                            loss.backward()
                        optimiser.step()
                        optimiser.zero_grad()
                        advance(1)
            part.module.requires_grad_(False)

    def state(self) -> dict[str, Tensor]:
        tensors = {f"model.{key}": tensor for key, tensor in self.model.state_dict().items()}
        if self.result is not self.model:
            tensors |= {f"average.{key}": tensor for key, tensor in self.result.state_dict().items()}
        if isinstance(self.objective.loss, nn.Module):
            tensors |= {f"loss.{key}": tensor for key, tensor in self.objective.loss.state_dict().items()}
        for index, values in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in values.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        def section(prefix: str) -> dict[str, Tensor]:
            return {key.removeprefix(prefix): tensor for key, tensor in tensors.items() if key.startswith(prefix)}

        self.model.load_state_dict(section("model."))
        self.result.load_state_dict(section("average.") or section("model."))
        if isinstance(self.objective.loss, nn.Module):
            self.objective.loss.load_state_dict(section("loss."))
        parameters = [parameter for group in self.optimiser.param_groups for parameter in group["params"]]
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in section("optimiser.").items():
            index, name = key.split(".")
            # Fused optimisers need the state laid out in memory as its parameter is.
            laid_out = torch.empty_like(parameters[int(index)]).copy_(tensor) if tensor.ndim else tensor
            state.setdefault(int(index), {})[name] = laid_out
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})

    def reseed(self, epoch: int) -> np.random.Generator:
        dropout_seed, augmentation_seed = np.random.SeedSequence([self.config.seed, epoch, rank(), 1]).generate_state(2)
        seed_torch(int(dropout_seed), self.hardware.device)
        self._random = np.random.default_rng(augmentation_seed)
        self.objective.generator.manual_seed(int(augmentation_seed))
        return np.random.default_rng([self.config.seed, epoch])

    def draw(self, positions: np.ndarray) -> Batch:
        return self.batches.get(positions, self.examples.cutter(self._random))

    def _batch(self, positions: np.ndarray) -> tuple[Clips, Tensor, BodyPlan | None]:
        clips, occupied = self.draw(positions)
        if self.config.loss.mixup:
            occupied = occupied | np.roll(occupied, 1, axis=0)
        # A random move shifts empty people too, each clip's differently.
        plan = None if self.config.augmentation.move else plan_bodies(occupied, self.hardware.body_multiple)
        return (
            clips,
            send(self.examples.labels[positions], self.hardware.device),
            plan and plan.to(self.hardware.device),
        )

    def _count_parts(self) -> int:
        own_clips = self.examples.batch_size // world_size()
        size = self.config.micro_batch or min(gather(clips_that_fit(self.objective, self.draw(np.zeros(1, int)).clips)))
        if size < own_clips and self.hardware.cuda_graphs:
            raise InputError(f"--cuda_graphs needs the whole batch at once, and {size} clips fit. Lower --batch_size.")
        return math.ceil(own_clips / size)

    @cached_property
    def _averaged(self) -> list[list[Tensor]]:
        return [list(member.state_dict().values()) for member in (self.result, self.model)]

    @cached_property
    def _synchronised(self) -> Objective | DistributedDataParallel:
        return self.objective if world_size() == 1 else DistributedDataParallel(self.objective)

    @cached_property
    def _replayer(self) -> Replayer:
        return Replayer(self._backward, list(self.objective.parameters()))

    def _gradients(self, positions: np.ndarray) -> Tensor:
        """Leave the batch's gradients on the parameters, and give its loss and accuracy."""
        self.optimiser.zero_grad()
        if self.parts == 1:
            return (self._replayer if self.hardware.cuda_graphs else self._backward)(*self._batch(positions))
        scores = []
        for number, part in enumerate(np.array_split(positions, self.parts), start=1):
            weight = len(part) * self.parts / len(positions)
            keep_local = world_size() > 1 and number < self.parts
            with self._synchronised.no_sync() if keep_local else nullcontext():  # type: ignore[operator]
                scores.append(weight * self._backward(*self._batch(part), weight=weight))
        # Divided afterwards, because Shift-GCN's signed gradients ignore the scale of the loss.
        torch._foreach_div_([p.grad for p in self.objective.parameters() if p.grad is not None], self.parts)
        return torch.stack(scores).mean(dim=0)

    def _backward(self, clips: Clips, labels: Tensor, plan: BodyPlan | None, weight: float = 1.0) -> Tensor:
        loss, accuracy = self._synchronised(clips, labels, plan)
        (weight * loss).backward()
        return torch.stack([loss.detach(), accuracy])

    def _check(self, totals: Tensor, epoch: int) -> np.ndarray:
        mean = np.mean(gather(totals.tolist() if all_finite(self.model) else [math.nan] * 2), axis=0)
        if not np.isfinite(mean).all():
            kept = f"The checkpoint is that of epoch {epoch}." if epoch else "No epoch was finished, so none is saved."
            raise Diverged(f"The loss became NaN in epoch {epoch + 1}. {kept} Try a lower --optimiser.rate.")
        return mean
