"""Scoring through the same path as `predict`: for live models, and for recordings with time ranges."""

import numpy as np

from skelgcn.console import progress
from skelgcn.data.splits import Split
from skelgcn.data.store import Store
from skelgcn.evaluation.classes import model_labels
from skelgcn.evaluation.metrics import Evaluation
from skelgcn.evaluation.segments import BACKGROUND, SegmentScores
from skelgcn.inference.answers import Prediction
from skelgcn.inference.recognizer import Recognizer
from skelgcn.skeleton.poses import Identity, Poses

_UNLISTED = 1e-9


def evaluate_live(recognizer: Recognizer, store: Store, split: Split) -> Evaluation:
    classes, spans = recognizer.step.labels, store.spans_of(split.test)
    labels = model_labels(
        store,
        spans,
        recognizer.classes if set(store.classes).isdisjoint(classes[len(recognizer.classes) :]) else classes,
    )
    scores, predicted = np.full((len(spans), len(classes)), _UNLISTED, np.float32), np.zeros_like(labels)
    segments = SegmentScores() if store.has_ranges else None
    with progress("Evaluating", int(store.frames[split.test].sum())) as advance:
        for recording in split.test.tolist():
            poses, rows = store.poses(recording), np.searchsorted(spans, store.spans_of(recording))
            if segments is None:
                for row in rows:
                    prediction = recognizer.predict(store.span_poses(spans[row]))
                    predicted[row] = (
                        classes.index(prediction.label) if prediction.label in classes else recognizer.step.idle
                    )
                    scores[row, [c.index for c in prediction.top]] = [max(c.score, _UNLISTED) for c in prediction.top]
            else:
                prediction = recognizer.predict(poses)
                for track in dict.fromkeys(store.span(spans[row]).track for row in rows):
                    found, true = _found_labels(prediction, poses, track, recognizer), np.full(len(poses), BACKGROUND)
                    for row in rows:
                        _, start, end, whose = store.span(spans[row])
                        if whose in (track, None):
                            frames = (
                                range(len(poses))
                                if start is None or end is None
                                else store.frames_between(recording, start, end)
                            )
                            true[frames] = labels[row] if recognizer.step.is_action[labels[row]] else BACKGROUND
                            answers = np.where(found[frames] == BACKGROUND, recognizer.step.idle, found[frames])
                            scores[row] = np.maximum(
                                np.bincount(answers, minlength=len(classes)) / len(frames), _UNLISTED
                            )
                            predicted[row] = scores[row].argmax()
                    name = store.names[recording] + ("" if track is None else f", person {track}")
                    segments.add(name, np.append(poses.times, poses.extent[1]), true, found)
            advance(len(poses))
    above = (scores >= scores[np.arange(len(spans)), labels, None]).sum(axis=1) - 1
    return Evaluation(
        dataset=store.dataset,
        split=split.name,
        classes=classes,
        streams=[],
        spans=spans,
        names=store.span_names(spans),
        labels=labels,
        ranks=np.where(predicted == labels, 0, np.maximum(above, 1))[None],
        predicted=predicted,
        has_top5=segments is None and min(len(split.classes), len(recognizer.classes)) > 5,
        caveat=split.caveat,
        logits=np.log(scores),
        segments=segments,
    )


def _found_labels(prediction: Prediction, poses: Poses, track: Identity | None, recognizer: Recognizer) -> np.ndarray:
    """A label for each frame. Where ranges name no person, anyone's action counts, and the surest wins."""
    found, times = np.full(len(poses), BACKGROUND), poses.times
    for segment in sorted(prediction.segments, key=lambda segment: segment.score):
        label = recognizer.step.labels.index(segment.label)
        if track in (None, segment.person) and recognizer.step.is_action[label]:
            first, last = times.searchsorted([segment.start - 1e-3, segment.end - 1e-3])
            found[first : last + (last == len(times) - 1)] = label
    return found
