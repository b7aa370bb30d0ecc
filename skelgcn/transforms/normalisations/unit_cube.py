"""Map each axis to [-1, 1] by its extremes over the clip, after any augmentation."""

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.normalisations.aligned import Centre
from skelgcn.transforms.stage import Draw, Phase, Stage


class FitUnitCube(Stage):
    phase = Phase.REFIT

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        missing = clips.present == 0
        low = clips.poses.masked_fill(missing, 1e9).amin(dim=(1, 2, 3), keepdim=True)
        high = clips.poses.masked_fill(missing, -1e9).amax(dim=(1, 2, 3), keepdim=True)
        return clips.moved(2 * (clips.poses - low) / (high - low).clamp(min=1e-6) - 1)


STAGES = (Centre, FitUnitCube)
