"""Stores of format 1, which are read where they lie, and the checksums by which its checkpoints knew their clips."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skelgcn.data.records import Kind
from skelgcn.formats.benchmarks import Benchmark
from skelgcn.formats.keypoints import with_zeros_missing
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import Poses, without_unusable
from skelgcn.skeleton.space import Normalised, Picture, Space, World, to_y_up


def _record(layout: Layout) -> np.dtype:
    return np.dtype([("frame", "<i4"), ("slot", "<i2"), ("track", "<i2"), ("pose", "<f4", (len(layout), 3))])


@dataclass(frozen=True)
class FirstKind(Kind):
    """Three numbers for each joint, the last z or a score, and all zero if it is missing."""

    @cached_property
    def record(self) -> np.dtype:
        return _record(self.layout)

    def joints(self, values: np.ndarray, scores: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        if self.axes == 2:
            return without_unusable(values[..., :2], values[..., 2])
        return with_zeros_missing(values, None, self.layout)


def upgrade_manifest(old: dict[str, Any], poses_file: Path) -> dict[str, Any]:
    layout, clips, filmed = Layout.from_dict(old["layout"]), old["clips"], old["dataset"] == "videos"
    space: Space = World(travel=filmed or not layout.estimated)
    if old["normalised"]:
        space = Normalised(old["normalised"], {"agcn": "z", "kinetics": "-y"}.get(old["normalised"], "y"))  # type: ignore[arg-type]
    elif layout.dimensions == 2:
        first = np.fromfile(poses_file, _record(layout), count=100)["pose"]
        space = Picture(in_shares=bool(np.abs(first[..., :2]).max(initial=0) < 8))
    count = len(clips["name"])
    return old | {
        "identifier": "",
        "filmed": filmed,
        "kinds": [FirstKind(layout, space, layout.dimensions, False, old["tracked"], False, False)],
        "recordings": clips | {"performer": clips["person"], "kind": [0] * count},
        "spans": {"recording": range(count), "label": clips["label"]},
        "timed_spans": [],
        "track_names": {},
        "fingerprints": None,
    }


def first_sources(benchmark: Benchmark | None, names: list[str]) -> list[bytes]:
    """What identifies each clip in its benchmark. Format 1 made up the names of clips that came without any."""
    if benchmark is None or names[0].startswith(("train_", "test_")):
        return [b""] * len(names)
    return list(map(benchmark.source_of, names))


def first_checksum(poses: Poses) -> int:
    """The CRC-32 of the records that format 1 would have made of these poses."""
    poses = poses.world or poses
    values, space = poses.points(), poses.space
    if poses.coordinates.shape[3] == 2:
        values = values[..., [0, 1, 3]]
        values[..., :2] /= np.array(space.size if isinstance(space, Picture) and space.size else 1, np.float32)
    else:
        values = values[..., :3] * (np.diagonal(to_y_up("-y")) if poses.layout.estimated and space.up == "-y" else 1)
    place = poses.present.nonzero()
    records = np.zeros(len(place[0]), _record(poses.layout))
    records["frame"], records["slot"], records["pose"] = *place, values[place]
    return zlib.crc32(records.tobytes())
