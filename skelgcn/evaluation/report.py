"""An evaluation as one self-contained page, and its per-clip scores as CSV."""

import json
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from skelgcn.data.store import Store
from skelgcn.evaluation.metrics import Evaluation, wilson_interval
from skelgcn.inference.spec import ModelSpec
from skelgcn.outputs import atomic, write_csv
from skelgcn.skeleton.picture import drawn_lines, flat_view

REPORT_FILES = ("report.html", "scores.csv")

_WORST_CLIPS = 12
_DRAWN_FRAMES = 150
_DRAWN_BODIES = 4


def write_report(folder: Path, evaluation: Evaluation, store: Store, specs: list[ModelSpec]) -> Path:
    parts = {kind: Path(__file__).with_name(f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js")}
    # With no "<" in it, no class name can close the script element.
    data = json.dumps(_page_data(evaluation, store, specs), separators=(",", ":")).replace("<", "\\u003c")
    with atomic(folder / REPORT_FILES[0]) as page, atomic(folder / REPORT_FILES[1]) as table:
        page.write_text(Template(parts["html"]).substitute(parts, data=data), "utf-8")
        write_csv(table, _score_rows(evaluation))
    return folder / REPORT_FILES[0]


def _score_rows(evaluation: Evaluation) -> Iterator[list[object]]:
    classes = evaluation.classes
    yield ["clip", "label", "predicted", *classes]
    for name, label, predicted, scores in zip(
        evaluation.names, evaluation.labels, evaluation.predicted, evaluation.probabilities(), strict=True
    ):
        yield [name, classes[label], classes[predicted], *scores.astype(float).round(6).tolist()]


def _page_data(evaluation: Evaluation, store: Store, specs: list[ModelSpec]) -> dict[str, Any]:
    shares = {"Top-1": evaluation.top1, "Top-5": evaluation.top5}
    scores = [
        [name, share, share is not None and wilson_interval(share, len(evaluation))] for name, share in shares.items()
    ]
    confusion, trained = evaluation.confusion(), [spec.provenance for spec in specs if spec.provenance.history]
    return {
        **evaluation.summary(),
        "models": " + ".join(dict.fromkeys(spec.model.strip(":") for spec in specs)),
        "scores": [*scores, ["Mean class accuracy", evaluation.mean_class_accuracy, evaluation.mean_class_interval()]],
        "classes": evaluation.classes,
        "confusion": np.column_stack([*confusion.nonzero(), confusion[confusion > 0]]).tolist(),
        "lines": drawn_lines(store.layout),
        "lanes": evaluation.segments.lanes if evaluation.segments else [],
        "worst": list(_worst_clips(evaluation, store)),
        "histories": [own.history for own in trained],
        "kept": [own.epoch or len(own.history) for own in trained],
    }


def _worst_clips(evaluation: Evaluation, store: Store) -> Iterator[dict[str, Any]]:
    probabilities = evaluation.probabilities()
    true_scores = probabilities[np.arange(len(evaluation)), evaluation.labels]
    wrong = np.flatnonzero(evaluation.ranks[-1] > 0)
    for row in wrong[np.argsort(true_scores[wrong], kind="stable")[:_WORST_CLIPS]]:
        poses = store.span_poses(evaluation.spans[row])
        stride = -(-len(poses) // _DRAWN_FRAMES)
        points = np.nan_to_num(1000 * flat_view(poses)[::stride, :_DRAWN_BODIES], nan=-1)
        yield {
            "name": evaluation.names[row],
            "label": int(evaluation.labels[row]),
            "predicted": int(evaluation.predicted[row]),
            "score": float(probabilities[row].max()),
            "fps": poses.fps / stride,
            "frames": points.round().astype(int).tolist(),
        }
