"""What a reader hands back: the items that it found, each still to be read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from skelgcn.errors import blame
from skelgcn.formats.entries import Entry
from skelgcn.skeleton.poses import Identity, Poses

Side = Literal["train", "validation", "test"]
GIVEN_SPLIT = "given"


class Span(NamedTuple):
    """A labelled stretch of time, in seconds. Without times it is the whole of a trimmed clip."""

    label: str
    start: float | None = None
    end: float | None = None
    track: Identity | None = None
    """Whose action it is, in a recording of several people."""


class Content(NamedTuple):
    """One recording, and whatever its file says about it."""

    poses: Poses
    spans: tuple[Span, ...] = ()
    performer: str = ""
    sides: Mapping[str, Side] = {}
    """Its side in each split that came with the file."""
    source: bytes = b""
    """What identifies it better than its coordinates do: its name in a benchmark, or the digest of its video."""
    doubt: str = ""
    """Why the axes that were assumed look wrong."""
    part: str = ""
    """Its name within a file of several recordings."""


class Item(NamedTuple):
    name: str
    origin: object
    """What an error should point at."""
    reader: Callable[..., Content | list[Content]]
    arguments: tuple[Any, ...]
    place: Entry | None = None
    """For a user's own file, where it is. Its folders can then name its class and its performer."""

    def read(self) -> list[Content]:
        with blame(self.origin, "a readable clip"):
            found = self.reader(*self.arguments)
        return found if isinstance(found, list) else [found]


@dataclass(frozen=True)
class Listing:
    items: Iterable[Item]
    count: int
    benchmark: str | None = None
    classes: list[str] | None = None
    """All the classes in their order, where the format has one."""
    parallel: Literal["processes", "threads"] | None = None


def own_files(
    entries: list[Entry],
    reader: Callable[..., Content | list[Content]],
    options: object,
    parallel: Literal["processes", "threads"] = "processes",
) -> Listing:
    """A user's files, each read by `reader(entry, options)`."""
    items = [Item(str(entry.path), entry, reader, (entry, options), entry) for entry in entries]
    return Listing(items, len(items), parallel=parallel)
