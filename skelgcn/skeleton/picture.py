"""Poses seen from the front, for drawing."""

import numpy as np

from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import Picture, to_y_up

_TORSO = [
    ("left_shoulder", "right_shoulder"),
    ("left_hip", "right_hip"),
    ("left_shoulder", "left_hip"),
    ("right_shoulder", "right_hip"),
]


def flat_view(poses: Poses) -> np.ndarray:
    """(frames, bodies, joints, 2) positions that fit a unit square, with y down. Missing joints are NaN."""
    points = -(poses.points()[..., :3] @ to_y_up(poses.space.up))[..., :2]
    if isinstance(poses.space, Picture) and poses.space.in_shares and poses.space.size:
        points *= poses.space.size
    seen = poses.confidence > 0
    points[~seen] = np.nan
    if not seen.any():
        return points
    low, high = points[seen].min(axis=0), points[seen].max(axis=0)
    return np.asarray(0.5 + (points - (low + high) / 2) / max(float((high - low).max()), 1e-6))


def drawn_lines(layout: Layout) -> list[tuple[int, int]]:
    """The bones, but a body with no joint between its shoulders gets a torso instead of lines from its nose."""
    bones = {(joint, parent) for joint, parent in enumerate(layout.parents) if joint != parent}
    if not {joint for line in _TORSO for joint in line} <= set(layout.joints):
        return sorted(bones)
    torso = [(layout.index(first), layout.index(second)) for first, second in _TORSO]
    shoulders, hips = torso[:2]
    if layout.joints[layout.parents[shoulders[0]]] == "nose":
        return sorted({bone for bone in bones if bone[0] not in (*shoulders, *hips)} | set(torso))
    return sorted(bones | {hips} if layout.parents[hips[0]] in shoulders else bones)
