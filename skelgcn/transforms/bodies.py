"""A recording's bodies in a model's layout and space, before its actors are chosen. Needs no torch."""

from typing import NamedTuple

import numpy as np


class Track(NamedTuple):
    frames: np.ndarray
    points: np.ndarray


class Bodies(NamedTuple):
    points: np.ndarray
    """(frames, slots, joints, 4): x, y, z or a score, and 1 if the joint was seen."""
    dimensions: int
    tracks: np.ndarray | None = None
    """(frames, slots) identities, if bodies may change their slot."""
    times: np.ndarray | None = None
    """(frames,) seconds, or None once frames have been dropped or moved so that only their order counts."""

    @property
    def present(self) -> np.ndarray:
        return occupied(self.points)

    def by_track(self) -> list[Track]:
        """Each body's frames, in order of appearance."""
        frames, slots = self.present.nonzero()
        identities = slots if self.tracks is None else self.tracks[frames, slots]
        _, first, member = np.unique(identities, return_index=True, return_inverse=True)
        groups = np.split(np.argsort(member, kind="stable"), np.cumsum(np.bincount(member))[:-1])
        return [Track(frames[groups[g]], self.points[frames[groups[g]], slots[groups[g]]]) for g in np.argsort(first)]

    def empty_slots(self, frames: int, people: int) -> np.ndarray:
        return np.zeros((frames, people, *self.points.shape[2:]), np.float32)

    def reordered(self, points: np.ndarray) -> "Bodies":
        return Bodies(points, self.dimensions)


def occupied(points: np.ndarray) -> np.ndarray:
    """Which of (..., joints, 4) poses hold a body."""
    return np.asarray(points[..., 3].any(axis=-1))


def without_empty_frames(bodies: Bodies) -> Bodies:
    filled = bodies.present.any(axis=1)
    if filled.all():
        return bodies
    return Bodies(
        bodies.points[filled], bodies.dimensions, None, None if bodies.times is None else bodies.times[filled]
    )
