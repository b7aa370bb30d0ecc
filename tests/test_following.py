"""Which frames the pose estimator sees, and what the others are given."""

import threading

import numpy as np
import pytest

pytest.importorskip("cv2", exc_type=ImportError)

from skelgcn.live.following import follow_live
from skelgcn.pose.extraction import follow
from skelgcn.pose.landmarks import Landmarks
from skelgcn.pose.video import Frame


class Estimator:
    """Each of a person's numbers is the frame's time. A second person is there from one second on."""

    def __init__(self):
        self.times = []

    def detect(self, frame):
        self.times.append(frame.time)
        found = Landmarks(np.full((33, 5), frame.time), np.full((33, 3), frame.time))
        return {0: found, 1: found} if frame.time >= 1 else {0: found}


def frames(count, fps):
    return [Frame(number / fps, np.zeros((2, 2, 3), np.uint8)) for number in range(count)]


@pytest.mark.parametrize(("fps", "count", "estimated"), [(30, 62, 26), (29.97, 60, 25), (60, 121, 25), (10, 20, 20)])
def test_a_recording_keeps_every_frame_and_is_estimated_twelve_times_a_second(fps, count, estimated):
    estimator = Estimator()
    sightings = [sighting for _, sighting in follow(frames(count, fps), estimator, 12)]
    assert (len(estimator.times), estimator.times[-1]) == (estimated, (count - 1) / fps)
    assert [own.people[0].world[0, 0] for own in sightings] == pytest.approx(np.arange(count) / fps)
    assert next(own.time for own in sightings if 1 in own.people) == pytest.approx(1, abs=1 / 24 + 1e-6)


def test_a_live_picture_goes_on_while_the_estimator_is_busy_and_the_newest_frame_is_next():
    estimator, free = Estimator(), threading.Event()
    detect, started = estimator.detect, threading.Semaphore(0)
    estimator.detect = lambda frame: started.release() or (free.wait() and detect(frame))
    followed = follow_live([None, *frames(9, 30)], estimator)
    assert next(followed) is None
    assert next(followed)[1] is None and started.acquire(timeout=30)
    assert [next(followed)[1] for _ in range(5)] == [None] * 5
    free.set()
    assert started.acquire(timeout=30)
    frame, sighting = next(followed)
    followed.close()
    assert frame.time == 6 / 30 and sighting.time in (0, 5 / 30, 6 / 30)
    assert estimator.times[:2] == [0, 5 / 30]
