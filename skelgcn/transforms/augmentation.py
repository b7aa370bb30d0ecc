"""Random changes to the geometry of a batch of clips."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from skelgcn.transforms.clips import Clips, rotation, transform
from skelgcn.transforms.stage import Draw, Phase, Stage


class Reshape(Stage):
    """Changes that hold for a whole clip."""

    phase = Phase.RESHAPE

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        amount, rig, count = self.augmentation, self.rig, len(clips.poses)
        if amount.mirror:
            chosen = draw.uniform(count, 1, 1, 1, 1) > 0
            poses, present = (torch.where(chosen, part.index_select(3, rig.mirrored), part) for part in clips[:2])
            is_x = torch.arange(3, device=poses.device) == 0
            clips = clips._replace(poses=torch.where(chosen & is_x, -poses, poses), present=present)
        if amount.limbs:
            stretch = amount.limbs * draw.uniform(count, 1, 1, len(rig.layout), 1) * rig.spatial
            clips = clips.moved(clips.poses + rig.joints(rig.bones(clips) * stretch))
        if not (amount.scale or any(amount.rotation) or amount.view):
            return clips
        matrices = torch.diag_embed(1 + amount.scale * draw.uniform(count, 3) * rig.spatial)
        for axis, limit in enumerate(amount.rotation):
            if limit and (axis == 2 or rig.layout.dimensions == 3):
                matrices = rotation(limit * draw.uniform(count), axis) @ matrices
        for axis in (1, 0) if amount.view else ():
            matrices = rotation(draw.whole(amount.view, count) * math.pi / 180, axis) @ matrices
        return clips._replace(poses=transform(clips.poses, matrices))


class DepthErrors(Stage):
    """A 3-D pose estimator's errors: a bias for each bone, a slow wander and jitter, all worst in depth.

    Depth is also stretched, is least sure in limbs that move, and makes the body lean towards the camera.
    """

    phase = Phase.RESHAPE

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        if not (amount := self.augmentation.sensor) or self.rig.layout.dimensions == 2:
            return clips
        count, frames, people, joints, _ = clips.poses.shape
        depth = torch.arange(3, device=clips.poses.device) == 2
        strength = amount * (1 + 2 * depth)

        def level() -> Tensor:
            return draw.uniform(count, 1, 1, 1, 1).abs()

        def wander(points: int, turns: int = 4) -> Tensor:
            return draw.wander(count, frames, people * points * 3, turns).unflatten(-1, (people, points, 3))

        bones = self.rig.bones(clips)
        lengths = bones.norm(dim=-1, keepdim=True)
        restless = F.normalize(bones, dim=-1).var(dim=1, keepdim=True, correction=0).sum(-1, keepdim=True).sqrt()
        error = (
            0.07 * draw.normal(count, 1, people, joints, 3)
            + 0.06 * level() * wander(joints)
            + 0.5 * level().square() * depth * restless * wander(joints, turns=10)
            + 0.05 * level().square() * draw.normal(*bones.shape)
        )
        flattening = 1 + depth * amount * (level() - 0.5)
        stretch = (0.3 * depth * amount * draw.normal(count, 1, people, joints, 1)).exp()
        bones = F.normalize(bones * flattening * stretch + strength * lengths * error, dim=-1) * lengths
        bones = transform(bones, rotation(amount * (0.15 - 0.6 * level().flatten()), axis=0))
        root = clips.poses[:, :, :, self.rig.root].unsqueeze(3)
        drift = 0.04 * level() * wander(1) + 0.01 * level() * draw.normal(*root.shape)
        root = root * flattening + strength * (drift - drift[:, -1:])
        return clips.moved(root + self.rig.joints(bones))


STAGES = (Reshape, DepthErrors)
