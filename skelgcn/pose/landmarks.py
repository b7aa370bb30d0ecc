"""MediaPipe's landmarks, and their place in the camera's space."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import Poses, every_axis, without_unusable
from skelgcn.skeleton.space import FOCAL_LENGTH, Picture, World, to_y_up

LAYOUT = get_layout("mediapipe33")
JOINTS = len(LAYOUT)

_KNEES, _ANKLES = ([LAYOUT.index(f"{side}_{joint}") for side in ("left", "right")] for joint in ("knee", "ankle"))
_BODY = np.array([joint.endswith(("shoulder", "elbow", "hip", "knee", "ankle", "ear")) for joint in LAYOUT.joints])


class Landmarks(NamedTuple):
    image: np.ndarray
    """(..., 33, 5): x and y as shares of the image, z, visibility and presence. Browsers give no presence."""
    world: np.ndarray
    """(..., 33, 3): metres from the hips."""


def trusted(image: np.ndarray) -> np.ndarray:
    """(..., 33): all but the legs that MediaPipe made up, which it does when they are hidden or out of frame.

    The two legs are judged together. From the side one hides the other, and that guess is a good one.
    """
    inside = (np.abs(image[..., :2] - 0.5) < 0.52).all(axis=-1)
    seen = inside & (image[..., 3] > 0.5) & (image[..., -1] > 0.5)
    knees = seen[..., _KNEES].any(axis=-1, keepdims=True)
    mask = np.ones(seen.shape, bool)
    mask[..., _KNEES] = knees
    mask[..., _ANKLES[0] :] = knees & seen[..., _ANKLES].any(axis=-1, keepdims=True)
    return mask


def to_camera_space(landmarks: Landmarks, size: tuple[int, int] | np.ndarray) -> np.ndarray:
    """Kinect's axes, in metres. World landmarks lose all travel, so the body is placed by its image.

    A joint that is missing or made up is zero.
    """
    image, world = (np.nan_to_num(np.asarray(part, np.float32)) for part in landmarks)
    pixels = (image[..., :2] - 0.5) * np.asarray(size, np.float32)
    weight = (image[..., -1] * _BODY)[..., None] + 1e-6

    def mean(values: np.ndarray) -> np.ndarray:
        return (weight * values).sum(axis=-2, keepdims=True) / weight.sum(axis=-2, keepdims=True)

    def spread(points: np.ndarray) -> np.ndarray:
        return np.sqrt(mean((points - mean(points)) ** 2).sum(axis=-1, keepdims=True))

    metres_per_pixel = spread(world[..., :2]) / np.maximum(spread(pixels), 1e-6)
    across = mean(pixels) * metres_per_pixel - mean(world[..., :2])
    place = np.concatenate([across, FOCAL_LENGTH * max(size) * metres_per_pixel], axis=-1)
    kept = trusted(image)[..., None] & world.any(axis=-1, keepdims=True)
    return without_unusable((landmarks.world + place) @ to_y_up("-y"), kept[..., 0])[0]


class Footage(NamedTuple):
    """The landmarks of a whole video, or of one frame."""

    landmarks: Landmarks
    """(frames, people, 33, C) each. Whoever is absent is zero or NaN."""
    size: tuple[int, int]
    fps: float
    times: np.ndarray | None
    tracks: np.ndarray | None = None

    def in_picture(self) -> Poses:
        """Phones record at a varying rate, so the times are kept."""
        image = self.landmarks.image
        even = self.times is None or np.allclose(self.times, np.arange(len(image)) / self.fps, rtol=0, atol=1e-6)
        coordinates, confidence = without_unusable(image[..., :2], image[..., 3])
        stamps = None if even else self.times
        return Poses(coordinates, confidence, LAYOUT, Picture(self.size, True), self.fps, stamps, self.tracks)

    def poses(self) -> Poses:
        """In the picture, and placed in the world."""
        flat, placed = self.in_picture(), to_camera_space(self.landmarks, self.size)
        coordinates, confidence = without_unusable(placed, ~every_axis(placed == 0))
        return replace(flat, world=replace(flat, coordinates=coordinates, confidence=confidence, space=World()))
