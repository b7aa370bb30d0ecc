import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from conftest import cli, command, running
from safetensors.torch import load_file
from samples import LEARN, TINY, write, write_motions

import skelgcn
from skelgcn.config_files import read_config
from skelgcn.files import bundled
from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.training.config import Optimiser, make_config
from skelgcn.training.muon import orthogonalise
from skelgcn.training.objective import Objective
from skelgcn.training.optimisation import learning_rate, make_optimiser
from skelgcn.training.settings import choose_settings
from skelgcn.training.trainer import Trainer
from skelgcn.transforms.adapter import Adapter
from skelgcn.transforms.batches import Batches
from skelgcn.transforms.recipe import Preprocessing
from skelgcn.transforms.takes import whole_clip

CONFIGS = sorted(path.relative_to(bundled("configs")).as_posix() for path in bundled("configs").rglob("*.yaml"))


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    folder = write_motions(tmp_path_factory.mktemp("motions") / "raw", ("wave", "squat", "kick"), takes=3)
    return skelgcn.prepare(folder, folder.with_name("store"), skelgcn.ReadOptions(layout="portable17")).store


@pytest.fixture
def train(motions, tmp_path):
    def run(*flags, out="run"):
        return cli(
            "train", "--data", motions.folder, "--out", tmp_path / out, "--device", "cpu", *TINY, "--epochs", 2, *flags
        )

    return run


