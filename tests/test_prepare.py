import json
import pickle
import re
import zipfile

import numpy as np
import pytest
from conftest import cli
from samples import body, kinetics_text, skeleton_text, write, write_motions, write_ntu
from test_readers import AS_SPREADSHEETS_SAVE

from skelgcn import InputError, ReadOptions, prepare
from skelgcn.data.names import Exclusions
from skelgcn.data.splits import get_split, protocol_sides
from skelgcn.data.store import Store
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.formats.entries import Entry
from skelgcn.formats.pickles import read_pickle
from skelgcn.pose.landmarks import Footage, Landmarks

NTU_PROTOCOLS = BENCHMARKS["ntu120"].protocols
PORTABLE = ReadOptions(layout="portable17")


@pytest.mark.parametrize("protocol", NTU_PROTOCOLS)
def test_splits_reproduce_the_official_lists_name_for_name(unzipped, protocol):
    folder, (dataset, split) = unzipped("other-formats"), protocol.split("-")
    missing = folder / "NTU_RGBD120_samples_with_missing_skeletons.txt"
    official = {}
    for side in ("train", "val"):
        lists = f"split-lists/{dataset.replace('60', '')}/{split}/{side}_label.pkl"
        official[side] = sorted(name.removesuffix(".skeleton") for name in read_pickle(Entry(folder, lists))[0])
    # Every recording, from the two sides of the whole dataset, with the missing ones put back.
    whole = [read_pickle(Entry(folder, f"split-lists/ntu120/xset/{side}_label.pkl"))[0] for side in ("train", "val")]
    everything = {name[:20] for names in whole for name in names} | set(re.findall(r"S\d{3}C\w+", missing.read_text()))
    assert len(everything) == 114_480
    excluded = Exclusions(missing, None)
    names = sorted(name for name in everything if name not in excluded)
    train, test = protocol_sides(names, NTU_PROTOCOLS[protocol])
    assert [names[index] for index in train] == official["train"]
    assert [names[index] for index in test] == official["val"]
    assert len(test) == NTU_PROTOCOLS[protocol].test_clips


@pytest.mark.parametrize(
    ("name", "clips", "skipped", "sides"),
    [("ntu", 279, 4, (187, 92)), ("kinetics-skeleton", 153, 7, (74, 79)), ("nw-ucla", 1484, 0, (1020, 464))],
)
def test_real_datasets_as_zips_and_as_folders(data, unzipped, tmp_path, name, clips, skipped, sides):
    result = cli("prepare", data / f"{name}.zip", "--out", tmp_path / "zip").json
    assert (result["clips"], [item["reason"] for item in result["skipped"]]) == (
        clips,
        ["nobody is in any frame"] * skipped,
    )
    zipped, loose = Store(tmp_path / "zip"), prepare(unzipped(name), tmp_path / "folder").store
    assert (len(get_split(zipped).train), len(get_split(zipped).test)) == sides
    assert (zipped.names, zipped.checksums.tolist()) == (loose.names, loose.checksums.tolist())


def test_the_store_keeps_what_was_recorded(tmp_path):
    first, second = body(4), body(4, 1)
    write(
        tmp_path / "raw" / "S001C001P001R001A002.skeleton",
        skeleton_text([{}, {5: first[1], 6: second[1]}, {6: second[2]}, {}]),
    )
    store = prepare(tmp_path / "raw", tmp_path / "store").store
    poses, nobody = store.poses(0), np.zeros((25, 3))
    np.testing.assert_array_equal(
        poses.coordinates, [[nobody] * 2, [first[1], second[1]], [second[2], nobody], [nobody] * 2]
    )
    assert poses.tracks[1, 1] == poses.tracks[2, 0] != poses.tracks[1, 0]
    assert (store.dataset, store.classes[store.labels[0]]) == ("ntu60", "eat meal/snack")
    assert (tmp_path / "store" / "poses.bin").stat().st_size == 16 + 3 * 314


