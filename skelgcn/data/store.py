"""A dataset on disk. `poses.bin` holds the recordings one after another, and `store.json` describes them."""

import base64
import math
import zlib
from bisect import bisect_left
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from skelgcn.data.fingerprints import FINGERPRINT, fingerprint, first_match
from skelgcn.data.records import Kind
from skelgcn.data.version1 import first_sources, upgrade_manifest
from skelgcn.errors import InputError, blame
from skelgcn.files import PathLike, check_version
from skelgcn.formats.benchmarks import BENCHMARKS, Benchmark
from skelgcn.formats.listing import Span
from skelgcn.skeleton.poses import LEAST_FPS, Poses, check_size

FORMAT_VERSION = 2
MANIFEST = "store.json"
POSES = "poses.bin"
NEXT_POSES = "poses.next.bin"
"""The poses of a store that replaces another, until its manifest is in place."""


class Store:
    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        with blame(self.folder / MANIFEST, "a store's manifest", "Prepare the store again."):
            manifest = orjson.loads((self.folder / MANIFEST).read_bytes())
            check_version(self.folder / MANIFEST, "store", manifest["format"], FORMAT_VERSION)
            self.version: int = manifest["format"]
            if self.version == 1:
                manifest = upgrade_manifest(manifest, self.folder / POSES)
            else:
                manifest["kinds"] = list(map(Kind.from_dict, manifest["kinds"]))
            self._open(manifest)

    def _open(self, manifest: dict[str, Any]) -> None:
        self.dataset: str = manifest["dataset"]
        self.filmed: bool = manifest["filmed"]
        """The poses were estimated from videos."""
        self.classes: list[str] = manifest["classes"]
        self.sources: list[str] = manifest["sources"]
        self.splits: dict[str, dict[str, list[int]]] = manifest["splits"]
        self.kinds: list[Kind] = manifest["kinds"]
        self.layout, self.space = self.kinds[0].layout, self.kinds[0].space
        recordings = manifest["recordings"]
        self.names: list[str] = recordings["name"]
        self.performers: list[str] = recordings["performer"]
        self.frames, self.bodies, self.checksums, self.fps, self._kind, self._records = (
            np.array(recordings[column]) for column in ("frames", "bodies", "checksum", "fps", "kind", "records")
        )
        self.span_recordings, self.labels = (np.array(manifest["spans"][c], int) for c in ("recording", "label"))
        """For each span, in order of recording."""
        self._timed = {index: tuple(rest) for index, *rest in manifest["timed_spans"]}
        self._track_names, self._fingerprints = manifest["track_names"], manifest["fingerprints"]
        if len(self.labels) and (self.labels.min() < 0 or self.labels.max() >= len(self.classes)):
            raise InputError(f"labels must be from 0 to {len(self.classes) - 1}")

        identifier = bytes.fromhex(manifest["identifier"])
        sizes, stamped = (np.array([(k.record.itemsize, k.stamped) for k in self.kinds])[self._kind]).T
        self._offsets = np.cumsum([len(identifier), *(self._records * sizes + 8 * self.frames * stamped)])
        self.poses_file = self.folder / POSES
        if identifier and (self.folder / NEXT_POSES).is_file():
            with (self.folder / NEXT_POSES).open("rb") as file:
                self.poses_file = Path(file.name) if file.read(len(identifier)) == identifier else self.poses_file
        if self.poses_file.stat().st_size != self._offsets[-1]:
            raise InputError(f"{POSES} is not the size that it should be. Prepare the store again.")
        self._verified: set[int] = set()

    def __len__(self) -> int:
        return len(self.names)

    @property
    def benchmark(self) -> Benchmark | None:
        return BENCHMARKS.get(self.dataset)

    @cached_property
    def has_ranges(self) -> bool:
        return any(start is not None for start, _, _ in self._timed.values())

    def span(self, index: int) -> Span:
        return Span(self.classes[self.labels[index]], *self._timed.get(index, ()))

    def spans_of(self, recordings: np.ndarray | int) -> np.ndarray:
        if isinstance(recordings, np.ndarray):
            return np.flatnonzero(np.isin(self.span_recordings, recordings))
        return np.arange(*np.searchsorted(self.span_recordings, [recordings, recordings + 1]))

    @cached_property
    def fingerprints(self) -> np.ndarray:
        if self._fingerprints is not None:
            return np.frombuffer(base64.b64decode(self._fingerprints), FINGERPRINT)
        sources = first_sources(self.benchmark, self.names)
        return np.frombuffer(
            b"".join(fingerprint(self.poses(i), source) for i, source in enumerate(sources)), FINGERPRINT
        )

    @cached_property
    def originals(self) -> np.ndarray:
        """For each recording, the first of its copies, which is usually itself."""
        first = first_match(self.fingerprints, self.fingerprints)
        while not np.array_equal(first, first[first]):
            first = first[first]
        return first

    def times(self, index: int) -> np.ndarray:
        if not self.kinds[self._kind[index]].stamped:
            return np.asarray(np.arange(self.frames[index]) / self.fps[index])
        return np.fromfile(self.poses_file, "<f8", self.frames[index], offset=self._offsets[index])

    def extent(self, index: int) -> tuple[float, float]:
        times = self.times(index)
        return float(times[0]), float(times[-1] + 1 / self.fps[index])

    def frames_between(self, index: int, start: float, end: float) -> range:
        """Those that begin in this stretch of seconds, and at least one."""
        if self.kinds[self._kind[index]].stamped:
            first, last = self.times(index).searchsorted([start - 1e-6, end - 1e-6]).tolist()
        else:
            first, last = (max(math.ceil((time - 1e-6) * self.fps[index]), 0) for time in (start, end))
        first = min(first, int(self.frames[index]) - 1)
        return range(first, min(max(last, first + 1), int(self.frames[index])))

    def span_names(self, spans: np.ndarray) -> list[str]:
        def name(index: int) -> str:
            _, start, end, track = self.span(index)
            return (
                self.names[self.span_recordings[index]]
                + (f" {start:g}-{end:g} s" if start is not None else "")
                + (f" person {track}" if track is not None else "")
            )

        return list(map(name, spans.tolist()))

    def span_poses(self, index: int) -> Poses:
        recording, (_, start, end, track) = int(self.span_recordings[index]), self.span(index)
        poses = self.poses(
            recording, None if start is None or end is None else self.frames_between(recording, start, end)
        )
        return poses if track is None else poses.only(track)

    def poses(self, index: int, frames: range | None = None) -> Poses:
        """A recording, or some of its frames at the cost of those alone."""
        kind, count, fps = self.kinds[self._kind[index]], int(self.frames[index]), float(self.fps[index])
        check_size(count, int(self.bodies[index]), len(kind.layout))
        start, size = int(self._offsets[index]), int(self._offsets[index + 1] - self._offsets[index])
        stamp_bytes, record = 8 * count * kind.stamped, kind.record
        # Read rather than mapped: the system's cache serves both, and mapped pages count as the process's memory.
        with self.poses_file.open("rb", buffering=0) as file:
            if frames is None:
                content, frames = _read(file, start, size), range(count)
                self._verify(index, zlib.crc32(content))
                stamps = np.frombuffer(content[:stamp_bytes], "<f8") if kind.stamped else None
                records = np.frombuffer(content, record, offset=stamp_bytes)
            else:
                if index not in self._verified:
                    self._verify(index, _checksum(file, start, size))
                    self._verified.add(index)

                def frame_of(position: int) -> int:
                    return int.from_bytes(_read(file, start + stamp_bytes + position * record.itemsize, 4), "little")

                def stretch(own: range) -> tuple[bytes, bytes]:
                    positions = range(self._records[index])
                    low, high = (bisect_left(positions, end, key=frame_of) for end in (own.start, own.stop))
                    return (
                        _read(file, start + 8 * own.start, 8 * len(own) * kind.stamped),
                        _read(file, start + stamp_bytes + low * record.itemsize, (high - low) * record.itemsize),
                    )

                stretches = [frames] if frames.step == 1 else [range(frame, frame + 1) for frame in frames]
                stamped, content = map(b"".join, zip(*map(stretch, stretches), strict=True))
                records = np.frombuffer(content, record)
                stamps = np.frombuffer(stamped, "<f8") if kind.stamped else np.array(frames) / fps
        fps = max(fps / frames.step, LEAST_FPS)
        return kind.decode(records, frames, int(self.bodies[index]), fps, stamps, self._track_names.get(str(index), []))

    def _verify(self, index: int, checksum: int) -> None:
        if checksum != self.checksums[index]:
            raise InputError(f"{self.poses_file}: clip {self.names[index]} is damaged. Prepare the store again.")


def _read(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _checksum(file: IO[bytes], start: int, size: int) -> int:
    checksum = 0
    for done in range(0, size, 2**22):
        checksum = zlib.crc32(_read(file, start + done, min(size - done, 2**22)), checksum)
    return checksum


def is_store(path: PathLike) -> bool:
    return (Path(path) / MANIFEST).is_file()
