"""A whole run: from settings to a checkpoint and its score."""

import logging
import math
import time
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skelgcn.checkpoint import Checkpoint, Provenance
from skelgcn.console import log, progress
from skelgcn.data.prepare import open_store
from skelgcn.data.readers.options import ReadOptions
from skelgcn.data.splits import Split, get_split, hold_out
from skelgcn.data.store import Store
from skelgcn.devices import choose_hardware, explain_out_of_memory, gather, process_group, rank, world_size
from skelgcn.errors import InputError
from skelgcn.evaluation.evaluate import evaluate
from skelgcn.evaluation.metrics import Evaluation
from skelgcn.files import PathLike
from skelgcn.inference.catalogue import load_checkpoint
from skelgcn.inference.scoring import Ensemble
from skelgcn.models.compilation import fast_path
from skelgcn.models.options import Architecture
from skelgcn.skeleton.layout import get_layout
from skelgcn.training.config import TrainConfig, make_config
from skelgcn.training.examples import Examples
from skelgcn.training.folder import History, RunFolder
from skelgcn.training.settings import chosen_settings, resolve
from skelgcn.training.trainer import Trainer


@dataclass(frozen=True)
class Run:
    checkpoint: Path
    history: History
    evaluation: Evaluation | None
    """On the test side of the split, if it has one."""


def train(config: PathLike | None = None, **settings: Any) -> Run:
    """Train as `skelgcn train` does. Sections of the config are dicts, as in `network={"width": 32}`."""
    chosen = chosen_settings(config, settings)
    asked = make_config(chosen)
    if asked.tensorboard and not find_spec("tensorboard"):
        raise InputError('--tensorboard needs an extra: pip install ".[tensorboard]"')
    with process_group(asked), explain_out_of_memory("Lower --preprocessing.frames or --network.width."):
        if rank():
            log.setLevel(logging.ERROR)
        initial = load_checkpoint(asked.init) if asked.init else None
        with open_store(asked.data, asked.part(ReadOptions)) as store:
            return _run(resolve(config, chosen, store, initial), store, initial)


def _validation(config: TrainConfig, store: Store, split: Split) -> Split:
    """The training side, divided again. Its test side is empty unless the config asks for one."""
    held_out = hold_out(store, split.train, config.validation) if config.validation else split.train[:0]
    return Split("validation", np.setdiff1d(split.train, held_out), held_out, split.classes)


def set_up(config: TrainConfig, store: Store, split: Split, initial: Checkpoint | None = None) -> Trainer:
    layout = initial.layout if initial else get_layout(config.convert_to or store.layout)
    examples = Examples(store, _validation(config, store, split).train, split.classes, layout, config)
    architecture = Architecture(
        model=config.model,
        layout=layout,
        classes=len(examples.classes),
        people=config.preprocessing.people,
        options=config.network,
    )
    own_data = store.dataset in ("videos", "keypoints") and len(store) <= 20_000
    seen = set(initial.provenance.trained_on if initial else ())
    provenance = Provenance(
        dataset=store.dataset,
        split=split.name,
        licence=initial.provenance.licence if initial else None,
        trained_on=sorted(seen.union(store.checksums[split.train].tolist())) if own_data else [],
    )
    torch.manual_seed(config.seed)
    model = Checkpoint(architecture, config.preprocessing, config.streams, examples.classes, provenance)
    if initial:
        _inherit(model, initial, str(config.init))
    clips = config.epochs * examples.steps_per_epoch * examples.batch_size
    teachers = [load_checkpoint(name) for name in config.teachers]
    return Trainer(model, teachers, examples, config, choose_hardware(config, training=True, clips=clips))


def _run(config: TrainConfig, store: Store, initial: Checkpoint | None) -> Run:
    split = get_split(store, config.split)
    folder = RunFolder(replace(config, split=config.split or split.name), store)
    trainer, validation = set_up(config, store, split, initial), _validation(config, store, split)
    log.info(
        "Training %s (%s) on %d %s clips of split %s: %s parameters, on %s, into %s",
        config.model,
        ", ".join(config.streams),
        len(validation.train),
        store.dataset,
        split.name,
        f"{sum(parameter.numel() for parameter in trainer.model.parameters()):,}",
        trainer.hardware,
        folder.path,
    )
    at_once = math.ceil(trainer.examples.batch_size // world_size() / trainer.parts)
    if trainer.parts > 1:
        log.info("Each step adds up %d parts of %d clips, to fit in memory (--micro_batch).", trainer.parts, at_once)
    history: History = []
    if saved := folder.saved_state():
        trainer.restore(saved[0])
        history = saved[1]
        log.info("Resuming after epoch %d.", len(history))
    folder.start(history)
    with explain_out_of_memory(f"Pass --micro_batch {max(at_once // 2, 1)} --resume, which keeps the batch's size."):
        if not (history or initial):
            trainer.pretrain()
        _fit(trainer, folder, history, store, validation)

    final = gather(None if rank() else Checkpoint.load(folder.checkpoint))[0]
    assert final
    if not len(split.test):
        return Run(folder.checkpoint, history, None)
    hardware = choose_hardware(config, clips=len(split.test))
    return Run(folder.checkpoint, history, evaluate(Ensemble([final]), store, split, hardware))


def _fit(trainer: Trainer, folder: RunFolder, history: History, store: Store, validation: Split) -> None:
    epochs, result = trainer.config.epochs, trainer.result
    steps = max(epochs - len(history), 0) * trainer.examples.steps_per_epoch
    with fast_path(trainer.model.networks, trainer.hardware), progress("Training", steps) as advance:
        for epoch in range(len(history), epochs):
            started = time.monotonic()
            record = {"epoch": epoch + 1, **trainer.train_epoch(epoch, advance)}
            if len(validation.test):
                hardware = replace(trainer.hardware, compile=False)
                record["validation_top1"] = evaluate(Ensemble([result.eval()]), store, validation, hardware).top1
            history.append(record | {"seconds": round(time.monotonic() - started, 3)})
            result.provenance = replace(result.provenance, history=history)
            is_best = record.get("validation_top1", 0) == max(past.get("validation_top1", 0) for past in history)
            folder.save(result if is_best else None, trainer.state(), history)
            scores = (f"{name.replace('_', ' ')} {record[name]:.1%}" for name in record if name.endswith("top1"))
            log.info("Epoch %d/%d  loss %.3f  %s", epoch + 1, epochs, record["loss"], "  ".join(scores))


def _inherit(model: Checkpoint, initial: Checkpoint, name: str) -> None:
    weights, own = initial.state_dict(), model.state_dict()
    if model.classes != initial.classes:
        log.info("Replaced the head of %s: %d classes instead of %d.", name, len(model.classes), len(initial.classes))
        weights |= {key: torch.zeros_like(tensor) for key, tensor in own.items() if ".head." in key}
    if {key: tensor.shape for key, tensor in weights.items()} != {key: tensor.shape for key, tensor in own.items()}:
        raise InputError(
            f"{name} is a {initial.architecture.model} on {', '.join(initial.streams)}. To fine-tune it, "
            "leave the model, its size, the streams and the number of people as they are."
        )
    model.load_state_dict(weights)
