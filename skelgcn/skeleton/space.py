"""What a pose's coordinates mean."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

Axis = Literal["x", "-x", "y", "-y", "z", "-z"]

FOCAL_LENGTH = 0.9
"""Of a picture's longer side, where the camera is not known: a typical webcam's 58 degrees."""


@dataclass(frozen=True)
class Picture:
    """x runs to the right. A third coordinate is an estimate of depth, on the scale of x."""

    size: tuple[int, int] | None = None
    """Width and height in pixels, if they are known."""
    in_shares: bool = False
    """Coordinates run from 0 to 1 across the picture, and are not pixels."""
    up: Axis = "-y"


@dataclass(frozen=True)
class World:
    """Three dimensions on one scale, as a rule metres."""

    up: Axis = "y"
    travel: bool = True
    """False for a body that is centred in every frame."""


@dataclass(frozen=True)
class Normalised:
    """Another toolkit has already applied the normalisation of this name."""

    name: str
    up: Axis = "y"


Space = Picture | World | Normalised

_SPACES: dict[str, Callable[..., Space]] = {"picture": Picture, "world": World, "normalised": Normalised}
# Rotations, so that left stays left.
_TO_Y_UP = {
    "y": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-y": [[-1, 0, 0], [0, -1, 0], [0, 0, 1]],
    "z": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "-z": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "x": [[0, -1, 0], [1, 0, 0], [0, 0, 1]],
    "-x": [[0, 1, 0], [-1, 0, 0], [0, 0, 1]],
}


def to_y_up(up: Axis) -> np.ndarray:
    """The matrix that turns row vectors to Kinect's axes: x to the viewer's left, y up, z away."""
    return np.array(_TO_Y_UP[up], np.float32).T


def space_to_dict(space: Space) -> dict[str, Any]:
    return {"kind": type(space).__name__.lower(), **asdict(space)}


def space_from_dict(saved: dict[str, Any]) -> Space:
    values = {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}
    return _SPACES[str(values.pop("kind"))](**values)
