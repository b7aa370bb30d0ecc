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


def joint_shares(checkpoint: Checkpoint, poses: Poses, label: int | None = None) -> tuple[Poses, np.ndarray]:
    """The actors as the model sees them, and (people, joints) shares that sum to 1.

    Each joint's term in a class's lead over the average class is its features times the lead's gradient. Where the
    classifier reads a mean over joints, that splits the lead exactly. The shares are the positive terms.
    """
    spec, features, logits = checkpoint.spec, [], []
    batch = pad_batch(covering_takes(poses, spec.adapter), torch.device("cpu"))
    for network, x in zip(checkpoint.networks, checkpoint.inputs(batch.clips), strict=True):
        if not isinstance(network, Network):
            raise InputError("Joints' shares can only be found for the built-in networks.")
        with torch.no_grad():
            features.append(network.encode(network.bodies(x), None).requires_grad_())
        logits.append(network.head(network.pool(features[-1])).sum(dim=0))
    fused = Ensemble([checkpoint]).fuse(logits)
    gradients = torch.autograd.grad(fused[fused.argmax() if label is None else label] - fused.mean(), features)
    terms = [(own.detach() * gradient).sum(dim=(1, 3)) for own, gradient in zip(features, gradients, strict=True)]
    points = spec.adapter.actors(poses).points
    lead = torch.stack(terms).view(-1, *points.shape[1:3]).sum(dim=0).clamp(min=0).numpy() * points[..., 3].any(axis=0)
    space = poses.space if isinstance(poses.space, Normalised) else World() if spec.space == "world" else Picture()
    actors = Poses(points[..., : spec.adapter.dimensions], points[..., 3], spec.layout, space, poses.fps)
    return actors, lead / max(lead.sum(), 1e-12)
