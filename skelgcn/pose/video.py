"""Reading video files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.skeleton.poses import USUAL_FPS


class Frame(NamedTuple):
    time: float
    """Seconds from the start, always rising."""
    image: np.ndarray
    """BGR, upright and unmirrored."""

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]


def start_capture(source: str | int, *parameters: int) -> cv2.VideoCapture:
    return cv2.VideoCapture(source, cv2.CAP_ANY if isinstance(source, int) else cv2.CAP_FFMPEG, parameters)


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    capture = start_capture(str(path.resolve()))
    try:
        yield capture
    finally:
        capture.release()


def _rate(capture: cv2.VideoCapture) -> float:
    fps = capture.get(cv2.CAP_PROP_FPS)
    return fps if 0.1 <= fps <= 1000 else USUAL_FPS


def video_rate(path: Path) -> float:
    with _opened(path) as capture:
        return _rate(capture)


def read_video(path: Path) -> Iterator[Frame]:
    """Every frame, one at a time."""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    with _opened(path) as capture:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        step, promised = 1 / _rate(capture), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        time = -step
        while (image := capture.read()[1]) is not None:
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time = stamp if stamp > time else time + step
            yield Frame(time, image)
    if time < 0:
        raise InputError(f"{path}: no video frame can be decoded from it")
    if time + step < 0.9 * promised * step - 0.5:
        log.warning("%s ends after %.1f s of its stated %.1f s. It may be cut off.", path, time, promised * step)
