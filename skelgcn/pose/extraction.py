"""From a recording's frames to tracked landmarks."""

import math
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skelgcn.pose.estimator import PoseEstimator
from skelgcn.pose.landmarks import JOINTS, Footage, Landmarks
from skelgcn.pose.video import Frame, read_video
from skelgcn.skeleton.poses import USUAL_FPS, check_size


class Sighting(NamedTuple):
    time: float
    people: dict[int, Landmarks]


def follow(
    frames: Iterable[Frame], estimator: PoseEstimator, rate: float
) -> Generator[tuple[Frame, Sighting], None, None]:
    """Every frame. Poses are estimated `rate` times a second and at both ends, and interpolated between."""
    stretches, last = _stretches(frames, rate), None
    with ThreadPoolExecutor(1) as decoder:
        coming: Future[list[Frame]] = decoder.submit(next, stretches, [])
        while stretch := coming.result():
            coming = decoder.submit(next, stretches, [])
            found = Sighting(stretch[-1].time, estimator.detect(stretch[-1]))
            yield from ((frame, _between(last or found, found, frame.time)) for frame in stretch[:-1])
            yield stretch[-1], found
            last = found


def _stretches(frames: Iterable[Frame], rate: float) -> Iterator[list[Frame]]:
    """Each ends with the first frame of a new tick."""
    stretch, last_tick = [], -1
    for frame in frames:
        stretch.append(frame)
        if (tick := math.floor(frame.time * rate + 0.05)) > last_tick:  # A frame may be early by a hair.
            yield stretch
            stretch, last_tick = [], tick
    if stretch:
        yield stretch


def _between(before: Sighting, after: Sighting, time: float) -> Sighting:
    """Someone who comes or goes does so halfway."""
    share = (time - before.time) / (after.time - before.time)
    people = dict((after if share >= 0.5 else before).people)
    for person in before.people.keys() & after.people.keys():
        pairs = zip(before.people[person], after.people[person], strict=True)
        people[person] = Landmarks(*(first + share * (second - first) for first, second in pairs))
    return Sighting(time, people)


def extract(video: Path, people: int, rate: float) -> Footage:
    times: list[float] = []
    size = (1, 1)
    found: list[tuple[int, int, Landmarks]] = []
    with PoseEstimator(people) as estimator:
        for frame, (_, bodies) in follow(read_video(video), estimator, rate):
            found += [(len(times), person, landmarks) for person, landmarks in bodies.items()]
            times.append(frame.time)
            size = frame.size
            check_size(len(times), people, JOINTS)
    shape = (len(times), max((person for _, person, _ in found), default=0) + 1, JOINTS)
    image, world = np.zeros((*shape, 5), np.float32), np.zeros((*shape, 3), np.float32)
    for index, person, landmarks in found:
        image[index, person], world[index, person] = landmarks
    if len(times) == 1:
        return Footage(Landmarks(image, world), size, USUAL_FPS, None)
    return Footage(Landmarks(image, world), size, (len(times) - 1) / (times[-1] - times[0]), np.array(times))
