"""Labelling poses as they arrive. The default model on synthetic motion, and a scripted model for the logic."""

import gc
import tracemalloc
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from conftest import cli
from samples import performance, standing, untrained

import skelgcn
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.inference.compiled import Compiled, Outlook
from skelgcn.inference.feed import PoseFeed
from skelgcn.inference.live_step import LiveStep
from skelgcn.inference.scene import Scene
from skelgcn.inference.spec import roles_of
from skelgcn.pose import landmarks
from skelgcn.pose.tracking import Tracker


@pytest.fixture(scope="module")
def default():
    return skelgcn.load()


def test_the_frame_rate_does_not_change_the_answer(default):
    poses, found = performance("wave"), []
    for fps in (15, 30, 60, 10):
        moments = np.arange(0, len(poses) - 1, 30 / fps)
        clip = np.apply_along_axis(lambda path, at=moments: np.interp(at, range(len(path)), path), 0, poses)
        prediction = default.predict(clip, fps=fps)
        (segment,) = prediction.segments
        assert prediction.label == segment.label == prediction.top[0].label == "wave"
        found.append((segment.start, segment.end))
    np.testing.assert_allclose(found[:3], [found[1]] * 3, atol=0.11)
    np.testing.assert_allclose(found, [(2, 6)] * 4, atol=0.8)


def test_standing_still_is_idle_and_an_empty_room_is_no_person(default):
    still = standing("portable17") + np.random.default_rng(0).normal(0, 0.003, (90, 17, 3))
    assert (default.predict(still).label, default.predict(still).segments) == ("idle", [])
    assert default.predict(still[:1]).label == "idle"
    assert default.predict(np.full((30, 17, 3), np.nan)).label == "no person"


def test_a_wave_needs_no_legs_and_a_kick_does(default):
    legs = [joint.endswith(("knee", "ankle")) for joint in default.layout.joints]
    for motion, label in (("wave", "wave"), ("kick", "idle")):
        poses = performance(motion)
        poses[:, legs] = 0
        assert default.predict(poses).label == label


def test_each_person_has_a_label_and_leaving_ends_it(default):
    waving, stream = performance("wave", rest=0), default.stream()
    labels = {}
    for frame, pose in enumerate(waving):
        people = {3: standing("portable17")} | ({7: pose} if frame < 60 and frame % 10 else {})
        labels[frame] = {reading.person: reading.label for reading in stream.update(frame / 30, people)}
    assert (labels[50], labels[80]) == ({3: "idle", 7: "wave"}, {3: "idle"})
    assert [(segment.person, segment.label, segment.end) for segment in stream.finish().segments] == [
        (7, "wave", 1.967)
    ]


def scripted(classes, script, pair_labels=(), decoder=None, **recipe):
    """`script` gives the scores of each window, from which of its people are there."""
    spec = untrained(classes=classes, **recipe).spec
    spec = replace(spec, roles=roles_of(classes, set(pair_labels)), decoder=replace(spec.decoder, **decoder or {}))

    def classify(clips):
        return torch.tensor(np.array([script(people) for people in clips.present.amax(dim=(1, 3, 4))])).log()

    step = LiveStep(spec, classify)
    return PoseFeed(
        Scene(step, 1, step.look, Compiled(step.follow, Outlook(compile=False), 0)), spec.layout, skelgcn.ReadOptions()
    )


def test_labels_are_steady_and_doubt_is_unknown():
    scores = {"idle": [1, 0, 0], "a": [0, 1, 0], "b": [0, 0, 1], "doubt": [0.2, 0.4, 0.4]}
    script = ["idle"] * 10 + ["a"] * 10 + ["b"] + ["a"] * 10 + ["idle"] * 10 + ["doubt"] * 10 + ["a"] * 4 + ["b"] * 15
    steps = iter(script)
    stream = scripted(["idle", "a", "b"], lambda _: scores[next(steps)], sampling="window", people=1)
    labels = [stream.update(step / 10, standing())[0].label for step in range(len(script) + 3)]
    assert [label for label, before in zip(labels, ["", *labels], strict=False) if label != before] == [
        "idle",
        "a",
        "idle",
        "unknown",
        "a",
        "b",
    ]
    prediction = stream.finish()
    assert (prediction.label, [segment.label for segment in prediction.segments]) == ("a", ["a", "b"])


