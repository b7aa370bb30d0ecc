import csv
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import cli
from PIL import Image
from samples import body, keypoint_table, skeleton_text, untrained, write, write_motions, write_ntu

import skelgcn
from skelgcn.cli.scores import describe_scores
from skelgcn.data.exposure import Exposure
from skelgcn.evaluation.metrics import wilson_interval
from skelgcn.inference.attribution import joint_shares
from skelgcn.inference.spec import Provenance
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import World
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.stage import Draw

NAMES = ["</script><img src=x onerror=document.title='run'>", "=1+1", "très vite", "d", "e", "f", "g"]
FOLDERS = ["<b>&amp;", *NAMES[1:]]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    write_motions(folder / "raw", ("wave", "clap", "punch", "kick", "walk", "squat", "bend"), takes=1, names=FOLDERS)
    return skelgcn.prepare(folder / "raw", folder / "store", skelgcn.ReadOptions(layout="portable17")).store


def saved(folder, name, **settings):
    untrained(**{"layout": "portable17", "classes": FOLDERS} | settings).save(folder / name)
    return folder / name


def one_clip(points):
    poses = torch.from_numpy(points)[None, :, None]
    return Clips(poses, torch.ones_like(poses[..., :1]))


def test_scores_are_those_of_the_weighted_logits(store, tmp_path):
    paths = [saved(tmp_path, "joint"), saved(tmp_path, "motion", streams=["bone_motion"], model="agcn", frames=9)]
    clips = [store.poses(index) for index in range(len(store))]
    logits = [np.log(skelgcn.load(path).probabilities(clips)) for path in paths]
    labels = np.array([FOLDERS.index(name.split("/")[0]) for name in store.names])

    def top(count, scores):
        return (np.argsort(-scores)[:, :count] == labels[:, None]).any(axis=1).mean()

    result, fused = cli("eval", *paths, "--data", store.folder).json, 0.6 * logits[0] + 0.4 * logits[1]
    assert (result["clips"], result["top1"], result["top5"]) == (21, top(1, fused), top(5, fused))
    assert [stream["top5"] for stream in result["streams"]] == [top(5, own) for own in logits]
    assert [row["top1"] for row in result["per_class"]] == [
        (fused.argmax(1) == c)[labels == c].mean() for c in range(7)
    ]
    assert cli("eval", *paths, "--data", store.folder, "--weights", 0, 1).json["top5"] == top(5, logits[1])


def test_several_samples_average_probabilities():
    checkpoint, poses = untrained(people=1, frames=4), one_clip(body(40, movement=0.5))
    views = [checkpoint.pipeline(poses, ["joint"], Draw(None, index, 3))[0] for index in range(3)]
    torch.testing.assert_close(
        checkpoint(poses, 3)[0, 0].exp(), checkpoint.networks[0].logits(torch.cat(views)).softmax(1).mean(0)
    )


def test_the_model_of_several_streams_takes_joints():
    checkpoint, poses = untrained(people=1, streams=["joint", "bone_motion"]), one_clip(body(40))
    joint, motion = checkpoint(poses)
    torch.testing.assert_close(
        skelgcn.Recognizer(checkpoint).model(checkpoint.inputs(poses)[0].permute(0, 4, 1, 3, 2)),
        0.6 * joint + 0.4 * motion,
    )


def test_training_clips_stay_out_of_the_default_evaluation(store, tmp_path):
    checkpoint = untrained(layout="portable17", classes=FOLDERS)
    checkpoint.spec = replace(checkpoint.spec, exposure=Exposure.of(store, np.arange(5)))
    checkpoint.save(tmp_path / "model")
    assert cli("eval", tmp_path / "model", "--data", store.folder).json["clips"] == 16
    assert (
        "5 of these 21 clips were used in training"
        in cli("eval", tmp_path / "model", "--data", store.folder, "--split", "all").json["caveat"]
    )


def test_mismatches_are_explained(store, tmp_path):
    assert "does not know 1" in cli("eval", saved(tmp_path, "a", classes=NAMES), "--data", store.folder).error
    assert "label 6, and the model has 3" in cli("eval", saved(tmp_path, "b", classes=3), "--data", store.folder).error
    assert (
        "portable17 cannot become layout ntu25"
        in cli("eval", saved(tmp_path, "c", layout="ntu25"), "--data", store.folder).error
    )
    assert "different classes" in cli("eval", tmp_path / "a", tmp_path / "b", "--data", store.folder).error


