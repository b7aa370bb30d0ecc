"""Each clip's logits, by name, for use elsewhere."""

import json
import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np

from skelgcn.errors import unknown
from skelgcn.evaluation.metrics import Evaluation
from skelgcn.outputs import atomic, write_csv


def _as_csv(path: Path, names: list[str], classes: list[str], logits: np.ndarray) -> None:
    write_csv(path, [["clip", *classes], *([name, *row] for name, row in zip(names, logits.tolist(), strict=True))])


def _as_json(path: Path, names: list[str], classes: list[str], logits: np.ndarray) -> None:
    path.write_text(json.dumps(dict(zip(names, logits.tolist(), strict=True))), "utf-8")


def _as_npz(path: Path, names: list[str], classes: list[str], logits: np.ndarray) -> None:
    with path.open("wb") as file:
        np.savez(file, names=names, classes=classes, logits=logits)


def _as_pickle(path: Path, names: list[str], classes: list[str], logits: np.ndarray) -> None:
    """A dict from name to array, as the authors' ensemble scripts read it."""
    path.write_bytes(pickle.dumps(dict(zip(names, logits, strict=True)), protocol=4))


_WRITERS = {".csv": _as_csv, ".json": _as_json, ".npz": _as_npz, ".pkl": _as_pickle}


def score_writer(path: Path) -> Callable[[Evaluation], None]:
    if path.suffix.lower() not in _WRITERS:
        raise unknown("extension for --scores", path.suffix, _WRITERS)

    def write(evaluation: Evaluation) -> None:
        assert evaluation.logits is not None
        with atomic(path) as scratch:
            _WRITERS[path.suffix.lower()](scratch, evaluation.names, evaluation.classes, evaluation.logits)

    return write
