"""Every example in the README and the manual runs, on stand-ins for the files that it names."""

import re
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import cli, on_two_ranks
from reference_weights import read_reference, reference_weights
from samples import body, skeleton_text, write, write_motions

import skelgcn
from skelgcn.skeleton import synthetic

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# What is put after a documented command to make it quick, or to do without a screen.
QUICK = "--epochs 1 --min_epoch_clips 0 --device cpu --overwrite"
NARROW = "--network.width 12 --network.depth 1 --preprocessing.frames 8"
ADDED = {
    "compare": "--seeds 1 --epochs 1 --min_epoch_clips 0 --preprocessing.frames 8",
    "demo": "--no-window",
    "record": "--no-window --takes 2 --seconds 1 --countdown 0",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    """The page's own commands, as lists of words. Installing is CI's part, and `...` marks a pattern."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if "..." not in line]
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[:2] in (["python", "demo.py"], ["python", "train.py"]):
            yield ["skelgcn", words[1].removesuffix(".py"), *words[2:]]
        elif words[:1] in (["skelgcn"], ["torchrun"]):
            yield words


def write_ntu_zip(path, actions):
    with zipfile.ZipFile(path, "w") as archive:
        for seed, (action, place) in enumerate((a, p) for a in actions for p in ("C001P003", "C002P001", "C003P001")):
            archive.writestr(f"S001{place}R001A{action:03}.skeleton", skeleton_text([{1: p} for p in body(14, seed)]))


@pytest.fixture
def desk(data, unzipped, mediapipe_model, tmp_path, monkeypatch):
    """A folder with each file that the examples name."""
    monkeypatch.chdir(tmp_path)
    wave = unzipped("videos") / "own-videos" / "wave" / "P1T1.avi"
    for name in ("video.mp4", "talk.mp4", "holiday.mp4", "clip.mp4"):
        shutil.copy(wave, name)
    write_ntu_zip("nturgbd_skeletons_s001_to_s017.zip", (1, 2))
    write_ntu_zip("nturgbd_skeletons_s018_to_s032.zip", (61,))
    for name in ("NTU_RGBD", "NTU_RGBD120"):
        write(tmp_path / f"{name}_samples_with_missing_skeletons.txt", "S001C003P001R001A002\n")
    write(tmp_path / "S001C001P001R001A001.skeleton", skeleton_text([{1: pose} for pose in body(9)]))
    with zipfile.ZipFile(data / "nw-ucla.zip") as whole, zipfile.ZipFile("nw-ucla.zip", "w") as part:
        for name in whole.namelist()[::23]:
            part.writestr(name, whole.read(name))
    shutil.copy(data / "ntu120_ShiftGCN_joint_xsub.pt", tmp_path)
    write(tmp_path / "mine.py", blocks(ROOT / "docs" / "research.md", "python")[0])
    return tmp_path


def run(words):
    if words[0] == "torchrun":
        on_two_ranks(*words[3:], *QUICK.split(), *NARROW.split())
        return
    name, *arguments = words[1:]
    if "--web" in arguments or "--live" in arguments:  # test_web.py and test_live_export.py run these, which are slow.
        return
    if name in ("demo", "record") and not any(word.endswith(".mp4") for word in arguments[:2]):
        # A file stands in for the camera or the stream.
        arguments = [word for word in arguments if word != "--source" and "://" not in word] + ["--source", "video.mp4"]
    if "-" in arguments:
        arguments[arguments.index("-")] = "events.jsonl"
    added = f"{QUICK} {'' if '--init' in arguments else NARROW}" if name == "train" else ADDED.get(name, "")
    outcome = cli(name, *arguments, *added.split())
    assert outcome.code == 0, f"{shlex.join(words)}\n{outcome.err}"


def coco_stgcnpp_weights(path):
    weights = {key: tensor.float() for key, tensor in reference_weights(read_reference("stgcnpp-ntu")).items()}
    for key, tensor in weights.items():
        weights[key] = tensor[:51] if "data_bn" in key else tensor[:, :17, :17] if key.endswith(".A") else tensor
    torch.save(weights, path)


# What a page takes for granted from the pages before it.
BEFORE = {
    "training.md": [
        "skelgcn prepare nturgbd_skeletons_s001_to_s017.zip --out stores/ntu",
        "skelgcn import ntu120_ShiftGCN_joint_xsub.pt --model shiftgcn --dataset ntu120 --out shift.safetensors",
    ],
    "deployment.md": ["skelgcn train --data gestures --layout portable17 --out runs/gestures"],
}
PLACEHOLDERS = {"MODEL": "stgcn", "SAMPLE": "nturgbd_skeletons_s001_to_s017.zip"}


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.name)
def test_the_commands_run(desk, page):
    if page.name == "deployment.md":
        write_motions(desk / "gestures")
    if page.name == "models.md":
        coco_stgcnpp_weights(desk / "epoch_16.pth")
    for words in [*map(shlex.split, BEFORE.get(page.name, [])), *commands(page)]:
        run([PLACEHOLDERS.get(word, word) for word in words])


def test_the_python_examples_run(desk, unzipped, capsys):
    saved = np.load(next((unzipped("webcam-poses") / "squat").glob("*.npz")))
    world, image = saved["world"].astype(float), saved["image"].astype(float)
    names = {"skelgcn": skelgcn, "poses": world, "seconds": 0.0, "width": 640, "height": 480}
    names |= {"my_estimator": lambda: zip(np.arange(len(world)) / 30, world, strict=True)}
    names |= {"image": image[0], "world": world[0]}
    assert cli("export", "default", "--out", "model.onnx").code == 0
    wave = synthetic.generate("wave", 0, seconds=2, turn=0.2).coordinates[:, 0]
    np.save("clip.npy", wave * [-200, -200, 0] + [320, 240, 1])
    for example in (example for page in PAGES for example in blocks(page, "python")):
        exec(example, names)
    printed = capsys.readouterr().out.splitlines()
    onnx_answer = names["about"]["classes"][names["logits"].argmax()]
    assert (printed[0].split()[0], names["summary"].label, onnx_answer) == ("wave", "squat", "wave")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_suit_windows_powershell_5(page):
    """It has no `&&` and no backslash to continue a line. A command that needs either has a twin of its own."""
    unix_only = [block for block in blocks(page, "sh") if re.search(r"&&|\\$|^source ", block, re.MULTILINE)]
    twins = blocks(page, "powershell")
    assert len(unix_only) == len(twins)
    for block, twin in zip(unix_only, twins, strict=True):
        assert twin == block.replace("python3", "py").replace(".venv/bin/", ".venv\\Scripts\\").replace(" &&", ";")
