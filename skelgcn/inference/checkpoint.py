"""Weights, with everything that is needed to use them, in one safetensors file."""

import math
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import orjson
import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

from skelgcn.errors import InputError, blame
from skelgcn.files import PathLike, check_version
from skelgcn.inference.spec import ModelSpec
from skelgcn.inference.version1 import upgrade_spec
from skelgcn.models.network import Classifier
from skelgcn.models.registry import Model, create_model, model_name
from skelgcn.outputs import atomic
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.pipeline import Pipeline
from skelgcn.transforms.recipe import fusion_weight, stream_parts
from skelgcn.transforms.stage import Draw

FORMAT_VERSION = 2
METADATA_KEY = "skelgcn"

_EXTRA = "extra."
_REMEDY = "Restore it from a copy. Another toolkit's weights need `skelgcn import`."

Run = Callable[[Classifier, Tensor], Tensor]
"""From a network and its input to logits."""


class Checkpoint(nn.Module):
    """A network for each stream, the preprocessing that they share, and the spec."""

    def __init__(self, spec: ModelSpec, code: Model | None = None) -> None:
        """`code` is the user's own network, if the spec has one."""
        super().__init__()
        if spec.is_outside and (code is None or model_name(code) != spec.model):
            raise InputError(
                f"its network is the user's own class {spec.model[1:]}, and a checkpoint never runs code by itself. "
                f"Name that code again: --model FILE.py{spec.model}"
            )
        self.spec, self.code = spec, [code if spec.is_outside else None]  # In a list, a module is no part of this one.
        self.pipeline = Pipeline(spec.input_layout, spec.preprocessing)
        sizes = {"layout": spec.input_layout, "classes": len(spec.classes), "people": spec.preprocessing.people}
        arguments: dict[str, Any] = sizes | spec.options
        self.by_stream = nn.ModuleDict(
            {
                s: create_model(self.code[0] or spec.model, channels=3 * len(stream_parts(s)), **arguments)
                for s in spec.streams
            }
        )
        self.extras: dict[str, Tensor] = {}
        """Tensors that are saved with the weights, and that no network needs."""

    @property
    def networks(self) -> list[Classifier]:
        return list(self.by_stream.values())  # type: ignore[arg-type]

    def inputs(self, clips: Clips, samples: int = 1) -> list[Tensor]:
        """For each stream, all the clips' first samples, then their second, and so on."""
        with torch.autocast(clips.poses.device.type, enabled=False):
            views = [self.pipeline(clips, self.spec.streams, Draw(None, index, samples)) for index in range(samples)]
        return views[0] if samples == 1 else [torch.cat(own) for own in zip(*views, strict=True)]

    def forward(self, clips: Clips, samples: int | None = None, run: Run | None = None) -> Tensor:
        """(streams, clips, classes) logits. Several temporal samples give the logarithm of their mean probability."""
        count = samples or self.spec.preprocessing.samples
        pairs = zip(self.networks, self.inputs(clips, count), strict=True)
        logits = torch.stack([run(network, x) if run else network.logits(x) for network, x in pairs])
        if count == 1:
            return logits
        return logits.unflatten(1, (count, -1)).log_softmax(dim=-1).logsumexp(dim=1) - math.log(count)

    def description(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, **self.spec.to_dict()}

    def save(self, path: PathLike) -> None:
        extras = {_EXTRA + key: tensor for key, tensor in self.extras.items()}
        write_tensors(Path(path), self.state_dict() | extras, self.description())

    @classmethod
    def restore(cls, spec: dict[str, Any], tensors: dict[str, Tensor], code: Model | None = None) -> "Checkpoint":
        with torch.random.fork_rng(devices=[]):
            checkpoint = cls(ModelSpec.from_dict(spec), code)
        checkpoint.extras = {key.removeprefix(_EXTRA): t for key, t in tensors.items() if key.startswith(_EXTRA)}
        weights = {key: tensor for key, tensor in tensors.items() if not key.startswith(_EXTRA)}
        if {k: t.shape for k, t in weights.items()} != {k: t.shape for k, t in checkpoint.state_dict().items()}:
            raise InputError("its weights do not fit the network that it describes. Has that network's code changed?")
        checkpoint.load_state_dict(weights)
        if not all_finite(checkpoint):
            raise InputError("some of its weights are NaN or infinite")
        return checkpoint.eval()

    @classmethod
    def load(cls, path: PathLike, code: Model | None = None) -> "Checkpoint":
        path = Path(path)
        if path.suffix.lower() in (".pt", ".pth"):
            raise InputError(f"{path} holds another toolkit's weights. Convert them with `skelgcn import`.")
        tensors, saved = read_tensors(path)
        with blame(path, "a skelgcn checkpoint", _REMEDY):
            return cls.restore(upgrade_spec(saved, tensors) if saved.pop("format") == 1 else saved, tensors, code)


