"""From files as they were downloaded to a store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skelgcn.console import log, progress
from skelgcn.data.fingerprints import fingerprint
from skelgcn.data.folders import Placed, place_files
from skelgcn.data.labels import Label, read_labels
from skelgcn.data.names import Exclusions
from skelgcn.data.parallel import map_in_order
from skelgcn.data.reading import list_dataset, part_name
from skelgcn.data.recording import Recording
from skelgcn.data.records import Kind
from skelgcn.data.spans import LabelError, place_labels
from skelgcn.data.store import Store, is_store
from skelgcn.data.writer import Packed, StoreWriter, claim_store, draft_store, pack
from skelgcn.errors import InputError
from skelgcn.files import PathLike, as_list
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.formats.listing import GIVEN_SPLIT, Content, Item, Listing, Span
from skelgcn.formats.options import ReadOptions
from skelgcn.outputs import protect_inputs
from skelgcn.skeleton.space import Normalised


class Skipped(NamedTuple):
    name: str
    reason: str


class Prepared(NamedTuple):
    store: Store
    skipped: list[Skipped]


class _Task(NamedTuple):
    item: Item
    placed: Placed | None = None
    table: str | None = None
    labels: Sequence[Label] = ()


class _Read(NamedTuple):
    recording: Packed
    doubt: str


def prepare(
    sources: PathLike | Sequence[PathLike],
    out: PathLike,
    options: ReadOptions | None = None,
    overwrite: bool = False,
) -> Prepared:
    """Read folders, zips or files into a store, which appears only once it is whole."""
    paths, out, options = [Path(source) for source in as_list(sources)], Path(out), options or ReadOptions()
    origins = [str(path.resolve()) for path in paths]
    protect_inputs([out], paths)
    with claim_store(out):
        if is_store(out) and not overwrite:
            raise InputError(f"{out} already exists. Choose another name, or pass --overwrite.")
        listing = list_dataset(paths, options)
        tasks, classes = _tasks(listing, options)
        with draft_store(out) as draft:
            skipped = _write(tasks, listing, options, draft.writer)
            if not draft.writer.names or not draft.writer.labels:
                reasons = "".join(f"\n  {name}: {reason}" for name, reason in skipped[:5])
                raise InputError(f"No usable clip in {', '.join(map(str, paths))}.{reasons}")
            dataset = "videos" if all(kind.with_world for kind in draft.writer.kinds) else "keypoints"
            if listing.benchmark and classes and set(draft.writer.labels) <= set(classes):
                benchmark = BENCHMARKS[listing.benchmark].narrowed(max(map(classes.index, draft.writer.labels)))
                dataset, classes = benchmark.name, benchmark.classes
            draft.manifest = draft.writer.manifest(dataset, classes, origins)
    return Prepared(Store(out), skipped)


@contextmanager
def open_store(sources: list[str], options: ReadOptions) -> Iterator[Store]:
    """A store as it is, or a temporary one from anything that `prepare` reads."""
    if len(sources) == 1 and is_store(sources[0]):
        if options != ReadOptions():
            raise InputError(f"{sources[0]} is a store already. Options for reading files belong to `prepare`.")
        yield Store(sources[0])
        return
    with TemporaryDirectory(prefix="skelgcn-") as scratch:
        prepared = prepare(sources, Path(scratch, "store"), options)
        report(prepared, limit=5)
        yield prepared.store


def report(prepared: Prepared, limit: int | None = None) -> None:
    store, skipped = prepared
    for name, reason in skipped[:limit]:
        log.warning("Skipped %s: %s", name, reason)
    classes = len(set(store.labels.tolist()))
    known = f"{store.dataset} " if store.benchmark else ""
    log.info("Kept %d %sclips of %d classes, and skipped %d.", len(store), known, classes, len(skipped))


def _tasks(listing: Listing, options: ReadOptions) -> tuple[Iterator[_Task], list[str] | None]:
    own_files = isinstance(listing.items, list) and all(item.place for item in listing.items)
    if not (own_files or options.labels):
        return (_Task(item) for item in listing.items), listing.classes
    tasks = [_Task(item) for item in listing.items]
    if own_files and tasks:
        places = [task.item.place for task in tasks if task.item.place]
        found = place_files(places, options.folders, needs_classes=not options.labels)
        tasks = [_Task(task.item._replace(name=placed.name), placed) for task, placed in zip(tasks, found, strict=True)]
    if not options.labels:
        return iter(tasks), listing.classes
    table = read_labels(Path(options.labels), [task.item.name for task in tasks])
    labelled = (task._replace(table=options.labels, labels=own) for task, own in zip(tasks, table.by_clip, strict=True))
    return labelled, table.classes


def _write(tasks: Iterator[_Task], listing: Listing, options: ReadOptions, writer: StoreWriter) -> list[Skipped]:
    excluded = None
    if options.exclude:
        listed = list(tasks) if not listing.benchmark and isinstance(listing.items, list) else None
        excluded = Exclusions(Path(options.exclude), None if listed is None else [task.item.name for task in listed])
        tasks = tasks if listed is None else iter(listed)
    skipped: list[Skipped] = []
    doubts: list[Skipped] = []
    with progress("Preparing", listing.count) as advance:

        def wanted() -> Iterator[_Task]:
            seen = set()
            for task in tasks:
                name = task.item.name
                if name in seen or (excluded is not None and name in excluded):
                    skipped.append(Skipped(name, "a second copy" if name in seen else "excluded"))
                    advance(1)
                else:
                    seen.add(name)
                    yield task

        for results in map_in_order(_read, wanted(), listing.count, listing.parallel):
            advance(1)
            for result in results:
                if isinstance(result, Skipped):
                    skipped.append(result)
                elif fault := _mismatch(result.recording.kind, next(iter(writer.kinds), None)):
                    skipped.append(Skipped(result.recording.name, fault))
                else:
                    writer.add(result.recording)
                    doubts += [Skipped(result.recording.name, result.doubt)] if result.doubt else []
    if excluded is not None:
        excluded.report_unused()
    # A few clips may really be of someone lying down or upside down. Most of a dataset is not.
    if 2 * len(doubts) > len(writer.names):
        raise InputError(f"{doubts[0].name}: {doubts[0].reason}")
    if doubts:
        log.warning("Check %d of the clips, such as %s: %s", len(doubts), *doubts[0])
    return skipped


def _mismatch(kind: Kind, first: Kind | None) -> str | None:
    def describe(own: Kind) -> str:
        how = (
            f"normalised as '{own.space.name}'"
            if isinstance(own.space, Normalised)
            else f"in {type(own.space).__name__.lower()} coordinates"
        )
        return f"{own.layout.name} {how}"

    if (
        first is None
        or kind is first
        or (kind.layout.joints == first.layout.joints and describe(kind) == describe(first))
    ):
        return None
    return f"it is {describe(kind)}, and the clips before it are {describe(first)}"


def _read(task: _Task) -> list[_Read | Skipped]:
    try:
        return [_label(task, content) for content in task.item.read()]
    except LabelError:
        raise
    except InputError as error:
        return [Skipped(task.item.name, str(error))]


def _label(task: _Task, content: Content) -> _Read | Skipped:
    """A table of labels overrules the file's own, and those overrule its folders."""
    name, placed = part_name(task.item, content), task.placed or Placed("")
    if content.poses.is_empty:
        return Skipped(name, "nobody is in any frame")
    spans, performer, side = content.spans, content.performer or placed.performer, placed.side
    if task.table:
        spans, listed = place_labels(list(task.labels), content.poses, task.table, name)
        performer, side = listed or content.performer, next((label.side for label in task.labels if label.side), side)
    elif placed.label and not spans:
        spans = (Span(placed.label),)
    if not spans:
        return Skipped(name, "it has no label, from a class folder or from --labels")
    sides = {GIVEN_SPLIT: side} if side and (task.table or not content.sides) else content.sides
    recording = Recording(name, content.poses, spans, fingerprint(content.poses, content.source), performer, sides)
    return _Read(pack(recording), content.doubt)
