"""Choosing a live model's threshold on recordings that it has not met."""

import itertools
from dataclasses import replace

import numpy as np
from torch import Tensor

from skelgcn.data.splits import Split
from skelgcn.data.store import Store
from skelgcn.devices import Hardware
from skelgcn.evaluation.live import evaluate_live
from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.inference.recognizer import Recognizer
from skelgcn.transforms.clips import Clips

_THRESHOLDS = (0.6, 0.5, 0.7, 0.4, 0.8, 0.3, 0.2, 0.1)  # Among equals, the first wins.
_MOST_SECONDS = 900


def choose_threshold(checkpoint: Checkpoint, store: Store, held_out: Split, hardware: Hardware) -> float:
    shuffled = np.random.default_rng(0).permutation(held_out.test)
    count = np.searchsorted(np.cumsum(store.frames[shuffled] / store.fps[shuffled]), _MOST_SECONDS) + 1
    held_out = replace(held_out, test=np.sort(shuffled[:count]))
    logits: list[Tensor] = []

    def quality(threshold: float) -> float:
        recognizer = Recognizer(checkpoint, hardware, threshold=threshold)
        classify, calls = recognizer.step.classify, itertools.count()

        def remembering(clips: Clips) -> Tensor:
            """The windows are the same whatever the threshold, so the network sees them once."""
            if (call := next(calls)) == len(logits):
                logits.append(classify(clips))
            return logits[call]

        recognizer.step.classify = remembering
        evaluation = evaluate_live(recognizer, store, held_out)
        return float(np.mean(list(evaluation.segments.f1.values()))) if evaluation.segments else evaluation.top1

    return max(_THRESHOLDS, key=quality)
