"""What the folders above a user's own files say: class, performer and side."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skelgcn.errors import InputError, unknown
from skelgcn.formats.entries import Entry
from skelgcn.formats.listing import Side
from skelgcn.formats.text import tidy

SIDES: dict[str, Side] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_ROLES = ("class", "person", "side", "_")

Parts = tuple[str, ...]


class Placed(NamedTuple):
    name: str
    label: str = ""
    performer: str = ""
    side: Side | None = None


def side_named(word: str) -> Side | None:
    return SIDES.get(re.sub(r"[ _-]?(set|data|split)$", "", tidy(word).casefold()))


def place_files(places: list[Entry], pattern: str | None, needs_classes: bool) -> list[Placed]:
    """A name for each file that no other has, and what its folders mean."""
    by_source: dict[Path, list[int]] = defaultdict(list)
    for index, place in enumerate(places):
        by_source[place.source].append(index)
    paths: list[Parts] = [()] * len(places)
    for own in by_source.values():
        for index, parts in zip(own, _without_wrappers([places[index] for index in own]), strict=True):
            paths[index] = parts
    if pattern:
        found = [_by_pattern(place, pattern) for place in places]
    else:
        sources: list[Parts] = [(_source_name(place),) for place in places]
        if len(by_source) > 1 and _sources_have_meaning(sources, paths, needs_classes):
            paths = [source + parts for source, parts in zip(sources, paths, strict=True)]
        found = _by_convention(paths)
    names = [str(PurePosixPath(*parts)) for parts in paths]
    if len(set(names)) < len(names):
        prefixes = _distinct_endings([source.resolve().parts for source in by_source])
        prefix_of = dict(zip(by_source, prefixes, strict=True))
        names = [f"{prefix_of[place.source]}/{name}" for place, name in zip(places, names, strict=True)]
    return [about._replace(name=name) for name, about in zip(names, found, strict=True)]


def _source_name(place: Entry) -> str:
    return place.source.stem if place.zipped else place.source.resolve().name


def _distinct_endings(paths: list[Parts]) -> list[str]:
    longest = max(map(len, paths))
    size = next((size for size in range(1, longest) if len({path[-size:] for path in paths}) == len(paths)), 1)
    return ["/".join(path[-size:]) for path in paths]


def _without_wrappers(places: list[Entry]) -> list[Parts]:
    """Drop the folders that only wrap the class folders.

    In a plain folder, ONE/A/file could be one class by several people, so ONE is dropped only if it is
    the folder's own name again, as unzipping leaves it.
    """
    parts = [place.path.parts for place in places]
    wraps = places[0].zipped or parts[0][:1] == (places[0].source.resolve().name,)
    while len({own[:1] for own in parts}) == 1 and min(map(len, parts)) > (2 if wraps else 3):
        if side_named(parts[0][0]):
            break
        parts = [own[1:] for own in parts]
    return parts


def _sources_have_meaning(sources: list[Parts], paths: list[Parts], needs_classes: bool) -> bool:
    """Several sources are sides or classes, or else only portions of one dataset."""
    names, depths = sorted({name for (name,) in sources}), {len(parts) - 1 for parts in paths}
    if all(map(side_named, names)) or depths == {0}:
        return len(names) > 1
    are_portions = len({re.sub(r"\d+", "", name) for name in names}) == 1
    if depths == {1} and needs_classes and not are_portions:
        raise InputError(
            f"Either {' and '.join(names[:3])} are classes with a folder for each person, or the folders in them are "
            "the classes. Pass --folders class/person, or --folders class."
        )
    return False


def _by_convention(paths: list[Parts]) -> list[Placed]:
    """CLASS/PERSON/file, with a level of train/ and test/ folders anywhere above the file."""
    folders = [parts[:-1] for parts in paths]

    def is_level_of_sides(level: int) -> bool:
        names = {own[level] for own in folders if len(own) > level}
        return all(map(side_named, names)) and (len(names) > 1 or min(map(len, folders)) > 1)

    level = next(filter(is_level_of_sides, range(max(map(len, folders)))), None)
    placed = []
    for own in folders:
        side = side_named(own[level]) if level is not None and len(own) > level else None
        label, performer, *_ = (*(tidy(name) for index, name in enumerate(own) if index != level), "", "")
        placed.append(Placed("", label, performer, side))
    return placed


def _by_pattern(place: Entry, pattern: str) -> Placed:
    roles = pattern.lower().replace("\\", "/").strip("/").split("/")
    for role in set(roles) - set(_ROLES):
        raise unknown("part of --folders", role, _ROLES)
    folders = (*place.source.resolve().parts[:-1], _source_name(place), *place.path.parts[:-1])
    named = dict(zip(reversed(roles), map(tidy, reversed(folders)), strict=False))
    if "side" in named and not side_named(named["side"]):
        raise InputError(f"{place}: its folder '{named['side']}' is not train, val or test. Check --folders.")
    return Placed("", named.get("class", ""), named.get("person", ""), side_named(named.get("side", "")))
