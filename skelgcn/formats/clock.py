"""When each row of a table was recorded."""

import re
from typing import NamedTuple

import numpy as np

from skelgcn.errors import InputError
from skelgcn.formats.text import column_name
from skelgcn.skeleton.poses import USUAL_FPS, check_size

_UNITS = {"(ms|msec|millis|milliseconds)": 1e-3, "(us|microseconds)": 1e-6, "ns": 1e-9, "(s|secs?|seconds?)": 1.0}
# The step between frames that gives each unit away. Between them, one camera rate could be in either of two units.
_USUAL_STEPS = {1.0: (0, 0.999), 1e-3: (4, 2000), 1e-6: (4000, 100_001), 1e-9: (4e6, 2e9)}
_LONGEST_GAP = 50_000
_LONGEST_RUN_SECONDS = 1e6  # A clock past this counts from a date, and is set back to zero.


class Clock(NamedTuple):
    frames: np.ndarray
    """Each row's frame, from 0."""
    fps: float
    stamps: np.ndarray | None

    @property
    def length(self) -> int:
        return int(self.frames.max(initial=-1)) + 1


def read_clock(
    lines: np.ndarray, numbers: np.ndarray | None, times: np.ndarray | None, heading: str, fps: float | None
) -> Clock:
    """From the rows' frame numbers, their times, or both. A rate that the user gave overrules the times."""
    for values, what in ((numbers, "frame"), (times, "time")):
        if values is not None and not np.isfinite(values).all():
            raise InputError(
                f"line {lines[np.isfinite(values).argmin()]} has no {what}. Fill it in, or remove the row."
            )
    first, stride = 0.0, 1
    if numbers is not None:
        if (broken := numbers % 1 != 0).any():
            raise InputError(f"line {lines[broken.argmax()]}: the frame is not a whole number")
        distinct = np.unique(numbers)
        check_size(int(min(distinct[-1] - distinct[0], 2**62)) // 1000)
        first, stride = distinct[0], int(np.gcd.reduce(np.diff(distinct).astype(int))) if len(distinct) > 2 else 1
        frames = (numbers - first).astype(int) // stride
    else:
        assert times is not None
        frames = np.unique(times, return_inverse=True)[1]
    count = int(frames.max()) + 1
    check_gaps(len(frames), count)
    if times is None or fps or count == 1:
        rate = fps or USUAL_FPS
        return Clock(frames, rate / stride, (first + stride * np.arange(count)) / rate if first > 1 else None)
    listed, rows = np.unique(frames, return_index=True)
    if (backwards := np.diff(times[rows]) < 0).any() or times[rows[0]] == times[rows[-1]]:
        line = lines[rows[1:][backwards.argmax()]]
        raise InputError(f"line {line}: '{heading}' does not rise with the frames. Correct it, or pass --fps.")
    # A clock that is coarser than the frames repeats itself.
    stated, places = np.unique(times[rows], return_index=True)
    step = (stated[-1] - stated[0]) / (listed[places[-1]] - listed[0])
    stamps = np.interp(np.arange(count), listed[places], stated) + step * (np.arange(count) - listed[places[-1]]).clip(
        0
    )
    stamps *= _unit(heading, float(np.median(np.diff(stamps))))
    stamps -= stamps[0] if stamps[0] > _LONGEST_RUN_SECONDS else 0
    rate = (count - 1) / (stamps[-1] - stamps[0])
    return Clock(frames, rate, None if np.allclose(stamps, np.arange(count) / rate, rtol=0, atol=1e-6) else stamps)


def check_gaps(listed: int, frames: int) -> None:
    """A few bytes can claim a million empty frames, each of which would take memory."""
    check_size(frames)
    if frames > max(100 * listed, _LONGEST_GAP):
        raise InputError(
            f"its frame numbers span {frames:,} frames, and only {listed:,} of those are in it. "
            "Correct the numbers, or divide the recording."
        )


def _unit(heading: str, step: float) -> float:
    name = re.sub("timestamps?|times?|frame|elapsed|relative|video|^t|in", "", column_name(heading))
    stated = next((seconds for pattern, seconds in _UNITS.items() if re.fullmatch(pattern, name)), None)
    if unit := stated or next((seconds for seconds, (low, high) in _USUAL_STEPS.items() if low < step <= high), None):
        return unit
    raise InputError(
        f"'{heading}' rises by {step:g} a frame, which does not tell its unit. "
        "Name the column time_s, time_ms or time_us, or pass --fps."
    )