def test_wilsons_interval():
    assert wilson_interval(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe (1998).


@pytest.mark.parametrize("classes", [8, 400])
def test_the_report_in_a_real_browser(store, browser, tmp_path, classes):
    checkpoint = untrained(layout="portable17", classes=[*FOLDERS, NAMES[0], *map(str, range(classes - 8))])
    checkpoint.networks[0].head.bias.data[7] = 50
    history = [{"loss": 2.0, "rate": 0.1}, {"loss": 1.0, "rate": 0.05}, {"loss": 0.5, "rate": 0.0}]
    checkpoint.spec = replace(checkpoint.spec, provenance=Provenance(history=history, epoch=2))
    checkpoint.save(tmp_path / "model")
    assert cli("eval", tmp_path / "model", "--data", store.folder, "--report", tmp_path).json["top1"] == 0
    header, *rows = csv.reader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines())
    assert (header[3:6], len(rows), rows[3][:3]) == (
        ["<b>&amp;", "'=1+1", "très vite"],
        21,
        ["'=1+1/ann/0.npy", "'=1+1", NAMES[0]],
    )

    probe = """<script>
      const slider = document.querySelector(".controls input"), before = slider.value;
      document.querySelector(".controls button").click();
      setTimeout(() => document.body.dataset.probe = JSON.stringify({
        played: slider.value !== before, images: document.images.length, views: byId("view-choice").hidden,
        painted: byId("matrix").getContext("2d").getImageData(0, 0, 2000, 2000).data
          .some((v, i) => i % 4 == 2 && v > 0 && v < 30),
        pair: [...byId("pairs").rows[1].cells].map((cell) => cell.textContent), curves: byId("curves").children.length,
        kept: byId("kept").textContent, timelines: byId("lanes-section").hidden,
        headings: [...byId("classes").rows[0].cells].map((cell) => cell.textContent),
        top1: byId("scores").firstChild.textContent }), 300);</script>"""
    page = write(tmp_path / "probed.html", (tmp_path / "report.html").read_text("utf-8") + probe)
    assert browser(page) == {
        **{"played": True, "images": 0, "views": classes == 8, "painted": True, "curves": 2},
        **{"kept": "The weights are those of epoch 2 of 3.", "timelines": True},
        "headings": ["Class", "Clips", "Recall", "Precision", "F1"],
        **{"pair": [FOLDERS[0], NAMES[0], "3 of 3"], "top1": "Top-10.0%95% interval 0.0% to 15.5%"},
    }


def test_the_report_of_time_ranges_has_a_timeline_and_the_caveat(browser, tmp_path):
    write(tmp_path / "long" / "take.csv", keypoint_table(body(300, joints=17, movement=0.3), "portable17"))
    labels = write(tmp_path / "ranges.csv", "file,start,end,label\ntake.csv,1,3,<i>\ntake.csv,5,10,b\n")
    options = skelgcn.ReadOptions(layout="portable17", labels=str(labels))
    store = skelgcn.prepare(tmp_path / "long", tmp_path / "store", options).store
    checkpoint = untrained(layout="portable17", classes=["<i>", "b"], sampling="window", frames=8, people=1)
    checkpoint.networks[0].head.bias.data[1] = 50
    checkpoint.spec = replace(checkpoint.spec, exposure=Exposure.of(store, np.arange(1)))
    checkpoint.save(tmp_path / "model")
    result = cli("eval", tmp_path / "model", "--data", store.folder, "--split", "all", "--report", tmp_path).json
    assert (result["f1"]["25"], result["edit"], result["false_alarms_per_hour"]) == (pytest.approx(2 / 3), 0.5, 0)
    assert describe_scores(result).startswith("F1@10 66.7%  F1@25 66.7%")
    assert "no fair test" in describe_scores(result)

    probe = """<script>
      const [truth, found] = document.querySelectorAll(".track"), whole = truth.getBoundingClientRect();
      const place = ({ left, width }) => [left - whole.left, width].map((x) => Math.round((100 * x) / whole.width));
      document.body.dataset.probe = JSON.stringify({
        truth: [...truth.children].map((bar) => [bar.textContent, ...place(bar.getBoundingClientRect())]),
        found: [...found.children].map((bar) => bar.textContent), caveat: byId("caveat").textContent,
        cards: [...byId("scores").children].slice(0, 2).map((card) => card.firstChild.textContent) });</script>"""
    assert browser(write(tmp_path / "probed.html", (tmp_path / "report.html").read_text("utf-8") + probe)) == {
        "truth": [["<i>", 10, 20], ["b", 50, 50]],
        "found": ["b"],
        "caveat": result["caveat"],
        "cards": ["F1 at 10% overlap", "F1 at 25% overlap"],
    }


