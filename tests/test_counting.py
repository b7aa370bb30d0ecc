import csv
import warnings
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from conftest import need
from samples import standing, untrained

from skelgcn.inference.answers import Segment
from skelgcn.inference.counting import Counter
from skelgcn.inference.recognizer import Recognizer
from skelgcn.inference.timeline import Segmenter, Timeline
from skelgcn.skeleton.layout import Layout, get_layout

LAYOUT = get_layout("portable17")
BODY = standing("portable17")


def joints(*words):
    return [index for index, name in enumerate(LAYOUT.joints) if any(word in name for word in words)]


def rest(seconds, rate=10):
    return np.tile(BODY, (round(seconds * rate), 1, 1))


def repeated(times, period, moving, reach, rate=10):
    """Synthetic: some joints go out and come back."""
    poses = rest(times * period, rate)
    phase = np.arange(len(poses)) / (period * rate)
    poses[:, moving] += np.sin(np.pi * phase)[:, None, None] ** 2 * np.array(reach)
    return poses


def squats(times, period=2.0, rate=10):
    return repeated(times, period, joints("hip", "shoulder", "head", "elbow", "wrist", "hand"), (0, -0.4, 0), rate)


def waves(times, period=0.8, rate=10):
    return repeated(times, period, joints("right_wrist", "right_hand"), (0.4, 0, 0), rate)


def walk_in(seconds=4):
    poses = rest(seconds)
    time = np.arange(-len(poses), 0)[:, None] / 10
    for side, sign in (("left", 1), ("right", -1)):
        poses[:, joints(f"{side}_knee", f"{side}_ankle"), 0] += sign * 0.3 * np.sin(2 * np.pi * time)
    poses[..., 0] += time
    return poses


def counts(*parts, layout=LAYOUT, noise=0.005, step=0.1):
    """The count at each step. NaN is a joint that was not seen."""
    poses = np.concatenate(parts)
    poses = poses + np.random.default_rng(0).normal(0, noise, poses.shape)
    seen = ~np.isnan(poses[..., :1])
    counter, shown = Counter(layout, step), []
    state = torch.zeros(counter.state_size)
    for pose in torch.from_numpy(np.concatenate([np.nan_to_num(poses), seen], axis=-1)).float():
        count, state = counter(pose, state)
        shown.append(int(count))
    assert state.isfinite().all()
    return shown


@pytest.mark.parametrize(
    ("motion", "times", "period"), [(squats, 1, 2), (squats, 10, 2), (squats, 3, 9), (squats, 20, 0.6), (waves, 8, 0.8)]
)
def test_any_motion_is_counted_at_any_pace(motion, times, period):
    assert counts(rest(1), motion(times, period), rest(3))[-1] == times


def test_the_count_rises_as_each_repetition_ends():
    shown = counts(squats(6), rest(1))
    assert shown == sorted(shown)
    assert shown[10:120:20] == [0, 1, 2, 3, 4, 5]
    assert shown[20::20] == [1, 2, 3, 4, 5, 6]


def test_a_change_of_pace_or_a_hold_is_the_same_motion():
    squat = squats(1)
    held = np.concatenate([squat[:10], np.tile(squat[10], (30, 1, 1)), squat[10:]])
    assert counts(squats(3, 1.2), held, squats(3, 3), rest(1))[-1] == 7


def test_size_units_and_the_step_do_not_matter():
    assert counts(300 * squats(5) + 1000, 300 * rest(1) + 1000, layout=replace(LAYOUT, dimensions=2))[-1] == 5
    assert counts(squats(5, rate=4), rest(1, rate=4), step=0.25)[-1] == 5


def test_an_animal_of_three_joints_is_counted():
    fish = Layout("fish", ("head", "body", "tail"), 2, *[(0, 0, 1)] * 3)
    poses = np.tile([[0.0, 0, 0], [1, 0, 0], [2, 0, 0]], (75, 1, 1))
    poses[:70, 2, 1] = np.sin(np.pi * np.arange(70) / 10) ** 2
    assert counts(poses, layout=fish)[-1] == 7


def without(poses, hidden):
    poses[:, hidden] = np.nan
    return poses


