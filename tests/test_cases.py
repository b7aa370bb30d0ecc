"""Keypoints as people really have them: each kind in several spellings, made from one synthetic body."""

import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from conftest import cli
from samples import kinetics_text, write

import skelgcn
from skelgcn import InputError, ReadOptions
from skelgcn.data.splits import get_split
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.space import Picture, World

MEDIAPIPE, COCO = get_layout("mediapipe33").joints, get_layout("coco17").joints
ANIMAL = "dimensions: 2\njoints: {nose: neck, neck: null, tail: neck}"
PAW = "joints: {wrist: null, left_toe: wrist, right_toe: wrist}"


def kinect(layout, motion="wave", seed=0):
    """(12, joints, 3) metres, y up. Joints that the generator lacks sit on the head."""
    poses, own = synthetic.generate(motion, seed, seconds=0.4, turn=0.2).coordinates[:, 0], synthetic.LAYOUT
    return poses[:, [own.index(joint if joint in own.joints else "head") for joint in get_layout(layout).joints]]


def scored(poses):
    return np.concatenate([poses, np.full((*poses.shape[:-1], 1), 0.75)], axis=-1).round(4)


WORLD = (kinect("mediapipe33") - kinect("mediapipe33")[:, 23:25].mean(axis=1, keepdims=True)) * [-1, -1, 1]
IMAGE = scored(WORLD * 0.4 + [0.5, 0.5, 0])
PIXELS = scored(kinect("coco17")[..., :2] * -200 + [320, 240])


def table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [*[header] * bool(header), *rows])


def wide(form, poses=IMAGE, joints=range(33), axes=("x", "y", "z", "visibility"), **before):
    header = [*before, *(form.format(joint=joint, axis=axis) for joint in joints for axis in axes)]
    return table(header, [[*(own[t] for own in before.values()), *pose.ravel()] for t, pose in enumerate(poses)])


def long(header, joints):
    return table(header.split(","), [[8 + t, joints[j], *IMAGE[t, j]] for t in range(12) for j in range(33)])


def read(folder, content, layout="mediapipe33", name="clip.csv", **options):
    layout = write(folder / "layout.yaml", layout) if layout and "joints" in layout else layout
    if isinstance(content, np.ndarray):
        np.save(folder / "clip.npy", content)
        return skelgcn.read(folder / "clip.npy", layout, **options)
    return skelgcn.read(write(folder / name, content), layout, **options)


def prepared(folder, sources, layout=None, **options):
    layout = str(write(folder / "layout.yaml", layout)) if layout and "joints" in layout else layout
    shutil.rmtree(folder / "store", ignore_errors=True)
    return skelgcn.prepare(sources, folder / "store", ReadOptions(layout=layout, **options)).store


def save(path, poses):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, poses)


def paw(seed):
    return np.random.default_rng(seed).normal(1, 1, (6, 3, 3)).astype(np.float32)


FLAT = IMAGE.reshape(12, -1)
OFFICIAL = [{"left_mouth": "mouth_left", "right_mouth": "mouth_right"}.get(joint, joint) for joint in MEDIAPIPE]
OFFICIAL = [joint.upper().replace("_FOOT", "_FOOT_INDEX").replace("INDEX_INDEX", "INDEX") for joint in OFFICIAL]
MEDIAPIPE_FILES = {
    "official names": wide("{joint}_{axis}", joints=OFFICIAL),
    "enum names": wide("PoseLandmark.{joint}.{axis}", joints=OFFICIAL),
    "axis first": wide("{axis}_{joint}", joints=MEDIAPIPE),
    "camel case": wide("{joint}{axis}", joints=[j.title().replace("_", "") for j in MEDIAPIPE], axes="XYZV"),
    "from one": wide("{axis}{joint}", joints=range(1, 34), axes="xyzv"),
    "landmark_N": wide("landmark_{joint}_{axis}", frame_number=range(12)),
    "number first": wide("{joint}_{axis}", **{"Unnamed: 0": range(12)}),
    "number and name": wide("{joint}_{axis}", joints=[f"{n}_{joint}" for n, joint in enumerate(OFFICIAL)]),
    "with the face": wide("{axis}{joint}", np.tile(IMAGE, (1, 16, 1))[:, :501], range(1, 502), "xyzv"),
    "with the hands": wide(
        "{joint}_{axis}",
        np.tile(IMAGE, (1, 2, 1))[:, :54],
        [f"pose_{n}" for n in range(33)] + [f"left_hand_{n}" for n in range(21)],
    ),
    "long": long("frame,landmark,x,y,z,visibility", range(33)),
    "long by name": long("Frame_ID,Name,X,Y,Z,Confidence", OFFICIAL),
    "pandas with index": table(["", *range(132)], [[t, *row] for t, row in enumerate(FLAT)]),
    "pandas with label": table([*range(132), "label"], [[*row, "sit"] for row in FLAT]),
    "no header": table(None, FLAT, " "),
    "no header, frames": table(None, [[t, *row] for t, row in enumerate(FLAT)]),
    "no header, a class": table(None, [[*row, 2] for row in FLAT]),
    "flat array": FLAT,
    "array": IMAGE,
}


