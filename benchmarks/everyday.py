"""What app builders wait for, each beside its yardstick in the same run. Linux or macOS.

    python benchmarks/everyday.py DATA [--only video keypoints live memory]

DATA holds videos.zip and repcount.zip.
"""

import argparse
import os
import time
import zipfile
from collections.abc import Generator, Iterable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from commands import command, timed
from tables import Row, show

import skelgcn
from skelgcn.live.demo import run_demo
from skelgcn.live.sources import Source
from skelgcn.live.writer import VideoWriter
from skelgcn.pose.model_file import pose_model
from skelgcn.pose.video import Frame, read_video
from skelgcn.skeleton.layout import get_layout

FPS = 30
_BARE_LOOP = """
import sys, cv2, mediapipe
from mediapipe.tasks.python import BaseOptions, vision
options = vision.PoseLandmarkerOptions(BaseOptions(sys.argv[1]), vision.RunningMode.VIDEO)
landmarker, capture, number = vision.PoseLandmarker.create_from_options(options), cv2.VideoCapture(sys.argv[2]), 0
while (image := capture.read()[1]) is not None:
    rgb, number = cv2.cvtColor(image, cv2.COLOR_BGR2RGB), number + 1
    landmarker.detect_for_video(mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb), 33 * number)
landmarker.close()
"""


class Camera(Source):
    """Pictures that arrive 30 times a second. Those that the loop is too slow for are lost."""

    def __init__(self, pictures: list[np.ndarray], seconds: float) -> None:
        super().__init__("0")
        self._pictures, self.seconds = pictures, seconds

    def frames(self) -> Generator[Frame | None, None, None]:
        started, number = time.perf_counter(), -1
        while (now := time.perf_counter() - started) < self.seconds:
            number = max(number + 1, int(now * FPS))
            time.sleep(max(number / FPS - now, 0))
            yield Frame(number / FPS, self._pictures[number % len(self._pictures)])


def _film(path: Path, takes: Iterable[Path], seconds: int) -> Path:
    pictures = (frame.image for take in cycle(takes) for frame in read_video(take))
    with VideoWriter(path, FPS) as writer:
        for number, picture in enumerate(islice(pictures, seconds * FPS)):
            writer.write(Frame(number / FPS, picture))
    return path


def video(folder: Path) -> list[Row]:
    takes, rows = sorted((folder / "own-videos").rglob("*.avi")), []
    for seconds in (3, 60):
        path = _film(folder / f"{seconds}.mp4", takes, seconds)
        rows.append(timed(f"bare MediaPipe loop, {seconds} s of video", None, "-c", _BARE_LOOP, pose_model(), path))
        rows.append(command("predict", None, path) | {"command": f"predict, {seconds} s of video"})
    rows.append(command("prepare", len(takes), folder / "own-videos", "--out", folder / "store"))
    return [*rows, command("predict", len(takes), folder / "own-videos") | {"command": "predict, after prepare"}]


def keypoints(folder: Path) -> list[Row]:
    poses, rows = np.concatenate([np.load(path) for path in sorted(folder.glob("*/[a-z]*.npy"))]), []
    for minutes in (1, 30):
        np.save(folder / "long.npy", poses[: 60 * minutes * FPS])
        row = command("predict", None, folder / "long.npy", "--layout", "mediapipe33", "--size", 640, 480)
        rows.append(row | {"command": f"predict, {minutes} min of keypoints"})
    return rows


def live(folder: Path) -> list[Row]:
    """Three people are one take three times, side by side."""
    alone, rows = [frame.image for frame in read_video(folder / "ntu-drink-water.avi")], []
    alone = [cv2.resize(picture[180:1080, 360:1560], (640, 480)) for picture in alone + alone[::-1]]
    for people, pictures in ((1, alone), (3, [np.tile(picture[:, 213:426], (1, 3, 1)) for picture in alone])):
        camera = Camera(pictures, seconds=10)
        _, timing = run_demo(skelgcn.load(), camera, skelgcn.ReadOptions(people=people), show=False)
        rates = {"frames/s": timing.frames / camera.seconds, "poses/s each": timing.poses / people / camera.seconds}
        rows.append(
            {"command": f"demo, {people} in view", **rates, "labelling, ms": timing.milliseconds_per_frame()["labels"]}
        )
    return rows


def memory(folder: Path) -> list[Row]:
    random, rows = np.random.default_rng(0), []
    body = np.linspace([0, 0, 3], [0.3, -1.5, 3], len(get_layout("ntu25")))
    for name, longest in (("short clips", 90), ("one of them 55 min", 55 * 60 * FPS)):
        for number in range(200):
            (clips := folder / name / str(number % 4)).mkdir(parents=True, exist_ok=True)
            poses = body + random.normal(0, 0.02, (90 if number else longest, *body.shape))
            np.save(clips / f"{number}.npy", poses.astype(np.float32))
        store, run = folder / f"{name} store", folder / f"{name} run"
        command("prepare", 200, folder / name, "--layout", "ntu25", "--up", "y", "--out", store)
        row = command("train", 200, "--data", store, "--split", "all", "--epochs", 1, "--out", run)
        rows.append(row | {"command": f"train, {name}"})
    return rows


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (memory, video, keypoints, live)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ |= {"SKELGCN_POSE_MODEL": str(pose_model()), "SKELGCN_CACHE": str(Path(scratch, "cache"))}
        for name in ("videos.zip", "repcount.zip"):
            zipfile.ZipFile(arguments.data / name).extractall(scratch)
        for name in arguments.only:
            show(benchmarks[name](Path(scratch)))


if __name__ == "__main__":
    main()
