"""Every command that writes, on a full disk, killed while it writes, and aimed at its own input."""

import multiprocessing
import os
import signal
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from conftest import cli, need
from samples import TINY, performance, untrained, write_motions

from skelgcn.outputs import claim

CLIP = ("clip.npy", "--layout", "portable17")
CAMERA = ("--source", "video.mp4", "--no-window")
COMMANDS = {
    "prepare": ("prepare", "raw", "--layout", "portable17", "--out", "out/store"),
    "train": ("train", "--data", "raw", "--layout", "portable17", *TINY, "--epochs", 1, "--out", "out/run"),
    "report": ("eval", "model", "--data", "raw", "--layout", "portable17", "--split", "all", "--report", "out/report"),
    "predict": ("predict", *CLIP, "--segments", "out/segments.csv"),
    "demo": ("demo", *CAMERA, "--out", "out/demo.mp4"),
    "events": ("demo", *CAMERA, "--events", "out/events.jsonl"),
    "record": ("record", "wave", *CAMERA, "--takes", 1, "--seconds", 0.1, "--countdown", 0, "--out", "out"),
    "gif": ("show", *CLIP, "--out", "out/clip.gif"),
    "webm": ("show", *CLIP, "--out", "out/clip.webm"),
    "import": ("import", "joint_xsub.pt", "--model", "shiftgcn", "--dataset", "ntu60", "--out", "out/shift"),
    "export": ("export", "model", "--out", "out/model.onnx"),
    "web": ("export", "model", "--web", "out/site"),
    "compare": (
        "compare",
        "--models",
        "stgcn",
        "--data",
        "raw",
        "--layout",
        "portable17",
        *TINY,
        "--epochs",
        1,
        "--out",
        "out",
    ),
}


@pytest.fixture
def desk(data, unzipped, web_packages, tmp_path, monkeypatch):
    from skelgcn.live.writer import VideoWriter
    from skelgcn.pose.video import read_video

    monkeypatch.chdir(tmp_path)
    write_motions(Path("raw"), takes=1)
    np.save("clip.npy", performance("wave", rest=0, seconds=0.3))
    recipe = {"people": 1, "normalisation": "framed"}
    untrained(layout="portable17", classes=["squat", "wave"], options={"depth": 1}, **recipe).save("model")
    Path("joint_xsub.pt").write_bytes((data / "ntu_ShiftGCN_joint_xsub.pt").read_bytes())
    with VideoWriter(Path("video.mp4")) as writer:
        for frame in list(read_video(unzipped("videos") / "own-videos/wave/P1T1.avi"))[:6]:
            writer.write(frame)


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def without_room(arguments, is_killed):
    """No file may grow past 32 bytes. The system then fails the write, or kills the writer in the middle of it."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (32, 32))
    outcome = cli(*arguments)
    os._exit(0 if outcome.code == 1 and "Errno" not in outcome.error else 9)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_or_a_kill_costs_nothing_and_the_next_run_tidies_up(desk, name):
    need(os.name == "posix", "needs limits on the size of files")
    assert cli(*COMMANDS[name]).code == 0
    before, again = contents(), COMMANDS[name]
    if name not in ("record", "compare"):  # They add takes, and go on with runs.
        assert "--overwrite" in cli(*again).error
        again = (*again, "--overwrite")
    # A server that has already imported the libraries forks each writer.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["skelgcn.training.run", "torch._dynamo", "onnxscript", "mediapipe", "pytest"])
    for is_killed in (False, True):
        with mock.patch.dict(os.environ, PYTHONDONTWRITEBYTECODE="1"):
            writer = processes.Process(target=without_room, args=(again, is_killed))
            writer.start()
        writer.join()
        assert writer.exitcode == (-signal.SIGXFSZ if is_killed else 0)
        assert before.items() <= contents().items()
    assert cli(*again).code == 0
    assert contents().keys() - before.keys() == ({Path("out/wave/me/take-002.mp4")} if name == "record" else set())


@pytest.mark.parametrize(
    "arguments",
    [
        ("show", "video.mp4", "--out", "video.mp4"),
        ("demo", *CAMERA, "--out", "video.mp4"),
        ("demo", *CAMERA, "--events", "./video.mp4"),
        ("predict", *CLIP, "--segments", "clip.npy"),
        ("export", "model", "--out", "model"),
        ("import", "joint_xsub.pt", "--model", "shiftgcn", "--dataset", "ntu60", "--out", "joint_xsub.pt"),
    ],
)
def test_no_command_replaces_its_input(desk, arguments):
    before = contents(".")
    assert "is an input of this command" in cli(*arguments, "--overwrite").error
    assert contents(".") == before


def test_two_commands_cannot_claim_one_file(desk):
    with claim(Path("clip.gif")):
        assert "Another command is writing clip.gif" in cli("show", *CLIP, "--out", "clip.gif").error


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".webm"])
def test_a_video_that_does_not_read_back_replaces_nothing(desk, monkeypatch, suffix):
    Path(f"old{suffix}").write_text("good")
    monkeypatch.setattr("skelgcn.live.writer._frames_in", lambda path: 2)
    assert "could not be written whole" in cli("show", *CLIP, "--out", f"old{suffix}", "--overwrite").error
    assert Path(f"old{suffix}").read_text() == "good"
