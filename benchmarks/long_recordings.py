"""The figures of docs/long-recordings.md.

    python benchmarks/long_recordings.py counting DATA/repcount.zip
    python benchmarks/long_recordings.py segments DATA/motion/utkinect.npz [--choosing] [flags for train]
    python benchmarks/long_recordings.py scale DATA/motion/msrc12.npz

The motion files hold an array for each recording, in Kinect's 20 joints at 30 fps, and a table named index.tsv.
"""

import argparse
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

FPS = 30
KINECT = ["--layout", "ucla20", "--fps", str(FPS)]


def read_index(archive: Any) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(archive["index.tsv"].decode()), delimiter="\t", quoting=csv.QUOTE_NONE))


def write_data(folder: Path, recordings: dict[str, np.ndarray], ranges: Iterable[tuple[Any, ...]]) -> list[str]:
    """Gives the flags that read it."""
    (folder / "recordings").mkdir(parents=True)
    for name, points in recordings.items():
        np.save(folder / "recordings" / f"{name}.npy", points.astype(np.float32))
    with (folder / "ranges.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "label", "start_frame", "end_frame", "person", "split"), *ranges])
    return [str(folder / "recordings"), "--labels", str(folder / "ranges.csv"), *KINECT]


def measured(*arguments: object) -> dict[str, float]:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "skelgcn", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"skelgcn {arguments[0]} failed.")
    seconds, cpu_seconds = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    return {"seconds": round(seconds), "cpu_seconds": round(cpu_seconds), "peak_megabytes": usage.ru_maxrss // 1024}


def counting(source: Path, folder: Path, _: list[str]) -> dict[str, Any]:
    """The counter's constants were chosen on these videos."""
    import skelgcn

    zipfile.ZipFile(source).extractall(folder)
    table, recognizer = next(folder.rglob("counts.csv")), skelgcn.load()
    rows = list(csv.DictReader(table.read_text().splitlines()))
    options: dict[str, Any] = {"layout": "mediapipe33", "fps": FPS, "size": (640, 480)}
    found = np.array([recognizer.predict(table.parent / row["file"], **options).repetitions for row in rows])
    true = np.array([int(row["repetitions"]) for row in rows])
    errors = np.abs(found - true)
    return {"within_one": np.mean(errors <= 1), "relative_error": np.mean(errors / true)}


def segments(source: Path, folder: Path, flags: list[str]) -> dict[str, Any]:
    """With --choosing, the even subjects are left out, and subjects 3 and 7 are scored in their place."""
    archive, is_choosing = np.load(source), "--choosing" in flags
    rows = [row for row in read_index(archive) if int(row["subject"]) % 2 or not is_choosing]
    ranges = []
    for row in rows:
        subject, start = int(row["subject"]), int(row["start"])
        later = [int(other["start"]) for other in rows if other["clip"] == row["clip"] and int(other["start"]) > start]
        end = min([int(row["end"]), *later])  # A few ranges run into the next.
        is_test = subject in (3, 7) if is_choosing else subject % 2 == 0
        ranges.append((f"{row['clip']}.npy", row["label"], start, end, subject, "test" if is_test else "train"))
    data = write_data(folder, {row["clip"]: archive[row["clip"]] for row in rows}, ranges)
    cost = measured("train", "--data", *data, "--out", folder / "run", *(f for f in flags if f != "--choosing"))
    return cost | {"test": json.loads((folder / "run" / "run.json").read_text())["test"]}


def scale(source: Path, folder: Path, flags: list[str]) -> dict[str, Any]:
    """An epoch and an evaluation of everything, for 60 recordings and for 60 that are ten times as long."""
    archive, figures = np.load(source), {}
    rows = read_index(archive)
    for name, chosen, joined in (("a tenth", rows[::10], 1), ("all, joined in tens", rows, 10)):
        recordings, ranges = {}, []
        for number, first in enumerate(range(0, len(chosen), joined)):
            parts, offset = [archive[row["clip"]] for row in chosen[first : first + joined]], 0
            recordings[f"r{number}"] = np.concatenate(parts)
            for row, part in zip(chosen[first : first + joined], parts, strict=True):
                points = sorted({int(point) for point in row["action_points"].split(",")})
                between = [0, *((a + b) // 2 for a, b in pairwise(points)), len(part)]
                for point, earliest, latest in zip(points, between, between[1:], strict=False):
                    start, end = offset + max(point - FPS, earliest), offset + min(point + FPS, latest)
                    ranges += [(f"r{number}.npy", row["label"], start, end, "", "train")] * (start < end)
                offset += len(part)
        store, run = folder / name / "store", folder / name / "run"
        figures[name] = {
            "hours": round(sum(map(len, recordings.values())) / FPS / 3600, 2),
            "prepare": measured("prepare", *write_data(folder / name, recordings, ranges), "--out", store),
            "train": measured("train", "--data", store, "--split", "all", "--epochs", 1, "--out", run, *flags),
            "eval": measured("eval", run, "--data", store, "--split", "all"),
        }
        print(name, figures[name], flush=True)
    return figures


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (counting, segments, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("source", type=Path)
    parser.add_argument("--keep", type=Path, help="A new folder in which to leave the data and the runs.")
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        figures = benchmarks[arguments.benchmark](arguments.source, arguments.keep or Path(scratch), flags)
    print(json.dumps(figures, indent=1))
