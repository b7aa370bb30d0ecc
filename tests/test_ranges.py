"""From a table of time ranges to segments and back, on synthetic fish."""

import csv

import numpy as np
import pytest
from conftest import cli
from samples import write

from skelgcn.formats.listing import Span
from skelgcn.training.decoder import short_gap, shortest_by_class

FPS = 10
FISH = "dimensions: 2\njoints: {head: null, body: head, tail: body, left_fin: body, right_fin: body}\n"
RESTING = np.array([[0, 0], [20, 0], [45, 0], [15, -12], [15, 12]], float)
MOTIONS = {"flick": ([2], [0, 25]), "flare": ([3, 4], [[-20, -15], [-20, 15]])}
QUICK = ("--epochs", 3, "--min_epoch_clips", 640, "--optimiser.rate", 0.04, "--network.width", 12, "--network.depth", 1)
SHORT = ("--preprocessing.frames", 6, "--preprocessing.seconds", 1, "--decoder.lag", 0.7, "--calibrate", "false")


def swim(random, ranges):
    """A repetition a second, within each range."""
    poses = RESTING + random.uniform(100, 400, 2) + random.normal(0, 0.3, (22 * FPS, 5, 2))
    for label, start, end in ranges:
        joints, reach = MOTIONS[label]
        phase = np.sin(np.pi * np.arange((end - start) * FPS) / FPS) ** 2
        poses[start * FPS : end * FPS, joints] += phase[:, None, None] * np.array(reach)
    return poses


@pytest.fixture(scope="module")
def tank(tmp_path_factory):
    """Five recordings of two fish, who act at different times. Gives the folder, and the flags that read it."""
    folder, random, rows = tmp_path_factory.mktemp("tank"), np.random.default_rng(0), []
    (folder / "recordings").mkdir()
    for number in range(5):
        first, second = random.permutation(list(MOTIONS)).tolist()
        plans = [[(first, 2, 6), (second, 11, 16)], [(second, 5, 9), (first, 14, 18)]]
        np.save(folder / "recordings" / f"{number}.npy", np.stack([swim(random, plan) for plan in plans], axis=1))
        rows += [(f"{number}.npy", track, *own) for track, plan in enumerate(plans) for own in plan]
    with (folder / "ranges.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "track", "label", "start", "end"), *rows])
    write(folder / "fish.yaml", FISH)
    return folder, ("--layout", folder / "fish.yaml", "--fps", FPS), rows


@pytest.fixture(scope="module")
def trained(tank):
    folder, reading, _ = tank
    data = ("--data", folder / "recordings", "--labels", folder / "ranges.csv", *reading)
    return cli("train", *data, *QUICK, *SHORT, "--out", folder / "run").json


def test_ranges_teach_segments_of_a_recording_that_was_held_out_whole(trained):
    assert trained["clips"] == 4  # All the ranges of one recording.
    assert trained["caveat"] is None
    assert trained["f1"] == {"10": 1, "25": 1, "50": 1}
    assert (trained["edit"], trained["false_alarms_per_hour"]) == (1, 0)
    assert trained["frame_accuracy"] > 0.9


def test_predicted_segments_are_each_fishs_own_and_read_back_as_labels(tank, trained):
    folder, reading, true = tank
    table, model = folder / "found.csv", trained["checkpoint"]
    assert cli("predict", folder / "recordings", "--checkpoint", model, "--segments", table, *reading).code == 0
    found = list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()))
    found.sort(key=lambda row: (row["file"], row["track"], float(row["start"])))
    for row, (file, track, label, start, end) in zip(found, true, strict=True):
        assert (row["file"][0], int(row["track"]), row["label"]) == (file[0], track, label)
        assert (float(row["start"]), float(row["end"])) == pytest.approx((start, end), abs=0.6)
        assert int(row["repetitions"]) == end - start

    again = cli("eval", model, "--data", folder / "recordings", "--labels", table, "--split", "all", *reading).json
    assert (again["clips"], again["frame_accuracy"], again["f1"]["50"]) == (20, 1, 1)


def test_a_classs_shortest_segment_follows_its_ranges():
    lengths = {"steady": [2, 2, 2], "varied": [0.5, 0.5, 8, 8, 8], "long": [60]}
    spans = [Span(name, 10, 10 + length) for name, own in lengths.items() for length in own]
    assert shortest_by_class([*spans, Span("whole")]) == {"steady": 0.9, "varied": 0.45, "long": 3}


def test_only_repeats_of_one_class_by_one_person_count_as_close():
    apart = [Span("a", 0, 2), Span("b", 2, 4), Span("a", 9, 11), Span("a", 0, 2, track=1)]
    assert short_gap([apart, apart]) == 7
    assert short_gap([[Span("a", start, start + 2) for start in (6, 0, 2.5)]]) == 0.5
    assert short_gap([apart[:2], [Span("whole")]]) == float("inf")
