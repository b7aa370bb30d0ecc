"""Things of which a new one is one new file. They are listed by file name, so listing them imports nothing."""

from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

from skelgcn.errors import unknown


class Catalogue:
    def __init__(self, kind: str, *folders: str) -> None:
        self._kind, self._folders = kind, folders

    @cached_property
    def _modules(self) -> dict[str, str]:
        return {
            path.stem: ".".join(["skelgcn", *folder.split("/"), path.stem])
            for folder in self._folders
            for path in sorted((Path(__file__).parent / folder).glob("[!_]*.py"))
        }

    @property
    def names(self) -> list[str]:
        return list(self._modules)

    def check(self, name: str) -> None:
        if name not in self._modules:
            raise unknown(self._kind, name, self._modules)

    def load(self, name: str) -> ModuleType:
        self.check(name)
        return import_module(self._modules[name])


# The first reader that recognises a file gets it, so the toolkits' particular forms come before the general ones.
FORMATS = Catalogue("format", "interop/formats", "formats/readers")
ACTORS = Catalogue("choice of actors", "transforms/actors", "interop/actors")
NORMALISATIONS = Catalogue("normalisation", "transforms/normalisations", "interop/normalisations")
SAMPLINGS = Catalogue("sampling", "transforms/samplings", "interop/samplings")
MODELS = Catalogue("model", "models/networks")
