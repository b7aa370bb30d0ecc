"""From a user's bare numbers to poses: the one place that decides their space and which joints are missing."""

from dataclasses import replace
from typing import Any

import numpy as np

from skelgcn.errors import InputError
from skelgcn.formats.doubts import doubt_about_axes, middle, some_bodies
from skelgcn.formats.listing import Content
from skelgcn.formats.options import ReadOptions
from skelgcn.skeleton.layout import Layout, get_layout, layout_names
from skelgcn.skeleton.poses import USUAL_FPS, Poses, check_size, every_axis, without_unusable
from skelgcn.skeleton.space import Picture, Space, World

_LARGEST_SHARE = 3  # An estimator puts a joint that is out of view well outside the picture.
# MediaPipe Holistic, flattened: the pose comes first, with this many numbers for each of its 33 joints.
_HOLISTIC_WIDTHS = {1662: 4, 1692: 4, 258: 4, 1629: 3, 225: 3}


def required_layout(options: ReadOptions, what: object = "") -> Layout:
    if not options.layout:
        raise InputError(
            f"{what}{': ' if what else ''}nothing in it tells which joints these are. "
            f"Pass --layout with one of {', '.join(layout_names())}, or a YAML file."
        )
    return get_layout(options.layout)


def layout_by_form(form: object, usual: dict[Any, str], joints: int, options: ReadOptions) -> Layout:
    """The user's layout, or the only one that files of this `form` have."""
    layout = get_layout(usual[form]) if form in usual and not options.layout else required_layout(options)
    if len(layout) != joints:
        raise InputError(f"it has {joints} joints, and layout {layout.name} has {len(layout)}. Pass another --layout.")
    return layout


def numbers_per_joint(width: int, layout: Layout) -> int | None:
    """For a pose that is flattened to `width` numbers."""
    if layout.estimated and len(layout) == 33 and width in _HOLISTIC_WIDTHS:
        return _HOLISTIC_WIDTHS[width]
    return width // len(layout) if width % len(layout) == 0 and 2 <= width // len(layout) <= 5 else None


def from_array(array: np.ndarray, layout: Layout, options: ReadOptions, **facts: Any) -> Content:
    """(frames, joints, C), (frames, people, joints, C) or (frames, joints * C). C is x, y, and any z and score."""
    values, joints = array[:, None] if array.ndim in (2, 3) else array, len(layout)
    if array.ndim == 2 and (count := numbers_per_joint(array.shape[1], layout)):
        values = array[:, : joints * count].reshape(len(array), 1, joints, count)
    if values.ndim != 4 or values.shape[2] != joints or not 2 <= values.shape[3] <= 5:
        raise InputError(
            f"its shape is {array.shape}, and layout {layout.name} needs (frames, {joints}, C), (frames, people, "
            f"{joints}, C) or (frames, {joints} * C), with C from 2 to 5. Reshape it, or pass another --layout."
        )
    check_size(*values.shape[:3])
    axes = 3 if values.shape[3] > 3 or (values.shape[3] == 3 and _third_is_z(values, layout, options)) else 2
    scores = values[..., axes] if values.shape[3] > axes else None
    return from_numbers(values[..., :axes], scores, layout, options, **facts)


def _third_is_z(values: np.ndarray, layout: Layout, options: ReadOptions) -> bool:
    if layout.estimated or options.space or layout.dimensions == 3:
        return layout.estimated or options.space != "picture"
    x, y, third = ((values[..., axis] < -0.05) & (values[..., axis] != -1) for axis in range(3))  # -1 is 'not found'.
    if third.mean() < 0.1:
        return False
    if not (x | y).any():
        raise InputError(
            f"layout {layout.name} has a score as each joint's third number, and many of these are negative. "
            "If they are z, pass --space world. Otherwise pass --space picture."
        )
    return True


def from_numbers(
    coordinates: np.ndarray, scores: np.ndarray | None, layout: Layout, options: ReadOptions, **facts: Any
) -> Content:
    """`facts` are further fields of the poses, which the file has stated."""
    coordinates, confidence = with_zeros_missing(coordinates, scores, layout)
    facts["fps"] = options.fps or facts.get("fps") or USUAL_FPS
    stated = facts.pop("space", None)
    poses = Poses(coordinates, confidence, layout, stated or World(), **facts)
    if not stated:
        poses = replace(poses, space=_space(poses, options))
    return Content(poses, doubt="" if options.up else doubt_about_axes(poses))


def with_zeros_missing(
    coordinates: np.ndarray, scores: np.ndarray | None, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates and confidence. A joint at zero is missing, unless the data is centred on it."""
    coordinates, confidence = without_unusable(coordinates, scores)
    at_zero = every_axis(coordinates == 0) & (confidence > 0)
    if not at_zero.any():
        return coordinates, confidence
    seen = (confidence > 0) & ~at_zero
    trunk = sorted({layout.root, *layout.find("spine", "hip_centre", "mid_hip", "shoulder_centre", "mid_shoulder")})
    for slot in range(seen.shape[1]):
        frames = np.flatnonzero(seen[:, slot].any(axis=1))
        for joint in trunk if len(frames) else ():
            centred = frames[at_zero[frames, slot, joint]]
            # It is the origin in every frame, or in the first alone.
            is_origin = len(centred) == len(frames) or (len(layout) > 4 and centred.tolist() == [frames[0]])
            if is_origin and _surrounds_origin(coordinates[frames[0], slot, seen[frames[0], slot]]):
                seen[centred, slot, joint] = True
                break
    return coordinates, confidence * seen


def _surrounds_origin(points: np.ndarray) -> bool:
    if points.shape[1] == 2 and points.min() >= 0:  # Zero is then a picture's corner.
        return False
    return len(points) < 4 or bool(np.linalg.norm(points, axis=1).min() < 0.5 * np.ptp(points, axis=0).max())


def _space(poses: Poses, options: ReadOptions) -> Space:
    layout, (coordinates, seen) = poses.layout, some_bodies(poses)
    points = coordinates[seen] if seen.any() else np.zeros((1, coordinates.shape[2]))
    hips = layout.find("left_hip", "right_hip")
    centre = np.linalg.norm(middle(coordinates, seen, hips or [layout.root]), axis=1)
    centred = bool(np.isfinite(centre).any() and np.nanmax(centre) < 0.05 * np.ptp(points, axis=0).max())
    if poses.coordinates.shape[3] == 2:
        if options.space == "world":
            raise InputError("it has only x and y, so it cannot be read with --space world")
        in_picture = True
    elif options.space:
        in_picture = options.space == "picture"
    else:  # An estimator's world is centred on the hips, and its picture starts at a corner.
        in_picture = layout.estimated and not centred and bool((np.median(points[:, :2], axis=0) > 0).all())
    if not in_picture:
        return World(options.up or ("-y" if layout.estimated else "y"), travel=not centred)
    if options.up in ("z", "-z"):
        raise InputError("these are positions in a picture, where z cannot be up. Pass --space world if they are not.")
    return Picture(options.size, bool(np.quantile(np.abs(points[:, :2]), 0.75) < _LARGEST_SHARE), options.up or "-y")
