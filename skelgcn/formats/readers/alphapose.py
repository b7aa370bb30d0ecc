"""AlphaPose's results, which are in the form of COCO's: one list of detections for a whole video."""

import re
from collections import defaultdict

import numpy as np

from skelgcn.formats.detections import from_detections
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import layout_by_form
from skelgcn.formats.listing import Content, Listing, own_files
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.text import read_json
from skelgcn.skeleton.poses import Identity

SUFFIXES = (".json",)


def recognises(entry: Entry, options: ReadOptions) -> bool:
    start = entry.start(16384)
    return bool(re.match(rb"\W*\[\s*\{", start)) and b'"image_id"' in start and b'"keypoints"' in start


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    return own_files(entries, _read, options)


def _read(entry: Entry, options: ReadOptions) -> Content:
    frames: dict[int, list[tuple[Identity | None, np.ndarray]]] = defaultdict(list)
    for found in read_json(entry):
        identity = found.get("idx", found.get("track_id"))
        pose = np.array(found["keypoints"], np.float32).reshape(-1, 3)
        number = int(re.findall(r"\d+", str(found["image_id"]))[-1])
        frames[number].append((int(identity) if isinstance(identity, int | float) else None, pose))
    return from_detections(frames, layout_by_form(len(pose), {17: "coco17"}, len(pose), options), options)
