"""Finding the clips that a user's list or table means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from skelgcn.console import log
from skelgcn.errors import InputError, blame
from skelgcn.formats.text import Table

Parts = tuple[str, ...]


def _parts(name: str) -> Parts:
    return PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/").casefold()).parts


def _bare(parts: Parts) -> Parts:
    return (*parts[:-1], PurePosixPath(parts[-1]).stem) if parts else parts


class NameIndex:
    """A clip may be given by its path or any end of it, with its own extension, another one or none."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[Parts, set[int]] = defaultdict(set)
        self._whole: dict[Parts, set[int]] = defaultdict(set)
        for index, parts in enumerate(map(_parts, names)):
            for form in (parts, _bare(parts)):
                self._whole[form].add(index)
                for start in range(len(form)):
                    self._by_ending[form[start:]].add(index)

    def find(self, name: str, line: int) -> int | None:
        forms = (_parts(name), _bare(_parts(name)))
        # A longer path than ours must end in a whole name. A shorter one may be any end of a name.
        tries = [self._whole.get(form) or self._by_ending.get(form) for form in forms]
        tries += [self._whole.get(form[start:]) for start in range(1, len(forms[0])) for form in forms]
        matches = next(filter(None, tries), set())
        if len(matches) > 1:
            raise InputError(f"line {line}: '{name}' could be {len(matches)} files. Give its folder too.")
        return next(iter(matches), None)


class Exclusions:
    """The clips that --exclude lists, one to a line."""

    def __init__(self, path: Path, own_names: list[str] | None) -> None:
        """Only a user's own files need `own_names`. A benchmark's clips have no folders in their names."""
        self._path = path
        with blame(path, "a list of clips"), path.open("rb") as file:
            # NTU's lists open with a few sentences.
            lines = {row.cells[0].strip(): row.line for row in Table(file).rows() if not row.cells[0].startswith("#")}
            self._listed = [name for name in lines if len(name.split()) < 5]
            self._meaning: dict[object, str] = {_bare(_parts(name))[-1:]: name for name in self._listed}
            if own_names is not None:
                index = NameIndex(own_names)
                found = {name: index.find(name, lines[name]) for name in self._listed}
                self._meaning = {own_names[place]: name for name, place in found.items() if place is not None}
        self._by_path = own_names is not None
        self._used: set[str] = set()

    def __contains__(self, name: str) -> bool:
        listed = self._meaning.get(name if self._by_path else _bare(_parts(name))[-1:])
        self._used |= {listed} if listed else set()
        return listed is not None

    def report_unused(self) -> None:
        if unused := [name for name in self._listed if name not in self._used]:
            log.warning("%s: %d of its entries match no clip: %s", self._path, len(unused), ", ".join(unused[:3]))
