"""Writing video files that browsers and phones play. OpenCV's wheels cannot encode H.264."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2

from skelgcn.errors import unknown
from skelgcn.files import atomic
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
    """Repeats or drops frames to keep a steady rate. The file is kept even if the run ends in an error."""

    def __init__(self, path: Path, fps: float = 30.0) -> None:
        if path.suffix.lower() not in _CODECS:
            raise unknown("video extension", path.suffix, _CODECS)
        self._path, self._rate = path, Fraction(fps).limit_denominator(1001)
        self._cleanup = ExitStack()
        self._stream: Any = None
        self._written = 0

    def write(self, frame: Frame) -> None:
        if self._stream is None:
            self._open(frame)
        size = (self._stream.width, self._stream.height)
        image = frame.image if frame.size == size else cv2.resize(frame.image, size)
        planes: Any = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        while self._written <= round((frame.time - self._start) * self._rate):
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            picture.pts = self._written
            self._container.mux(self._stream.encode(picture))
            self._written += 1

    def _open(self, first: Frame) -> None:
        codec, pixels, options = _CODECS[self._path.suffix.lower()]
        scratch = self._cleanup.enter_context(atomic(self._path))
        self._container: Any = self._cleanup.enter_context(av.open(str(scratch.resolve()), "w"))
        self._stream = self._container.add_stream(codec, self._rate, options=options, pix_fmt=pixels)
        self._stream.width, self._stream.height = (max(side - side % 2, 2) for side in first.size)  # As 4:2:0 needs.
        self._start = first.time
        self._cleanup.callback(lambda: self._container.mux(self._stream.encode()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
