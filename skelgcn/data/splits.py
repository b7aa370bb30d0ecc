"""Which recordings train and which test. A recording and its copies are on one side only."""

import re
import zlib
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from skelgcn.data.store import Store
from skelgcn.errors import InputError, unknown
from skelgcn.formats.benchmarks import Protocol
from skelgcn.formats.text import name_key

_TEST_SHARE = 0.2
_FOLD = re.compile(r"fold:(\d+)/(\d+)(?::(.+))?")


@dataclass(frozen=True)
class Split:
    name: str
    train: np.ndarray
    test: np.ndarray
    classes: list[str]
    validation: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    by_person: bool = False
    """Its point is that the test side's people are new."""
    official_test_clips: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def caveat(self) -> str | None:
        notes = list(self.notes)
        if self.official_test_clips not in (None, len(self.test)):
            notes.append(
                f"{len(self.test):,} test clips where the official split has {self.official_test_clips:,}, "
                "so this score is not comparable with published ones"
            )
        return "; ".join(notes) or None


def _named_protocols(store: Store) -> dict[str, Protocol]:
    """Those whose sides follow from the clips' names, if these clips have such names."""
    protocols = store.benchmark.protocols.items() if store.benchmark else ()
    named = {name: protocol for name, protocol in protocols if protocol.side}
    return named if any(protocol.side and protocol.side(store.names[0]) for protocol in named.values()) else {}


def split_names(store: Store) -> list[str]:
    """The splits that a store offers. The first is its default."""
    by_person = ["person"] if len(set(store.performers)) > 1 and all(store.performers) else []
    return list(dict.fromkeys([*store.splits, *_named_protocols(store), *by_person, "random", "all"]))


def offers(store: Store, name: str) -> bool:
    if name.startswith("person:"):
        return all(store.performers) and _people_named(name) <= set(map(name_key, store.performers))
    if fold := _FOLD.fullmatch(name):
        return offers(store, fold[3] or "all")
    return name in split_names(store)


def get_split(store: Store, name: str | None = None) -> Split:
    split = _sides(store, name or split_names(store)[0])
    if split.official_test_clips or not len(split.train):
        return split  # An official split is left as it is. An overlap is then stated beside the score.
    trained, held = store.originals[split.train], store.originals[split.validation]
    copied = np.isin(store.originals[split.test], [*trained, *held])
    note = f"{copied.sum()} copies of training recordings were left out of the test side"
    validation = split.validation[~np.isin(held, trained)]
    return replace(split, test=split.test[~copied], validation=validation, notes=(note,) * bool(copied.any()))


def _sides(store: Store, name: str) -> Split:
    everything = np.arange(len(store))
    if name.startswith("person:"):
        return _divide(name, store, _belongs_to(store, name), by_person=True)
    if fold := _FOLD.fullmatch(name):
        return _fold(name, store, int(fold[1]), int(fold[2]), get_split(store, fold[3] or "all"))
    if name not in split_names(store):
        raise unknown("split", name, [*split_names(store), "person:NAME[,NAME]", "fold:N/K[:SPLIT]"])
    if name in store.splits:
        return _given(store, name)
    if protocol := _named_protocols(store).get(name):
        sides = protocol_sides(store.names, protocol)
        classes = store.benchmark.narrowed(protocol.classes - 1).classes if store.benchmark else store.classes
        return Split(
            name, *sides, classes, by_person=bool(protocol.training_people), official_test_clips=protocol.test_clips
        )
    if name == "all":
        return Split(name, everything, everything[:0], store.classes)
    held_out = hold_out(store, everything, _TEST_SHARE, by_person=name == "person")
    if name == "person":
        return _sides(store, "person:" + ",".join(sorted({store.performers[index] for index in held_out})))
    return _divide(name, store, np.isin(everything, held_out), by_person=False)


