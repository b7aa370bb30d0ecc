"""A user's keypoints as one .npy file for each clip, or as a folder with a numbered file for each frame."""

import re
from collections import defaultdict

import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.formats.arrays import ArrayFile, npy_shape
from skelgcn.formats.clock import check_gaps
from skelgcn.formats.doubts import doubt_about_order
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import from_array, required_layout
from skelgcn.formats.listing import Content, Item, Listing, own_files
from skelgcn.formats.options import ReadOptions
from skelgcn.skeleton.poses import check_size

SUFFIXES = (".npy",)
NEEDS_LAYOUT = True

_NUMBERED = re.compile(r"(?:frame[ _-]?)?(\d+)", re.IGNORECASE)
_MOVENET_SHAPE = (1, 1, 17, 3)


def recognises(entry: Entry, options: ReadOptions) -> bool:
    return True


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    joints = len(required_layout(options, entries[0]))
    clips = []
    takes: dict[Entry, dict[int, Entry]] = defaultdict(dict)
    for entry in entries:
        number = None if entry.alone else _NUMBERED.fullmatch(entry.path.stem)
        shape = npy_shape(entry) if number else ()
        if number and (len(shape) == 1 or (len(shape) == 2 and shape[0] == joints and shape[1] <= 5)):
            takes[entry.folder][int(number[1])] = entry
        else:
            clips.append(entry)
    items = [*own_files(clips, _read_clip, options).items]
    items += [Item(str(take.path), take, _read_frames, (frames, options), take) for take, frames in takes.items()]
    return Listing(items, len(items), parallel="processes")


def _read_clip(entry: Entry, options: ReadOptions) -> Content:
    with entry.open() as file:
        header = ArrayFile(file)
        check_size(header.shape[0] if len(header.shape) > 1 else 0)
        array = header.read()
    if array.shape[1:] == _MOVENET_SHAPE:  # Its raw output has y before x.
        array = array[:, 0][..., [1, 0, 2]]
    content = from_array(array, required_layout(options), options)
    may_be_movenet = array.shape[-2:] == _MOVENET_SHAPE[-2:] and not (options.up or content.doubt)
    return content._replace(doubt=doubt_about_order(content.poses)) if may_be_movenet else content


def _read_frames(files: dict[int, Entry], options: ReadOptions) -> Content:
    first, layout = min(files), required_layout(options)
    check_size(max(files) - first + 1, 1, max(np.prod(npy_shape(files[first]), dtype=int) // 3, 1))
    check_gaps(len(files), max(files) - first + 1)
    frames: dict[int, np.ndarray] = {}
    for number, entry in sorted(files.items()):
        with blame(entry.path.name, "a frame of keypoints"), entry.open() as file:
            array = ArrayFile(file).read()
            if frames and array.size != frames[0].size:
                raise InputError(f"it has {array.size} numbers, and the first frame has {frames[0].size}")
        frames[number - first] = array.ravel()
    clip = np.full((max(frames) + 1, frames[0].size), np.nan, np.float32)
    clip[list(frames)] = list(frames.values())
    return from_array(clip, layout, options)
