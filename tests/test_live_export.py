"""The exported live step against Python, on real landmarks."""

import json

import numpy as np
import pytest
from conftest import cli
from live_hosts import documented_loop, python_ticks, raw_frames
from samples import performance, untrained

import skelgcn


def test_the_manuals_loop_gives_pythons_label_and_count_at_every_tick(unzipped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("export", "--live", "--out", "live.onnx").json["difference"] < 1e-4
    recognizer, label_live, seen = skelgcn.load(), documented_loop(), set()
    webcam, wild = (sorted(unzipped(name).rglob("*.npz")) for name in ("webcam-poses", "wild-poses"))
    for file in [*webcam[::12], *[file for file in wild if "dev" in file.parts][::20]]:
        poses = skelgcn.read(file)
        expected = python_ticks(recognizer, poses)
        found = list(label_live([(86_400 + time, own) for time, own in raw_frames(poses)], poses.space.size))
        assert [tick[1:3] for tick in found] == [tick[1:3] for tick in expected], file
        np.testing.assert_allclose([tick[3] for tick in found], [tick[3] for tick in expected], atol=1e-3)
        seen |= {tick[1:3] for tick in found}
    assert len({label for label, _ in seen}) > 6 and max(count for _, count in seen) > 1


def test_a_model_of_whole_3d_clips_exports_too(tmp_path):
    import onnxruntime

    untrained(layout="portable17", options={"depth": 1}).save(tmp_path / "model")
    assert cli("export", tmp_path / "model", "--live", "--out", tmp_path / "live.onnx").code == 0
    about, clip = json.loads((tmp_path / "live.json").read_text()), performance("wave", rest=0)[:31]
    inputs = {"keypoints": np.pad(clip, ((0, 0), (0, 0), (0, 1)), constant_values=1), "ages": np.linspace(1, 0, 31)}
    inputs = {name: own.astype(np.float32) for name, own in (inputs | {"state": np.zeros(about["state_size"])}).items()}
    scores = onnxruntime.InferenceSession(tmp_path / "live.onnx").run(None, inputs)[0]
    best = skelgcn.load(tmp_path / "model").predict(clip).top[0]
    assert (about["labels"][scores.argmax()], scores.max()) == (best.label, pytest.approx(best.score, abs=1e-4))
    assert "picture coordinates" in cli("export", tmp_path / "model", "--web", tmp_path / "site").error


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "either --out"),
        (("--out", "a.onnx", "--only", "wave"), "need --live"),
        (("--out", "a.json", "--live"), ".onnx"),
    ],
)
def test_flags_that_do_not_go_together_are_explained(flags, cause):
    assert cause in cli("export", *flags).error
