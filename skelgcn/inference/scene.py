"""Who is present, and what each of them is doing. The camera, videos and saved keypoints all come through here."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch

from skelgcn.errors import InputError
from skelgcn.inference.answers import Box, Prediction, Reading
from skelgcn.inference.compiled import Compiled
from skelgcn.inference.live_step import FAR_FUTURE, LiveStep, Look
from skelgcn.inference.timeline import Segmenter, Timeline, best_candidates
from skelgcn.skeleton.poses import MAX_BODIES, Identity, Poses
from skelgcn.skeleton.space import Picture

GONE_AFTER_SECONDS = 0.5

_PAIR_DISTANCE = 6.0  # In body radii: about two and a half metres.
_FRAMES_AT_ONCE = 1024


class _Window(NamedTuple):
    points: np.ndarray
    """(frames, 1 or 2 people, joints, 4)"""
    ages: np.ndarray


@dataclass
class _Count:
    """Outlasts a person's absence, since an estimator often loses someone in the middle of an exercise."""

    state: torch.Tensor
    repetitions: int = 0


class _Person:
    def __init__(self, identity: Identity, time: float, step: LiveStep, timeline: Timeline, count: _Count) -> None:
        self.identity, self.appeared, self.segmenter = identity, time, Segmenter(identity, time, timeline)
        self.times: list[float] = []
        self.points: list[np.ndarray] = []
        self.deciding, self.count = torch.zeros(step.state_sizes[0]), count
        self.scores: np.ndarray | None = None
        self.contender = step.idle
        self.box: Box | None = None

    def window(self, time: float, seconds: float) -> _Window:
        """The frames round the last `seconds`. Those before them are forgotten."""
        old = max(bisect_right(self.times, time - seconds) - 1, 0)
        del self.times[:old], self.points[:old]
        count = bisect_left(self.times, time - 1e-6) + 1
        return _Window(np.stack(self.points[:count])[:, None], time - np.array(self.times[:count]))


