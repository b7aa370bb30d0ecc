"""NW-UCLA, in the JSON form that CTR-GCN's authors distribute."""

import numpy as np

from skelgcn.errors import InputError, unknown
from skelgcn.formats.benchmarks import BENCHMARKS, UCLA_NAME
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import with_zeros_missing
from skelgcn.formats.listing import Content, Item, Listing, own_files
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.text import read_json
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import USUAL_FPS, Poses
from skelgcn.skeleton.space import World

SUFFIXES = (".json",)

_UCLA = BENCHMARKS["ucla"]
_ACTIONS = (1, 2, 3, 4, 5, 6, 8, 9, 11, 12)
_FPS = 13.0  # Not recorded. Estimated from how long sitting down takes.


def recognises(entry: Entry, options: ReadOptions) -> bool:
    return bool(UCLA_NAME.fullmatch(entry.path.stem.lower())) or b'"skeletons"' in entry.start(256)


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    if options.labels or options.folders or not any(UCLA_NAME.fullmatch(e.path.stem.lower()) for e in entries):
        return own_files(entries, _read_own, options)
    items = (Item(entry.path.stem.lower(), entry, _read, (entry,)) for entry in entries)
    return Listing(items, len(entries), _UCLA.name, _UCLA.classes, "processes")


def _poses(skeletons: list[object], fps: float) -> Poses:
    layout = get_layout(_UCLA.layout)
    coordinates = np.array(skeletons, np.float32).reshape(len(skeletons), 1, len(layout), 3)
    return Poses(*with_zeros_missing(coordinates, None, layout), layout, World(), fps)


def _read_own(entry: Entry, options: ReadOptions) -> Content:
    return Content(_poses(read_json(entry)["skeletons"], options.fps or USUAL_FPS))


def _read(entry: Entry) -> Content:
    name, content = entry.path.stem.lower(), read_json(entry)
    poses = _poses(content["skeletons"], _FPS)
    if not (fields := UCLA_NAME.fullmatch(name)):
        return Content(poses)
    if int(fields[1]) not in _ACTIONS:
        raise unknown("action", int(fields[1]), _ACTIONS)
    label = _ACTIONS.index(int(fields[1]))
    if int(content.get("label", label + 1)) != label + 1:
        raise InputError(f"the clip says label {content['label']}, and its name says {label + 1}")
    return _UCLA.clip(name, poses, label, fields[2])
