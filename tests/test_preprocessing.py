import csv

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from reference_weights import FOLDER
from samples import body, skeleton_text

from skelgcn import InputError
from skelgcn.config_files import read_config
from skelgcn.formats.readers import ntu
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import Picture, World
from skelgcn.transforms.adapter import Adapter
from skelgcn.transforms.batches import pad_batch
from skelgcn.transforms.pipeline import Pipeline
from skelgcn.transforms.recipe import Augmentation, Preprocessing
from skelgcn.transforms.stage import Draw
from skelgcn.transforms.takes import cut_window, uncut, whole_clip

NTU = get_layout("ntu25")
CPU = torch.device("cpu")


def paper(name, **changes):
    return Preprocessing(**read_config(f"{name}-paper")["preprocessing"] | changes)


def actors(frames, **recipe):
    poses = ntu.parse(skeleton_text(frames).encode())
    return Adapter(NTU, "world", Preprocessing(**recipe)).actors(poses).points[..., :3]


def run(values, recipe, stream="joint", layout=NTU, augmentation=None, copies=1, sample=(0, 1), in_shares=True):
    """One clip of (frames, people, joints, 3) in, and (copies, frames, people, joints, 3) out."""
    values = np.asarray(values, np.float32)
    if layout.dimensions == 3:
        poses, space = Poses(values, values.any(axis=-1).astype(np.float32), layout, World()), "world"
    else:
        poses, space = Poses(values[..., :2], values[..., 2], layout, Picture(in_shares=in_shares)), "shares"
    clips = pad_batch([whole_clip(poses, Adapter(layout, space, recipe))] * copies, CPU).clips
    draw = Draw(augmentation and torch.Generator().manual_seed(0), *sample)
    return Pipeline(layout, recipe, augmentation)(clips, [stream], draw)[0].numpy()


def clock(frames):
    """A clip whose every value is its frame's number, from 1."""
    return np.broadcast_to(np.arange(1, frames + 1, dtype=np.float32)[:, None, None, None], (frames, 1, 25, 3))


def sampled(frames, sampling, count, augmentation=None, copies=1, **extra):
    recipe = Preprocessing(actors="order", normalisation="none", sampling=sampling, frames=count, seconds=count / 30)
    return run(clock(frames), recipe, augmentation=augmentation, copies=copies, **extra)[:, :, 0, 0, 0] - 1


def test_every_real_clip_matches_the_authors_preprocessing(ntu_store):
    recipe = paper("ntu60/shiftgcn")
    rows = list(csv.DictReader((FOLDER / "shiftgcn-real-clips.csv").read_text().splitlines()))
    adapter = Adapter(NTU, "world", recipe)
    takes = [whole_clip(ntu_store.poses(ntu_store.names.index(row["clip"])), adapter) for row in rows]
    (batch,) = Pipeline(NTU, recipe)(pad_batch(takes, CPU).clips, ["joint"])
    assert len(rows) == len(ntu_store) == 279
    np.testing.assert_allclose(batch.abs().sum(dim=(1, 2, 3, 4)), [float(row["abs_sum"]) for row in rows], rtol=2e-5)
    np.testing.assert_allclose(batch[:, 299, 0, 7], [[float(r[f"last_{a}"]) for a in "xyz"] for r in rows], atol=2e-5)


def test_actors_are_chosen_by_motion_not_by_order_or_size():
    chair, lively, calm = 3 * body(30, 1, movement=0.001), body(30, 2, movement=0.2), body(30, 3)
    chosen = actors([{7: chair[t], 8: calm[t], 9: lively[t]} for t in range(30)])
    np.testing.assert_array_equal(chosen, np.stack([lively, calm], axis=1))


def test_someone_who_leaves_and_returns_keeps_their_slot_and_gaps_are_no_poses():
    person, other = body(40, movement=0.3), body(40, 1, movement=0.01)
    frames = [{}] * 3 + [{1: person[t], 2: other[t]} for t in range(20)] + [{2: other[t]} for t in range(20, 25)]
    chosen = actors(frames + [{2: other[t], 3: person[t]} for t in range(25, 40)])
    np.testing.assert_array_equal(chosen[:, 0], person * (np.abs(np.arange(40) - 22) > 2)[:, None, None])
    motion = run(chosen, Preprocessing(actors="order", frames=40), "joint_motion")[0, :, 0]
    assert not motion[19:25].any()
    assert np.abs(motion).max() < 1


