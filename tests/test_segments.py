"""Segment scores against MS-TCN's definitions. In a string, each letter is a frame's label and a dot is background."""

from functools import cache
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skelgcn.evaluation.segments import BACKGROUND, SegmentScores


def scored(*recordings):
    scores = SegmentScores()
    for pair in recordings:
        true, found = (np.array([BACKGROUND if frame == "." else ord(frame) for frame in own]) for own in pair)
        scores.add("recording", np.arange(len(true) + 1.0), true, found)
    summary = scores.summary()
    return summary["frame_accuracy"], summary["edit"], *summary["f1"].values(), summary["false_alarms_per_hour"]


@pytest.mark.parametrize(
    ("true", "found", "accuracy", "edit", "f1", "false_alarms"),
    [
        pytest.param("..aaaa.bbb", "..aaaa.bbb", 1, 1, (1, 1, 1), 0, id="the same"),
        pytest.param("aaaa......", "aa........", 0.8, 1, (1, 1, 1), 0, id="exactly half is a hit"),
        pytest.param("aaaa......", "..aaaa....", 0.6, 1, (1, 1, 0), 0, id="a third"),
        pytest.param("aaaaaaaaaa", "a.........", 0.1, 1, (1, 0, 0), 0, id="exactly a tenth"),
        pytest.param("aaaaaaaaaa", "aaaaa.aaaa", 0.9, 1 / 2, (2 / 3, 2 / 3, 2 / 3), 0, id="split in two"),
        pytest.param("aaa..aaaaa", "aaaaaaaaaa", 0.8, 1 / 2, (2 / 3, 2 / 3, 2 / 3), 0, id="two as one"),
        pytest.param("aaaaabbbbb", "bbbbbaaaaa", 0, 0, (0, 0, 0), 2, id="swapped"),
        pytest.param("aabbccdd..", "aa..ccddee", 0.6, 2 / 4, (3 / 4, 3 / 4, 3 / 4), 1, id="a miss and an extra"),
        # The second overlaps the long segment by 3/10 and the short one by 1/5, and the long one is taken.
        pytest.param("aaaaaaaa.a", "aaaa.aaaaa", 0.8, 1, (1 / 2, 1 / 2, 1 / 2), 0, id="no second choice"),
        pytest.param("..aaaa....", "..........", 0.6, 0, (0, 0, 0), 0, id="nothing found"),
        pytest.param("..........", "..aa...b..", 0.7, 0, (0, 0, 0), 2, id="nothing true"),
        pytest.param("..........", "..........", 1, 1, (0, 0, 0), 0, id="nothing at all"),
    ],
)
def test_cases_worked_out_on_paper(true, found, accuracy, edit, f1, false_alarms):
    assert scored((true, found)) == pytest.approx((accuracy, edit, *f1, false_alarms * 360))


def test_frames_and_hits_are_pooled_and_edit_scores_are_averaged():
    recordings = [("aa", "aa"), ("aabbccdd", "aa......")]
    # 4 of 10 frames; edit scores of 1 and 1/4; precision 2/2 and recall 2/5.
    assert scored(*recordings) == pytest.approx((0.4, 0.625, 4 / 7, 4 / 7, 4 / 7, 0))


def stretches(frames):
    groups = [(label, {index for index, _ in own}) for label, own in groupby(enumerate(frames), lambda pair: pair[1])]
    return [group for group in groups if group[0] != "."]


@cache
def levenshtein(a, b):
    if not (a and b):
        return len(a + b)
    return min(levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, levenshtein(a[1:], b[1:]) + (a[0] != b[0]))


def f1_by_the_definition(true, found, overlap):
    free, hits = [True] * len(true), 0
    for label, frames in found:
        shares = [len(frames & own) / len(frames | own) * (label == name) for name, own in true]
        if shares and max(shares) >= overlap and free[shares.index(max(shares))]:
            free[shares.index(max(shares))], hits = False, hits + 1
    if not hits:
        return 0
    precision, recall = hits / len(found), hits / len(true)
    return 2 * precision * recall / (precision + recall)


labelled = st.lists(st.tuples(st.sampled_from("ab."), st.integers(1, 9)), min_size=1, max_size=12).map(
    lambda parts: "".join(label * length for label, length in parts)[:59].ljust(59, ".") + "c"
)


@given(labelled, labelled)
def test_scores_equal_the_definitions_spelled_out(true_frames, found_frames):
    true, found = stretches(true_frames), stretches(found_frames)
    distance = levenshtein(*("".join(label for label, _ in own) for own in (true, found)))
    expected = [1 - distance / max(len(true), len(found))]
    expected += [f1_by_the_definition(true, found, overlap) for overlap in (0.1, 0.25, 0.5)]
    assert scored((true_frames, found_frames))[1:5] == pytest.approx(expected)
