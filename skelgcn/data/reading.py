"""From the sources that a user names to the items in them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from skelgcn.console import log
from skelgcn.data.folders import place_files
from skelgcn.data.store import Store, is_store
from skelgcn.errors import InputError
from skelgcn.files import PathLike
from skelgcn.formats.benchmarks import BENCHMARKS, synthetic_clip
from skelgcn.formats.detection import group_by_reader
from skelgcn.formats.listing import Content, Item, Listing
from skelgcn.formats.options import ReadOptions
from skelgcn.skeleton.poses import Poses

_SYNTHETIC = BENCHMARKS["synthetic"]
_SYNTHETIC_TAKES = 60


def list_dataset(sources: list[Path], options: ReadOptions) -> Listing:
    """The one dataset in these sources. A user's own files may be of several formats."""
    if sources == [Path(_SYNTHETIC.name)] and not sources[0].exists():
        takes = [(motion, take) for motion in range(_SYNTHETIC.class_count) for take in range(_SYNTHETIC_TAKES)]
        items = [
            Item(
                f"synthetic/{_SYNTHETIC.classes[motion]}/{take:02}",
                sources[0],
                synthetic_clip,
                (motion, take, _SYNTHETIC_TAKES),
            )
            for motion, take in takes
        ]
        return Listing(items, len(items), _SYNTHETIC.name, _SYNTHETIC.classes)
    (reader, entries), *others = sorted(group_by_reader(sources, options).items(), key=lambda group: -len(group[1]))
    listing = reader.list_items(entries, options)
    for other, ignored in others:
        if options.layout and all(getattr(module, "NEEDS_LAYOUT", False) for module in (reader, other)):
            more = other.list_items(ignored, options)
            listing = replace(listing, items=[*listing.items, *more.items], count=listing.count + more.count)
        else:
            log.warning("Ignored %d files of another format, such as %s.", len(ignored), ignored[0])
    return listing


def list_all(source: Path, options: ReadOptions) -> Iterator[Listing]:
    """Everything in a store, folder, zip or file, format by format."""
    if is_store(source):
        store = Store(source)
        items = (Item(name, source, lambda i: Content(store.poses(i)), (i,)) for i, name in enumerate(store.names))
        yield Listing(items, len(store))
        return
    groups = group_by_reader([source], options)
    for reader, entries in groups.items():
        if len(groups) > 1 and getattr(reader, "NEEDS_LAYOUT", False) and not options.layout:
            log.warning("Ignored %d files that would need --layout, such as %s.", len(entries), entries[0])
            continue
        listing = reader.list_items(entries, options)
        if isinstance(listing.items, list) and listing.items and all(item.place for item in listing.items):
            places = place_files([item.place for item in listing.items], None, needs_classes=False)
            listing = replace(
                listing, items=[i._replace(name=p.name) for i, p in zip(listing.items, places, strict=True)]
            )
        yield listing


def find_items(source: Path, options: ReadOptions) -> Iterator[Item]:
    return (item for listing in list_all(source, options) for item in listing.items)


def part_name(item: Item, content: Content) -> str:
    return f"{item.name}/{content.part}" if content.part else item.name


def trusted(content: Content, origin: object) -> Poses:
    if content.doubt:
        raise InputError(f"{origin}: {content.doubt}")
    return content.poses


def only_poses(source: Path, options: ReadOptions, otherwise: str) -> Poses:
    items = find_items(source, options)
    item = next(items, None)
    contents = item.read() if item and next(items, None) is None else []
    if item is None or len(contents) != 1:
        raise InputError(f"{source} does not hold exactly one recording. {otherwise}")
    return trusted(contents[0], item.origin)


def read(path: PathLike, layout: PathLike | None = None, **options: object) -> Poses:
    """One recording, from any file that `predict` takes. `options` are further fields of `ReadOptions`."""
    chosen = ReadOptions(layout=str(layout) if layout else None, **options)  # type: ignore[arg-type]
    return only_poses(Path(path), chosen, "Give one of its files, or use `prepare`.")
