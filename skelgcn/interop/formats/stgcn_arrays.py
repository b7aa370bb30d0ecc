"""The (N, C, T, V, M) arrays of ST-GCN and 2s-AGCN, with a pickle of names and labels or without one."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.formats.arrays import ArrayFile, npy_shape
from skelgcn.formats.entries import MAX_DATASET_BYTES, Entry, list_entries
from skelgcn.formats.keypoints import from_array, layout_by_form
from skelgcn.formats.listing import GIVEN_SPLIT, Content, Item, Listing, Side
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.pickles import read_pickle
from skelgcn.interop.formats._numbered import Numbering
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.space import Normalised

SUFFIXES = (".npy", ".pkl")

_PAIR_NAME = re.compile(r".+_(data(_joint|_bone|_joint_motion|_bone_motion)?\.npy|label\.pkl)")
_LAYOUTS = {25: "ntu25", 18: "openpose18"}
_BENCHMARKS = {"ntu25": "ntu120", "openpose18": "kinetics"}
_AGCN = Normalised("agcn", up="z")
# By dimensions, for ST-GCN's files and for 2s-AGCN's.
_SPACES = {3: (None, _AGCN), 2: (Normalised("kinetics", up="-y"), Normalised("kinetics_flipped"))}


def recognises(entry: Entry, options: ReadOptions) -> bool:
    if _PAIR_NAME.fullmatch(entry.path.name.lower()):
        return entry.suffix == ".pkl" or len(npy_shape(entry)) in (0, 5)
    return entry.alone and entry.suffix == ".npy" and len(shape := npy_shape(entry)) == 5 and shape[1] in (2, 3)


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    if not _PAIR_NAME.fullmatch(entries[0].path.name.lower()):
        return _unlabelled(entries[0], options)
    arrays = [entry for entry in entries if entry.name.lower().endswith(("_data.npy", "_data_joint.npy"))]
    if not arrays:
        raise InputError(f"{entries[0]}: give the *_data_joint.npy files. The other streams follow from them.")
    folders = sorted({str(PurePosixPath(str(entry)).parent) for entry in arrays})
    if len(folders) > 1:
        raise InputError(f"These folders hold separate splits. Give one of them: {', '.join(folders)}")
    parts = [(entry, *_names_and_labels(entry, entries)) for entry in arrays]
    names, labels = [name for part in parts for name in part[1]], [label for part in parts for label in part[2]]
    with blame(arrays[0], "an array of clips"):
        joints = npy_shape(arrays[0])[3]
        layout = layout_by_form(joints, _LAYOUTS, joints, options)
        numbering = Numbering(names, labels, _BENCHMARKS.get(layout.name))

    def items() -> Iterator[Item]:
        for entry, own_names, own_labels in parts:
            space = _SPACES[layout.dimensions][entry.name.lower().endswith("_joint.npy")]
            side: Side = "train" if "train" in entry.path.name.lower() else "test"
            sides = {"kinetics" if numbering.benchmark == "kinetics" else GIVEN_SPLIT: side}
            for name, label, row in zip(own_names, own_labels, _rows(entry, len(own_names)), strict=True):
                yield Item(name, entry, read, (name, row, space, label, sides))

    def read(name: str, row: np.ndarray, space: Normalised | None, label: int, sides: dict[str, Side]) -> Content:
        return numbering.labelled(name, _content(row, layout, space, options), label, sides)

    return Listing(items(), len(names), numbering.benchmark, numbering.classes)


def _names_and_labels(array: Entry, entries: list[Entry]) -> tuple[list[str], list[int]]:
    wanted = re.sub(r"_data(_joint)?\.npy$", "_label.pkl", array.name.lower())
    siblings = [] if array.zipped else [found for path in array.source.glob("*.pkl") for found in list_entries(path)]
    partner = next((entry for entry in (*entries, *siblings) if entry.name.lower() == wanted), None)
    if partner is None:
        raise InputError(f"{array}: {PurePosixPath(wanted).name} must be beside it.")
    with blame(partner, "a pair of names and labels"):
        names, labels = read_pickle(partner)
        if len(names) != len(labels):
            raise InputError(f"it has {len(names)} names and {len(labels)} labels")
        return [PurePosixPath(name).stem for name in names], [int(label) for label in labels]


def _rows(entry: Entry, count: int) -> Iterator[np.ndarray]:
    with blame(entry, "an array of clips"), entry.open(MAX_DATASET_BYTES) as file:
        array = ArrayFile(file, MAX_DATASET_BYTES)
        if len(array.shape) != 5 or array.shape[0] != count:
            raise InputError(f"expected ({count}, 3, frames, joints, people) to match its labels: {array.shape}")
        yield from array.rows()


def _content(row: np.ndarray, layout: Layout, space: Normalised | None, options: ReadOptions) -> Content:
    facts = {"space": space} if space else {}
    content = from_array(row.transpose(1, 3, 2, 0), layout, options, **facts)
    return content._replace(doubt="") if space else content


def _unlabelled(entry: Entry, options: ReadOptions) -> Listing:
    count, channels, _, joints, _ = npy_shape(entry)
    with blame(entry, "an array of clips"):
        layout = layout_by_form((joints, channels), {(25, 3): "ntu25"}, joints, options)
        # 2s-AGCN's normalisation leaves its mark: the first person's spine is at zero in every frame.
        spine = layout.find("spine")
        space = _AGCN if spine and not next(_rows(entry, count))[:, :, spine, 0].any() else None
    items = (
        Item(f"{entry.path.stem}_{index:06}", entry, _content, (row, layout, space, options))
        for index, row in enumerate(_rows(entry, count))
    )
    return Listing(items, count)
