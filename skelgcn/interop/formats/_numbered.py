"""Clips whose labels are only numbers. They may be a benchmark's, or a user's own in the same form."""

from collections.abc import Mapping

from skelgcn.errors import InputError
from skelgcn.formats.benchmarks import BENCHMARKS, numbered_classes, parse_ntu_name
from skelgcn.formats.listing import Content, Side, Span

_MAX_CLASSES = 100_000


class Numbering:
    def __init__(self, names: list[str], labels: list[int], candidate: str | None) -> None:
        """`candidate` is the benchmark that the joints and channels allow. A label of -1 is none."""
        used = set(labels) - {-1}
        self._benchmark = BENCHMARKS[candidate] if candidate else None
        if self._benchmark and not self._benchmark.names_its_clips(names, list(used)):
            self._benchmark = None
        if not self._benchmark and len(used) > 1 and used == set(range(1, len(used) + 1)):
            raise InputError(f"the labels run from 1 to {len(used)}. They must count from 0.")
        if not 0 <= min(used, default=0) <= max(used, default=0) < _MAX_CLASSES:
            raise InputError(f"the labels must be from 0 to {_MAX_CLASSES:,}")
        self.benchmark = candidate if self._benchmark else None
        self.classes = self._benchmark.classes if self._benchmark else numbered_classes(max(used, default=-1) + 1)

    def labelled(self, name: str, content: Content, label: int, sides: Mapping[str, Side]) -> Content:
        fields = parse_ntu_name(name)
        if self._benchmark and fields and label not in (-1, fields.action - 1):
            raise InputError(f"clip {name} has label {label}, and its name says {fields.action - 1} (from 0)")
        return content._replace(
            spans=() if label == -1 else (Span(self.classes[label]),),
            performer=f"P{fields.performer:03}" if fields else "",
            sides=sides,
            source=self._benchmark.source_of(name) if self._benchmark else b"",
        )
