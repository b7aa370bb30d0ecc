"""Stable identities for people whom a detector lists in any order."""

from dataclasses import dataclass
from itertools import count

import numpy as np

FORGET_AFTER_SECONDS = 1.0

_FARTHEST_STEP = 1.0  # In body sizes.
_LOOK_AHEAD_SECONDS = 0.4


@dataclass
class _Track:
    time: float
    centre: np.ndarray
    size: float
    velocity: np.ndarray

    def distance(self, time: float, centre: np.ndarray, size: float) -> float:
        expected = self.centre + self.velocity * min(time - self.time, _LOOK_AHEAD_SECONDS)
        return float(np.linalg.norm(centre - expected) / max(size, self.size) + abs(np.log(size / self.size)) / 4)


class Tracker:
    """Matches by position, nearest first. A newcomer gets the lowest free number, from 0."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._tracks: dict[int, _Track] = {}

    def update(self, time: float, people: list[np.ndarray]) -> list[int]:
        """An identity for each person, given as (points, 2) image positions."""
        tracks = {key: track for key, track in self._tracks.items() if time - track.time <= FORGET_AFTER_SECONDS}
        places = [(points.mean(axis=0), max(float(np.ptp(points, axis=0).max()), 1e-6)) for points in people]
        pairs = [(t.distance(time, *place), i, key) for i, place in enumerate(places) for key, t in tracks.items()]
        identities: dict[int, int] = {}
        for distance, person, key in sorted(pairs):
            # With every number in use, someone far away is still one of the known people.
            near = distance < _FARTHEST_STEP or len(tracks) == self._most
            if near and person not in identities and key not in identities.values():
                identities[person] = key
        for person, (centre, size) in enumerate(places):
            velocity = np.zeros(2)
            if person in identities:
                last = tracks[identities[person]]
                velocity = 0.8 * last.velocity + 0.2 * (centre - last.centre) / max(time - last.time, 1e-3)
            elif len(tracks) == self._most:
                identities[person] = min(tracks.keys() - identities.values())
            else:
                identities[person] = next(key for key in count() if key not in tracks)
            tracks[identities[person]] = _Track(time, centre, size, velocity)
        self._tracks = tracks
        return [identities[person] for person in range(len(people))]
