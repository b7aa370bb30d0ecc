"""Synthetic motions of the whole body, each a passage between two postures.

Most recorded squats are seen from the front, where Kinect hardly sees a knee go forward, and no set has planks.
Similar motions are generated too, so that being synthetic is no sign of the class.
"""

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator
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
_HANGING: list[Range] = [(-8, 5), (-5, 25), (-70, 5), (150, 178), (172, 185)]
_STRETCHED_OUT: list[Range] = [(-95, -82), (85, 112), (70, 92)]
_ON_FLOOR: list[Range] = [(-40, 20), (85, 118), (65, 92)]
_POSTURES: dict[str, tuple[list[Range], list[Range]]] = {
    "squat": (_STANDING, [(5, 70), (60, 125), (-50, -15)]),
    "bend": (_STANDING, [(45, 115), (0, 40), (-15, 10)]),
    "sit down": (_STANDING, _SEATED),
    "push-up": (_ON_HANDS, [(84, 92), (-90, -82), (-90, -82), (-110, -60), (-10, 25)]),
    "sit-up": (_ON_BACK, [(-55, 5), (125, 150), (25, 55)]),
    "pull-up": (_HANGING, [(-20, 5), (-5, 45), (-70, 10), (0, 60), (150, 185)]),
    "plank": (_ON_FOREARMS, _ON_FOREARMS),
    "lie": ([(-92, -85), (85, 140), (40, 92)], [(-92, -85), (85, 170), (40, 150)]),
    "lie down": ([(-40, 20), (85, 140), (40, 92)], _STRETCHED_OUT),
    "get up": (_STRETCHED_OUT, _ON_FLOOR),
}
_NO_CLASS = ("lie", "lie down", "get up")
POSTURES = tuple(_POSTURES)
_PARTS = (("mid_shoulder", "head"), ("knee",), ("ankle",), ("elbow",), ("wrist", "hand"))


def _ease(progress: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 - 0.5 * np.cos(np.pi * progress.clip(0, 1)))


def _body(angles: list[np.ndarray], spreading: str, spread: np.ndarray) -> np.ndarray:
    """(frames, joints, 3) with the feet in one place, from angles in radians."""
    bones = np.tile(rest_directions(LAYOUT), (len(spread), 1, 1))
    for names, angle in zip(_PARTS, angles, strict=False):
        rise = 1 if "head" in names else -1
        bones[:, joints(*names), 1:] = np.stack([rise * np.cos(angle), -np.sin(angle)], axis=-1)[:, None]
    bones[:, joints(spreading), 0] *= 1 + spread[:, None]
    points = join_bones(bones * (bone_lengths(LAYOUT) / np.linalg.norm(bones, axis=-1))[..., None], LAYOUT)
    return np.asarray(points - points[:, joints("ankle")].mean(axis=1, keepdims=True))


def leap(random: Generator) -> tuple[np.ndarray, list[Stretch]]:
    """A crouch, a flight and a landing: on the spot, forwards, or to another level, with any swing of the arms."""
    flight, forward = random.uniform(0.35, 0.8), random.uniform(0, 3) * (random.random() < 0.5)
    off = 0.4 + random.uniform(0.4, 0.8)
    down = off + flight
    keys = [0.4, off - 0.22, off, off + flight / 2, down, down + 0.2, down + random.uniform(0.5, 0.9)]
    crouch, tuck, landing = random.uniform(0.25, 1), random.random() ** 2, random.uniform(0.2, 1)
    bent = np.array([0, crouch, 0.05, 1.2 * tuck, 0.2, landing, 0])
    arms = np.array([0, -40, *random.uniform(0, 170) * np.array([0.8, 1, 0.5, 0.2]), 0]) + random.normal(0, 10, 7)
    body = [random.uniform(20, 55) * bent + 5 * forward, 90 * bent, -40 * bent, arms, arms + random.uniform(0, 80)]
    times = np.arange(0, keys[-1] + 0.3, 1 / FPS)
    angles = [np.radians(PchipInterpolator(keys, own)(times.clip(keys[0], keys[-1]))) for own in body]
    points, aloft = _body(angles, "knee", 0 * times), (times - off).clip(0, flight)
    hips = points[:, 0, 1]
    level = np.where(
        (times > off) & (times < down), np.interp(times, [off, down], np.interp([off, down], times, hips)), hips
    )
    rise = 4.9 * aloft * (flight - aloft) + random.uniform(-1.5, 1) * (random.random() < 0.4) * aloft
    points[..., 1] += (level - hips + rise)[:, None]
    points[..., 2] -= (forward * aloft)[:, None]
    return points, [("jump", off + 0.15, down + 0.5)]


