"""A padded batch of clips, and the skeleton's constants as tensors."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from skelgcn.skeleton.layout import Layout


class Clips(NamedTuple):
    poses: Tensor
    """(clips, frames, people, joints, 3): x, y, and z or a score."""
    present: Tensor
    """(clips, frames, people, joints, 1): 1 for a joint that was seen."""
    times: Tensor | None = None
    """(clips, frames): where each frame lies, in the model's frames. None if frame n lies at n. Padding lies far on."""
    horizon: int = 0
    """With `times`: how many of the model's frames hold the longest clip."""
    duration: Tensor | None = None
    """With `times`: (clips, 1) lengths in the model's frames, where the last recorded frame is not the end."""
    normalised: bool = False
    """Another toolkit has already applied the model's normalisation."""
    solid: Tensor | None = None
    """(clips,): which clips are still 3-D, while a model of pictures trains."""

    @classmethod
    def of(cls, points: Tensor, **facts: object) -> "Clips":
        """From (clips, frames, people, joints, 4), where the last number says whether the joint was seen."""
        return cls(points[..., :3], points[..., 3:], **facts)  # type: ignore[arg-type]

    def person_lengths(self) -> Tensor:
        """(clips, people): where each person's empty tail begins, and at least 1."""
        count = torch.arange(1, self.poses.shape[1] + 1, device=self.poses.device).view(1, -1, 1)
        return (self.present.amax(dim=(3, 4)) * count).amax(dim=1).clamp(min=1).long()

    def lengths(self) -> Tensor:
        """(clips, 1), in recorded frames."""
        return self.person_lengths().amax(dim=1, keepdim=True)

    def durations(self) -> Tensor:
        """(clips, 1), in the model's frames."""
        if self.times is None:
            return self.lengths()
        return self.times.gather(1, self.lengths() - 1).round().long() + 1 if self.duration is None else self.duration

    def take(self, frames: Tensor) -> "Clips":
        """Pick (clips, n) recorded frames, or (clips, n, people) to pick for each person. Past the end is empty."""
        frames = frames.unsqueeze(-1) if frames.ndim == 2 else frames
        clips, length, people = self.poses.shape[:3]
        clip = torch.arange(clips, device=frames.device).view(-1, 1, 1)
        rows = (clip * length + frames.clamp(max=length - 1)) * people + torch.arange(people, device=clip.device)
        inside = (frames < length)[..., None, None]
        poses, present = (tensor.flatten(0, 2)[rows] * inside for tensor in self[:2])
        return self._replace(poses=poses, present=present, times=None)

    def at(self, moments: Tensor, blend_gaps: bool = False) -> "Clips":
        """Poses at (clips, n) moments: interpolated, held at the ends, and never blended with a missing joint.

        Every change of frame rate on the way to a network happens here.
        """
        last = self.lengths() - 1
        if self.times is None:
            position = moments.clamp(min=0).minimum(last)
            before = position.long()
            share = position - before
        else:  # Counted, because ONNX has no search.
            before = ((self.times.unsqueeze(1) <= moments.unsqueeze(2)).sum(dim=2) - 1).clamp(min=0).minimum(last)
            early, late = self.times.gather(1, before), self.times.gather(1, (before + 1).minimum(last))
            share = ((moments - early) / (late - early).clamp(min=1e-6)).clamp(0, 1)
        first, second = self.take(before), self.take((before + 1).minimum(last))
        share = share[..., None, None, None]
        if not blend_gaps:
            share = torch.where(first.present * second.present > 0, share, (share >= 0.5).to(share.dtype))
        present = first.present + share * (second.present - first.present)
        return first._replace(
            poses=first.poses + share * (second.poses - first.poses), present=present.gt(0).to(present.dtype)
        )

    def whole_people(self) -> "Clips":
        """The same clips, in which a joint counts as present whenever its person is."""
        return self._replace(present=self.present.amax(dim=3, keepdim=True).expand_as(self.present))

    def moved(self, poses: Tensor) -> "Clips":
        """The same clips with new coordinates. Missing joints stay at zero."""
        return self._replace(poses=poses * self.present)


class Rig(nn.Module):
    """A layout's tables, kept on the device so that no step has to copy one there."""

    parents: Tensor
    bone_parents: Tensor
    mirrored: Tensor
    ancestry: Tensor
    spatial: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, self.root = layout, layout.root
        ancestry = torch.zeros(len(layout), len(layout))
        for joint in range(len(layout)):
            ancestry[joint, layout.lineage(joint)] = 1
        tables = {
            "parents": torch.tensor(layout.parents),
            "bone_parents": torch.tensor(layout.bone_parents),
            "mirrored": torch.tensor(layout.mirrored),
            "ancestry": ancestry,
            "spatial": torch.arange(3) < layout.dimensions,  # The channels that are not a score.
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def bones(self, clips: Clips) -> Tensor:
        """Each joint minus its parent, and zero if either is missing."""
        both = clips.present * clips.present.index_select(3, self.parents)
        return (clips.poses - clips.poses.index_select(3, self.parents)) * both

    def joints(self, bones: Tensor) -> Tensor:
        """Positions relative to the root, from bones."""
        return torch.einsum("wv,ntmvc->ntmwc", self.ancestry, bones)

    def path(self, clips: Clips, joint: str) -> Tensor:
        """The first person's joint, (clips, frames, 3)."""
        return clips.poses[:, :, 0, self.layout.index(joint)]

    def first_seen(self, clips: Clips, *joints: str) -> list[Tensor]:
        """The first person's joints, (clips, 3) each, in the first frame that shows them all."""
        seen = torch.stack([clips.present[:, :, 0, self.layout.index(joint)] for joint in joints]).amin(dim=0)
        return [first(self.path(clips, joint), seen) for joint in joints]


def first(values: Tensor, seen: Tensor) -> Tensor:
    """Of (clips, frames, 3) values, each clip's first that was seen."""
    return (values * seen * (seen.cumsum(dim=1) == 1)).sum(dim=1)


def transform(poses: Tensor, matrices: Tensor) -> Tensor:
    """Apply one (3, 3) matrix to each clip's points."""
    return (poses.flatten(1, 3) @ matrices.transpose(1, 2)).view(poses.shape)


def rotation(angles: Tensor, axis: int) -> Tensor:
    matrices = torch.eye(3, device=angles.device).repeat(len(angles), 1, 1)
    one, other = (axis + 1) % 3, (axis + 2) % 3
    matrices[:, one, one] = matrices[:, other, other] = angles.cos()
    matrices[:, other, one] = angles.sin()
    matrices[:, one, other] = -angles.sin()
    return matrices