def test_bad_files_are_listed_and_the_rest_are_kept(tmp_path):
    raw = tmp_path / "données ü"
    paths = [write_ntu(raw / "a" / "b", f"S001C001P001R001A00{action}") for action in range(1, 5)]
    write(paths[0], "".join(paths[0].read_text().splitlines(keepends=True)[:40]))
    write(paths[1], "2\n0\n0\n")
    paths[2].rename(paths[2].with_suffix(".SKELETON"))
    for clutter in (
        "__MACOSX/S001C001P001R001A009.skeleton",
        "a/._S001C001P001R001A008.skeleton",
        ".DS_Store",
        "Thumbs.db",
    ):
        write(raw / clutter, b"\0\5\26\7")
    listed = write(tmp_path / "missing.txt", "302 samples have missing data.\r\n\r\ns001c001p001r001a004\r\n")
    result = cli("prepare", raw, "--out", tmp_path / "store", "--exclude", listed).json
    reasons = {item["name"][-1]: item["reason"] for item in result["skipped"]}
    assert Store(tmp_path / "store").names == ["S001C001P001R001A003"]
    assert (reasons["2"], reasons["4"]) == ("nobody is in any frame", "excluded")
    assert "A001.skeleton: the file is cut off after line 40" in reasons["1"]


def test_a_label_that_disagrees_with_the_index_shows_both(tmp_path):
    for name, label in (("right", 4), ("wrong", 9)):
        write(tmp_path / "raw" / "kinetics_val" / f"{name}.json", kinetics_text(np.ones((2, 1, 18, 3)), label))
    index = {
        name: {"label": "applying cream", "label_index": 4, "has_skeleton": True}
        for name in ("right", "wrong", "not downloaded")
    }
    write(tmp_path / "raw" / "kinetics_val_label.json", json.dumps(index))
    store, [(name, reason)] = prepare(tmp_path / "raw", tmp_path / "store")
    assert (store.names, name) == (["right"], "wrong")
    assert reason.endswith("the clip says label 9, and the index says 4")


@pytest.mark.parametrize(("labels", "cause"), [((1, 2, 3), "must count from 0"), ((0, -4, 1), "must be from 0")])
def test_bad_labels_are_caught_before_training(tmp_path, labels, cause):
    annotations = [{"frame_dir": f"clip{label}", "label": label, "keypoint": body(4)[None]} for label in labels]
    assert (
        cause in cli("train", "--data", write(tmp_path / "own.pkl", pickle.dumps({"annotations": annotations}))).error
    )


def test_nothing_is_overwritten_unasked(tmp_path):
    first, second = write_ntu(tmp_path / "first"), write_ntu(tmp_path / "second", "S001C001P001R001A002")
    prepare(first, tmp_path / "store")
    assert "--overwrite" in cli("prepare", second, "--out", tmp_path / "store").error
    assert "not a store" in cli("prepare", second, "--out", first.parent, "--overwrite").error
    assert (
        "No usable clip"
        in cli("prepare", write(tmp_path / "x.skeleton", "?"), "--out", tmp_path / "store", "--overwrite").error
    )
    assert Store(tmp_path / "store").labels.tolist() == [0]
    assert prepare(second, tmp_path / "store", overwrite=True).store.labels.tolist() == [1]


def test_newer_and_damaged_stores_are_refused(tmp_path):
    store = prepare(write_ntu(tmp_path), tmp_path / "store").store
    poses, manifest = store.folder / "poses.bin", store.folder / "store.json"
    write(poses, poses.read_bytes()[::-1])
    with pytest.raises(InputError, match="S001C001P001R001A001 is damaged"):
        store.poses(0)
    write(poses, b"short")
    with pytest.raises(InputError, match="not the size"):
        Store(store.folder)
    write(manifest, manifest.read_text().replace('"format":2', '"format":3'))
    with pytest.raises(InputError, match=r"store\.json has store format version 3"):
        Store(store.folder)


def test_a_zip_cannot_write_outside_the_store(tmp_path):
    with zipfile.ZipFile(tmp_path / "raw.zip", "w") as archive:
        archive.writestr("a/../../../S001C001P001R001A002.skeleton", skeleton_text([{1: body(1)[0]}]))
        archive.writestr("S001C001P001R001A001.skeleton", skeleton_text([{1: body(1)[0]}]))
    prepare(tmp_path / "raw.zip", tmp_path / "a" / "store")
    assert {
        path.name for path in tmp_path.parent.rglob("*A002.skeleton") if path.parent in (tmp_path, tmp_path.parent)
    } == set()
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {"raw.zip", "poses.bin", "store.json"}


def test_folders_give_classes_and_people_and_splits_keep_people_apart(tmp_path):
    write_motions(tmp_path / "raw" / "wrapper", names=("salut é", "=SUM(1)"))
    store = prepare(tmp_path / "raw", tmp_path / "store", PORTABLE).store
    assert (store.classes, store.names[0]) == (["=SUM(1)", "salut é"], "=SUM(1)/ann/0.npy")
    for name in (None, "person:bo"):
        split = get_split(store, name)
        trained, tested = ({store.performers[index] for index in side} for side in (split.train, split.test))
        assert (len(trained), len(tested), trained & tested) == (2, 1, set())
    assert tested == {"bo"}
    assert sorted(store.labels[get_split(store, "random").test]) == [0, 1]
    with pytest.raises(InputError, match="ann, bo, cy"):
        get_split(store, "person:dee")


