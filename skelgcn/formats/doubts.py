"""Noticing that a human body contradicts the axes that were assumed for it."""

import numpy as np

from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import Axis, Picture

_FRAMES_LOOKED_AT = 512


def some_bodies(poses: Poses) -> tuple[np.ndarray, np.ndarray]:
    """Some of the bodies, evenly spread: (bodies, joints, axes) coordinates, and which joints were seen."""
    frames, slots = poses.present.nonzero()
    place = tuple(index[:: max(len(frames) // _FRAMES_LOOKED_AT, 1)] for index in (frames, slots))
    return poses.coordinates[place], poses.confidence[place] > 0


def middle(coordinates: np.ndarray, seen: np.ndarray, joints: list[int]) -> np.ndarray:
    """The midpoint of some joints in each body, or NaN."""
    if not joints:
        return np.full((len(coordinates), coordinates.shape[2]), np.nan)
    return np.where(seen[:, joints].all(axis=1, keepdims=True), coordinates[:, joints].mean(axis=1), np.nan)


def doubt_about_axes(poses: Poses) -> str:
    """Says so if a human body is never upright, and stands along another axis."""
    layout, assumed = poses.layout, poses.space.up
    coordinates, seen = some_bodies(poses)
    coordinates = coordinates[..., : 2 if isinstance(poses.space, Picture) else 3]
    shoulders, hips, knees, ankles = (
        middle(coordinates, seen, layout.find(f"left_{joint}", f"right_{joint}"))
        for joint in ("shoulder", "hip", "knee", "ankle")
    )
    head = middle(coordinates, seen, layout.find("head", "nose")[:1])
    trunk = np.where(np.isnan(hips), head - shoulders, shoulders - hips)
    legs = hips - np.where(np.isnan(ankles), knees, ankles)
    if not len(rise := _along(trunk, assumed)) or (rise > 0.5).mean() > 0.05:
        return ""
    # Someone who lies with their head towards the camera is upside down in the picture, but foreshortened.
    half_width = np.linalg.norm(middle(coordinates, seen, layout.find("left_shoulder")) - shoulders, axis=1)
    if (np.linalg.norm(shoulders - hips, axis=1) < 1.2 * half_width).mean() > 0.5:
        return ""

    def stands_along(axis: Axis) -> bool:
        body, lower = _along(trunk, axis), _along(legs, axis)
        least_body, least_lower = (0.9, 0.8) if axis == "z" else (0.5, 0.0)
        return bool(np.quantile(body, 0.75) > least_body and (lower <= least_lower).sum() <= len(lower) / 2)

    # Nobody's data has x or -z up, so a body along those is lying down.
    others: list[Axis] = ["y", "-y", "z"]
    found = next(filter(stands_along, others[: trunk.shape[1]]), None)
    if found is None:
        return ""
    posture = "upside down" if found[-1] == assumed[-1] else "lying down"
    return (
        f"it was read with the axis {assumed} up, and then the body is {posture} throughout. "
        f"Pass --up={found} if that axis points up, or --up={assumed} if the person really is {posture}."
    )


def doubt_about_order(poses: Poses) -> str:
    """Says so if shares of a picture show someone who would stand upright if x and y changed places."""
    if not (isinstance(poses.space, Picture) and poses.space.in_shares and poses.coordinates.shape[3] == 2):
        return ""
    coordinates, seen = some_bodies(poses)
    left, shoulders, hips = (
        middle(coordinates, seen, poses.layout.find(*joints))
        for joints in (["left_shoulder"], ["left_shoulder", "right_shoulder"], ["left_hip", "right_hip"])
    )
    trunk = shoulders - hips
    if not len(lying := _along(trunk, "-x")) or np.quantile(lying, 0.75) < 0.95 or _along(trunk, "-y").max() > 0.5:
        return ""
    # Someone who really lies across the view has one shoulder behind the other.
    if np.nanquantile(np.abs(left - shoulders)[:, 1] / (np.linalg.norm(trunk, axis=1) + 1e-9), 0.75) < 0.15:
        return ""
    return (
        "the body lies on its side throughout, as it does when y comes before x, which is MoveNet's order. "
        "Put x first, or pass --up=-y if the person really is lying down."
    )


def _along(vectors: np.ndarray, axis: Axis) -> np.ndarray:
    """The cosine of each known vector with the axis."""
    lengths = np.linalg.norm(vectors, axis=1)
    return np.asarray(vectors[lengths > 0, "xyz".index(axis[-1])] / lengths[lengths > 0] * (-1 if "-" in axis else 1))
