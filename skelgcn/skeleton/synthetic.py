"""Generated motions: the built-in data set, and background for models that know only a user's actions."""

from collections.abc import Callable

import numpy as np

from skelgcn.skeleton.anatomy import bone_lengths, join_bones, rest_directions
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import World

FPS = 30
LAYOUT = get_layout("portable17")

# A motion gives the direction of some bones, each named by the joint it ends at, for a phase in cycles.
# x is the actor's right, y is up, and the actor faces -z.
Directions = dict[str, tuple[float | np.ndarray, ...]]


def _swing(angle: np.ndarray, outward: float = 0.0) -> tuple[float | np.ndarray, ...]:
    """A limb that hangs down at angle 0 and points forward at a right angle."""
    return outward, -np.cos(angle), -np.sin(angle)


def _pulse(phase: np.ndarray) -> np.ndarray:
    return 0.5 - 0.5 * np.cos(2 * np.pi * phase)


def _both(**bones: tuple[float | np.ndarray, ...]) -> Directions:
    left = {f"left_{name}": (-x, y, z) for name, (x, y, z) in bones.items()}
    return left | {f"right_{name}": direction for name, direction in bones.items()}


def _walk(phase: np.ndarray) -> Directions:
    directions: Directions = {}
    for side, angle in (("left", 2 * np.pi * phase), ("right", 2 * np.pi * phase + np.pi)):
        directions[f"{side}_knee"] = _swing(0.1 + 0.4 * np.sin(angle))
        directions[f"{side}_ankle"] = _swing(0.4 * np.sin(angle) - 0.7 * np.maximum(np.cos(angle), 0))
        directions[f"{side}_wrist"] = _swing(0.3 - 0.4 * np.sin(angle))
    return directions


def _jumping_jacks(phase: np.ndarray) -> Directions:
    arm = (np.sin(0.2 + 2.6 * _pulse(phase)), -np.cos(0.2 + 2.6 * _pulse(phase)), 0.0)
    leg = (0.35 * _pulse(phase), -1.0, 0.0)
    return _both(elbow=arm, wrist=arm, knee=leg, ankle=leg)


MOTIONS: dict[str, Callable[[np.ndarray], Directions]] = {
    "wave": lambda p: {"right_elbow": (1, -0.3, -0.3), "right_wrist": (0.6 * np.sin(4 * np.pi * p), 1, -0.2)},
    "clap": lambda p: _both(elbow=(0.2, -1, -0.4), wrist=(1.1 * _pulse(2 * p) - 0.9, 0.5, -1)),
    "punch": lambda p: {"right_elbow": _swing(1.5 * _pulse(p)), "right_wrist": _swing(2.5 - _pulse(p))},
    "kick": lambda p: {"right_knee": _swing(1.2 * _pulse(p)), "right_ankle": _swing(1.2 * _pulse(p) ** 3)},
    "walk": _walk,
    "jumping jacks": _jumping_jacks,
    "squat": lambda p: {
        "mid_shoulder": (0, 1, -0.6 * _pulse(p / 2)),
        **_both(knee=_swing(1.5 * _pulse(p / 2), 0.1), ankle=_swing(-0.6 * _pulse(p / 2))),
    },
    "bend": lambda p: dict.fromkeys(("mid_shoulder", "head"), _swing(np.pi - 1.4 * _pulse(p / 2))),
}


def generate(motion: str, seed: int, seconds: float | None = None, turn: float = 0.8) -> Poses:
    """One take of a motion, at a random pace, size, side and angle of up to `turn` radians."""
    random = np.random.default_rng(seed)
    time = np.arange(round((seconds or random.uniform(1.5, 3)) * FPS)) / FPS
    return _perform(MOTIONS[motion](random.uniform(0.7, 1.2) * time + random.random()), len(time), random, turn)


def generate_background(moving: bool, seed: int, seconds: float) -> Poses:
    """Someone at rest, or making some motion or other. Half of them have their legs out of view."""
    random = np.random.default_rng(seed)
    frames = round(seconds * FPS)
    forearm = (random.uniform(-0.6, 0.2), -1, -0.2) if random.random() < 0.5 else (-random.random(), -0.2, -1)
    directions = _both(elbow=(0.2, -1, -0.3 * random.random()), wrist=forearm)
    if random.random() < 0.3:
        directions |= _both(knee=(0.2, -0.1, -1))
    if moving:
        phase = np.arange(frames) / FPS * random.uniform(0.4, 1.2) + random.random()
        if random.random() < 0.4:
            directions = MOTIONS[random.choice(["kick", "walk", "squat", "bend"])](phase)
        else:
            for bone in random.permutation(["right_elbow", "right_wrist", "left_elbow", "left_wrist"])[:3]:
                start, end = random.normal([0, -0.3, -0.5], 0.8, (2, 3))
                directions[bone] = tuple((start + np.outer(_pulse(phase + random.random()), end - start)).T)
    poses = _perform(directions, frames, random, turn=1.0)
    if random.random() < 0.5:
        legs = [joint.endswith(("knee", "ankle")) for joint in LAYOUT.joints]
        poses.coordinates[:, :, legs] = poses.confidence[:, :, legs] = 0
    return poses


def _perform(directions: Directions, frames: int, random: np.random.Generator, turn: float) -> Poses:
    bones = np.tile(rest_directions(LAYOUT), (frames, 1, 1))
    for joint, direction in directions.items():
        bones[:, LAYOUT.index(joint)] = np.stack(np.broadcast_arrays(*direction), axis=-1)
    for side in ("left", "right"):
        bones[:, LAYOUT.index(f"{side}_hand")] = bones[:, LAYOUT.index(f"{side}_wrist")]
    bones += random.normal(0, 0.04, bones.shape[1:])
    bones *= (bone_lengths(LAYOUT) * random.uniform(0.8, 1.15) / np.linalg.norm(bones, axis=-1))[..., None]
    poses = join_bones(bones, LAYOUT)
    poses[..., 1] -= poses[..., 1].min(axis=1, keepdims=True)  # The lower foot stays on the floor.
    if random.random() < 0.5:
        poses = poses[:, LAYOUT.mirrored] * [-1, 1, 1]
    angle = random.uniform(-turn, turn)
    poses = poses @ [[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]]
    placed = (poses + random.normal([0, -0.9, 3], 0.002, poses.shape)).astype(np.float32)[:, None]
    return Poses(placed, np.ones(placed.shape[:3], np.float32), LAYOUT, World(), FPS)
