"""Each joint's share in a prediction."""

import numpy as np
import torch

from skelgcn.errors import InputError
from skelgcn.inference.checkpoint import Checkpoint, Ensemble
from skelgcn.models.network import Network
from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import Normalised, Picture, World
from skelgcn.transforms.batches import pad_batch
from skelgcn.transforms.takes import covering_takes


@torch.inference_mode()
def joint_shares(checkpoint: Checkpoint, poses: Poses, label: int | None = None) -> tuple[Poses, np.ndarray]:
    """The actors as the model sees them, and (people, joints) shares that sum to 1.

    The classifier is linear in the mean over joints, so a class's lead over the average class splits exactly
    into a term for each joint. The shares are the positive terms.
    """
    spec, terms = checkpoint.spec, []
    batch = pad_batch(covering_takes(poses, spec.adapter), torch.device("cpu"))
    for network, x in zip(checkpoint.networks, checkpoint.inputs(batch.clips), strict=True):
        if not isinstance(network, Network):
            raise InputError("Joints' shares can only be found for the built-in networks.")
        by_joint = network.head(network.encode(network.bodies(x), None).mean(dim=1))
        terms.append(by_joint.unflatten(0, (len(x), -1)).sum(dim=0))
    fused = Ensemble([checkpoint]).fuse(terms)
    label = int(fused.sum(dim=(0, 1)).argmax()) if label is None else label
    points = spec.adapter.actors(poses).points
    lead = (fused[..., label] - fused.mean(dim=-1)).clamp(min=0).numpy() * points[..., 3].any(axis=0)
    space = poses.space if isinstance(poses.space, Normalised) else World() if spec.space == "world" else Picture()
    actors = Poses(points[..., : spec.adapter.dimensions], points[..., 3], spec.layout, space, poses.fps)
    return actors, lead / max(lead.sum(), 1e-12)
