"""Measure a checkpoint as the default model's card does, through `predict`.

Usage: python data_tools/score_default_model.py CHECKPOINT FOLDER [--threshold T]
FOLDER holds wild-poses.zip, webcam-poses.zip and repcount.zip.
"""

import argparse
import csv
import io
import zipfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import skelgcn
from skelgcn.data.reading import find_items
from skelgcn.inference.answers import IDLE, NO_PERSON, UNKNOWN, Prediction
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import Poses

_WEBCAM_ACTIONS = ("sit down", "stand up", "squat", "bend", "walk", "wave", "clap", "punch")
_EXERCISES = ("squat", "jumping jacks", "push-up", "pull-up", "sit-up")
_NO_ACTION = (IDLE, UNKNOWN, NO_PERSON)


def show_accuracy(title: str, pairs: list[tuple[str, str]], by_class: bool = True) -> None:
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for truth, answer in pairs:
        answers[truth][answer] += 1
    mean = np.mean([counts[truth] / counts.total() for truth, counts in answers.items()])
    print(f"{title}: {sum(truth == answer for truth, answer in pairs)} of {len(pairs)}, mean class accuracy {mean:.1%}")
    for truth, counts in sorted(answers.items()) if by_class else ():
        wrong = ", ".join(f"{label} {count}" for label, count in counts.most_common(5) if label != truth)
        print(f"  {truth:<14}{counts[truth]:>4} of {counts.total():<5}{wrong}")


def read_clips(path: Path, start: str = "") -> dict[str, Poses]:
    items = find_items(path, skelgcn.ReadOptions())
    return {item.name: item.read()[0].poses for item in items if item.name.startswith(start)}


def table(path: Path, name: str, delimiter: str) -> list[dict[str, str]]:
    with zipfile.ZipFile(path) as archive:
        return list(csv.DictReader(io.StringIO(archive.read(name).decode()), delimiter=delimiter))


def score_wild(recognizer: skelgcn.Recognizer, path: Path) -> None:
    clips = read_clips(path, "dev/")
    found = {name: recognizer.predict(poses) for name, poses in clips.items()}
    rows = [
        (row["label"], found[row["file"]].label, row["kind"])
        for row in table(path, "index.tsv", "\t")
        if row["file"] in found
    ]
    show_accuracy("Wild, dev", [(truth, answer) for truth, answer, _ in rows if truth != "other"])
    show_accuracy("Wild, staged", [(t, a) for t, a, kind in rows if t != "other" and kind == "staged"], by_class=False)
    others = [answer for truth, answer, _ in rows if truth == "other"]
    named = Counter(answer for answer in others if answer not in _NO_ACTION)
    print(f"Wild, other motions that get an action: {named.total()} of {len(others)} {dict(named)}")
    slowed = {name: poses.take(slice(None, None, 3)) for name, poses in clips.items() if round(poses.fps) == 30}
    same = sum(recognizer.predict(poses).label == found[name].label for name, poses in slowed.items())
    print(f"Wild, the same label at 10 frames a second as at 30: {same} of {len(slowed)}")


def score_webcam(recognizer: skelgcn.Recognizer, path: Path) -> None:
    clips: dict[str, list[Prediction]] = defaultdict(list)
    for name, poses in read_clips(path).items():
        clips[name.partition("/")[0]].append(recognizer.predict(poses))
    show_accuracy("Webcam", [(truth, p.label) for truth in _WEBCAM_ACTIONS for p in clips[truth]])
    orders = Counter(" > ".join(s.label for s in p.segments) for p in clips["sit down then stand up"])
    print(f"Sit down then stand up: {dict(orders)}")
    for folder in ("other", "fall"):
        print(f"{folder}: {dict(Counter(prediction.label for prediction in clips[folder]))}")


def score_repcount(recognizer: skelgcn.Recognizer, path: Path) -> None:
    """From the COCO-17 joints alone."""
    coco = [get_layout("mediapipe33").index(joint) for joint in get_layout("coco17").joints]
    rows = table(path, "counts.csv", ",")
    with zipfile.ZipFile(path) as archive:
        found = [
            recognizer.predict(np.load(io.BytesIO(archive.read(row["file"])))[:, coco], layout="coco17") for row in rows
        ]
    show_accuracy(
        "RepCount", [(row["label"], p.label) for row, p in zip(rows, found, strict=True) if row["label"] in _EXERCISES]
    )
    true = np.array([int(row["repetitions"]) for row in rows])
    errors = np.abs([p.repetitions for p in found] - true)
    print(f"Counted to within one: {(errors <= 1).mean():.1%}")
    squats = [p for row, p in zip(rows, found, strict=True) if row["label"] == "squat"]
    sitting = sum(any(segment.label == "sit down" for segment in p.segments) for p in squats)
    print(f"Squat videos with a 'sit down': {sitting} of {len(squats)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threshold", type=float)
    arguments = parser.parse_args()
    skelgcn.keep_freed_memory()
    recognizer = skelgcn.load(arguments.checkpoint, threshold=arguments.threshold)
    score_wild(recognizer, arguments.folder / "wild-poses.zip")
    score_webcam(recognizer, arguments.folder / "webcam-poses.zip")
    score_repcount(recognizer, arguments.folder / "repcount.zip")


if __name__ == "__main__":
    main()
