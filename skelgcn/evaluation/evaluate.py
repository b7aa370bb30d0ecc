"""Running checkpoints over the test side of a split, as they will be used."""

from dataclasses import replace

import numpy as np
import torch

from skelgcn.console import log
from skelgcn.data.splits import Split
from skelgcn.data.store import Store
from skelgcn.devices import Hardware, gather, rank, send, world_size
from skelgcn.errors import InputError
from skelgcn.evaluation.classes import model_labels
from skelgcn.evaluation.live import evaluate_live
from skelgcn.evaluation.metrics import Evaluation
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.recognizer import Recognizer
from skelgcn.inference.scoring import Scorer
from skelgcn.models.compilation import fast_path


def evaluate(
    ensemble: Ensemble,
    store: Store,
    split: Split,
    hardware: Hardware,
    samples: int | None = None,
    keep_scores: bool = False,
) -> Evaluation:
    if not len(split.test):
        raise InputError(f"Split '{split.name}' has no test clips here. `--split all` scores every clip.")
    if store.has_ranges or any(member.spec.preprocessing.on_windows for member in ensemble.checkpoints):
        if samples:
            log.warning("--samples has no effect here: these recordings are played through, as `predict` does.")
        return evaluate_live(Recognizer(ensemble, hardware), store, split)
    return _evaluate_clips(Scorer(ensemble, hardware), store, split, samples, keep_scores)


def _evaluate_clips(scorer: Scorer, store: Store, split: Split, samples: int | None, keep_scores: bool) -> Evaluation:
    """Under `torchrun` each process scores its own share, and every clip counts once."""
    ensemble, device, classes = scorer.ensemble, scorer.hardware.device, scorer.ensemble.spec.classes
    spans = store.spans_of(split.test)
    labels = model_labels(store, spans, classes)
    own = np.array_split(np.arange(len(spans)), world_size())[rank()]
    truth = send(labels[own], device)
    ranks, predicted = truth.new_zeros(len(ensemble.streams) + 1, len(own)), torch.zeros_like(truth)
    kept = torch.zeros(len(own), len(classes) * keep_scores, device=device)
    hardware = replace(scorer.hardware, compile=False) if scorer.hardware.suits_onnxruntime else scorer.hardware
    with fast_path(ensemble.networks, hardware), scorer.outlook.job("Evaluating", len(own)) as advance:
        for positions, logits in scorer.score(
            lambda position: store.span_poses(spans[own[position]]), len(own), samples
        ):
            rows = slice(positions[0], positions[-1] + 1)
            true_logit = logits.gather(2, truth[rows].expand(len(logits), -1).unsqueeze(2))
            # Written so that a tie or a NaN counts against the clip.
            ranks[:, rows] = (~(logits < true_logit)).sum(dim=2) - 1
            predicted[rows] = logits[-1].argmax(dim=1)
            if keep_scores:
                kept[rows] = logits[-1]
            advance(len(positions))
    shares = gather((ranks.T.cpu().numpy(), predicted.cpu().numpy(), kept.cpu().numpy()))
    all_ranks, all_predicted, all_logits = map(np.concatenate, zip(*shares, strict=True))
    return Evaluation(
        dataset=store.dataset,
        split=split.name,
        classes=classes,
        streams=ensemble.streams,
        spans=spans,
        names=store.span_names(spans),
        labels=labels,
        ranks=all_ranks.T,
        predicted=all_predicted,
        has_top5=min(len(split.classes), len(classes)) > 5,
        caveat=split.caveat,
        logits=all_logits if keep_scores else None,
    )
