"""A user's own network goes through the same commands, and a checkpoint never runs its code."""

import numpy as np
import onnxruntime
import pytest
import torch
from conftest import cli
from samples import LEARN, write, write_motions

import skelgcn
from skelgcn.models.outside import find_code
from skelgcn.training.trainer import Trainer

CODE = """
from torch import nn


class Net(nn.Module):
    def __init__(self, layout, classes, channels, people, hidden=4):
        super().__init__()
        inputs = channels * len(layout) * people
        self.frames = nn.Sequential(nn.Conv1d(inputs, hidden, 3, padding=1), nn.BatchNorm1d(hidden), nn.ReLU())
        self.head = nn.Linear(hidden, classes)

    def forward(self, x):
        return self.head(self.frames(x.permute(0, 1, 3, 4, 2).flatten(1, 3)).mean(dim=2))


class Headless(Net):
    def forward(self, x):
        return x.flatten(1)
"""
DATA = ("--data", "raw", "--layout", "portable17")
MINE = ("--model", "mine.py:Net")
TRAIN = ("train", *DATA, *LEARN, "--preprocessing.frames", 8, "--split", "person:cy", "--streams", "joint")
CLIP = "raw/squat/cy/0.npy"


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine.py", CODE)
    write_motions(tmp_path / "raw", takes=3)


def test_it_trains_with_its_options_and_evaluates_predicts_embeds_and_exports():
    assert cli(*TRAIN, *MINE, "--network.hidden", 24, "--out", "run").json["top1"] == 1
    assert cli("eval", "run", *DATA, *MINE).json["top1"] == 1
    prediction = cli("predict", CLIP, "--layout", "portable17", "--checkpoint", "run", *MINE).json
    assert prediction["label"] == "squat"

    recognizer = skelgcn.load("run", model="mine.py:Net")
    features = torch.from_numpy(recognizer.embed(np.load(CLIP)))
    assert len(features) == 24
    scores = recognizer.model.module.head(features).softmax(dim=0)
    assert scores.max().item() == pytest.approx(prediction["top"][0]["score"], abs=1e-3)

    assert cli("export", "run", *MINE, "--out", "mine.onnx").json["difference"] < 1e-4
    poses = np.zeros((1, 60, recognizer.spec.preprocessing.people, 17, 3), np.float32)
    poses[0, :, 0] = np.load(CLIP)
    (logits,) = onnxruntime.InferenceSession("mine.onnx").run(None, {"poses": poses})
    assert torch.tensor(logits).softmax(dim=1).max().item() == pytest.approx(prediction["top"][0]["score"], abs=1e-4)

    for other in ((), ("--model", "mine.py:Headless")):
        assert "--model FILE.py:Net" in cli("eval", "run", *DATA, *other).error


def test_a_stopped_run_resumes_exactly_once_its_code_is_named_again(monkeypatch):
    assert cli(*TRAIN, *MINE, "--out", "whole").code == 0
    train_epoch = Trainer.train_epoch

    def stopping(self, epoch, advance):
        if epoch == 2:
            raise KeyboardInterrupt
        return train_epoch(self, epoch, advance)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "train_epoch", stopping)
        assert cli(*TRAIN, *MINE, "--out", "stopped").code == 130
    assert "Resuming after epoch 2" in cli("train", "--resume", "--out", "stopped", *MINE).err
    whole, resumed = (skelgcn.load(run, model="mine.py:Net").checkpoint.state_dict() for run in ("whole", "stopped"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


@pytest.mark.parametrize("built", [False, True], ids=["class", "module"])
def test_python_gives_a_class_or_a_module(built):
    model = find_code("mine.py:Net")
    model = model(range(17), 2, 3, 1, hidden=16) if built else model
    settings = {"preprocessing": {"frames": 8, "people": 1}, "streams": ["joint"], "optimiser": {"rate": 0.03}}
    run = skelgcn.train(model=model, data="raw", layout="portable17", epochs=4, min_epoch_clips=400, **settings)
    assert skelgcn.load(run.checkpoint, model=model).predict(np.load(CLIP)).label == "squat"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--model", "absent.py:Net"), "absent.py does not exist"),
        (("--model", "mine.py:Nett"), "nothing named 'Nett'"),
        (("--model", "mine.py:nn"), "mine.py:nn is not a class"),
        (("--model", "broken.py:Net"), "broken.py, line 2"),
        (("--model", "mine.py:Fixed"), "Fixed(layout, classes, channels, people)"),
        (("--model", "mine.py:Headless"), "must give (N, 2) logits"),
        ((*MINE, "--network.hiden", 3), "It has: hidden"),
    ],
)
def test_mistakes_are_explained(tmp_path, flags, cause):
    write(tmp_path / "broken.py", "import torch\nclass Net(\n")
    write(tmp_path / "mine.py", f"{CODE}\nclass Fixed(Net):\n    def __init__(self, classes): ...")
    assert cause in cli(*TRAIN, *flags, "--out", "run").error
