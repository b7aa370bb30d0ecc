"""The manual's new format, stage and model, each as one file in a copy of the package."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from samples import TINY, write, write_motions

import skelgcn
from skelgcn.files import bundled

SCRIPT = """
import json, sys, torch, skelgcn
from skelgcn.cli.main import main
from skelgcn.transforms.batches import pad_batch
from skelgcn.transforms.takes import whole_clip

main(sys.argv[1:])
checkpoint = skelgcn.load("run").checkpoint
poses = skelgcn.read("raw/wave/ann/0.spaced", "portable17")
(x,) = checkpoint.inputs(pad_batch([whole_clip(poses, checkpoint.spec.adapter)], torch.device("cpu")).clips)
print(json.dumps([type(checkpoint.networks[0]).__name__, x.abs().max().item(), poses.coordinates[:, 0].tolist()]))
"""


def test_a_format_a_stage_and_a_model_are_one_new_file_each(tmp_path):
    for folder in (Path(skelgcn.__file__).parent, bundled("configs"), bundled("checkpoints")):
        shutil.copytree(folder, tmp_path / folder.name)
    manual = (Path(__file__).parent.parent / "docs" / "architecture.md").read_text("utf-8")
    files = re.findall(r"^```python\n# (\S+)\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    assert len(files) == 3
    for name, text in files:
        write(tmp_path / name, text)
    expected = np.load(write_motions(tmp_path / "raw") / "wave" / "ann" / "0.npy")
    for array in list(tmp_path.glob("raw/*/*/*.npy")):
        np.savetxt(array.with_suffix(".spaced"), np.load(array).reshape(-1, 51), header="poses")
        array.unlink()
    flags = "--data raw --layout portable17 --preprocessing.normalisation body+clipped --model linear --streams joint"
    command = [sys.executable, "-c", SCRIPT, "train", *flags.split(), *map(str, TINY), "--epochs=1", "--out=run"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    network, largest, coordinates = json.loads(finished.stdout.splitlines()[-1])
    assert (network, largest) == ("Linear", 1)
    np.testing.assert_array_equal(coordinates, expected)
