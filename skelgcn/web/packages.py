"""The files of two JavaScript packages that the page needs, unchanged but for their names."""

import hashlib
import os
import tarfile
from pathlib import Path
from typing import NamedTuple

from skelgcn.errors import InputError, blame
from skelgcn.files import download


class Package(NamedTuple):
    name: str
    version: str
    licence: str
    files: dict[str, str]
    """The SHA-256 of each."""

    @property
    def archive(self) -> str:
        """As `npm pack` names it."""
        return f"{self.name.lstrip('@').replace('/', '-')}-{self.version}.tgz"


PACKAGES = [
    Package(
        "@mediapipe/tasks-vision",
        "0.10.35",  # From 1.0 on, it reports usage to Google.
        "Apache-2.0",
        {
            "vision_bundle.mjs": "55d7ab624fbb70dcc5adc4ae6d7ea9cfcb569139d3dbfbf2b1deafcb966bc0fe",
            "wasm/vision_wasm_internal.js": "e7fd9858e8e8f221d9b96eddc11f8e077f263e0b7bbd79d3cbe882b134274f8c",
            "wasm/vision_wasm_internal.wasm": "6a5c64584c2ab61c763b6e204afbdbc7ce1caf7f5216187322bca8df94f646bc",
        },
    ),
    Package(
        "onnxruntime-web",
        "1.31.1",
        "MIT",
        {
            "dist/ort.wasm.bundle.min.mjs": "51bd7168175767324ab0acfcfc4ca94a096a3826e3ebac9ccc4f195eb865f8dd",
            "dist/ort-wasm-simd-threaded.wasm": "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",
        },
    ),
]


def library_files() -> dict[str, bytes]:
    """Some servers send .mjs as plain text, which browsers refuse to run, so those become .js."""
    return {
        Path(file).name.replace(".mjs", ".js"): _read(package, file) for package in PACKAGES for file in package.files
    }


def _read(package: Package, file: str) -> bytes:
    if not (folder := os.environ.get("SKELGCN_WEB_PACKAGES")):
        url = f"https://cdn.jsdelivr.net/npm/{package.name}@{package.version}/{file}"
        notice = f"{file} of {package.name} ({package.licence}; SKELGCN_WEB_PACKAGES can name a copy instead)"
        return download(url, f"{package.version}-{Path(file).name}", [package.files[file]], notice).read_bytes()
    archive, remedy = Path(folder, package.archive), f"Run `npm pack {package.name}@{package.version}` in {folder}."
    if not archive.is_file():
        raise InputError(f"SKELGCN_WEB_PACKAGES names a folder without {package.archive}. {remedy}")
    with blame(archive, "that package", remedy), tarfile.open(archive) as members:
        member = members.extractfile(f"package/{file}")
        content = member.read() if member else b""
    if hashlib.sha256(content).hexdigest() != package.files[file]:
        raise InputError(f"{archive}: its {file} does not have the expected checksum. {remedy}")
    return content
