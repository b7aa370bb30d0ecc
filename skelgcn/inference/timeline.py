"""From each person's steady labels to timed segments, and to one answer for a whole recording."""

from collections import defaultdict

import numpy as np

from skelgcn.inference.answers import NO_PERSON, Candidate, Prediction, Segment
from skelgcn.inference.live_step import LiveStep
from skelgcn.skeleton.poses import Identity

_UNKNOWN_SHARE = 0.25  # Of the looks. With less, someone who names no action was idle.


def best_candidates(classes: list[str], scores: np.ndarray) -> list[Candidate]:
    order = np.argsort(-scores[: len(classes)], kind="stable")[:5]
    return [Candidate(classes[index], int(index), float(scores[index])) for index in order]


class Timeline:
    """Everyone's finished segments, and what they add up to."""

    def __init__(self, step: LiveStep) -> None:
        self.step, self.is_action = step, step.is_action.tolist()
        self.segments: list[Segment] = []
        self.all_scores, self.looks = np.zeros(len(step.labels)), np.zeros(len(step.labels))
        self.scores_by_action: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(step.labels)))
        self.repetitions = 0

    def prediction(self) -> Prediction:
        """The label is the action with the most evidence: its scores summed over its segments."""
        if not self.all_scores.any():
            return Prediction(NO_PERSON)
        at_rest = self.looks[self.step.idle] > (1 - _UNKNOWN_SHARE) * self.looks.sum()
        action = max(self.scores_by_action, key=lambda label: self.scores_by_action[label][label], default=None)
        label = self.step.labels[(self.step.idle if at_rest else self.step.unknown) if action is None else action]
        scores = self.all_scores if action is None else self.scores_by_action[action]
        segments = sorted(self.segments, key=lambda segment: (segment.start, str(segment.person)))
        return Prediction(
            label, best_candidates(self.step.spec.classes, scores / scores.sum()), segments, self.repetitions
        )


class Segmenter:
    """One person's part of a timeline."""

    def __init__(self, person: Identity, appeared: float, timeline: Timeline) -> None:
        self._person, self._timeline, self._settings = person, timeline, timeline.step.decoder
        self.label = timeline.step.idle
        self._free_from = self._since = appeared
        self._evidence = np.zeros(len(timeline.step.labels))
        self._count = self._counted_in_segment = 0

    def update(
        self, time: float, raw: np.ndarray, smoothed: np.ndarray, label: int, contender: int, count: int
    ) -> None:
        settings, is_action = self._settings, self._timeline.is_action
        self._timeline.all_scores += raw
        self._timeline.looks[contender] += 1
        if label != self.label:
            change = time - settings.confirming_steps * settings.step - settings.lag
            if is_action[self.label] and is_action[label] and change - self._since < settings.first_guess:
                self._evidence = np.zeros_like(self._evidence)
            else:
                self.close(change)
                self._since = change
            self.label = label
        self._evidence += smoothed
        self._counted_in_segment += count - self._count if count >= self._count else count
        self._count, self._timeline.repetitions = count, max(self._timeline.repetitions, count)

    def close(self, end: float, whatever_its_length: bool = False) -> None:
        label, start, evidence = self.label, max(self._since, self._free_from), self._evidence
        if self._timeline.is_action[label] and (
            whatever_its_length or end - self._since >= self._settings.shortest_segment
        ):
            self._free_from = max(end, start)
            times, score = (round(start, 3), round(self._free_from, 3)), float(evidence[label] / evidence.sum())
            name = self._timeline.step.labels[label]
            self._timeline.segments.append(Segment(self._person, *times, name, score, self._counted_in_segment))
            self._timeline.scores_by_action[label] += evidence
        self._evidence, self._counted_in_segment = np.zeros_like(evidence), 0
