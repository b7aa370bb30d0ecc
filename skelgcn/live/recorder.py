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
    """Earlier takes are never overwritten, and a take that is cut short is discarded."""
    if takes < 1 or seconds <= 0 or countdown < 0:
        raise InputError("--takes and --seconds must be above 0, and --countdown must not be negative.")
    free = (path for number in count(1) if not (path := folder / f"take-{number:03}.mp4").exists())
    saved: list[Path] = []
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        window = stack.enter_context(Window()) if show else None
        unfinished = stack.enter_context(ExitStack())
        writer, path, begins, said = None, folder, countdown, ""
        for frame in stack.enter_context(closing(source.frames())):
            if window and window.wants_to_quit():
                break
            if not frame:
                continue
            if writer and frame.time >= begins + seconds:
                unfinished.pop_all()
                writer.__exit__()
                saved.append(path)
                writer, begins = None, frame.time + countdown
                if len(saved) == takes:
                    break
            if frame.time >= begins:
                if writer is None:
                    path = next(free)
                    unfinished.callback(path.unlink, missing_ok=True)
                    writer = unfinished.enter_context(VideoWriter(path, source.fps))
                writer.write(frame)
            state = "recording" if writer else str(math.ceil(begins - frame.time))
            heading = f"{label}: take {len(saved) + 1} of {takes}"
            if said != (said := f"{heading}: {state}"):
                log.info(said)
            if window:
                _show(window, frame, heading, state, source.is_camera)
    return saved


def _show(window: Window, frame: Frame, heading: str, state: str, mirror: bool) -> None:
    canvas = canvas_from(frame.image, mirror)
    height, width = canvas.shape[:2]
    draw_tag(canvas, heading, (width / 2, 0.07 * height), width // 32)
    if state.isdecimal():
        draw_tag(canvas, state, (width / 2, height / 2), width // 7, WHITE)
    else:
        draw_tag(canvas, f"● {state}", (width / 2, 0.92 * height), width // 28, _RED)
    window.show(canvas)
