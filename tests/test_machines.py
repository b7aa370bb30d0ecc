"""Machines that are not this one, through stand-ins."""

import copy
import os
import shutil
import subprocess
import threading
import tomllib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from conftest import cli, command, need
from samples import TINY, untrained, write, write_motions

from skelgcn import InputError, devices
from skelgcn.devices import Hardware, choose_hardware
from skelgcn.models import compilation
from skelgcn.ops import temporal
from skelgcn.runtime import Runtime
from skelgcn.training.replay import Replayer


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    devices._device.cache_clear()
    yield
    devices._device.cache_clear()


def test_a_mac_computes_on_its_cpu_unless_told_otherwise(no_gpu, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_hardware(Runtime(), training=True).device.type == "cpu"


@pytest.mark.parametrize("model", ["stgcnpp", "msg3d", "ctrgcn"])
def test_mps_is_never_given_a_slice_to_convolve(monkeypatch, model):
    convolve, dense = temporal.F.conv2d, []

    def watched(x, *arguments):
        dense.append(x.is_contiguous(memory_format=torch.channels_last))
        return convolve(x, *arguments)

    monkeypatch.setattr(temporal.F, "conv2d", watched)
    with mock.patch.object(torch.Tensor, "is_mps", True):
        untrained(model).networks[0](torch.ones(2, 3, 8, 25, 2))
    assert dense and all(dense)


def test_an_nvidia_card_under_a_cpu_build_of_torch_says_what_to_install(no_gpu, tmp_path, monkeypatch):
    need(os.name == "posix", "needs a shell")
    write(tmp_path / "nvidia-smi", "#!/bin/sh\necho NVIDIA GeForce RTX 3060\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    outcome = cli("train", *TINY, "--epochs", 1, "--out", tmp_path / "run")
    assert outcome.code == 0 and outcome.err.count("cannot use the NVIDIA GeForce RTX 3060") == 1
    assert "pip uninstall torch" in outcome.err


@pytest.mark.parametrize("asked", [False, True])
def test_without_pythons_headers_only_automatic_compilation_falls_back(tmp_path, monkeypatch, asked):
    need(shutil.which("g++"), "needs a C++ compiler")
    refusal = 'case "$*" in *.cpp*) echo "Python.h: No such file" >&2; exit 1;; esac'
    script = f'#!/bin/sh\n{refusal}\nexec {shutil.which("g++")} "$@"\n'
    write(tmp_path / "g++", script).chmod(0o755)
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(compilation, "_has_failed", False)
    monkeypatch.setattr(compilation, "log", log := mock.Mock())
    torch.compiler.reset()
    plain, x = (
        untrained("stgcn", options={"depth": 2, "width": 9 + asked}).networks[0].train(),
        torch.randn(2, 3, 5, 25, 2),
    )
    network, hardware = copy.deepcopy(plain), Hardware(torch.device("cpu"), compile=True, must_compile=asked)
    with (
        torch._inductor.config.patch({"cpp.cxx": (str(tmp_path / "g++"),)}),
        compilation.fast_path([network], hardware),
    ):
        if asked:
            with pytest.raises(InputError, match="python3-dev"):
                network(x)
            return
        for _ in range(2):
            torch.testing.assert_close(network(x), plain(x))
    assert log.warning.call_count == 1


def test_a_graph_is_captured_without_registering_a_generator(monkeypatch):
    graph = mock.Mock(spec=["replay"])
    for name in ("Stream", "graph_pool_handle", "synchronize", "stream", "graph"):
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graph)
    replayer = Replayer(lambda x: 2 * x, [])
    assert [replayer(torch.ones(1)).item() for _ in range(4)] == [2] * 4
    assert graph.replay.call_count == 2


def test_a_mac_is_asked_for_its_camera_on_the_main_thread_and_waited_for(monkeypatch):
    sources = pytest.importorskip("skelgcn.live.sources", exc_type=ImportError)
    threads = []

    def start_capture(number):
        threads.append(threading.current_thread())
        return mock.Mock(isOpened=lambda: len(threads) > 3, read=lambda: (True, np.zeros((4, 4, 3), np.uint8)))

    monkeypatch.setattr(sources, "start_capture", start_capture)
    monkeypatch.setattr(sources.sys, "platform", "darwin")
    monkeypatch.setattr(sources.time, "sleep", lambda _: None)
    frames = sources.Source("0").frames()
    assert next(filter(None, frames)).size == (4, 4)
    frames.close()
    assert threads == [threading.main_thread()] * 4


def test_the_export_extra_brings_an_onnx_ir_that_can_resize_inputs():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    assert "onnx-ir>=0.1.13" in project["optional-dependencies"]["export"]


def test_no_command_looks_up_a_name_or_leaves_telemetry(data, unzipped, mediapipe_model, tmp_path):
    need(all(map(shutil.which, ("unshare", "strace"))), "needs unshare and strace")
    need(not subprocess.run(["unshare", "-rn", "true"]).returncode, "needs network namespaces")
    video, keypoints = unzipped("videos") / "own-videos/wave/P1T1.avi", write_motions(tmp_path / "raw")
    commands = [
        ("prepare", keypoints, "--layout", "portable17", "--out", "store"),
        ("train", "--data", "store", *TINY, "--epochs", 1, "--tensorboard", "--out", "run"),
        ("eval", "run", "--data", "store", "--report", "report"),
        ("export", "run", "--out", "model.onnx"),
        ("predict", video),
        ("demo", "--source", video, "--no-window", "--out", "demo.mp4"),
        ("record", "wave", "--source", video, "--no-window", "--seconds", 1, "--countdown", 0, "--out", "takes"),
        ("show", video, "--out", "shown.gif"),
        ("import", data / "ntu_ShiftGCN_joint_xsub.pt", "--model", "shiftgcn", "--dataset", "ntu60", "--out", "shift"),
    ]
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "SKELGCN_POSE_MODEL")} | {
        "HOME": str(home),
        "TMPDIR": str(home),
    }
    watch = [
        "unshare",
        "-rn",
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,sendto,sendmmsg",
        "-o",
        trace,
    ]
    for arguments in commands:
        subprocess.run([*watch, *command(*arguments)], cwd=tmp_path, env=environment, check=True, capture_output=True)
        assert "AF_INET" not in trace.read_text(), arguments
    left = [path.relative_to(home).parts[:2] for path in home.rglob("*") if path.is_file()]
    assert set(left) <= {(".cache", "skelgcn"), (".cache", "matplotlib")}
