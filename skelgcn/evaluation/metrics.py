"""What an evaluation found, and the figures that follow from it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skelgcn.evaluation.segments import SegmentScores

_Z = 1.959964  # For 95% intervals.


@dataclass(frozen=True)
class Evaluation:
    dataset: str
    split: str
    classes: list[str]
    streams: list[str]
    spans: np.ndarray
    """Each clip's place among the store's spans."""
    names: list[str]
    labels: np.ndarray
    ranks: np.ndarray
    """(streams + 1, clips): how many classes scored above the true one. The last row is the fusion."""
    predicted: np.ndarray
    has_top5: bool
    caveat: str | None = None
    logits: np.ndarray | None = None
    """(clips, classes), if they were asked for."""
    segments: SegmentScores | None = None
    """For recordings with time ranges."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def top1(self) -> float:
        return float((self.ranks[-1] == 0).mean())

    @property
    def top5(self) -> float | None:
        return float((self.ranks[-1] < 5).mean()) if self.has_top5 else None

    def probabilities(self) -> np.ndarray:
        assert self.logits is not None
        powers = np.exp(self.logits - self.logits.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))

    def class_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Correct clips, and all clips, of each class."""
        size = len(self.classes)
        return np.bincount(self.labels[self.ranks[-1] == 0], minlength=size), np.bincount(self.labels, minlength=size)

    @property
    def mean_class_accuracy(self) -> float:
        correct, clips = self.class_counts()
        return float((correct[clips > 0] / clips[clips > 0]).mean())

    def mean_class_interval(self) -> tuple[float, float]:
        """Wilson's, at the number of equally weighted clips that would be as precise (Kish's effective size)."""
        clips = self.class_counts()[1]
        return wilson_interval(self.mean_class_accuracy, (clips > 0).sum() ** 2 / (1 / clips[clips > 0]).sum())

    def confusion(self) -> np.ndarray:
        """[true, predicted] counts."""
        size = len(self.classes)
        return np.bincount(self.labels * size + self.predicted, minlength=size * size).reshape(size, size)

    def summary(self) -> dict[str, Any]:
        correct, clips = self.class_counts()
        answers = np.bincount(self.predicted, minlength=len(self.classes))
        return {
            "dataset": self.dataset,
            "split": self.split,
            "clips": len(self),
            "top1": self.top1,
            "top5": self.top5,
            "mean_class_accuracy": self.mean_class_accuracy,
            "caveat": self.caveat,
            **(self.segments.summary() if self.segments else {}),
            "streams": [
                {
                    "stream": stream,
                    "top1": float((ranks == 0).mean()),
                    "top5": float((ranks < 5).mean()) if self.has_top5 else None,
                }
                for stream, ranks in zip(self.streams, self.ranks, strict=False)
            ],
            "per_class": [
                {
                    "label": name,
                    "clips": int(count),
                    "top1": float(right / count),
                    "precision": float(right / said) if said else 0.0,
                    "recall": float(right / count),
                    "f1": float(2 * right / (count + said)),
                }
                for name, right, count, said in zip(self.classes, correct, clips, answers, strict=True)
                if count
            ],
        }


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    centre = share + _Z**2 / (2 * count)
    spread = _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    return max((centre - spread) / (1 + _Z**2 / count), 0), min((centre + spread) / (1 + _Z**2 / count), 1)
