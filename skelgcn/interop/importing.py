"""Checkpoints from the weights that the authors, pyskl and mmaction2 publish."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from skelgcn.config_files import read_config
from skelgcn.errors import InputError, blame, unknown
from skelgcn.files import PathLike, bundled
from skelgcn.formats.benchmarks import BENCHMARKS, Benchmark, get_benchmark, numbered_classes
from skelgcn.formats.text import name_key, tidy
from skelgcn.interop.keys import AUTHORS_KEYS, group_keys, load_foreign_weights
from skelgcn.models.registry import create_model
from skelgcn.plugins import MODELS
from skelgcn.skeleton.layout import Layout, get_layout
from skelgcn.transforms.recipe import STREAMS, Preprocessing, stream_name

ORIGINS = ("authors", "pyskl", "mmaction2")

_NON_COMMERCIAL = ("agcn", "shiftgcn", "ctrgcn")
_ABBREVIATIONS = {"j": "joint", "b": "bone", "jm": "joint_motion", "bm": "bone_motion"}
_PREFIX = re.compile(r"^(module|_orig_mod|model|net|network)\.")
_STILL_RANGE = 0.25
# A file from before torch 1.6 cannot be asked what it holds beside the weights.
_USUAL_COMPANY = ["argparse.Namespace", "numpy.dtype", "numpy.ndarray"] + [
    f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("scalar", "_reconstruct")
]


def convert_weights(
    path: PathLike,
    model: str,
    dataset: str,
    stream: str | None = None,
    origin: str | None = None,
    layout: str | None = None,
    classes: PathLike | None = None,
    split: str | None = None,
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """A model's spec and its weights, as a checkpoint's file holds them.

    `dataset` says whose preprocessing they need. They are that dataset's weights if they have its number of classes
    and no file of `classes` is given.
    """
    path, benchmark = Path(path), get_benchmark(dataset)
    MODELS.check(model)
    if model not in AUTHORS_KEYS:
        raise InputError(f"No published {model} weights are known, so there is nothing to import.")
    weights = read_weights(path)
    stream = stream_name(stream or _stream_from_name(path))
    origin = origin or _origin_from_keys(weights)
    if origin not in ORIGINS:
        raise unknown("origin", origin, ORIGINS)
    if model == "stgcnpp" and origin == "authors":
        origin = "pyskl"
    if origin != "authors" and model not in ("stgcn", "stgcnpp"):
        raise InputError(f"{origin}'s {model} is not the published network. Only its stgcn and stgcnpp import.")
    skeleton = get_layout(layout or benchmark.layout)
    preprocessing = _preprocessing(model, dataset, origin, skeleton)
    options = {"toolbox_graph": True} if model == "stgcn" and origin != "authors" else {}
    with blame(path):
        sizes = {
            ours: len(weights[theirs[0]])
            for ours, theirs in group_keys(model, weights).items()
            if weights[theirs[0]].ndim
        }
        names = _class_names(sizes.get("head.weight", benchmark.class_count), benchmark, classes)
        if sizes.get("input_norm.weight") == 3 * len(skeleton) and MODELS.load(model).NETWORK.normalises_each_person:
            preprocessing = replace(preprocessing, people=1)
        with torch.random.fork_rng(devices=[]):
            network = create_model(model, layout=skeleton, classes=len(names), people=preprocessing.people, **options)
        load_foreign_weights(model, network, weights)
    is_benchmark = names == benchmark.classes
    pairs = benchmark.pair_labels if is_benchmark else range(len(names) * (preprocessing.people > 1))
    split = _protocol(path, benchmark, split) if is_benchmark else None
    licence = "CC BY-NC 4.0 (non-commercial), if these are the authors' weights" if model in _NON_COMMERCIAL else None
    spec = {
        "model": model,
        "options": options,
        "layout": skeleton.to_dict(),
        "space": "world" if skeleton.dimensions == 3 else "shares",
        "preprocessing": asdict(preprocessing),
        "streams": [stream],
        "classes": names,
        "pair_classes": sorted(label for label in pairs if label < len(names)),
        # These have no class for doing nothing, and would name an action regardless.
        "decoder": {"still_range": _STILL_RANGE if is_benchmark else 0.0},
        "provenance": {"dataset": dataset if is_benchmark else "", "split": split, "licence": licence},
        "exposure": {"splits": [(dataset, split)]} if is_benchmark else {"unrecorded": True},
    }
    return spec, {f"by_stream.{stream}.{key}": tensor for key, tensor in network.state_dict().items()}


def _class_names(count: int, benchmark: Benchmark, file: PathLike | None) -> list[str]:
    if file is None:
        for other in BENCHMARKS.values():
            if other.family == benchmark.family and other.class_count == count != benchmark.class_count:
                raise InputError(
                    f"it has {count} classes, and {benchmark.name} has {benchmark.class_count} classes. "
                    f"Pass --dataset {other.name}, or --classes."
                )
        return benchmark.classes if count == benchmark.class_count else numbered_classes(count)
    with blame(file, "UTF-8 text"):
        names = [tidy(line) for line in Path(file).read_text("utf-8-sig").splitlines() if line.strip()]
    if len(names) != count or len(set(map(name_key, names))) != count:
        raise InputError(f"it has {count} classes, and {file} has {len(set(names))} different names. Give one a line.")
    return names


class _Ignored:
    """Stands in for the logs and NumPy values that mmengine saves beside the weights."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass

    def __call__(self, *_: object) -> "_Ignored":
        return self