@pytest.mark.parametrize("name", MEDIAPIPE_FILES)
def test_mediapipe_in_any_spelling(tmp_path, name):
    poses = read(tmp_path, MEDIAPIPE_FILES[name])
    np.testing.assert_allclose(poses.points()[:, 0], IMAGE, atol=1e-6)
    assert poses.space == Picture(in_shares=True)


def test_world_landmarks_are_told_from_a_pictures(tmp_path):
    assert read(tmp_path, WORLD).space == World("-y", travel=False)
    assert read(tmp_path, IMAGE[..., :3].reshape(12, 99)).space == Picture(in_shares=True)


def test_a_subset_of_joints_leaves_the_rest_missing(tmp_path):
    kept = [0, 11, 12, 23, 24]
    poses = read(tmp_path, wide("{joint}_{axis}", IMAGE[:, kept], [MEDIAPIPE[joint] for joint in kept]))
    assert np.flatnonzero(poses.confidence.any(axis=(0, 1))).tolist() == kept
    np.testing.assert_allclose(poses.points()[:, 0, kept], IMAGE[:, kept], atol=1e-6)


@pytest.mark.parametrize(
    "column",
    [
        {"time": np.arange(12) / 10},
        {"timestamp": np.arange(12) * 100},
        {"Time (ms)": np.arange(12) * 100},
        {"timestamp": 1.7e9 + np.arange(12) / 10},
        {"timestamp": [f"2024-05-01 10:00:0{t / 10:.3f}" for t in range(12)]},
        {"frame": range(12), "fps": [10] * 12},
    ],
)
def test_a_stated_time_or_rate_is_used(tmp_path, column):
    poses = read(tmp_path, wide("{axis}{joint}", **column))
    np.testing.assert_allclose(poses.times, np.arange(12) / 10, atol=1e-5)


def test_a_class_on_each_row_gives_spans(tmp_path):
    file = write(tmp_path / "rows.csv", wide("{axis}{joint}", **{"class": ["down"] * 6 + ["up"] * 6}))
    store = prepared(tmp_path, file, "mediapipe33")
    assert [store.span(index)[:3] for index in range(2)] == [("down", 0, 0.2), ("up", 0.2, 0.4)]
    np.testing.assert_allclose(store.span_poses(1).points()[:, 0], IMAGE[6:], atol=1e-6)


def test_stills_with_a_class_each_are_not_one_clip(tmp_path):
    names, classes = [f"{t}.jpg" for t in range(12)], ["a"] * 6 + ["b"] * 6
    with pytest.raises(InputError, match="class_name"):
        read(tmp_path, wide("{axis}{joint}", file_name=names, class_name=classes))
    with pytest.raises(InputError, match="column 2"):
        read(tmp_path, table(None, [[names[t], classes[t], *FLAT[t]] for t in range(12)]))


