"""Conversion between layouts, by joint name."""

from functools import cache

import numpy as np

from skelgcn.errors import InputError
from skelgcn.skeleton.layout import Layout

_SHOULDERS = {"left_shoulder": 1 / 2, "right_shoulder": 1 / 2}
_HIPS = {"left_hip": 1 / 2, "right_hip": 1 / 2}

# Joints that follow from others, as weighted means. Nothing is extrapolated.
_DERIVED: dict[str, dict[str, float]] = {
    "mid_shoulder": _SHOULDERS,
    "shoulder_centre": _SHOULDERS,
    "mid_hip": _HIPS,
    "hip_centre": _HIPS,
    "spine": {"hip_centre": 1 / 2, "shoulder_centre": 1 / 2},
    "head": {"left_ear": 1 / 2, "right_ear": 1 / 2},
    "neck": {"shoulder_centre": 2 / 3, "head": 1 / 3},
}
for _side in ("left", "right"):
    _DERIVED[f"{_side}_hand"] = {f"{_side}_{joint}": 1 / 3 for joint in ("wrist", "pinky", "index")}
    _DERIVED[f"{_side}_hand_tip"] = {f"{_side}_{joint}": 1 / 2 for joint in ("pinky", "index")}

# For lenient conversion. A stand-in's weight is so small that it only counts when nothing else was seen.
_STAND_INS = {"head": "nose"}
STAND_IN_WEIGHT = 1e-3


@cache
def conversion_matrix(source: Layout, target: Layout, lenient: bool = False) -> np.ndarray:
    """(target joints, source joints) weights, or an error that names both layouts.

    If `lenient`, up to half of the target's joints may be impossible to derive. Their rows are zero.
    """
    identity = np.eye(len(source), dtype=np.float32)

    def weights(joint: str) -> np.ndarray:
        if joint in source.joints:
            return identity[source.index(joint)]
        if joint in _DERIVED:
            return np.sum([share * weights(part) for part, share in _DERIVED[joint].items()], axis=0)
        return np.full(len(source), np.nan, np.float32)

    matrix = np.stack([weights(joint) for joint in target.joints])
    absent = [joint for joint, row in zip(target.joints, matrix, strict=True) if np.isnan(row).any()]
    if len(absent) > (len(target) / 2 if lenient else 0):
        raise InputError(
            f"Poses in layout {source.name} cannot become layout {target.name}: there is no {', '.join(absent)}. "
            f"Use a model for {source.name}, or train one."
        )
    matrix = np.nan_to_num(matrix)
    for joint, stand_in in _STAND_INS.items() if lenient else ():
        if joint in target.joints and joint not in source.joints and stand_in in source.joints:
            matrix[target.index(joint), source.index(stand_in)] = STAND_IN_WEIGHT
    return matrix
