"""Writing a store, which replaces the one before it in a single step."""

import base64
import os
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import orjson

from skelgcn.data.recording import Recording
from skelgcn.data.records import Kind
from skelgcn.data.store import FORMAT_VERSION, MANIFEST, NEXT_POSES, POSES, Store, is_store
from skelgcn.errors import InputError
from skelgcn.formats.listing import Side, Span
from skelgcn.formats.text import name_key
from skelgcn.outputs import atomic, exclusive, remove_partial


class Packed(NamedTuple):
    """A recording as bytes, ready to pass between processes."""

    name: str
    kind: Kind
    stamps: bytes
    records: np.ndarray
    numbers: dict[str, float]
    track_names: list[str]
    spans: tuple[Span, ...]
    fingerprint: bytes
    performer: str
    sides: Mapping[str, Side]


def pack(recording: Recording) -> Packed:
    poses, kind = recording.poses, Kind.of(recording.poses)
    records, track_names = kind.encode(poses)
    stamps, content = b"" if poses.stamps is None else poses.stamps.astype("<f8").tobytes(), records.view(np.uint8)
    numbers = {"frames": len(poses), "bodies": int(records["slot"].max()) + 1, "records": len(records)}
    about = (recording.spans, recording.fingerprint, recording.performer, dict(recording.sides))
    return Packed(
        recording.name,
        kind,
        stamps,
        content,
        numbers | {"fps": poses.fps, "checksum": zlib.crc32(content.data, zlib.crc32(stamps))},
        track_names,
        *about,
    )


class _Spellings:
    """Numbers names, with all the spellings of one name as one."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._counts: list[Counter[str]] = []

    def number(self, name: str) -> int:
        number = self._numbers.setdefault(name_key(name), len(self._numbers))
        self._counts += [Counter()] * (number == len(self._counts))
        self._counts[number][name] += 1
        return number

    def names(self) -> list[str]:
        """Each in its commonest spelling."""
        return [max(counts, key=lambda name: (counts[name], name)) for counts in self._counts]


class StoreWriter:
    def __init__(self, poses: BinaryIO) -> None:
        self._poses, self._identifier = poses, os.urandom(16)
        self.kinds: dict[Kind, int] = {}
        self.names: list[str] = []
        self._numbers: dict[str, array[Any]] = defaultdict(lambda: array("q"), fps=array("d"))
        self._spans: dict[str, array[int]] = {"recording": array("q"), "label": array("q")}
        self._timed_spans: list[tuple[Any, ...]] = []
        self._labels, self._performers, self._fingerprints = _Spellings(), _Spellings(), bytearray()
        self._track_names: dict[str, list[str]] = {}
        self._splits: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list, train=[], test=[]))
        poses.write(self._identifier)

    @property
    def labels(self) -> list[str]:
        return self._labels.names()

    def add(self, recording: Packed) -> None:
        index = len(self.names)
        self.names.append(recording.name)
        kind, performer = (
            self.kinds.setdefault(recording.kind, len(self.kinds)),
            self._performers.number(recording.performer),
        )
        for column, value in (recording.numbers | {"kind": kind, "performer": performer}).items():
            self._numbers[column].append(value)
        for span in recording.spans:
            self._timed_spans += [(len(self._spans["label"]), *span[1:])] * (span != Span(span.label))
            self._spans["recording"].append(index)
            self._spans["label"].append(self._labels.number(span.label))
        for split, side in recording.sides.items():
            self._splits[split][side].append(index)
        self._track_names |= {str(index): recording.track_names} if recording.track_names else {}
        self._fingerprints += recording.fingerprint
        self._poses.writelines([recording.stamps, recording.records.data])

    def manifest(self, dataset: str, classes: list[str] | None, sources: list[str]) -> bytes:
        """Classes that are not among those given follow them, in the order of their names."""
        known = {name_key(name) for name in classes or ()}
        classes = [*(classes or ()), *sorted(name for name in self.labels if name_key(name) not in known)]
        place = {name_key(name): index for index, name in enumerate(classes)}
        labels, performers = [place[name_key(name)] for name in self.labels], self._performers.names()
        recordings = {
            "name": self.names,
            **self._numbers,
            "performer": [performers[n] for n in self._numbers["performer"]],
        }
        manifest = {
            "format": FORMAT_VERSION,
            "identifier": self._identifier.hex(),
            "dataset": dataset,
            "filmed": all(kind.with_world for kind in self.kinds),
            "classes": classes,
            "sources": sources,
            "splits": self._splits,
            "kinds": [kind.to_dict() for kind in self.kinds],
            "recordings": recordings,
            "spans": self._spans | {"label": [labels[number] for number in self._spans["label"]]},
            "timed_spans": self._timed_spans,
            "track_names": self._track_names,
            "fingerprints": base64.b64encode(self._fingerprints).decode(),
        }
        return orjson.dumps(manifest, default=array.tolist)


@contextmanager
def claim_store(folder: Path) -> Iterator[None]:
    """The right to write a store there, with whatever a killed command left tidied away."""
    with exclusive(folder):
        if folder.is_dir():
            for name in (NEXT_POSES, MANIFEST):
                remove_partial(folder / name)
            with suppress(InputError):
                if is_store(folder) and (folder / NEXT_POSES).exists():
                    Store(folder).poses_file.replace(folder / POSES)
            (folder / NEXT_POSES).unlink(missing_ok=True)
        if folder.exists() and not is_store(folder) and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder} is not a store, so even --overwrite leaves it alone. Choose another name.")
        existed = folder.exists()
        try:
            yield
        finally:
            if not existed and not is_store(folder):
                with suppress(OSError):
                    folder.rmdir()


class Draft:
    """A store that is being written. Nothing changes for a reader until the block ends without an error."""

    def __init__(self, file: BinaryIO) -> None:
        self.writer, self.manifest = StoreWriter(file), b""


@contextmanager
def draft_store(folder: Path) -> Iterator[Draft]:
    with atomic(folder / NEXT_POSES) as scratch, scratch.open("wb") as file:
        yield (draft := Draft(file))
    try:
        with atomic(folder / MANIFEST) as scratch:
            scratch.write_bytes(draft.manifest)
    except OSError:
        (folder / NEXT_POSES).unlink()
        raise
    (folder / NEXT_POSES).replace(folder / POSES)
