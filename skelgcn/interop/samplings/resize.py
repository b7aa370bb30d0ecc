"""CTR-GCN on NTU: a crop of the clip, resized linearly."""

from skelgcn.interop.samplings._shared import EvenFrames, UnmaskedStreams
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Phase, Stage


class Resize(Stage):
    phase = Phase.SAMPLE

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        length, frames, crop = clips.lengths(), self.recipe.frames, self.augmentation.crop
        if draw.generator is None:
            start, kept = length // 40, length - 2 * (length // 40)
        else:
            kept = ((crop + (1 - crop) * draw.share(len(length), 1)) * length).long().clamp(min=frames).minimum(length)
            start = (draw.share(len(length), 1) * (length - kept + 1)).long()
        position = ((self.steps(clips) + 0.5) * kept / frames - 0.5).clamp(min=0).minimum(kept - 1)
        return clips.at(start + position, blend_gaps=True)


STAGES = (EvenFrames, Resize, UnmaskedStreams)
