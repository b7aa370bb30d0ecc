"""A recording's poses as bytes: one record for each body in each frame, and no padding."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import Poses, without_unusable
from skelgcn.skeleton.space import Space, World, space_from_dict, space_to_dict

_RECORDS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Kind:
    """What decides the form of a recording's records. A store has few kinds, and most have one."""

    layout: Layout
    space: Space
    axes: int
    scored: bool
    tracked: bool
    with_world: bool
    stamped: bool

    @classmethod
    def of(cls, poses: Poses) -> "Kind":
        scored = bool(((poses.confidence != 0) & (poses.confidence != 1)).any())
        present = (part is not None for part in (poses.tracks, poses.world, poses.stamps))
        return cls(poses.layout, poses.space, poses.coordinates.shape[3], scored, *present)

    @cached_property
    def record(self) -> np.dtype:
        joints = len(self.layout)
        fields: list[Any] = [("frame", "<i4"), ("slot", "<i2"), ("track", "<i8"), ("pose", "<f4", (joints, self.axes))]
        fields += [("confidence", "<f4", joints)] * self.scored + [("world", "<f4", (joints, 3))] * self.with_world
        return np.dtype(fields)

    def to_dict(self) -> dict[str, Any]:
        flags = {name: getattr(self, name) for name in ("axes", "scored", "tracked", "with_world", "stamped")}
        return {"layout": self.layout.to_dict(), "space": space_to_dict(self.space), **flags}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Kind":
        flags = {name: value for name, value in saved.items() if name not in ("layout", "space")}
        return cls(Layout.from_dict(saved["layout"]), space_from_dict(saved["space"]), **flags)

    def encode(self, poses: Poses) -> tuple[np.ndarray, list[str]]:
        """The records, and the names that their tracks stand for. A missing joint is NaN."""
        place = poses.present.nonzero()
        records = np.zeros(len(place[0]), self.record)
        records["frame"], records["slot"] = place
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            part, own = (
                records[start : start + _RECORDS_AT_ONCE],
                tuple(p[start : start + _RECORDS_AT_ONCE] for p in place),
            )
            for field, source in (("pose", poses), ("world", poses.world)):
                if source is not None:
                    part[field] = source.coordinates[own]
                    part[field][source.confidence[own] == 0] = np.nan
            if self.scored:
                part["confidence"] = poses.confidence[own]
        if poses.tracks is not None and poses.tracks.dtype.kind == "U":
            names, records["track"] = np.unique(poses.tracks[place], return_inverse=True)
            return records, names.tolist()
        records["track"] = poses.identities[place]
        return records, []

    def decode(
        self, records: np.ndarray, frames: range, bodies: int, fps: float, stamps: np.ndarray | None, names: list[str]
    ) -> Poses:
        is_full = len(records) == len(frames) * bodies

        def spread(field: str, absent: float) -> np.ndarray:
            shape = (len(frames), bodies, *records[field].shape[1:])
            if is_full:
                return np.ascontiguousarray(records[field]).reshape(shape)
            values = np.full(shape, absent, records[field].dtype)
            values[(records["frame"] - frames.start) // frames.step, records["slot"]] = records[field]
            return values

        tracks = spread("track", 0) if self.tracked else None
        make = partial(
            Poses, layout=self.layout, fps=fps, stamps=stamps, tracks=np.array(names)[tracks] if names else tracks
        )
        world = make(*without_unusable(spread("world", np.nan)), space=World()) if self.with_world else None
        joints = self.joints(spread("pose", np.nan), spread("confidence", 0) if self.scored else None)
        return make(*joints, space=self.space, world=world)

    def joints(self, values: np.ndarray, scores: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        seen = values[..., 0] == values[..., 0]
        coordinates = values if seen.all() else np.where(seen[..., None], values, np.float32(0))
        return coordinates, seen.astype(np.float32) if scores is None else scores
