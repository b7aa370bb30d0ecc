import subprocess
import sys
from pathlib import Path

import pytest
from conftest import cli

from skelgcn.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent


def modules_after(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
        ).stdout.split()
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_help_needs_no_torch(name):
    modules = modules_after(f"from skelgcn.cli.main import main; main(['{name}', '--help'])")
    assert "--json" in modules and not {"torch", "numpy"} & modules


def test_training_needs_no_video_or_onnx_library_and_preparing_no_torch():
    assert not {"mediapipe", "cv2", "onnx", "onnxruntime"} & modules_after("from skelgcn import train")
    assert "torch" not in modules_after("from skelgcn import prepare")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trian"], "Unknown command 'trian'"),
        (["train", "--epochs", "many"], "epochs"),
        (["train", "--data", "nowhere"], "nowhere does not exist"),
        (["train", "--device", "abacus"], "Device 'abacus'"),
        (["eval", "nothing", "--data", "synthetic"], "no checkpoint 'nothing'"),
        (["predict", "nowhere.mp4"], "nowhere.mp4 does not exist"),
        (["prepare", "somewhere"], "out"),
    ],
)
def test_mistakes_are_short_messages(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    message = cli(*arguments).error
    assert cause in message and len(message) < 400
    assert list(tmp_path.iterdir()) == []
