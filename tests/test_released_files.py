"""What release 0.1.0 wrote still opens, whole, and gives the scores that it gave then."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import cli

import skelgcn
from skelgcn.data.store import Store

EXPECTED = json.loads((Path(__file__).with_name("released") / "0.1.0" / "expected.json").read_text())

# Two things have changed on purpose. A person who moves while no action fits is now "unknown", and was "idle".
NOW_UNKNOWN = {
    "window on own3d": 2,
    "clip on landmarks": 4,
    "agcn-ntu on landmarks": 4,
    "stgcn-kinetics on landmarks": 4,
}
# A window's frames are now resampled once, and were twice. That moves one pair's scores by 2e-4, past the 1e-4 of the
# others, and those of "agcn-ntu on landmarks" by 5e-5, within it.
RESAMPLED_ONCE = {"clip on landmarks": 3e-4}


@pytest.mark.parametrize("name", EXPECTED["stores"])
def test_stores_hold_what_they_held(released, name):
    store, expected = Store(released / "stores" / name), EXPECTED["stores"][name]
    assert (store.layout.name, store.names, store.performers) == (
        expected["layout"],
        expected["names"],
        expected["people"],
    )
    assert ([store.classes[label] for label in store.labels], store.splits) == (expected["labels"], expected["splits"])
    clips = [store.poses(index) for index in range(len(store))]
    assert ([len(poses) for poses in clips], [poses.fps for poses in clips]) == (expected["frames"], expected["fps"])
    # That release kept a score as the third number of a joint in a picture.
    numbers = [poses.points()[..., [0, 1, 2 if store.layout.dimensions == 3 else 3]] for poses in clips]
    np.testing.assert_allclose([np.abs(own).sum(dtype=float) for own in numbers], expected["sums"], rtol=1e-6)


@pytest.mark.parametrize("pair", EXPECTED["scores"])
def test_checkpoints_give_the_scores_that_they_gave(released, pair):
    checkpoint, store = pair.split(" on ")
    recognizer = skelgcn.load(released / "checkpoints" / f"{checkpoint}.safetensors")
    found = dict(recognizer.predict_all(released / "stores" / store))
    assert found.keys() == EXPECTED["scores"][pair].keys()
    for name, expected in EXPECTED["scores"][pair].items():
        scores = {candidate.label: candidate.score for candidate in found[name].top}
        assert scores == pytest.approx(expected["top"], abs=RESAMPLED_ONCE.get(pair, 1e-4)), name
    labels = [(expected["label"], found[name].label) for name, expected in EXPECTED["scores"][pair].items()]
    assert [(then, now) for then, now in labels if then != now] == [("idle", "unknown")] * NOW_UNKNOWN.get(pair, 0)


def test_an_unfinished_run_ends_as_it_would_have(released, monkeypatch):
    monkeypatch.chdir(released)
    assert "Resuming after epoch 2" in cli("train", "--resume", "--out", "unfinished").err
    losses = [json.loads(line)["loss"] for line in Path("unfinished/history.jsonl").read_text().splitlines()]
    assert losses == pytest.approx(EXPECTED["losses"], abs=1e-3)


def test_a_released_config_repeats_its_run_and_a_released_model_fine_tunes(released, monkeypatch):
    monkeypatch.chdir(released)
    again = skelgcn.train("unfinished/config.yaml", out="again")
    assert [record["loss"] for record in again.history] == pytest.approx(EXPECTED["losses"], abs=1e-3)
    tuned = skelgcn.train(init="checkpoints/window.safetensors", data="stores/landmarks", split="all", epochs=1)
    assert skelgcn.load(tuned.checkpoint).classes == ["squat", "wave", "idle", "unknown"]
