"""SGN and CTR-GCN: centre on the first frame's spine."""

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.normalisations.aligned import Centre
from skelgcn.transforms.stage import Draw

ACTORS = "tracks"
"""The choice of actors that goes with it, for raw clips."""


class CentreWholePeople(Centre):
    """Only absent people stay at zero. A lone missing joint moves with the rest."""

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        return super().forward(clips.whole_people(), draw)


STAGES = (CentreWholePeople,)
