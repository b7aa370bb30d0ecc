"""A whole run: from settings to a checkpoint and its score."""

import math
import platform
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skelgcn.config_files import find_config
from skelgcn.console import log, progress, quiet
from skelgcn.data.prepare import open_store
from skelgcn.data.splits import get_split
from skelgcn.data.store import Store
from skelgcn.data.summary import announce
from skelgcn.devices import (
    Hardware,
    choose_hardware,
    explain_out_of_memory,
    gather,
    own_random_state,
    process_group,
    rank,
    world_size,
)
from skelgcn.errors import InputError
from skelgcn.evaluation.evaluate import evaluate
from skelgcn.evaluation.metrics import Evaluation
from skelgcn.files import PathLike
from skelgcn.formats.options import ReadOptions
from skelgcn.inference.catalogue import checkpoint_file, load_checkpoint
from skelgcn.inference.checkpoint import Checkpoint, Ensemble
from skelgcn.models.compilation import fast_path
from skelgcn.models.outside import find_code
from skelgcn.models.registry import model_name
from skelgcn.training.adding import remember
from skelgcn.training.config import TrainConfig, make_config
from skelgcn.training.folder import History, RunFolder, claim_run
from skelgcn.training.set_up import Code, Sides, divide, set_up
from skelgcn.training.settings import choose_settings, resolve
from skelgcn.training.threshold import choose_threshold
from skelgcn.training.trainer import Trainer


@dataclass(frozen=True)
class Run:
    checkpoint: Path
    history: History
    evaluation: Evaluation | None
    """On the test side of the split, if it has one."""
    parameters: int


def train(config: PathLike | None = None, **settings: Any) -> Run:
    """Train as `skelgcn train` does. Sections of the config are dicts, as in `network={"width": 32}`.

    `model` may also be a class or a module, and `loss` a function of logits and target probabilities.
    """
    settings, code = _set_code_aside(settings)
    chosen = choose_settings(config, settings)
    asked = make_config(chosen.settings)
    if asked.tensorboard and not find_spec("tensorboard"):
        raise InputError('--tensorboard needs an extra: pip install ".[tensorboard]"')
    loss = code.loss or (find_code(asked.loss.function) if asked.loss.function else None)
    code = Code(code.model or (asked.model if ":" in asked.model else None), loss() if isinstance(loss, type) else loss)
    checkpoints = map(checkpoint_file, filter(None, [asked.init, *asked.teachers]))
    inputs = [config and find_config(config), asked.labels, asked.exclude, asked.layout, *asked.data, *checkpoints]
    with ExitStack() as stack:
        stack.enter_context(process_group(asked))
        stack.enter_context(quiet(bool(rank())))
        stack.enter_context(own_random_state(asked))
        stack.enter_context(explain_out_of_memory("Lower --preprocessing.frames or --network.width."))
        folder = stack.enter_context(claim_run(asked, None, inputs)) if asked.out else None
        initial = load_checkpoint(asked.init, code.model) if asked.init else None
        store = stack.enter_context(open_store(asked.data, asked.part(ReadOptions)))
        resolved = resolve(chosen, store, initial.spec if initial else None)
        name = f"{model_name(resolved.model).strip(':').lower()}-{store.dataset}"
        return _run(resolved, store, folder or stack.enter_context(claim_run(asked, name, inputs)), initial, code)


def _set_code_aside(settings: dict[str, Any]) -> tuple[dict[str, Any], Code]:
    """Settings are plain values, so objects are replaced by their names."""
    model, loss = settings.get("model"), settings.get("loss")
    section = loss if isinstance(loss, dict) else {"function": loss}
    code = Code(
        None if isinstance(model, str) else model, section["function"] if callable(section.get("function")) else None
    )
    if code.model is not None:
        settings = settings | {"model": model_name(code.model)}
    if code.loss is not None:
        settings = settings | {
            "loss": section | {"function": f":{getattr(code.loss, '__name__', type(code.loss).__name__)}"}
        }
    return settings, code


