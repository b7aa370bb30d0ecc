"""The exported page in Chromium, with a fake camera that plays a real video."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from conftest import cli
from live_hosts import python_ticks, raw_frames
from playwright.sync_api import expect, sync_playwright
from samples import write

import skelgcn
from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.web import packages

cv2 = pytest.importorskip("cv2", exc_type=ImportError)

from skelgcn.live.writer import VideoWriter  # noqa: E402
from skelgcn.pose.video import read_video  # noqa: E402

expect.set_options(timeout=120_000)
MARKUP = "<b>stride & 'go'"


@pytest.fixture(scope="module")
def videos(unzipped):
    return unzipped("videos")


@pytest.fixture(scope="module")
def root(tmp_path_factory, web_packages):
    root = tmp_path_factory.mktemp("web")
    write(root / "apps" / "default" / "mine.txt", "kept")
    assert cli("export", "--web", root / "apps" / "default").code == 0
    return root


@pytest.fixture(scope="module")
def server(root):
    handler = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=root)) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def visit(chromium, server):
    @contextmanager
    def visit(app, *flags):
        flags = [*chromium[1], "--enable-unsafe-swiftshader", *flags]
        with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium[0], args=flags) as browser:
            page, requests, errors = browser.new_page(), [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("pageerror", errors.append)
            page.goto(f"{server}/apps/{app}/")
            yield page
        assert errors == []
        assert [url for url in requests if not url.removeprefix("blob:").startswith(f"{server}/")] == []

    return visit


def camera(video, folder):
    write(folder / "camera.mjpeg", b"".join(cv2.imencode(".jpg", f.image)[1].tobytes() for f in read_video(video)))
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    return [*flags, f"--use-file-for-fake-video-capture={folder / 'camera.mjpeg'}"]


def is_in_state(page, state):
    expect(page.locator("body")).to_have_attribute("data-state", state)


def test_the_camera_is_labelled_and_nothing_may_leave(visit, videos, server, tmp_path):
    with visit("default", *camera(videos / "own-videos/wave/P1T1.avi", tmp_path)) as page:
        expect(page.locator("#events")).to_contain_text("wave")
        assert page.evaluate("skeleton.getContext('2d').getImageData(0, 0, 640, 480).data.some(Boolean)")
        # The same server under another name is another origin.
        blocked = """(url) => new Promise((resolve) => {
            document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
            fetch(url, {mode: "no-cors"}).then(() => resolve("sent"), () => {}); })"""
        assert page.evaluate(blocked, server.replace("127.0.0.1", "localhost")) == "connect-src"


def test_an_added_class_is_labelled_and_its_name_stays_text(visit, videos, root, tmp_path):
    takes = sorted((videos / "own-videos" / "arms forward").glob("*.avi"))
    for take in takes[:2]:
        write(tmp_path / "takes" / "new" / take.name, take.read_bytes())
    assert cli("train", "--init", "default", "--add", "--data", tmp_path / "takes", "--out", tmp_path / "run").code == 0
    checkpoint = Checkpoint.load(tmp_path / "run" / "model.safetensors")
    checkpoint.spec.classes[-1] = MARKUP
    checkpoint.save(tmp_path / "model")
    assert cli("export", tmp_path / "model", "--web", root / "apps" / "added").code == 0
    with visit("added", *camera(takes[2], tmp_path)) as page:
        expect(page.locator("#events")).to_contain_text(MARKUP)
        expect(page.locator("#classes")).to_contain_text(MARKUP)


def test_the_module_agrees_with_python_on_a_clock_that_has_run_for_a_day(visit, unzipped):
    script = """async ([frames, size]) => {
        const step = await (await import("./skelgcn.js")).createLiveStep(), readings = [];
        for (const [time, keypoints] of frames) readings.push(await step.update(86400 + time, keypoints, size));
        return readings; }"""
    with visit("default", "--disable-3d-apis") as page:
        is_in_state(page, "webgl")
        for file in sorted(unzipped("webcam-poses").rglob("*.npz"))[::30]:
            poses = skelgcn.read(file)
            frames = [(time, own if own is None else own.tolist()) for time, own in raw_frames(poses)]
            readings = page.evaluate(script, [frames, list(poses.space.size)])
            ticks = {np.searchsorted(poses.times, tick[0] - 1e-6): tick for tick in python_ticks(skelgcn.load(), poses)}
            found = [(readings[frame]["label"], readings[frame]["repetitions"]) for frame in ticks]
            assert found and found == [tick[1:3] for tick in ticks.values()], file


def test_without_a_camera_a_video_file_is_labelled(visit, videos, tmp_path):
    wave = list(read_video(videos / "own-videos/wave/P1T1.avi"))
    with VideoWriter(tmp_path / "wave.webm") as writer:
        for frame in wave:
            writer.write(frame)
        writer.write(wave[-1]._replace(time=wave[-1].time + 0.1, image=0 * wave[-1].image))
        writer.write(wave[-1]._replace(time=wave[-1].time + 1, image=0 * wave[-1].image))
    with visit("default", "--use-fake-device-for-media-stream=device-count=0") as page:
        is_in_state(page, "missing")
        page.set_input_files("#file", write(tmp_path / "notes.mp4", "no video"))
        is_in_state(page, "unplayable")
        page.evaluate("video.defaultPlaybackRate = 0.25")  # So that a busy machine misses nothing.
        page.set_input_files("#file", tmp_path / "wave.webm")
        expect(page.locator("#events")).to_contain_text("wave")
        is_in_state(page, "nobody")


def test_a_refused_camera_is_explained(visit):
    with visit("default", "--use-fake-device-for-media-stream", "--deny-permission-prompts") as page:
        is_in_state(page, "refused")


def test_the_folder_keeps_other_files_and_names_the_licences(root):
    assert (root / "apps/default/mine.txt").read_text() == "kept"
    assert "onnxruntime-web 1.31.1: MIT" in (root / "apps/default/NOTICE.txt").read_text()
    assert "--overwrite" in cli("export", "--web", root / "apps/default").error


def test_a_changed_or_absent_package_is_refused_and_nothing_is_left(web_packages, tmp_path, monkeypatch):
    monkeypatch.setitem(packages.PACKAGES[0].files, "vision_bundle.mjs", "0" * 64)
    assert "expected checksum" in cli("export", "--web", tmp_path / "site").error
    monkeypatch.setenv("SKELGCN_WEB_PACKAGES", str(tmp_path))
    assert "npm pack @mediapipe/tasks-vision@0.10.35" in cli("export", "--web", tmp_path / "site").error
    assert list(tmp_path.iterdir()) == []
