"""Real MediaPipe, real videos, a real window and a real stream."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from conftest import cli, command, running
from PIL import ImageGrab
from samples import untrained, write

import skelgcn
from skelgcn import InputError
from skelgcn.files import download

cv2 = pytest.importorskip("cv2", exc_type=ImportError)

from skelgcn.inference.answers import Candidate, Reading  # noqa: E402
from skelgcn.live import drawing, overlay, sources  # noqa: E402
from skelgcn.live.writer import VideoWriter  # noqa: E402
from skelgcn.pose.estimator import PoseEstimator  # noqa: E402
from skelgcn.pose.video import Frame, read_video  # noqa: E402


@pytest.fixture(scope="module")
def videos(unzipped, mediapipe_model):
    return unzipped("videos")


@pytest.fixture
def wave(videos):
    return videos / "own-videos" / "wave" / "P1T1.avi"


@pytest.fixture
def ntu_weights(data):
    shutil.copy(data / "ntu_ShiftGCN_joint_xsub.pt", os.environ["SKELGCN_CACHE"])
    return "shiftgcn-ntu60"


@contextmanager
def serve(respond):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            try:
                respond(self)
            except ConnectionError:
                return

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/camera.mjpg"
        server.shutdown()


def mjpeg(video, repeats=1, stall_at=None):
    pictures = [cv2.imencode(".jpg", frame.image)[1].tobytes() for frame in read_video(video)]

    def respond(handler):
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        handler.end_headers()
        for index, picture in enumerate(pictures * repeats):
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
            handler.wfile.write(head.encode() + picture + b"\r\n")
            time.sleep(1.5 if index == stall_at else 1 / 30)

    return serve(respond)


def test_a_file_loses_no_frame_and_the_demo_agrees_with_predict(wave, tmp_path):
    result = cli(
        "demo", "--source", wave, "--no-window", "--out", tmp_path / "out é.mp4", "--events", tmp_path / "events"
    ).json
    originals, annotated = list(read_video(wave)), list(read_video(tmp_path / "out é.mp4"))
    assert result["frames"] == len(annotated) == len(originals)
    # `predict` scores windows in batches, which rounds differently.
    expected = [own | {"score": pytest.approx(own["score"], abs=1e-5)} for own in cli("predict", wave).json["segments"]]
    assert (result["label"], result["segments"]) == ("wave", expected)
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    left, top, right, bottom = next(event["box"] for event in events if event["label"] == "wave")
    assert 0 <= left < 320 < right <= 640 and 0 <= top < 240 < bottom <= 480
    assert max(event["repetitions"] for event in events) == result["repetitions"]
    saved, original = annotated[40].image[:480].astype(int), originals[40].image
    assert np.abs(saved - original).mean() < np.abs(saved - original[:, ::-1]).mean() / 2, "the file is not mirrored"
    assert "--overwrite" in cli("demo", "--source", wave, "--no-window", "--out", tmp_path / "out é.mp4").error


def test_a_portrait_phone_video_is_read_upright(wave, tmp_path):
    with VideoWriter(tmp_path / "phone.mp4") as writer:
        for frame in read_video(wave):
            writer.write(Frame(frame.time, cv2.rotate(frame.image, cv2.ROTATE_90_COUNTERCLOCKWISE)))
    content = bytearray((tmp_path / "phone.mp4").read_bytes())
    matrix = content.index(b"tkhd") + 44  # Phones record sideways, and note the turn in the track's header.
    content[matrix : matrix + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()
    assert next(read_video(write(tmp_path / "PHONE.MOV", content))).size == (640, 480)
    assert cli("predict", tmp_path / "PHONE.MOV").json["label"] == "wave"


def test_walking_out_of_view_is_no_person(videos, tmp_path):
    assert (
        cli(
            "demo", "--source", videos / "kth-walk-in-and-out.avi", "--no-window", "--events", tmp_path / "events"
        ).json["label"]
        == "walk"
    )
    labels = [json.loads(line)["label"] for line in (tmp_path / "events").read_text().splitlines()]
    assert "no person" in labels[labels.index("walk") :]


def test_kinect_weights_work_on_video(videos, ntu_weights):
    hug = cli("predict", videos / "ntu-hug.mp4", "--people", 2, "--checkpoint", ntu_weights).json
    assert hug["label"] == "hugging other person"
    assert {segment["person"] for segment in hug["segments"] if segment["label"] == hug["label"]} == {0, 1}
    drink = cli("predict", videos / "ntu-drink-water.avi", "--checkpoint", ntu_weights).json
    assert "drink water" in [candidate["label"] for candidate in drink["top"]]


def test_a_model_of_image_keypoints_works_on_video(wave, tmp_path):
    checkpoint = untrained(layout="openpose18", actors="score", normalisation="kinetics")
    checkpoint.networks[0].head.bias.data[3] = 20
    checkpoint.save(tmp_path / "model")
    assert cli("predict", wave, "--checkpoint", tmp_path / "model").json["label"] == "class 3"


def test_one_person_is_never_tracked_twice(wave):
    with PoseEstimator(people=3) as estimator:
        assert {tuple(estimator.detect(frame)) for frame in read_video(wave)} == {(0,)}


def test_a_stream_that_stalls_and_then_ends(wave):
    with mjpeg(wave, repeats=3, stall_at=100) as url:
        finished = subprocess.run(
            command("demo", "--source", url, "--no-window", "--events", "-"),
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert (finished.returncode, finished.stderr.splitlines()[-1]) == (0, f"{url} ended.")
    assert "wave" in [json.loads(line)["label"] for line in finished.stdout.splitlines()]


def test_a_slow_reader_gets_the_newest_frame_and_none_in_a_stall(wave):
    with mjpeg(wave, stall_at=50) as url:
        frames = [time.sleep(0.2) or frame for frame in sources.Source(url).frames()]
    times = [frame.time for frame in frames if frame]
    assert None in frames[frames.index(next(filter(None, frames))) :]
    assert len(times) < 36 and times == sorted(times) and times[-1] > 3


def test_a_lost_or_absent_camera_is_a_clear_message(wave, monkeypatch):
    start_capture = sources.start_capture
    monkeypatch.setattr(
        sources, "start_capture", lambda number: start_capture(str(wave if number == 0 else wave.parent / "no"))
    )
    assert cli("demo", "--no-window").error.startswith("Camera 0 stopped sending pictures")
    assert cli("demo", "--no-window", "--source", 1).error.startswith("Camera 1 gives no picture")
    assert str(sources.Source("rtsp://admin:secret@127.0.0.1/live?token=secret")) == "rtsp://127.0.0.1/live"


@pytest.mark.parametrize("stop", ["q", "ctrl-c"])
def test_the_window_shows_the_skeleton_and_exits_cleanly(wave, display, tmp_path, stop):
    environment = os.environ | {"DISPLAY": display}
    with mjpeg(wave, repeats=40) as url:
        flags = ("--source", url, "--events", "-", "--out", tmp_path / "out.avi")
        with running("demo", *flags, env=environment) as demo:
            next(line for line in demo.stdout if '"wave"' in line)
            for _ in range(50):  # An event can come before the window has painted its frame.
                screen = np.array(ImageGrab.grab(xdisplay=display))[..., ::-1]
                if (screen == drawing.person_colour(0)).all(axis=-1).any():
                    break
                time.sleep(0.1)
            if stop == "q":
                window = subprocess.check_output(
                    ["xdotool", "search", "--onlyvisible", "--name", "skelgcn"], env=environment
                ).split()[-1]
                subprocess.run(["xdotool", "windowfocus", window, "key", "q"], env=environment, check=True)
            else:
                demo.send_signal(signal.SIGINT)
            errors = demo.communicate(timeout=30)[1]
    assert (demo.returncode, "Traceback" in errors, "ended" in errors) == (0, False, False)
    assert (screen == drawing.person_colour(0)).all(axis=-1).sum() > 1000
    assert len(list(read_video(tmp_path / "out.avi"))) > 5


@pytest.mark.parametrize("name", ["", ":977"])
def test_without_a_display_the_message_names_the_flag(wave, monkeypatch, name):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("DISPLAY", name)
    assert "--no-window" in cli("demo", "--source", wave).error


def test_the_overlay_mirrors_the_picture_but_not_the_text_and_draws_accents():
    image, figure = np.zeros((480, 640, 3), np.uint8), {0: np.linspace([0.7, 0.5], [0.9, 0.9], 17)}

    def render(label, mirror=False):
        return overlay.render(image, figure, [Reading(0, label, 0.9, [Candidate("<b>", 1, 0.1)])], 30, mirror)

    plain, mirrored = render("salué"), render("salué", mirror=True)
    assert (plain[480:] == mirrored[480:]).all()
    assert plain[:480, 400:].any() and mirrored[:480, :240].any() and not mirrored[:480, 240:].any()
    assert len({render(label).tobytes() for label in ("salué", "salue", "saluè", "salu?")}) == 4


@pytest.mark.parametrize("size", [(640, 360), (360, 640)])
def test_the_labels_cover_nobody_and_each_person_has_their_own(size):
    image = np.full((*size[::-1], 3), 200, np.uint8)
    readings = [Reading(person, "squat", 0.9, [], True, 3) for person in range(3)]
    drawn = overlay.render(image, {}, readings, 30)
    assert (drawn[: size[1]] == image).all()
    for person in range(3):
        renamed = [replace(reading, label="wave") if reading.person == person else reading for reading in readings]
        columns = np.flatnonzero((overlay.render(image, {}, renamed, 30) != drawn).any(axis=(0, 2)))
        assert set(columns * 3 // size[0]) == {person}


def test_nothing_under_the_headline_outscores_it():
    top = [Candidate("clap", 0, 0.5), Candidate("wave", 1, 0.4), Candidate("punch", 2, 0.1)]
    assert overlay.runners_up(Reading(0, "wave", 0.4, top, True)) == top[2:]
    assert overlay.runners_up(Reading(0, "unknown", 0.0, top)) == []


def test_a_take_with_nobody_in_it_is_not_kept(mediapipe_model, tmp_path):
    with VideoWriter(tmp_path / "room.mp4", 10) as writer:
        for frame in range(12):
            writer.write(Frame(frame / 10, np.full((120, 160, 3), 90, np.uint8)))
    flags = ("--source", tmp_path / "room.mp4", "--seconds", 0.5, "--countdown", 0, "--no-window")
    assert "room.mp4 showed nobody" in cli("record", "wave", "--out", tmp_path / "mine", *flags).error
    assert not [path for path in (tmp_path / "mine").rglob("*") if path.is_file()]


def test_record_then_prepare_adds_takes_and_redoes_nothing(wave, videos, tmp_path, monkeypatch):
    def record(label, source, takes):
        flags = ("--person", "Zoë", "--takes", takes, "--seconds", 0.8, "--countdown", 0.2, "--no-window")
        return cli("record", label, "--out", tmp_path / "mine", "--source", source, *flags)

    takes = record("hello", wave, takes=5).json["takes"]
    assert takes == [str(tmp_path / "mine" / "hello" / "Zoë" / f"take-00{number}.mp4") for number in (1, 2)]
    assert sorted(map(str, (tmp_path / "mine").rglob("*.mp4"))) == takes, "the unfinished third take is discarded"
    assert "cannot name a folder" in record("../up", wave, 1).error
    assert cli("prepare", tmp_path / "mine", "--out", tmp_path / "store").json["clips"] == 2

    assert record("hello", videos / "kth-wave.avi", 1).json["takes"][0].endswith("take-003.mp4")
    detect, frames = PoseEstimator.detect, []
    monkeypatch.setattr(PoseEstimator, "detect", lambda self, frame: frames.append(frame.time) or detect(self, frame))
    write(tmp_path / "mine" / "hello" / "Zoë" / "notes.mp4", "no video")
    result = cli("prepare", tmp_path / "mine", "--out", tmp_path / "larger").json
    assert (result["clips"], frames.count(0)) == (3, 1)
    assert "notes.mp4: no video frame" in result["skipped"][0]["reason"]


def test_fine_tuning_on_two_people_labels_the_third(videos, tmp_path):
    for video in (videos / "own-videos").rglob("*.avi"):
        write(tmp_path / "mine" / video.parent.name / video.name[:2] / video.name, video.read_bytes())
    result = cli(
        "train", "--init", "default", "--data", tmp_path / "mine", "--split", "person:P3", "--out", tmp_path / "run"
    ).json
    assert (result["clips"], result["top5"]) == (9, None)
    assert skelgcn.load(tmp_path / "run").spec.decoder.favour == {}, "the user's 'wave' is not the default's"
    third = sorted((tmp_path / "mine").glob("*/P3/*"))
    assert (
        sum(cli("predict", video, "--checkpoint", tmp_path / "run").json["label"] == video.parts[-3] for video in third)
        >= 8
    )


def test_a_download_is_announced_checked_and_made_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SKELGCN_CACHE", str(tmp_path))
    monkeypatch.setattr("skelgcn.console.log.propagate", True)
    requests = []

    def respond(handler):
        requests.append(handler.path)
        handler.end_headers()
        handler.wfile.write(b"weights")

    with serve(respond) as url:
        with pytest.raises(InputError, match="checksum"):
            download(url, "model", ["0" * 64], "a model")
        assert list(tmp_path.iterdir()) == []
        for _ in range(2):
            assert (
                download(url, "model", [hashlib.sha256(b"weights").hexdigest()], "a model").read_bytes() == b"weights"
            )
    assert len(requests) == 2
    assert "Downloading a model" in caplog.text


def test_a_wrong_pose_model_is_named(wave, tmp_path, monkeypatch):
    monkeypatch.setenv("SKELGCN_POSE_MODEL", str(write(tmp_path / "pose.task", "cut")))
    assert "SKELGCN_POSE_MODEL names" in cli("predict", wave).error


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".webm"])
def test_saved_videos_play_in_a_browser(wave, browser, tmp_path, suffix):
    assert cli("demo", "--source", wave, "--no-window", "--out", tmp_path / f"demo{suffix}").code == 0
    assert cli("show", wave, "--out", tmp_path / f"show{suffix}").code == 0
    # A video holds up the page's `load` until its first frame has been decoded.
    page = f"""<body><video src="demo{suffix}" preload="auto"></video><video src="show{suffix}" preload="auto"></video>
      <script>onload = () => document.body.dataset.probe = JSON.stringify([...document.querySelectorAll("video")]
        .map((video) => [video.error, video.videoWidth, video.readyState >= 2, Math.round(video.duration)]))</script>"""
    seconds = round(list(read_video(wave))[-1].time)
    assert browser(write(tmp_path / "page.html", page)) == [[None, 640, True, seconds], [None, 480, True, seconds]]