def _run(config: TrainConfig, store: Store, folder: RunFolder, initial: Checkpoint | None, code: Code) -> Run:
    split = get_split(store, config.split)
    sides = divide(config, store, split)
    announce(store, replace(split, train=sides.train, validation=sides.validation.test))
    saved = folder.saved_state(store, split, config.resume)
    trainer = set_up(config, store, split, sides, initial, code)
    size = sum(parameter.numel() for parameter in trainer.model.parameters())
    about = (
        config.model,
        ", ".join(config.streams),
        len(sides.train),
        store.dataset,
        split.name,
        f"{size:,}",
        trainer.hardware,
        folder.path,
    )
    log.info("Training %s (%s) on %d %s clips of split %s: %s parameters, on %s, into %s", *about)
    at_once = math.ceil(trainer.examples.batch_size // world_size() / trainer.parts)
    if trainer.parts > 1:
        log.info("Each step adds up %d parts of %d clips, to fit in memory (--micro_batch).", trainer.parts, at_once)
    history: History = saved[1]["history"] if saved else []
    if saved:
        trainer.restore(saved[0])
        log.info("Resuming after epoch %d.", len(history))
        if folder.checkpoint.exists():
            _keep_exposure(trainer.result, Checkpoint.load(folder.checkpoint, code.model), saved[1]["format"])
    folder.start(replace(config, split=config.split or split.name), history)
    with explain_out_of_memory(f"Pass --micro_batch {max(at_once // 2, 1)} --resume, which keeps the batch's size."):
        if not (history or initial):
            trainer.pretrain()
        _fit(trainer, folder, history, store, sides)

    hardware = choose_hardware(config, clips=len(split.test))
    final = gather(None if rank() else _complete(trainer, folder, history, store, sides, code, hardware))[0]
    assert final is not None
    model = Checkpoint.restore(*final, code.model)
    evaluation = None
    if len(split.test):
        evaluation = evaluate(Ensemble([model]), store, model.spec.exposure.overlap(store).unmet(split), hardware)
    folder.finish(_record(trainer, at_once, model, evaluation))
    return Run(folder.checkpoint, history, evaluation, size)


def _keep_exposure(model: Checkpoint, saved: Checkpoint, saved_format: int) -> None:
    """The files of --init and the teachers may have changed since the run began. What it has met has not."""
    # Format 1 named the run's own split, whose recordings are now known one by one.
    met = replace(saved.spec.exposure, splits=[]) if saved_format == 1 else saved.spec.exposure
    model.spec = replace(model.spec, exposure=model.spec.exposure | met)


def _fit(trainer: Trainer, folder: RunFolder, history: History, store: Store, sides: Sides) -> None:
    epochs, result = trainer.config.epochs, trainer.result
    hardware = replace(trainer.hardware, compile=False, may_compile=False)  # For scoring weights that last one epoch.
    steps = max(epochs - len(history), 0) * trainer.examples.steps_per_epoch
    with fast_path(trainer.model.networks, trainer.hardware), progress("Training", steps) as advance:
        for epoch in range(len(history), epochs):
            started = time.monotonic()
            record = {"epoch": epoch + 1, **trainer.train_epoch(epoch, advance)}
            if len(sides.validation.test):
                record["validation_top1"] = evaluate(Ensemble([result]), store, sides.validation, hardware).top1
            if epoch + 1 == trainer.examples.withheld_epochs:
                record["threshold"] = choose_threshold(result, store, sides.calibration, hardware)
            history.append(record | {"seconds": round(time.monotonic() - started, 3)})
            threshold = next(
                (past["threshold"] for past in history[::-1] if "threshold" in past), result.spec.decoder.threshold
            )
            provenance = replace(result.spec.provenance, history=history, epoch=epoch + 1)
            result.spec = replace(
                result.spec, provenance=provenance, decoder=replace(result.spec.decoder, threshold=threshold)
            )
            is_best = record.get("validation_top1", 0) == max(past.get("validation_top1", 0) for past in history)
            folder.save(result if is_best else None, trainer.state(), history)
            scores = (f"{name.replace('_', ' ')} {record[name]:.1%}" for name in record if name.endswith("top1"))
            log.info("Epoch %d/%d  loss %.3f  %s", epoch + 1, epochs, record["loss"], "  ".join(scores))


def _complete(
    trainer: Trainer, folder: RunFolder, history: History, store: Store, sides: Sides, code: Code, hardware: Hardware
) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """The kept weights as they read back, with the whole history."""
    model = Checkpoint.load(folder.checkpoint, code.model)
    if remember(trainer, model):
        model.save(folder.checkpoint)
    if len(sides.validation.test):
        log.info("Kept epoch %s, which did best on the validation side.", model.spec.provenance.epoch)
        model.spec = replace(model.spec, provenance=replace(model.spec.provenance, history=history))
        if len(sides.calibration.test):
            threshold = choose_threshold(model, store, sides.calibration, hardware)
            model.spec = replace(model.spec, decoder=replace(model.spec.decoder, threshold=threshold))
        model.save(folder.checkpoint)
    if len(sides.calibration.test):
        log.info(
            "Set the threshold to %g, on %d held-out recordings.",
            model.spec.decoder.threshold,
            len(sides.calibration.test),
        )
    return model.spec.to_dict(), {key: tensor.cpu() for key, tensor in model.state_dict().items()}


def _record(trainer: Trainer, micro_batch: int, model: Checkpoint, evaluation: Evaluation | None) -> dict[str, Any]:
    hardware = trainer.hardware
    versions = {
        "skelgcn": version("skelgcn"),
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "numpy": np.__version__,
    }
    return {
        "test": evaluation and evaluation.summary(),
        "epoch": model.spec.provenance.epoch,
        "device": torch.cuda.get_device_name(hardware.device)
        if hardware.device.type == "cuda"
        else hardware.device.type,
        "precision": "bf16" if hardware.bf16 else "fp32",
        "compiled": hardware.compile,
        "processes": world_size(),
        "micro_batch": micro_batch,
        "versions": versions,
    }
