"""Build the store that the default model is trained on: recordings with labelled spans.

Usage: python data_tools/build_corpus.py FOLDER --out STORE
FOLDER holds kinder-gator.tar.xz, utd-mhad.zip, nw-ucla.zip, wild-poses.zip and motion/.
checkpoints/README.md credits their creators.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, pairwise
from pathlib import Path

import numpy as np
from arms import GESTURES
from postures import POSTURES, leap, posture
from sources import FPS, LAYOUT, joints, read_performances
from timing import Stretch, stretches
from variations import Variations, as_estimated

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

_DECODER = read_config("default-model")["decoder"]
_LAG = _DECODER["lag"] - _DECODER["smoothing"]  # By how much training's windows trail a span.
_GENERATED = 300
_REST_SECONDS = 1.5
_LONGEST_WILD_SECONDS = 60  # One label cannot describe more: such a video has walking and rest in it too.


def _recording(name: str, points: np.ndarray, shown: list[Stretch], person: str = "", known: bytes = b"") -> Recording:
    points = as_estimated(points) if points.shape[2] == 3 else points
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
            shown = [part for part in stretches(own) if part[0] != IDLE or label == IDLE or random.random() < 0.5]
            if points.shape[2] == 2 or label != UNKNOWN or random.random() < 0.6:
                yield _recording(own.name, own.points, shown, person, known)
            if points.shape[2] == 3 and (label != UNKNOWN or random.random() < 0.2):
                yield _recording(
                    f"{own.name}-varied", variations.vary(own.points, own.label, not trimmed), shown, person, known
                )
            if label == UNKNOWN and points.shape[2] == 2 and random.random() < 0.6:
                # Training seldom cuts off legs that move, lest the label be lost. This one cannot be.
                close_up = own.points.copy()
                close_up[:, joints("hip", "knee", "ankle") if random.random() < 0.6 else joints("knee", "ankle")] = (
                    np.nan
                )
                yield _recording(f"{own.name}-close-up", close_up, shown, person, known)
    for number in range(_GENERATED):
        for label, arms, first, last in GESTURES:
            points = variations.gesture(label, arms, last + 0.1)
            yield _recording(f"synthetic/{arms.__name__}-{first}-{number}", points, [(label, first, last)])
        for motion in POSTURES:
            points, shown = posture(motion, random)
            yield _recording(f"synthetic/{motion}-{number}", variations.vary(points, motion), shown)
        yield _recording(f"synthetic/leap-{number}", *leap(random))
        yield _recording(f"synthetic/running-kick-{number}", *variations.running_kick())


def wild(path: Path) -> Iterator[Recording]:
    """Only the training side."""
    for item in (item for item in find_items(path, ReadOptions()) if item.name.startswith("train/")):
        (content,) = item.read()
        poses, label = replace(content.poses, world=None), item.name.split("/")[1].replace("other", UNKNOWN)
        if poses.present[:, 0].sum() < 5 or poses.times[-1] > _LONGEST_WILD_SECONDS:
            continue
        name = f"wild/{'short' if poses.times[-1] < 3 else 'long'}/{item.name}"
        person, known = f"wild-{Path(item.name).stem.partition('-')[0]}", fingerprint(content.poses)
        yield Recording(name, poses, _active_spans(poses, label), known, person)
        if label in ("wave", "clap", UNKNOWN):  # These are the same thing backwards.
            poses = replace(poses, coordinates=poses.coordinates[::-1], confidence=poses.confidence[::-1])
            yield Recording(f"{name}-backwards", poses, _active_spans(poses, label), known, person)


def _active_spans(poses: Poses, label: str) -> tuple[Span, ...]:
    """A clip is labelled whole, so rest is told from action by how much the body moves."""
    times = poses.times[poses.present[:, 0]]
    length = times[-1] - times[0]
    ends = np.linspace(times[0] + min(0.4 * length, 0.5 if length < 2 else 0.8), times[-1], int(length / 1.5) + 2)
    ranges = [_movement(poses, end) for end in (ends[1:] + ends[:-1]) / 2]
    active = [label in ("plank", UNKNOWN) or size > 0.4 * np.median(ranges) for size in ranges]
    return tuple(Span(label, a - _LAG, b - _LAG) for a, b in compress(pairwise(ends.tolist()), active))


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
