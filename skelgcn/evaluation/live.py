"""Scoring through the same path as `predict`: for live models, and for recordings with time ranges."""

from collections.abc import Iterator

import numpy as np

from skelgcn.data.splits import Split
from skelgcn.data.store import Store
from skelgcn.evaluation.classes import model_labels
from skelgcn.evaluation.metrics import Evaluation
from skelgcn.evaluation.segments import BACKGROUND, SegmentScores
from skelgcn.inference.answers import Prediction
from skelgcn.inference.live_step import LiveStep
from skelgcn.inference.recognizer import Recognizer
from skelgcn.skeleton.poses import Identity

_UNLISTED = 1e-9

_Answer = tuple[int, int, np.ndarray]
"""A span, the label that it was given, and a score for each label."""


def evaluate_live(recognizer: Recognizer, store: Store, split: Split) -> Evaluation:
    classes, spans, streams = recognizer.step.labels, store.spans_of(split.test), recognizer.ensemble.streams
    # The live step has labels for rest and for other motion even if the network has no class for them.
    names_those = not set(store.classes).isdisjoint(classes[len(recognizer.classes) :])
    labels = model_labels(store, spans, classes if names_those else recognizer.classes)
    label_of, row_of = (dict(zip(spans.tolist(), own, strict=True)) for own in (labels, range(len(spans))))
    scores, predicted = np.zeros((len(spans), len(classes)), np.float32), np.zeros_like(labels)
    segments = SegmentScores() if store.has_ranges else None
    with recognizer.scorer.outlook.job("Evaluating", int(store.frames[split.test].sum())) as advance:
        for recording in split.test.tolist():
            if segments is None:
                answers = _answer_clips(recognizer, store, recording)
            else:
                answers = _answer_ranges(recognizer, store, recording, label_of, segments)
            for span, label, own_scores in answers:
                predicted[row_of[span]], scores[row_of[span]] = label, own_scores
            advance(int(store.frames[recording]))
    above = (scores >= scores[np.arange(len(spans)), labels, None]).sum(axis=1) - 1
    return Evaluation(
        dataset=store.dataset,
        split=split.name,
        classes=classes,
        streams=streams if len(streams) == 1 else [],  # Only the fusion is played through.
        spans=spans,
        names=store.span_names(spans),
        labels=labels,
        ranks=np.where(predicted == labels, 0, np.maximum(above, 1))[None],
        predicted=predicted,
        has_top5=segments is None and min(len(split.classes), len(recognizer.classes)) > 5,
        caveat=split.caveat,
        logits=np.log(scores.clip(_UNLISTED)),
        segments=segments,
    )


def _answer_clips(recognizer: Recognizer, store: Store, recording: int) -> Iterator[_Answer]:
    step = recognizer.step
    for span in store.spans_of(recording).tolist():
        prediction, scores = recognizer.predict(store.span_poses(span)), np.zeros(len(step.labels))
        scores[[candidate.index for candidate in prediction.top]] = [candidate.score for candidate in prediction.top]
        yield span, step.labels.index(prediction.label) if prediction.label in step.labels else step.idle, scores


def _answer_ranges(
    recognizer: Recognizer, store: Store, recording: int, label_of: dict[int, int], segments: SegmentScores
) -> Iterator[_Answer]:
    """A range's scores are the shares of its frames. Each person who has ranges is also added to `segments`."""
    step, poses = recognizer.step, store.poses(recording)
    prediction, edges = recognizer.predict(poses), np.append(poses.times, poses.extent[1])
    spans = {index: store.span(index) for index in store.spans_of(recording).tolist()}
    for track in dict.fromkeys(span.track for span in spans.values()) or [None]:
        found, true = _found_labels(prediction, poses.times, track, step), np.full(len(poses), BACKGROUND)
        for index, (_, start, end, whose) in spans.items():
            if whose not in (track, None):
                continue
            frames = range(len(poses)) if start is None or end is None else store.frames_between(recording, start, end)
            true[frames] = label_of[index] if step.is_action[label_of[index]] else BACKGROUND
            if whose == track:
                answers = np.where(found[frames] == BACKGROUND, step.idle, found[frames])
                shares = np.bincount(answers, minlength=len(step.labels)) / len(frames)
                yield index, int(shares.argmax()), shares
        segments.add(store.names[recording] + ("" if track is None else f", person {track}"), edges, true, found)


def _found_labels(prediction: Prediction, times: np.ndarray, track: Identity | None, step: LiveStep) -> np.ndarray:
    """A label for each frame. Where ranges name no person, anyone's action counts, and the surest wins."""
    found = np.full(len(times), BACKGROUND)
    for segment in sorted(prediction.segments, key=lambda segment: segment.score):
        label = step.labels.index(segment.label)
        if track in (None, segment.person) and step.is_action[label]:
            first, last = times.searchsorted([segment.start - 1e-3, segment.end - 1e-3])
            found[first : last + (last == len(times) - 1)] = label
    return found
