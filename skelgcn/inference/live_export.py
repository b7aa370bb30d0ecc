"""The live step as one ONNX graph, from an estimator's own keypoints to a steady label and a count."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import torch
from torch import Tensor, nn

from skelgcn.errors import InputError
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.export import WithoutEmptyPeople, licence_of, write_graph
from skelgcn.inference.live_step import LiveStep
from skelgcn.inference.scene import GONE_AFTER_SECONDS
from skelgcn.inference.spec import ModelSpec
from skelgcn.outputs import atomic
from skelgcn.pose import landmarks
from skelgcn.skeleton.convert import conversion_matrix
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.space import Picture, World
from skelgcn.transforms.adapter import Conversion

_RULES = [
    "Keep one person's frames of the last `seconds`, and the frame before those. Skip frames that do not show them.",
    "A tick falls every `step` seconds. Once a frame has reached a tick's time, call the graph for that tick.",
    "Skip the ticks in the first `warm_up` seconds after the person appears.",
    "`ages` is the tick's time minus each frame's, oldest first. Subtract in 64 bits, then round to 32.",
    "`state` starts as `state_size` zeros. Pass `next_state` to the next call.",
    "After `gone_after` seconds without the person, drop their frames, and zero `state` up to `label_state_size`.",
    "`label` and `scores` refer to `labels`.",
]


class _FromKeypoints(nn.Module):
    def __init__(self, step: LiveStep, layout: Layout) -> None:
        super().__init__()
        self.step, self.space = step, step.spec.space
        source = (World(), 3) if self.space == "world" else (Picture((1, 1), in_shares=True), 2)
        parts = step.spec.adapter.conversion(layout, *source)
        self.conversion = Conversion._make(torch.tensor(p).float() if isinstance(p, np.ndarray) else p for p in parts)

    def forward(self, keypoints: Tensor, ages: Tensor, state: Tensor, size: Tensor | None = None) -> tuple[Tensor, ...]:
        keypoints = keypoints.nan_to_num() * ~keypoints.isnan().any(dim=-1, keepdim=True)
        if size is not None:
            keypoints = torch.cat([keypoints[..., :2], 0 * keypoints[..., :1], keypoints[..., 2:]], dim=-1)
        points = self.conversion(keypoints)
        if size is not None:
            across = size[0] / size[1] if self.space == "picture" else 1 + 0 * size[0]
            points = torch.cat([points[..., :1] * across, points[..., 1:]], dim=-1)
        scores, label, repetitions, state = self.step(points, ages, state)
        return scores, label.int(), repetitions.int(), state  # JavaScript would get 64 bits as a BigInt.


def rules_file(graph: Path) -> Path:
    return graph.with_suffix(".json")


def usual_estimator(spec: ModelSpec) -> Layout:
    """MediaPipe's layout for a model of people in pictures, and otherwise the model's own."""
    with suppress(InputError):
        if spec.space != "world":
            conversion_matrix(landmarks.LAYOUT, spec.layout, spec.preprocessing.lenient)
            return landmarks.LAYOUT
    return spec.layout


def export_live(ensemble: Ensemble, spec: ModelSpec, layout: Layout, only: list[str], path: Path) -> float:
    """`layout` is the estimator's. Returns the largest difference from PyTorch."""
    ensemble.check_alike()
    if spec.space == "world" and layout.estimated and not (spec.layout.estimated or spec.preprocessing.lenient):
        raise InputError(f"This model has only met a sensor's 3-D poses. Export it for --layout {spec.layout.name}.")
    step = LiveStep(spec, WithoutEmptyPeople(ensemble), only)
    in_world = spec.space == "world"
    about = {
        "labels": step.labels,
        "is_action": step.is_action.tolist(),
        "layout": layout.name,
        "joints": layout.joints,
        "keypoints": "(frames, joints, 4): x, y, z in metres with y up, and a score"
        if in_world
        else "(frames, joints, 3): x and y as shares of the picture with y down, and a score",
        **({} if in_world else {"size": "(2,): the picture's width and height"}),
        "seconds": spec.preprocessing.seconds,
        "step": spec.decoder.step,
        "warm_up": spec.decoder.warm_up,
        "gone_after": GONE_AFTER_SECONDS,
        "state_size": sum(step.state_sizes),
        "label_state_size": step.state_sizes[0],
        "rules": _RULES,
        "licence": licence_of(ensemble),
    }
    inputs: dict[str, Any] = {"keypoints": {0: "frames"}, "ages": {0: "frames"}, "state": None}
    examples = [_example(step, layout, frames) for frames in (37, 70, 1)]
    with atomic(rules_file(path)) as scratch:
        scratch.write_bytes(orjson.dumps(about, option=orjson.OPT_INDENT_2))
        outputs = ["scores", "label", "repetitions", "next_state"]
        inputs |= {} if in_world else {"size": None}
        return write_graph(_FromKeypoints(step, layout), inputs, outputs, examples, about, path)


def _example(step: LiveStep, layout: Layout, frames: int) -> tuple[Tensor, ...]:
    random, in_world = torch.Generator().manual_seed(frames), step.spec.space == "world"
    shape = (len(layout), 4 if in_world else 3)
    keypoints = 0.2 + 0.6 * torch.rand(shape, generator=random) + 0.05 * torch.rand(frames, *shape, generator=random)
    example = (keypoints, torch.arange(frames).flip(0) / 30, torch.zeros(sum(step.state_sizes)))
    return example if in_world else (*example, torch.tensor([640.0, 480.0]))