def test_holistic_frames_in_a_folder_are_one_clip(tmp_path):
    for name in ("sit", "stand"):
        for t in range(12):
            save(tmp_path / "raw" / name / "0" / f"{t}.npy", np.pad(FLAT[t], (0, 1662 - 132), constant_values=0.5))
    store = prepared(tmp_path, tmp_path / "raw", "mediapipe33")
    assert (store.names, store.classes) == (["sit/0", "stand/0"], ["sit", "stand"])
    np.testing.assert_allclose(store.poses(1).points()[:, 0], IMAGE, atol=1e-6)


@pytest.mark.parametrize(("turned", "flag"), [(WORLD * [1, -1, 1], "y"), (WORLD[..., [0, 2, 1]] * [1, 1, -1], "z")])
def test_a_body_that_stands_along_another_axis_is_refused_with_the_flag(tmp_path, turned, flag):
    with pytest.raises(InputError, match=f"clip.npy: .*Pass --up={flag} "):
        read(tmp_path, turned)
    assert read(tmp_path, turned, up=flag).space.up == flag


def test_someone_lying_down_is_read_and_an_inverted_picture_is_not(tmp_path):
    head_towards_camera = [320, 240] + WORLD[..., :2] * [300, -40]
    for lying in (WORLD[..., [1, 0, 2]], WORLD[..., [0, 2, 1]], head_towards_camera):
        assert read(tmp_path, lying).space.up == "-y"
    with pytest.raises(InputError, match="upside down"):
        read(tmp_path, [320, 240] + WORLD[..., :2] * [200, -200])


def test_no_real_exercise_is_taken_for_upside_down(unzipped):
    files = sorted(unzipped("repcount").rglob("*.npy"))
    assert [skelgcn.read(file, "mediapipe33").space.up for file in files] == ["-y"] * 76


BOX = {name: [1] * 12 for name in ("x1", "y1", "x2", "y2", "conf")}
ALPHAPOSE = [{"image_id": f"{t}.jpg", "keypoints": PIXELS[t].ravel().tolist(), "idx": 1} for t in range(12)]
MMPOSE = [
    {"frame_id": t, "instances": [{"keypoints": pose[:, :2].tolist(), "keypoint_scores": pose[:, 2].tolist()}]}
    for t, pose in enumerate(PIXELS)
]
COCO_FILES = {
    "yolo.csv": wide("{axis}_{joint}", PIXELS, range(17), ("x", "y", "conf")),
    "boxes and numbers.csv": wide("kp{joint}_{axis}", PIXELS, range(17), ("x", "y", "conf"), **BOX),
    "boxes and names.csv": wide("{joint}_{axis}", PIXELS, COCO, ("x", "y", "score"), **BOX),
    "movenet.npy": PIXELS[:, None, None][..., [1, 0, 2]],
    "alphapose.json": json.dumps(ALPHAPOSE),
    "mmpose.json": json.dumps({"meta_info": {"dataset_name": "coco"}, "instance_info": MMPOSE}),
    "inferencer.json": json.dumps(MMPOSE),
}


def test_movenets_order_without_its_shape_is_refused(tmp_path):
    shares = PIXELS / [640, 480, 1]
    np.testing.assert_allclose(read(tmp_path, shares, "coco17").coordinates[:, 0], shares[..., :2], rtol=1e-6)
    with pytest.raises(InputError, match=r"clip\.npy.*y comes before x.*--up=-y"):
        read(tmp_path, shares[..., [1, 0, 2]], "coco17")
    assert len(read(tmp_path, shares[..., [1, 0, 2]], "coco17", up="-y")) == len(shares)


@pytest.mark.parametrize("name", COCO_FILES)
def test_pose_estimators_pixels(tmp_path, name):
    poses = read(tmp_path, COCO_FILES[name], "coco17", name)
    np.testing.assert_allclose(poses.points()[:, 0][..., [0, 1, 3]], PIXELS, rtol=1e-6)
    assert poses.space == Picture()


def test_the_kinect_sdks_names(tmp_path):
    spine = {"hip_centre": "spine_base", "spine": "spine_mid", "shoulder_centre": "spine_shoulder"}
    words = [spine.get(joint, joint).title().split("_") for joint in get_layout("ntu25").joints]
    names = ["".join(own[1:] + own[:1] if own[0] in ("Left", "Right") else own) for own in words]
    poses = read(tmp_path, wide("{joint}.{axis}", kinect("ntu25"), names, "XYZ"), "ntu25")
    assert "HandTipLeft" in names
    assert (poses.coordinates[:, 0].tolist(), poses.space) == (kinect("ntu25").tolist(), World("y"))