def _given(store: Store, name: str) -> Split:
    train, validation, test = (np.array(store.splits[name].get(s, []), int) for s in ("train", "validation", "test"))
    trained, tested = ({store.performers[index] for index in side} for side in (train, test))
    split = Split(
        name, train, test, store.classes, validation, by_person=bool(tested) and not (trained | {""}) & tested
    )
    # A file's own split counts as an official one if it has that one's name, or tests on the same clips.
    named = _named_protocols(store).values()
    same = (protocol for protocol in named if np.array_equal(protocol_sides(store.names, protocol)[1], test))
    protocol = (store.benchmark.protocols.get(name) if store.benchmark else None) or next(same, None)
    if protocol is None:
        return split
    return replace(split, official_test_clips=protocol.test_clips, by_person=bool(protocol.training_people))


def _fold(name: str, store: Store, number: int, count: int, outer: Split) -> Split:
    """Of the outer split's training side. People are dealt out in turn, or where they are unknown, each class is."""
    performers = [store.performers[index] for index in outer.train]
    by_person = len(set(performers)) > 1 and all(performers)
    groups = np.array(performers) if by_person else store.originals[outer.train]
    order = sorted(set(groups.tolist()), key=None if by_person else partial(_place, store))
    if not (1 <= number <= count and 2 <= count <= len(order)):
        members = f"{len(order)} {'people' if by_person else 'recordings'}"
        raise InputError(f"There is no fold {number} of {count}: {members} make from 2 to {len(order)} folds.")
    tests = np.isin(groups, order[number - 1 :: count])
    return Split(name, outer.train[~tests], outer.train[tests], outer.classes, by_person=by_person)


def _place(store: Store, recording: int) -> tuple[list[int], int]:
    return store.labels[store.spans_of(recording)[:1]].tolist(), zlib.crc32(store.names[recording].encode())


def protocol_sides(names: list[str], protocol: Protocol) -> tuple[np.ndarray, np.ndarray]:
    assert protocol.side
    sides = np.array([protocol.side(name) or "" for name in names])
    return np.flatnonzero(sides == "train"), np.flatnonzero(sides == "test")


def hold_out(store: Store, indices: np.ndarray, share: float, by_person: bool = True) -> np.ndarray:
    """A fixed share of the recordings: whole people where they are known, otherwise some of each class."""

    def chosen(names: set[str]) -> set[str]:
        count = min(max(round(share * len(names)), 1), len(names) - 1)
        return set(sorted(names, key=lambda name: (zlib.crc32(name.encode()), name))[:count])

    performers = np.array([store.performers[index] for index in indices])
    originals = store.originals[indices]
    if by_person and len(set(performers)) > 1 and all(performers):
        held = np.isin(performers, list(chosen(set(performers.tolist()))))
        return indices[held & ~np.isin(originals, originals[~held])]
    # A long recording has several classes, so those are drawn from all together.
    labels = 0 * indices if store.has_ranges else store.labels[np.searchsorted(store.span_recordings, originals)]
    names = set().union(*(chosen({store.names[i] for i in originals[labels == label]}) for label in set(labels)))
    return indices[[store.names[index] in names for index in originals]]


def _people_named(split: str) -> set[str]:
    return set(map(name_key, split.removeprefix("person:").split(",")))


def _belongs_to(store: Store, split: str) -> np.ndarray:
    known = {name_key(name): name for name in sorted(set(store.performers) - {""})}
    for person in sorted(_people_named(split) - known.keys()):
        raise unknown("person", person, known.values() or ["nobody; put each person's files in CLASS/PERSON/"])
    if "" in store.performers:
        raise InputError(f"{store.names[store.performers.index('')]} is in no person's folder, so it has no side.")
    return np.isin(store.performers, [known[person] for person in _people_named(split)])


def _divide(name: str, store: Store, tests: np.ndarray, by_person: bool) -> Split:
    return Split(name, np.flatnonzero(~tests), np.flatnonzero(tests), store.classes, by_person=by_person)
