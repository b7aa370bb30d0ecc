"""The predictions that MMPose's demos and its inferencer save for a video."""

import numpy as np

from skelgcn.errors import InputError
from skelgcn.formats.detections import from_detections
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import layout_by_form
from skelgcn.formats.listing import Content, Listing, own_files
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.text import read_json
from skelgcn.skeleton.poses import Identity

SUFFIXES = (".json",)


def recognises(entry: Entry, options: ReadOptions) -> bool:
    start = entry.start(512)
    return any(key in start for key in (b'"meta_info"', b'"instance_info"', b'"instances"'))


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    return own_files(entries, _read, options)


def _read(entry: Entry, options: ReadOptions) -> Content:
    content = read_json(entry)
    listed, about = (
        (content, {}) if isinstance(content, list) else (content["instance_info"], content.get("meta_info", {}))
    )
    frames: dict[int, list[tuple[Identity | None, np.ndarray]]] = {}
    joints = 17
    for frame in listed:
        bodies = frames[int(frame["frame_id"])] = []
        for found in frame["instances"]:
            points = np.array(found["keypoints"], np.float32)
            if points.shape[1] != 2:
                raise InputError("its keypoints are 3-D. Save them as an array, and pass --layout and --up.")
            joints = len(points)
            bodies.append(
                (found.get("track_id"), np.column_stack([points, found.get("keypoint_scores", [1] * joints)]))
            )
    form = (about.get("dataset_name", "coco"), joints)
    return from_detections(frames, layout_by_form(form, {("coco", 17): "coco17"}, joints, options), options)
