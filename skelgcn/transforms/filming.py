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
            distance = 2.5 * 7 ** draw.share(count, 1, 1, 1, 1)  # In body radii: about 1 to 8 m.
            distance = distance - centres[..., 2:].sub(centres[:, -1:, ..., 2:]).amin(dim=1, keepdim=True) / radius
            filmed = torch.where(spatial, points / (1 + points[..., 2:] / distance).clamp(min=0.4), 1)
            clips = clips.moved(torch.where(clips.solid.view(-1, 1, 1, 1, 1), filmed, clips.poses))._replace(solid=None)
        centres, radius = _centres_and_radius(clips, axes=2)
        follows = (draw.share(count, 1, 1, 1, 1) < 0.33 * amount) * (2 * draw.share(count, 1, 1, 1, 2)).clamp(max=1)
        moves = amount * (draw.share(count, 1, 1, 1, 1) < 0.3) * draw.share(count, 1, 1, 1, 1)
        path = draw.wander(count, frames, 3, turns=3)[:, :, None, None]
        shift = 0.5 * moves * radius * path[..., :2] - follows * (centres - centres[:, -1:])[..., :2]
        # Some sources give every pose about its root, as MediaPipe's world landmarks are.
        root = slice(self.rig.root, self.rig.root + 1)
        is_rooted = draw.share(count, 1, 1, 1, 1) < 0.1 * amount * clips.present[:, :, :1, root].amin(1, keepdim=True)
        shift = torch.where(is_rooted, (centres[:, -1:] - clips.poses[:, :, :1, root])[..., :2], shift)
        points = (clips.poses[..., :2] - centres[:, -1:, ..., :2] + shift) * (0.2 * moves * path[..., 2:]).exp()
        return clips.moved(torch.cat([points, clips.poses[..., 2:]], dim=-1))


class EstimatorErrors(Stage):
    """Jitter, joints that sit a little off, swapped sides, lost limbs, and a body cut off by the picture's edge."""

    phase = Phase.FILM
    limbs: Tensor
    parts: Tensor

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
        parts = [below("hand"), below("head"), below("knee"), below("wrist")]
        self.register_buffer("parts", torch.tensor(parts), persistent=False)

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
        # A hand errs with its wrist, which leaves the way that it points to be read.
        is_hand = self.parts[0].view(-1, 1) > 0
        error = torch.where(is_hand, error.index_select(3, self.rig.bone_parents) + 0.3 * error, error)
        poses = clips.poses + radius * error * self.rig.spatial

        is_leg = self.parts[2].view(1, 1, 1, -1, 1) > 0
        swaps = spells(2, 2.4)[:, :, None, None]
        swapped = torch.where(is_leg, swaps[..., :1] | swaps[..., 1:], swaps[..., 1:])
        poses, present = (
            torch.where(swapped, part.index_select(3, self.rig.mirrored), part) for part in (poses, clips.present)
        )

        clips = clips._replace(present=present).moved(poses)
        middles = clips.poses.sum(dim=1, keepdim=True) / present.sum(dim=1, keepdim=True).clamp(min=1)
        ranges = (((poses - middles).abs() * present * self.rig.spatial) / radius).amax(dim=(1, 2, 4))
        # A limb on the far side is often hidden throughout. One that moves or is raised may be what the label means.
        heights = middles[:, 0, 0, :, 1]
        is_raised = (heights < heights.index_select(1, self.rig.bone_parents)) * self.parts[3]
        is_still = ((ranges + is_raised).unsqueeze(1) * self.limbs).amax(dim=2) < 0.35
        hidden = spells(len(self.limbs), 2.3) | (is_still & (draw.share(*is_still.shape) < 0.07 * amount)).unsqueeze(1)
        lacking = torch.cat([draw.share(count, 1) < share * amount for share in (0.3, 0.04)], dim=1)
        lost = hidden.to(poses.dtype) @ self.limbs + (lacking.to(poses.dtype) @ self.parts[:2]).unsqueeze(1)
        kept = (lost[:, :, None, :, None] == 0) & (poses[..., 1:2] < self._lower_edge(clips, ranges, radius, draw))
        return clips._replace(present=present * kept).moved(poses)

    def _lower_edge(self, clips: Clips, ranges: Tensor, radius: Tensor, draw: Draw) -> Tensor:
        """Anywhere from the chest down, but seldom so high that a label must be guessed from unseen limbs."""
        count, radius = len(ranges), radius.flatten()
        seen = clips.present.sum(dim=(1, 2, 4))
        heights = clips.poses[..., 1].sum(dim=(1, 2)) / seen.clamp(min=1)
        top, bottom = heights.masked_fill(seen == 0, 1e9).amin(dim=1), heights.masked_fill(seen == 0, -1e9).amax(dim=1)
        edge = top + (bottom - top) * (0.25 + 0.8 * draw.share(count) ** 1.5)
        busy_hands = heights.masked_fill(ranges * self.parts[3] < 0.25, 1e9).amin(dim=1)
        edge = torch.where(busy_hands < bottom, edge.maximum(busy_hands + 0.2 * radius), edge)
        still_legs = (ranges * self.parts[2]).amax(dim=1) < 0.35
        chance = torch.where(still_legs, 0.55, 0.15) * self.augmentation.estimator
        is_cut = (draw.share(count) < chance) & (bottom - top > 2.2 * radius)  # Only those who are upright.
        edge = torch.where(still_legs, edge, edge.maximum((top + 2 * bottom) / 3))
        return torch.where(is_cut, edge, math.inf).view(-1, 1, 1, 1, 1)


STAGES = (Camera, EstimatorErrors)
