"""Layering a run's settings: the dataset's default recipe, the checkpoint to fine-tune, the config, the flags."""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from skelgcn.checkpoint import Checkpoint
from skelgcn.config_files import Settings, find_config, merge, read_config
from skelgcn.data.benchmarks import DATASETS
from skelgcn.data.store import Store
from skelgcn.errors import InputError, blame
from skelgcn.files import PathLike, read_mapping
from skelgcn.runtime import Runtime
from skelgcn.training.config import TrainConfig, make_config

CONFIG_FILE = "config.yaml"

_FREE_ON_RESUME = {"data", "out", "epochs", "micro_batch", "resume", "tensorboard"} | {f.name for f in fields(Runtime)}
# The actors that go with data that another toolkit normalised, for when the checkpoint meets raw clips.
_ACTORS = {"agcn": "energy", "centred": "tracks", "kinetics": "score", "kinetics_flipped": "score"}


def chosen_settings(config: PathLike | None, flags: Settings) -> Settings:
    """What the user asked for. On resuming, that is what the run was started with."""
    from_file = {}
    if config:
        from_file = read_config(config)
        with blame(find_config(config)):
            make_config(from_file)
    chosen = merge(from_file, _plain(flags))
    asked = make_config(chosen)
    if not asked.resume:
        return chosen
    if not asked.out:
        raise InputError("--resume needs --out, to know which run.")
    saved_file = Path(asked.out, CONFIG_FILE)
    if not saved_file.is_file():
        return chosen
    saved = read_mapping(saved_file)
    before, after = asdict(make_config(saved)), asdict(make_config(merge(saved, chosen)))
    for key in sorted(before.keys() - _FREE_ON_RESUME):
        if before[key] != after[key]:
            raise InputError(f"{asked.out} was started with {key}: {before[key]}. It cannot resume with {after[key]}.")
    return merge(saved, chosen)


def resolve(config: PathLike | None, chosen: Settings, store: Store, initial: Checkpoint | None) -> TrainConfig:
    # A config that extends another is a whole recipe. One that does not only adjusts the default.
    whole = config is not None and "extends" in read_mapping(find_config(config))
    layers = [] if whole else [_default_recipe(store)]
    if initial:
        if not whole:
            layers.append(read_config("recipes/fine-tune"))
            # The recipe's augmentation is for its own axes, and the checkpoint's normalisation may turn them.
            if make_config(layers[0]).preprocessing.normalisation != initial.preprocessing.normalisation:
                layers[0]["augmentation"] = read_config("recipes/modern")["augmentation"]
        layers.append(
            {
                "model": initial.architecture.model,
                "streams": initial.streams,
                "network": asdict(initial.architecture.options),
                "preprocessing": asdict(initial.preprocessing),
            }
        )
    elif store.normalised:
        layers.append({"preprocessing": {"normalisation": store.normalised, "actors": _ACTORS[store.normalised]}})
    return make_config(merge(*layers, chosen))


def _default_recipe(store: Store) -> Settings:
    if store.dataset in DATASETS and store.layout.name == DATASETS[store.dataset]:
        return read_config(f"{store.dataset}/default") | {"split": None}
    if store.dataset in ("videos", "synthetic"):
        recipe = read_config(store.dataset)
    else:
        recipe = read_config("recipes/modern" if len(store) > 10_000 else "keypoints")
    return merge(recipe, {"preprocessing": {"people": min(int(store.bodies.max()), 2)}})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
