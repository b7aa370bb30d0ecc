"""What a recognizer says. Importable without torch."""

from dataclasses import asdict, dataclass, field
from typing import Any

from skelgcn.skeleton.poses import Identity

NO_PERSON = "no person"
IDLE = "idle"
UNKNOWN = "unknown"

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(frozen=True)
class Candidate:
    label: str
    index: int
    score: float


@dataclass(frozen=True)
class Segment:
    """A stretch of one person's action, in seconds."""

    person: Identity
    start: float
    end: float
    label: str
    score: float
    repetitions: int = 0


@dataclass(frozen=True)
class Reading:
    """What one person is doing now."""

    person: Identity
    label: str
    score: float
    top: list[Candidate]
    is_action: bool = False
    repetitions: int = 0
    """Of the person's current or latest repeated motion, whatever its label."""
    box: Box | None = None
    """In pixels if the picture's size is known, and otherwise in the source's own x and y."""


@dataclass(frozen=True)
class Prediction:
    """The label that best describes a clip, the likeliest classes, and when each action happened."""

    label: str
    top: list[Candidate] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    repetitions: int = 0
    """Of the main repeated motion, whatever its label."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
