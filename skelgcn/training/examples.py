"""What is trained on: whole clips or stretches to cut windows from, and the order in which they come."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skelgcn.console import log
from skelgcn.data.store import Store
from skelgcn.devices import rank, world_size
from skelgcn.errors import InputError
from skelgcn.formats.listing import Span
from skelgcn.formats.text import name_key
from skelgcn.inference.answers import IDLE, UNKNOWN
from skelgcn.skeleton.poses import Identity
from skelgcn.training import background
from skelgcn.training.config import TrainConfig
from skelgcn.transforms.adapter import Adapter
from skelgcn.transforms.takes import Cut, Take, cut_window, uncut, whole_clip

_GENERATED_CLIPS = 200
_MOST_FRAMES = 128
_PIECE_WINDOWS = 2  # Long stretches are divided, so that none costs more to read than this many windows.
_WITHHELD_SHARE = 2 / 3  # Of the epochs.


class _Stretch(NamedTuple):
    """For windows, the times at which one may end. For a whole clip, its extent, or None for all of the recording."""

    recording: int
    label: int
    start: float | None = None
    end: float | None = None
    track: Identity | None = None


class Examples:
    def __init__(
        self,
        store: Store,
        recordings: np.ndarray,
        classes: list[str],
        adapter: Adapter,
        config: TrainConfig,
        lag: float = 0.0,
        withheld: np.ndarray | None = None,
    ) -> None:
        """A window shows what happened `lag` before its end. `withheld` recordings join only in the last epochs."""
        self._store, self.adapter, self._config, self._recipe = store, adapter, config, adapter.recipe
        self.classes, self._lag = list(classes), lag
        # Of a whole clip. A batch is as long as its longest, and few of these frames are sampled anyway.
        self._most_frames = max(_MOST_FRAMES, 5 * self._recipe.frames)
        if not len(recordings):
            raise InputError("This split has no training clips. Choose another with --split.")
        self._stretches = [stretch for recording in recordings.tolist() for stretch in self._divide(recording)]
        self.labels = np.array([stretch.label for stretch in self._stretches])
        if len(set(self.labels.tolist())) < 2 and not config.add:
            raise InputError(
                f"The training clips are all of one class, '{self.classes[self.labels[0]]}', and a classifier needs "
                "two. If that is the folder that holds the class folders, give it as the data."
            )
        if config.background and not store.has_ranges and not config.add:
            self._add_generated()
        self.recordings = np.array(
            [stretch.recording for stretch in self._stretches] + [-1] * (len(self) - len(self._stretches))
        )
        self._withheld = np.isin(self.recordings, [] if withheld is None else withheld)
        self.withheld_epochs = math.ceil(_WITHHELD_SHARE * config.epochs) if self._withheld.any() else 0
        epoch_clips = max(len(self), config.min_epoch_clips)
        self.batch_size = max(min(config.batch_size, epoch_clips) // world_size(), 1) * world_size()
        self.steps_per_epoch = max(epoch_clips // self.batch_size, 1)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, position: int) -> Take:
        if position >= len(self._stretches):
            like = self.take(position * 7919 % len(self._stretches))
            return background.generate(self.classes[self.labels[position]] == UNKNOWN, position, self.adapter, like)
        stretch = self._stretches[position]
        poses = self._store.poses(stretch.recording, self._frames(stretch))
        poses = poses if stretch.track is None else poses.only(stretch.track)
        if not self._recipe.on_windows:
            return whole_clip(poses, self.adapter)
        stride = self._stride(stretch.recording)
        return uncut(poses if stride == 1 else poses.take(slice(None, None, stride)), self.adapter)

    def cutter(self, random: np.random.Generator | None) -> Callable[[int, np.ndarray], Cut] | None:
        """For windows: a function that cuts one from an example's take, at random or from its middle."""
        amount, recipe = self._config.augmentation, self._recipe

        def cut(position: int, times: np.ndarray) -> Cut:
            first, last = self._stretches[position][2:4] if position < len(self._stretches) else (times[-1], times[-1])
            assert first is not None and last is not None
            if random is None:
                return cut_window(times, (first + last) / 2, recipe)
            place, pace, enters, entry = random.random(4)
            seconds = recipe.seconds * (0.35 + 0.65 * entry) if enters < amount.entry else None
            return cut_window(
                times, first + place * (last - first), recipe, (1 + amount.speed) ** (2 * pace - 1), seconds
            )

        return cut if recipe.on_windows else None

    def recording_name(self, recording: int) -> str:
        return self._store.names[recording]

    def most_frames(self) -> int:
        """An upper bound on the frames of all the takes."""
        frames = (
            len(self._frames(s) or range(self._store.frames[s.recording])) / self._stride(s.recording) + 1
            for s in self._stretches
        )
        return math.ceil(sum(frames) + (len(self) - len(self._stretches)) * (30 * self._recipe.seconds + 2))

    def epoch(self, random: np.random.Generator, number: int) -> np.ndarray:
        """(steps, clips) positions for this process. The last partial batch is dropped, as the authors do."""
        total = self.steps_per_epoch * self.batch_size
        usable = np.flatnonzero(~self._withheld | (number >= self.withheld_epochs))
        if self._config.balance:
            weights = self._weights(usable)
            order = random.choice(usable, total, p=weights / weights.sum())
        else:
            order = np.concatenate([random.permutation(usable) for _ in range(math.ceil(total / len(usable)))])
        return order[:total].reshape(self.steps_per_epoch, world_size(), -1)[:, rank()]

    def pair_labels(self) -> set[int]:
        """The classes in which most recordings have a second body."""
        own = self.recordings >= 0
        labels, together = self.labels[own], self._store.bodies[self.recordings[own]] > 1
        together &= [stretch.track is None for stretch in self._stretches]
        shares = np.bincount(labels, together) / np.maximum(np.bincount(labels), 1)
        return set(np.flatnonzero(shares > 0.5).tolist()) if self._recipe.people > 1 else set()

    def _weights(self, positions: np.ndarray) -> np.ndarray:
        """Each action is drawn equally often. Rest and other motion are varied, so among many actions they get more."""
        labels, weights = self.labels[positions], np.ones(len(positions))
        for start, times in self._config.emphasis.items():
            named = np.flatnonzero([name.startswith(start) for name in self._store.names])
            weights[np.isin(self.recordings[positions], named)] *= times
        shares = np.array(
            [max(len(self.classes) / 5, 1) if name_key(c) in (IDLE, UNKNOWN) else 1 for c in self.classes]
        )
        return np.asarray(weights * shares[labels] / np.bincount(labels, weights)[labels])

    def _label(self, name: str) -> int:
        keys = list(map(name_key, self.classes))
        self.classes += [name] * (name_key(name) not in keys)
        return keys.index(name_key(name)) if name_key(name) in keys else len(keys)

    def _divide(self, recording: int) -> Iterator[_Stretch]:
        store, seconds = self._store, self._recipe.seconds
        indices = store.spans_of(recording)
        spans = [store.span(index) for index in indices]
        if not (self._recipe.on_windows or store.has_ranges) and store.classes[: len(self.classes)] == self.classes:
            yield from (
                _Stretch(recording, int(store.labels[i]), track=s.track) for i, s in zip(indices, spans, strict=True)
            )
            return
        begins, ends = store.extent(recording)
        last_frame = ends - 1 / store.fps[recording]
        if self._config.background and store.has_ranges:
            spans += _gaps(spans, begins, ends)
        for name, start, end, track in spans:
            if not self._recipe.on_windows:
                yield _Stretch(recording, self._label(name), start, end, track)
                continue
            if start is None or end is None:  # A trimmed clip shows its action once enough of it has been seen.
                first, last = begins + min(0.6 * (last_frame - begins), seconds / 2), last_frame
            else:
                first, last = min(start + self._lag, last_frame), min(end + self._lag, last_frame)
            pieces = max(math.ceil((last - first) / (_PIECE_WINDOWS * seconds)), 1)
            for piece in pairwise(np.linspace(first, last, pieces + 1).tolist()):
                yield _Stretch(recording, self._label(name), *piece, track)

    def _frames(self, stretch: _Stretch) -> range | None:
        everything = range(self._store.frames[stretch.recording])
        if stretch.start is None or stretch.end is None:
            return self._thinned(everything) if len(everything) > self._most_frames else None
        if not self._recipe.on_windows:
            return self._thinned(self._store.frames_between(stretch.recording, stretch.start, stretch.end))
        before = self._recipe.seconds * (1 + self._config.augmentation.speed)
        frames = self._store.frames_between(stretch.recording, stretch.start - before, stretch.end)
        return everything[max(frames.start - 1, 0) : frames.stop + 1]

    def _thinned(self, frames: range) -> range:
        return frames[:: math.ceil(len(frames) / self._most_frames)]

    def _stride(self, recording: int) -> int:
        """Frames beyond twice a window's rate would only take up room."""
        return (
            max(int(self._store.fps[recording] / (2 * self._recipe.window_rate)), 1) if self._recipe.on_windows else 1
        )

    def _add_generated(self) -> None:
        for name in (IDLE, UNKNOWN):
            if name not in map(name_key, self.classes):
                log.info("Added the class '%s', from generated motion. Recording your own is better.", name)
                self.labels = np.append(self.labels, [self._label(name)] * _GENERATED_CLIPS)


def _gaps(spans: list[Span], begins: float, ends: float) -> list[Span]:
    """The time that no range covers, for each person who has ranges."""
    gaps = []
    for track in {span.track for span in spans}:
        free_from = begins
        own = [span for span in spans if span.track in (track, None)]
        covered = sorted((begins, ends) if s.start is None or s.end is None else (s.start, s.end) for s in own)
        for start, end in [*covered, (ends, ends)]:
            gaps += [Span(IDLE, free_from, start, track)] * (start - free_from > 0.1)
            free_from = max(free_from, end)
    return gaps
