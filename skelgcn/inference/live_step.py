"""The whole live computation for one person, as tensors. Python runs it, and `export` writes it for browsers."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn

from skelgcn.errors import unknown
from skelgcn.formats.text import name_key
from skelgcn.inference.answers import IDLE, UNKNOWN
from skelgcn.inference.counting import Counter
from skelgcn.inference.spec import ModelSpec
from skelgcn.skeleton.poses import USUAL_FPS
from skelgcn.transforms.clips import Clips

FAR_FUTURE = -1e6
"""The age of padding."""

# Of the score of an action that `only` rules out. The rest goes to whatever else fits, such as a similar action.
_UNKNOWN_SHARE = 0.2


class Look(NamedTuple):
    """What windows show, each by itself."""

    scores: Tensor
    """(windows, labels)"""
    still: Tensor
    """(windows,)"""
    pose: Tensor
    """(windows, joints, 4): the first person, at the window's end."""


class Decision(NamedTuple):
    scores: Tensor
    """(labels,), smoothed."""
    label: Tensor
    contender: Tensor
    """The label that would be shown if it did not have to last first."""
    state: Tensor


class LiveStep(nn.Module):
    is_action: Tensor
    mixing: Tensor

    def __init__(self, spec: ModelSpec, classify: Callable[[Clips], Tensor], only: Collection[str] = ()) -> None:
        super().__init__()
        self.spec, self.decoder, self.classify = spec, spec.decoder, classify
        missing = [name for name in (IDLE, UNKNOWN) if name not in spec.roles]
        self.labels, self.roles = [*spec.classes, *missing], [*spec.roles, *missing]
        """The classes, and idle and unknown if they are not among them."""
        self.idle, self.unknown = self.roles.index(IDLE), self.roles.index(UNKNOWN)
        self.counter = Counter(spec.input_layout, spec.decoder.step)
        is_action = torch.tensor([role not in (IDLE, UNKNOWN) for role in self.roles])
        favour = {name_key(name): factor for name, factor in spec.decoder.favour.items()}
        mixing = torch.tensor([favour.get(name_key(name), 1.0) for name in self.labels]).diag()[: len(spec.classes)]
        kept = set(map(name_key, only))
        for name in (name for name in only if name_key(name) not in map(name_key, self.labels)):
            raise unknown("class", name, spec.classes)
        for label in (label for label, name in enumerate(spec.classes) if kept and name_key(name) not in kept):
            if is_action[label]:
                mixing[label, label], mixing[label, self.unknown] = 0, _UNKNOWN_SHARE
        self.register_buffer("is_action", is_action, persistent=False)
        self.register_buffer("mixing", mixing, persistent=False)

    @property
    def state_sizes(self) -> list[int]:
        """A state starts as zeros, and holds the decision's and then the counter's."""
        return [4 + len(self.labels), self.counter.state_size]

    def forward(self, points: Tensor, ages: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From (frames, joints, 4) recent poses, oldest first, and their ages in seconds.

        Gives the scores, the steady label, the repetitions so far and the next state. `Scene` takes the same two
        steps, with the first for many windows at once.
        """
        people = nn.functional.pad(points[None, :, None], (0, 0, 0, 0, 0, self.spec.preprocessing.people - 1))
        look = (part[0] for part in self.look(people, ages[None]))
        scores, label, _, deciding, repetitions, counting = self.follow(*look, *state.split(self.state_sizes))
        return scores, label, repetitions, torch.cat([deciding, counting])

    def follow(
        self, scores: Tensor, still: Tensor, pose: Tensor, deciding: Tensor, counting: Tensor
    ) -> tuple[Tensor, ...]:
        """From one look and the two states to a `Decision`, the count and the counter's state."""
        return *self.decide(scores, still, deciding), *self.counter(pose, counting)

    def look(self, points: Tensor, ages: Tensor) -> Look:
        """(windows, frames, people, joints, 4) poses and (windows, frames) ages."""
        recipe = self.spec.preprocessing
        if recipe.on_windows:
            last = torch.full_like(ages[:, :1], recipe.frames - 1)
            clips = Clips.of(points, times=last - ages * recipe.window_rate)
        else:  # A model of whole clips gets only what there is, as a clip.
            last = (ages[:, :1].clamp(max=recipe.seconds) * USUAL_FPS).round()
            horizon = round(recipe.seconds * USUAL_FPS) + 1
            clips = Clips.of(points, times=last - ages * USUAL_FPS, horizon=horizon, duration=last.long() + 1)
        scores = self.classify(clips).float().softmax(dim=-1) @ self.mixing
        now = clips.at(last)
        pose = torch.cat([now.poses, now.present], dim=-1)[:, 0, 0]
        return Look(scores / scores.sum(dim=-1, keepdim=True).clamp(min=1e-12), self._is_still(clips, now), pose)

    def decide(self, scores: Tensor, still: Tensor, state: Tensor) -> Decision:
        settings = self.decoder
        started, label, contender, waited = state[:4].unbind()
        label, contender = (torch.where(started > 0, own.long(), self.idle) for own in (label, contender))
        memory = started * (math.exp(-settings.step / settings.smoothing) if settings.smoothing else 0)
        scores = scores + memory * (state[4:] - scores)
        best = scores.argmax()
        is_clear = (scores.amax(dim=0) >= settings.threshold) | ~self.is_action.index_select(0, best[None])[0]
        holds = scores.index_select(0, label[None])[0] >= settings.threshold * settings.hold
        wanted = torch.where(still, self.idle, torch.where(is_clear, best, torch.where(holds, label, self.unknown)))
        waited = torch.where(wanted == contender, waited + 1, 0).clamp(max=settings.confirming_steps)
        label = torch.where(waited >= settings.confirming_steps, wanted, label)
        head = torch.stack([torch.ones_like(waited), label.to(waited.dtype), wanted.to(waited.dtype), waited])
        return Decision(scores, label, wanted, torch.cat([head, scores]))

    def _is_still(self, clips: Clips, now: Clips) -> Tensor:
        """In x and y only, since depth from one camera is too noisy to decide anything by."""
        assert clips.times is not None
        if not self.decoder.still_range:
            return torch.zeros_like(clips.times[:, 0], dtype=torch.bool)
        seen, points = now.present[:, 0, 0], now.poses[:, 0, 0, :, :2]
        count = seen.sum(dim=1, keepdim=True).clamp(min=1)
        radius = (((points - points.sum(dim=1, keepdim=True) / count) * seen).square() / count).sum(dim=(1, 2)).sqrt()
        positions, hidden = clips.poses[..., :2], clips.present == 0
        reach = positions.masked_fill(hidden, -1e9).amax(dim=1) - positions.masked_fill(hidden, 1e9).amin(dim=1)
        return reach.amax(dim=(1, 2, 3)) < self.decoder.still_range * radius
