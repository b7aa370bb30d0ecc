"""The public datasets' own definitions: classes, layouts, file names and protocols."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from skelgcn.errors import unknown
from skelgcn.formats.listing import Content, Side, Span
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.poses import Poses

_NTU_NAME = re.compile(r"S(\d{3})C(\d{3})P(\d{3})R(\d{3})A(\d{3})", re.IGNORECASE)
_NTU_TRAINING_PERFORMERS = {
    *(1, 2, 4, 5, 8, 9, *range(13, 20), 25, 27, 28, 31, 34, 35, 38),
    *(45, 46, 47, 49, 50, *range(52, 60), 70, 74, 78, *range(80, 87), 89, *range(91, 96), 97, 98, 100, 103),
}
_YOUTUBE_ID = re.compile(r"^[\w-]{11}$")
UCLA_NAME = re.compile(r"a(\d\d)_(s\d\d)_e\d\d_v(\d\d)")


class NtuName(NamedTuple):
    setup: int
    camera: int
    performer: int
    repetition: int
    action: int


def parse_ntu_name(name: str) -> NtuName | None:
    found = _NTU_NAME.search(name)
    return NtuName(*map(int, found.groups())) if found else None


class Protocol(NamedTuple):
    side: Callable[[str], Side | None] | None
    """A clip's side by its name. None where the files themselves say."""
    test_clips: int | None
    classes: int
    training_people: frozenset[str] = frozenset()
    """Empty for a protocol that has the same people on both sides by design."""


def _ntu_protocol(classes: int, test_clips: int, trains_on: Callable[[NtuName], bool] | None = None) -> Protocol:
    def side(name: str) -> Side | None:
        clip = parse_ntu_name(name)
        if not clip or clip.action > classes:
            return None
        return "train" if (trains_on(clip) if trains_on else clip.performer in _NTU_TRAINING_PERFORMERS) else "test"

    people = (f"P{number:03}" for number in _NTU_TRAINING_PERFORMERS if classes > 60 or number <= 40)
    return Protocol(side, test_clips, classes, frozenset(() if trains_on else people))


def _ucla_protocol(sides: dict[int, Side], test_clips: int | None = None) -> Protocol:
    return Protocol(
        lambda name: sides.get(int(found[3])) if (found := UCLA_NAME.search(name)) else None, test_clips, 10
    )


@dataclass(frozen=True)
class Benchmark:
    name: str
    family: str
    """Benchmarks of one family share their clips and their people."""
    layout: str
    protocols: Mapping[str, Protocol]
    """The first is the default."""
    recipe: str
    class_count: int
    pair_labels: frozenset[int] = field(default_factory=frozenset)
    """The actions that take two people."""
    clip_name: re.Pattern[str] | None = None

    @cached_property
    def classes(self) -> list[str]:
        file = Path(__file__).with_name("classes") / f"{self.family}.txt"
        return file.read_text("utf-8").splitlines()[: self.class_count] if file.exists() else list(synthetic.MOTIONS)

    def clip(
        self, name: str, poses: Poses, label: int | None, performer: str = "", sides: Mapping[str, Side] = {}
    ) -> Content:
        spans = () if label is None else (Span(self.classes[label]),)
        return Content(poses, spans, performer, sides, self.source_of(name))

    def source_of(self, name: str) -> bytes:
        found = _NTU_NAME.search(name)
        return f"{self.family}/{found[0].upper() if found else name}".encode()

    def names_its_clips(self, names: list[str], labels: list[int]) -> bool:
        """Whether clips with numbered labels are this benchmark's. A small, complete set of labels is a user's own."""
        used = set(labels)
        if not used or not used <= set(range(self.class_count)) or (1 < len(used) < 60 and max(used) == len(used) - 1):
            return False
        return all(map(self.could_name, names))

    def could_name(self, name: str) -> bool:
        return bool(self.clip_name and self.clip_name.search(name))

    def narrowed(self, largest_label: int) -> "Benchmark":
        """The smallest benchmark of the family that has every label up to this one."""
        family = (other for other in BENCHMARKS.values() if other.family == self.family)
        return min((other for other in family if other.class_count > largest_label), key=lambda b: b.class_count)


_NTU60 = {
    "ntu60-xsub": _ntu_protocol(60, 16_487),
    "ntu60-xview": _ntu_protocol(60, 18_932, lambda clip: clip.camera != 1),
}
_NTU120 = {
    "ntu120-xsub": _ntu_protocol(120, 50_919),
    "ntu120-xset": _ntu_protocol(120, 59_477, lambda clip: clip.setup % 2 == 0),
}
_NTU_PAIRS = frozenset([*range(49, 60), *range(105, 120)])
_UCLA = {
    "ucla": _ucla_protocol({1: "train", 2: "train", 3: "test"}, 464),
    # These use only the benchmark's training views, for choosing recipes.
    "ucla-dev1": _ucla_protocol({1: "test", 2: "train"}),
    "ucla-dev2": _ucla_protocol({1: "train", 2: "test"}),
}
BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark("ntu60", "ntu", "ntu25", _NTU60 | _NTU120, "ntu60/default", 60, _NTU_PAIRS, _NTU_NAME),
        Benchmark("ntu120", "ntu", "ntu25", _NTU120 | _NTU60, "ntu120/default", 120, _NTU_PAIRS, _NTU_NAME),
        Benchmark(
            "kinetics",
            "kinetics",
            "openpose18",
            {"kinetics": Protocol(None, 19_796, 400)},
            "kinetics/default",
            400,
            frozenset(range(400)),
            _YOUTUBE_ID,
        ),
        Benchmark("ucla", "ucla", "ucla20", _UCLA, "ucla/default", 10, clip_name=UCLA_NAME),
        Benchmark("synthetic", "synthetic", "portable17", {"synthetic": Protocol(None, None, 8)}, "synthetic", 8),
    )
}


def get_benchmark(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        raise unknown("dataset", name, BENCHMARKS)
    return BENCHMARKS[name]


def numbered_classes(count: int) -> list[str]:
    """Names for data that has none."""
    return [f"class {label}" for label in range(count)]


def synthetic_clip(motion: int, take: int, takes: int) -> Content:
    benchmark = BENCHMARKS["synthetic"]
    poses = synthetic.generate(benchmark.classes[motion], seed=motion * takes + take)
    name = f"synthetic/{benchmark.classes[motion]}/{take:02}"
    return benchmark.clip(name, poses, motion, sides={"synthetic": "train" if take % 4 else "test"})
