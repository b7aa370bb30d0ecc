"""The live loop: source, poses, labels, picture."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from skelgcn.devices import threads
from skelgcn.formats.options import ReadOptions
from skelgcn.inference.answers import Prediction, Reading
from skelgcn.inference.recognizer import Recognizer
from skelgcn.live import overlay
from skelgcn.live.events import Announcer
from skelgcn.live.following import follow_live
from skelgcn.live.sources import Source
from skelgcn.live.window import Window
from skelgcn.live.writer import VideoWriter
from skelgcn.pose.estimator import PoseEstimator
from skelgcn.pose.extraction import Sighting, follow
from skelgcn.pose.landmarks import Footage, Landmarks
from skelgcn.pose.video import Frame
from skelgcn.skeleton.poses import USUAL_FPS, Poses
from skelgcn.transforms.recipe import ModelSpace

T = TypeVar("T")


@dataclass
class Timing:
    frames: int = 0
    poses: int = 0
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - started

    def milliseconds_per_frame(self) -> dict[str, float]:
        return {stage: round(1000 * total / max(self.frames, 1), 2) for stage, total in self.seconds.items()}


class _FrameRate:
    def __init__(self) -> None:
        self.fps: float | None = None
        self._since, self._frames = time.perf_counter(), 0

    def tick(self) -> None:
        self._frames += 1
        if (elapsed := time.perf_counter() - self._since) > 0.5:
            self.fps, self._since, self._frames = self._frames / elapsed, time.perf_counter(), 0


def run_demo(
    recognizer: Recognizer,
    source: Source,
    options: ReadOptions,
    out: Path | None = None,
    events: str | None = None,
    show: bool = True,
) -> tuple[Prediction, Timing]:
    """Runs until the source ends, or until q or Ctrl-C."""
    scene, timing = recognizer.scene(), Timing()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        window = stack.enter_context(Window()) if show else None
        writer = stack.enter_context(VideoWriter(out, source.fps)) if out else None
        estimator = stack.enter_context(PoseEstimator(options.people))
        announcer = Announcer(events)
        # Idle threads of a second pool would spin against the decoder and MediaPipe.
        stack.enter_context(threads(torch.get_num_threads() // 2))
        if source.is_live:
            recognizer.warm_up()
        rate, started = _FrameRate(), time.perf_counter()
        frames = stack.enter_context(closing(source.frames()))
        followed: Generator[tuple[Frame, Sighting | None] | None, None, None] = (
            follow_live(_timed(frames, timing, "waiting"), estimator)
            if source.is_live
            else follow(filter(None, frames), estimator, options.pose_rate)
        )
        stack.callback(followed.close)
        figures: dict[int, np.ndarray] = {}
        readings: list[Reading] = []
        for seen in _timed(followed, timing, "pose"):
            frame, sighting = seen or (None, None)
            if frame and sighting:
                with timing.of("labels"):
                    found = sighting.people
                    poses = _as_poses(found, frame.size, recognizer.spec.space) if found else None
                    readings = scene.see(sighting.time, poses)
                    announcer.update(sighting.time, readings)
                    figures = {person: overlay.figure(own) for person, own in found.items()}
                timing.poses += len(found)
            if frame:
                with timing.of("drawing"):
                    mirrors = {source.is_camera} if window else set()
                    mirrors |= {False} if writer else set()
                    pictures = {m: overlay.render(frame.image, figures, readings, rate.fps, m) for m in mirrors}
                    if window:
                        window.show(pictures[source.is_camera])
                if writer:
                    with timing.of("saving"):
                        writer.write(Frame(frame.time, pictures[False]))
                timing.frames += 1
                rate.tick()
            # In a window, a file plays at its own speed.
            ahead = frame.time - (time.perf_counter() - started) if frame and not source.is_live else 0
            with timing.of("window"):
                if window and window.wants_to_quit(min(ahead, 1)):
                    break
    timing.seconds["pose"] -= timing.seconds.pop("waiting", 0)
    return scene.finish(), timing


def _timed(items: Iterator[T], timing: Timing, stage: str) -> Iterator[T]:
    while True:
        with timing.of(stage):
            following = list(islice(items, 1))
        if not following:
            return
        yield from following


def _as_poses(found: dict[int, Landmarks], size: tuple[int, int], space: ModelSpace) -> Poses:
    together = Landmarks(*(np.stack(part)[None] for part in zip(*found.values(), strict=True)))
    footage = Footage(together, size, USUAL_FPS, None, np.array([list(found)]))
    return footage.poses() if space == "world" else footage.in_picture()
