"""The frames from which a network's input is made: a whole clip, or a window. Needs no torch."""

from typing import NamedTuple

import numpy as np

from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import Normalised
from skelgcn.transforms.adapter import Adapter
from skelgcn.transforms.recipe import Preprocessing

_MOST_WINDOWS = 64


class Take(NamedTuple):
    points: np.ndarray
    """(frames, people, joints, 4)"""
    times: np.ndarray | None = None
    """In the model's frames. For a take that windows are still to be cut from, in seconds."""
    normalised: bool = False
    solid: bool = False


class Cut(NamedTuple):
    """Some of a take's frames, and where they lie in the model's frames."""

    frames: np.ndarray
    times: np.ndarray | None


def whole_clip(poses: Poses, adapter: Adapter) -> Take:
    bodies = adapter.clip(poses)
    return Take(bodies.points, bodies.times, isinstance(poses.space, Normalised), adapter.is_solid(poses))


def uncut(poses: Poses, adapter: Adapter) -> Take:
    bodies = adapter.actors(poses)
    return Take(bodies.points, bodies.times, isinstance(poses.space, Normalised), adapter.is_solid(poses))


def cut_window(
    times: np.ndarray, end: float, recipe: Preprocessing, speed: float = 1.0, seconds: float | None = None
) -> Cut:
    """The frames round the window that ends at `end`, or round only its last `seconds`."""
    start = end - speed * (seconds or recipe.seconds)
    first = max(int(times.searchsorted(start, "right")) - 1, 0)
    frames = np.arange(first, min(int(times.searchsorted(end)) + 1, len(times)))
    return Cut(frames, recipe.frames - 1 + (times[frames] - end) * (recipe.window_rate / speed))


def covering_takes(poses: Poses, adapter: Adapter) -> list[Take]:
    """The whole clip, or for a live model, windows from all along it."""
    recipe = adapter.recipe
    if not recipe.on_windows:
        return [whole_clip(poses, adapter)]
    take = uncut(poses, adapter)
    assert take.times is not None
    first, last = take.times[0], take.times[-1]
    ends = np.linspace(last, min(first + recipe.seconds / 2, last), min(int(2 * (last - first)) + 1, _MOST_WINDOWS))
    cuts = (cut_window(take.times, end, recipe) for end in ends)
    return [take._replace(points=take.points[cut.frames], times=cut.times) for cut in cuts]
