"""Several streams' networks as one module of joints."""

from einops import rearrange
from torch import Tensor, nn

from skelgcn.inference.checkpoint import Ensemble
from skelgcn.transforms.clips import Clips


class FromJoints(nn.Module):
    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        self.ensemble = ensemble

    def forward(self, x: Tensor) -> Tensor:
        poses = rearrange(x, "n c t v m -> n t m v c")
        # Centring leaves a real joint at zero, so here only whole people count as missing.
        clips = Clips(poses, poses.abs().amax(dim=-1, keepdim=True).gt(0).to(x.dtype)).whole_people()
        inputs = self.ensemble.checkpoints[0].pipeline.derive(clips, self.ensemble.streams)
        return self.ensemble.fuse(
            [network.logits(own) for network, own in zip(self.ensemble.networks, inputs, strict=True)]
        )
