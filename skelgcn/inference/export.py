"""ONNX, with the preprocessing inside the graph."""

import json
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skelgcn.console import quiet
from skelgcn.errors import InputError
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.compiled import import_onnxruntime
from skelgcn.inference.spec import ModelSpec
from skelgcn.models.network import Classifier, Network
from skelgcn.outputs import atomic
from skelgcn.transforms.clips import Clips

TOLERANCE = 1e-4

_CHANNELS = {"world": ["x", "y", "z"], "picture": ["x", "y", "score"], "shares": ["x", "y", "score"]}


class WithoutEmptyPeople(nn.Module):
    """An ensemble whose graph computes only the people who are there. Call it once before it is traced."""

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        self.ensemble = ensemble
        self._empty: dict[Classifier, Tensor] = {}

    def forward(self, clips: Clips) -> Tensor:
        return self.ensemble(clips, self._logits)

    def _logits(self, network: Classifier, poses: Tensor) -> Tensor:
        if poses.shape[2] == 1 or not isinstance(network, Network):
            return network.logits(poses)
        if network not in self._empty:
            self._empty[network] = network.describe(network.bodies(torch.zeros_like(poses[:1])))
        is_first = torch.arange(poses.shape[2]) == 0  # Always computed, so that no tensor is empty.
        real = ((poses.abs().amax(dim=(1, 3, 4)) != 0) | is_first).flatten().nonzero()[:, 0]
        torch._check(real.shape[0] > 0)
        described = network.describe(network.bodies(poses).index_select(0, real))
        features = self._empty[network].repeat(poses.shape[0], 1).index_put((real,), described)
        return network.classify(features.unflatten(0, (-1, poses.shape[2])).mean(dim=1))


class _FromArray(WithoutEmptyPeople):
    """A host has only an array, in which zeros stand for what is missing."""

    def forward(self, poses: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(Clips(poses, poses.abs().amax(dim=-1, keepdim=True).gt(0).to(poses.dtype)))


def export_onnx(ensemble: Ensemble, path: Path) -> float:
    """The classifier of clips or windows. Returns its largest difference from PyTorch."""
    ensemble.check_alike()
    examples = [(_example(ensemble.spec, clips, frames),) for clips, frames in ((3, 37), (2, 90), (1, 1))]
    inputs = {"poses": {0: "clips", 1: "frames"}}
    return write_graph(_FromArray(ensemble), inputs, ["logits"], examples, _metadata(ensemble), path)


def write_graph(
    module: nn.Module,
    inputs: Mapping[str, dict[int, str] | None],
    outputs: list[str],
    examples: Sequence[tuple[Tensor, ...]],
    metadata: dict[str, Any],
    path: Path,
) -> float:
    """Trace the first example, and keep the graph only if it agrees with PyTorch on the others.

    `inputs` gives each one's name and its axes of any length. Returns the largest difference.
    """
    if not find_spec("onnxscript"):
        raise InputError('Export needs an extra: pip install ".[export]"')
    onnxruntime = import_onnxruntime()
    with warnings.catch_warnings(action="ignore"), quiet(logger=logging.getLogger("torch.onnx")), torch.no_grad():
        module.eval()(*examples[0])
        program = torch.onnx.export(
            module,
            examples[0],
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=tuple(inputs.values()),
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program
    _tidy(program.model)
    program.model.metadata_props.update({key: json.dumps(value) for key, value in metadata.items()})
    with atomic(path) as scratch:
        program.save(scratch, external_data=False)
        session = onnxruntime.InferenceSession(scratch.read_bytes(), providers=["CPUExecutionProvider"])
        error = 0.0
        for example in examples[1:]:
            with torch.no_grad():
                results = module(*example)
            found = session.run(None, {name: tensor.numpy() for name, tensor in zip(inputs, example, strict=True)})
            for own, expected in zip(found, results if len(outputs) > 1 else [results], strict=True):
                difference = float(np.abs(own - expected.numpy()).max())
                error = max(error, difference)
                # Random poses can drive a trained network's logits far past the range of real ones.
                if not difference <= TOLERANCE * max(float(expected.abs().max()) / 10, 1):
                    raise InputError(f"The graph differs from PyTorch by {difference:.1e}, so it was discarded.")
    return error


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


def _example(spec: ModelSpec, clips: int, frames: int) -> Tensor:
    random = torch.Generator().manual_seed(frames)
    shape = (spec.preprocessing.people, len(spec.layout), 3)
    poses = 0.1 + 0.5 * torch.rand(clips, 1, *shape, generator=random)
    poses = poses + 0.05 * torch.rand(clips, frames, *shape, generator=random)
    poses[1:, :, 1:] = 0
    poses[1:, frames // 2 :] = 0
    return poses


def _metadata(ensemble: Ensemble) -> dict[str, object]:
    spec, recipe = ensemble.spec, ensemble.spec.preprocessing
    return {
        "classes": spec.classes,
        "layout": spec.layout.name,
        "joints": spec.layout.joints,
        "space": spec.space,
        "channels": _CHANNELS[spec.space],
        "people": recipe.people,
        "fps": recipe.window_rate if recipe.on_windows else None,
        "preprocessing": asdict(recipe),
        "streams": ensemble.streams,
        "licence": licence_of(ensemble),
    }


def licence_of(ensemble: Ensemble) -> str | None:
    return next(filter(None, (member.spec.provenance.licence for member in ensemble.checkpoints)), None)