@pytest.mark.parametrize("kind", ["csv", "json", "npz", "pkl"])
def test_scores_are_written_by_clip_name(store, tmp_path, kind):
    model, path = saved(tmp_path, "model"), tmp_path / f"logits.{kind}"
    assert cli("eval", model, "--data", store.folder, "--scores", path).code == 0
    read = {
        "csv": lambda: {row[0]: row[1:] for row in csv.reader(path.read_text("utf-8-sig").splitlines())},
        "json": lambda: json.loads(path.read_text()),
        "npz": lambda: dict(zip(np.load(path)["names"], np.load(path)["logits"], strict=True)),
        "pkl": lambda: pickle.loads(path.read_bytes()),
    }[kind]
    scores = torch.tensor(np.array(read()["d/bo/0.npy"], float)).softmax(0)
    expected = skelgcn.load(model).probabilities([store.poses(store.names.index("d/bo/0.npy"))])[0]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_predict_answers_for_one_frame_nan_and_nobody(tmp_path):
    model = saved(tmp_path, "model", layout="ntu25", normalisation="aligned")
    poses = body(10)
    poses[0, 1], poses[4] = np.nan, np.nan
    write(tmp_path / "clips" / "gaps.skeleton", skeleton_text([{1: pose} for pose in poses]))
    write(tmp_path / "clips" / "nobody.skeleton", "2\n0\n0\n")
    write(tmp_path / "clips" / "torn.skeleton", "2\n1\n")
    write_ntu(tmp_path / "clips", "one", frames=1)
    write_ntu(tmp_path / "clips", "long", frames=2500)
    answers = cli("predict", tmp_path / "clips", "--checkpoint", model).json
    results = {answer.pop("name").removesuffix(".skeleton"): answer for answer in answers}
    assert (results["nobody"]["label"], results["nobody"]["top"]) == ("no person", [])
    assert "cut off" in results["torn"]["error"]
    assert all(1 / 7 < results[name]["top"][0]["score"] < 1 for name in ("gaps", "one", "long"))
    from_array = skelgcn.load(model).predict(poses).to_dict()
    assert from_array == results["gaps"]


def test_joint_shares_point_at_the_joint_that_decides():
    checkpoint = untrained(
        layout="portable17", classes=2, people=1, normalisation="none", options={"depth": 1, "edges": "none"}
    )
    network = checkpoint.networks[0]
    network.encode = lambda bodies, copies: torch.eye(17)[5].view(1, 1, 17, 1).expand(1, 4, 17, 12)
    network.head.weight.data, network.head.bias.data = torch.tensor([[1.0], [-1.0]]).repeat(1, 12), torch.zeros(2)
    _, shares = joint_shares(
        checkpoint, Poses(body(9, joints=17)[:, None], np.ones((9, 1, 17)), checkpoint.spec.layout, World())
    )
    assert shares.tolist() == np.eye(17)[5:6].tolist()


def test_the_default_model_points_at_the_arm_that_waves():
    recognizer, poses = skelgcn.load(), synthetic.generate("wave", seed=0, seconds=3, turn=0)
    shares = joint_shares(recognizer.checkpoint, poses, recognizer.classes.index("wave"))[1][0]
    moving = poses.coordinates[:, 0].std(axis=0).sum(axis=1).argsort()[-3:]
    assert shares.argmax() in moving


def test_show_draws_a_moving_skeleton(store, tmp_path):
    pytest.importorskip("cv2", exc_type=ImportError)
    result = cli(
        "show",
        store.folder,
        "--clip",
        "d/bo/0.npy",
        "--out",
        tmp_path / "clip.gif",
        "--checkpoint",
        saved(tmp_path, "model"),
    ).json
    assert sum(result["shares"][0].values()) == pytest.approx(1)
    with Image.open(tmp_path / "clip.gif") as gif:
        first = np.array(gif.convert("L"))
        gif.seek(8)
        assert (gif.n_frames, (np.array(gif.convert("L")) != first).sum() > 500) == (30, True)
    assert "--overwrite" in cli("show", store.folder, "--out", tmp_path / "clip.gif").error