class Scene:
    """Looks happen on a fixed grid of times, whatever the frame rate."""

    def __init__(self, step: LiveStep, batch_size: int, look: Callable[..., Look], follow: Compiled) -> None:
        """`look` and `follow` are the step's own, or faster forms of them."""
        self._step, self._spec, self._batch_size = step, step.spec, batch_size
        self._look_at, self._follow = look, follow
        self._people: dict[Identity, _Person] = {}
        self._timeline = Timeline(step)
        self._count_of = lru_cache(2 * MAX_BODIES)(lambda _: _Count(torch.zeros(step.state_sizes[1])))
        self._start, self._time, self._ticks = 0.0, -np.inf, 0
        # Windows wait to be scored together, and what follows from them waits too.
        self._windows: list[_Window] = []
        self._waiting: list[Callable[[Look], None]] = []

    def see(self, time: float, frame: Poses | None) -> list[Reading]:
        """Take one frame. No readings mean no person."""
        present = [] if frame is None else np.flatnonzero(frame.present[0]).tolist()
        if frame is None or not present:
            self._advance(time, {})
        else:
            points, identities = self._spec.adapter.points(frame)[0], frame.identities[0].tolist()
            self._advance(time, {identities[slot]: points[slot] for slot in present})
            for slot in present:
                self._people[identities[slot]].box = _box(frame, slot)
        with self._follow.outlook.expecting(0):  # Whoever feeds frames cannot wait for a compilation.
            self._catch_up()
        return [
            self._reading(self._people[key])
            for key in sorted(self._people, key=lambda key: (isinstance(key, str), key))
        ]

    def play(self, poses: Poses, advance: Callable[[int], None] = lambda _: None) -> Prediction:
        """A whole recording, with the answers that it would get frame by frame."""
        for first in range(0, len(poses), _FRAMES_AT_ONCE):
            part = poses if len(poses) <= _FRAMES_AT_ONCE else poses.take(slice(first, first + _FRAMES_AT_ONCE))
            rows = zip(
                part.times.tolist(),
                self._spec.adapter.points(part),
                part.present.tolist(),
                part.identities.tolist(),
                strict=True,
            )
            for time, points, present, identities in rows:
                self._advance(time, {identities[slot]: points[slot] for slot, there in enumerate(present) if there})
                if len(self._windows) >= self._batch_size:
                    self._catch_up()
            advance(len(part))
        return self.finish()

    def finish(self) -> Prediction:
        """End the scene, and describe all of it."""
        settings = self._step.decoder
        is_brief = self._time - self._start < settings.warm_up + 3 * settings.step
        if is_brief:  # There is no time for a label to be confirmed, so the last look decides.
            self._look(self._time, [p for p in self._people.values() if p.appeared - self._start < settings.warm_up])
        self._catch_up()
        for person in self._people.values():
            person.segmenter.label = person.contender if is_brief else person.segmenter.label
            person.segmenter.close(person.times[-1], whatever_its_length=is_brief)
        self._people = {}
        return self._timeline.prediction()

    def _advance(self, time: float, bodies: Mapping[Identity, np.ndarray]) -> None:
        if not time >= self._time:
            raise InputError(f"Time must not go backwards, and {time} follows {self._time}.")
        if self._time == -np.inf:
            self._start = time
        self._time, settings = time, self._step.decoder
        for person in [person for person in self._people.values() if time - person.times[-1] > GONE_AFTER_SECONDS]:
            if person.identity not in bodies or time - person.times[-1] > 2 * GONE_AFTER_SECONDS + 1e-6:
                self._waiting.append(partial(_leave, self._people.pop(person.identity)))
        if not self._people:
            self._ticks = int((time - self._start) / settings.step)
        for identity, points in bodies.items():
            if identity not in self._people:
                self._people[identity] = _Person(identity, time, self._step, self._timeline, self._count_of(identity))
            self._people[identity].times.append(time)
            self._people[identity].points.append(points)
        while (due := self._start + (self._ticks + 1) * settings.step) <= time + 1e-6:
            self._ticks += 1
            self._look(due, [p for p in self._people.values() if due - p.appeared >= settings.warm_up - 1e-6])

    def _look(self, time: float, people: list[_Person]) -> None:
        windows = [person.window(time, self._spec.preprocessing.seconds) for person in people]
        rows = [[len(self._windows) + index] for index in range(len(people))]
        self._windows += windows
        for pair in _near_pairs(windows) if "pair" in self._spec.roles else ():
            if together := _together(*(windows[index] for index in pair)):
                for index in pair:
                    rows[index].append(len(self._windows))
                self._windows.append(together)
        self._waiting += [partial(self._decide, person, time, own) for person, own in zip(people, rows, strict=True)]

    @torch.inference_mode()
    def _catch_up(self) -> None:
        look = Look(*[torch.empty(0)] * 3)
        if windows := self._windows:
            length, people = max(len(window.ages) for window in windows), self._spec.preprocessing.people
            points = np.zeros((len(windows), length, people, len(self._spec.layout), 4), np.float32)
            ages = np.full((len(windows), length), FAR_FUTURE, np.float32)
            for row, window in enumerate(windows):
                points[row, : len(window.ages), : window.points.shape[1]], ages[row, : len(window.ages)] = window
            look = self._look_at(torch.from_numpy(points), torch.from_numpy(ages))
            if not look.scores.isfinite().all():
                raise InputError("The coordinates are too far out of range for this model to score.")
        for act in self._waiting:
            act(look)
        self._windows, self._waiting = [], []

    def _decide(self, person: _Person, time: float, rows: list[int], look: Look) -> None:
        """`rows` are the person's own window and perhaps a pair's, which counts if it shows an action of two."""
        row = rows[-1] if len(rows) > 1 and self._step.roles[int(look.scores[rows[-1]].argmax())] == "pair" else rows[0]
        count = person.count
        scores, label, contender, person.deciding, repetitions, count.state = self._follow(
            look.scores[row], look.still[row], look.pose[rows[0]], person.deciding, count.state
        )
        person.scores, person.contender, count.repetitions = scores.numpy(), int(contender), int(repetitions)
        labels, counted = (int(label), person.contender), (count.repetitions, self._step.counter.motion(count.state))
        person.segmenter.update(time, look.scores[row].numpy(), person.scores, *labels, *counted)

    def _reading(self, person: _Person) -> Reading:
        label, scores = person.segmenter.label, person.scores
        top, score = (
            ([], 0.0) if scores is None else (best_candidates(self._spec.classes, scores), float(scores[label]))
        )
        about = (self._timeline.is_action[label], person.count.repetitions, person.box)
        return Reading(person.identity, self._step.labels[label], score, top, *about)


def _leave(person: _Person, _: Look) -> None:
    person.segmenter.close(person.times[-1])


def _box(frame: Poses, slot: int) -> Box:
    points, space = frame.coordinates[0, slot, frame.confidence[0, slot] > 0, :2], frame.space
    if isinstance(space, Picture) and space.size:
        points = (points * space.size if space.in_shares else points).clip(0, space.size).round()
    left, top, right, bottom = np.concatenate([points.min(axis=0), points.max(axis=0)]).astype(float).round(4).tolist()
    return left, top, right, bottom


def _near_pairs(windows: list[_Window]) -> list[tuple[int, int]]:
    bodies = {
        index: pose[pose[:, 3] > 0, :2] for index, w in enumerate(windows) if (pose := w.points[-1, 0])[:, 3].any()
    }
    radii = {index: np.sqrt(points.var(axis=0).sum()) for index, points in bodies.items()}
    distances = {
        (a, b): np.linalg.norm(bodies[a].mean(axis=0) - bodies[b].mean(axis=0)) / max(radii[a], radii[b], 1e-6)
        for a, b in combinations(bodies, 2)
    }
    pairs: list[tuple[int, int]] = []
    for pair in sorted(distances, key=distances.__getitem__):
        if distances[pair] < _PAIR_DISTANCE and not any(set(pair) & set(other) for other in pairs):
            pairs.append(pair)
    return pairs


def _together(first: _Window, second: _Window) -> _Window | None:
    """The frames that show both."""
    _, own, other = np.intersect1d(-first.ages, -second.ages, return_indices=True)
    return (
        _Window(np.concatenate([first.points[own], second.points[other]], axis=1), first.ages[own])
        if len(own)
        else None
    )
