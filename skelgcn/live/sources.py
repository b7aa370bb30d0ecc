"""Frames from a camera, a stream or a file."""

import re
import sys
import threading
import time
from collections.abc import Generator
from pathlib import Path

import cv2

from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.pose.video import Frame, read_video, start_capture, video_rate

_PATIENCE_SECONDS = 10
_PERMISSION_SECONDS = 60
_POLL_SECONDS = 0.1


class Source:
    def __init__(self, name: str) -> None:
        self._name = name
        self.is_camera = name.isdecimal() or name.startswith("/dev/video")
        self.is_live = self.is_camera or "://" in name
        if not self.is_live and not Path(name).is_file():
            raise InputError(f"{name} does not exist. --source takes a camera's number, a video file or a URL.")
        self.fps = 30.0 if self.is_live else video_rate(Path(name))

    def __str__(self) -> str:
        # A stream's address often holds a password or a token.
        return f"Camera {self._name}" if self.is_camera else re.sub(r"(?<=://).*@|\?.*", "", self._name)

    def frames(self) -> Generator[Frame | None, None, None]:
        """A file loses no frame. A live source gives its newest, or None while it stalls."""
        if not self.is_live:
            yield from read_video(Path(self._name))
            return
        reader = _NewestFrame(self._open())
        try:
            while (frame := reader.take()) or not reader.ended:
                yield frame
                if self.is_camera and reader.silent_seconds() > _PATIENCE_SECONDS:
                    break
        finally:
            reader.stop()
        if reader.last_arrival is None:
            hint = "Is it plugged in, allowed, and free? " if self.is_camera else ""
            raise InputError(f"{self} gives no picture. {hint}Choose another with --source.")
        if self.is_camera:
            raise InputError(f"{self} stopped sending pictures. Was it unplugged?")
        log.info("%s ended.", self)

    def _open(self) -> cv2.VideoCapture:
        """In the caller's thread, because only the main one may ask macOS for the camera."""
        if not self.is_camera:
            limit = 1000 * _PATIENCE_SECONDS
            return start_capture(
                self._name, cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit
            )
        number = int(self._name.removeprefix("/dev/video"))
        capture = start_capture(number)
        if sys.platform != "darwin" or capture.isOpened():
            return capture
        # OpenCV asks for permission, and fails without waiting for the answer.
        log.warning("Waiting for the camera. Allow it when macOS asks, or in System Settings > Privacy & Security.")
        deadline = time.monotonic() + _PERMISSION_SECONDS
        while not capture.isOpened() and time.monotonic() < deadline:
            time.sleep(1)
            capture = start_capture(number)
        return capture


class _NewestFrame(threading.Thread):
    """Frames are timed by the clock, because cameras and streams misreport their rates and timestamps."""

    def __init__(self, capture: cv2.VideoCapture) -> None:
        super().__init__(daemon=True)
        self.last_arrival: float | None = None
        self._capture, self._finished, self._stopping = capture, False, False
        self._frame: Frame | None = None
        self._changed = threading.Condition()
        self.start()

    @property
    def ended(self) -> bool:
        return self._finished and self._frame is None

    def silent_seconds(self) -> float:
        return time.perf_counter() - self.last_arrival if self.last_arrival else 0.0

    def run(self) -> None:
        try:
            start = None
            while not self._stopping and (image := self._capture.read()[1]) is not None:
                self.last_arrival = time.perf_counter()
                start = start or self.last_arrival
                with self._changed:
                    self._frame = Frame(self.last_arrival - start, image)
                    self._changed.notify()
        finally:
            self._capture.release()
            self._finished = True

    def take(self) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._frame is not None, _POLL_SECONDS)
            frame, self._frame = self._frame, None
        return frame

    def stop(self) -> None:
        self._stopping = True
        self.join(1)