def test_deeplabcut_and_sleap_keep_their_animals(tmp_path):
    both, joints = np.stack([PIXELS[:, :3], PIXELS[:, 5:8]], axis=1), ("nose", "neck", "tail")
    header = [
        ["scorer", *["net"] * 18],
        ["individuals", *np.repeat(["a", "b"], 9)],
        ["bodyparts", *np.tile(np.repeat(joints, 3), 2)],
        ["coords", *["x", "y", "likelihood"] * 6],
    ]
    deeplabcut = table(None, header + [[t, *both[t].ravel()] for t in range(12)])
    columns = {"track": ["a", "b"] * 12, "frame_idx": np.repeat(range(12), 2), "instance.score": [0.9] * 24}
    sleap = wide("{joint}.{axis}", both.reshape(24, 3, 3), joints, ("x", "y", "score"), **columns)
    for text in (deeplabcut, sleap):
        poses = read(tmp_path, text, ANIMAL)
        np.testing.assert_allclose(poses.points()[..., [0, 1, 3]], both, rtol=1e-6)
        assert poses.everyone() == ["a", "b"]


def test_a_tracker_that_keeps_renumbering_one_body(tmp_path):
    identities = 17 + 5 * np.arange(190)
    text = wide("{joint}_{axis}", np.ones((190, 3, 2)), ("nose", "neck", "tail"), "xy", frame=range(190), id=identities)
    assert read(tmp_path, text, ANIMAL).identities.tolist() == identities[:, None].tolist()


def test_zero_is_missing_except_at_the_root_of_centred_data(tmp_path):
    centred = paw(0) - paw(0)[:, :1]
    centred[2, 1] = 0
    assert np.argwhere(read(tmp_path, centred, PAW).confidence == 0).tolist() == [[2, 0, 1]]
    lost_root = paw(0)
    lost_root[3, 0] = 0
    assert np.argwhere(read(tmp_path, lost_root, PAW).confidence == 0).tolist() == [[3, 0, 0]]


def test_a_score_of_zero_is_missing_below_a_title_that_looks_like_a_header(tmp_path):
    joints, values = ("wrist", "left_toe", "right_toe"), np.array([[[1, 2, 3, 1], [9, 9, 9, 0], [4, 5, 6, 1]]])
    poses = read(tmp_path, "Person,Ann\nframe,1\n" + wide("{joint}_{axis}", values, joints, [*"xyz", "score"]), PAW)
    assert poses.points()[0, 0].tolist() == [[1, 2, 3, 1], [0, 0, 0, 0], [4, 5, 6, 1]]


def annotations(path, poses, names="v{}", **facts):
    clips = [{"frame_dir": names.format(n + 1), "label": n % 2, "keypoint": poses[None], **facts} for n in range(2)]
    return write(path, pickle.dumps({"annotations": clips}))


def test_a_users_own_classes_are_not_a_benchmarks(tmp_path):
    flat = scored(kinect("openpose18")[..., :2] * -0.4 + 0.5)[:, None]
    for label, name in enumerate(("sweep", "lift")):
        content = json.loads(kinetics_text(flat, label)) | {"label": name}
        write(tmp_path / "own" / "kinetics_train" / f"{name}_000001.json", json.dumps(content))
    store = prepared(tmp_path, tmp_path / "own")
    assert (store.dataset, sorted(store.classes)) == ("keypoints", ["lift", "sweep"])
    save(tmp_path / "arrays" / "train_data.npy", np.stack([flat.transpose(3, 0, 2, 1)] * 2))
    write(tmp_path / "arrays" / "train_label.pkl", pickle.dumps((["a", "b"], [0, 1])))
    for source in (tmp_path / "arrays", annotations(tmp_path / "a.pkl", kinect("ntu25"), "S001C001P001R001A00{}")):
        assert prepared(tmp_path, source).classes == ["class 0", "class 1"]


