import numpy as np
import pytest
from samples import untrained, write

from skelgcn import InputError, ReadOptions
from skelgcn.formats.keypoints import from_array
from skelgcn.skeleton.adjacency import directed_graph, hop_distances, partition
from skelgcn.skeleton.convert import conversion_matrix
from skelgcn.skeleton.layout import Layout, get_layout, layout_names
from skelgcn.skeleton.poses import without_unusable
from skelgcn.skeleton.space import to_y_up


def test_the_released_partition_has_the_published_edges():
    subsets = partition(get_layout("ntu25").parents, "spatial")
    assert subsets.sum(axis=(1, 2)).tolist() == [25, 40, 8]
    outward = {(source + 1, target + 1) for source, target in np.argwhere(subsets[2]).tolist()}
    assert outward == {(21, 2), (21, 3), (21, 5), (21, 9), (2, 1), (3, 4), (5, 6), (9, 10)}
    assert partition(get_layout("openpose18").parents, "spatial").sum(axis=(1, 2)).tolist() == [18, 25, 9]


def test_the_directed_graph_averages_children():
    own, parent, children = directed_graph((0, 0, 0, 1))
    assert own.tolist() == np.eye(4).tolist()
    assert parent.tolist() == [[0, 1, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, 0]]
    assert children.tolist() == [[0, 0, 0, 0], [0.5, 0, 0, 0], [0.5, 0, 0, 0], [0, 1, 0, 0]]


@pytest.mark.parametrize("name", layout_names())
def test_layouts_are_symmetric_trees_that_survive_saving(name):
    layout = get_layout(name)
    hops = hop_distances(layout.parents)
    assert name.endswith(str(len(layout)))
    assert (hops == hops[np.ix_(layout.mirrored, layout.mirrored)]).all()
    assert Layout.from_dict(layout.to_dict()) == layout


def test_mediapipe_becomes_kinect_by_name():
    poses = np.random.default_rng(0).uniform(1, 2, (33, 3)).astype(np.float32)
    kinect = conversion_matrix(get_layout("mediapipe33"), get_layout("ntu25")) @ poses
    np.testing.assert_allclose(kinect[1], poses[[11, 12, 23, 24]].mean(axis=0), rtol=1e-6)
    np.testing.assert_allclose(kinect[2], kinect[20] + (poses[[7, 8]].mean(axis=0) - kinect[20]) / 3, rtol=1e-6)
    np.testing.assert_allclose(kinect[11], poses[[16, 18, 20]].mean(axis=0), rtol=1e-6)
    assert kinect[[4, 19, 22]].tolist() == poses[[11, 32, 21]].tolist()


def test_coco_gains_a_neck_unless_a_shoulder_is_missing():
    poses = np.random.default_rng(0).uniform(1, 2, (2, 17, 3)).astype(np.float32)
    poses[1, 5] = 0
    read = from_array(poses, get_layout("coco17"), ReadOptions()).poses
    converted = untrained(layout="openpose18").spec.adapter.actors(read).points[:, 0]
    np.testing.assert_allclose(converted[0, 1, :2], poses[0, 5:7, :2].mean(axis=0), rtol=1e-6)
    assert not converted[1, 1].any()
    assert converted[0, 2, :3].tolist() == poses[0, 6].tolist()


@pytest.mark.parametrize(("source", "target"), [("coco17", "ntu25"), ("body25", "ntu25"), ("ucla20", "ntu25")])
def test_an_unsound_conversion_names_both_layouts(source, target):
    with pytest.raises(InputError, match=f"{source}.*{target}"):
        conversion_matrix(get_layout(source), get_layout(target))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("joints: {a: b, b: a}", "one tree"),
        ("joints: {a: null, b: null}", "one tree"),
        ("joints: {a: null, b: c}", "Unknown joint 'c'"),
        ("joints: [a, b]", "joint: parent"),
        ("joint: {a: null, b: a}", "Unknown key 'joint'"),
        ("joints: {a: null", "valid YAML"),
        ("joints:\n  a:\n  b: a\n  b: a", "'b' is given twice"),
    ],
)
def test_a_bad_layout_names_its_file_and_fault(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"(?s)paw\.yaml.*{cause}"):
        get_layout(write(tmp_path / "paw.yaml", text))


def test_a_joint_that_is_nan_absurdly_far_or_scored_zero_is_missing():
    coordinates, confidence = without_unusable(
        np.array([[1, 2, np.nan], [np.inf, 1, 1], [1, 1e12, 1], [4, 5, 6], [7, 8, 9], [1, 2, 3]]),
        np.array([1, 1, 1, 0, np.nan, 0.5]),
    )
    assert coordinates.tolist() == [[0, 0, 0]] * 5 + [[1, 2, 3]]
    assert confidence.tolist() == [0] * 5 + [0.5]


@pytest.mark.parametrize("up", ["x", "-x", "y", "-y", "z", "-z"])
def test_any_axis_is_turned_upwards_without_mirroring(up):
    upwards = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    assert (upwards @ to_y_up(up)).tolist() == [0, 1, 0]
    assert np.linalg.det(to_y_up(up)) == 1
