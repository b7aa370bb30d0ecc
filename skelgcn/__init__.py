"""Skeleton-based action recognition. docs/deployment.md describes this API.

Names are imported on first use, so that importing the package, and `--help`, need no torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skelgcn.data.prepare import prepare as prepare
    from skelgcn.data.reading import read as read
    from skelgcn.errors import InputError as InputError
    from skelgcn.evaluation.run import evaluate_checkpoints as evaluate  # noqa: F401
    from skelgcn.formats.options import ReadOptions as ReadOptions
    from skelgcn.inference.answers import Prediction as Prediction
    from skelgcn.inference.recognizer import Recognizer as Recognizer
    from skelgcn.inference.recognizer import load as load
    from skelgcn.models.registry import create_model as create_model
    from skelgcn.process import keep_freed_memory as keep_freed_memory
    from skelgcn.skeleton.poses import Poses as Poses
    from skelgcn.training.comparison import compare as compare
    from skelgcn.training.dataset import dataset as dataset
    from skelgcn.training.run import train as train

_HOMES = {
    "InputError": "errors.InputError",
    "Poses": "skeleton.poses.Poses",
    "Prediction": "inference.answers.Prediction",
    "ReadOptions": "formats.options.ReadOptions",
    "Recognizer": "inference.recognizer.Recognizer",
    "compare": "training.comparison.compare",
    "create_model": "models.registry.create_model",
    "dataset": "training.dataset.dataset",
    "evaluate": "evaluation.run.evaluate_checkpoints",
    "keep_freed_memory": "process.keep_freed_memory",
    "load": "inference.recognizer.load",
    "prepare": "data.prepare.prepare",
    "read": "data.reading.read",
    "train": "training.run.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skelgcn' has no attribute '{name}'")
    module, _, attribute = _HOMES[name].rpartition(".")
    return getattr(import_module(f"skelgcn.{module}"), attribute)
