"""Poses from a source that does not wait, estimated beside the picture so that they never hold it up."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from skelgcn.pose.estimator import PoseEstimator
from skelgcn.pose.extraction import Sighting
from skelgcn.pose.video import Frame

_PATIENCE_SECONDS = 0.025  # How long a picture waits for its own poses, if the estimator is free to start on it.


def follow_live(
    frames: Iterable[Frame | None], estimator: PoseEstimator
) -> Generator[tuple[Frame, Sighting | None] | None, None, None]:
    """Every frame, with any poses that are new, which may be an earlier frame's. None is a source with nothing yet."""
    jobs: deque[Future[Sighting]] = deque()
    with ThreadPoolExecutor(1) as worker:
        for frame in frames:
            if frame is None:
                yield None
                continue
            if jobs and jobs[-1].cancel():  # A newer frame takes the place of one that is still waiting.
                jobs.pop()
            jobs.append(worker.submit(lambda own: Sighting(own.time, estimator.detect(own)), frame))
            if len(jobs) == 1:
                wait(jobs, _PATIENCE_SECONDS)
            newest = None
            while jobs and jobs[0].done():
                newest = jobs.popleft().result()
            yield frame, newest
