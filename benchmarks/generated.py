"""Synthetic data with NTU RGB+D's shapes, names and share of two-person clips, at any size."""

import zipfile
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np

from skelgcn.data.fingerprints import fingerprint
from skelgcn.data.recording import Recording
from skelgcn.data.store import Store
from skelgcn.data.writer import draft_store, pack
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.formats.listing import Span
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import Poses, without_unusable
from skelgcn.skeleton.space import World

TWO_PERSON_SHARE = 11 / 60


def has_two_people(index: int, share: float = TWO_PERSON_SHARE) -> bool:
    return int((index + 1) * share + 0.5) > int(index * share + 0.5)


def _names(count: int) -> Iterator[str]:
    fields = product(range(1, 18), range(1, 4), range(1, 3), range(1, 41), range(1, 61))
    return (f"S{s:03}C{c:03}P{p:03}R{r:03}A{a:03}" for s, c, r, p, a in islice(fields, count))


def _poses(index: int, share: float) -> np.ndarray:
    random = np.random.default_rng(index)
    shape = (random.integers(46, 121), 1 + has_two_people(index, share), 25, 3)
    return random.uniform([-0.2, -0.9, 2.9], [0.2, 0.9, 3.1], shape[1:]) + 0.02 * random.normal(size=shape)


def write_generated_store(folder: Path, count: int, share: float = TWO_PERSON_SHARE) -> Store:
    ntu = BENCHMARKS["ntu60"]
    with draft_store(folder) as draft:
        for index, name in enumerate(_names(count)):
            values = _poses(index, share)
            tracks = np.broadcast_to(np.arange(values.shape[1]), values.shape[:2])
            poses = Poses(*without_unusable(values), get_layout(ntu.layout), World(), tracks=tracks)
            label = Span(ntu.classes[int(name[-3:]) - 1])
            draft.writer.add(pack(Recording(name, poses, (label,), fingerprint(poses, ntu.source_of(name)))))
        draft.manifest = draft.writer.manifest(ntu.name, ntu.classes, [])
    return Store(folder)


def write_generated_zip(path: Path, count: int) -> None:
    """Sixty different files, under as many names as are asked for."""
    texts = [_skeleton_text(_poses(index, TWO_PERSON_SHARE)) for index in range(60)]
    with zipfile.ZipFile(path, "w") as archive:
        for index, name in enumerate(_names(count)):
            archive.writestr(f"{name}.skeleton", texts[index % 60])


def _skeleton_text(poses: np.ndarray) -> bytes:
    lines = [str(len(poses))]
    for bodies in poses:
        lines.append(str(len(bodies)))
        for identity, pose in enumerate(bodies):
            lines += [f"{identity} 0 0 0 0 0 0 0.1 0.3 2", "25"]
            lines += [f"{x:.6f} {y:.6f} {z:.5f} 0 0 0 0 0 0 0 0 2" for x, y, z in pose]
    return "\n".join(lines).encode()
