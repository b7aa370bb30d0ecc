"""Writing video files that browsers and phones play. OpenCV's wheels cannot encode H.264."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2

from skelgcn.errors import InputError, unknown
from skelgcn.outputs import atomic
from skelgcn.pose.video import Frame

# The quickest settings of each codec, because the live loop waits for them.
_H264 = ("libx264", "yuv420p", {"preset": "ultrafast"})
_CODECS = {
    ".mp4": _H264,
    ".mov": _H264,
    ".avi": ("mjpeg", "yuvj420p", {"qmax": "4"}),
    ".webm": ("libvpx-vp9", "yuv420p", {"deadline": "realtime", "cpu-used": "8", "crf": "30", "b": "0"}),
}


class VideoWriter:
    """Repeats or drops frames to keep a steady rate.

    The file is kept even if the run ends in an error, provided that all of it was written and reads back.
    """

    def __init__(self, path: Path, fps: float = 30.0) -> None:
        if path.suffix.lower() not in _CODECS:
            raise unknown("video extension", path.suffix, _CODECS)
        self.path, self._rate = path, Fraction(fps).limit_denominator(1001)
        self._file = ExitStack()
        self._stream: Any = None
        self._written = 0

    def write(self, frame: Frame) -> None:
        try:
            self._encode(frame)
        except OSError:
            with self._file:  # Passes the failure to `atomic`, which discards the file.
                raise

    def discard(self) -> None:
        with suppress(_Discarded), self._file:
            raise _Discarded

    def close(self) -> None:
        self._file.close()

    def _encode(self, frame: Frame) -> None:
        if self._stream is None:
            self._container = self._file.enter_context(self._opened(frame))
        size = (self._stream.width, self._stream.height)
        image = frame.image if frame.size == size else cv2.resize(frame.image, size)
        planes: Any = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        while self._written <= round((frame.time - self._start) * self._rate):
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            picture.pts = self._written
            self._container.mux(self._stream.encode(picture))
            self._written += 1

    @contextmanager
    def _opened(self, first: Frame) -> Iterator[Any]:
        codec, pixels, options = _CODECS[self.path.suffix.lower()]
        with atomic(self.path) as scratch:
            container: Any
            with av.open(str(scratch.resolve()), "w") as container:
                self._stream = container.add_stream(codec, self._rate, options=options, pix_fmt=pixels)
                self._stream.width, self._stream.height = (max(s - s % 2, 2) for s in first.size)  # As 4:2:0 needs.
                self._start = first.time
                yield container
                container.mux(self._stream.encode())
            if _frames_in(scratch) < self._written:
                raise InputError(f"{self.path} could not be written whole, so it was not saved. Is the disk full?")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Discarded(Exception):
    pass


def _frames_in(path: Path) -> int:
    with suppress(av.FFmpegError), av.open(str(path.resolve())) as container:
        return sum(bool(packet.size) and not packet.is_corrupt for packet in container.demux())
    return 0
