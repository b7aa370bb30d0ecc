"""A run's folder: its config, history, checkpoint, record and the state to resume from."""

import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import yaml
from torch import Tensor

from skelgcn.data.splits import Split
from skelgcn.data.store import Store
from skelgcn.devices import gather, rank
from skelgcn.errors import InputError
from skelgcn.inference.catalogue import RUN_CHECKPOINT
from skelgcn.inference.checkpoint import FORMAT_VERSION, Checkpoint, read_tensors, write_tensors
from skelgcn.outputs import Busy, atomic, exclusive, protect_inputs, remove_partial
from skelgcn.training.config import TrainConfig
from skelgcn.training.version1 import first_data_checksum

History = list[dict[str, float]]

_CONFIG, _HISTORY, _STATE, _RECORD = "config.yaml", "history.jsonl", "state.safetensors", "run.json"
_FILES = (_HISTORY, _CONFIG, RUN_CHECKPOINT, _STATE, _RECORD)
# A run that replaces another grows in the first of these folders. Once it is finished, it is moved up from the second.
_GROWING, _FINISHED = "replacement.unfinished", "replacement.finished"


def saved_config(folder: Path) -> Path | None:
    """That of the run which --resume would continue. Without a history beside it, a config is the user's own."""
    places = (folder / _FINISHED, folder / _GROWING, folder)
    return next(
        (place / _CONFIG for place in places if (place / _CONFIG).is_file() and (place / _HISTORY).is_file()), None
    )


@contextmanager
def claim_run(config: TrainConfig, name: str | None, inputs: Iterable[object]) -> Iterator["RunFolder"]:
    """Only the first process writes. Without --out, the run takes the first free folder of this name."""
    with ExitStack() as stack:
        outcome: tuple[Path, Path] | InputError | None = None
        if not rank():
            try:
                outcome = _claim(stack, config, name or "", inputs)
            except InputError as error:
                outcome = error
        outcome = gather(outcome)[0]
        if isinstance(outcome, InputError):
            raise outcome
        assert outcome
        try:
            yield RunFolder(*outcome)
        finally:
            with suppress(OSError):
                outcome[1].rmdir()  # If it failed before it wrote anything.


def _claim(stack: ExitStack, config: TrainConfig, name: str, inputs: Iterable[object]) -> tuple[Path, Path]:
    """The run's folder, and the folder that it is written in until it ends."""
    if not config.out:
        for path in (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1)):
            with suppress(Busy), ExitStack() as attempt:
                attempt.enter_context(exclusive(path))
                if not path.exists():
                    stack.enter_context(attempt.pop_all())
                    return path, path
    path = Path(str(config.out))
    if path.is_file():
        raise InputError(f"{path} is a file, and a run needs a folder. Choose another --out.")
    stack.enter_context(exclusive(path))
    _move_up(path)
    for folder in (path, path / _GROWING):
        for file in _FILES:
            remove_partial(folder / file)
    if config.resume and saved_config(path):
        place = path / _GROWING if saved_config(path / _GROWING) else path
        # A history with no epoch in it belongs to a run that was killed before its first save was whole.
        if (place / _STATE).exists() or not (place / _HISTORY).stat().st_size:
            return path, place
    taken = [path / file for file in _FILES if (path / file).exists()]
    if [file.name for file in taken] == [_HISTORY] and not taken[0].stat().st_size:
        return path, path
    protect_inputs(taken, inputs)
    if taken and not config.overwrite:
        what = "a run" if saved_config(path) else f"a {taken[0].name} of your own"
        remedy = "--resume or --overwrite" if saved_config(path) and not config.resume else "--overwrite"
        raise InputError(f"{path} already holds {what}. Pass {remedy}, or choose another --out.")
    if (path / _GROWING / _HISTORY).exists():
        shutil.rmtree(path / _GROWING)
    return path, path / _GROWING if taken else path


def _move_up(path: Path) -> None:
    if not (path / _FINISHED).is_dir():
        return
    for file in (path / _FINISHED).iterdir():
        if file.is_dir():
            shutil.rmtree(path / file.name, ignore_errors=True)
        file.replace(path / file.name)
    (path / _FINISHED).rmdir()


class RunFolder:
    def __init__(self, path: Path, working: Path) -> None:
        self.path, self._working = path, working
        self._tensorboard, self._data = False, 0

    @property
    def checkpoint(self) -> Path:
        return self._working / RUN_CHECKPOINT

    def saved_state(self, store: Store, split: Split, resume: bool) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        spans = orjson.dumps(
            [store.span(index) for index in range(len(store.labels))] if store.has_ranges else [], default=tuple
        )
        parts = (store.fingerprints["key"], store.labels, split.train, split.validation)
        self._data = zlib.crc32(b"".join(np.ascontiguousarray(part).tobytes() for part in parts) + spans)
        if not gather(resume and (self._working / _STATE).exists())[0]:
            return None
        tensors, description = read_tensors(self._working / _STATE)
        if description["data"] != (first_data_checksum(store) if description["format"] == 1 else self._data):
            raise InputError(f"{self.path} was started on other data, labels or sides, so it cannot resume on these.")
        return tensors, description

    def start(self, config: TrainConfig, history: History) -> None:
        self._tensorboard = config.tensorboard
        if rank():
            return
        self._write_history(history)
        settings = {"extends": [], **asdict(replace(config, out=str(self.path), resume=False, overwrite=False))}
        with atomic(self._working / _CONFIG) as scratch:
            text = yaml.safe_dump(orjson.loads(orjson.dumps(settings)), sort_keys=False, allow_unicode=True)
            scratch.write_text(text, "utf-8")

    def save(self, checkpoint: Checkpoint | None, state: dict[str, Tensor], history: History) -> None:
        """The state goes after the checkpoint: if it is there, so is everything before it."""
        if rank():
            return
        if checkpoint:
            checkpoint.save(self.checkpoint)
        write_tensors(self._working / _STATE, state, {"format": FORMAT_VERSION, "history": history, "data": self._data})
        self._write_history(history)
        if self._tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            with SummaryWriter(self._working / "tensorboard") as writer:
                for name, value in history[-1].items():
                    writer.add_scalar(name, value, len(history))

    def finish(self, record: dict[str, Any]) -> None:
        if not rank():
            with atomic(self._working / _RECORD) as scratch:
                scratch.write_bytes(orjson.dumps(record, option=orjson.OPT_INDENT_2))
            if self._working != self.path:
                self._working.rename(self.path / _FINISHED)
                _move_up(self.path)
        self._working = self.path

    def _write_history(self, history: History) -> None:
        with atomic(self._working / _HISTORY) as scratch:
            scratch.write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in history))
