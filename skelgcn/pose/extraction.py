"""The one loop from frames to tracked landmarks."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from skelgcn.pose.estimator import PoseEstimator
from skelgcn.pose.landmarks import JOINTS, Footage, Landmarks
from skelgcn.pose.video import Frame, read_video
from skelgcn.skeleton.poses import USUAL_FPS, check_size


def follow(
    frames: Iterable[Frame | None], estimator: PoseEstimator
) -> Iterator[tuple[Frame | None, dict[int, Landmarks]]]:
    """Each frame, with the people in it. None is a live source that has nothing yet."""
    for frame in frames:
        yield frame, estimator.detect(frame) if frame else {}


def extract(video: Path, people: int) -> Footage:
    times: list[float] = []
    size = (1, 1)
    found: list[tuple[int, int, Landmarks]] = []
    with PoseEstimator(people) as estimator:
        for frame, bodies in follow(read_video(video), estimator):
            assert frame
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
