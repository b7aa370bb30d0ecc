"""The live loop: source, poses, labels, picture."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import torch

from skelgcn.console import log
from skelgcn.inference.answers import NO_PERSON, Prediction, Reading
from skelgcn.inference.recognizer import Recognizer
from skelgcn.live import overlay
from skelgcn.live.sources import Source
from skelgcn.live.window import Window
from skelgcn.live.writer import VideoWriter
from skelgcn.pose import landmarks
from skelgcn.pose.estimator import PoseEstimator
from skelgcn.pose.video import Frame


@dataclass
class Timing:
    frames: int = 0
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - started

    def milliseconds_per_frame(self) -> dict[str, float]:
        return {stage: round(1000 * total / max(self.frames, 1), 2) for stage, total in self.seconds.items()}


class Announcer:
    """Says each change of label once: as a JSON line if there is a file, and as a message otherwise."""

    def __init__(self, events: TextIO | None) -> None:
        self._events = events
        self._labels: dict[int, str] = {0: ""}

    def update(self, time: float, readings: list[Reading]) -> None:
        now = dict.fromkeys(self._labels, (NO_PERSON, 0.0)) | {r.person: (r.label, r.score) for r in readings}
        for person, (label, score) in now.items():
            if self._labels.get(person) == label:
                continue
            self._labels[person] = label
            if self._events:
                event = {"time": round(time, 3), "person": person, "label": label, "score": round(score, 4)}
                print(json.dumps(event), file=self._events, flush=True)
            else:
                log.info("%7.1f s  person %d  %s", time, person, label)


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
    people: int = 1,
    out: Path | None = None,
    events: str | None = None,
    show: bool = True,
) -> tuple[Prediction, Timing]:
    """Runs until the source ends, or until q or Ctrl-C."""
    stream, timing = recognizer.stream(landmarks.LAYOUT), Timing()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        window = stack.enter_context(Window()) if show else None
        writer = stack.enter_context(VideoWriter(out, source.fps)) if out else None
        estimator = stack.enter_context(PoseEstimator(people))
        file = stack.enter_context(Path(events).open("w", encoding="utf-8")) if events and events != "-" else None
        announcer = Announcer(sys.stdout if events == "-" else file)
        # Idle threads of a second pool would spin against the decoder and MediaPipe.
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(max(torch.get_num_threads() // 2, 1))
        rate, started = _FrameRate(), time.perf_counter()
        for frame in stack.enter_context(closing(source.frames())):
            if frame:
                with timing.of("pose"):
                    found = estimator.detect(frame)
                with timing.of("labels"):
                    readings = stream.feed(frame.time, landmarks.place_all(found, frame.size))
                    announcer.update(frame.time, readings)
                with timing.of("drawing"):
                    figures = {person: overlay.figure(own) for person, own in found.items()}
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
    return stream.finish(), timing
