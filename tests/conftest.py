import contextlib
import html
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import HealthCheck, settings

from skelgcn.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


def need(present, reason):
    """Skip on a user's machine. CI installs everything, so there it is a failure."""
    if not present:
        (pytest.fail if os.environ.get("SKELGCN_NO_SKIPS") else pytest.skip)(reason)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKELGCN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("SKELGCN_TEST_DATA")
    need(folder and Path(folder).is_dir(), "needs real data: set SKELGCN_TEST_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def unzipped(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("unzipped")

    def unzip(name):
        if not (root / name).exists():
            with zipfile.ZipFile(data / f"{name}.zip") as archive:
                archive.extractall(root / name)
        return root / name

    return unzip


@pytest.fixture(scope="session")
def ntu_store(data, tmp_path_factory):
    from skelgcn import prepare

    return prepare(data / "ntu.zip", tmp_path_factory.mktemp("ntu") / "store").store


@pytest.fixture
def released(tmp_path):
    """A copy of the files that release 0.1.0 wrote."""
    return shutil.copytree(Path(__file__).with_name("released") / "0.1.0", tmp_path / "released")


@pytest.fixture(scope="session")
def mediapipe_model():
    need(find_spec("mediapipe") and os.environ.get("SKELGCN_POSE_MODEL"), "needs a pose model: set SKELGCN_POSE_MODEL")


@pytest.fixture(scope="session")
def triton_device():
    need(find_spec("triton"), "needs Triton")
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture
def display():
    need(shutil.which("Xvfb") and shutil.which("xdotool"), "needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture
def browser(chromium, tmp_path):
    """A function that gives what a page's script has put in `document.body.dataset.probe`, as JSON."""
    program, flags = (
        chromium[0],
        [*chromium[1], "--headless", "--disable-gpu", f"--user-data-dir={tmp_path / 'profile'}"],
    )

    def probe(page):
        arguments = [program, *flags, "--virtual-time-budget=1000", "--dump-dom", page.as_uri()]
        dom = subprocess.run(arguments, capture_output=True, text=True, timeout=120).stdout
        return json.loads(html.unescape(re.search(r'data-probe="(.*?)"', dom)[1]))

    return probe


@pytest.fixture(scope="session")
def web_packages(mediapipe_model):
    need(os.environ.get("SKELGCN_WEB_PACKAGES"), "needs the page's libraries: set SKELGCN_WEB_PACKAGES")


@pytest.fixture(scope="session")
def chromium():
    """The program, and the flags that keep it off the network."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    need(program, "needs Chromium")
    flags = ["--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
    return program, [*flags, "--disable-sync", *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        assert self.code == 1, self.out
        return self.err.rpartition("error: ")[2]


def cli(*arguments):
    """Run a command in this process. A traceback fails the test."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([*map(str, arguments), "--json"])
        except SystemExit as stop:
            code = stop.code
    return Outcome(code, out.getvalue(), err.getvalue())


def command(*arguments):
    """The same as a process of its own."""
    return [sys.executable, "-m", "skelgcn", *map(str, arguments)]


def on_two_ranks(*arguments, cwd=None):
    """What `torchrun --nproc-per-node 2 ARGUMENTS` prints."""
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    finished = subprocess.run([*launch, *map(str, arguments)], capture_output=True, text=True, timeout=400, cwd=cwd)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@contextlib.contextmanager
def running(*arguments, env=None):
    """A command that Ctrl-C reaches, even when the tests run as a background job, and that never outlives its test."""
    need(os.name == "posix", "needs POSIX signals")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command(*arguments), env=env, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()
