"""Telling formats apart, by asking each reader for its sign."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from skelgcn.errors import InputError
from skelgcn.formats.entries import Entry, list_entries
from skelgcn.formats.options import ReadOptions
from skelgcn.plugins import FORMATS


def group_by_reader(sources: list[Path], options: ReadOptions) -> dict[ModuleType, list[Entry]]:
    readers = [FORMATS.load(name) for name in FORMATS.names]
    by_suffix = defaultdict(list)
    for reader in readers:
        for suffix in reader.SUFFIXES:
            by_suffix[suffix].append(reader)
    groups = defaultdict(list)
    for entry in _entries(sources, options):
        if found := next((reader for reader in by_suffix[entry.suffix] if reader.recognises(entry, options)), None):
            groups[found].append(entry)
    if not groups:
        raise InputError(
            f"Nothing to read in {', '.join(map(str, sources))}. Expected videos, tables or arrays of keypoints, or "
            "the files of a benchmark, a toolkit or a pose estimator, whole, and loose or in a zip."
        )
    return groups


def _entries(sources: list[Path], options: ReadOptions) -> Iterator[Entry]:
    tables = [Path(name).resolve() for name in (options.labels, options.exclude) if name]
    names = {table.name for table in tables}
    for source in sources:
        for entry in list_entries(source):
            if entry.name.rpartition("/")[2] not in names or Path(str(entry)).resolve() not in tables:
                yield entry
