"""Write five small benchmarks as a user would have them: a folder of arrays, a layout, and a table of labels.

    python benchmarks/small_sets.py DATA --out FOLDER

DATA holds utd-mhad.zip, and motion/NAME.npz with an array for each clip and a table named index.tsv. Each set is also
prepared as FOLDER/NAME/store, which docs/results.md gives to `skelgcn compare`.
"""

import argparse
import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import yaml
from long_recordings import read_index

import skelgcn
from skelgcn.formats.options import ReadOptions
from skelgcn.skeleton.layout import get_layout

# A joint's parent is the first of these that its set has, on its own side.
_PARENTS = {
    "head": ["neck"],
    "shoulder": ["neck", "head"],
    "elbow": ["shoulder"],
    "wrist": ["elbow"],
    "hand": ["elbow"],
    "torso": ["neck"],
    "hip": ["torso", "shoulder"],
    "knee": ["hip"],
    "ankle": ["knee"],
    "foot": ["knee"],
}
_KINECT = get_layout("ucla20")


class Clip(NamedTuple):
    name: str
    label: str
    person: str
    side: str
    points: np.ndarray


def odd_train(subject: str) -> str:
    return "train" if int(subject) % 2 else "test"


def utd_mhad(path: Path) -> Iterator[Clip]:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if fields := re.search(r"(a\d+)_s(\d+)_t\d+", name):
                points = scipy.io.loadmat(io.BytesIO(archive.read(name)))["d_skel"].transpose(2, 0, 1)
                # Its first four joints run from the head down.
                yield Clip(
                    fields[0], fields[1], fields[2], odd_train(fields[2]), points[:, [3, 2, 1, 0, *range(4, 20)]]
                )


def joint_names(path: Path) -> list[str]:
    names = np.load(path)["joints.txt"].decode().replace("center", "centre").split()
    return [re.sub("^l_", "left_", re.sub("^r_", "right_", name)) for name in names]


def motion(path: Path) -> Iterator[Clip]:
    """SBU's folds are given as its people."""
    archive, names = np.load(path), joint_names(path)
    order = [names.index(joint) for joint in _KINECT.joints] if set(names) == set(_KINECT.joints) else slice(None)
    for row in read_index(archive):
        side = "" if "fold" in row else row.get("split") or odd_train(row["subject"])
        yield Clip(
            row["clip"], row["label"], row.get("fold", row["subject"]), side, archive[row["clip"]][..., order, :]
        )


def write_layout(names: list[str], dimensions: int, path: Path) -> Path:
    def parent(joint: str) -> str | None:
        side, _, part = joint.rpartition("_")
        options = (name for own in _PARENTS.get(part, []) for name in (own, f"{side}_{own}"))
        return next((name for name in options if name in names), None)

    joints = {name: parent(name) for name in names}
    path.write_text(yaml.safe_dump({"dimensions": dimensions, "joints": joints}, sort_keys=False))
    return path


def write(clips: Iterator[Clip], folder: Path, **options: Any) -> None:
    (folder / "clips").mkdir(parents=True)
    rows = [("file", "label", "person", "split")]
    for clip in clips:
        np.save(folder / "clips" / f"{clip.name}.npy", clip.points.astype(np.float32))
        rows.append((f"{clip.name}.npy", *clip[1:4]))
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    skelgcn.prepare(folder / "clips", folder / "store", ReadOptions(labels=str(folder / "labels.csv"), **options))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    out, sources = arguments.out, arguments.data / "motion"
    out.mkdir(parents=True)
    write(utd_mhad(arguments.data / "utd-mhad.zip"), out / "utd_mhad", layout="ucla20")
    for name in ("msr_action3d", "msr_daily"):
        write(motion(sources / f"{name}.npz"), out / name, layout="ucla20", fps=15)
    for name, dimensions, options in (("sbu", 3, {"fps": 15, "up": "-y"}), ("penn_action", 2, {})):
        layout = write_layout(joint_names(sources / f"{name}.npz"), dimensions, out / f"{name}.yaml")
        write(motion(sources / f"{name}.npz"), out / name, layout=str(layout), **options)


if __name__ == "__main__":
    main()
