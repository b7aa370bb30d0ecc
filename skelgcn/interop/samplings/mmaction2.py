"""mmaction2: as pyskl, but its seeded test frames take one random number fewer."""

from skelgcn.interop.samplings._shared import EvenFrames
from skelgcn.interop.samplings.pyskl import Bins, EarlyStreams


class UncroppedBins(Bins):
    draws_crop = False


STAGES = (EvenFrames, EarlyStreams, UncroppedBins)
