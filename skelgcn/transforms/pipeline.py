"""The one path from actors' poses to a network's input, for training, evaluation, the camera and ONNX."""

from torch import Tensor, nn

from skelgcn.errors import InputError
from skelgcn.plugins import NORMALISATIONS, SAMPLINGS
from skelgcn.skeleton.layout import Layout
from skelgcn.transforms import augmentation as augmentations
from skelgcn.transforms import filming
from skelgcn.transforms.clips import Clips, Rig
from skelgcn.transforms.recipe import Augmentation, ModelSpace, Preprocessing, stream_parts
from skelgcn.transforms.stage import Draw, Phase, Stage
from skelgcn.transforms.streams import Streams


def stage_kinds(recipe: Preprocessing) -> list[type[Stage]]:
    modules = [*map(NORMALISATIONS.load, recipe.normalisations), SAMPLINGS.load(recipe.sampling)]
    kinds = [kind for module in modules for kind in module.STAGES]
    return kinds if any(issubclass(kind, Streams) for kind in kinds) else [*kinds, Streams]


def needed_space(recipe: Preprocessing) -> ModelSpace | None:
    return next((kind.space for kind in stage_kinds(recipe) if kind.space), None)


class Pipeline(nn.Module):
    """`layout.dimensions` is that of the network's input."""

    def __init__(self, layout: Layout, recipe: Preprocessing, augmentation: Augmentation | None = None) -> None:
        super().__init__()
        if (space := needed_space(recipe)) and (space == "world") != (layout.dimensions == 3):
            raise InputError(f"Normalisation '{recipe.normalisation}' does not suit {layout.dimensions}-D poses.")
        self.rig, self.recipe = Rig(layout), recipe
        kinds = [*stage_kinds(recipe), *((*filming.STAGES, *augmentations.STAGES) if augmentation else ())]
        kinds.sort(key=lambda kind: kind.phase)
        self.stages = nn.ModuleList(kind(self.rig, recipe, augmentation or Augmentation()) for kind in kinds)

    def forward(self, clips: Clips, streams: list[str], draw: Draw | None = None) -> list[Tensor]:
        """(clips, frames, people, joints, channels) for each stream."""
        draw = (draw or Draw())._replace(device=clips.poses.device)
        for stage in self.stages:
            if isinstance(stage, Streams):
                clips = stage(clips, draw, streams)
            elif not (clips.normalised and stage.phase == Phase.NORMALISE):
                clips = stage(clips, draw)
        return self._apart(clips, streams)

    def derive(self, clips: Clips, streams: list[str]) -> list[Tensor]:
        """The streams of joints that have already been through the other stages."""
        (stage,) = (stage for stage in self.stages if isinstance(stage, Streams))
        return self._apart(stage(clips, Draw(), streams), streams)

    def _apart(self, clips: Clips, streams: list[str]) -> list[Tensor]:
        return list(clips.poses.split([3 * len(stream_parts(stream)) for stream in streams], dim=-1))
