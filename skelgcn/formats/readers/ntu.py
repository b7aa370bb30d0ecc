"""NTU RGB+D's .skeleton files."""

import codecs
from contextlib import suppress

import numpy as np
import orjson

from skelgcn.errors import InputError
from skelgcn.formats.benchmarks import BENCHMARKS, parse_ntu_name
from skelgcn.formats.entries import Entry
from skelgcn.formats.listing import Content, Item, Listing, own_files
from skelgcn.formats.options import ReadOptions
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import Poses, check_size, every_axis, without_unusable
from skelgcn.skeleton.space import World

SUFFIXES = (".skeleton",)

_NTU = BENCHMARKS["ntu120"]
_JOINTS = 25
_JOINT_FIELDS = 12
_BODY_FIELDS = 10


def recognises(entry: Entry, options: ReadOptions) -> bool:
    return True


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    if options.labels or options.folders or not any(parse_ntu_name(entry.name) for entry in entries):
        return own_files(entries, _read_own, options)
    items = (Item(_name(entry), entry, _read, (entry,)) for entry in entries)
    return Listing(items, len(entries), _NTU.name, _NTU.classes, "processes")


def _name(entry: Entry) -> str:
    stem = entry.path.stem
    return stem.upper() if parse_ntu_name(stem) else stem


def _read_own(entry: Entry, options: ReadOptions) -> Content:
    name = _name(entry)
    return Content(parse(entry.read()), source=_NTU.source_of(name) if parse_ntu_name(name) else b"")


def _read(entry: Entry) -> Content:
    name = _name(entry)
    poses, fields = parse(entry.read()), parse_ntu_name(name)
    if fields is None:
        return Content(poses)
    if not 1 <= fields.action <= 120:
        raise InputError(f"its name gives action {fields.action}, and NTU's run from 1 to 120")
    return _NTU.clip(name, poses, fields.action - 1, f"P{fields.performer:03}")


def parse(content: bytes) -> Poses:
    text = _Text(content)
    frame_count = text.count("the number of frames")
    check_size(frame_count)
    identities: dict[bytes, int] = {}
    bodies, starts, most = [], [], 0
    for frame in range(frame_count):
        body_count = text.count("the number of bodies")
        if body_count > most:
            most = body_count
            check_size(frame_count, most, _JOINTS)
        for slot in range(body_count):
            bodies.append((frame, slot, identities.setdefault(text.body(), len(identities))))
            starts.append(text.position)
            text.position += _JOINTS
    if text.position != len(text.lines):
        raise text.error("the end of the file" if text.position < len(text.lines) else "a joint", text.position)

    frames, slots, tracks = np.array(bodies, int).reshape(-1, 3).T
    identity = np.zeros((frame_count, slots.max(initial=0) + 1), np.int32)
    poses = np.zeros((*identity.shape, _JOINTS, 3), np.float32)
    if starts:
        identity[frames, slots], poses[frames, slots] = tracks, text.joints(starts)
    # The sensor writes zeros for a joint that it has lost.
    return Poses(*without_unusable(poses, ~every_axis(poses == 0)), get_layout("ntu25"), World(), tracks=identity)


class _Text:
    """The non-blank lines of a file, with errors that give a line's number."""

    def __init__(self, content: bytes) -> None:
        self._all = content.removeprefix(codecs.BOM_UTF8).splitlines()
        self.lines = list(filter(bytes.strip, self._all))
        self.position = 0

    def count(self, what: str) -> int:
        line = self.lines[self.position].strip() if self.position < len(self.lines) else b""
        if not line.isdigit() or len(line) > 18:
            raise self.error(what, self.position)
        self.position += 1
        return int(line)

    def body(self) -> bytes:
        """Its identity, from the two lines above its joints."""
        fields, joints, *_ = *self.lines[self.position : self.position + 2], b"", b""
        if len(header := fields.split()) != _BODY_FIELDS:
            raise self.error("a body's ten fields", self.position)
        if joints.strip() != b"25":
            raise self.error("25 joints", self.position + 1)
        self.position += 2
        return header[0]

    def joints(self, starts: list[int]) -> np.ndarray:
        lines: list[bytes] = []
        for start in starts:
            lines += self.lines[start : start + _JOINTS]
        with suppress(ValueError, TypeError):  # Twice as fast, where the numbers are also JSON's. NaN is not.
            numbers = orjson.loads(b"[%b]" % b" ".join(lines).replace(b" ", b","))
            if len(numbers) == _JOINT_FIELDS * len(lines):
                axes = np.array([numbers[axis::_JOINT_FIELDS] for axis in range(3)], np.float32)
                return axes.T.reshape(-1, _JOINTS, 3)
        try:
            # The last field is read only to prove that the line is whole.
            table = np.loadtxt(lines, np.float32, comments=None, usecols=(0, 1, 2, _JOINT_FIELDS - 1))
        except ValueError:
            indices = (index for start in starts for index in range(start, start + _JOINTS))
            broken = next((index for index in indices if not _is_joint(self.lines[index])), starts[0])
            raise self.error("a joint's twelve numbers", broken) from None
        return table[:, :3].reshape(-1, _JOINTS, 3)

    def error(self, what: str, index: int) -> InputError:
        if index >= len(self.lines):
            return InputError(f"the file is cut off after line {len(self._all)}, where {what} should follow")
        number = [number for number, line in enumerate(self._all, start=1) if line.strip()][index]
        return InputError(f"line {number}: expected {what}, found {self.lines[index][:40].decode('latin-1')!r}")


def _is_joint(line: bytes) -> bool:
    try:
        return len(list(map(float, line.split()))) == _JOINT_FIELDS
    except ValueError:
        return False
