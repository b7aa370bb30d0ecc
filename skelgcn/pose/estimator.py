"""MediaPipe's Pose Landmarker, with identities."""

from contextlib import nullcontext
from typing import Self

import cv2
import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.pose.landmarks import LAYOUT, Landmarks
from skelgcn.pose.model_file import pose_model
from skelgcn.pose.tracking import Tracker
from skelgcn.pose.video import Frame
from skelgcn.process import without_native_logs

MAX_PEOPLE = 16

_LONGEST_SIDE = 960  # The model looks at 256 pixels, so more only costs time.
_TORSO = [LAYOUT.index(f"{side}_{joint}") for side in ("left", "right") for joint in ("shoulder", "hip")]
_SAME_BODY = 0.25  # Mean distance between two detections' torsos, in torso sizes.


class PoseEstimator:
    def __init__(self, people: int = 1) -> None:
        if not 1 <= people <= MAX_PEOPLE:
            raise InputError(f"--people must be from 1 to {MAX_PEOPLE}.")
        path = pose_model()
        import mediapipe
        from mediapipe.tasks.python import BaseOptions, vision

        self._mediapipe, self._tracker, self._milliseconds = mediapipe, Tracker(people), 0
        self._has_seen_someone = False
        options = vision.PoseLandmarkerOptions(
            base_options=BaseOptions(model_asset_buffer=path.read_bytes()),
            running_mode=vision.RunningMode.VIDEO,
            num_poses=people,
            # People in a group are small in the picture, and the default finds only the nearest.
            min_pose_detection_confidence=0.5 if people == 1 else 0.25,
            # Really the overlap at which two people are merged. The default loses anyone who is hugged.
            min_tracking_confidence=0.5 if people == 1 else 0.7,
        )
        with blame(path, "a MediaPipe pose model"), without_native_logs():
            self._landmarker = vision.PoseLandmarker.create_from_options(options)
            self._run(np.zeros((64, 64, 3), np.uint8), 0)

    def detect(self, frame: Frame) -> dict[int, Landmarks]:
        image = frame.image
        if max(frame.size) > _LONGEST_SIDE:
            scale = _LONGEST_SIDE / max(frame.size)
            image = cv2.resize(image, None, fx=scale, fy=scale)
        self._milliseconds = max(self._milliseconds + 1, round(1000 * frame.time) + 33)
        people: list[Landmarks] = []
        # MediaPipe prints warnings of no consequence when it starts, and when it first finds someone.
        with nullcontext() if self._has_seen_someone else without_native_logs():
            detections = self._run(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), self._milliseconds)
        self._has_seen_someone |= bool(detections)
        for found in detections:
            if not any(_same_body(found, other, frame.size) for other in people):
                people.append(found)
        identities = self._tracker.update(frame.time, [person.image[_TORSO, :2] * frame.size for person in people])
        return dict(zip(identities, people, strict=True))

    def _run(self, rgb: np.ndarray, milliseconds: int) -> list[Landmarks]:
        image = self._mediapipe.Image(image_format=self._mediapipe.ImageFormat.SRGB, data=rgb)
        result = self._landmarker.detect_for_video(image, milliseconds)
        return [
            Landmarks(
                np.array([(p.x, p.y, p.z, p.visibility, p.presence) for p in points], np.float32),
                np.array([(p.x, p.y, p.z) for p in world], np.float32),
            )
            for points, world in zip(result.pose_landmarks, result.pose_world_landmarks, strict=True)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._landmarker.close()


def _same_body(first: Landmarks, second: Landmarks, size: tuple[int, int]) -> bool:
    one, other = (person.image[_TORSO, :2] * size for person in (first, second))
    return bool(np.linalg.norm(one - other, axis=1).mean() < _SAME_BODY * np.ptp(one, axis=0).max())
