"""What a webcam meets and the laboratories' sets lack: other people's arms, chairs, and real travel."""

from itertools import product

import numpy as np
from arms import Gesture, resting
from scipy.spatial.transform import Rotation
from sources import FPS, LAYOUT, Performance, joints
from timing import Stretch

from skelgcn.inference.answers import IDLE, UNKNOWN
from skelgcn.skeleton.anatomy import join_bones

_ARM_ACTIONS = ("wave", "clap", "punch", "throw", "raise hand", "biceps curl")
_LEG_ACTIONS = ("kick", "walk", "squat", "lunge", "sit down", "stand up", "bend", "sit-up", "lie down", "get up")
_LEGS = joints("knee", "ankle")
_UPPER_BODY = joints("head", "shoulder", "elbow", "wrist", "hand")
_ARMS = {side: joints(f"{side}_elbow", f"{side}_wrist", f"{side}_hand") for side in ("left", "right")}
# In torsos, as in MediaPipe's poses of the wild training clips. Kinect's thigh is 1.2 torsos long, and its neck 0.8.
_PROPORTIONS = {
    **{"mid_hip": 0.0, "mid_shoulder": 1.0, "head": 0.38, "shoulder": 0.33, "elbow": 0.52, "wrist": 0.48},
    **{"hand": 0.12, "hip": 0.19, "knee": 0.74, "ankle": 0.7},
}
_LENGTHS = np.array([_PROPORTIONS[joint.removeprefix("left_").removeprefix("right_")] for joint in LAYOUT.joints])


def _bones(points: np.ndarray) -> np.ndarray:
    return np.asarray(points - points[..., LAYOUT.parents, :])


def as_estimated(points: np.ndarray) -> np.ndarray:
    """With a pose estimator's proportions, so that they are no sign of the source. The legs keep their length."""
    bones = _bones(points)
    lengths = np.linalg.norm(bones, axis=-1, keepdims=True)
    torso = np.nanmean(lengths[:, _LEGS]) / _LENGTHS[_LEGS].mean()
    bones = np.nan_to_num(torso * _LENGTHS[:, None] * bones / np.maximum(lengths, 1e-6))
    return np.asarray(points[:, :1] + join_bones(bones, LAYOUT) + 0 * points)


def _body_axes(points: np.ndarray, follow_torso: bool = True) -> np.ndarray:
    """(frames, 3, 3): rows are the body's right, up and back."""
    right = points[:, LAYOUT.index("right_shoulder")] - points[:, LAYOUT.index("left_shoulder")]
    up = _bones(points)[:, LAYOUT.index("mid_shoulder")] * follow_torso + [0, 0.2, 0]
    back = np.cross(right, up)
    axes = np.stack([np.cross(up, back), up, back], axis=1)
    return np.asarray(axes / np.maximum(np.linalg.norm(axes, axis=-1, keepdims=True), 1e-6))


def _has_still_legs(points: np.ndarray) -> bool:
    return bool(np.ptp(points[:, _LEGS], axis=0).max() < 0.15)


