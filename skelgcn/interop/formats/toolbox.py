"""Annotation pickles of pyskl and mmaction2."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import from_array, layout_by_form
from skelgcn.formats.listing import GIVEN_SPLIT, Content, Item, Listing, Side
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.pickles import read_pickle
from skelgcn.interop.formats._numbered import Numbering
from skelgcn.skeleton.layout import Layout

SUFFIXES = (".pkl", ".pickle")

# By joints and dimensions. 25 joints in a picture and 17 in space each have several layouts.
_LAYOUTS = {(25, 3): "ntu25", (17, 2): "coco17", (18, 2): "openpose18"}
_NTU_PICTURE = (1080, 1920)

Sides = dict[str, dict[str, Side]]


def recognises(entry: Entry, options: ReadOptions) -> bool:
    return not entry.name.lower().endswith("_label.pkl")


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    found = []
    for entry in entries:
        with blame(entry, "a pyskl or mmaction2 annotation file"):
            annotations, sides = _annotations_and_sides(read_pickle(entry), entry)
            for annotation in annotations:
                name = str(annotation.get("frame_dir") or annotation["filename"])
                found.append((name, int(annotation.get("label", -1)), sides[name], annotation, entry))
    with blame(entries[0], "a pyskl or mmaction2 annotation file"):
        first = found[0][3]
        form = _form(first)
        layout = layout_by_form(form, _LAYOUTS, form[0], options)
        like_ntu = form == (25, 3) or _picture(first) == _NTU_PICTURE
        numbering = Numbering([clip[0] for clip in found], [clip[1] for clip in found], "ntu120" if like_ntu else None)

    def read(name: str, label: int, sides: dict[str, Side], annotation: dict[str, Any]) -> Content:
        content = numbering.labelled(name, _read(annotation, layout, options), label, sides)
        return content._replace(doubt="") if numbering.benchmark else content

    items = [Item(clip[0], clip[4], read, clip[:4]) for clip in found]
    return Listing(items, len(items), numbering.benchmark, numbering.classes)


def _form(annotation: dict[str, Any]) -> tuple[int, int]:
    shape = np.shape(annotation["keypoint"])
    if len(shape) != 4:
        raise InputError(f"its keypoints have the shape {shape}, not (people, frames, joints, C)")
    return shape[2], 2 if "keypoint_score" in annotation else shape[3]


def _picture(annotation: dict[str, Any]) -> tuple[int, ...]:
    """Its height and width, if they are given."""
    shape = annotation.get("img_shape")
    return () if shape is None else tuple(map(int, shape[:2]))


def _annotations_and_sides(content: Any, entry: Entry) -> tuple[list[Any], Sides]:
    if isinstance(content, list):  # One file for each side, as older mmaction2 wrote.
        whole: Side = "train" if "train" in entry.path.name.lower() else "test"
        return content, defaultdict(lambda: {GIVEN_SPLIT: whole})
    sides: Sides = defaultdict(dict)
    if "keypoint" in content:
        return [content], sides
    lists = content.get("split", {})
    for key, names in lists.items():
        # 'xsub_train' and 'xsub_val', or 'train1' and 'test1'. Beside a test list, 'val' is a split of its own.
        word = next((word for word in ("train", "test", "val") if word in key), None)
        if word is None:
            raise InputError(f"split '{key}' names neither train, val nor test")
        split = key.replace(word, "").strip("_") or GIVEN_SPLIT
        apart = {key.replace(word, "val"), key.replace(word, "test")} <= lists.keys()
        targets = {"train": [split, f"{split}-val"][: 1 + apart], "test": [split]}
        for target in targets.get(word, [f"{split}-val" if apart else split]):
            side: Side = "train" if word == "train" else "test"
            for name in names:
                if sides[name].setdefault(target, side) != side:
                    raise InputError(f"clip {name} is on both sides of split '{target}'")
    return content["annotations"], sides


def _read(annotation: dict[str, Any], layout: Layout, options: ReadOptions) -> Content:
    keypoints = np.asarray(annotation["keypoint"], np.float32)
    space = options.space
    if "keypoint_score" in annotation:
        scores = np.asarray(annotation["keypoint_score"], np.float32)[..., None]
        keypoints, space = np.concatenate([keypoints[..., :2], scores], axis=-1), "picture"
        layout = replace(layout, estimated=False)
    elif keypoints.shape[-1] == 3 and not space and not ((keypoints[..., 2] >= 0) & (keypoints[..., 2] <= 1)).all():
        space = "world"  # No score is outside 0 to 1.
    size = _picture(annotation)[::-1] or options.size
    return from_array(keypoints.swapaxes(0, 1), layout, replace(options, size=size, space=space))  # type: ignore[arg-type]
