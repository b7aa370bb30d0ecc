"""What Python says at each tick, and what the manual's onnxruntime loop says, for saved landmarks."""

import re
from pathlib import Path
from unittest import mock

import numpy as np

from skelgcn.inference.timeline import Segmenter


def documented_loop():
    manual = (Path(__file__).parent.parent / "docs" / "deployment.md").read_text("utf-8")
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "def label_live" in block)
    exec(code, names := {})
    return names["label_live"]


def raw_frames(poses):
    """MediaPipe's own x, y and visibility."""
    keypoints = np.concatenate([poses.coordinates[:, 0], poses.confidence[:, 0, :, None]], axis=-1)
    return [(time, own if own.any() else None) for time, own in zip(poses.times.tolist(), keypoints, strict=True)]


def python_ticks(recognizer, poses):
    """The time, label, count and scores of each look."""
    with mock.patch.object(Segmenter, "update", autospec=True, side_effect=Segmenter.update) as update:
        scene = recognizer.scene()
        for frame, time in enumerate(poses.times.tolist()):
            scene.see(time, poses.take(slice(frame, frame + 1)))
    looks = (call.args[1:] for call in update.call_args_list)
    return [(time, recognizer.step.labels[label], count, scores) for time, _, scores, label, _, count, _ in looks]
