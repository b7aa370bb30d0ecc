"""Teaching a live model new classes in seconds, without the data of its old ones.

Only the classifier changes. A live checkpoint remembers the features of some training windows, and on those the new
classifier must go on answering as the old one did.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.models.network import Network
from skelgcn.training.trainer import Trainer

_REMEMBERED = "remembered"
_REMEMBERED_PER_CLASS, _MOST_REMEMBERED = 200, 2688
_COMPACT = torch.float8_e4m3fn
_OLD_WEIGHT = 30.0  # Of the remembered windows together, against each new class.
_UNKNOWN_WEIGHT = 0.05  # A new action was unknown until now, so it may take those windows cheaply.
_STIFFNESS = 0.02
_RESTING = 0.6


class _Windows(NamedTuple):
    positions: np.ndarray
    features: Tensor
    """(streams, windows, features)"""


def remember(trainer: Trainer, model: Checkpoint) -> bool:
    """Give a trained model what `--add` will need. Says whether that changed it."""
    if not model.spec.preprocessing.on_windows or model.spec.is_outside or _REMEMBERED in model.extras:
        return False
    count = min(_REMEMBERED_PER_CLASS * len(model.spec.classes), _MOST_REMEMBERED)
    model.extras[_REMEMBERED] = _draw(trainer, model.to(trainer.hardware.device), count).features.to(_COMPACT)
    return True


def keep_classes(model: Checkpoint, initial: Checkpoint, name: str) -> None:
    """Start from the old classifier, with new classes that never win."""
    if _REMEMBERED not in initial.extras:
        raise InputError(
            f"{name} cannot keep its classes: --add needs a live model, such as the default, from a release after "
            "0.1.0. Leave out --add, and give takes of every class."
        )
    model.extras = dict(initial.extras)
    for own, old in zip(_heads(model), _heads(initial), strict=True):
        own.weight.data[:], own.bias.data[:] = old.weight.mean(dim=0), old.bias.mean()
        own.weight.data[: len(old.bias)], own.bias.data[: len(old.bias)] = old.weight, old.bias


class Adder(Trainer):
    def train_epoch(self, epoch: int, advance: Callable[[int], None]) -> dict[str, float]:
        spec, heads = self.result.spec, _heads(self.result)
        positions, new = _draw(self, self.result, self.examples.steps_per_epoch * self.examples.batch_size, advance)
        old, labels = self.result.extras[_REMEMBERED].float(), torch.from_numpy(self.examples.labels[positions])
        before_old, before_new = (_scores(heads, features) for features in (old, new))
        idle, unknown = (torch.tensor([role == name for role in spec.roles]) for name in ("idle", "unknown"))
        resting = (before_new[:, idle].sum(dim=1) > _RESTING) & ~idle[labels]
        self._point_out_odd_takes(positions, new.mean(dim=0), resting)

        # The rest before and after an action is no part of it, unless the action is a pose that is held.
        share_resting = torch.bincount(labels, resting.float()) / torch.bincount(labels).clamp(min=1)
        kept = ~resting | (share_resting[labels] > 0.5)
        new, labels = new[:, kept], labels[kept]
        old_weights = _OLD_WEIGHT / old.shape[1] * (1 - (1 - _UNKNOWN_WEIGHT) * before_old[:, unknown].sum(dim=1))
        weights = torch.cat([old_weights, 1 / torch.bincount(labels)[labels]])
        targets = torch.cat([before_old, F.one_hot(labels, len(spec.classes)).float()])
        loss = sum(_fit(h, torch.cat([o, n]), targets, weights) for h, o, n in zip(heads, old, new, strict=True))

        chosen = torch.cat([torch.nonzero(labels == label)[:_REMEMBERED_PER_CLASS, 0] for label in labels.unique()])
        self.result.extras[_REMEMBERED] = torch.cat([old, new[:, chosen]], dim=1).to(_COMPACT)
        accuracy = (_scores(heads, new).argmax(dim=1) == labels).float().mean()
        return {"loss": loss / len(heads), "train_top1": float(accuracy)}

    def _point_out_odd_takes(self, positions: np.ndarray, features: Tensor, resting: Tensor) -> None:
        recordings, labels = self.examples.recordings[positions], self.examples.labels[positions]
        centre = self.result.extras[_REMEMBERED].float().mean(dim=(0, 1))
        for label in np.unique(labels):
            takes, action = np.unique(recordings[labels == label]), self.examples.classes[label]
            own = [torch.from_numpy((recordings == take) & (labels == label)) for take in takes]
            means = F.normalize(torch.stack([features[windows].mean(dim=0) for windows in own]) - centre)
            nearest = (means @ means.T).fill_diagonal_(-1).amax(dim=1)
            for take, windows, likeness in zip(takes, own, nearest, strict=True):
                name = self.examples.recording_name(take)
                if resting[windows].float().mean() > 0.7:
                    log.warning("%s looks like someone at rest, not like '%s'. Check that take.", name, action)
                elif len(takes) > 2 and likeness < min(nearest.median() - 0.35, 0.5):
                    log.warning("%s looks unlike the other takes of '%s'. Check that take.", name, action)


def _heads(model: Checkpoint) -> list[nn.Linear]:
    return [network.head for network in model.networks if isinstance(network, Network)]


@torch.no_grad()
def _scores(heads: list[nn.Linear], features: Tensor) -> Tensor:
    logits = [F.linear(own, head.weight.cpu(), head.bias.cpu()) for head, own in zip(heads, features, strict=True)]
    return torch.stack(logits).mean(dim=0).softmax(dim=-1)


@torch.no_grad()
def _draw(trainer: Trainer, model: Checkpoint, count: int, advance: Callable[[int], None] = lambda _: None) -> _Windows:
    """Augmented windows, as training would draw them in an epoch after its last."""
    examples, networks, epoch = trainer.examples, model.eval().networks, trainer.config.epochs
    batches = examples.epoch(trainer.reseed(epoch), epoch)
    batches = batches[: -(-count // batches.shape[1])]
    features = []
    for positions in batches:
        inputs = trainer.objective.inputs(trainer.draw(positions).clips)
        features.append(torch.stack([n.features(x).float().cpu() for n, x in zip(networks, inputs, strict=False)]))
        advance(1)
    return _Windows(batches.ravel(), torch.cat(features, dim=1))


def _fit(head: nn.Linear, features: Tensor, targets: Tensor, weights: Tensor) -> float:
    """Weighted logistic regression, held near the weights that it starts from."""
    weight, bias = head.weight.detach().cpu(), head.bias.detach().cpu()
    start = F.linear(features, weight, bias)
    centre, spread = features.mean(dim=0), features.std(dim=0) + 0.1 * features.std()
    standard = (features - centre) / spread
    change, shift = torch.zeros_like(weight, requires_grad=True), torch.zeros_like(bias, requires_grad=True)
    optimiser = torch.optim.LBFGS([change, shift], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        losses = F.cross_entropy(start + F.linear(standard, change, shift), targets, reduction="none")
        total = losses @ weights + _STIFFNESS * change.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    head.weight.data.copy_(weight + change.detach() / spread)
    head.bias.data.copy_(bias + shift.detach() - change.detach() / spread @ centre)
    return float(loss().detach() / weights.sum())
