"""Kinetics-Skeleton, and users' own data in its form: a JSON file for each clip, and an index for each side."""

import re
from typing import Any

import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.formats.clock import check_gaps
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import layout_by_form
from skelgcn.formats.listing import GIVEN_SPLIT, Content, Item, Listing, Side, Span
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.text import column_name, read_json, tidy
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import USUAL_FPS, Poses, check_size, without_unusable
from skelgcn.skeleton.space import Picture

SUFFIXES = (".json",)

_KINETICS = BENCHMARKS["kinetics"]
_PATH = re.compile(r"kinetics_(train|val)(/|_label\.json$)", re.IGNORECASE)
_KEPT_PEOPLE = 5  # No published model looks further down the list.
_CLIPS_LOOKED_AT = 20

Label = tuple[int | None, str]


def recognises(entry: Entry, options: ReadOptions) -> bool:
    if _PATH.search(entry.name) or _PATH.search(entry.source.name + "/"):
        return True
    return bool(re.search(rb'"(data"\s*:\s*\[\s*(\]|\{\s*"(frame_index|skeleton)")|has_skeleton")', entry.start(512)))


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    index: dict[str, Label] = {}
    clips = []
    for entry in entries:
        if entry.name.lower().endswith("_label.json"):
            with blame(entry, "a Kinetics index"):
                index |= {name: _label(about) for name, about in read_json(entry).items()}
        else:
            clips.append(entry)
    if _is_kinetics(set(index.values()) or _some_labels(clips), clips):
        items = (Item(e.path.stem, e, _read_kinetics, (e, index.get(e.path.stem), options)) for e in clips)
        return Listing(items, len(clips), _KINETICS.name, _KINETICS.classes, "processes")
    own = [Item(str(e.path), e, _read_own, (e, index.get(e.path.stem), options), e) for e in clips]
    ordered = sorted({label for label in index.values() if label[0] is not None})
    return Listing(own, len(own), None, [name or f"class {number}" for number, name in ordered] or None, "processes")


def _label(about: dict[str, Any]) -> Label:
    number = about.get("label_index")
    return None if number in (None, "", -1) else int(number), tidy(str(about.get("label") or ""))


def _some_labels(clips: list[Entry]) -> set[Label]:
    labels = set()
    for entry in clips[:: max(len(clips) // _CLIPS_LOOKED_AT, 1)]:
        try:
            with blame(entry):
                labels.add(_label(read_json(entry)))
        except InputError:
            continue  # It is reported when it is read.
    return labels


def _is_kinetics(labels: set[Label], clips: list[Entry]) -> bool:
    """Its labels are Kinetics' own by name. Where they have no names, its clips are named as YouTube's videos are."""
    numbered = [(number, name) for number, name in labels if number is not None]
    if not numbered or not all(0 <= number < _KINETICS.class_count for number, _ in numbered):
        return False
    if named := [column_name(name) == column_name(_KINETICS.classes[number]) for number, name in numbered if name]:
        return sum(named) > 0.9 * len(named)
    return _KINETICS.names_its_clips([entry.path.stem for entry in clips], [number for number, _ in numbered])


def _read_kinetics(entry: Entry, indexed: Label | None, options: ReadOptions) -> Content:
    poses, (number, _) = _read(entry, indexed, options)
    if number is not None and not 0 <= number < _KINETICS.class_count:
        raise InputError(f"label {number} is outside 0 to {_KINETICS.class_count - 1}")
    return _KINETICS.clip(entry.path.stem, poses, number, sides=_sides(entry, _KINETICS.name))


def _read_own(entry: Entry, indexed: Label | None, options: ReadOptions) -> Content:
    poses, (number, name) = _read(entry, indexed, options)
    spans = (Span(name or f"class {number}"),) if name or number is not None else ()
    return Content(poses, spans, sides=_sides(entry, GIVEN_SPLIT))


def _sides(entry: Entry, split: str) -> dict[str, Side]:
    """In this form, 'val' is the side that is scored."""
    folders = _PATH.findall((entry.source / entry.name).as_posix())
    return {split: "train" if folders[-1][0].lower() == "train" else "test"} if folders else {}


def _read(entry: Entry, indexed: Label | None, options: ReadOptions) -> tuple[Poses, Label]:
    content = read_json(entry)
    number, name = _label(content)
    if indexed and None not in (number, indexed[0]) and number != indexed[0]:
        raise InputError(f"the clip says label {number}, and the index says {indexed[0]}")
    numbers = [frame["frame_index"] for frame in content["data"]]
    if min(numbers, default=0) < 0:
        raise InputError("a frame_index is negative")
    found = [
        (frame["frame_index"], slot, person["pose"], person["score"])
        for frame in content["data"]
        for slot, person in enumerate(frame["skeleton"][:_KEPT_PEOPLE])
    ]
    joints = len(found[0][3]) if found else len(get_layout(options.layout or _KINETICS.layout))
    layout = layout_by_form(joints, {18: _KINETICS.layout}, joints, options)
    shape = (max(numbers, default=0) + 1, max((slot for _, slot, _, _ in found), default=0) + 1, joints)
    check_size(*shape)
    check_gaps(len(numbers), shape[0])
    coordinates, scores = np.zeros((*shape, 2), np.float32), np.zeros(shape, np.float32)
    if found:
        frame, slot, position, score = map(np.array, zip(*found, strict=True))
        coordinates[frame, slot], scores[frame, slot] = position.reshape(len(found), joints, 2), score
    space = Picture(options.size, in_shares=bool(np.nanmax(coordinates) < 3))
    poses = Poses(*without_unusable(coordinates, scores), layout, space, options.fps or USUAL_FPS)
    return poses, (number, name) if not indexed else (indexed[0] if number is None else number, indexed[1] or name)
