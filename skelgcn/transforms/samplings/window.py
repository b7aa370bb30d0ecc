"""The last `seconds` at a fixed rate. A window is cut first, and then normalised alone, in training as it is live."""

from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw, Phase, Stage


class Window(Stage):
    phase = Phase.RETIME

    def forward(self, clips: Clips, draw: Draw) -> Clips:
        step = self.steps(clips)
        if clips.times is not None:
            return clips.at(step.expand(clips.poses.shape[0], -1))
        # Frames that are at the model's rate already, as an exported classifier takes them, give their middle window.
        spare = clips.lengths() - self.recipe.frames
        start = spare.clamp(min=0) * ((draw.sample + 0.5) / draw.samples) + spare.clamp(max=0)
        return clips.take((start.round().long() + step).clamp(min=0))


STAGES = (Window,)
