"""Generated rest and aimless motion, so that a model of a user's own actions need not name one of them."""

import numpy as np

from skelgcn.errors import InputError
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.anatomy import join_bones
from skelgcn.skeleton.convert import conversion_matrix
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import USUAL_FPS
from skelgcn.transforms.adapter import Adapter
from skelgcn.transforms.takes import Take, uncut


def generate(moving: bool, seed: int, adapter: Adapter, like: Take) -> Take:
    """From the synthetic body if the model can read that, and otherwise from the first pose of one of its own clips."""
    seconds = adapter.recipe.seconds
    if _reads_synthetic(adapter):
        take = uncut(synthetic.generate_background(moving, seed, seconds), adapter)
    else:
        times = np.arange(round(seconds * USUAL_FPS)) / USUAL_FPS
        points = np.zeros((len(times), *like.points.shape[1:]), np.float32)
        dimensions = 3 if like.solid else adapter.dimensions
        points[:, 0] = _animate(
            like.points[0, 0], adapter.layout, dimensions, times, moving, np.random.default_rng(seed)
        )
        take = like._replace(points=points, times=times)
    return take if adapter.recipe.on_windows else take._replace(times=None)


def _reads_synthetic(adapter: Adapter) -> bool:
    try:
        conversion_matrix(synthetic.LAYOUT, adapter.layout)
    except InputError:
        return False
    return adapter.space != "shares"


def _animate(
    pose: np.ndarray, layout: Layout, dimensions: int, times: np.ndarray, moving: bool, random: np.random.Generator
) -> np.ndarray:
    """(frames, joints, 4): the pose held still, or with some of its bones swinging."""
    position, seen = pose[:, :dimensions], pose[:, 3:]
    bones = (position - position[list(layout.parents)]) * seen * seen[list(layout.parents)]
    lengths = np.linalg.norm(bones, axis=1, keepdims=True)
    swings = random.random((len(layout), 1)) < (max(0.3, 2 / len(layout)) if moving else 0)
    phases = 2 * np.pi * (random.uniform(0.3, 1.5, len(layout)) * times[:, None] + random.random(len(layout)))
    changed = bones + swings * lengths * random.normal(size=bones.shape) * np.sin(phases)[..., None]
    changed *= lengths / np.maximum(np.linalg.norm(changed, axis=-1, keepdims=True), 1e-9)
    jitter = random.normal(0, random.uniform(0, 0.03) * lengths.mean(), changed.shape)
    points = np.tile(pose, (len(times), 1, 1))
    points[..., :dimensions] += (join_bones(changed - bones, layout) + jitter) * seen
    return points