class Ensemble(nn.Module):
    """Checkpoints whose streams are fused. All score the same clip at once, so scores cannot be joined wrongly."""

    def __init__(self, checkpoints: Sequence[Checkpoint], weights: Sequence[float] | None = None) -> None:
        super().__init__()
        self._members, self.checkpoints, self.spec = nn.ModuleList(checkpoints), list(checkpoints), checkpoints[0].spec
        if any(member.spec.classes != self.spec.classes for member in checkpoints):
            raise InputError("These checkpoints have different classes, so they cannot be fused.")
        self.streams = [stream for member in checkpoints for stream in member.spec.streams]
        self.weights = list(weights or map(fusion_weight, self.streams))
        if len(self.weights) != len(self.streams) or min(self.weights) < 0 or not sum(self.weights):
            raise InputError(f"Give one weight, not negative, for each of: {', '.join(self.streams)}.")

    @property
    def networks(self) -> list[Classifier]:
        return [network for member in self.checkpoints for network in member.networks]

    def fuse(self, logits: Sequence[Tensor] | Tensor) -> Tensor:
        """The weighted mean of each stream's logits."""
        if len(self.weights) == 1:
            return logits[0]
        total = sum(self.weights)
        return torch.stack([own * (weight / total) for own, weight in zip(logits, self.weights, strict=True)]).sum(0)

    def check_alike(self) -> None:
        traits = [(member.spec.layout, member.spec.space, member.spec.preprocessing) for member in self.checkpoints]
        if any(own != traits[0] for own in traits):
            raise InputError("To be fused here, checkpoints must share their classes, layout and preprocessing.")

    def forward(self, clips: Clips, run: Run | None = None) -> Tensor:
        """For members that are alike."""
        return self.fuse(torch.cat([member(clips, run=run) for member in self.checkpoints]))


def all_finite(module: nn.Module) -> bool:
    return bool(torch.stack([tensor.isfinite().all() for tensor in module.state_dict().values()]).all())


def _checksum(tensors: dict[str, Tensor], description: str) -> str:
    checksum = zlib.crc32(description.encode())
    for _, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data, checksum)
    return f"{checksum:08x}"


def write_tensors(path: Path, tensors: dict[str, Tensor], description: dict[str, Any]) -> None:
    flat = {key: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for key, tensor in tensors.items()}
    text = orjson.dumps(description).decode()
    with atomic(path) as scratch:
        scratch.write_bytes(save(flat, {METADATA_KEY: text, "crc32": _checksum(flat, text)}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    with blame(path, "a skelgcn checkpoint", _REMEDY), safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        description = orjson.loads(metadata[METADATA_KEY])
        check_version(path, "checkpoint", description["format"], FORMAT_VERSION)
        tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        if description["format"] > 1 and metadata["crc32"] != _checksum(tensors, metadata[METADATA_KEY]):
            raise InputError("it is damaged: its checksum is wrong. Restore it from a copy.")
        return tensors, description