def test_lineage_b_packs_and_loops_each_person_alone():
    first, second = body(10, movement=0.4), body(4, 1)
    frames = [{1: first[t], **({2: second[t - 3]} if 3 <= t < 7 else {})} for t in range(10)]
    out = run(actors(frames, actors="energy"), paper("ntu60/agcn", actors="order"))[0]
    distances = np.linalg.norm(second[np.arange(300) % 4, 0] - first[np.arange(300) % 10, 1], axis=-1)
    np.testing.assert_allclose(np.linalg.norm(out[:, 1, 0], axis=-1), distances, atol=1e-5)
    np.testing.assert_allclose((out[0, 0, 8] - out[0, 0, 4])[1:], 0, atol=1e-6)


def test_lineage_c_drops_short_and_wide_tracks_and_closes_gaps():
    person, table, flicker = body(30), body(30, 1)[..., [1, 0, 2]], body(30, 2, movement=0.5)
    frames = [
        {1: table[t]} | ({2: person[t]} if t != 10 else {}) | ({3: flicker[t]} if t < 11 else {}) for t in range(30)
    ]
    chosen = actors(frames, actors="tracks")
    np.testing.assert_array_equal(chosen[:, 0], np.delete(person, 10, axis=0))
    assert not chosen[:, 1].any()
    np.testing.assert_array_equal(actors(frames, actors="tracks_doubled")[:, 1], chosen[:, 0])


def test_kinetics_orders_by_score_in_each_frame_and_only_agcn_flips_y():
    poses = np.zeros((2, 3, 18, 3), np.float32)
    poses[:, :, :17] = [[[[0.1, 0.2, 0.3]], [[0.6, 0.9, 0.8]], [[0.3, 0.3, 0.5]]]]
    poses[1, 0, :17, 2] = 0.9
    plain, flipped = (run(poses, paper(f"kinetics/{m}"), layout=get_layout("openpose18"))[0] for m in ("stgcn", "agcn"))
    np.testing.assert_allclose(
        plain[:2, :, 0], [[[0.1, 0.4, 0.8], [-0.2, -0.2, 0.5]], [[-0.4, -0.3, 0.9], [0.1, 0.4, 0.8]]], atol=1e-6
    )
    np.testing.assert_array_equal(flipped, plain * [1, -1, 1])
    assert plain.shape[0] == 300
    assert not plain[2:].any() and not plain[:, :, 17].any()


def test_pixels_are_not_mistaken_for_shares_of_the_image():
    with pytest.raises(InputError, match="--size"):
        run(np.full((2, 1, 18, 3), 300.0), paper("kinetics/stgcn"), layout=get_layout("openpose18"), in_shares=False)


def test_ucla_fills_the_unit_cube_and_takes_even_frames():
    poses = body(30, joints=20)
    low, high = poses.min(axis=(0, 1)), poses.max(axis=(0, 1))
    expected = (2 * (poses - low) / (high - low) - 1)[np.linspace(0, 29, 52).astype(int)]
    np.testing.assert_allclose(
        run(poses[:, None], paper("ucla/ctrgcn"), layout=get_layout("ucla20"))[0, :, 0], expected, atol=1e-5
    )


@pytest.mark.parametrize("frames", [1, 30, 64, 211])
def test_resizing_is_pytorchs_interpolation_of_the_trimmed_clip(frames):
    trim = int((1 - 0.95) * frames / 2)
    expected = F.interpolate(torch.arange(trim, frames - trim).float()[None, None], 64, mode="linear")[0]
    np.testing.assert_allclose(sampled(frames, "resize", 64), expected, atol=1e-4)


def test_fixed_sampling():
    assert sampled(8, "uniform", 4).tolist() == [[0.5, 2.5, 4.5, 6.5]]
    assert sampled(16, "uniform", 4, sample=(1, 2)).tolist() == [[2.5, 6.5, 10.5, 14.5]]
    assert sampled(2, "pad", 4).tolist() == [[0, 1, -1, -1]]
    assert sampled(2000, "pad", 4).tolist() == [[0, 500, 1000, 1500]]
    np.testing.assert_allclose(sampled(2, "window", 4), [[0, 0, 0, 1]], atol=1e-5)
    assert sampled(3, "pyskl", 4, sample=(2, 10)).tolist() == [[2, 0, 1, 2]]


