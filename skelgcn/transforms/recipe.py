"""How clips are prepared for a network. Importable without torch; docs/data.md defines each choice."""

from dataclasses import dataclass
from typing import Literal

from skelgcn.errors import InputError, unknown
from skelgcn.plugins import ACTORS, NORMALISATIONS, SAMPLINGS

ModelSpace = Literal["world", "picture", "shares"]
"""What a model reads: 3-D with y up; a picture on one scale with y down; or shares of its width and height."""

STREAMS = {"joint": 0.6, "bone": 0.6, "joint_motion": 0.4, "bone_motion": 0.4}
"""Each stream, and its weight in the authors' fusion."""


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """Saved in the checkpoint, and applied wherever the checkpoint is used."""

    actors: str = "motion"
    """How the people are chosen from the recorded bodies."""
    people: int = 2
    """Person slots."""
    lenient: bool = False
    """Take an estimator's poses as they are, and layouts that lack some joints. The model must have learnt to."""
    normalisation: str = "body"
    """How position, orientation and size are removed. Several are joined by +."""
    sampling: str = "uniform"
    """How a clip of any length becomes `frames` frames. 'window' makes a live model."""
    frames: int = 64
    """Frames that the network sees."""
    samples: int = 1
    """Temporal samples of a clip whose scores are averaged in evaluation."""
    seconds: float = 3.0
    """Length of the window that is classified live."""

    def __post_init__(self) -> None:
        for name in ("people", "frames", "samples", "seconds"):
            if not 0 < getattr(self, name) <= 10_000:
                raise InputError(f"preprocessing.{name} must be above 0 and at most 10,000.")
        ACTORS.check(self.actors)
        SAMPLINGS.check(self.sampling)
        for name in self.normalisations:
            NORMALISATIONS.check(name)

    @property
    def normalisations(self) -> list[str]:
        return self.normalisation.split("+")

    @property
    def on_windows(self) -> bool:
        """The model sees the last few seconds at a fixed rate, and not whole clips."""
        return self.sampling == "window"

    @property
    def window_rate(self) -> float:
        return self.frames / self.seconds


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Drawn afresh for each training clip."""

    rotation: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Largest angles about x, y and z, in radians. Image coordinates turn about z only."""
    scale: float = 0.0
    """Largest relative change of size, for each axis."""
    mirror: bool = False
    """Swap left and right in half of the clips."""
    crop: float = 1.0
    """Smallest share of a clip that 'uniform' and 'resize' sampling keep."""
    warp: float = 0.0
    """How unevenly time may run in 'uniform' sampling: the spread of the logarithm of its pace."""
    speed: float = 0.0
    """Largest relative change of speed in 'window' sampling."""
    entry: float = 0.0
    """Share of windows in which the person comes into view part of the way through."""
    limbs: float = 0.0
    """Largest relative change of each bone's length."""
    sensor: float = 0.0
    """Strength of the errors that a single camera makes in bone directions, mostly in depth."""
    camera: float = 0.0
    """For a model of pictures: how freely a camera is placed round 3-D poses, and moved, from 0 to 1."""
    estimator: float = 0.0
    """For a model of pictures: strength of an estimator's jitter, swapped sides, lost limbs and cropping."""
    view: int = 0
    """CTR-GCN on NW-UCLA: largest whole-degree angles about y, then x."""
    window: int | None = None
    """ST-GCN on Kinetics: frames of a random window out of the padded clip."""
    move: bool = False
    """ST-GCN on Kinetics: a turn, zoom and shift that change through the clip."""

    def __post_init__(self) -> None:
        if not 0 < self.crop <= 1:
            raise InputError("augmentation.crop must be above 0 and at most 1.")


def stream_parts(stream: str) -> list[str]:
    """'joint+bone' feeds two streams to one network, as channels."""
    parts = stream.lower().replace("-", "_").split("+")
    for part in parts:
        if part not in STREAMS:
            raise unknown("stream", part, STREAMS)
    return parts


def stream_name(stream: str) -> str:
    return "+".join(stream_parts(stream))


def fusion_weight(stream: str) -> float:
    return max(STREAMS[part] for part in stream_parts(stream))
