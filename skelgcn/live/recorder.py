"""Recording takes of one action, each after a countdown."""

import math
import re
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.live.drawing import WHITE, draw_tag
from skelgcn.live.overlay import canvas_from
from skelgcn.live.sources import Source
from skelgcn.live.window import Window
from skelgcn.live.writer import VideoWriter
from skelgcn.outputs import exclusive, remove_partial
from skelgcn.pose.estimator import PoseEstimator
from skelgcn.pose.video import Frame

_RED = (90, 90, 255)


def take_folder(out: Path, label: str, person: str) -> Path:
    for name in (label, person):
        if not name.strip() or name.startswith(".") or re.search(r"[/\\\x00-\x1f]|^[A-Za-z]:", name):
            raise InputError(f"'{name}' cannot name a folder: no slashes, and no dot at the start.")
    return out / label / person


def record(
    label: str, folder: Path, source: Source, takes: int, seconds: float, countdown: float, show: bool = True
) -> list[Path]:
    """Earlier takes are never overwritten. A take that is cut short, or that shows nobody, is discarded."""
    if takes < 1 or seconds <= 0 or countdown < 0:
        raise InputError("--takes and --seconds must be above 0, and --countdown must not be negative.")
    saved: list[Path] = []
    empty_takes = 0
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.enter_context(exclusive(folder))
        window = stack.enter_context(Window()) if show else None
        estimator = stack.enter_context(PoseEstimator())
        writer, begins, said, shows_someone = None, countdown, "", False
        for frame in stack.enter_context(closing(source.frames())):
            if window and window.wants_to_quit():
                break
            if not frame:
                continue
            if writer and frame.time >= begins + seconds:
                if shows_someone:
                    writer.close()
                    saved.append(writer.path)
                else:
                    writer.discard()
                    empty_takes += 1
                    log.warning("Nobody was in view, so that take was discarded.")
                writer, begins, shows_someone = None, frame.time + countdown, False
                if len(saved) == takes or empty_takes == max(takes, 3):
                    break
            if frame.time >= begins:
                if writer is None:
                    writer = VideoWriter(_next_take(folder), source.fps)
                    stack.callback(writer.discard)
                writer.write(frame)
                shows_someone = shows_someone or bool(estimator.detect(frame))
            state = "recording" if writer else str(math.ceil(begins - frame.time))
            heading = f"{label}: take {len(saved) + 1} of {takes}"
            if said != (said := f"{heading}: {state}"):
                log.info(said)
            if window:
                _show(window, frame, heading, state, source.is_camera)
    if empty_takes and not saved:
        raise InputError(f"{source} showed nobody, so no take was saved. Stand where your head and chest are in view.")
    return saved


def _next_take(folder: Path) -> Path:
    free = next(path for number in count(1) if not (path := folder / f"take-{number:03}.mp4").exists())
    remove_partial(free)
    return free


def _show(window: Window, frame: Frame, heading: str, state: str, mirror: bool) -> None:
    canvas = canvas_from(frame.image, mirror)
    height, width = canvas.shape[:2]
    draw_tag(canvas, heading, (width / 2, 0.07 * height), width // 32)
    if state.isdecimal():
        draw_tag(canvas, state, (width / 2, height / 2), width // 7, WHITE)
    else:
        draw_tag(canvas, f"● {state}", (width / 2, 0.92 * height), width // 28, _RED)
    window.show(canvas)
