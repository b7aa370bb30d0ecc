"""Other toolkits' files, written in plain NumPy from the real NTU clips, from the file to a Top-1 figure."""

import csv
import pickle
import shutil
from typing import NamedTuple

import numpy as np
import pytest
from conftest import cli
from reference_weights import FOLDER
from samples import LEARN, TINY, keypoint_table, untrained, write
from test_readers import openpose_text

import skelgcn
from skelgcn.data.splits import get_split
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.layout import get_layout


class Clip(NamedTuple):
    name: str
    label: int
    poses: skelgcn.Poses


@pytest.fixture(scope="module")
def shiftgcn(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "shift.safetensors"
    cli("import", data / "ntu120_ShiftGCN_joint_xsub.pt", "--model", "shiftgcn", "--dataset", "ntu120", "--out", path)
    return path


@pytest.fixture(scope="module")
def clips(ntu_store):
    chosen = get_split(ntu_store).test[::12]
    return [Clip(ntu_store.names[index], int(ntu_store.labels[index]), ntu_store.poses(index)) for index in chosen]


@pytest.fixture(scope="module")
def authors(clips):
    """What the authors' own code made of each clip."""
    rows = {row["clip"]: row for row in csv.DictReader((FOLDER / "shiftgcn-real-clips.csv").read_text().splitlines())}
    return [rows[clip.name] for clip in clips]


@pytest.fixture(scope="module")
def raw_score(clips, authors):
    score = np.mean(
        [int(row["top5_ntu120"].split()[0]) == clip.label for clip, row in zip(clips, authors, strict=True)]
    )
    assert score >= 0.75
    return score


def stgcn_clip(clip):
    """(300, 2, 25, 3): the first two bodies, padded with zeros."""
    coordinates = clip.poses.coordinates[:, :2]
    return np.pad(coordinates, [(0, 300 - len(coordinates)), (0, 2 - coordinates.shape[1]), (0, 0), (0, 0)])


def turning(vector, target):
    """Rodrigues' formula for the shortest rotation, for row vectors."""
    vector = vector / np.linalg.norm(vector)
    cross = np.cross(np.cross(vector, target), np.eye(3))
    return np.eye(3) + cross + cross @ cross / (1 + vector @ target)


def agcn_clip(clip):
    """The livelier person first, each looped to 300 frames, centred on the first's spine, and turned upright."""
    filled = [person[person.any(axis=(1, 2))] for person in stgcn_clip(clip).swapaxes(0, 1)]
    people = sorted((person for person in filled if len(person)), key=lambda person: -person.std(axis=(0, 1)).sum())
    x = np.zeros((300, 2, 25, 3))
    x[:, : len(people)] = np.stack([np.resize(person, (300, 25, 3)) for person in people], axis=1)
    x = (x - x[:, :1, 1:2]) * x.any(axis=-1, keepdims=True)
    x = x @ turning(x[0, 0, 1] - x[0, 0, 0], np.array([0, 0, 1]))
    return x @ turning(x[0, 0, 8] - x[0, 0, 4], np.array([1, 0, 0]))


def ctrgcn_clip(clip):
    x = stgcn_clip(clip)
    return (x - x[0, 0, 1]) * x.any(axis=-1, keepdims=True)


def as_array(clips, make):
    """(N, C, T, V, M)"""
    return np.ascontiguousarray(np.transpose([make(clip) for clip in clips], (0, 4, 1, 3, 2)), np.float32)


def test_the_arrays_written_here_are_the_authors(clips, authors):
    x = as_array(clips, agcn_clip)
    np.testing.assert_allclose(np.abs(x).sum(axis=(1, 2, 3, 4)), [float(row["abs_sum"]) for row in authors], rtol=1e-4)
    last = [[float(row[f"last_{axis}"]) for axis in "xyz"] for row in authors]
    np.testing.assert_allclose(x[:, :, 299, 7, 0], last, atol=1e-4)


@pytest.mark.parametrize(("file", "make"), [("val_data_joint.npy", agcn_clip), ("val_data.npy", stgcn_clip)])
def test_array_and_label_pairs_score_as_the_raw_clips_do(tmp_path, shiftgcn, clips, raw_score, file, make):
    np.save(tmp_path / file, as_array(clips, make))
    write(tmp_path / "val_data_bone.npy", b"derived again, so never read")
    write(
        tmp_path / "val_label.pkl",
        pickle.dumps(([f"{clip.name}.skeleton" for clip in clips], [clip.label for clip in clips])),
    )
    for source in (tmp_path, tmp_path / file):
        result = cli("eval", shiftgcn, "--data", source).json
        assert (result["clips"], result["top1"]) == (len(clips), raw_score)


def test_normalised_data_is_never_normalised_twice_or_given_to_the_wrong_model(tmp_path, shiftgcn, clips):
    clips = [clip for clip in clips if clip.poses.present.shape[1] == 1]
    x = np.array([ctrgcn_clip(clip) for clip in clips]).reshape(len(clips), 300, 150)
    x[1] += 5 * (x[1] != 0)  # Centring again would undo this.
    y = np.eye(120)[[clip.label for clip in clips]]
    np.savez(tmp_path / "NTU120_CSub.npz", x_train=x[:3], y_train=y[:3], x_test=x[3:], y_test=y[3:])
    checkpoint = untrained(
        classes=BENCHMARKS["ntu120"].classes, actors="tracks", normalisation="centred", sampling="resize"
    )
    store, recognizer = (
        skelgcn.prepare(tmp_path / "NTU120_CSub.npz", tmp_path / "store").store,
        skelgcn.Recognizer(checkpoint),
    )
    given = recognizer.probabilities([store.poses(0), store.poses(1)])
    raw = recognizer.probabilities([clips[0].poses, clips[1].poses])
    np.testing.assert_allclose(np.log(given[0]), np.log(raw[0]), atol=1e-4)
    assert np.abs(np.log(given[1] / raw[1])).max() > 0.01
    assert "already normalised as 'centred'" in cli("eval", shiftgcn, "--data", store.folder).error
    trained = cli("train", "--data", store.folder, *TINY, "--epochs", 1, "--out", tmp_path / "run").json
    assert (trained["clips"], trained["split"]) == (len(clips) - 3, "ntu120-xsub")
    assert skelgcn.load(trained["checkpoint"]).spec.preprocessing.normalisation == "centred"


def test_the_real_ctrgcn_sample_is_scored(unzipped, tmp_path):
    checkpoint = untrained(classes=BENCHMARKS["ntu60"].classes, normalisation="centred")
    file = unzipped("other-formats") / "NTU60_CS.npz"
    labels = np.load(file)["y_test"].argmax(axis=1)
    checkpoint.networks[0].head.bias.data[labels[0]] = 1e3
    checkpoint.save(tmp_path / "model.safetensors")
    result = cli("eval", tmp_path / "model.safetensors", "--data", file).json
    assert (result["clips"], result["top1"]) == (11, np.mean(labels == labels[0]))


def test_an_array_without_labels_is_predicted_as_its_raw_clips_are(tmp_path, shiftgcn, clips):
    np.save(tmp_path / "examples.npy", as_array(clips[:2], agcn_clip))
    found = [
        item["top"][0]["score"] for item in cli("predict", tmp_path / "examples.npy", "--checkpoint", shiftgcn).json
    ]
    expected = skelgcn.load(shiftgcn).probabilities([clip.poses for clip in clips[:2]]).max(axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_toolbox_annotations_score_as_the_raw_clips_do(tmp_path, shiftgcn, clips, raw_score):
    annotations = [
        {
            "frame_dir": c.name,
            "label": c.label,
            "total_frames": len(c.poses),
            "keypoint": c.poses.coordinates.swapaxes(0, 1).astype("f2"),
        }
        for c in clips
    ]
    content = {"split": {"xsub_train": [], "xsub_val": [clip.name for clip in clips]}, "annotations": annotations}
    file = write(tmp_path / "ntu120_3danno.pkl", pickle.dumps(content))
    assert cli("eval", shiftgcn, "--data", file, "--split", "xsub").json["top1"] == raw_score
    assert [item["name"] for item in cli("predict", file, "--checkpoint", shiftgcn).json] == [
        clip.name for clip in clips
    ]


def in_an_image(motion, seed, layout):
    """Synthetic pixels and scores. Joints that the generator lacks sit on the head."""
    poses = synthetic.generate(motion, seed, seconds=1, turn=0.2).coordinates[:, 0]
    own = synthetic.LAYOUT
    poses = poses[:, [own.index(joint if joint in own.joints else "head") for joint in get_layout(layout).joints]]
    return poses * [-200, -200, 0] + [320, 240, 0.9]


TAKES = [(label, motion, seed) for label, motion in enumerate(("jumping jacks", "squat")) for seed in range(10)]


def test_coco_annotations_train(tmp_path):
    annotations = []
    for label, motion, seed in TAKES:
        poses = in_an_image(motion, seed, "coco17")[None]
        annotations.append({"frame_dir": f"{motion}{seed}", "label": label, "img_shape": (480, 640)})
        annotations[-1] |= {"keypoint": poses[..., :2].astype("f2"), "keypoint_score": poses[..., 2].astype("f2")}
    names = [annotation["frame_dir"] for annotation in annotations]
    file = write(
        tmp_path / "hrnet.pkl",
        pickle.dumps({"split": {"train": names[1::2], "val": names[::2]}, "annotations": annotations}),
    )
    store = skelgcn.prepare(file, tmp_path / "store").store
    np.testing.assert_allclose(
        store.poses(0).points()[:, 0][..., [0, 1, 3]], in_an_image("jumping jacks", 0, "coco17"), rtol=1e-3
    )
    result = cli("train", "--data", store.folder, *TINY, *LEARN, "--out", tmp_path / "run").json
    assert (result["clips"], result["top1"]) == (10, 1)


@pytest.mark.parametrize("kind", ["openpose", "csv"])
def test_folders_of_image_keypoints_train(tmp_path, kind):
    for _, motion, seed in TAKES:
        poses = in_an_image(motion, seed, "body25")
        if kind == "csv":
            write(tmp_path / "raw" / motion / f"{seed}.csv", keypoint_table(poses, "body25", ("x", "y", "score")))
        for frame, pose in enumerate(poses if kind == "openpose" else ()):
            write(tmp_path / "raw" / motion / str(seed) / f"v_{frame:012}_keypoints.json", openpose_text(pose))
    result = cli(
        "train", "--data", tmp_path / "raw", "--layout", "body25", *TINY, *LEARN, "--out", tmp_path / "run"
    ).json
    assert (result["clips"], result["top1"]) == (4, 1)


def test_real_openpose_frames_are_one_clip(unzipped, tmp_path):
    folder = shutil.copytree(unzipped("other-formats") / "openpose-body25", tmp_path / "frames")
    untrained(layout="openpose18").save(tmp_path / "model.safetensors")
    (segment,) = cli("predict", folder, "--checkpoint", tmp_path / "model.safetensors", "--fps", 20).json["segments"]
    assert segment["end"] == 2.0
