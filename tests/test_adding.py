"""`train --init default --add`, on real keypoints."""

import shutil

import numpy as np
import pytest
from conftest import cli
from samples import performance, untrained, write

import skelgcn

NEW = ("front raise", "pommel horse")


def add(takes, out, *flags):
    return cli("train", "--init", "default", "--add", "--data", takes, "--out", out, *flags)


@pytest.fixture(scope="module")
def clips(unzipped):
    return {folder.name: sorted(folder.glob("*.npy")) for folder in unzipped("repcount").iterdir() if folder.is_dir()}


def labels(recognizer, files):
    return [recognizer.predict(np.load(file)[:300], layout="mediapipe33").label for file in files]


def test_three_takes_teach_an_action_and_the_old_ones_stay(clips, tmp_path):
    for name in NEW:
        for file in clips[name][:3]:
            write(tmp_path / "takes" / name / file.name, file.read_bytes())
    outcome = add(tmp_path / "takes", tmp_path / "run", "--layout", "mediapipe33")
    assert outcome.code == 0, outcome.err
    default, added = skelgcn.load(), skelgcn.load(tmp_path / "run")
    assert added.classes == [*default.classes, *NEW]
    assert np.mean([label == name for name in NEW for label in labels(added, clips[name][3:])]) >= 0.8
    old = [file for name in ("squat", "jumping jacks", "push-up", "pull-up") for file in clips[name][:2]]
    assert sum(a != b for a, b in zip(labels(default, old), labels(added, old), strict=True)) <= 1


def test_takes_that_look_wrong_are_named_and_one_take_is_enough(clips, tmp_path):
    for file in [*clips["pommel horse"][:3], clips["squat"][0]]:
        write(tmp_path / "takes" / "circles" / f"{file.parent.name} {file.name}", file.read_bytes())
    warnings = add(tmp_path / "takes", tmp_path / "run", "--layout", "mediapipe33").err.splitlines()
    assert ["squat" in line for line in warnings if "Check that take" in line] == [True]

    shutil.rmtree(tmp_path / "takes")
    (tmp_path / "takes" / "nothing").mkdir(parents=True)
    np.save(tmp_path / "takes" / "nothing" / "only.npy", performance("wave", rest=3)[:90])
    outcome = add(tmp_path / "takes", tmp_path / "second", "--layout", "portable17")
    assert outcome.code == 0 and "only.npy looks like someone at rest" in outcome.err


def test_a_model_that_remembers_nothing_says_so(tmp_path):
    untrained(layout="portable17").save(tmp_path / "model")
    flags = ("--init", tmp_path / "model", "--add", "--out", tmp_path / "run")
    assert "cannot keep its classes" in cli("train", *flags).error
