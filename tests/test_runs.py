"""What `train` and `eval` write, and what they leave alone."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from conftest import cli
from samples import TINY, body, keypoint_table, untrained, write, write_motions

import skelgcn
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.convert import conversion_matrix
from skelgcn.skeleton.layout import get_layout
from skelgcn.training.trainer import Trainer

LAYOUTS = sorted(path.stem for path in (Path(skelgcn.__file__).parent / "skeleton" / "layouts").glob("*.yaml"))
QUICK = ("--device", "cpu", "--epochs", 1, "--min_epoch_clips", 0)


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    return write_motions(tmp_path_factory.mktemp("motions"))


@pytest.fixture
def train(motions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *flags: cli("train", "--data", motions, "--layout", "portable17", *TINY, *QUICK, *flags)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.mark.parametrize("out", [(), ("--out", "run")])
def test_a_second_run_gets_its_own_folder_or_is_refused(train, monkeypatch, out):
    pretrain, second = Trainer.pretrain, []

    def start_another(self):
        monkeypatch.setattr(Trainer, "pretrain", pretrain)
        second.append(train("--seed", 1, "--overwrite", *out))

    monkeypatch.setattr(Trainer, "pretrain", start_another)
    first = Path(train(*out).json["checkpoint"]).parent
    assert yaml.safe_load((first / "config.yaml").read_text())["seed"] == 0
    if out:
        assert "Another command is writing run" in second[0].error
    else:
        assert Path(second[0].json["checkpoint"]).parent.name == f"{first.name}-2"


def test_a_failed_overwrite_leaves_the_old_run_whole(train, monkeypatch):
    train("--out", "run")
    before, train_epoch = contents("run"), Trainer.train_epoch

    def stop_in_the_second(self, epoch, advance):
        if epoch:
            raise KeyboardInterrupt
        return train_epoch(self, epoch, advance)

    assert "Unknown split" in train("--out", "run", "--overwrite", "--split", "nonesuch").error
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "train_epoch", stop_in_the_second)
        assert train("--out", "run", "--overwrite", "--seed", 1, "--epochs", 2).code == 130
    assert contents("run") == before
    assert "Resuming after epoch 1" in cli("train", "--out", "run", "--resume").err
    assert {path.name for path in Path("run").iterdir()} == before.keys()
    assert yaml.safe_load(Path("run/config.yaml").read_text())["seed"] == 1


def test_a_users_own_config_and_the_initial_weights_are_not_replaced(train):
    config = write(Path("mine/config.yaml"), "# Mine.\nseed: 3\n")
    assert "a config.yaml of your own" in train("--out", "mine", "--resume").error
    for flag in ("--resume", "--overwrite"):
        assert "is an input" in train(config, "--out", "mine", flag).error
    assert contents("mine") == {"config.yaml": b"# Mine.\nseed: 3\n"}
    train("--out", "run")
    assert "is an input" in train("--out", "run", "--init", "run", "--overwrite").error


def test_a_run_keeps_its_score_precision_and_versions(train):
    result = train("--out", "run", "--precision", "fp32").json
    record = json.loads(Path("run/run.json").read_text())
    assert record["test"] | {"checkpoint": result["checkpoint"]} == result
    assert (record["precision"], record["epoch"], record["versions"]["torch"]) == ("fp32", 1, torch.__version__)


def test_a_report_replaces_nothing_unasked_and_never_an_input(motions, tmp_path):
    untrained(layout="portable17", classes=["wave", "squat"]).save(tmp_path / "model")
    data = shutil.copytree(motions, tmp_path / "data")
    labels = write(tmp_path / "scores.csv", "file,label\nwave/ann/0.npy,wave\nsquat/bo/0.npy,squat\n")
    before = labels.read_bytes()

    def evaluate(*flags):
        return cli("eval", tmp_path / "model", "--data", data, "--layout", "portable17", *flags)

    assert "scores.csv already exists" in evaluate("--report", tmp_path).error
    assert "is an input" in evaluate("--report", tmp_path, "--labels", labels, "--overwrite").error
    assert "of its own" in evaluate("--report", tmp_path, "--scores", labels, "--overwrite").error
    assert labels.read_bytes() == before and not (tmp_path / "report.html").exists()
    assert evaluate("--report", tmp_path, "--overwrite").code == 0
    assert labels.read_text("utf-8-sig").startswith("clip,label,predicted")
    clip = write(data / "wave" / "ann" / "2.csv", keypoint_table(body(9, joints=17), "portable17"))
    assert "is an input" in evaluate("--scores", clip, "--overwrite").error


def test_a_library_call_leaves_the_random_state_alone(motions, tmp_path):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before = states()
    small = {"network": {"width": 12, "depth": 1, "dropout": 0.1}, "epochs": 1, "min_epoch_clips": 0}
    run = skelgcn.train(data=motions, layout="portable17", out=tmp_path / "run", device="cpu", **small)
    skelgcn.evaluate(run.checkpoint, motions, options=skelgcn.ReadOptions(layout="portable17"))
    assert states() == before


@pytest.mark.parametrize("name", [*LAYOUTS, "tail.yaml"])
def test_background_classes_are_learnt_on_any_layout(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("skelgcn.training.examples._GENERATED_CLIPS", 8)
    write(tmp_path / "tail.yaml", "dimensions: 2\njoints: {base: base, middle: base, tip: middle}\n")
    layout, drawn, step = get_layout(name), {}, Trainer.step

    def noting_step(self, positions, *arguments):
        for position in positions:
            points = self.examples.take(position).points[:, 0]
            drawn.setdefault(self.examples.classes[self.examples.labels[position]], []).append(points.std(0).max())
        return step(self, positions, *arguments)

    monkeypatch.setattr(Trainer, "step", noting_step)
    for seed, label in enumerate("ab"):
        Path("raw", label).mkdir(parents=True)
        np.save(f"raw/{label}/0.npy", body(20, seed, joints=len(layout))[..., : layout.dimensions])
    space = ("--space", "world" if layout.dimensions == 3 else "picture")
    run = cli("train", "--data", "raw", "--layout", name, *space, "--background", "--split", "all", *TINY, *QUICK).json
    assert skelgcn.load(run["checkpoint"]).spec.roles == ["action", "action", "idle", "unknown"]
    assert np.median(drawn["unknown"]) > 2 * np.median(drawn["idle"]) > 0


@pytest.mark.parametrize("start", [("videos", *TINY), ("--init", "default")], ids=["videos", "default"])
def test_keypoints_in_a_picture_give_a_live_model(tmp_path, monkeypatch, start):
    monkeypatch.setattr("skelgcn.training.examples._GENERATED_CLIPS", 8)
    joints = conversion_matrix(synthetic.LAYOUT, get_layout("coco17"), True)
    for seed, (motion, person) in enumerate((m, p) for m in ("wave", "squat") for p in ("ann", "bo")):
        pixels = 240 - 200 * (joints @ synthetic.generate(motion, seed, 1.5).coordinates[:, 0, :, :2])
        write(tmp_path / "raw" / motion / person / "0.csv", keypoint_table(pixels, "coco17", "xy"))
    result = cli(
        "train", *start, "--data", tmp_path / "raw", "--layout", "coco17", "--out", tmp_path / "run", *QUICK
    ).json
    spec = skelgcn.load(result["checkpoint"]).spec
    assert (spec.classes, result["clips"]) == (["squat", "wave", "idle", "unknown"], 2)
    assert (spec.preprocessing.on_windows, spec.space) == (True, "picture")
