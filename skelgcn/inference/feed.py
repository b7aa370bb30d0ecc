"""Labelling the bare arrays that a user's own pose estimator gives, frame by frame."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.formats.keypoints import from_array
from skelgcn.formats.options import ReadOptions
from skelgcn.inference.answers import UNKNOWN, Prediction, Reading
from skelgcn.inference.scene import Scene
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import Identity
from skelgcn.skeleton.space import World

People = Mapping[Identity, np.ndarray] | np.ndarray | None


class PoseFeed:
    """Get one from `Recognizer.stream`. The first pose settles the space, as a file's would."""

    def __init__(self, scene: Scene, layout: Layout, options: ReadOptions) -> None:
        self._scene, self._layout, self._options = scene, layout, options
        self._facts: dict[str, Any] = {}
        self._doubt = ""

    def update(self, time: float, people: People) -> list[Reading]:
        """Take one frame: a (joints, C) pose, such poses by identity, or None. No readings mean no person."""
        by_identity = people if isinstance(people, Mapping) else {} if people is None else {0: people}
        if not by_identity:
            return self._scene.see(time, None)
        if len(shapes := {np.shape(pose) for pose in by_identity.values()}) > 1 or len(min(shapes)) != 2:
            raise InputError(f"Layout {self._layout.name} needs one pose of shape ({len(self._layout)}, C) a person.")
        poses, tracks = np.array([list(by_identity.values())], np.float32), np.array([list(by_identity)])
        content = from_array(poses, self._layout, self._options, tracks=tracks, **self._facts)
        if not content.poses.is_empty and not self._options.up:
            if content.doubt and not self._doubt:
                log.warning("No action is named yet: %s", content.doubt)
            self._doubt = content.doubt
            self._options = self._options if content.doubt else replace(self._options, up=content.poses.space.up)
        if not content.poses.is_empty:
            self._facts = {"space": content.poses.space}
        readings = self._scene.see(time, content.poses)
        return (
            [replace(r, label=UNKNOWN, score=0.0, top=[], is_action=False) for r in readings]
            if self._doubt
            else readings
        )

    def feed(self, time: float, people: Mapping[Identity, np.ndarray]) -> list[Reading]:
        """The same, for 3-D poses that are already in Kinect's axes, as `to_camera_space` gives them."""
        if self._layout.dimensions == 3:
            self._facts = {"space": World()}
        return self.update(time, people)

    def finish(self) -> Prediction:
        """End the stream, and describe all of it."""
        if self._doubt:
            raise InputError(f"The stream: {self._doubt}")
        return self._scene.finish()
