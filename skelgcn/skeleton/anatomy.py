"""A standard body, on which the poses of different people and sensors can be compared."""

import numpy as np

from skelgcn.errors import InputError
from skelgcn.skeleton.layout import Layout

# For the bone that ends at each joint: its length in metres (about NTU RGB+D's median) and its direction
# when standing, on the right side. The body faces -z, with y up.
_BONES: dict[str, tuple[float, tuple[float, float, float]]] = {
    "mid_shoulder": (0.5, (0, 1, 0)),
    "hip_centre": (0.295, (0, -1, 0)),
    "spine": (0.22, (0, -1, 0)),
    "neck": (0.073, (0, 1, 0)),
    "head": (0.2, (0, 1, 0)),
    "shoulder": (0.163, (1, 0, 0)),
    "elbow": (0.232, (0.15, -1, 0)),
    "wrist": (0.23, (0, -1, -0.2)),
    "hand": (0.072, (0, -1, 0)),
    "thumb": (0.044, (0, -1, -1)),
    "hand_tip": (0.07, (0, -1, 0)),
    "hip": (0.08, (1, 0, 0)),
    "knee": (0.332, (0.08, -1, 0)),
    "ankle": (0.361, (0, -1, 0.1)),
    "foot": (0.116, (0, -0.5, -1)),
}


def has_anatomy(layout: Layout) -> bool:
    bones = (joint for index, joint in enumerate(layout.joints) if layout.parents[index] != index)
    return layout.dimensions == 3 and all(_bone(joint) in _BONES for joint in bones)


def bone_lengths(layout: Layout) -> np.ndarray:
    if not has_anatomy(layout):
        raise InputError(f"Layout {layout.name} has no standard bone lengths. Convert it to portable17.")
    lengths = np.array([_BONES.get(_bone(joint), (0.0,))[0] for joint in layout.joints], np.float32)
    if "neck" in layout.joints:
        lengths[layout.index("head")] -= lengths[layout.index("neck")]
    return lengths * (np.array(layout.parents) != np.arange(len(layout)))


def rest_directions(layout: Layout) -> np.ndarray:
    directions = np.array([_BONES.get(_bone(joint), (0, (0, 1, 0)))[1] for joint in layout.joints], float)
    directions[[joint.startswith("left_") for joint in layout.joints], 0] *= -1
    return directions / np.linalg.norm(directions, axis=-1, keepdims=True)


def join_bones(bones: np.ndarray, layout: Layout) -> np.ndarray:
    """Positions relative to the root, from (..., joints, 3) bones."""
    return np.stack([bones[..., layout.lineage(joint), :].sum(axis=-2) for joint in range(len(layout))], axis=-2)


def on_standard_body(poses: np.ndarray, seen: np.ndarray, layout: Layout) -> np.ndarray:
    """Keep each bone's direction and reset its length. Limbs that were not `seen` are put at rest."""
    bones = poses - poses[..., layout.parents, :]
    directions = bones / np.maximum(np.linalg.norm(bones, axis=-1, keepdims=True), 1e-6)
    directions = np.where((seen & seen[..., layout.parents])[..., None], directions, rest_directions(layout))
    rebuilt = poses[..., [layout.root], :] + join_bones(directions * bone_lengths(layout)[:, None], layout)
    return np.asarray(rebuilt * seen[..., [layout.root], None], np.float32)


def _bone(joint: str) -> str:
    return joint.removeprefix("left_").removeprefix("right_")
