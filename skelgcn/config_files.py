"""YAML recipes, which may extend one another."""

from pathlib import Path
from typing import Any

from skelgcn.errors import InputError
from skelgcn.files import PathLike, bundled, read_mapping

Settings = dict[str, Any]

OTHER_MODELS = "other_models"
"""A section of a recipe: the settings that take the place of its own when another model is chosen."""

_OPTIONS_OF_EVERY_NETWORK = ("width", "depth", "dropout")


def merge(*layers: Settings) -> Settings:
    """Later layers win, key by key within each section."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if nested else value
    return merged


def overlay(recipe: Settings, changes: Settings) -> Settings:
    """As `merge`, except that what a recipe says of its own network does not pass to another."""
    before, after = (str(own).lower().rpartition(":") for own in (recipe.get("model", "stgcn"), changes.get("model")))
    if "model" in changes and before[1:] != after[1:]:
        recipe = recipe | (other if isinstance(other := recipe.get(OTHER_MODELS), dict) else {})
        if isinstance(recipe.get("network"), dict):
            kept = () if after[1] else _OPTIONS_OF_EVERY_NETWORK
            recipe |= {"network": {name: value for name, value in recipe["network"].items() if name in kept}}
    return merge(recipe, changes)


def find_config(name: PathLike, beside: Path = Path()) -> Path:
    """A file, or a bundled recipe such as 'ntu60/stgcn'."""
    root = bundled("configs")
    for path in (beside / name, root / Path(name).as_posix().removeprefix("configs/")):
        for candidate in (path, path.with_name(path.name + ".yaml")):
            if candidate.is_file():
                return candidate
    siblings = (root / Path(name).parent.name).glob("*.yaml")
    examples = sorted(path.relative_to(root).with_suffix("").as_posix() for path in siblings)
    raise InputError(f"There is no config '{name}'. Bundled ones include: {', '.join(examples) or 'ntu60/stgcn'}.")


def read_config(name: PathLike, _within: tuple[Path, ...] = ()) -> Settings:
    path = find_config(name, *[parent.parent for parent in _within[-1:]]).resolve()
    if path in _within:
        raise InputError(f"{path} extends itself.")
    settings = read_mapping(path)
    parents = settings.pop("extends", None) or []
    parents = parents if isinstance(parents, list) else [parents]
    return overlay(merge(*(read_config(str(parent), (*_within, path)) for parent in parents)), settings)