INTERRUPTIONS = {
    "rest": rest(20),
    "walking into place": walk_in(),
    "cuts": np.concatenate([rest(2), 1.5 * rest(2)[..., ::-1] + 0.3] * 3),
    "wrong poses": np.concatenate([rest(1), rest(0.1)[:, LAYOUT.mirrored]] * 5),
    "a lost pose": np.concatenate([rest(1), np.nan * rest(1)] * 3),
    "lost legs": np.concatenate([rest(1), without(rest(1), joints("knee", "ankle"))] * 3),
}


@pytest.mark.parametrize("name", INTERRUPTIONS)
def test_an_interruption_adds_nothing_and_loses_nothing(name):
    between = np.concatenate([rest(1), INTERRUPTIONS[name], rest(1)])
    assert max(counts(between, noise=0.015)) == 0
    assert counts(squats(4), between, squats(3), rest(1))[-1] == 7


def test_a_new_motion_has_a_count_of_its_own():
    shown = counts(squats(8), rest(2), waves(5), rest(1))
    assert (max(shown), shown[-1]) == (8, 5)


@pytest.fixture(scope="module")
def recognizer():
    """The count does not depend on the weights."""
    recipe = {"people": 1, "lenient": True, "normalisation": "framed", "sampling": "window", "seconds": 2.0}
    return Recognizer(untrained(layout="portable17", options={"depth": 1}, frames=4, **recipe))


def test_a_segment_takes_the_repetitions_of_its_time_and_its_main_motion(recognizer):
    step, timeline = recognizer.step, Timeline(recognizer.step)
    segmenter, action = Segmenter("ann", 0, timeline), timeline.is_action.index(True)
    scores = np.eye(len(step.labels))
    # One stray loop at rest, then five of another motion while the action is shown.
    for time, label, count, motion in [(1, step.idle, 1, 1), (4, action, 1, 1), (6, action, 2, 2), (9, action, 5, 2)]:
        segmenter.update(time, scores[label], scores[label], label, label, count, motion)
    segmenter.close(10)
    prediction = timeline.prediction()
    assert prediction.repetitions == 5
    assert prediction.segments == [Segment("ann", prediction.segments[0].start, 10, step.labels[action], 1, 5)]


def test_predict_gives_the_live_count_across_a_lost_pose(recognizer):
    parts = [rest(1, 30), squats(3, rate=30), rest(1, 30), np.nan * rest(2, 30), rest(1, 30), squats(2, rate=30)]
    poses = np.concatenate([*parts, rest(1, 30)]).astype(np.float32)
    stream = recognizer.stream("portable17")
    readings = [stream.update(frame / 30, pose) for frame, pose in enumerate(poses)]
    live = [own[0].repetitions for own in readings if own]
    assert live == sorted(live)
    assert live[-1] == recognizer.predict(poses, layout="portable17", fps=30).repetitions == 5


def test_real_exercises_are_counted_to_within_one(recognizer, unzipped):
    """A check against regressions, on a clear clip of each of five exercises. The benchmark scores the whole set."""
    table = next(unzipped("repcount").rglob("counts.csv"))
    true = {row["file"]: int(row["repetitions"]) for row in csv.DictReader(table.read_text().splitlines())}
    for name in (
        "front raise/test536",
        "jumping jacks/train1615",
        "pull-up/stu1_40",
        "sit-up/test2021",
        "squat/stu8_71",
    ):
        found = recognizer.predict(table.parent / f"{name}.npy", layout="mediapipe33", fps=30, size=(640, 480))
        assert abs(found.repetitions - true[f"{name}.npy"]) <= 1, name


def test_the_exported_count_is_the_same_at_every_step(tmp_path):
    need(find_spec("onnxruntime") and find_spec("onnxscript"), "needs the export extra")
    import onnxruntime

    counter, path = Counter(LAYOUT, 0.1).eval(), tmp_path / "counter.onnx"
    example = torch.ones(len(LAYOUT), 4), torch.zeros(counter.state_size)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(counter, example, path, input_names=["pose", "state"], optimize=False, verbose=False)
    session, state, shown = onnxruntime.InferenceSession(path), example[1].numpy(), []
    poses = np.concatenate([squats(4), INTERRUPTIONS["a lost pose"], waves(5), rest(1)])
    for pose in np.concatenate([np.nan_to_num(poses), ~np.isnan(poses[..., :1])], axis=-1, dtype=np.float32):
        count, state = session.run(None, {"pose": pose, "state": state})
        shown.append(int(count))
    assert shown == counts(poses, noise=0)
    assert shown[-1] == 5
