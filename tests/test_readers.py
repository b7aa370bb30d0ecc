"""What is written reads back, and damaged input gives a named error."""

import io
import json
import os
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import body, keypoint_table, kinetics_text, skeleton_text, write

from skelgcn import InputError, ReadOptions
from skelgcn.data.reading import find_items
from skelgcn.formats.benchmarks import BENCHMARKS

VALUES = st.floats(0.0625, 8, width=32)
POSES = body(3)
FLAT = np.abs(body(3, joints=18))


def read(path, **options):
    return [content for item in find_items(path, ReadOptions(**options)) for content in item.read()]


def saved(save, *arguments, **named):
    save(buffer := io.BytesIO(), *arguments, **named)
    return buffer.getvalue()


def openpose_text(*people):
    return json.dumps({"version": 1.3, "people": [{"pose_keypoints_2d": pose.ravel().tolist()} for pose in people]})


def annotation_pickle(poses, protocol=4):
    annotation = {"frame_dir": "clip", "label": np.int64(0), "keypoint": poses.swapaxes(0, 1)}
    return pickle.dumps({"split": {"xsub_val": ["clip"]}, "annotations": [annotation]}, protocol)


SAMPLES = {
    "S001C001P001R001A001.skeleton": skeleton_text([{1: pose} for pose in POSES]).encode(),
    "kinetics.json": kinetics_text(FLAT[:, None], 3).encode(),
    "a01_s01_e00_v01.json": json.dumps({"skeletons": body(3, joints=20).tolist(), "label": 1}).encode(),
    "video_000000000000_keypoints.json": openpose_text(FLAT[0]).encode(),
    "annotations.pkl": annotation_pickle(POSES[:, None]),
    "own.npy": saved(np.save, POSES),
    "own.csv": keypoint_table(POSES, "ntu25").encode(),
    "NTU60_CS.npz": saved(
        np.savez,
        x_train=np.ones((1, 3, 150)),
        y_train=np.eye(60)[:1],
        x_test=np.ones((0, 3, 150)),
        y_test=np.eye(60)[:0],
    ),
    "landmarks.npz": saved(np.savez, image=np.full((3, 33, 5), 0.6), world=body(3, joints=33), fps=30, size=(640, 480)),
}


def read_sample(folder, name, content=None):
    return read(
        write(folder / name, SAMPLES[name] if content is None else content),
        **{"layout": "ntu25"} if "own" in name else {},
    )


@given(
    st.lists(st.dictionaries(st.integers(1, 9), arrays(np.float32, (25, 3), elements=VALUES), max_size=4), max_size=5)
)
def test_ntu_reads_back(tmp_path, frames):
    (clip,) = read(write(tmp_path / "S002C003P004R001A060.skeleton", skeleton_text(frames)))
    assert (clip.spans[0].label, clip.performer, len(clip.poses)) == (
        BENCHMARKS["ntu60"].classes[59],
        "P004",
        len(frames),
    )
    identities = set()
    for poses, tracks, bodies in zip(clip.poses.coordinates, clip.poses.tracks, frames, strict=True):
        assert poses[: len(bodies)].tolist() == [pose.tolist() for pose in bodies.values()]
        assert not poses[len(bodies) :].any()
        identities |= set(zip(tracks.tolist(), bodies, strict=False))
    assert len(identities) == len(dict(identities)) == len({written for _, written in identities})


@given(arrays(np.float32, st.tuples(st.integers(1, 4), st.integers(1, 5), st.just(18), st.just(3)), elements=VALUES))
def test_kinetics_reads_back_from_frame_one(tmp_path, poses):
    (clip,) = read(write(tmp_path / "clip.json", kinetics_text(poses, 7)))
    assert clip.spans[0].label == "class 7"
    assert clip.poses.points()[1:, ..., [0, 1, 3]].tolist() == poses.tolist()


@given(
    arrays(np.float32, st.tuples(st.integers(1, 4), st.just(25), st.just(3)), elements=VALUES),
    st.sampled_from([2, 3, 4, 5]),
)
def test_arrays_tables_and_pickles_read_back(tmp_path, poses, protocol):
    contents = {
        "own.npy": saved(np.save, np.asfortranarray(poses) if protocol % 2 else poses),
        "own.csv": keypoint_table(poses, "ntu25"),
        "annotations.pkl": annotation_pickle(poses[:, None], protocol),
    }
    for name, content in contents.items():
        assert read_sample(tmp_path, name, content)[0].poses.coordinates[:, 0].tolist() == poses.tolist()


