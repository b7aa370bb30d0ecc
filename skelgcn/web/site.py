"""Writing the page, its libraries and its two models into one folder."""

import shutil
from pathlib import Path

import orjson

from skelgcn.errors import InputError
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.export import licence_of
from skelgcn.inference.live_export import export_live
from skelgcn.inference.spec import ModelSpec
from skelgcn.outputs import claim_files
from skelgcn.pose.landmarks import LAYOUT
from skelgcn.pose.model_file import pose_model
from skelgcn.skeleton.picture import drawn_lines
from skelgcn.web.packages import PACKAGES, library_files

_PAGE = Path(__file__).with_name("page")
_LICENCE_TEXTS = {
    "Apache-2.0": "https://www.apache.org/licenses/LICENSE-2.0",
    "MIT": "https://opensource.org/license/mit",
}


def export_site(ensemble: Ensemble, spec: ModelSpec, only: list[str], folder: Path, overwrite: bool) -> float:
    """Other files in the folder are left alone. Returns the graph's largest difference from PyTorch."""
    if spec.space == "world":
        raise InputError(
            "A page needs a model of picture coordinates, and this one reads 3-D poses. "
            "Train one with --init default, or pass --live for a host that has such poses."
        )
    page = [path.name for path in _PAGE.iterdir()]
    names = [*page, "skelgcn", "NOTICE.txt"]
    with claim_files(folder, names, overwrite) as scratch:
        for name in page:
            shutil.copyfile(_PAGE / name, scratch / name)
        parts = scratch / "skelgcn"
        parts.mkdir()
        shutil.copyfile(pose_model(), parts / "pose.task")
        for name, content in library_files().items():
            (parts / name).write_bytes(content)
        # The nose stands for the face.
        face = range(1, LAYOUT.index("left_shoulder"))
        lines = [line for line in drawn_lines(LAYOUT) if not set(line) & set(face)]
        (parts / "lines.json").write_bytes(orjson.dumps(lines))
        (scratch / "NOTICE.txt").write_text(_notice(licence_of(ensemble)), "utf-8")
        return export_live(ensemble, spec, LAYOUT, only, parts / "live.onnx")


def _notice(weights_licence: str | None) -> str:
    lines = ["The folder skelgcn/ holds these works of others, unchanged.", ""]
    for package in PACKAGES:
        lines.append(f"{package.name} {package.version}: {package.licence}, {_LICENCE_TEXTS[package.licence]}")
    lines += [f"pose.task, Google's MediaPipe pose model: Apache-2.0, {_LICENCE_TEXTS['Apache-2.0']}", ""]
    lines.append("MediaPipe is copyright Google LLC, and ONNX Runtime is copyright Microsoft Corporation.")
    lines.append(f"live.onnx: {weights_licence or 'the terms of the data that it was trained on apply.'}")
    return "\n".join(lines) + "\n"
