"""The shipped weights on real poses. These are development clips, so this guards against regressions only."""

from pathlib import Path

import numpy as np
import pytest
import torch

import skelgcn
from skelgcn.data.reading import find_items
from skelgcn.skeleton.layout import get_layout
from skelgcn.transforms.clips import Clips, Rig
from skelgcn.transforms.filming import EstimatorErrors
from skelgcn.transforms.recipe import Augmentation
from skelgcn.transforms.stage import Draw

EXERCISES = ("squat", "jumping jacks", "push-up", "pull-up", "sit-up")


@pytest.fixture(scope="module")
def recognizer():
    return skelgcn.load()


def clips(path, folder, count):
    items = [item for item in find_items(path, skelgcn.ReadOptions()) if item.name.startswith(f"{folder}/")]
    return [item.read()[0].poses.take(slice(180)) for item in sorted(items, key=lambda item: item.name)[:count]]


@pytest.fixture(scope="module")
def exercises(data):
    return [(name, poses) for name in EXERCISES for poses in clips(data / "wild-poses.zip", f"dev/{name}", 2)]


def test_it_is_small_and_has_the_documented_classes(recognizer):
    assert (Path(__file__).parents[1] / "checkpoints" / "default.safetensors").stat().st_size < 5e6
    assert {*EXERCISES, "plank", "biceps curl", "wave", "raise hand", "idle", "unknown"} <= set(recognizer.classes)


@pytest.mark.parametrize("stride", [1, 3])
def test_it_names_strangers_exercises_at_any_frame_rate(recognizer, exercises, stride):
    found = [recognizer.predict(poses.take(slice(None, None, stride))).label for _, poses in exercises]
    assert found == [name for name, _ in exercises]


def test_it_names_them_from_coco_joints_in_pixels(recognizer, exercises):
    coco = [get_layout("mediapipe33").index(joint) for joint in get_layout("coco17").joints]
    for name, poses in exercises:
        pixels = poses.coordinates[:, 0, coco, :2] * poses.space.size
        points = np.concatenate([pixels, poses.confidence[:, 0, coco, None]], axis=-1)
        assert recognizer.predict(points, layout="coco17", fps=poses.fps).label == name


def test_a_squat_is_not_sitting_down_and_a_chair_is_not_a_squat(recognizer, data):
    for poses in clips(data / "webcam-poses.zip", "squat", 4):
        assert {segment.label for segment in recognizer.predict(poses).segments} == {"squat"}
    for poses in clips(data / "webcam-poses.zip", "sit down then stand up", 3):
        assert [segment.label for segment in recognizer.predict(poses).segments] == ["sit down", "stand up"]


def test_it_sees_a_wave_with_no_legs_in_view(recognizer, data):
    assert {recognizer.predict(poses).label for poses in clips(data / "webcam-poses.zip", "wave", 4)} == {"wave"}


def test_lying_down_is_seldom_taken_for_an_exercise(recognizer, data):
    found = [recognizer.predict(poses).label for poses in clips(data / "wild-poses.zip", "dev/other", 28)[20:]]
    assert found.count("unknown") >= 7


def test_training_cuts_bodies_off_from_below_and_spares_a_waving_hand(recognizer):
    layout = recognizer.spec.input_layout
    heights = {
        "head": -1.4,
        "shoulder": -1,
        "elbow": -0.5,
        "wrist": -0.2,
        "hand": -0.1,
        "hip": 0,
        "knee": 0.7,
        "ankle": 1.4,
    }
    poses = torch.ones(400, 24, 1, len(layout), 3)
    poses[..., 0] = torch.tensor([0.3 * (("left" in joint) - ("right" in joint)) for joint in layout.joints])
    poses[..., 1] = torch.tensor([heights[joint.rpartition("_")[2]] for joint in layout.joints])
    poses[:, :, 0, layout.index("left_wrist"), 0] += 0.5 * torch.arange(24).sin()
    stage = EstimatorErrors(Rig(layout), recognizer.spec.preprocessing, Augmentation(estimator=1.0))
    filmed = stage(Clips(poses, torch.ones_like(poses[..., :1])), Draw(torch.Generator().manual_seed(0)))
    seen = dict(zip(layout.joints, filmed.present.mean(dim=(0, 1, 2, 4)).tolist(), strict=True))
    assert seen["left_ankle"] < seen["left_knee"] < seen["left_hip"] < seen["left_shoulder"]
    assert seen["left_ankle"] < 0.6 and seen["left_wrist"] > 0.85