@pytest.mark.parametrize("name", SAMPLES)
@given(place=st.floats(0, 1, exclude_max=True), junk=st.binary(max_size=6), lost=st.integers(0, 12))
def test_damage_gives_a_named_error_or_a_sound_clip(tmp_path, name, place, junk, lost):
    content, start = SAMPLES[name], int(place**3 * len(SAMPLES[name]))  # Headers are the fragile part.
    try:
        clips = read_sample(tmp_path, name, content[:start] + junk + content[start + lost :])
    except InputError as error:
        assert str(tmp_path) in str(error)
    else:
        assert all(np.isfinite(clip.poses.coordinates).all() and len(clip.poses) < 10**6 for clip in clips)


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith(".csv")])
@given(share=st.floats(0, 0.99))
def test_a_cut_off_file_is_never_a_clip(tmp_path, name, share):
    assert not read_sample(tmp_path, name)[0].poses.is_empty
    with pytest.raises(InputError, match=name):
        read_sample(tmp_path, name, SAMPLES[name][: int(share * len(SAMPLES[name]))])


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (2, "one", "line 2: expected the number of bodies"),
        (4, "24", "line 4: expected 25 joints"),
        (35, "0.1 0.2", "line 35: expected a joint"),
    ],
)
def test_ntu_errors_give_the_line(tmp_path, line, text, message):
    lines = SAMPLES["S001C001P001R001A001.skeleton"].decode().splitlines()
    lines[line - 1] = text
    with pytest.raises(InputError, match=rf"a\.skeleton: {message}"):
        read(write(tmp_path / "a.skeleton", "\n".join(lines)))


AS_PEOPLE_SAVE = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
}
AS_SPREADSHEETS_SAVE = AS_PEOPLE_SAVE | {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "title": lambda text: "Session 3\n,,\n" + text,
    "upper-case header": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
}


@pytest.mark.parametrize("change", AS_PEOPLE_SAVE)
@pytest.mark.parametrize("name", [name for name in SAMPLES if name.endswith((".skeleton", ".json"))])
def test_text_files_as_people_save_them(tmp_path, name, change):
    (clean,), (changed,) = (
        read_sample(tmp_path, name, c) for c in (None, AS_PEOPLE_SAVE[change](SAMPLES[name].decode()))
    )
    np.testing.assert_array_equal(changed.poses.coordinates, clean.poses.coordinates)


@pytest.mark.parametrize(
    "change",
    [
        *AS_SPREADSHEETS_SAVE.values(),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace("\n", "\n" + ",m" * 75 + "\n", 1),
    ],
)
def test_keypoint_tables_as_spreadsheets_save_them(tmp_path, change):
    (clip,) = read_sample(tmp_path, "own.csv", change(SAMPLES["own.csv"].decode()))
    np.testing.assert_array_equal(clip.poses.coordinates[:, 0], POSES)


def test_tables_take_people_gaps_and_scores(tmp_path):
    layout = write(tmp_path / "stick.yaml", "joints: {top: null, foot: top}")
    text = "Frame,Person,Top X,Top Y,Top Score,foot.x,foot.y,foot.score\n5,ann,1,2,.5,,,\n7,bo,3,4,1,5,6,0\n"
    poses = read(write(tmp_path / "clip.csv", text), layout=str(layout), size=(10, 20))[0].poses
    assert (poses.space.size, poses.everyone()) == ((10, 20), ["ann", "bo"])
    assert np.argwhere(poses.confidence).tolist() == [[0, 0, 0], [2, 1, 0]]
    assert (poses.coordinates[2, 1, 0].tolist(), poses.confidence[0, 0, 0]) == ([3, 4], 0.5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: text.replace("\n1,", "\n0,"), "line 3 repeats a frame"),
        (lambda text: text.replace("head_y", "head_why"), "such as head_y"),
        (lambda text: text.replace("\n1,", "\n1,x"), "line 3: 'x"),
        (lambda text: text[:-200], "line 4 has"),
    ],
)
def test_ambiguous_tables_say_why(tmp_path, change, cause):
    with pytest.raises(InputError, match=rf"own\.csv: .*{cause}"):
        read_sample(tmp_path, "own.csv", change(SAMPLES["own.csv"].decode()))


def test_keypoints_need_a_named_layout(tmp_path):
    with pytest.raises(InputError, match="--layout"):
        read(write(tmp_path / "own.npy", SAMPLES["own.npy"]))