@pytest.mark.parametrize("spelt", [str, str.upper, lambda name: name.replace(" ", "_")])
def test_kinetics_is_known_by_its_labels_in_any_spelling(tmp_path, spelt):
    classes = BENCHMARKS["kinetics"].classes
    for label in (1, classes.index("passing American football (in game)")):
        content = json.loads(kinetics_text(np.ones((2, 1, 18, 3)), label)) | {"label": spelt(classes[label])}
        write(tmp_path / "raw" / "kinetics_val" / f"{label}.json", json.dumps(content))
    store = prepared(tmp_path, tmp_path / "raw")
    assert (store.dataset, store.span(0).label) == ("kinetics", "air drumming")


def test_a_layout_is_assumed_only_where_the_form_allows_one(tmp_path):
    body25 = scored(kinect("body25")[..., :2] * -200 + 300)
    x = np.stack([kinect("h36m17").reshape(12, 51)] * 2)
    np.savez(tmp_path / "own.npz", x_train=x, y_train=np.eye(2), x_test=x[:0], y_test=np.eye(2)[:0])
    sources = [
        (annotations(tmp_path / "b.pkl", body25[..., :2], keypoint_score=body25[None, ..., 2]), "body25", Picture()),
        (annotations(tmp_path / "h.pkl", kinect("h36m17")), "h36m17", World("y")),
        (tmp_path / "own.npz", "h36m17", World("y")),
    ]
    for source, layout, space in sources:
        with pytest.raises(InputError, match="--layout"):
            prepared(tmp_path, source)
        assert prepared(tmp_path, source, layout).space == space
    assert prepared(tmp_path, annotations(tmp_path / "c.pkl", PIXELS[..., :2], img_shape=None)).layout.name == "coco17"


@pytest.mark.parametrize("form", ["{side}/{label}", "{label}/{side}", "data/{side}_set/{label}"])
def test_train_and_test_folders_are_sides(tmp_path, form):
    for number, side in enumerate(("Train", "Train", "test")):
        for label, poses in (("sit", PIXELS), ("stand", PIXELS[::-1])):
            save(
                tmp_path / "raw" / form.format(side=side, label=label) / f"{number}.npy", np.add(poses, [number, 0, 0])
            )
    store = prepared(tmp_path, tmp_path / "raw", "coco17")
    assert (store.classes, len(get_split(store).train), len(get_split(store).test)) == (["sit", "stand"], 4, 2)


def takes(folder, *names):
    for number, name in enumerate(names):
        save(folder / name, paw([number, len(folder.name), ord(folder.name[-1])]))
    return folder


def test_several_sources_are_classes_or_portions(tmp_path):
    classes = [takes(tmp_path / name, "ann/0", "bo/0") for name in ("wave", "point")]
    with pytest.raises(InputError, match="--folders class/person"):
        prepared(tmp_path, classes, PAW)
    store = prepared(tmp_path, classes, PAW, folders="class/person")
    assert (store.classes, set(store.performers)) == (["point", "wave"], {"ann", "bo"})
    store = prepared(tmp_path, [takes(tmp_path / day, "wave/0", "point/0") for day in ("day1", "day2")], PAW)
    assert (store.classes, len(set(store.names))) == (["point", "wave"], 4)


def test_a_copy_is_on_the_side_of_its_original_even_when_rounded(tmp_path):
    for number in range(20):
        poses = kinect("portable17", ("wave", "squat")[number % 2], number)
        for name, copy in (("a", poses), ("b", poses.round(3)), ("c", poses.astype("f2"))):
            save(tmp_path / "raw" / str(number % 2) / f"{number}{name}.npy", copy)
    store = prepared(tmp_path, tmp_path / "raw", "portable17")
    trained, tested = ({store.names[i][:-5] for i in side} for side in (get_split(store).train, get_split(store).test))
    assert (len(set(store.originals)), len(tested), trained & tested) == (20, 4, set())


