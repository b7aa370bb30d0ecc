"""CTR-GCN's `NTU60_CS.npz` and its like, which hold no names."""

from collections.abc import Iterator

import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.formats.arrays import ArrayFile, npz_names, open_npz
from skelgcn.formats.benchmarks import BENCHMARKS, numbered_classes
from skelgcn.formats.entries import MAX_DATASET_BYTES, Entry
from skelgcn.formats.keypoints import from_array, required_layout
from skelgcn.formats.listing import GIVEN_SPLIT, Content, Item, Listing, Side, Span
from skelgcn.formats.options import ReadOptions
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.space import Normalised

SUFFIXES = (".npz",)

_SIDES: tuple[Side, ...] = ("train", "test")
_NTU_WIDTH = 2 * 25 * 3
_SPLITS = {
    "ntu60_cs.npz": "ntu60-xsub",
    "ntu60_cv.npz": "ntu60-xview",
    "ntu120_csub.npz": "ntu120-xsub",
    "ntu120_cset.npz": "ntu120-xset",
}


def recognises(entry: Entry, options: ReadOptions) -> bool:
    return bool({"x_train", "x_test"} & npz_names(entry))


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    if len(entries) > 1:
        raise InputError(f"These files hold separate splits. Give one of them: {', '.join(map(str, entries))}")
    (entry,) = entries
    with blame(entry, "CTR-GCN's arrays"), open_npz(entry) as archive:
        one_hot = {side: ArrayFile(archive.open(f"y_{side}.npy")).read() for side in _SIDES}
        count = max(table.shape[1] for table in one_hot.values() if len(table))
        labels = {side: [int(row.argmax()) if row.any() else None for row in y] for side, y in one_hot.items()}
        width = max(ArrayFile(archive.open(f"x_{side}.npy"), MAX_DATASET_BYTES).shape[-1] for side in _SIDES)
        layout = get_layout("ntu25") if width == _NTU_WIDTH and not options.layout else required_layout(options)
        if width % (3 * len(layout)):
            raise InputError(f"its frames have {width} numbers, which is not 3 for each joint of {layout.name}")
    benchmark = BENCHMARKS.get(f"ntu{count}") if "ntu" in entry.path.name.lower() and width == _NTU_WIDTH else None
    classes = benchmark.classes if benchmark else numbered_classes(count)
    split = next((name for end, name in _SPLITS.items() if benchmark and entry.name.lower().endswith(end)), GIVEN_SPLIT)
    # The authors' script centres Kinect's skeletons. Others' data in this form may be anything.
    facts = {"space": Normalised("centred")} if width == _NTU_WIDTH and layout.dimensions == 3 else {}

    def read(row: np.ndarray, label: int | None, side: Side) -> Content:
        content = from_array(row.reshape(len(row), -1, len(layout), 3), layout, options, **facts)
        spans = () if label is None else (Span(classes[label]),)
        return content._replace(spans=spans, sides={split: side}, doubt="" if facts else content.doubt)

    def items() -> Iterator[Item]:
        with blame(entry, "CTR-GCN's arrays"), open_npz(entry) as archive:
            for side, own in labels.items():
                array = ArrayFile(archive.open(f"x_{side}.npy"), MAX_DATASET_BYTES)
                if array.shape[0] != len(own):
                    raise InputError(f"x_{side} has {array.shape[0]} clips, and y_{side} has {len(own)} labels")
                for index, (row, label) in enumerate(zip(array.rows(), own, strict=True)):
                    yield Item(f"{side}_{index:06}", entry, read, (row, label, side))

    return Listing(items(), sum(map(len, labels.values())), benchmark.name if benchmark else None, classes)