def test_openpose_people_keep_their_slots_when_listed_in_another_order(tmp_path):
    left, right = FLAT[0] * [100, 100, 0.2], FLAT[0] * [100, 100, 0.2] + [500, 0, 0]
    for frame, people in {0: (left, right), 1: (right, left), 3: (right,)}.items():
        write(tmp_path / "clip" / f"video_{frame:012}_keypoints.json", openpose_text(*people))
    (clip,) = read(tmp_path / "clip")
    assert clip.poses.layout.name == "openpose18"
    np.testing.assert_allclose(
        clip.poses.points()[..., [0, 1, 3]],
        [[left, right], [left, right], [0 * left] * 2, [0 * left, right]],
        rtol=1e-6,
    )


def huge_header():
    return saved(
        np.lib.format.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": (2 * 10**9, 25, 3)}
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("S001C001P001R001A001.skeleton", "2000000000\n1\n"),
        ("S001C001P001R001A001.skeleton", "1\n2000000000\n"),
        ("kinetics.json", '{"data": [{"frame_index": 2000000000, "skeleton": []}]}'),
        ("own.npy", huge_header()),
        ("own.csv", SAMPLES["own.csv"].decode().replace("\n2,", "\n2000000000,")),
    ],
)
def test_a_claim_of_two_billion_is_refused_in_little_memory(tmp_path, name, content):
    options = {"layout": "ntu25"} if "own" in name else {}
    assert peak_memory(refusal("limit", write(tmp_path / name, content), **options)) < 5_000_000


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refusal(cause, *arguments, **options):
    def work():
        with pytest.raises(InputError, match=cause):
            read(*arguments, **options)

    return work


def zipped_table(path, rows, extra=""):
    header = keypoint_table(POSES, "ntu25").partition("\n")[0].removeprefix("frame,")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/clip.csv", f"{extra}{header}\n" + ("1," * (74 + bool(extra)) + "1\n") * rows)
    return path


def test_a_zipped_table_takes_memory_in_proportion_to_its_numbers(tmp_path):
    small, large = (zipped_table(tmp_path / f"{rows}.zip", rows) for rows in (4000, 16_000))
    peaks = [peak_memory(lambda path=path: read(path, layout="ntu25")) for path in (small, small, large)]
    assert peaks[2] - peaks[1] < 2 * 12_000 * 75 * 4


@pytest.mark.parametrize("extra", ["", "person,"])
def test_a_table_over_the_limit_is_refused_before_its_numbers_are_kept(tmp_path, monkeypatch, extra):
    for module in ("skeleton.poses", "formats.readers.table"):
        monkeypatch.setattr(f"skelgcn.{module}.MAX_FRAMES", 20_000)
    monkeypatch.setattr("skelgcn.formats.readers.table._CHUNK_CELLS", 5000)
    path = zipped_table(tmp_path / "long.zip", 25_000, extra)
    assert peak_memory(refusal("frames is outside the limit", path, layout="ntu25")) < 25_000 * 75 * 4 / 2


@pytest.mark.parametrize("name", ["own.csv", "kinetics.json"])
def test_a_stray_frame_number_does_not_claim_a_million_frames(tmp_path, name):
    content = SAMPLES[name].replace(b"\n2,", b"\n999999,").replace(b'"frame_index": 3', b'"frame_index": 999999')
    options = {"layout": "ntu25"} if "own" in name else {}
    assert peak_memory(refusal("only 3 of those", write(tmp_path / name, content), **options)) < 5_000_000


def test_nested_yaml_aliases_are_refused_before_they_are_written_out(tmp_path):
    nested = "x"
    for depth in range(12):
        nested = f"[&a{depth} {nested}" + f", *a{depth}" * 8 + "]"
    layout = write(tmp_path / "layout.yaml", f"name: {nested}\njoints: {{a: null, b: a}}")
    clip = write(tmp_path / "own.npy", SAMPLES["own.npy"])
    assert peak_memory(refusal(r"layout\.yaml: with its aliases", clip, layout=str(layout))) < 5_000_000


def test_a_zip_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("a.skeleton", "0")
        archive.filelist[0].file_size = 2**30
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path / "big.zip")


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_pickles_cannot_run_code(tmp_path):
    payload = MakesFolder(tmp_path / "ran")
    with pytest.raises(InputError, match="could run code"):
        read(write(tmp_path / "a.pkl", pickle.dumps({"annotations": [payload]})))
    with pytest.raises(InputError, match="only numbers and text"):
        read(write(tmp_path / "b.pkl", pickle.dumps(np.array([1, "a"], object))))
    with pytest.raises(InputError, match="not numbers"):
        read_sample(tmp_path, "own.npy", saved(np.save, np.array([payload])))
    assert not (tmp_path / "ran").exists()
