"""From each person's steady labels to timed segments, and to one answer for a whole recording."""

from collections import defaultdict

import numpy as np

from skelgcn.inference.answers import NO_PERSON, Candidate, Prediction, Segment
from skelgcn.inference.live_step import LiveStep
from skelgcn.skeleton.poses import Identity

_UNKNOWN_SHARE = 0.25  # Of the looks. With less, someone who names no action was idle.
_COUNTING_DELAY = 0.6  # Seconds after a segment's end in which its last repetition may still be counted.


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
        self.counts: dict[Identity, dict[int, int]] = {}
        """For each person, how often each of their motions was repeated."""

    def prediction(self) -> Prediction:
        """The label is the action with the most evidence: its scores summed over its segments."""
        if not self.all_scores.any():
            return Prediction(NO_PERSON)
        at_rest = self.looks[self.step.idle] > (1 - _UNKNOWN_SHARE) * self.looks.sum()
        action = max(self.scores_by_action, key=lambda label: self.scores_by_action[label][label], default=None)
        label = self.step.labels[(self.step.idle if at_rest else self.step.unknown) if action is None else action]
        scores = self.all_scores if action is None else self.scores_by_action[action]
        segments = sorted(self.segments, key=lambda segment: (segment.start, str(segment.person)))
        repetitions = max((count for own in self.counts.values() for count in own.values()), default=0)
        return Prediction(label, best_candidates(self.step.spec.classes, scores / scores.sum()), segments, repetitions)


class Segmenter:
    """One person's part of a timeline."""

    def __init__(self, person: Identity, appeared: float, timeline: Timeline) -> None:
        self._person, self._timeline, self._settings = person, timeline, timeline.step.decoder
        self.label = timeline.step.idle
        self._free_from = self._since = appeared
        self._evidence = np.zeros(len(timeline.step.labels))
        self._counts: dict[int, int] = timeline.counts.setdefault(person, {})
        self._repetitions: list[tuple[float, int]] = []
        """When each was counted and of which motion, until a segment takes it."""

    def update(
        self,
        time: float,
        raw: np.ndarray,
        smoothed: np.ndarray,
        label: int,
        contender: int,
        count: int,
        motion: int = 0,
    ) -> None:
        settings, is_action = self._settings, self._timeline.is_action
        self._timeline.all_scores += raw
        self._timeline.looks[contender] += 1
        if (new := count - self._counts.get(motion, 0)) > 0:
            self._counts[motion] = count
            self._repetitions += [(time, motion)] * new
        if label != self.label:
            change = time - settings.confirming_steps * settings.step - settings.lag
            if is_action[self.label] and is_action[label] and change - self._since < settings.first_guess:
                self._evidence = np.zeros_like(self._evidence)
            else:
                self.close(change)
                self._since = change
            self.label = label
        self._evidence += smoothed

    def close(self, end: float, whatever_its_length: bool = False) -> None:
        label, start, evidence = self.label, max(self._since, self._free_from), self._evidence
        name = self._timeline.step.labels[label]
        shortest = max(self._settings.shortest_segment, self._settings.shortest_by_class.get(name, 0))
        if self._timeline.is_action[label] and (whatever_its_length or end - self._since >= shortest):
            self._free_from = max(end, start)
            times, score = (round(start, 3), round(self._free_from, 3)), float(evidence[label] / evidence.sum())
            motions = [motion for time, motion in self._repetitions if time <= end + _COUNTING_DELAY]
            del self._repetitions[: len(motions)]
            repetitions = max(map(motions.count, set(motions)), default=0)
            self._timeline.segments.append(Segment(self._person, *times, name, score, repetitions))
            self._timeline.scores_by_action[label] += evidence
        self._evidence = np.zeros_like(evidence)
        self._repetitions = [(time, motion) for time, motion in self._repetitions if time > end]
