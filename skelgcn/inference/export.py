"""ONNX, with the preprocessing inside the graph."""

import json
import logging
import os
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skelgcn.checkpoint import Checkpoint, fuse
from skelgcn.errors import InputError
from skelgcn.files import atomic

TOLERANCE = 1e-4


class Fused(nn.Module):
    def __init__(self, checkpoints: list[Checkpoint]) -> None:
        super().__init__()
        self.members = nn.ModuleList(checkpoints)
        self.weights = [weight for checkpoint in checkpoints for weight in checkpoint.weights]

    def forward(self, poses: Tensor) -> Tensor:
        return fuse(torch.cat([member(poses) for member in self.members]), self.weights)


def export_onnx(checkpoints: list[Checkpoint], path: Path) -> float:
    """Write the graph only if it agrees with PyTorch on other sizes. Returns the largest difference."""
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise InputError('Export needs an extra: pip install ".[export]"')
    onnxruntime = _import_onnxruntime()

    first = checkpoints[0]
    traits = [(member.classes, member.layout, member.preprocessing) for member in checkpoints]
    if any(own != traits[0] for own in traits):
        raise InputError("Checkpoints in one graph must share their classes, layout and preprocessing.")
    fused = Fused(checkpoints).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            fused,
            (_example(first, clips=3, frames=37),),
            input_names=["poses"],
            output_names=["logits"],
            dynamic_shapes=({0: "clips", 1: "frames"},),
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program
    _tidy(program.model)
    program.model.metadata_props.update({key: json.dumps(value) for key, value in _metadata(checkpoints).items()})
    with atomic(path) as scratch:
        program.save(scratch, external_data=False)
        session = onnxruntime.InferenceSession(scratch.read_bytes(), providers=["CPUExecutionProvider"])
        error = 0.0
        for poses in (_example(first, clips=2, frames=90), _example(first, clips=1, frames=1)):
            with torch.no_grad():
                expected = fused(poses).numpy()
            difference = np.abs(session.run(None, {"poses": poses.numpy()})[0] - expected).max()
            error = max(error, float(difference))
            # Random poses can drive a trained network's logits far past the range of real ones.
            if not difference <= TOLERANCE * max(np.abs(expected).max() / 10, 1):
                raise InputError(f"The exported graph differs from PyTorch by {difference:.1e}, so it was discarded.")
    return error


def _import_onnxruntime() -> Any:
    """Left alone, it writes a device identifier and queues usage events for Microsoft."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has a channel of its own.
    return onnxruntime


def _tidy(model: Any) -> None:
    """Drop dead nodes, and the stack traces that would carry this machine's paths into the file."""
    import onnx_ir
    from onnx_ir.passes import common

    # onnxruntime warns about each CastLike of constants, whenever it loads the file.
    for node in (node for node in model.graph if node.op_type == "CastLike"):
        if (like := onnx_ir.convenience.get_const_tensor(node.inputs[1])) is not None:
            node.op_type, node.attributes["to"] = "Cast", onnx_ir.AttrInt64("to", like.dtype)
            node.resize_inputs(1)
    for step in (common.RemoveUnusedNodesPass(), common.ClearMetadataAndDocStringPass()):
        step(model)


def _example(checkpoint: Checkpoint, clips: int, frames: int) -> Tensor:
    random = torch.Generator().manual_seed(frames)
    shape = (checkpoint.preprocessing.people, len(checkpoint.layout), 3)
    poses = 0.1 + 0.5 * torch.rand(clips, 1, *shape, generator=random)
    poses = poses + 0.05 * torch.rand(clips, frames, *shape, generator=random)
    poses[1:, :, 1:] = 0
    poses[1:, frames // 2 :] = 0
    return poses


def _metadata(checkpoints: list[Checkpoint]) -> dict[str, object]:
    first = checkpoints[0]
    recipe = first.preprocessing
    return {
        "classes": first.classes,
        "layout": first.layout.name,
        "joints": first.layout.joints,
        "channels": ["x", "y", "z" if first.layout.dimensions == 3 else "score"],
        "people": recipe.people,
        "fps": recipe.window_rate if recipe.sampling == "window" else None,
        "preprocessing": asdict(recipe),
        "streams": [stream for member in checkpoints for stream in member.streams],
        "licence": next(filter(None, (member.provenance.licence for member in checkpoints)), None),
    }