def posture(label: str, random: Generator) -> tuple[np.ndarray, list[Stretch]]:
    """(frames, joints, 3) with the feet in one place, and what a window shows at each time."""
    down, up = random.uniform(0.35 if label == "squat" else 0.6, 1.6) * random.uniform(0.8, 1.2, 2)
    hold = random.uniform(0.9, 2.5) if label in ("sit down", *_NO_CLASS) else random.uniform(0, 0.9) ** 2
    rest, length = random.uniform(0.1, 0.8), down + hold + up
    repeats = 2 if label in ("squat", "push-up", "sit-up", "pull-up") and random.random() < 0.6 else 1
    bottom, done = 0.5 + down, 0.5 + repeats * (length + rest) - rest
    times = np.arange(0, done + 1.6, 1 / FPS)
    phase = np.where((times < 0.5) | (times > done), 0, (times - 0.5) % (length + rest))
    depth = _ease(phase / down) - _ease((phase - down - hold) / up)
    start, lowest = ([random.uniform(*limits) for limits in own] for own in _POSTURES[label])
    if label == "squat" and random.random() < 0.35:  # The arms swing forward for balance.
        start += [random.uniform(-50, 10)] * 2
        lowest += [random.uniform(40, 95), random.uniform(70, 130)]
    elif label in ("squat", "bend") and random.random() < 0.3:  # They hang, with a weight or towards the floor.
        start, lowest = ([*own, *[random.uniform(-10, 20)] * 2] for own in (start, lowest))
    if label == "push-up" and random.random() < 0.3:  # With the hands on a bench.
        tilt = random.uniform(5, 35) * np.array([-1, 1, 1, 1, 1])
        start, lowest = (list(own + tilt) for own in (start, lowest))
    elif label == "push-up" and random.random() < 0.25:  # On the knees.
        start[:3] = random.uniform(58, 75), random.uniform(-65, -45), (shin := random.uniform(-150, -90))
        lowest[2] = shin
    if label == "sit-up" and random.random() < 0.35:  # On a bench or a ball, or with the feet up.
        start[1:] = lowest[1:] = (thigh := random.uniform(85, 175)), thigh - random.uniform(70, 100)
    if label == "sit-up" and random.random() < 0.6:  # The hands are behind the head, or on the chest.
        upper, lower = (random.uniform(100, 170), 300) if random.random() < 0.6 else (random.uniform(10, 50), 170)
        start, lowest = ([*own, upper - own[0], lower - own[0]] for own in (start, lowest))
    if label == "plank":
        start = [random.uniform(*limits) for limits in (_ON_HANDS if random.random() < 0.35 else _ON_FOREARMS)]
        lowest = [angle + random.normal(0, 1.5) for angle in start]
    angles = [np.radians(first + (last - first) * depth) for first, last in zip(start, lowest, strict=True)]
    if label == "sit down":  # People lean forward on the way, and not once they are seated.
        angles[0] = angles[0] + np.radians(random.uniform(15, 60)) * np.sin(np.pi * depth.clip(0, 1)).clip(0) ** 0.7
    spread = random.uniform(-1, 6) * depth * (label in ("squat", "sit down", "push-up", "bend"))
    points = _body(angles, "elbow" if label == "push-up" else "knee", spread)
    if label == "pull-up":  # The elbows go out to the sides or to the front, and it is the hands that stay put.
        arms = joints("elbow", "wrist", "hand")
        shoulders = points[:, joints("left_shoulder") * 3 + joints("right_shoulder") * 3]
        reach = points[:, arms] - shoulders
        reach[..., 0] += np.sign(shoulders[..., 0] - points[:, 1:2, 0]) * random.uniform(0.03, 0.25)
        reach[..., 2] *= random.uniform(0.2, 1)
        points[:, arms] = shoulders + reach
        points -= points[:, joints("wrist")].mean(axis=1, keepdims=True)
    if label == "sit down":
        rising = bottom + hold
        shown = [
            (UNKNOWN, 0.7, 0.5 + 0.6 * down),
            (label, bottom + 0.15, min(bottom + 0.9, rising + 0.1)),
            ("stand up", rising + 0.55 * up, done + 0.6),
            (IDLE, done + 0.8, done + 1.5),
        ]
        return points, shown + [(IDLE, bottom + 1.4, rising)] * (hold > 1.5)
    if label in _NO_CLASS:
        return points, [(UNKNOWN, 0.3, bottom + hold)]
    return points, [(label, 0.3 if label == "plank" else 0.5 + 0.65 * down, done + 0.1)]
