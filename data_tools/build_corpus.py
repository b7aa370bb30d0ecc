"""Build the store that the default model is trained on: recordings with labelled spans.

Usage: python data_tools/build_corpus.py FOLDER --out STORE
FOLDER holds kinder-gator.tar.xz, utd-mhad.zip, nw-ucla.zip, wild-poses.zip and motion/.
checkpoints/README.md credits their creators.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from arms import GESTURES
from postures import POSTURES, posture
from sources import FPS, LAYOUT, read_performances
from timing import Stretch, stretches
from variations import Variations

from skelgcn.config_files import read_config
from skelgcn.data.fingerprints import fingerprint
from skelgcn.data.reading import find_items
from skelgcn.data.recording import Recording
from skelgcn.data.writer import claim_store, draft_store, pack
from skelgcn.formats.listing import Span
from skelgcn.formats.options import ReadOptions
from skelgcn.inference.answers import IDLE, UNKNOWN
from skelgcn.skeleton.poses import Poses, without_unusable
from skelgcn.skeleton.space import Picture, World

CLASSES = [
    *(IDLE, "wave", "clap", "punch", "kick", "walk", "run", "jump", "jumping jacks", "squat", "lunge", "sit down"),
    *("stand up", "bend", "throw", "raise hand", "push-up", "sit-up", "pull-up", "plank", "biceps curl", UNKNOWN),
]

_LAG = read_config("default-model")["decoder"]["lag"]
_GENERATED = 300
_REST_SECONDS = 1.5


def _recording(name: str, points: np.ndarray, shown: list[Stretch], person: str = "", known: bytes = b"") -> Recording:
    poses = Poses(*without_unusable(points[:, None]), LAYOUT, World() if points.shape[2] == 3 else Picture(), FPS)
    spans = tuple(Span(label, float(first) - _LAG, float(last) - _LAG) for label, first, last in shown)
    return Recording(name, poses, spans, known or fingerprint(poses), person)


def laboratory(folder: Path, random: np.random.Generator) -> Iterator[Recording]:
    performances = list(read_performances(folder))
    variations = Variations(performances, random)
    for original in performances:
        name, person, label, points, trimmed, known = original
        versions = [original]
        if label in ("sit down", "stand up"):  # Either backwards is the other.
            versions.append(
                original._replace(
                    name=f"{name}-backwards",
                    label="sit down" if label == "stand up" else "stand up",
                    points=points[::-1],
                )
            )
        for own in versions:
            if own.label in ("sit down", "stand up") or (not trimmed and random.random() < 0.3):
                sway = np.cumsum(random.normal(0, 0.001, (round(_REST_SECONDS * FPS), *points.shape[1:])), axis=0)
                own = own._replace(points=np.concatenate([own.points, own.points[-1] + sway]))
            shown = stretches(own)
            if points.shape[2] == 2 or label != UNKNOWN or random.random() < 0.6:
                yield _recording(own.name, own.points, shown, person, known)
            if points.shape[2] == 3 and (label != UNKNOWN or random.random() < 0.2):
                yield _recording(
                    f"{own.name}-varied", variations.vary(own.points, own.label, not trimmed), shown, person, known
                )
    for number in range(_GENERATED):
        for label in GESTURES:
            yield _recording(
                f"synthetic/{label}-{number}",
                variations.gesture(label, 3.5),
                [(label, 1.3 if label in ("biceps curl", "raise hand") else 0.8, 3.4)],
            )
        for label in POSTURES:
            points, shown = posture(label, random)
            yield _recording(f"synthetic/{label}-posture-{number}", variations.vary(points, label), shown)


def wild(path: Path) -> Iterator[Recording]:
    """Only the training side. Its clips are labelled whole, so rest is told from action by how much the body moves."""
    for item in (item for item in find_items(path, ReadOptions()) if item.name.startswith("train/")):
        (content,) = item.read()
        poses, label = replace(content.poses, world=None), item.name.split("/")[1].replace("other", UNKNOWN)
        times = poses.times[poses.present[:, 0]]
        if len(times) < 5:
            continue
        ends = np.linspace(times[0] + min(0.6 * (times[-1] - times[0]), 0.7), times[-1], int(times[-1] - times[0]) + 2)
        ranges = [_movement(poses, end) for end in (ends[1:] + ends[:-1]) / 2]
        active = [label in ("plank", UNKNOWN) or size > 0.4 * np.median(ranges) for size in ranges]
        spans = tuple(
            Span(label, float(a) - _LAG, float(b) - _LAG)
            for a, b, on in zip(ends, ends[1:], active, strict=False)
            if on
        )
        yield Recording(
            f"wild/{item.name}",
            poses,
            spans,
            fingerprint(content.poses),
            f"wild-{Path(item.name).stem.partition('-')[0]}",
        )


def _movement(poses: Poses, end: float) -> float:
    recent = poses.coordinates[(abs(poses.times - end + 0.5) < 0.7) & poses.present[:, 0], 0]
    return float(np.sort(recent.std(axis=0).sum(axis=-1))[-8:].mean()) if len(recent) else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} already exists")
    with claim_store(arguments.out), draft_store(arguments.out) as draft:
        for recordings in (
            laboratory(arguments.folder, np.random.default_rng(0)),
            wild(arguments.folder / "wild-poses.zip"),
        ):
            for recording in (
                recording for recording in recordings if recording.spans and not recording.poses.is_empty
            ):
                draft.writer.add(pack(recording))
        draft.manifest = draft.writer.manifest("corpus", CLASSES, [])


if __name__ == "__main__":
    main()