def read_weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    with blame(path, "a file of plain PyTorch weights"):
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipped else _USUAL_COMPANY
        stand_ins = [(type("Ignored", (_Ignored,), {}), name) for name in foreign]
        try:
            with torch.serialization.safe_globals(stand_ins):  # type: ignore[arg-type]
                saved = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise InputError(
                "it is damaged, or holds objects that could run code. Save its state_dict() alone."
            ) from error
        weights = max(_state_dicts(saved), key=len, default=None)
    if weights is None:
        raise InputError(f"{path} holds no state dict. Save the network's with torch.save(model.state_dict(), FILE).")
    while any(map(_PREFIX.match, weights)):
        weights = {_PREFIX.sub("", key): tensor for key, tensor in weights.items()}
    return weights


def _state_dicts(saved: object) -> Iterator[dict[str, Tensor]]:
    """Under whatever keys they were saved. An optimiser's are small, and a moving average comes after its model's."""
    if not isinstance(saved, dict):
        return
    if tensors := {key: value for key, value in saved.items() if isinstance(key, str) and isinstance(value, Tensor)}:
        yield tensors
    for key in sorted(saved, key=lambda key: "ema" in str(key).lower()):
        yield from _state_dicts(saved[key])


def _stream_from_name(path: Path) -> str:
    name = path.stem.lower()
    said = {part for part in ("joint", "bone") if part in name}
    if len(said) == 1:
        return said.pop() + ("_motion" if re.search("motion|vel", name) else "")
    if name in _ABBREVIATIONS:  # As pyskl names its files.
        return _ABBREVIATIONS[name]
    raise InputError(f"The name {path.name} does not say its stream. Pass --stream: {', '.join(STREAMS)}.")


def _origin_from_keys(weights: dict[str, Tensor]) -> str:
    heads = {"cls_head.fc_cls.weight": "pyskl", "cls_head.fc.weight": "mmaction2"}
    return next((origin for head, origin in heads.items() if any(k.endswith(head) for k in weights)), "authors")


def _preprocessing(model: str, dataset: str, origin: str, layout: Layout) -> Preprocessing:
    """The paper recipes are the one record of what each set of weights needs."""
    if origin != "authors":
        recipe = Preprocessing(**read_config("recipes/pyskl")["preprocessing"])
        in_image = "image" if origin == "pyskl" else "image_unmasked"
        normalisation = in_image if layout.dimensions == 2 else recipe.normalisation
        return replace(recipe, sampling=origin, normalisation=normalisation)
    config = bundled("configs") / dataset / f"{model}-paper.yaml"
    if not config.is_file():
        raise InputError(f"The authors of {model} released nothing for {dataset}, so its preprocessing is unknown.")
    return Preprocessing(**read_config(config)["preprocessing"])


def _protocol(path: Path, benchmark: Benchmark, stated: str | None) -> str | None:
    """It becomes the default split, since any other would test on training clips."""
    own = [name for name in benchmark.protocols if name.partition("-")[0] == benchmark.name]
    if stated:
        if stated not in own:
            raise unknown("split", stated, own)
        return stated
    signs = {"xsub": "xsub|csub|[_-]cs([_.-]|$)", "xview": "xview|cview|[_-]cv([_.-]|$)", "xset": "xset|cset"}
    named = [f"{benchmark.name}-{name}" for name, sign in signs.items() if re.search(sign, path.name.lower())]
    return benchmark.name if benchmark.name in own else named[0] if len(named) == 1 and named[0] in own else None