def test_a_window_is_interpolated_once_from_the_recorded_times():
    recipe = Preprocessing(people=1, normalisation="none", sampling="window", frames=8, seconds=1)
    times = np.cumsum(np.random.default_rng(0).uniform(0.01, 0.2, 40))
    values = np.random.default_rng(1).normal(size=(40, 1, 25, 3)).astype(np.float32)
    take = uncut(
        Poses(values, np.ones((40, 1, 25), np.float32), NTU, World(), stamps=times), Adapter(NTU, "world", recipe)
    )
    cut = cut_window(take.times, 3.0, recipe)
    clips = pad_batch([take._replace(points=take.points[cut.frames], times=cut.times)], CPU).clips
    expected = np.interp(3 + np.arange(-7, 1) / 8, times, values[:, 0, 5, 1])
    np.testing.assert_allclose(Pipeline(NTU, recipe)(clips, ["joint"])[0][0, :, 0, 5, 1], expected, atol=1e-5)


def test_a_joint_at_the_origin_keeps_its_bones():
    values = body(4)[:, None] - body(4)[:, None, NTU.root : NTU.root + 1]
    recipe = Preprocessing(people=1, normalisation="none", sampling="pad", frames=4)
    take = whole_clip(Poses(values, np.ones((4, 1, 25), np.float32), NTU, World()), Adapter(NTU, "world", recipe))
    (bones,) = Pipeline(NTU, recipe)(pad_batch([take], CPU).clips, ["bone"])
    np.testing.assert_allclose(bones[0], values - values[:, :, list(NTU.bone_parents)], atol=1e-6)


def test_random_sampling_stays_in_order_and_in_its_bins():
    plain = Augmentation()
    for sampling in ("pyskl", "uniform"):
        frames = sampled(40, sampling, 10, plain, copies=200)
        assert (np.abs(frames - (4 * np.arange(10) + 1.5)) <= 2).all()
        assert frames.std(axis=0).min() > 0.8
    assert set(np.diff(sampled(13, "pyskl", 10, plain, copies=50)).ravel()) == {1, 2}
    drawn = sampled(5, "ucla", 52, plain, copies=100)
    assert (np.diff(drawn) >= 0).all()
    np.testing.assert_allclose(np.bincount(drawn.astype(int).ravel()) / drawn.size, 0.2, atol=0.02)
    windows = sampled(30, "pad", 30, Augmentation(window=15), copies=200)
    assert (np.diff(windows) == 1).all() and set(windows[:, 0]) == set(range(16))


def test_streams():
    poses, recipe = (
        body(6)[:, None],
        Preprocessing(actors="order", people=1, normalisation="none", sampling="pad", frames=6),
    )
    bones = poses - poses[:, :, list(NTU.bone_parents)]
    motion = np.concatenate([np.diff(bones, axis=0), np.zeros_like(bones[:1])])
    np.testing.assert_allclose(
        run(poses, recipe, "bone+bone_motion")[0], np.concatenate([bones, motion], -1), atol=1e-6
    )
    np.testing.assert_allclose(bones[:, 0, 21], poses[:, 0, 21] - poses[:, 0, 22])


@pytest.mark.parametrize("change", [{"rotation": (1, 1, 1)}, {"view": 60}, {"mirror": True}])
def test_rigid_augmentations_keep_distances_and_empty_slots(change):
    poses, recipe = body(4)[:, None], Preprocessing(normalisation="centred", sampling="pad", frames=4)
    plain, varied = run(poses, recipe), run(poses, recipe, augmentation=Augmentation(**change), copies=20)
    lengths = [np.sort(np.linalg.norm(x[:, :, 0], axis=-1)) for x in (varied, plain.repeat(20, axis=0))]
    np.testing.assert_allclose(*lengths, atol=1e-5)
    assert np.abs(varied - plain).max() > 0.1
    assert not varied[:, :, 1].any()


def test_the_random_move_shifts_padding_and_leaves_scores():
    poses = np.full((10, 1, 18, 3), 0.5, np.float32)
    moved = run(
        poses, paper("kinetics/stgcn"), layout=get_layout("openpose18"), augmentation=Augmentation(move=True), copies=99
    )
    assert set(moved[:, [0, -1], ..., :2].astype(float).round(4).ravel()) == {-0.2, -0.1, 0, 0.1, 0.2}
    assert (moved[:, :10, 0, :, 2] == 0.5).all()


def test_portable_poses_ignore_place_size_and_heading():
    layout = get_layout("portable17")
    poses, recipe = (
        body(24, joints=17)[:, None],
        Preprocessing(normalisation="portable", sampling="window", frames=24, seconds=0.8),
    )
    turned = 1.3 * poses[..., [2, 1, 0]] * [1, 1, -1] + [1, 2, 9]
    np.testing.assert_allclose(run(turned, recipe, layout=layout), run(poses, recipe, layout=layout), atol=1e-4)