def history(folder):
    return [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_the_quick_start_learns_the_synthetic_motions(tmp_path):
    script = bundled("configs").with_name("train.py")
    output = subprocess.run([sys.executable, script], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    words = output.splitlines()[-1].split()
    assert (words[0], words[2], words[5]) == ("Top-1", "Top-5", "synthetic")
    assert float(words[1].rstrip("%")) > 90
    assert (tmp_path / "runs" / "stgcn-synthetic" / "model.safetensors").is_file()


def test_a_run_saves_its_config_and_history_and_eval_agrees(train, motions, tmp_path):
    result = train("--streams", "joint", "bone-motion", "--optimiser.rate", "2e-3", "--tensorboard").json
    config = yaml.safe_load((tmp_path / "run" / "config.yaml").read_text())
    assert (config["optimiser"]["rate"], config["streams"]) == (0.002, ["joint", "bone_motion"])
    assert [record["epoch"] for record in history(tmp_path / "run")] == [1, 2]
    assert any((tmp_path / "run" / "tensorboard").iterdir())
    again = cli("eval", result["checkpoint"], "--data", motions.folder).json
    assert (again["clips"], again["top5"], again["top1"], again["streams"]) == (
        9,
        None,
        result["top1"],
        result["streams"],
    )
    cli("train", tmp_path / "run" / "config.yaml", "--out", tmp_path / "again")
    torch.testing.assert_close(weights(tmp_path / "again"), weights(tmp_path / "run"), rtol=0, atol=0)


@pytest.mark.parametrize("optimiser", ["sgd", "muon"])
def test_a_killed_and_resumed_run_ends_with_the_same_weights(motions, tmp_path, optimiser):
    flags = ("--data", motions.folder, *TINY, "--epochs", 25, "--batch_size", 4, "--device", "cpu", "--model", "stgcn")
    flags += (
        "--network.depth",
        2,
        "--network.dropout",
        0.2,
        "--optimiser.name",
        optimiser,
        "--optimiser.averaging",
        0.2,
    )
    cli("train", *flags, "--out", tmp_path / "whole")
    broken = tmp_path / "broken"
    with subprocess.Popen(command("train", *flags, "--out", broken), stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 2/"))
        process.kill()
    assert 2 <= len(history(broken)) < 25
    assert "Resuming after epoch" in cli("train", "--resume", "--out", broken).err
    torch.testing.assert_close(weights(broken), weights(tmp_path / "whole"), rtol=0, atol=0)
    assert [r["loss"] for r in history(broken)] == [r["loss"] for r in history(tmp_path / "whole")]


def test_parts_of_a_batch_add_up_to_its_gradient(train, tmp_path, monkeypatch):
    # With fixed statistics and no augmentation, the clips of a batch do not affect each other.
    monkeypatch.setattr(Objective, "train", lambda self: torch.nn.Module.train(self, False))
    monkeypatch.setattr(Objective, "inputs", lambda self, clips: self.student.inputs(clips))
    flags = ("--precision", "fp32", "--loss.mixup", 0, "--optimiser.name", "sgd", "--optimiser.rate", 0.5)
    assert "Each step adds up 4 parts of 5 clips" in train(*flags, "--micro_batch", 5).err
    assert "adds up" not in train(*flags, out="whole").err
    torch.testing.assert_close(weights(tmp_path / "run"), weights(tmp_path / "whole"))
    assert history(tmp_path / "run")[1]["loss"] == pytest.approx(history(tmp_path / "whole")[1]["loss"])


def test_ctrl_c_stops_without_a_traceback(motions, tmp_path):
    with running("train", "--data", motions.folder, *TINY, "--epochs", 9999, "--out", tmp_path / "run") as process:
        next(line for line in process.stderr if line.startswith("Epoch"))
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("Interrupted.\n")
    assert Checkpoint.load(tmp_path / "run" / "model.safetensors").spec.classes == motions.classes


def test_a_full_disk_leaves_the_previous_checkpoint(train, tmp_path, monkeypatch):
    write_bytes, calls = Path.write_bytes, []

    def fill_up(path, content):
        calls.extend([path] * (path.suffix == ".safetensors"))
        if calls[2:] == [path]:
            write_bytes(path, content[:99])
            raise OSError(28, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert "No space left" in train().error
    monkeypatch.undo()
    assert len(Checkpoint.load(tmp_path / "run" / "model.safetensors").spec.provenance.history) == 1
    assert train("--resume").code == train(out="whole").code == 0
    torch.testing.assert_close(weights(tmp_path / "run"), weights(tmp_path / "whole"), rtol=0, atol=0)


def test_a_nan_loss_stops_training_and_keeps_the_last_good_weights(train, tmp_path, monkeypatch):
    train_epoch = Trainer.train_epoch

    def poisoned(self, epoch, advance):
        if epoch == 1:
            self.model.networks[0].head.bias.data[0] = torch.nan
        return train_epoch(self, epoch, advance)

    monkeypatch.setattr(Trainer, "train_epoch", poisoned)
    assert "NaN in epoch 2. The checkpoint is that of epoch 1" in train().error
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path / "run").values())


def test_a_run_is_not_overwritten_or_changed_unasked(train, tmp_path):
    train()
    before = weights(tmp_path / "run")
    assert "already holds a run" in train("--seed", 1).error
    assert "cannot resume with 1" in train("--seed", 1, "--resume").error
    (tmp_path / "run" / "state.safetensors").unlink()
    assert "already holds a run. Pass --overwrite" in train("--resume").error
    torch.testing.assert_close(weights(tmp_path / "run"), before, rtol=0, atol=0)
    assert train("--seed", 1, "--overwrite").code == 0
    assert not torch.equal(
        weights(tmp_path / "run")["by_stream.joint+joint_motion.head.weight"],
        before["by_stream.joint+joint_motion.head.weight"],
    )


@pytest.mark.parametrize("batch", [1, 17, 500])
def test_any_batch_size_trains(train, batch):
    assert train("--batch_size", batch, "--preprocessing.frames", 1).json["clips"] == 9


def test_one_class_is_refused(tmp_path):
    folder = write_motions(tmp_path / "raw", classes=("wave",))
    assert (
        "all of one class, 'wave'"
        in cli("train", "--data", folder, "--layout", "portable17", "--out", tmp_path / "run").error
    )
    assert not (tmp_path / "run").exists()


def test_validation_comes_from_the_training_side_and_chooses_the_epoch(train, motions, tmp_path):
    outcome = train("--split", "person:cy", "--validation", 0.5, "--epochs", 6, "--batch_size", 3)
    saved = Checkpoint.load(tmp_path / "run" / "model.safetensors")
    scores = [record["validation_top1"] for record in history(tmp_path / "run")]
    assert "on 9 keypoints clips" in outcome.err, "one person trains, one validates and one tests"
    assert cli("eval", tmp_path / "run", "--data", motions.folder).json["per_class"] == outcome.json["per_class"]
    best = len(scores) - scores[::-1].index(max(scores))
    assert (saved.spec.provenance.epoch, len(saved.spec.provenance.history)) == (best, 6)
    assert f"Kept epoch {best}," in outcome.err


def test_fine_tuning_keeps_the_body_and_replaces_the_head(train, tmp_path):
    train()
    other = write_motions(tmp_path / "other", ("clap", "bend"))
    flags = ("--data", other, "--layout", "portable17", "--epochs", 1, "--min_epoch_clips", 0, "--optimiser.rate", 1e-9)
    outcome = cli("train", "--init", tmp_path / "run", "--out", tmp_path / "tuned", *flags)
    assert "Replaced the head" in outcome.err and "2 classes instead of 3" in outcome.err
    key = "by_stream.joint+joint_motion.blocks.0.graph.conv.weight"
    torch.testing.assert_close(weights(tmp_path / "tuned")[key], weights(tmp_path / "run")[key])
    assert (
        "leave the model"
        in cli("train", "--init", tmp_path / "run", "--out", tmp_path / "x", *flags, "--model", "agcn").error
    )


def test_a_student_learns_from_its_teacher_alone(train, tmp_path):
    assert train(*LEARN, out="teacher").json["top1"] > 0.85
    # A teacher with its classes rotated shows whose answers the student has learnt.
    teacher = Checkpoint.load(tmp_path / "teacher" / "model.safetensors")
    for tensor in (tensor for network in teacher.networks for tensor in network.head.parameters()):
        tensor.data = tensor.data.roll(1, 0)
    teacher.save(tmp_path / "contrary.safetensors")
    student = ("--model", "stgcn", "--network.groups", 4, "--loss.distillation", 1)
    assert train(*LEARN, *student, "--teachers", tmp_path / "contrary.safetensors").json["top1"] < 0.15


def test_streamed_and_resident_batches_are_the_same(motions):
    adapter, positions = Adapter(motions.layout, "world", Preprocessing()), np.array([5, 0, 26, 5])
    batches = Batches(lambda index: whole_clip(motions.poses(index), adapter), len(motions), torch.device("cpu"))
    assert not batches.keep_on_device(10**12)
    streamed = batches.get(positions)
    assert batches.keep_on_device(motions.frames.sum())
    resident = batches.get(positions)
    torch.testing.assert_close(resident.clips[:2], streamed.clips[:2], rtol=0, atol=0)
    assert resident.occupied.tolist() == streamed.occupied.tolist() == [[True, False]] * 4


@pytest.mark.parametrize("name", CONFIGS)
def test_bundled_configs_are_valid(name):
    config = make_config(read_config(name))
    dataset, _, stem = name.removesuffix(".yaml").rpartition("/")
    assert (
        dataset in ("", "recipes")
        or stem in ("default", "best", "student")
        or config.model == stem.removesuffix("-paper")
    )


def test_config_faults_name_the_file_and_key(tmp_path):
    assert (
        "mine.yaml" in (message := cli("train", write(tmp_path / "mine.yaml", "epohcs: 3")).error)
        and "epohcs" in message
    )
    assert "'rate' has no value" in cli("train", write(tmp_path / "mine.yaml", "optimiser:\n  rate:")).error
    assert "ntu60/stgcn-paper" in cli("train", "ntu60/nonesuch").error
    assert "epochs must be at least 1" in cli("train", "--epochs", 0).error
    assert "shiftgcn, stgcn" in cli("train", "--model", "resnet", "--out", tmp_path / "run").error


def test_schedules():
    ctrgcn = make_config(read_config("ntu60/ctrgcn-paper")).optimiser
    rates = [learning_rate(ctrgcn, epoch, 65, 0.01) for epoch in (0, 0.9, 4, 34.9, 35, 55)]
    assert rates == pytest.approx([0.02, 0.02, 0.1, 0.1, 0.01, 0.001])
    assert [learning_rate(Optimiser(), epoch, 80, 0.01) for epoch in (0, 40, 80)] == pytest.approx([0.1, 0.05, 0])


def test_shiftgcn_decays_its_weights_as_its_authors_do():
    network = skelgcn.create_model("shiftgcn", width=8, depth=1)
    groups = make_optimiser(network, make_config(read_config("ntu60/shiftgcn-paper")).optimiser).param_groups
    decays = {id(parameter): group["weight_decay"] for group in groups for parameter in group["params"]}
    graph = network.blocks[0].graph
    assert [decays[id(parameter)] for parameter in (graph.mixing, graph.mask, graph.bias)] == [1e-3, 0, 1e-4]


def test_muon_keeps_the_singular_vectors_and_evens_out_the_values():
    matrix = torch.randn(1, 40, 12, generator=torch.Generator().manual_seed(0)) * torch.linspace(0.1, 5, 12)
    left, _, right = torch.linalg.svd(matrix[0], full_matrices=False)
    values = left.T @ orthogonalise(matrix)[0] @ right.T
    assert values.diagonal().min() > 0.6 and values.diagonal().max() < 1.25
    assert (values - values.diagonal().diag()).abs().max() < 0.1


@pytest.mark.gpu
@pytest.mark.parametrize("model", ["stgcn", "agcn", "shiftgcn", "msg3d", "ctrgcn", "stgcnpp"])
@pytest.mark.parametrize("flags", [("--compile",), ("--cuda_graphs",), ("--compile", "--kernels", "--cuda_graphs")])
def test_the_gpu_paths_learn(tmp_path, model, flags):
    shape = ("--model", model, "--network.width", 48, "--network.depth", 3, "--preprocessing.people", 2)
    assert cli("train", *shape, "--device", "cuda", "--out", tmp_path / "run", *flags).json["top1"] > 0.9


@pytest.mark.parametrize("as_config", [False, True])
def test_another_model_takes_none_of_the_default_models_streams_or_options(tmp_path, as_config):
    mine = write(tmp_path / "mine.yaml", "extends: keypoints\nmodel: agcn")
    config = make_config(
        (choose_settings(mine, {}) if as_config else choose_settings("keypoints", {"model": "agcn"}))[0]
    )
    assert (config.model, config.streams, config.network) == ("agcn", ["joint"], {"width": 48, "depth": 6})
    assert len(make_config(choose_settings("keypoints", {"model": "Funnel"}).settings).streams) == 4
