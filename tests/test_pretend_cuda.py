"""The default CUDA path, on a pretend card."""

import shutil
import sys
from unittest import mock

import numpy as np
import pytest
import torch
from conftest import cli, need
from pretend_cuda import PretendProcess, build_guard
from pretend_cuda.device import Card
from samples import TINY, body, write, write_motions

import skelgcn
from skelgcn import devices
from skelgcn.config_files import read_config
from skelgcn.files import bundled
from skelgcn.inference.scoring import Scorer
from skelgcn.ops.graph import aggregate
from skelgcn.plugins import MODELS
from skelgcn.skeleton.layout import get_layout
from skelgcn.training.trainer import Trainer


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    if torch.version.cuda or sys.platform != "linux":
        pytest.skip("needs the CPU build of torch, on Linux")
    need(shutil.which("g++"), "needs a C++ compiler")
    with PretendProcess(build_guard(tmp_path_factory.mktemp("guard"))) as process:
        yield process


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    folder = write_motions(tmp_path_factory.mktemp("motions") / "raw")
    return skelgcn.prepare(folder, folder.with_name("store"), skelgcn.ReadOptions(layout="portable17")).store.folder


def strictly(*commands):
    """Each command's outcome, where neither a training step nor a batch of scoring may wait for the device."""
    devices._device.cache_clear()
    devices.has_bf16.cache_clear()
    step, score = Trainer.step, Scorer.score

    def strict_step(*arguments):
        with Card.current.never_waiting():
            return step(*arguments)

    def strict_score(*arguments, **named):
        with Card.current.never_waiting():
            return iter(list(score(*arguments, **named)))

    with mock.patch.object(Trainer, "step", strict_step), mock.patch.object(Scorer, "score", strict_score):
        return [cli(*command) for command in commands]


def planted(fault):
    x = torch.ones(3, device="cuda")
    with Card.current.never_waiting():
        {"mixed": lambda: x + torch.ones(3), "item": x.sum().item, "mask": lambda: x[x > 0], "copy": x.cpu}[fault]()


@pytest.mark.parametrize("fault", ["mixed", "item", "mask", "copy"])
def test_the_card_catches_planted_faults(card, fault):
    with pytest.raises(RuntimeError, match="both cuda:0 and the CPU" if fault == "mixed" else "waited"):
        card.run(planted, fault)


@pytest.mark.parametrize("model", MODELS.names)
def test_every_model_trains_resumes_evaluates_and_predicts(card, motions, tmp_path, model):
    run = tmp_path / "run"
    flags = ("--model", model, *TINY, "--preprocessing.people", 2, "--batch_size", 8, "--optimiser.averaging", 0.5)
    flags += ("--network.horizon", 2, "--network.link_frames", 3, "--optimiser.pretrain_epochs", 1) * (model == "asgcn")
    trained, resumed, scored, predicted = card.run(
        strictly,
        ("train", "--data", motions, *flags, "--epochs", 1, "--out", run),
        ("train", "--resume", "--epochs", 2, "--micro_batch", 4, "--out", run),
        ("eval", run, "--data", motions, "--samples", 2),
        ("predict", motions, "--checkpoint", run, "--device", "cuda"),
    )
    assert "on cuda:0, bf16" in trained.err and "Resuming after epoch 1" in resumed.err
    assert (trained.json["clips"], resumed.json["clips"], scored.json["clips"]) == (4, 4, 4)
    on_cpu = cli("predict", motions, "--checkpoint", run).json
    scores = [[clip["top"][0]["score"] for clip in clips] for clips in (predicted.json, on_cpu)]
    np.testing.assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize("model", ["stgcn", "agcn", "shiftgcn", "msg3d"])
def test_the_main_job_on_real_clips(card, ntu_store, tmp_path, model):
    flags = ("--data", ntu_store.folder, "--model", model, "--split", "ntu120-xsub", *TINY, "--epochs", 1)
    trained, scored = card.run(
        strictly, ("train", *flags, "--out", tmp_path / "run"), ("eval", tmp_path / "run", "--data", ntu_store.folder)
    )
    assert (scored.json["clips"], scored.json["top5"]) == (92, trained.json["top5"])


def test_the_default_model_labels_on_the_card(card, motions):
    clip = motions.with_name("raw") / "wave" / "ann" / "0.npy"
    (outcome,) = card.run(strictly, ("predict", clip, "--layout", "portable17", "--device", "cuda"))
    assert outcome.json["label"] == "wave"


