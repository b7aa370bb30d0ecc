"""The one type that files, videos and the camera all become."""

from dataclasses import dataclass, replace

import numpy as np

from skelgcn.errors import InputError
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.space import Space

MAX_FRAMES = 1_000_000
MAX_BODIES = 64
MAX_POSITIONS = 100_000_000
MAX_COORDINATE = 1e9
LEAST_FPS = 0.1
USUAL_FPS = 30.0

Identity = int | str


@dataclass(frozen=True, eq=False)
class Poses:
    """People's joints over time, with the numbers as their source gave them."""

    coordinates: np.ndarray
    """(frames, people, joints, 2 or 3), float32. Those of a missing joint are zero."""
    confidence: np.ndarray
    """(frames, people, joints), float32. 0 is missing, and a source without scores gives 1 for the rest."""
    layout: Layout
    space: Space
    fps: float = USUAL_FPS
    """The mean rate."""
    stamps: np.ndarray | None = None
    """(frames,) seconds, for frames that are not evenly spaced from 0."""
    tracks: np.ndarray | None = None
    """(frames, people) numbers or names, from a source that says who is who."""
    world: "Poses | None" = None
    """The same bodies in metres, from an estimator that gives those beside the picture's coordinates."""

    def __post_init__(self) -> None:
        shape = self.coordinates.shape
        if (
            len(shape) != 4
            or shape[2] != len(self.layout)
            or shape[3] not in (2, 3)
            or self.confidence.shape != shape[:3]
        ):
            raise InputError(f"layout {self.layout.name} has {len(self.layout)} joints, and the poses are {shape}")
        check_size(*shape[:3])
        if not LEAST_FPS <= self.fps <= 10_000:
            raise InputError(f"{self.fps:g} frames a second is outside 0.1 to 10,000. Pass --fps.")

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def times(self) -> np.ndarray:
        """(frames,) seconds on the source's clock."""
        return np.arange(len(self)) / self.fps if self.stamps is None else self.stamps

    @property
    def extent(self) -> tuple[float, float]:
        """When the first frame begins and the last one ends."""
        if self.stamps is None:
            return 0.0, len(self) / self.fps
        return float(self.stamps[0]), float(self.stamps[-1] + 1 / self.fps)

    @property
    def identities(self) -> np.ndarray:
        """(frames, people): who is in each slot. Where the source does not say, a slot is a person."""
        slots = np.arange(self.confidence.shape[1])
        return np.broadcast_to(slots, self.confidence.shape[:2]) if self.tracks is None else self.tracks

    @property
    def present(self) -> np.ndarray:
        """(frames, people): which slots hold a body."""
        return np.asarray(self.confidence.any(axis=2))

    @property
    def is_empty(self) -> bool:
        return not self.confidence.any()

    def everyone(self) -> list[Identity]:
        """In order of appearance."""
        return list(dict.fromkeys(self.identities[self.present].tolist()))

    def take(self, frames: slice | np.ndarray) -> "Poses":
        """These frames, at the times that they had."""
        return replace(
            self,
            coordinates=self.coordinates[frames],
            confidence=self.confidence[frames],
            stamps=self.times[frames] if len(self.confidence[frames]) else None,
            tracks=None if self.tracks is None else self.tracks[frames],
            world=None if self.world is None else self.world.take(frames),
        )

    def only(self, identity: Identity) -> "Poses":
        own = (self.identities == identity)[..., None]
        world = None if self.world is None else self.world.only(identity)
        return replace(
            self, coordinates=self.coordinates * own[..., None], confidence=self.confidence * own, world=world
        )

    def points(self) -> np.ndarray:
        """(frames, people, joints, 4): x, y, z or zero, and the confidence."""
        points = np.zeros((*self.confidence.shape, 4), np.float32)
        points[..., : self.coordinates.shape[3]], points[..., 3] = self.coordinates, self.confidence
        return points


def without_unusable(coordinates: np.ndarray, confidence: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates and confidence in which a joint that is NaN, absurdly far or scored 0 is missing."""
    coordinates = np.asarray(coordinates, np.float32)
    usable = every_axis((coordinates <= MAX_COORDINATE) & (coordinates >= -MAX_COORDINATE))
    if confidence is not None:
        usable &= (confidence > 0) & (confidence <= np.float32(MAX_COORDINATE))
    if not usable.all():
        coordinates = np.where(usable[..., None], coordinates, np.float32(0))
    return coordinates, (usable if confidence is None else np.where(usable, confidence, 0)).astype(np.float32)


def every_axis(holds: np.ndarray) -> np.ndarray:
    """`holds.all(axis=-1)` for two or three axes, ten times as fast."""
    return np.asarray(holds[..., 0] & holds[..., 1] & holds[..., -1])


def check_size(frames: int, bodies: int = 1, joints: int = 1) -> None:
    """Refuse a clip by the size that it claims, before memory is spent on it."""
    for what, count, limit in (
        ("frames", frames, MAX_FRAMES),
        ("bodies", bodies, MAX_BODIES),
        ("joint positions", frames * bodies * joints, MAX_POSITIONS),
    ):
        if not 0 <= count <= limit:
            raise InputError(f"{count:,} {what} is outside the limit of 0 to {limit:,}. Divide the recording.")
