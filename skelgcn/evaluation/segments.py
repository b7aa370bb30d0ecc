"""How well found segments match true ones, by MS-TCN's definitions (Abu Farha and Gall 2019)."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

BACKGROUND = -1
OVERLAPS = (10, 25, 50)


class Run(NamedTuple):
    label: int
    start: int
    end: int


def runs(labels: np.ndarray) -> list[Run]:
    """Each longest stretch of one label, but for the background."""
    edges = [0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]
    return [Run(int(labels[a]), a, b) for a, b in pairwise(edges) if labels[a] != BACKGROUND]


def edit_score(true: list[Run], found: list[Run]) -> float:
    """One minus the Levenshtein distance between the two lists of labels, over the longer one's length."""
    wanted, steps = np.array([run.label for run in true], int), np.arange(len(true) + 1)
    distances = steps
    for row, run in enumerate(found, start=1):
        without_insertions = np.minimum(distances[:-1] + (wanted != run.label), distances[1:] + 1)
        distances = np.minimum.accumulate(np.append(row, without_insertions) - steps) + steps
    return 1 - float(distances[-1]) / max(len(true), len(found), 1)


def _best_overlaps(true: list[Run], found: list[Run]) -> list[tuple[int, float]]:
    """For each found segment, the true one of its label that it overlaps most, and their intersection over union."""
    labels, starts, ends = np.array(true or [Run(BACKGROUND, 0, 0)]).T
    best = []
    for label, start, end in found:
        shares = (np.minimum(ends, end) - np.maximum(starts, start)) / (
            np.maximum(ends, end) - np.minimum(starts, start)
        )
        shares = shares.clip(0) * (labels == label)
        best.append((int(shares.argmax()), float(shares.max())))
    return best


class Lane(NamedTuple):
    """One person in one recording. Segments are a label, a start and an end in seconds."""

    name: str
    extent: tuple[float, float]
    true: list[tuple[int, float, float]]
    found: list[tuple[int, float, float]]


@dataclass
class SegmentScores:
    lanes: list[Lane] = field(default_factory=list)
    frames: int = 0
    right_frames: int = 0
    edits: list[float] = field(default_factory=list)
    hits: dict[int, int] = field(default_factory=lambda: dict.fromkeys(OVERLAPS, 0))
    false_alarms: int = 0

    def add(self, name: str, edges: np.ndarray, true_labels: np.ndarray, found_labels: np.ndarray) -> None:
        """A label for each frame. `edges` are when each frame begins, and when the last ends."""
        true, found = runs(true_labels), runs(found_labels)
        timed = ([(run.label, float(edges[run.start]), float(edges[run.end])) for run in own] for own in (true, found))
        self.lanes.append(Lane(name, (float(edges[0]), float(edges[-1])), *timed))
        self.frames += len(true_labels)
        self.right_frames += int((true_labels == found_labels).sum())
        self.edits.append(edit_score(true, found))
        best = _best_overlaps(true, found)
        for overlap in OVERLAPS:  # A true segment counts once, and there is no second choice.
            self.hits[overlap] += len({index for index, share in best if share >= overlap / 100})
        self.false_alarms += sum(share == 0 for _, share in best)

    @property
    def f1(self) -> dict[str, float]:
        segments = sum(len(lane.true) + len(lane.found) for lane in self.lanes)
        return {str(overlap): 2 * hits / max(segments, 1) for overlap, hits in self.hits.items()}

    def summary(self) -> dict[str, Any]:
        hours = sum(lane.extent[1] - lane.extent[0] for lane in self.lanes) / 3600
        return {
            "frame_accuracy": self.right_frames / self.frames,
            "edit": float(np.mean(self.edits)),
            "f1": self.f1,
            "false_alarms_per_hour": self.false_alarms / hours,
        }
