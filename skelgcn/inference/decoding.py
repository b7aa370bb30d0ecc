"""The settings by which a model's scores become steady labels and segments. Needs no torch."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from skelgcn.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Decoder:
    """Times are in seconds."""

    step: float = 0.1
    """Between two looks at a person."""
    warm_up: float = 0.3
    """How long a person is in view before the first look."""
    smoothing: float = 0.15
    favour: dict[str, float] = field(default_factory=dict)
    """What some classes' scores are multiplied by."""
    threshold: float = 0.6
    """The smoothed score at which an action is named."""
    hold: float = 0.35 / 0.6
    """The share of the threshold under which its score must fall to end it."""
    confirm: float = 0.19
    """How long a new label must last before it is shown."""
    lag: float = 0.4
    """By how much labels trail the motion. Segments are moved this much earlier."""
    shortest_segment: float = 0.29
    first_guess: float = 0.59
    """A label that gives way to another action this soon was a first guess at that action."""
    still_range: float = 0.0
    """For a model with no class for rest: a body whose joints move less than this share of its radius is idle."""
    longest_clip: float = 10.5
    """For a model of whole clips: a longer recording is divided into segments."""
    shortest_by_class: dict[str, float] = field(default_factory=dict)
    """Longer minimums for some classes. Training sets them from time ranges."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if isinstance(value, dict) == (setting.type is float):
                kind = "a number" if setting.type is float else 'a number for each class, as in {"wave": 2}'
                raise InputError(f"decoder.{setting.name} must be {kind}.")
            numbers = value.values() if isinstance(value, dict) else [value]
            if not all(isinstance(own, int | float) and 0 <= own < math.inf for own in numbers):
                raise InputError(f"decoder.{setting.name} must be a number, and not negative.")
        if not 0 < self.threshold <= 1:
            raise InputError("The threshold must be above 0 and at most 1.")
        if self.step < 0.01:
            raise InputError("decoder.step must be at least 0.01.")

    @classmethod
    def usual(cls, on_windows: bool, **changes: Any) -> "Decoder":
        """Models of whole clips are larger, so they look less often, and they need more to look at."""
        usual: dict[str, Any] = {} if on_windows else {"step": 0.25, "warm_up": 1.0}
        return cls(**usual | changes)

    @property
    def confirming_steps(self) -> int:
        return math.ceil(self.confirm / self.step - 1e-9)
