"""What a user may have to say about their files."""

from dataclasses import dataclass
from typing import Literal

from skelgcn.errors import InputError, unknown


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    layout: str | None = None
    """Layout of your own keypoints: a name, or a YAML file."""
    labels: str | None = None
    """A table of files or time ranges and their labels, instead of class folders."""
    folders: str | None = None
    """What the last folders above each file are, such as class/person or person/class. Write _ to pass one over."""
    exclude: str | None = None
    """A list of clips to leave out, such as NTU's list of missing skeletons."""
    fps: float | None = None
    """Frame rate of keypoint files. The default is what a file states, and otherwise 30."""
    size: tuple[int, int] | None = None
    """Width and height of the picture that the keypoints are in."""
    space: Literal["picture", "world"] | None = None
    """Whether keypoints are positions in a picture or in 3-D. The default follows from the layout."""
    up: Literal["x", "-x", "y", "-y", "z", "-z"] | None = None
    """The axis that points up, such as z or --up=-y. The default is -y in a picture and from MediaPipe, otherwise y."""
    people: int = 1
    """Most people to track in a video."""
    pose_rate: float = 12.0
    """Poses estimated in each second of a video. Those of the frames between are interpolated."""

    def __post_init__(self) -> None:
        if self.size is not None:
            if len(self.size) != 2 or min(self.size) <= 0:
                raise InputError("--size takes a width and a height, both above 0.")
            object.__setattr__(self, "size", tuple(self.size))
        if self.fps is not None and not 0.1 <= self.fps <= 10_000:
            raise InputError("--fps must be from 0.1 to 10,000.")
        if not 1 <= self.pose_rate <= 10_000:
            raise InputError("--pose_rate must be from 1 to 10,000.")
        for name, valid in (("space", ("picture", "world")), ("up", ("x", "-x", "y", "-y", "z", "-z"))):
            if getattr(self, name) not in (None, *valid):
                raise unknown(f"--{name}", getattr(self, name), valid)
