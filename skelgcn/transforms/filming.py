"""For models of pictures: a random camera on 3-D poses, and what a pose estimator then makes of the picture."""

import math

import torch
from torch import Tensor

from skelgcn.transforms.clips import Clips, Rig, rotation, transform
from skelgcn.transforms.recipe import Augmentation, Preprocessing
from skelgcn.transforms.stage import Draw, Phase, Stage


def _centres_and_radius(clips: Clips, axes: int) -> tuple[Tensor, Tensor]:
    """The body's centre in each frame, (clips, frames, 1, 1, 3), and its mean radius, (clips, 1, 1, 1, 1)."""
    spatial = torch.arange(3, device=clips.poses.device) < axes
    seen = clips.present.sum(dim=(2, 3), keepdim=True)
    centres = clips.poses.sum(dim=(2, 3), keepdim=True) / seen.clamp(min=1) * spatial
    spread = ((clips.poses - centres) * clips.present * spatial).square().sum(dim=(1, 2, 3, 4), keepdim=True)
    return centres, (spread / seen.sum(dim=1, keepdim=True).clamp(min=1)).sqrt().clamp(min=1e-6)


class Camera(Stage):
    """Films the clips that are 3-D, whose axes are already the picture's. Any clip's camera may follow or shake."""

    phase = Phase.FILM

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        if not (amount := self.augmentation.camera) or self.rig.layout.dimensions == 3:
            return clips
        count, frames = clips.poses.shape[:2]
        spatial = self.rig.spatial
        if clips.solid is not None:
            centres, radius = _centres_and_radius(clips, axes=3)
            points = (clips.poses - centres[:, -1:]) / radius
            # Most cameras are roughly in front, and the rest are anywhere.
            heading = torch.where(draw.share(count) < 0.5, 0.6 * draw.normal(count), math.pi * draw.uniform(count))
            points = transform(
                points, rotation(amount * (0.1 + 0.2 * draw.normal(count)), 0) @ rotation(amount * heading, 1)
            )
            distance = 4 * 4 ** draw.share(count, 1, 1, 1, 1)  # In body radii: about 2 to 8 m.
            filmed = torch.where(spatial, points / (1 + points[..., 2:] / distance).clamp(min=0.4), 1)
            clips = clips.moved(torch.where(clips.solid.view(-1, 1, 1, 1, 1), filmed, clips.poses))._replace(solid=None)
        centres, radius = _centres_and_radius(clips, axes=2)
        follows = (draw.share(count, 1, 1, 1, 1) < 0.4 * amount) * (2 * draw.share(count, 1, 1, 1, 2)).clamp(max=1)
        moves = amount * (draw.share(count, 1, 1, 1, 1) < 0.3) * draw.share(count, 1, 1, 1, 1)
        path = draw.wander(count, frames, 3, turns=3)[:, :, None, None]
        shift = 0.5 * moves * radius * path[..., :2] - follows * (centres - centres[:, -1:])[..., :2]
        points = (clips.poses[..., :2] - centres[:, -1:, ..., :2] + shift) * (0.1 * moves * path[..., 2:]).exp()
        return clips.moved(torch.cat([points, clips.poses[..., 2:]], dim=-1))


class EstimatorErrors(Stage):
    """Jitter, joints that sit a little off, swapped sides, lost limbs, and a body cut off by the picture's edge."""

    phase = Phase.FILM
    limbs: Tensor
    crops: Tensor

    def __init__(self, rig: Rig, recipe: Preprocessing, augmentation: Augmentation) -> None:
        super().__init__(rig, recipe, augmentation)

        def below(*ends: str) -> list[float]:
            """1 for the joints that are, or hang from, one whose name has such an end."""
            layout = rig.layout
            return [
                float(
                    any(layout.joints[j].endswith(ends) for j in layout.lineage(joint) if j != rig.root or j == joint)
                )
                for joint in range(len(layout))
            ]

        sides = [f"{side}_{joint}" for side in ("left", "right") for joint in ("elbow", "wrist", "knee")]
        self.register_buffer("limbs", torch.tensor([below(side) for side in sides]), persistent=False)
        crops = [below("hand"), below("ankle"), below("knee"), below("hip"), below("head")]
        self.register_buffer("crops", torch.tensor(crops), persistent=False)

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        if not (amount := self.augmentation.estimator) or self.rig.layout.dimensions == 3:
            return clips
        count, frames, people, joints, _ = clips.poses.shape

        def level() -> Tensor:
            return amount * draw.share(count, 1, 1, 1, 1).square()

        def spells(values: int, rarity: float) -> Tensor:
            """(clips, frames, values): true now and then, for some frames at a time."""
            return draw.wander(count, frames, values, turns=8) + draw.normal(count, 1, values) > rarity / amount**0.5

        radius = _centres_and_radius(clips, axes=2)[1]
        wander = draw.wander(count, frames, people * joints * 3, turns=6).unflatten(-1, (people, joints, 3))
        error = 0.04 * amount * draw.normal(count, 1, people, joints, 3) + 0.06 * level() * wander
        error = error + 0.05 * level() * draw.normal(*clips.poses.shape)
        poses = clips.poses + radius * error * self.rig.spatial

        is_leg = self.crops[2].view(1, 1, 1, -1, 1) > 0
        swaps = spells(2, 2.4)[:, :, None, None]
        swapped = torch.where(is_leg, swaps[..., :1] | swaps[..., 1:], swaps[..., 1:])
        poses, present = (
            torch.where(swapped, part.index_select(3, self.rig.mirrored), part) for part in (poses, clips.present)
        )

        # Only legs that hardly move are cut off, so that no label has to be guessed from a part that was not seen.
        leg_range = ((poses - poses.mean(dim=1, keepdim=True)).abs() * present * is_leg * self.rig.spatial).amax(
            dim=(1, 2, 3, 4)
        )
        chance = torch.where(leg_range < 0.35 * radius.flatten(), 0.5, 0.1).unsqueeze(1) * amount
        height = draw.share(count, 1)
        cut = [
            draw.share(count, 1) < 0.4 * amount,
            height < 0.08 + chance,
            height < 0.9 * chance,
            height < 0.5 * chance,
        ]
        cropped = torch.cat([*cut, draw.share(count, 1) < 0.04 * amount], dim=1).to(poses.dtype) @ self.crops
        lost = spells(len(self.limbs), 2.3).to(poses.dtype) @ self.limbs + cropped.unsqueeze(1)
        return clips._replace(present=present * (lost[:, :, None, :, None] == 0)).moved(poses)


STAGES = (Camera, EstimatorErrors)
