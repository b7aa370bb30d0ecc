"""The streams: joints, bones, and the motion of each."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.recipe import stream_parts
from skelgcn.transforms.stage import Draw, Phase, Stage


class Streams(Stage):
    """Gives the `streams` side by side, as channels. A difference with a missing joint is zero."""

    phase = Phase.DERIVE

    def forward(self, clips: Clips, draw: Draw, streams: list[str] | None = None) -> Clips:
        parts = [self._derive(clips, part) for stream in streams or ["joint"] for part in stream_parts(stream)]
        return clips._replace(poses=torch.cat(parts, dim=-1) if len(parts) > 1 else parts[0])

    def difference(self, first: Clips, second: Clips) -> Tensor:
        return self.with_mean_scores(first, second) * first.present * second.present

    def with_mean_scores(self, first: Clips, second: Clips) -> Tensor:
        difference = first.poses - second.poses
        if self.rig.layout.dimensions == 3:
            return difference
        return torch.where(self.rig.spatial, difference, (first.poses + second.poses) / 2)

    def lengths(self, clips: Clips) -> Tensor | int:
        return clips.poses.shape[1]

    def _derive(self, clips: Clips, part: str) -> Tensor:
        derived = clips
        if part.startswith("bone"):
            parents = Clips(
                clips.poses.index_select(3, self.rig.bone_parents), clips.present.index_select(3, self.rig.bone_parents)
            )
            derived = Clips(self.difference(clips, parents), clips.present * parents.present)
        if not part.endswith("motion"):
            return derived.poses
        following = Clips(F.pad(derived.poses[:, 1:], (0,) * 7 + (1,)), F.pad(derived.present[:, 1:], (0,) * 7 + (1,)))
        frames = clips.poses.shape[1]
        has_successor = torch.arange(1, frames + 1, device=clips.poses.device) < self.lengths(clips)
        return self.difference(following, derived) * has_successor.view(-1, frames, 1, 1, 1)
