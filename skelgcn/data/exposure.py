"""What a model's weights have met, and which of a store's recordings and people that includes."""

import base64
from dataclasses import dataclass, field, replace

import numpy as np

from skelgcn.data.fingerprints import FINGERPRINT, first_match
from skelgcn.data.splits import Split, get_split, offers
from skelgcn.data.store import Store
from skelgcn.data.version1 import first_checksum
from skelgcn.errors import InputError
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.formats.text import name_key


@dataclass(frozen=True, kw_only=True)
class Exposure:
    fingerprints: str = ""
    """Of the recordings, in base 64."""
    people: list[str] = field(default_factory=list)
    splits: list[tuple[str, str | None]] = field(default_factory=list)
    """For weights that were trained elsewhere or by format 1: a dataset, and its split if that is known."""
    checksums: list[int] = field(default_factory=list)
    """What format 1 kept of a user's own clips."""
    unrecorded: bool = False
    """The weights were trained elsewhere, on data of which nothing is known."""

    @classmethod
    def of(cls, store: Store, recordings: np.ndarray) -> "Exposure":
        people = {person for index in recordings for person in _people(store, index)}
        return cls(
            fingerprints=base64.b64encode(store.fingerprints[recordings].tobytes()).decode(), people=sorted(people)
        )

    def __or__(self, other: "Exposure") -> "Exposure":
        prints = np.concatenate([self._prints(), other._prints()])
        distinct = prints[np.unique(prints.view(f"V{FINGERPRINT.itemsize}"), return_index=True)[1]]
        return Exposure(
            fingerprints=base64.b64encode(distinct.tobytes()).decode(),
            people=sorted({*self.people, *other.people}),
            splits=list(dict.fromkeys((dataset, split) for dataset, split in (*self.splits, *other.splits))),
            checksums=sorted({*self.checksums, *other.checksums}),
            unrecorded=self.unrecorded or other.unrecorded,
        )

    def _prints(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.fingerprints), FINGERPRINT)

    def overlap(self, store: Store) -> "Overlap":
        met = first_match(store.fingerprints, self._prints()) >= 0 if self.fingerprints else np.zeros(len(store), bool)
        people = set(self.people)
        doubts = [
            "these weights were trained elsewhere, so it is not known which clips they have met"
        ] * self.unrecorded
        if self.checksums and not store.benchmark:
            own = store.checksums if store.version == 1 else [first_checksum(store.poses(i)) for i in range(len(store))]
            met |= (known := np.isin(own, self.checksums))
            people |= {person for index in np.flatnonzero(known) for person in _people(store, index)}
            if not known.any():
                doubts.append(
                    "these weights know their training clips only by exact checksums, so a converted copy would pass"
                )
        for dataset, name in self.splits:
            benchmark = BENCHMARKS.get(dataset)
            if not (
                benchmark.family == store.benchmark.family
                if benchmark and store.benchmark
                else dataset == store.dataset
            ):
                if benchmark and not store.benchmark and any(map(benchmark.could_name, store.names[:1])):
                    doubts.append(f"these weights were trained on {dataset}, whose clips these may be")
                continue
            protocol = benchmark.protocols.get(name or "") if benchmark else None
            if name and offers(store, name):
                trained = get_split(store, name).train
                met[trained] = True
                people |= {person for index in trained for person in _people(store, index)}
            if benchmark and protocol:
                people |= {f"{benchmark.family}/{name_key(person)}" for person in protocol.training_people}
            if not name or not offers(store, name) or not (protocol or name.startswith("person:") or name == "all"):
                trained_on = f"split {name}" if name else "a split that is not recorded"
                doubts.append(
                    f"these weights were trained on {dataset}, with {trained_on}, so they may have met these clips"
                )
        met = np.isin(store.originals, store.originals[met]) if met.any() else met
        return Overlap(store, met, people, tuple(doubts))


def _people(store: Store, index: int | np.integer) -> list[str]:
    """A benchmark's P001 is not a user's."""
    prefix = f"{store.benchmark.family}/" if store.benchmark else ""
    return [prefix + name_key(name) for name in store.performers[index].split(" + ") if name]


def _scored_side(split: Split) -> np.ndarray:
    """'all' has no test side, and is scored whole."""
    return split.train if split.name == "all" and not len(split.test) else split.test


@dataclass(frozen=True)
class Overlap:
    store: Store
    met: np.ndarray
    """For each recording."""
    people: set[str]
    doubts: tuple[str, ...]

    def default_split(self, trained_with: set[str | None]) -> Split:
        """The split that the weights were trained with, or the data's own, or else everything."""
        store, name = self.store, next(iter(trained_with)) if len(trained_with) == 1 else None
        if not (store.benchmark or store.splits):
            everything = np.arange(len(store))
            by_person = any(own and own.startswith("person:") for own in trained_with)
            split = Split("unseen", everything[self.met], everything[~self.met], store.classes, by_person=by_person)
        else:
            is_of_other_data = name in ("random", "all") and not self.met.any()
            split = get_split(store, name if name and offers(store, name) and not is_of_other_data else None)
            if split.name == "all":
                return self.unmet(split)
        if self.met[split.test].all() and self.met.any():
            raise InputError(
                "The weights were trained on every recording that would be scored. Give other data, or pass "
                "--split all for a score that is no test."
            )
        return self.unmet(split)

    def unmet(self, split: Split) -> Split:
        """The split without the test recordings that the weights have met, unless that leaves none."""
        test = _scored_side(split)
        met = self.met[test]
        if not met.any() or met.all() or self._is_the_benchmarks_own(split):
            return self.stated(split)
        note = (
            f"{met.sum():,} of its {len(met):,} test recordings were left out, because the weights were trained on them"
        )
        return self.stated(replace(split, test=test[~met], notes=(*split.notes, note)))

    def stated(self, split: Split) -> Split:
        """The split as it is, with any overlap among its notes."""
        test, notes = _scored_side(split), []
        count = self.met[test].sum()
        if count and self._is_the_benchmarks_own(split):
            notes.append(f"{count:,} of these {len(test):,} clips are copies of training clips in the benchmark itself")
        elif count:
            notes.append(f"{count:,} of these {len(test):,} clips were used in training, so this is no fair test")
        if split.by_person:
            tested = {person for index in test for person in _people(self.store, index)}
            if known := sorted(person.rpartition("/")[2] for person in tested & self.people):
                notes.append(
                    f"{len(known)} of the {len(tested)} test people were met in training: {', '.join(known[:5])}"
                )
        return replace(split, test=test, notes=(*split.notes, *notes, *self.doubts))

    def _is_the_benchmarks_own(self, split: Split) -> bool:
        """NW-UCLA's test side has copies of its training clips. Every published score includes them."""
        originals, met = self.store.originals, split.test[self.met[split.test]]
        return bool(split.official_test_clips and np.isin(originals[met], originals[split.train]).all())
