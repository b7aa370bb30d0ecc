"""Synthetic motions of the whole body, each a passage between two postures.

Most recorded squats are seen from the front, where Kinect hardly sees a knee go forward, and no set has planks.
Similar motions are generated too, so that being synthetic is no sign of the class.
"""

import numpy as np
from numpy.random import Generator
from sources import FPS, LAYOUT, joints
from timing import Stretch

from skelgcn.inference.answers import IDLE, UNKNOWN
from skelgcn.skeleton.anatomy import bone_lengths, join_bones, rest_directions

Range = tuple[float, float]

# Degrees in the body's own plane: the torso forward from upright; thigh, shin, upper arm and forearm forward from
# hanging down. None leaves the arms to be taken from someone else.
_STANDING: list[Range] = [(-3, 8), (0, 6), (-6, 0)]
_SEATED: list[Range] = [(-15, 20), (70, 100), (-30, 15)]
_ON_HANDS: list[Range] = [(66, 78), (-80, -66), (-84, -70), (-10, 15), (-10, 10)]
_ON_FOREARMS: list[Range] = [(78, 92), (-88, -74), (-88, -76), (-10, 20), (75, 100)]
_ON_BACK: list[Range] = [(-92, -80), (125, 150), (25, 55)]
_POSTURES: dict[str, tuple[list[Range], list[Range]]] = {
    "squat": (_STANDING, [(10, 55), (60, 120), (-50, -20)]),
    "bend": (_STANDING, [(45, 115), (0, 35), (-12, 10)]),
    "sit down": (_STANDING, _SEATED),
    "push-up": (_ON_HANDS, [(84, 92), (-90, -82), (-90, -82), (-110, -60), (-10, 25)]),
    "sit-up": (_ON_BACK, [(-55, 5), (125, 150), (25, 55)]),
    "plank": (_ON_FOREARMS, _ON_FOREARMS),
    UNKNOWN: ([(-92, -85), (85, 140), (40, 92)], [(-92, -85), (85, 170), (40, 150)]),
}
POSTURES = tuple(_POSTURES)


def _ease(progress: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 - 0.5 * np.cos(np.pi * progress.clip(0, 1)))


def posture(label: str, random: Generator) -> tuple[np.ndarray, list[Stretch]]:
    """(frames, joints, 3) with the feet in one place, and what a window shows at each time."""
    down, up = random.uniform(0.6, 1.6, 2)
    hold = random.uniform(0.9, 2.5) if label == "sit down" else random.uniform(0, 0.9) ** 2
    rest, length = random.uniform(0.1, 0.8), down + hold + up
    repeats = 2 if label in ("squat", "push-up", "sit-up") and random.random() < 0.6 else 1
    times = np.arange(0, 0.5 + repeats * (length + rest), 1 / FPS)
    phase = np.where(times < 0.5, 0, (times - 0.5) % (length + rest))
    depth = _ease(phase / down) - _ease((phase - down - hold) / up)
    start, lowest = ([random.uniform(*limits) for limits in own] for own in _POSTURES[label])
    if label == "plank":
        start = [random.uniform(*limits) for limits in (_ON_HANDS if random.random() < 0.35 else _ON_FOREARMS)]
        lowest = [angle + random.normal(0, 1.5) for angle in start]
    angles = [np.radians(first + (last - first) * depth) for first, last in zip(start, lowest, strict=True)]
    if label == "sit down":  # People lean forward on the way, and not once they are seated.
        angles[0] = angles[0] + np.radians(random.uniform(15, 60)) * np.sin(np.pi * depth.clip(0, 1)).clip(0) ** 0.7
    bones = np.tile(rest_directions(LAYOUT), (len(times), 1, 1))
    for names, angle in zip(
        (("mid_shoulder", "head"), ("knee",), ("ankle",), ("elbow",), ("wrist", "hand")), angles, strict=False
    ):
        rise = 1 if "head" in names else -1
        bones[:, joints(*names), 1:] = np.stack([rise * np.cos(angle), -np.sin(angle)], axis=-1)[:, None]
    bones[:, joints("elbow" if label == "push-up" else "knee"), 0] *= 1 + random.uniform(-1, 6) * depth[:, None] * (
        label != "plank"
    )
    bones *= (
        bone_lengths(LAYOUT)
        * np.where(np.isin(np.arange(len(LAYOUT)), joints("knee", "ankle")), random.uniform(1, 1.25), 1)
        / np.linalg.norm(bones, axis=-1)
    )[..., None]
    points = join_bones(bones, LAYOUT)
    points -= points[:, joints("ankle")].mean(axis=1, keepdims=True)
    bottom, done = 0.5 + down, 0.5 + repeats * (length + rest) - rest
    if label == "sit down":
        rising = bottom + hold
        shown = [
            (UNKNOWN, 0.7, 0.5 + 0.6 * down),
            (label, bottom + 0.15, min(bottom + 0.9, rising + 0.1)),
            ("stand up", rising + 0.55 * up, done + 0.3),
        ]
        return points, shown + [(IDLE, bottom + 1.4, rising)] * (hold > 1.5)
    return points, [(label, 0.3 if label in ("plank", UNKNOWN) else 0.5 + 0.65 * down, done + 0.1)]
