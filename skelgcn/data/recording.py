"""Poses with their labels, their performer and their origin."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from skelgcn.formats.listing import Side, Span
from skelgcn.skeleton.poses import Poses


@dataclass(frozen=True)
class Recording:
    name: str
    poses: Poses
    spans: tuple[Span, ...]
    """A trimmed clip has one, without times."""
    fingerprint: bytes
    performer: str = ""
    sides: Mapping[str, Side] = field(default_factory=dict)
    """Its side in each split that came with the data."""