class Variations:
    def __init__(self, performances: list[Performance], random: np.random.Generator) -> None:
        solid = [p for p in performances if p.points.shape[2] == 3 and np.isfinite(p.points).all()]
        self._random = random
        self._seated = [_bones(p.points[-1])[_LEGS] for p in solid if p.label == "sit down"]
        self._standing = [p.points for p in solid if p.label in (UNKNOWN, IDLE, "wave") and _has_still_legs(p.points)]
        self._walking = [p.points for p in solid if p.label == "walk" and len(p.points) > 3 * FPS]
        self._running = [p.points for p in solid if p.label == "run" and np.ptp(p.points[:, 0], axis=0).max() > 1.5]

    def vary(self, points: np.ndarray, label: str, in_place: bool = False) -> np.ndarray:
        chance, bones, hips = self._random.random, _bones(points), points[:, :1]
        times, axes = np.arange(len(points)) / FPS, _body_axes(points, follow_torso=label != "bend")
        if label in _LEG_ACTIONS and chance() < 0.55:
            if label not in ("walk", "bend") and chance() < 0.5:
                donor = self._stretch(self._standing, len(points))
                bones[:, [*_ARMS["left"], *_ARMS["right"]]] = (
                    _bones(donor) @ _body_axes(donor).transpose(0, 2, 1) @ axes
                )[:, [*_ARMS["left"], *_ARMS["right"]]]
            else:
                self._set_arms(bones, resting(times, self._random), axes)
        if label in (*_ARM_ACTIONS, IDLE, UNKNOWN) and _has_still_legs(points) and chance() < 0.4:
            bones[:, _LEGS] = self._seated[self._random.integers(len(self._seated))]
        if label in ("walk", "run") and in_place:
            steps = np.linalg.norm(np.diff(points[:, _LEGS], axis=0, prepend=points[:1, _LEGS]), axis=-1).mean(axis=1)
            hips = hips + np.cumsum(steps)[:, None, None] * [0, 0, -self._random.uniform(1, 3)]
        if label in ("walk", "run") and not in_place and chance() < 0.7:  # Laboratories record from mid-stride.
            under_way = (times / self._random.uniform(0.3, 0.8)).clip(0, 1)[:, None, None]
            standing = bones[: 2 * FPS].mean(axis=0)
            bones = standing + under_way * (bones - standing)
            hips = hips[0] + np.cumsum(under_way * np.diff(hips, axis=0, prepend=hips[:1]), axis=0)
        return np.asarray(hips + join_bones(np.nan_to_num(bones), LAYOUT) + 0 * points)

    def gesture(self, label: str, arms: Gesture, seconds: float) -> np.ndarray:
        """Synthetic arms on a recorded body, so that a gesture is not recognised by who makes it."""
        walks = label in ("wave", "clap") and self._random.random() < 0.2
        host = self._stretch(self._walking if walks else self._standing, round(seconds * FPS))
        times, bones, axes = np.arange(len(host)) / FPS, _bones(host), _body_axes(host)
        self._set_arms(bones, resting(times, self._random), axes)
        rest = bones.copy()
        self._set_arms(bones, arms(times, self._random), axes)
        if self._random.random() < 0.5:  # It starts from rest.
            bones = rest + (times / self._random.uniform(0.3, 0.6) - 0.2).clip(0, 1)[:, None, None] * (bones - rest)
        # Outside a laboratory, people lean and turn as they gesture.
        sway = np.sin(times[:, None] * self._random.uniform(0, 3, 3) + self._random.uniform(0, 7, 3))
        turns = Rotation.from_rotvec(sway * [0.25, 0.5, 0.2] * self._random.random() * (label != IDLE)).as_matrix()
        bones[:, _UPPER_BODY] = bones[:, _UPPER_BODY] @ turns
        return self.vary(host[:, :1] + join_bones(bones, LAYOUT), label)

    def running_kick(self) -> tuple[np.ndarray, list[Stretch]]:
        """A synthetic swing of one leg, at the end of a recorded run."""
        uniform, run = self._random.uniform, self._running[self._random.integers(len(self._running))]
        times, strike = np.arange(round(2.2 * FPS)) / FPS, uniform(0.8, 1.4)
        pace = np.interp(times, [strike - 0.4, strike, strike + 0.5], [uniform(0.7, 1), 0.4, uniform(0, 0.6)])
        host = run[np.cumsum(pace).astype(int).clip(max=len(run) - 1)]
        bones, axes, keys = _bones(host), _body_axes(host, False), strike + np.array([-0.35, -0.15, 0, 0.2, 0.6])
        reach, kicking = uniform(45, 110), self._random.choice(["left", "right"])
        share = np.interp(times, keys, [0, 1, 1, 1, 0])[:, None]
        swings = {"knee": [-10, -35, 25, reach, 15], "ankle": [-50, -uniform(90, 140), -10, reach - 10, -10]}
        for side, joint in product(("left", "right"), swings):
            angle = np.radians(np.interp(times, keys, swings[joint] if side == kicking else [25, 20, 10, -5, -15]))
            angle -= 0.3 * (side != kicking and joint == "ankle")
            swung = np.stack([0 * angle, -np.cos(angle), -np.sin(angle)], axis=1)[:, None] @ axes
            own = bones[:, LAYOUT.index(f"{side}_{joint}")]
            own += share * (np.linalg.norm(own, axis=1, keepdims=True) * swung[:, 0] - own)
        return host[:, :1] + join_bones(bones, LAYOUT), [("kick", strike + 0.05, strike + 0.75)]

    def _stretch(self, donors: list[np.ndarray], frames: int) -> np.ndarray:
        """From anywhere in any of these, played forwards and backwards if it is too short."""
        points = donors[self._random.integers(len(donors))]
        places = (self._random.integers(max(len(points) - frames, 1)) + np.arange(frames)) % (2 * len(points) - 2)
        return np.asarray(points[np.minimum(places, 2 * len(points) - 2 - places)])

    def _set_arms(self, bones: np.ndarray, arms: dict[str, np.ndarray], axes: np.ndarray) -> None:
        """Only the directions matter, since `as_estimated` sets the lengths."""
        for side, directions in arms.items():
            bones[:, _ARMS[side]] = directions @ axes