def with_nvidia_smi(folder, *commands):
    write(folder / "nvidia-smi", "#!/bin/sh\necho Tesla V100\n").chmod(0o755)
    with mock.patch.dict("os.environ", PATH=str(folder)):
        return strictly(*commands)


def test_a_card_that_torch_has_no_kernels_for_is_explained(card, motions, tmp_path):
    flags = ("train", "--data", motions, *TINY, "--epochs", 1, "--out", tmp_path / "run")
    asked, unasked = card.run(with_nvidia_smi, tmp_path, (*flags, "--device", "cuda"), flags, has_kernels=False)
    assert "cannot use the Tesla V100" in asked.error and "pytorch.org/get-started" in asked.error
    assert unasked.err.count("Using the CPU") == 1 and "on cpu" in unasked.err and unasked.json["clips"] == 4


def test_running_out_of_memory_names_the_flag_that_cures_it(card, motions, tmp_path):
    flags = (
        "train",
        "--data",
        motions,
        *TINY,
        "--model",
        "stgcnpp",
        "--preprocessing.frames",
        2000,
        "--epochs",
        1,
        "--out",
        tmp_path / "run",
    )
    commands = (flags, (*flags, "--micro_batch", 4, "--resume"), ("eval", tmp_path / "run", "--data", motions))
    failed, cured, _ = card.run(strictly, *commands, gib=1, hidden_gib=0.93)
    assert failed.error.startswith("The device ran out of memory. Pass --micro_batch 4 --resume")
    assert "2 parts of 4 clips" in cured.err and cured.json["clips"] == 4


def gradient_shapes():
    adjacency = torch.ones(3, 25, 25, device="cuda", requires_grad=True)
    aggregate(torch.ones(2, 300, 25, 8, device="cuda"), adjacency).sum().backward()
    return Card.current.shapes


def test_the_adjacency_has_no_gradient_for_every_frame(card):
    assert max(np.prod(shape) for shape in card.run(gradient_shapes)) == 2 * 300 * 75 * 8


class StepTaken(Exception):
    pass


def peak_of_one_step(recipe, data, layout, out):
    step = Trainer.step

    def once(self, positions, *arguments):
        # Parts after the second only repeat it.
        self.parts, positions = min(self.parts, 2), np.concatenate(np.array_split(positions, self.parts)[:2])
        step(self, positions, *arguments)
        raise StepTaken(self.examples.batch_size, Card.current.peak)

    devices.has_bf16.cache_clear()
    with (
        mock.patch.object(Trainer, "step", once),
        mock.patch.object(devices, "_device", lambda _: torch.device("cuda:0")),
    ):
        settings = {"split": "all", "min_epoch_clips": 256, "compile": False, "optimiser": {"pretrain_epochs": 0}}
        with pytest.raises(StepTaken) as taken:
            skelgcn.train(recipe, data=data, layout=layout, out=out, **settings)
    return taken.value.args


def distinct_recipes():
    """NTU120's recipes differ from NTU60's only in their split and schedule, and `fine-tune` is only a schedule."""
    names = (path.relative_to(bundled("configs")).with_suffix("") for path in bundled("configs").rglob("*.yaml"))
    return sorted(name.as_posix() for name in names if name.parts[0] != "ntu120" and name.name != "fine-tune")


@pytest.mark.parametrize("recipe", distinct_recipes())
def test_every_recipe_fits_12_gib_in_fp32_with_two_people_in_every_clip(card, tmp_path, recipe):
    layouts = {"kinetics": "openpose18", "ucla": "ucla20", "videos": "portable17", "default-model": "portable17"}
    layout = get_layout(layouts.get(recipe.partition("/")[0], "ntu25"))
    for name in "ab":
        poses = np.stack([body(300, seed, joints=len(layout)) for seed in (0, 1)], axis=1)
        (tmp_path / "raw" / name).mkdir(parents=True)
        np.save(tmp_path / "raw" / name / "0.npy", np.abs(poses) / 4)
    arguments = (recipe, tmp_path / "raw", layout.name, tmp_path / "run")
    # Half a GiB of the twelve goes to CUDA itself.
    batch, peak = card.run(peak_of_one_step, *arguments, gib=11.5, capability=(7, 5), computes=False)
    assert batch == read_config(recipe).get("batch_size", 64)
    assert peak < 11 * 2**30
