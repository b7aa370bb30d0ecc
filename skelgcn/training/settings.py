"""Layering a run's settings: the dataset's default recipe, the checkpoint to fine-tune, the config, the flags."""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

from skelgcn.config_files import Settings, find_config, merge, overlay, read_config
from skelgcn.data.store import Store
from skelgcn.errors import InputError, blame
from skelgcn.files import PathLike, read_mapping
from skelgcn.inference.spec import ModelSpec
from skelgcn.plugins import NORMALISATIONS
from skelgcn.runtime import Runtime
from skelgcn.skeleton.space import Normalised
from skelgcn.training.config import TrainConfig, make_config
from skelgcn.training.folder import saved_config
from skelgcn.training.version1 import upgrade_config

_FREE_ON_RESUME = {"data", "out", "epochs", "micro_batch", "resume", "tensorboard"} | {f.name for f in fields(Runtime)}
_LARGE_SET = 10_000


class Chosen(NamedTuple):
    """What the user asked for."""

    settings: Settings
    is_whole: bool
    """A config that extends another is a whole recipe. One that does not only adjusts the default."""


def choose_settings(config: PathLike | None, flags: Settings) -> Chosen:
    """On resuming, they are what the run was started with."""
    from_file, is_whole = {}, False
    if config:
        is_whole = "extends" in upgrade_config(read_mapping(find_config(config)))
        from_file = _as_settings(read_config(config))
        with blame(find_config(config)):
            make_config(from_file)
    chosen = overlay(from_file, _plain(flags))
    asked = make_config(chosen)
    if not asked.resume:
        return Chosen(chosen, is_whole)
    if not asked.out:
        raise InputError("--resume needs --out, to know which run.")
    if not (saved_file := saved_config(Path(asked.out))):
        return Chosen(chosen, is_whole)
    saved = _as_settings(read_mapping(saved_file))
    before, after = asdict(make_config(saved)), asdict(make_config(merge(saved, chosen)))
    for key in sorted(before.keys() - _FREE_ON_RESUME):
        if before[key] != after[key] and not (
            key == "model" and before[key].rpartition(":")[2] == after[key].rpartition(":")[2]
        ):
            raise InputError(f"{asked.out} was started with {key}: {before[key]}. It cannot resume with {after[key]}.")
    for name, given in (
        (saved["model"], chosen.get("model")),
        (before["loss"]["function"], chosen.get("loss", {}).get("function")),
    ):
        if name and ":" in name and not given:
            raise InputError(
                f"{asked.out} was trained with your own code, {name}. A run never runs code by itself: name it again."
            )
    return Chosen(merge(saved, chosen), True)


def resolve(chosen: Chosen, store: Store, initial: ModelSpec | None) -> TrainConfig:
    recipe = {} if chosen.is_whole else _default_recipe(store, initial)
    if initial:
        if not chosen.is_whole:
            # The recipe's augmentation is for its own axes, and the checkpoint's normalisation may turn them.
            is_alike = make_config(recipe).preprocessing.normalisation == initial.preprocessing.normalisation
            if not (is_alike or initial.preprocessing.on_windows):
                recipe["augmentation"] = read_config("recipes/modern")["augmentation"]
            recipe = merge(recipe, read_config("recipes/fine-tune"))
        if chosen.settings.get("add"):
            recipe = merge(recipe, read_config("recipes/add"))
            if not (store.splits or store.benchmark):  # A few takes have none to spare.
                recipe["split"] = "all"
        recipe |= {"model": initial.model, "streams": initial.streams, "network": initial.options}
        recipe["preprocessing"] = asdict(initial.preprocessing)
    elif isinstance(store.space, Normalised):
        actors = NORMALISATIONS.load(store.space.name).ACTORS
        recipe = merge(recipe, {"preprocessing": {"normalisation": store.space.name, "actors": actors}})
    return make_config(overlay(recipe, chosen.settings))


def _default_recipe(store: Store, initial: ModelSpec | None) -> Settings:
    if store.filmed or (initial and initial.preprocessing.on_windows):
        return read_config("videos")
    if store.benchmark and store.layout.name == store.benchmark.layout:
        return read_config(store.benchmark.recipe) | {"split": None}
    if store.has_ranges:
        return read_config("ranges")
    recipe = read_config("recipes/modern" if len(store) > _LARGE_SET else "keypoints")
    return merge(recipe, {"preprocessing": {"people": min(int(store.bodies.max()), 2)}})


def _as_settings(content: Settings) -> Settings:
    return {key: value for key, value in upgrade_config(content).items() if key != "extends"}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