@pytest.mark.parametrize(
    ("apart", "sway", "label"), [(1, 0.3, "hugging other person"), (5, 0.3, "drink water"), (1, 0, "idle")]
)
def test_a_benchmark_model_gets_near_pairs_and_needs_motion(apart, sway, label):
    ntu = BENCHMARKS["ntu60"]
    stream = scripted(
        ntu.classes, lambda people: np.eye(60)[54 * int(people.all())], ntu.pair_labels, {"still_range": 0.25}
    )
    for frame in range(75):
        pose = standing() + np.array([sway * np.sin(frame / 5), 0, 0])
        readings = stream.update(frame / 30, {0: pose, 1: pose + np.array([apart, 0, 0])})
    assert [reading.label for reading in readings] == [label] * 2


def test_an_hour_holds_only_a_window_in_memory():
    stream = scripted(["idle", "a"], lambda _: [1, 0], decoder={"step": 5.0}, sampling="window", people=1, seconds=2.0)
    pose = standing()
    for frame in range(2 * 3600):
        stream.update(frame / 2, pose)
        if frame == 2 * 3000:
            tracemalloc.start()
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 100 * pose.nbytes, "of the 1,200 poses in the last ten minutes"
    assert stream.finish().label == "idle"


def test_only_limits_the_actions_and_the_threshold_trades_misses(tmp_path):
    checkpoint = untrained(layout="portable17", classes=["idle", "a", "b", "c"], sampling="window", people=1)
    checkpoint.networks[0].head.weight.data[:] = 0
    checkpoint.networks[0].head.bias.data[:] = torch.tensor([0.02, 0.55, 0.4, 0.03]).log()
    checkpoint.save(tmp_path / "model")
    np.save(tmp_path / "clip.npy", performance("wave", rest=0, seconds=2))

    def predict(*flags):
        return cli(
            "predict", tmp_path / "clip.npy", "--layout", "portable17", "--checkpoint", tmp_path / "model", *flags
        )

    flags = [(), ("--threshold", 0.5), ("--only", "B"), ("--only", "c")]
    assert [predict(*own).json["label"] for own in flags] == ["unknown", "a", "b", "unknown"]
    assert "Unknown class 'd'" in predict("--only", "d").error
    assert "above 0 and at most 1" in predict("--threshold", 7).error


def test_a_library_call_leaves_the_process_alone(unzipped, mediapipe_model, tmp_path, monkeypatch):
    monkeypatch.setenv("SKELGCN_CACHE", str(tmp_path))
    before = torch.get_rng_state()
    with mock.patch("os.dup2") as redirect:
        assert skelgcn.load().predict(unzipped("videos") / "own-videos/wave/P1T1.avi").label == "wave"
    assert not redirect.called and torch.equal(before, torch.get_rng_state())


def test_people_keep_their_numbers_when_they_cross_or_one_leaves():
    tracker, torso = Tracker(2), np.array([[0, 0], [40, 0], [0, 100], [40, 100.0]])
    for frame in range(60):
        rightward, leftward = torso + np.array([10 * frame, 0]), torso + np.array([600 - 10 * frame, 8])
        assert tracker.update(frame / 30, [leftward, rightward][:: 1 if frame % 2 else -1]) == (
            [1, 0] if frame % 2 else [0, 1]
        )
    assert tracker.update(2.0, [leftward]) == [1]


def test_landmarks_are_placed_by_their_image_and_made_up_legs_are_dropped():
    world = np.random.default_rng(0).uniform(-0.4, 0.4, (33, 3))
    image = np.ones((33, 5))
    image[:, :2] = 0.5 + (world[:, :2] + [0.7, -0.1]) * 200 / [640, 480]
    placed = landmarks.to_camera_space(landmarks.Landmarks(image, world), (640, 480))
    np.testing.assert_allclose(placed, (world + np.array([0.7, -0.1, 0.9 * 640 / 200])) * [-1, -1, 1], atol=1e-5)
    image[25, 3] = 0.2  # One leg behind the other.
    assert landmarks.trusted(image).all()
    image[25:27, 3:] = (0.82, 0.34)
    assert (
        landmarks.to_camera_space(landmarks.Landmarks(image, world), (640, 480)).any(axis=1).tolist()
        == [True] * 25 + [False] * 8
    )


def test_arrays_of_mediapipe_landmarks_are_in_mediapipes_own_axes(default, unzipped):
    world = np.load(unzipped("webcam-poses") / "squat" / "outdoors-03.npz")["world"]
    stream = default.stream("mediapipe33")
    for frame, pose in enumerate(world):
        stream.update(frame / 30, pose)
    live, whole = stream.finish(), default.predict(world, layout="mediapipe33")
    assert live.label == whole.label == "squat"
    assert [replace(s, score=0) for s in live.segments] == [replace(s, score=0) for s in whole.segments]
    assert [c.score for c in live.top] == pytest.approx([c.score for c in whole.top], abs=1e-5)
