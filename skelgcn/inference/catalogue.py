"""Checkpoints by path or by name."""

from pathlib import Path

from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.files import PathLike, bundled, download, read_mapping
from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.interop.importing import convert_weights
from skelgcn.models.registry import Model

DEFAULT = "default"
RUN_CHECKPOINT = "model.safetensors"


def checkpoint_file(name: PathLike) -> Path:
    if name == DEFAULT:
        return bundled("checkpoints") / "default.safetensors"
    return Path(name, RUN_CHECKPOINT) if Path(name).is_dir() else Path(name)


def load_checkpoint(name: PathLike, code: Model | None = None) -> Checkpoint:
    """A file, a run's folder, 'default', or a name from `checkpoints/index.yaml`."""
    index = {} if name == DEFAULT else read_mapping(bundled("checkpoints") / "index.yaml")
    if entry := index.get(str(name)):
        file = download(entry["url"], entry["url"].rpartition("/")[2], [entry["sha256"]], f"{name}: {entry['about']}")
        log.warning("%s: %s", name, entry["licence"])
        return Checkpoint.restore(*convert_weights(file, entry["model"], entry["dataset"]))
    if name != DEFAULT and not Path(name).exists():
        raise InputError(f"There is no checkpoint '{name}'. Give a file, or one of: {', '.join([DEFAULT, *index])}.")
    return Checkpoint.load(checkpoint_file(name), code)
