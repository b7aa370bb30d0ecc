"""Bundled files, the cache, YAML and downloads."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from skelgcn.console import log
from skelgcn.errors import InputError, blame
from skelgcn.outputs import atomic

PathLike = str | os.PathLike[str]

_MAX_YAML_BYTES = 2**18
_MAX_YAML_VALUES = 20_000


def as_list(paths: PathLike | Sequence[PathLike]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def bundled(folder: str) -> Path:
    """`configs` or `checkpoints`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("SKELGCN_CACHE") or pooch.os_cache("skelgcn"))


class _StrictLoader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        # Aliases of aliases let a few hundred bytes stand for billions of values.
        waiting = [node]
        for _ in range(_MAX_YAML_VALUES):
            if not waiting:
                return super().construct_document(node)
            if isinstance(current := waiting.pop(), yaml.MappingNode):
                _refuse_repeated_keys(current)
                waiting += [part for pair in current.value for part in pair]
            elif isinstance(current, yaml.SequenceNode):
                waiting += current.value
            if len(waiting) > _MAX_YAML_VALUES:
                break
        raise InputError(f"with its aliases written out it is over the limit of {_MAX_YAML_VALUES:,} values")


def _refuse_repeated_keys(mapping: yaml.MappingNode) -> None:
    """YAML would keep the last without a word."""
    seen = set()
    for key in (key for key, _ in mapping.value if isinstance(key, yaml.ScalarNode)):
        if key.value in seen:
            raise InputError(f"line {key.start_mark.line + 1}: '{key.value}' is given twice")
        seen.add(key.value)


def read_mapping(path: Path) -> dict[str, Any]:
    with blame(path, "valid YAML", "Check its indentation and brackets."):
        if path.stat().st_size > _MAX_YAML_BYTES:
            raise InputError(f"it is over the limit of {_MAX_YAML_BYTES:,} bytes")
        content = yaml.load(path.read_bytes(), _StrictLoader)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected 'key: value' lines")
    return content


def check_version(path: Path, kind: str, found: int, supported: int) -> None:
    if found > supported:
        raise InputError(
            f"{path} has {kind} format version {found}, and this skelgcn reads up to version {supported}. "
            "Upgrade skelgcn."
        )


def download(url: str, name: str, hashes: list[str], notice: str) -> Path:
    """Fetch a file into the cache once, announcing it, and check it against its SHA-256 hashes."""
    import pooch

    path = cache_folder() / name
    if path.is_file() and pooch.file_hash(str(path)) in hashes:
        return path
    log.warning("Downloading %s\nfrom %s\ninto %s", notice, url, path.parent)
    with atomic(path) as scratch:
        try:
            pooch.HTTPDownloader(timeout=30)(url, str(scratch), None)
        except OSError as error:
            raise InputError(f"Could not download {url}. Fetch it yourself and save it as {path}.") from error
        if pooch.file_hash(str(scratch)) not in hashes:
            raise InputError(f"{url} does not have the expected checksum, so it was discarded.")
    return path
