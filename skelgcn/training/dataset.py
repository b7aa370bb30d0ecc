"""One side of a split as a PyTorch dataset, for a training loop of the user's own."""

import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from einops import rearrange
from torch import Tensor
from torch.utils.data import Dataset

from skelgcn.console import quiet
from skelgcn.data.prepare import open_store
from skelgcn.data.splits import get_split
from skelgcn.data.store import Store
from skelgcn.errors import InputError, unknown
from skelgcn.files import PathLike, as_list
from skelgcn.formats.listing import Side
from skelgcn.formats.options import ReadOptions
from skelgcn.inference.decoding import Decoder
from skelgcn.training.config import TrainConfig, make_config
from skelgcn.training.examples import Examples
from skelgcn.training.set_up import divide, make_examples
from skelgcn.training.settings import choose_settings, resolve
from skelgcn.transforms.batches import Batches
from skelgcn.transforms.pipeline import Pipeline
from skelgcn.transforms.stage import Draw


def dataset(
    data: PathLike | list[PathLike], side: Side = "train", config: PathLike | None = None, **settings: Any
) -> "ClipDataset":
    """Clips as `train` gives them to a network of your own, with this config and settings such as `split`."""
    chosen = choose_settings(config, {"model": ":Own"} | settings | {"data": as_list(data)})
    asked = make_config(chosen.settings)
    with ExitStack() as stack:
        store = stack.enter_context(open_store(asked.data, asked.part(ReadOptions)))
        clips = ClipDataset(store.folder, resolve(chosen, store, None), side)
        weakref.finalize(clips, stack.pop_all().close)
    return clips


class ClipDataset(Dataset[tuple[Tensor, int]]):
    """Each item is a (C, T, V, M) tensor and its label. Only the training side is augmented, from torch's own seed."""

    def __init__(self, folder: Path, config: TrainConfig, side: Side) -> None:
        if len(config.streams) > 1:
            raise InputError(
                f"A dataset has one input. For all of these as channels, pass '{'+'.join(config.streams)}'."
            )
        self._arguments, self._is_training, self._streams = (folder, config, side), side == "train", config.streams
        store = Store(folder)
        split = get_split(store, config.split)
        sides = divide(config, store, split)
        recordings = {"train": sides.train, "validation": sides.validation.test, "test": split.test}
        if side not in recordings:
            raise unknown("side", side, recordings)
        if not len(recordings[side]):
            raise InputError(f"Split {split.name} has no {side} side.")
        with quiet():
            self._examples = examples = make_examples(config, store, split, sides, None)
        if not self._is_training:
            plain = replace(config, background=config.background and store.has_ranges)
            lag = Decoder.usual(config.preprocessing.on_windows, **config.decoder).lag
            self._examples = Examples(store, recordings[side], examples.classes, examples.adapter, plain, lag)
        self.classes, self.layout, self.labels = examples.classes, examples.adapter.layout, self._examples.labels
        self.names = [store.names[index] if index >= 0 else "generated" for index in self._examples.recordings]
        layout = replace(self.layout, dimensions=examples.adapter.dimensions)
        self._pipeline = Pipeline(layout, config.preprocessing, config.augmentation if self._is_training else None)
        self._batches = Batches(self._examples.take, len(self), torch.device("cpu"))

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: list[int]) -> list[tuple[Tensor, int]]:
        """A DataLoader calls this, so that a whole batch is preprocessed at once."""
        positions = np.arange(len(self))[indices]
        random = np.random.default_rng(int(torch.randint(2**62, ()))) if self._is_training else None
        clips = self._batches.get(positions, self._examples.cutter(random)).clips
        (x,) = self._pipeline(clips, self._streams, Draw(torch.default_generator if self._is_training else None))
        return list(zip(rearrange(x, "n t m v c -> n c t v m"), self.labels[positions].tolist(), strict=True))

    def __reduce__(self) -> tuple[type, tuple[Path, TrainConfig, Side]]:
        """A worker process opens the store for itself."""
        return ClipDataset, self._arguments