@pytest.mark.parametrize("change", AS_SPREADSHEETS_SAVE)
def test_labels_from_a_table(tmp_path, change):
    write_motions(tmp_path / "raw", people=("ann",))
    text = "file,label,person,split\nwave/ann/0.npy,hi,x,train\nWAVE\\ann\\1,hi,y,Test\nsquat/ann/0.npy,low,x,train\n"
    table = write(tmp_path / "raw" / "labels.csv", AS_SPREADSHEETS_SAVE[change](text))
    store, skipped = prepare(tmp_path / "raw", tmp_path / "store", ReadOptions(layout="portable17", labels=str(table)))
    assert ([store.classes[label] for label in store.labels], store.performers) == (
        ["low", "hi", "hi"],
        ["x", "x", "y"],
    )
    assert get_split(store).test.tolist() == [2]
    assert [name for name, _ in skipped] == ["squat/ann/1.npy"]


def test_an_ambiguous_row_of_labels_is_refused(tmp_path):
    write_motions(tmp_path / "raw")
    table = write(tmp_path / "labels.csv", "file,label\n0.npy,hi\n")
    outcome = cli("prepare", tmp_path / "raw", "--layout", "portable17", "--labels", table, "--out", tmp_path / "store")
    assert "labels.csv: line 2: '0.npy' could be 6 files" in outcome.error


@pytest.fixture
def extractions(tmp_path, monkeypatch):
    """Two videos, and a stand-in for MediaPipe that lists each video that it is given."""
    given, model = [], write(tmp_path / "pose.task", "model")

    def extract(video, people, rate):
        given.append(video.name)
        world = body(4, len(video.read_bytes()), joints=33)[:, None] - [0, 0, 3]
        return Footage(Landmarks((world * 0.1 + 0.7).take([0, 1, 0, 0, 0], -1), world), (640, 480), 30, None)

    monkeypatch.setattr("skelgcn.pose.extraction.extract", extract)
    monkeypatch.setattr("skelgcn.formats.readers.videos.pose_model", lambda: model)
    monkeypatch.setenv("SKELGCN_CACHE", str(tmp_path / "cache"))
    for name in ("wave", "point"):
        write(tmp_path / "raw" / name / f"{name}.mp4", name)
    return given


def test_a_store_of_videos_is_not_replaced_unasked(tmp_path, extractions):
    prepare(tmp_path / "raw", tmp_path / "store")
    write(tmp_path / "raw" / "wave" / "more.mp4", "another take")
    with pytest.raises(InputError, match="--overwrite"):
        prepare(tmp_path / "raw", tmp_path / "store")
    assert len(Store(tmp_path / "store")) == 2
    assert len(prepare(tmp_path / "raw", tmp_path / "store", overwrite=True).store) == 3
    assert sorted(extractions) == ["more.mp4", "point.mp4", "wave.mp4"]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-50], lambda b: b[:900] + bytes(40) + b[940:]])
def test_damaged_cached_poses_are_extracted_again(tmp_path, extractions, damage):
    checksums = prepare(tmp_path / "raw", tmp_path / "first").store.checksums.tolist()
    cached = next((tmp_path / "cache").rglob("*.npz"))
    write(cached, damage(cached.read_bytes()))
    for out in ("second", "third"):
        assert prepare(tmp_path / "raw", tmp_path / out).store.checksums.tolist() == checksums
    assert len(extractions) == 3


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, extractions):
    write(tmp_path / "cache", "a file, which stops even root")
    outcome = cli("prepare", tmp_path / "raw", "--out", tmp_path / "store")
    assert (outcome.json["clips"], outcome.json["skipped"]) == (2, [])
    assert "Poses cannot be cached" in outcome.err


def test_a_store_of_the_first_format_is_read_in_parts_and_replaced(released, tmp_path):
    for folder in (released / "stores").iterdir():
        store = Store(folder)
        whole, part = store.poses(0), store.poses(0, range(1, 3))
        assert (store.version, part.points().tolist()) == (1, whole.points()[1:3].tolist())
        assert len(store.fingerprints) == len(store)
    assert prepare(write_ntu(tmp_path), folder, overwrite=True).store.version == 2