def test_spellings_of_a_name_are_one_and_an_untrained_class_is_announced(tmp_path):
    raw = takes(tmp_path / "raw", "wave/Ann/0", "Wave/ann/1", "wave /bo/2", "point/ann/3", "point/cy/4", "salute/cy/5")
    store = prepared(tmp_path, raw, PAW)
    assert ([name.lower() for name in store.classes], len(set(store.performers))) == (["point", "salute", "wave"], 3)
    said = cli("prepare", raw, "--layout", tmp_path / "layout.yaml", "--out", tmp_path / "again").err
    assert "People: ann (3), bo (1), cy (2)\nSplit person:cy: 4 train, 2 test" in said
    assert "No training clip has the class salute" in said


def test_accents_are_one_spelling_in_a_zip_that_does_not_state_its_encoding(tmp_path):
    with zipfile.ZipFile(tmp_path / "raw.zip", "w") as archive:
        for seed, name in enumerate(("caf@@/0.npy", "cafe##/1.npy")):
            with archive.open(name, "w") as file:
                np.save(file, paw(seed))
    content = (tmp_path / "raw.zip").read_bytes().replace(b"caf@@", "café".encode())
    write(tmp_path / "raw.zip", content.replace(b"cafe##", "cafe\N{COMBINING ACUTE ACCENT}".encode()))
    assert prepared(tmp_path, tmp_path / "raw.zip", PAW).classes == ["café"]


def test_an_exclusion_takes_one_clip_and_an_idle_one_is_reported(tmp_path):
    raw = takes(tmp_path / "raw", "wave/ann/take", "wave/bo/take", "point/ann/take")
    flags = ("--layout", write(tmp_path / "paw.yaml", PAW), "--out", tmp_path / "store", "--exclude")
    outcome = cli("prepare", raw, *flags, write(tmp_path / "list.txt", "wave\\ann\\take.npy\nwave/cy/take.npy\n"))
    assert outcome.json["skipped"] == [{"name": "wave/ann/take.npy", "reason": "excluded"}]
    assert "1 of its entries match no clip: wave/cy/take.npy" in outcome.err


IN_IMAGE = ["mp_class_x1y1.csv", "mp_landmark_N.csv", "mp_long.csv", "mp_pandas_132.txt", "mp_pandas_132.csv"]
IN_IMAGE += ["mp_subset.csv", "mp_flat_132.npy", "mp_flat_99.npy", "mp_T33x4.npy"]


@pytest.mark.parametrize(
    ("name", "layout", "nose"),
    [
        *((name, "mediapipe33", (0.5559, 0.1023)) for name in IN_IMAGE),
        ("mp_official_names.csv", "mediapipe33", (0.0102, -0.6559)),
        ("movenet_T1x1x17x3.npy", "coco17", (0.5559, 0.1023)),
        *((name, "coco17", (355.78, 49.1)) for name in ("yolo_x_N.csv", "alphapose", "mmpose_results.json")),
        ("dlc.csv", "dlc.yaml", (355.78, 49.1)),
    ],
)
def test_files_shaped_like_published_ones(unzipped, monkeypatch, name, layout, nose):
    monkeypatch.chdir(unzipped("cases"))
    poses = skelgcn.read(name, layout)
    assert (len(poses), tuple(poses.coordinates[0, 0, 0, :2])) == (12, pytest.approx(nose, abs=1e-4))


@pytest.mark.parametrize(
    ("source", "layout", "labels", "expected"),
    [
        *((name, None, None, (2, 4, 2)) for name in ("own_kinetics", "own_stgcn_arrays", "pkl_ntu_style_names.pkl")),
        ("pkl_h36m_3d.pkl", "h36m17", None, (2, 4, 2)),
        ("train_test_folders", "coco17", None, (2, 6, 2)),
        ("copies", "paw.yaml", None, (2, 28, 8)),
        ("flat", "paw.yaml", "labels_title.csv", (2, 4, 4)),
        ("time_ranges", "coco17", "video_list.txt", (2, 2, 2)),
    ],
)
def test_datasets_shaped_like_published_ones(unzipped, monkeypatch, tmp_path, source, layout, labels, expected):
    monkeypatch.chdir(unzipped("cases"))
    split = get_split(prepared(tmp_path, source, layout, labels=labels))
    assert (len(split.classes), len(split.train), len(split.test)) == expected
