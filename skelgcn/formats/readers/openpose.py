"""Folders of OpenPose's raw output: one JSON file for each frame."""

import re
from collections import defaultdict

import numpy as np

from skelgcn.errors import blame
from skelgcn.formats.detections import from_detections
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import layout_by_form
from skelgcn.formats.listing import Content, Item, Listing
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.text import read_json
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import Identity, check_size

SUFFIXES = (".json",)

_FRAME_NAME = re.compile(r"(.*?)_?(\d*)(?:_keypoints)?\.json", re.IGNORECASE)


def recognises(entry: Entry, options: ReadOptions) -> bool:
    return entry.name.lower().endswith("_keypoints.json") or b'"people"' in entry.start(256)


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    """A folder is one clip, unless it holds the frames of several videos."""
    folders: dict[Entry, dict[str, dict[int, Entry]]] = defaultdict(lambda: defaultdict(dict))
    for entry in entries:
        video, number = _FRAME_NAME.findall(entry.path.name)[0]
        folders[entry._replace(name=str(entry.path.parent))][video][int(number or 0)] = entry
    items = []
    for folder, videos in folders.items():
        for video, frames in videos.items():
            # CLASS/video_000000000000_keypoints.json: with no folder of its own, a clip takes its video's name.
            has_folder = len(videos) == 1 and len(folder.path.parts) > 1
            place = folder if has_folder else folder._replace(name=str(folder.path / (video or "clip")))
            if len(videos) == 1 and not folder.path.parts and not folder.zipped:
                place = place._replace(alone=True)
            origin = next(iter(frames.values())) if folder.alone else place
            items.append(Item(str(place.path), origin, _read, (frames, options), place))
    return Listing(items, len(items), parallel="processes")


def _read(files: dict[int, Entry], options: ReadOptions) -> Content:
    check_size(max(files) - min(files) + 1)
    frames: dict[int, list[tuple[Identity | None, np.ndarray]]] = {}
    for number, entry in files.items():
        with blame(entry.path.name, "OpenPose's output"):
            people = read_json(entry)["people"]
            check_size(1, len(people))
            listed = [person.get("pose_keypoints_2d") or person["pose_keypoints"] for person in people]
            frames[number] = [(None, np.array(values, np.float32).reshape(-1, 3)) for values in listed]
    usual = len(get_layout(options.layout or "body25"))
    joints = next((len(pose) for bodies in frames.values() for _, pose in bodies), usual)
    return from_detections(frames, layout_by_form(joints, {25: "body25", 18: "openpose18"}, joints, options), options)
